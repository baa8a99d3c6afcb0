package selection

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/caisson-dts/caisson/host/internal/filter"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

func (s *Selection) refs() []filter.Ref {
	return slices.Concat(s.task.Filter.Refs(), s.task.Router.Refs())
}

func (s *Selection) fault(ref filter.Ref, format string, args ...any) error {
	return &task.Error{File: s.task.File, Line: ref.Line, Key: ref.Key, Message: fmt.Sprintf(format, args...)}
}

// absent reports an entry for something that is not there: an error in TOML, a warning in INI.
func (s *Selection) absent(ref filter.Ref, what, name string, known []string) error {
	err := s.fault(ref, "the source has no %s %s; %s", what, name, advise(name, known))
	if s.lenient {
		s.log.Warn(err.Error())
		return nil
	}
	return err
}

func advise(name string, known []string) string {
	best, least := "", 3
	for _, k := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(k)); d < least {
			best, least = k, d
		}
	}
	if best == "" {
		return "correct or remove the entry"
	}
	return "did you mean " + best + "?"
}

func (s *Selection) checkRefs() error {
	has := map[sdk.TableName]bool{}
	var names []string
	for _, r := range s.source.Relations {
		has[r.Table], names = true, append(names, r.Table.String())
	}
	for _, schema := range s.source.Schemas {
		has[sdk.TableName{Schema: schema}] = true
	}
	for _, ref := range s.refs() {
		var err error
		switch name := (sdk.TableName{Schema: ref.Schema, Name: ref.Table}); {
		case has[name], ref.Ignored && s.inTarget(name):
		case ref.Table == "":
			err = s.absent(ref, "schema", ref.Schema, s.source.Schemas)
		default:
			err = s.absent(ref, "table", name.String(), names)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// inTarget reports whether the target has what a schema or table of that name would be routed to.
func (s *Selection) inTarget(name sdk.TableName) bool {
	if name.Name == "" {
		return slices.Contains(s.target.Schemas, s.task.Router.Schema(name.Schema))
	}
	name.Schema, name.Name = s.task.Router.Table(name.Schema, name.Name)
	return slices.ContainsFunc(s.target.Relations, func(r sdk.Relation) bool { return r.Table == name })
}

// CheckColumns reports the entries of ignore_cols and col_map that name no column of a plan.
func (s *Selection) CheckColumns(read sdk.Selection, plan sdk.ReadPlan) error {
	if s.columnRefs == nil {
		s.columnRefs = map[sdk.TableName][]filter.Ref{}
		for _, ref := range s.refs() {
			if name := (sdk.TableName{Schema: ref.Schema, Name: ref.Table}); ref.Column != "" {
				s.columnRefs[name] = append(s.columnRefs[name], ref)
			}
		}
	}
	var known []string
	for _, c := range plan.Shape.Columns {
		known = append(known, read.Table.String()+"."+c.Name)
	}
	for _, ref := range s.columnRefs[read.Table] {
		name := read.Table.String() + "." + ref.Column
		skipped := slices.Contains(read.SkipColumns, ref.Column) && !slices.Contains(plan.UnknownColumns, ref.Column)
		if !skipped && !slices.Contains(known, name) {
			if err := s.absent(ref, "column", name, known); err != nil {
				return err
			}
		}
	}
	return nil
}

// nothingSelected is the error of a filter that takes nothing that the job could use.
func (s *Selection) nothingSelected() error {
	const most = 10
	has := "none"
	if schemas := slices.Sorted(slices.Values(s.source.Schemas)); len(schemas) > most {
		has = strings.Join(schemas[:most], ", ") + ", ..."
	} else if len(schemas) > 0 {
		has = strings.Join(schemas, ", ")
	}
	return &task.Error{File: s.task.File, Key: "[filter]", Message: fmt.Sprintf(
		"selects no table of the source %s; check do_dbs and do_tbs, whose letter case matters (its schemas: %s)", s.task.Source, has)}
}
