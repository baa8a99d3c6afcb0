package structure

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/selection"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/sdk"
)

func (c *comparer) readSource(ctx context.Context) error {
	catalog, err := c.ends.Source.ReadCatalog(ctx, sdk.Scope{
		Schemas: c.ends.Schemas, Tables: c.ends.Tables(), Groups: c.groups, Routes: c.ends.Routes, Optional: c.Task.Check.IgnoreKinds,
	})
	if err != nil {
		return err
	}
	catalog.Objects = c.followTables(keepNeeded(catalog.Objects))
	if len(catalog.Objects)+len(catalog.Unread) == 0 {
		return sdk.Errorf(sdk.CodeConfig, "%s: [filter] selects no object of the source; check do_structures, do_dbs and do_tbs", c.Task.File)
	}
	c.source = &catalog
	return nil
}

// keepNeeded drops the incidental objects that nothing in scope needs.
func keepNeeded(objects []sdk.Object) []sdk.Object {
	unneeded := map[sdk.ObjectID][]sdk.ObjectID{}
	var queue []sdk.ObjectID
	for _, o := range objects {
		if o.Incidental {
			unneeded[o.ID] = o.Needs
		} else {
			queue = append(queue, o.Needs...)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		queue = append(queue, unneeded[queue[0]]...)
		delete(unneeded, queue[0])
	}
	return slices.DeleteFunc(objects, func(o sdk.Object) bool {
		_, drop := unneeded[o.ID]
		return drop && o.Incidental
	})
}

// followTables wants each schema that tb_map leads a table to, and none that nothing is left in.
func (c *comparer) followTables(objects []sdk.Object) []sdk.Object {
	landings := c.ends.Landings()
	for _, to := range slices.Sorted(maps.Keys(landings)) {
		at := slices.IndexFunc(objects, func(o sdk.Object) bool {
			return isSchema(o) && cmp.Or(o.Origin, &o.ID).Schema == landings[to]
		})
		if at >= 0 {
			twin := objects[at]
			twin.Origin = new(*cmp.Or(twin.Origin, &twin.ID))
			twin.ID.Schema = to
			objects = append(objects, twin)
		}
	}
	inUse := map[string]bool{}
	for _, o := range objects {
		inUse[o.ID.Schema] = inUse[o.ID.Schema] || o.Group != sdk.GroupDatabase
	}
	c.vacated = map[string]bool{}
	for _, schema := range c.ends.Schemas {
		if to := c.ends.Routes.Schema(schema); !inUse[to] && c.ends.Vacated(schema) {
			c.vacated[to] = true
		}
	}
	return slices.DeleteFunc(objects, func(o sdk.Object) bool { return c.vacated[o.ID.Schema] })
}

func isSchema(o sdk.Object) bool { return o.Group == sdk.GroupDatabase && o.ID.Table == "" }

func (c *comparer) targetScope(counterparts selection.Counterparts) sdk.Scope {
	schemas := slices.AppendSeq(slices.Collect(maps.Keys(counterparts.Schemas)), maps.Keys(c.ends.Landings()))
	slices.Sort(schemas)
	return sdk.Scope{
		Schemas:  slices.Compact(schemas),
		Tables:   slices.SortedFunc(maps.Keys(counterparts.Tables), selection.Compare),
		Groups:   c.groups,
		Optional: c.Task.Check.IgnoreKinds,
	}
}

func (c *comparer) readTarget(ctx context.Context, counterparts selection.Counterparts) (sdk.Catalog, error) {
	landings := c.ends.Landings()
	catalog, err := c.ends.Target.ReadCatalog(ctx, c.targetScope(counterparts))
	// Whatever else lives in a schema that a table is only sent to is none of this task's business.
	foreign := func(id sdk.ObjectID) bool {
		_, landing := landings[id.Schema]
		_, covered := counterparts.Schemas[id.Schema]
		_, ofTable := counterparts.Tables[sdk.TableName{Schema: id.Schema, Name: id.Table}]
		return landing && !covered && !ofTable
	}
	catalog.Objects = slices.DeleteFunc(catalog.Objects, func(o sdk.Object) bool {
		return foreign(o.ID) && !isSchema(o) && o.Group != sdk.GroupTable
	})
	catalog.Unread = slices.DeleteFunc(catalog.Unread, foreign)
	return catalog, err
}

// Discard reads the source's objects, and does nothing with them.
func Discard(ctx context.Context, s *session.Session) (err error) {
	c := &comparer{Session: s}
	if c.ends, err = s.Connect(ctx, session.Needs{Source: []sdk.Role{sdk.RoleCatalog}}); err != nil {
		return err
	}
	defer c.close()
	c.groups = Groups(s.Task, c.ends)
	if err = c.readSource(ctx); err == nil {
		s.Log.Info("read and discarded " + logging.Count(len(c.source.Objects), "object"))
	}
	return err
}
