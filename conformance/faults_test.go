package conformance_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/caisson-dts/caisson/conformance"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
	"github.com/caisson-dts/caisson/host"
	"github.com/caisson-dts/caisson/plugins/postgres"
	"github.com/caisson-dts/caisson/sdk"
)

// fault is a plugin that must fail the case name, with shown in the failure.
type fault struct {
	does, name, shown string
	plugin            sdk.Plugin
}

func throughFloat(value string) string {
	f, _ := strconv.ParseFloat(value, 64)
	return strconv.FormatFloat(min(f, 1<<63-1024), 'f', -1, 64)
}

var (
	dropsLast    = edit(func(rows []sdk.Row) []sdk.Row { return rows[:max(len(rows)-1, 0)] })
	dropsDeletes = dropping(func(row sdk.Row) bool { return row.Op == sdk.Delete })
	roundsInts   = eachValue(sdk.TypeInt, throughFloat)
	emptiesNull  = recasting(sdk.Null, sdk.Value)
)

func sourceFaults() []fault {
	return []fault{
		{"drops the last row", "read/each-row-once", "got:      0 rows", dropsLast.inReads()},
		{"rounds big integers", "read/type/int", "expected: (id=", roundsInts.inReads()},
		{"pads integers", "read/type/int", "not in the form of its type", eachValue(sdk.TypeInt, func(v string) string { return "0" + v }).inReads()},
		{"turns NULL into ''", "read/null-and-empty", "=NULL", emptiesNull.inReads()},
		{"drops fractions of a second", "read/type/timestamp", "23:59:59", eachValue(sdk.TypeTimestamp, func(v string) string { return v[:19] }).inReads()},
		{"drops a decimal's zeros", "read/type/decimal", "expected:", eachValue(sdk.TypeDecimal, throughFloat).inReads()},
		{"has chunks that overlap", "read/each-row-once", "at chunk_rows", faultyPostgres(overrides{plan: func(c connector, ctx context.Context, req sdk.PlanRequest) (sdk.ReadPlan, error) {
			plan, err := c.PlanRead(ctx, req)
			if req.ChunkRows > 0 {
				plan.Chunks = append(plan.Chunks, plan.Chunks...)
			}
			return plan, err
		}})},
		{"cuts a table by its own ranges", "read/shared-ranges", "the number of chunks", faultyPostgres(overrides{plan: func(c connector, ctx context.Context, req sdk.PlanRequest) (sdk.ReadPlan, error) {
			req.Ranges = nil
			return c.PlanRead(ctx, req)
		}})},
		{"reads an absent table as empty", "read/missing-table", "succeeded", faultyPostgres(overrides{plan: func(connector, context.Context, sdk.PlanRequest) (sdk.ReadPlan, error) {
			return sdk.ReadPlan{Chunks: []string{""}}, nil
		}})},
		{"overfills batches", "read/max-rows", "8 rows", faultyPostgres(overrides{next: func(c sdk.Cursor, ctx context.Context, out *sdk.BatchWriter) (bool, error) {
			out.Reset(0, 0)
			return c.Next(ctx, out)
		}})},
		{"takes a lost connection for the end", "read/cut-connection", "cut after", faultyPostgres(overrides{next: func(c sdk.Cursor, ctx context.Context, out *sdk.BatchWriter) (bool, error) {
			done, err := c.Next(ctx, out)
			return done || err != nil, nil
		}})},
		{"takes no snapshot", "read/one-snapshot", `"late"`, faultyPostgres(overrides{begin: func(connector, context.Context, sdk.SnapshotRequest) (sdk.Snapshot, error) {
			return sdk.Snapshot{}, nil
		}})},
		{"hides defaults from the catalog", "catalog/differences", "no default", faultyPostgres(overrides{catalog: func(c connector, ctx context.Context, scope sdk.Scope) (sdk.Catalog, error) {
			catalog, err := c.ReadCatalog(ctx, scope)
			for _, o := range catalog.Objects {
				for _, part := range o.Parts {
					delete(part.Attrs, "default")
				}
			}
			return catalog, err
		}})},
	}
}

func writing(write func(connector, context.Context, *sdk.Batch, sdk.WriteOptions) (sdk.WriteResult, error)) sdk.Plugin {
	return faultyPostgres(overrides{write: write})
}

func sinkFaults() []fault {
	return []fault{
		{"drops the last row", "write/insert", `insert ("`, dropsLast.inWrites()},
		{"rounds big integers", "write/type/int", "expected:", roundsInts.inWrites()},
		{"turns NULL into ''", "write/null-and-empty", "=NULL", emptiesNull.inWrites()},
		{"turns absent into NULL", "write/absent-insert", `"unset"`, recasting(sdk.Absent, sdk.Null).inWrites()},
		{"turns unchanged into NULL", "write/unchanged", "unchanged)", recasting(sdk.Unchanged, sdk.Null).inWrites()},
		{"trims texts", "write/type/text", "expected:", eachValue(sdk.TypeText, strings.TrimSpace).inWrites()},
		{"cuts long texts", "write/no-cutting", "abcde", eachValue(sdk.TypeText, func(v string) string { return v[:min(len(v), 5)] }).inWrites()},
		{"turns CRLF into LF", "write/type/text", `two\r\nlines`, eachValue(sdk.TypeText, strings.NewReplacer("\r\n", "\n").Replace).inWrites()},
		{"ignores the schema", "write/other-schema", "an error", eachRow(func(row *sdk.Row) { row.Shape.Table.Schema = "public" }).inWrites()},
		{"ignores deletes", "write/delete", "delete (", dropsDeletes.inWrites()},
		{"finds an update's row by its new key", "write/update-key", `"20"`, eachRow(func(row *sdk.Row) {
			if row.Op == sdk.Update {
				row.Before = row.After
			}
		}).inWrites()},
		{"applies deletes last", "write/random-changes", "delete (", edit(func(rows []sdk.Row) []sdk.Row {
			slices.SortStableFunc(rows, func(a, b sdk.Row) int { return int(a.Op/sdk.Delete) - int(b.Op/sdk.Delete) })
			return rows
		}).inWrites()},
		{"acknowledges before it commits", "write/durable", "0 rows", writing(func(c connector, ctx context.Context, rows *sdk.Batch, opts sdk.WriteOptions) (sdk.WriteResult, error) {
			opts.Hold = true
			return c.Write(ctx, rows, opts)
		})},
		{"always overwrites", "write/conflict", "succeeded", writing(func(c connector, ctx context.Context, rows *sdk.Batch, opts sdk.WriteOptions) (sdk.WriteResult, error) {
			opts.Replace = true
			return c.Write(ctx, rows, opts)
		})},
		{"commits part of a batch", "write/all-or-nothing", "1001 rows", writing(func(c connector, ctx context.Context, rows *sdk.Batch, opts sdk.WriteOptions) (_ sdk.WriteResult, err error) {
			for part := range slices.Chunk(rowsIn(rows), 1000) {
				_, err = c.Write(ctx, batchOf(part...), opts)
			}
			return sdk.WriteResult{Rows: rows.Len()}, err
		})},
		{"calls an unanswered commit safe to retry", "write/cut-connection", "200 of 200 rows", writing(func(c connector, ctx context.Context, rows *sdk.Batch, opts sdk.WriteOptions) (sdk.WriteResult, error) {
			result, err := c.Write(ctx, rows, opts)
			if err != nil {
				err = &sdk.Error{Code: sdk.CodeConnection, Retry: sdk.RetrySafe, Message: err.Error()}
			}
			return result, err
		})},
		{"saves the position before the rows", "state/with-rows", `data="3"`, writing(func(c connector, ctx context.Context, rows *sdk.Batch, opts sdk.WriteOptions) (sdk.WriteResult, error) {
			if err := c.SaveState(ctx, *opts.State); err != nil {
				return sdk.WriteResult{}, err
			}
			return c.Write(ctx, rows, sdk.WriteOptions{})
		})},
		{"takes no lock", "state/lock", "another holds", faultyPostgres(overrides{lock: func(connector, context.Context, []string) (bool, error) { return true, nil }})},
		{"swaps a mark's nodes", "mark/count", `src_node="c"`, faultyPostgres(overrides{mark: func(c connector, ctx context.Context, mark sdk.Mark) error {
			mark.From, mark.To = mark.To, mark.From
			return c.Mark(ctx, mark)
		}})},
		{"commits a mark at once", "mark/with-rows", `"closed"`, faultyPostgres(overrides{mark: func(c connector, ctx context.Context, mark sdk.Mark) error {
			if err := c.Mark(ctx, mark); err != nil {
				return err
			}
			_, err := c.Write(ctx, batchOf(), sdk.WriteOptions{})
			return err
		}})},
		{"ignores set_all", "render/set-all", `note="x"`, faultyPostgres(overrides{render: func(c connector, ctx context.Context, rows *sdk.Batch, _ sdk.RenderOptions) (sdk.Statements, error) {
			return c.RenderRows(ctx, rows, sdk.RenderOptions{})
		}})},
	}
}

func streamFaults() []fault {
	var first sdk.Position
	return []fault{
		{"loses deletes", "changes/delete", "delete (", dropsDeletes.inChanges()},
		{"turns unchanged into NULL", "changes/unchanged", "note=NULL", recasting(sdk.Unchanged, sdk.Null).inChanges()},
		{"spells JSON otherwise than a snapshot", "changes/type/json", "held against a snapshot", eachValue(sdk.TypeJSON, func(v string) string { return v + " " }).inChanges()},
		{"flags no row", "mark/first-row", "flagged rows", eachRow(func(row *sdk.Row) { row.Marks = 0 }).inChanges()},
		{"acknowledges early", "changes/no-early-ack", "problem:", faultyPostgres(overrides{changes: func(c connector, ctx context.Context, out *sdk.BatchWriter, wait time.Duration) (sdk.ChangeProgress, error) {
			progress, err := c.NextChanges(ctx, out, wait)
			if err == nil && !progress.Open {
				err = c.Acknowledge(ctx, progress.Position)
			}
			return progress, err
		}})},
		{"resumes at its first position", "changes/resume", "problem:", faultyPostgres(overrides{start: func(c connector, ctx context.Context, stream sdk.Stream) error {
			if first.Text == "" {
				first = stream.From
			}
			stream.From = first
			return c.StartStream(ctx, stream)
		}})},
		{"repeats what the snapshot holds", "changes/after-snapshot", "doubled", faultyPostgres(overrides{start: func(c connector, ctx context.Context, stream sdk.Stream) error {
			stream.Tables[0].After = ""
			return c.StartStream(ctx, stream)
		}})},
	}
}

func helperFaults() []fault {
	badDefault, talker := dropsLast.inTransform(), dropsLast.inTransform()
	badDefault.Info.Settings = []sdk.Setting{{Name: "mode", Type: sdk.SettingString, Default: []byte("7")}}
	talker.Info.Settings = []sdk.Setting{{Name: "token", Type: sdk.SettingString, Secret: true}}
	talker.Open = func(_ context.Context, cfg sdk.Config) (sdk.Instance, error) {
		cfg.Host.Log(sdk.LevelDebug, string(cfg.Settings))
		return dropsLast, nil
	}
	var hoard []sdk.Row
	return []fault{
		{"has a number as a string's default", "settings/declared", "the default of mode", badDefault},
		{"logs its settings", "errors/no-secret", `"token":"***"`, talker},
		{"drops the last row", "transform/any-batching", "wrong changes", dropsLast.inTransform()},
		{"drops deletes", "transform/operations", "delete of a row is dropped", dropsDeletes.inTransform()},
		{"rounds big integers", "transform/exact-values", "9007199254740993", roundsInts.inTransform()},
		{"turns NULL into ''", "transform/null-and-empty", "merged", emptiesNull.inTransform()},
		{"drops every row", "transform/plain-row", "at least one", dropping(func(sdk.Row) bool { return true }).inTransform()},
		{"drops rows with no key", "transform/any-table", `("n" int(32), "label" text)`, dropping(func(row sdk.Row) bool { return row.Shape.Key == nil }).inTransform()},
		{"cuts long texts", "transform/exact-texts", "65535 bytes", eachValue(sdk.TypeText, func(v string) string { return v[:min(len(v), 65535)] }).inTransform()},
		{"loses assigned texts", "transform/exact-texts", "words=NULL", recasting(sdk.Text, sdk.Null).inTransform()},
		{"turns unchanged into NULL", "transform/not-given", "overwrite", recasting(sdk.Unchanged, sdk.Null).inTransform()},
		{"changes keys in after images only", "transform/keys", "would miss", eachRow(func(row *sdk.Row) {
			if row.Op != sdk.Delete {
				row.After[0].Data = []byte("1")
			}
		}).inTransform()},
		{"loses marks", "transform/marks", "marks", eachRow(func(row *sdk.Row) { row.Marks = 0 }).inTransform()},
		{"keeps every row", "memory/transform", "MiB more", edit(func(rows []sdk.Row) []sdk.Row {
			hoard = append(hoard, rows...)
			return rows
		}).inTransform()},
		{"always says consistent", "check-rows/different", "expected:", comparer(func(_, _ sdk.Cell) bool { return true }).ofRows()},
		{"takes NULL for ''", "check-rows/null-and-empty", "NULL", comparer(func(a, b sdk.Cell) bool { return bytes.Equal(a.Data, b.Data) }).ofRows()},
		{"ignores case", "check-rows/texts", `"Plain"`, comparer(func(a, b sdk.Cell) bool { return bytes.EqualFold(a.Data, b.Data) }).ofRows()},
		{"compares numbers as floats", "check-rows/numbers", "9223372036854775806", comparer(func(a, b sdk.Cell) bool {
			return bytes.Equal(a.Data, b.Data) || len(a.Data) > 9 && throughFloat(string(a.Data)) == throughFloat(string(b.Data))
		}).ofRows()},
		{"excuses raw cells", "check-rows/text-and-raw", "raw:", comparer(func(a, b sdk.Cell) bool { return a.Kind == sdk.Raw || bytes.Equal(a.Data, b.Data) }).ofRows()},
		{"always says same", "check-structure/differences", "another attribute", helper(sdk.RoleCheckStructure, comparer(nil))},
	}
}

// partnered has the sound connector make, load and read the tables.
func partnered(p sdk.Plugin, url string) conformance.Subject {
	sound := postgres.Plugin()
	sound.Info.Name = "sound"
	return conformance.Subject{Native: p, URL: url, Bundled: []host.Plugin{{Native: sound}}, Partner: conformance.Partner{Path: "sound"}}
}

func TestEachFaultIsCaughtByItsCase(t *testing.T) {
	url := servers.Source(t, servers.Postgres).NewDatabase(t).URL()
	for _, f := range slices.Concat(sourceFaults(), sinkFaults(), streamFaults(), helperFaults()) {
		t.Run(fmt.Sprintf("%s %s", f.name, f.does), func(t *testing.T) {
			s := conformance.Subject{Native: f.plugin}
			if f.plugin.Info.Wants.Network {
				s = partnered(f.plugin, url)
			}
			s.Only = []string{f.name}
			report, err := conformance.Run(t.Context(), s)
			if err != nil || len(report.Results) != 1 || report.Err() == nil || !strings.Contains(report.Err().Error(), f.shown) {
				t.Fatalf("want a failure that shows %q, got %v, %v", f.shown, report.Results, err)
			}
			t.Log(report.Err())
		})
	}
}

func TestFailureShowsTheSmallestInput(t *testing.T) {
	s := partnered(dropsDeletes.inWrites(), servers.Source(t, servers.Postgres).NewDatabase(t).URL())
	s.Only, s.Command = []string{"write/key/composite"}, "kit"
	report, err := conformance.Run(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	r := report.Results[0]
	if lines := strings.Split(r.Input, "\n"); len(lines) != 3 || !strings.Contains(lines[1], "insert") || !strings.Contains(lines[2], "delete") ||
		!strings.HasPrefix(r.Expected, "0 rows") || !strings.HasPrefix(r.Got, "(a=") || r.Rerun != "kit --run write/key/composite" {
		t.Errorf("want one insert and its delete, got %s", r)
	}
}

func TestSourceOnlyNeedsAWayToLoad(t *testing.T) {
	source, url := postgres.Plugin(), servers.Source(t, servers.Postgres).NewDatabase(t).URL()
	source.Info.Roles = []sdk.Role{sdk.RoleList, sdk.RoleReadRows}
	if _, err := conformance.Run(t.Context(), conformance.Subject{Native: source, URL: url}); err == nil || !strings.Contains(err.Error(), "test_tables, or name a [partner]") {
		t.Errorf("with no partner: %v", err)
	}
	s := partnered(source, url)
	s.Only = []string{"read/key", "list"}
	astray := s
	astray.Partner.URL = servers.Source(t, servers.Postgres).NewDatabase(t).URL()
	if _, err := conformance.Run(t.Context(), astray); err == nil || !strings.Contains(err.Error(), "the URL of one database") {
		t.Errorf("with a partner in another database: %v", err)
	}
	passWhole(t, s)
}

func TestWhatCannotBeJudgedIsAnError(t *testing.T) {
	transform := dropsLast.inTransform()
	for want, s := range map[string]conformance.Subject{
		"no plugin to load":        {},
		"not a WASM module":        {Path: "faults_test.go"},
		"needs a server":           {Native: postgres.Plugin()},
		"cannot run its setup":     {Native: transform, Setup: []string{"CREATE"}},
		"is not a setting":         {Native: transform, Settings: setting("typo", "1")},
		`no case of plugin faulty`: {Native: transform, Only: []string{"write"}},
		`matches "transform/typo"`: {Native: transform, Skip: map[string]string{"transform/typo": "a reason"}},
		"has no reason":            {Native: transform, Skip: map[string]string{"transform": " "}},
		"every case is skipped":    {Native: transform, Skip: map[string]string{"*": "a reason"}},
	} {
		if _, err := conformance.Run(t.Context(), s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}
