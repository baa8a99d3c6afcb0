package migration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"

	"github.com/caisson-dts/caisson/host/internal/follow"
	"github.com/caisson-dts/caisson/host/internal/selection"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/sdk"
)

// roster is the tables that are followed, as they were at the saved position.
type roster struct {
	Tables     []sdk.TableName `json:"tables"`
	Partitions []sdk.TableName `json:"partitions,omitempty"`
	// fresh is set if there is no roster yet.
	fresh bool
}

func (s *syncing) loadRoster() error {
	text := s.store.Note(noteTables)
	if text == "" {
		s.roster.fresh = true
		return nil
	}
	if err := json.Unmarshal([]byte(text), &s.roster); err != nil {
		return sdk.Errorf(sdk.CodeData, "the saved list of tables is not readable: %v; run with --init to start again", err)
	}
	return nil
}

func (s *syncing) saveRoster(ctx context.Context) error {
	text, err := json.Marshal(s.roster)
	if err != nil {
		return err
	}
	return s.store.SetNote(ctx, noteTables, string(text))
}

// listTables puts the roster into the stream, with the snapshots that each table came from.
func (s *syncing) listTables() error {
	copied, err := s.store.Tables()
	reads := map[sdk.TableName]sdk.Selection{}
	for _, read := range s.reads {
		reads[read.Table] = read
	}
	s.stream.Tables = nil
	for _, name := range s.roster.Tables {
		t := sdk.StreamTable{Selection: sdk.Selection{
			Table: name, SkipColumns: s.Task.Filter.IgnoredColumns(name.Schema, name.Name), SkipPartitions: reads[name].SkipPartitions,
		}}
		if p := copied[name]; p != nil && p.Finished() {
			t.After, t.Settled = p.First, p.Last
			s.several = s.several || p.First != p.Last || s.settled != "" && s.settled != p.Last
			s.settled, s.cascades = max(s.settled, p.Last), s.cascades || p.Cascades
		}
		s.stream.Tables = append(s.stream.Tables, t)
	}
	if m := s.Task.Marker; m != nil {
		s.stream.Tables = append(s.stream.Tables, sdk.StreamTable{Selection: sdk.Selection{Table: m.Table}})
	}
	return err
}

func partitionsOf(ends *session.Ends) (names []sdk.TableName) {
	for _, r := range ends.Relations {
		if r.PartitionOf != nil {
			names = append(names, r.Table)
		}
	}
	return names
}

// tablesChanged reports whether the source's selected tables are no longer the roster's.
func (s *syncing) tablesChanged(ctx context.Context, source *session.End) (bool, error) {
	if err := source.Relist(ctx); err != nil {
		return false, err
	}
	now, err := selection.Choose(s.Task, source.Listing, s.ends.TargetListing(), slog.New(slog.NewTextHandler(io.Discard, nil)))
	if err != nil {
		return true, nil // the next attempt meets it again, once all before has been applied
	}
	reads, err := now.Reads()
	same := slices.EqualFunc(reads, s.roster.Tables, func(read sdk.Selection, name sdk.TableName) bool { return read.Table == name })
	return !same || !slices.Equal(partitionsOf(&session.Ends{Selection: now}), s.roster.Partitions), err
}

// dropVanished stops at a table or a partition that came or went with no event, unless the target has followed suit.
func (s *syncing) dropVanished(ctx context.Context) error {
	has := func(listing sdk.Listing) map[sdk.TableName]bool {
		names := map[sdk.TableName]bool{}
		for _, r := range listing.Relations {
			names[r.Table] = true
		}
		return names
	}
	inSource, inTarget := has(s.ends.Source.Listing), has(s.ends.TargetListing())
	var err error
	for _, name := range slices.Concat(s.roster.Tables, s.roster.Partitions) {
		if inSource[name] {
			continue
		}
		if inTarget[s.ends.Routes.Table(name)] {
			if err := follow.Refuse(s.Task, "the source no longer has "+name.String(), ""); err != nil {
				return err
			}
		}
		s.Log.Warn("table " + name.String() + " is gone from the source, and is no longer followed")
		err = errors.Join(err, s.store.ForgetTable(ctx, name))
	}
	for _, r := range s.ends.Relations {
		was, is := slices.Contains(s.roster.Partitions, r.Table), r.PartitionOf != nil
		arrived := is && !was && slices.Contains(s.roster.Tables, *r.PartitionOf) && !inTarget[s.ends.Routes.Table(r.Table)]
		if !s.roster.fresh && (arrived || was && !is) {
			if err := follow.Refuse(s.Task, fmt.Sprintf("the partition %s was attached or detached in the source, which moves rows without logging them", r.Table), ""); err != nil {
				return err
			}
		}
	}
	return err
}

// followEvents keeps the roster in step with the statements that dropped and renamed tables.
func (s *syncing) followEvents(ctx context.Context, events []sdk.Event) error {
	for _, e := range events {
		gone := func(name sdk.TableName) bool {
			return name == e.Table && (e.Kind == "drop_table" || e.Renamed.Name != "") ||
				e.Table.Name == "" && name.Schema == e.Table.Schema && (e.Kind == "drop_database" || e.Kind == "drop_schema")
		}
		was := len(s.roster.Tables)
		for _, name := range s.roster.Tables {
			if gone(name) {
				if err := s.store.ForgetTable(ctx, name); err != nil {
					return err
				}
			}
		}
		s.roster.Tables = slices.DeleteFunc(s.roster.Tables, gone)
		if len(s.roster.Tables) < was && e.Renamed.Name != "" && s.Task.Filter.Table(e.Renamed.Schema, e.Renamed.Name) {
			s.roster.Tables = append(s.roster.Tables, e.Renamed)
		} else if e.Kind == "create_table" && !follow.CopiesNewTables(s.Task) && !slices.Contains(s.roster.Tables, e.Table) {
			s.roster.Tables = append(s.roster.Tables, e.Table)
		}
		slices.SortFunc(s.roster.Tables, selection.Compare)
	}
	return s.saveRoster(ctx)
}
