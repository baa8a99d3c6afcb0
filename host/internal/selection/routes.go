package selection

import (
	"encoding/binary"
	"encoding/json"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

func (s *Selection) route() error {
	s.Routes = sdk.Routes{Schemas: s.task.Router.SchemaMap(), Tables: map[string]map[string]sdk.TableName{}}
	for from, to := range s.task.Router.TableMap() {
		s.routeTable(from, to)
	}
	if s.target.FoldsCase {
		return s.followTargetCase()
	}
	return nil
}

func (s *Selection) routeTable(from, to sdk.TableName) {
	if s.Routes.Tables[from.Schema] == nil {
		s.Routes.Tables[from.Schema] = map[string]sdk.TableName{}
	}
	s.Routes.Tables[from.Schema][from.Name] = to
}

func fold(t sdk.TableName) sdk.TableName {
	return sdk.TableName{Schema: strings.ToLower(t.Schema), Name: strings.ToLower(t.Name)}
}

// followTargetCase routes names to the spelling that a case-blind target has for them.
func (s *Selection) followTargetCase() error {
	if s.Routes.Schemas == nil {
		s.Routes.Schemas = map[string]string{}
	}
	for _, schema := range s.Schemas {
		to := s.Routes.Schema(schema)
		if at := slices.IndexFunc(s.target.Schemas, func(has string) bool { return strings.EqualFold(has, to) }); at >= 0 && s.target.Schemas[at] != to {
			s.Routes.Schemas[schema] = s.target.Schemas[at]
		}
	}
	spelled, wanted := map[sdk.TableName]sdk.TableName{}, map[sdk.TableName]sdk.TableName{}
	for _, r := range s.target.Relations {
		spelled[fold(r.Table)] = r.Table
	}
	for _, r := range s.Relations {
		to := s.Routes.Table(r.Table)
		if other, ok := wanted[fold(to)]; ok && other != to {
			return sdk.Errorf(sdk.CodeConfig, "%s and %s would be one table in the target, which ignores letter case; rename one with [router] tb_map", other, to)
		}
		wanted[fold(to)] = to
		if has, ok := spelled[fold(to)]; ok && has != to {
			s.routeTable(r.Table, has)
		}
	}
	return nil
}

func (s *Selection) refuseSelf() error {
	if s.source.Identity == "" || s.source.Identity != s.target.Identity {
		return nil
	}
	const fix = "point [sinker] url at another database, or rename with [router] db_map or tb_map"
	for _, r := range s.Relations {
		if to := s.Routes.Table(r.Table); s.taken[to] {
			return sdk.Errorf(sdk.CodeConfig, "the source is also the target: %s is on both sides; %s", to, fix)
		}
	}
	if len(s.Relations) == 0 && slices.Contains(s.Schemas, s.Routes.Schema(s.Schemas[0])) {
		return sdk.Errorf(sdk.CodeConfig, "the source is also the target: schema %s is on both sides; %s", s.Routes.Schema(s.Schemas[0]), fix)
	}
	return nil
}

// RouteShape returns a source's shape under the target's names.
func (s *Selection) RouteShape(from *sdk.Shape) (*sdk.Shape, error) {
	to := *from
	to.Table, to.Columns = s.Routes.Table(from.Table), slices.Clone(from.Columns)
	if to.Table != from.Table {
		to.Origin = from.Table
	}
	seen := make(map[string]bool, len(to.Columns))
	for i := range to.Columns {
		name := s.task.Router.Column(from.Table.Schema, from.Table.Name, to.Columns[i].Name)
		if seen[name] {
			return nil, sdk.Errorf(sdk.CodeConfig, "[router] col_map gives %s two columns named %s; rename or ignore one", from.Table, name)
		}
		if name != from.Columns[i].Name {
			to.Columns[i].Origin = from.Columns[i].Name
		}
		to.Columns[i].Name, seen[name] = name, true
	}
	return &to, nil
}

// Counterparts are the target's schemas and relations that the task covers. Each maps to the name
// that it has, or would have, in the source.
type Counterparts struct {
	Schemas map[string]string
	Tables  map[sdk.TableName]sdk.TableName
}

// Landings are the schemas that only tb_map leads to, each with a schema that it takes from.
func (s *Selection) Landings() map[string]string {
	landings := map[string]string{}
	for _, r := range slices.Backward(s.Relations) {
		landings[s.Routes.Table(r.Table).Schema] = r.Table.Schema
	}
	for _, schema := range s.Schemas {
		delete(landings, s.Routes.Schema(schema))
	}
	return landings
}

// Vacated reports whether tb_map leads all that was taken from a source schema elsewhere.
func (s *Selection) Vacated(schema string) bool {
	return !s.wholeSchema(schema) && !slices.ContainsFunc(s.Relations, func(r sdk.Relation) bool {
		return s.Routes.Table(r.Table).Schema == s.Routes.Schema(schema)
	})
}

// Counterparts routes the target's names backwards through the filter.
func (s *Selection) Counterparts(target sdk.Listing) Counterparts {
	c := Counterparts{Schemas: map[string]string{}, Tables: map[sdk.TableName]sdk.TableName{}}
	f, router := s.task.Filter, s.task.Router
	// Engines differ in what a schema is, so between two the target's other schemas are not ours.
	for _, schema := range target.Schemas {
		sources := router.SourceSchemas(schema)
		if at := slices.IndexFunc(sources, f.Schema); at >= 0 && !s.task.Foreign() {
			c.Schemas[schema] = sources[at]
		}
	}
	for _, schema := range slices.Backward(s.Schemas) {
		c.Schemas[s.Routes.Schema(schema)] = schema
	}
	for _, r := range slices.Backward(s.Relations) {
		c.Tables[s.Routes.Table(r.Table)] = r.Table
	}
	origins := map[sdk.TableName]sdk.TableName{}
	covered := take(target.Relations, func(n sdk.TableName) (taken, ignored bool) {
		if from, ok := c.Tables[n]; ok {
			origins[n] = from
			return true, false
		}
		if origins[n] = n; s.task.Foreign() && c.Schemas[n.Schema] == "" {
			return false, false
		}
		for _, from := range router.SourceTables(n.Schema, n.Name) {
			origins[n] = from
			if f.Table(from.Schema, from.Name) {
				return true, false
			}
			ignored = ignored || f.Ignores(from.Schema, from.Name)
		}
		return false, ignored
	})
	sameDatabase := s.source.Identity != "" && s.source.Identity == target.Identity
	for name := range covered {
		if !sameDatabase || !s.taken[name] {
			c.Tables[name] = origins[name]
		}
	}
	return c
}

// Relabel routes the shapes at the end of buf, which batch has been reset to and must be again.
// The rows are not touched.
func (s *Selection) Relabel(buf []byte, batch *sdk.Batch) ([]byte, error) {
	const headerLen = 12
	format, opaque := batch.Opaque()
	buf = buf[:headerLen+len(batch.Encoded())+len(opaque)+len(format)]
	for _, from := range batch.Shapes() {
		to, err := s.RouteShape(from)
		if err != nil {
			return buf, err
		}
		text, _ := json.Marshal(to) // it came as JSON
		buf = append(binary.LittleEndian.AppendUint32(buf, uint32(len(text))), text...)
	}
	return buf, nil
}
