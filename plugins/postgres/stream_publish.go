package postgres

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// ourMark is the comment on what this connector made, and so may change and drop.
const ourMark = "made by caisson"

// leaf is a relation that holds rows of a followed table.
type leaf struct {
	known
	oid string
	// identified is set if its updates and deletes can be published without making them fail.
	identified, skipped bool
	// inherits is set if a partition that is added later will have an identity too.
	inherits bool
	rewrites int
}

func (c *connector) leaves(tables []sdk.StreamTable) ([]leaf, error) {
	var names []string
	for _, t := range tables {
		names = append(names, quoteTable(t.Table))
	}
	rows, err := c.ask(`SELECT t.n, c.oid, n.nspname, c.relname,
			c.relreplident = 'f' OR EXISTS (SELECT FROM pg_index i WHERE i.indrelid = c.oid AND i.indisvalid AND i.indimmediate
				AND (c.relreplident = 'd' AND i.indisprimary OR c.relreplident = 'i' AND i.indisreplident)),
			EXISTS (SELECT FROM pg_index i WHERE i.indrelid = t.oid AND i.indisprimary AND i.indimmediate),
			pg_stat_get_tuples_updated(c.oid) + pg_stat_get_tuples_deleted(c.oid), c.relpersistence = 'p' AND c.relkind = 'r',
			(SELECT json_agg(attname || ' ' || atttypid || '/' || atttypmod ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''),
			(SELECT json_agg(json_build_object('schema', pn.nspname, 'name', p.relname)) FROM pg_partition_ancestors(c.oid) a
				JOIN pg_class p ON p.oid = a.relid JOIN pg_namespace pn ON pn.oid = p.relnamespace WHERE c.relispartition),
			(SELECT json_object_agg(attname, attnum) FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)
		FROM (SELECT n, to_regclass(name)::oid FROM unnest(` + textArray(names) + `) WITH ORDINALITY u(name, n)) t(n, oid),
			LATERAL (SELECT relid::oid FROM pg_partition_tree(t.oid) UNION SELECT t.oid) l(oid)
		JOIN pg_class c ON c.oid = l.oid AND c.relkind <> 'p' JOIN pg_namespace n ON n.oid = c.relnamespace ORDER BY 1, 2`)
	if err != nil {
		return nil, err
	}
	var all []leaf
	for _, r := range rows {
		t := tables[r.int(0)-1]
		var columns []string
		var ancestors []sdk.TableName
		_, _ = json.Unmarshal([]byte(r[8]), &columns), json.Unmarshal([]byte(r[9]), &ancestors) // NULL is none
		l := leaf{oid: r[1], identified: r.bool(4), inherits: r.bool(5), rewrites: r.int(6)}
		l.known = known{Table: t.Table, Name: sdk.TableName{Schema: r[2], Name: r[3]}, Columns: columnSignature(columns, t.SkipColumns)}
		_ = json.Unmarshal([]byte(r[10]), &l.Numbers)
		maps.DeleteFunc(l.Numbers, func(name string, _ int) bool { return slices.Contains(t.SkipColumns, name) })
		if l.skipped = slices.ContainsFunc(ancestors, func(name sdk.TableName) bool { return slices.Contains(t.SkipPartitions, name) }); !r.bool(7) && !l.skipped {
			return nil, sdk.Errorf(sdk.CodeUnsupported, "%s is unlogged or foreign, so its changes cannot be followed; run ALTER TABLE %s SET LOGGED, or leave it out with [filter] ignore_tbs", l.Name, quoteTable(l.Name))
		}
		all = append(all, l)
	}
	return all, nil
}

type publication struct {
	name         string
	exists, ours bool
	// whole is set if it publishes every operation, row and column.
	whole bool
}

// publications returns the main one, and ours for tables of which only inserts may be published.
func (c *connector) publications(s sdk.Stream) (both [2]publication, err error) {
	name := cmp.Or(s.Options["pub_name"], when(s.Options["slot_name"] != "", slotName(s)+"_publication_for_all_tables"), slotName(s))
	both[0].name, both[1].name = name[:min(len(name), maxName)], name[:min(len(name), maxName-len("_inserts"))]+"_inserts"
	rows, err := c.ask(`SELECT pubname, obj_description(p.oid, 'pg_publication'), pubinsert AND pubupdate AND pubdelete AND pubtruncate` +
		c.since(15, " AND NOT EXISTS (SELECT FROM pg_publication_rel WHERE prpubid = p.oid AND (prqual IS NOT NULL OR prattrs IS NOT NULL))", "") + ` FROM pg_publication p`)
	for i := range both {
		for _, r := range rows {
			if r[0] == both[i].name {
				both[i].exists, both[i].ours, both[i].whole = true, r[1] == ourMark, r.bool(2)
			}
		}
	}
	return both, err
}

// publish makes the publications hold just the stream's tables, and adds new ones to the memo.
func (c *connector) publish(s sdk.Stream, slotExists bool) (memo, error) {
	m, err := decodeMemo(s.Memo)
	if err != nil {
		return nil, err
	}
	if err := c.createHeartbeat(ownTable(s, "heartbeat_tb")); err != nil {
		return nil, fmt.Errorf("create heartbeat_tb: %w", err)
	}
	pubs, err := c.publications(s)
	if err != nil {
		return nil, err
	}
	tables := slices.Clone(s.Tables)
	for _, option := range []string{"heartbeat_tb", "ddl_meta_tb"} {
		if name := ownTable(s, option); name.Name != "" {
			tables = append(tables, sdk.StreamTable{Selection: sdk.Selection{Table: name}})
		}
	}
	leaves, err := c.leaves(tables)
	if err != nil {
		return nil, err
	}
	ddl := ownTable(s, "ddl_meta_tb")
	if ddl.Name != "" && !slices.ContainsFunc(leaves, func(l leaf) bool { return l.Name == ddl }) {
		return nil, sdk.Errorf(sdk.CodeNotFound, "there is no ddl_meta_tb %s; make it with caisson install-ddl-trigger", ddl)
	}
	fresh, err := c.remember(m, s, leaves, pubs[0].exists && !pubs[0].ours)
	if err != nil {
		return nil, err
	}
	if !pubs[0].exists && slotExists {
		if s.From.Text != "" {
			return nil, sdk.Errorf(sdk.CodeNotFound, "the publication %s is gone, and with it the changes since the saved position; empty the target's tables and copy again, with --init", pubs[0].name)
		}
		c.cfg.Host.Log(sdk.LevelWarn, "the slot is older than the publication "+pubs[0].name+", so it cannot give the changes from before now")
	}
	return m, c.fillPublications(pubs, leaves, fresh)
}

// remember brings the memo in step with the stream's tables. It returns the relations that are new to it.
func (c *connector) remember(m memo, s sdk.Stream, leaves []leaf, foreign bool) (fresh map[string]bool, err error) {
	followed, names := map[sdk.TableName]bool{}, map[sdk.TableName]bool{}
	for _, t := range s.Tables {
		followed[t.Table] = true
	}
	for _, k := range m {
		names[k.Name] = true
	}
	fresh = map[string]bool{}
	for _, l := range leaves {
		old := m[l.oid]
		switch {
		case l.skipped:
		case !followed[l.Table]:
			fresh[l.oid] = true
		case old != nil && !followed[old.Table]: // it has been renamed
			old.Table = l.Table
		case old != nil, names[l.Name]: // the reader will report a table that was made anew
		case !l.identified && s.Strict:
			return nil, sdk.Errorf(sdk.CodeUnsupported, "%s has no replica identity, so publishing its updates would make the application's fail; give it a primary key, or run ALTER TABLE %s REPLICA IDENTITY FULL", l.Name, quoteTable(l.Name))
		default:
			if m[l.oid], fresh[l.oid] = &l.known, true; !l.identified && !foreign {
				m[l.oid].Rewrites = &l.rewrites
				c.cfg.Host.Log(sdk.LevelWarn, l.Name.String()+" has no replica identity, so only its inserts are followed; an update or a delete there will stop the task")
			}
		}
	}
	maps.DeleteFunc(m, func(_ string, k *known) bool { return !followed[k.Table] })
	return fresh, nil
}

func (c *connector) fillPublications(pubs [2]publication, leaves []leaf, fresh map[string]bool) error {
	found, err := c.ask(`SELECT c.oid FROM pg_publication_tables t JOIN pg_namespace n ON n.nspname = t.schemaname
			JOIN pg_class p ON p.relnamespace = n.oid AND p.relname = t.tablename, LATERAL (SELECT relid::oid FROM pg_partition_tree(p.oid) UNION SELECT p.oid) c(oid)
		WHERE t.pubname = ` + quoteText(pubs[0].name) + when(pubs[1].ours, " OR t.pubname = "+quoteText(pubs[1].name)))
	if err != nil {
		return err
	}
	published, wholeRoot, hasRoot := map[string]bool{}, map[sdk.TableName]bool{}, map[sdk.TableName]bool{}
	for _, r := range found {
		published[r[0]] = true
	}
	for _, l := range leaves {
		// Through its root, a later partition is published from the start. That is safe if it will have a key.
		whole, seen := wholeRoot[l.Table]
		wholeRoot[l.Table] = (whole || !seen) && l.identified && l.inherits && !l.skipped
		hasRoot[l.Table] = hasRoot[l.Table] || published[l.oid]
	}
	var add [2][]string
	for _, l := range leaves {
		switch {
		case published[l.oid] || l.skipped:
		case pubs[0].exists && !pubs[0].ours:
			return sdk.Errorf(sdk.CodeConflict, "the publication %s lacks %s; run ALTER PUBLICATION %s ADD TABLE ONLY %s", pubs[0].name, l.Name, quoteName(pubs[0].name), quoteTable(l.Name))
		case pubs[0].exists && (!fresh[l.oid] || hasRoot[l.Table]):
			if rows, err := c.query("SELECT EXISTS (TABLE ONLY " + quoteTable(l.Name) + ")"); err != nil || rows.first().bool(0) {
				return cmp.Or(err, sdk.Errorf(sdk.CodeNotFound, "%s has rows, but was made anew or is a new partition, so they were never published; empty the target's tables and copy again, with --init", l.Name))
			}
			add[rank(l.identified)] = append(add[rank(l.identified)], "ONLY "+quoteTable(l.Name))
		case wholeRoot[l.Table]:
			add[0] = append(add[0], "ONLY "+quoteTable(l.Table))
		default:
			add[rank(l.identified)] = append(add[rank(l.identified)], "ONLY "+quoteTable(l.Name))
		}
	}
	if pubs[0].exists && !pubs[0].ours {
		if !pubs[0].whole {
			return sdk.Errorf(sdk.CodeConflict, "the publication %s leaves out some operations, rows or columns; name another in [extractor] pub_name", pubs[0].name)
		}
		return nil
	}
	var sql []string
	for i, p := range pubs {
		if !p.exists {
			sql = append(sql, "CREATE PUBLICATION "+quoteName(p.name)+when(i == 1, " WITH (publish = 'insert, truncate')"), "COMMENT ON PUBLICATION "+quoteName(p.name)+" IS "+quoteText(ourMark))
		}
		if len(add[i]) > 0 {
			sql = append(sql, "ALTER PUBLICATION "+quoteName(p.name)+" ADD TABLE "+strings.Join(slices.Compact(add[i]), ", "))
		}
	}
	if err := c.exec(strings.Join(sql, "; ")); err != nil {
		return fmt.Errorf("publish the tables, which takes their owner and CREATE on the database: %w", err)
	}
	return nil
}

// checkInsertsOnly fails once a table of which only inserts are published has had another change.
func (c *connector) checkInsertsOnly(s sdk.Stream) error {
	if !strings.Contains(s.Memo, `"rewrites"`) {
		return nil
	}
	m, err := decodeMemo(s.Memo)
	for oid, k := range m {
		if k.Rewrites == nil || !isDigits(oid) {
			continue
		}
		rows, err := c.query("SELECT pg_catalog.pg_stat_get_tuples_updated(" + oid + ") + pg_catalog.pg_stat_get_tuples_deleted(" + oid + ")")
		if err != nil {
			return err
		}
		if rows.first().int(0) > *k.Rewrites {
			return sdk.Errorf(sdk.CodeData, "%s has had an update or a delete, which is not published as it has no replica identity, so the target's copy is wrong; run ALTER TABLE %s REPLICA IDENTITY FULL, empty the target's tables and copy again, with --init", k.Name, quoteTable(k.Name))
		}
	}
	return err
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// createOwn makes a table that DropStream may drop.
func (c *connector) createOwn(name sdk.TableName, columns string) error {
	sql, err := c.creation(name, "("+columns+")")
	if sql == "" {
		return err
	}
	return c.exec(sql + "COMMENT ON TABLE " + quoteTable(name) + " IS " + quoteText(ourMark))
}

// refuseGenerated stops at a column whose values are not in the log.
func (c *connector) refuseGenerated(tables []sdk.StreamTable) error {
	rows, err := c.ask(`SELECT n.nspname, c.relname, a.attname FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid
		JOIN pg_namespace n ON n.oid = c.relnamespace WHERE a.attgenerated <> '' AND NOT a.attisdropped`)
	for _, r := range rows {
		name := sdk.TableName{Schema: r[0], Name: r[1]}
		if slices.ContainsFunc(tables, func(t sdk.StreamTable) bool { return t.Table == name && !slices.Contains(t.SkipColumns, r[2]) }) {
			return sdk.Errorf(sdk.CodeUnsupported, "the generated column %s of %s is not in the log, and another engine does not compute it; leave it out with [filter] ignore_cols, and define it in the target by hand", r[2], name)
		}
	}
	return err
}
