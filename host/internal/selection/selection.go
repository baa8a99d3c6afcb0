// Package selection applies a task's filter and router to what its databases hold.
package selection

import (
	"cmp"
	"log/slog"
	"slices"

	"github.com/caisson-dts/caisson/host/internal/filter"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

// Selection is what a task takes from its source, and where that goes.
type Selection struct {
	// Schemas and Relations are sorted, and have the source's names.
	Schemas   []string
	Relations []sdk.Relation
	Routes    sdk.Routes

	task           *task.Task
	log            *slog.Logger
	source, target sdk.Listing
	taken          map[sdk.TableName]bool
	// lenient is fixed at the start, as a task is under way by the time its columns are checked.
	lenient    bool
	columnRefs map[sdk.TableName][]filter.Ref
}

// Choose selects from the source. The target's listing is zero if there is none.
func Choose(t *task.Task, source, target sdk.Listing, log *slog.Logger) (*Selection, error) {
	s := &Selection{task: t, log: log, source: source, target: target, lenient: t.INI || t.UnderWay}
	s.taken = take(source.Relations, func(n sdk.TableName) (bool, bool) {
		return t.Filter.Table(n.Schema, n.Name), t.Filter.Ignores(n.Schema, n.Name)
	})
	for _, r := range source.Relations {
		if s.taken[r.Table] {
			s.Relations = append(s.Relations, r)
		}
	}
	slices.SortFunc(s.Relations, func(a, b sdk.Relation) int { return Compare(a.Table, b.Table) })
	for _, schema := range source.Schemas {
		if t.Filter.Schema(schema) {
			s.Schemas = append(s.Schemas, schema)
		}
	}
	slices.Sort(s.Schemas)
	if err := s.checkRefs(); err != nil {
		return nil, err
	}
	if len(s.Relations) == 0 && !slices.ContainsFunc(s.Schemas, s.wholeSchema) {
		return nil, s.nothingSelected()
	}
	if err := s.route(); err != nil {
		return nil, err
	}
	return s, s.refuseSelf()
}

// Compare orders tables by schema, then name.
func Compare(a, b sdk.TableName) int {
	return cmp.Or(cmp.Compare(a.Schema, b.Schema), cmp.Compare(a.Name, b.Name))
}

// take decides on each relation. A partition follows its parent, unless it is ignored by name.
func take(relations []sdk.Relation, judge func(sdk.TableName) (taken, ignored bool)) map[sdk.TableName]bool {
	parents := map[sdk.TableName]*sdk.TableName{}
	for _, r := range relations {
		parents[r.Table] = r.PartitionOf
	}
	taken := map[sdk.TableName]bool{}
	for _, r := range relations {
		for at := &r.Table; at != nil; at = parents[*at] {
			yes, ignored := judge(*at)
			if yes {
				taken[r.Table] = true
			}
			if yes || ignored {
				break
			}
		}
	}
	return taken
}

// wholeSchema reports whether the filter takes any table of the schema, whatever its name.
func (s *Selection) wholeSchema(schema string) bool { return s.task.Filter.Table(schema, "\x00") }

// Tables names the relations.
func (s *Selection) Tables() []sdk.TableName {
	tables := make([]sdk.TableName, len(s.Relations))
	for i, r := range s.Relations {
		tables[i] = r.Table
	}
	return tables
}

// Reads lists the tables to read, so that each selected row is in exactly one.
func (s *Selection) Reads() ([]sdk.Selection, error) {
	children := map[sdk.TableName][]sdk.TableName{}
	for _, r := range s.source.Relations {
		if r.PartitionOf != nil {
			children[*r.PartitionOf] = append(children[*r.PartitionOf], r.Table)
		}
	}
	var reads []sdk.Selection
	inParent := map[sdk.TableName]sdk.TableName{}
	for _, r := range s.Relations {
		if !r.HasRows || r.PartitionOf != nil && s.taken[*r.PartitionOf] {
			continue
		}
		f, name := s.task.Filter, r.Table
		read := sdk.Selection{Table: name, SkipColumns: f.IgnoredColumns(name.Schema, name.Name), Where: f.Where(name.Schema, name.Name)}
		for queue := slices.Clone(children[name]); len(queue) > 0; queue = queue[1:] {
			if child := queue[0]; s.taken[child] {
				inParent[child], queue = name, append(queue, children[child]...)
			} else {
				read.SkipPartitions = append(read.SkipPartitions, child)
			}
		}
		reads = append(reads, read)
	}
	if len(reads) == 0 && !s.task.Job.Follows() {
		return nil, s.nothingSelected()
	}
	for _, ref := range s.refs() {
		name := sdk.TableName{Schema: ref.Schema, Name: ref.Table}
		if parent, ok := inParent[name]; ok && (ref.Column != "" || s.task.Filter.Where(name.Schema, name.Name) != "") {
			return nil, s.fault(ref, "%s is a partition, whose rows are read as those of %s; name that table instead", name, parent)
		}
	}
	return reads, nil
}
