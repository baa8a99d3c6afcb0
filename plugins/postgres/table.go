package postgres

import (
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// maxName is the most bytes of a name. The server would cut a longer one without a word.
const maxName = 63

// table is what reading and writing rows must know of a table.
type table struct {
	name    sdk.TableName
	oid     string
	columns []column
	// keys are its unique keys on plain columns: the primary key, then those without NULLs,
	// shortest first.
	keys                 []key
	partitioned          bool
	readable, insertable bool
	// alone is set for a table with no partition, trigger, rule or foreign key.
	alone bool
	// referenced is set if a foreign key points to it.
	referenced bool
	// ownRows is how an extension tells the user's rows in its table from its own.
	ownRows string
	// triggers fire in an ordinary session, and replicaTriggers in one with the replica role.
	triggers, replicaTriggers string
}

type column struct {
	sdk.Column
	number int
	// typeID is its type's OID and modifier.
	typeID string
	// base is the type with no domain or modifier, to which a cast cuts nothing, and baseID its OID.
	base, baseID string
	// modified is set if its modifier can round a value.
	modified       bool
	binary         bool
	collatable     bool
	alwaysIdentity bool
}

type key struct {
	columns    []int
	notNull    bool
	deferrable bool
}

func (t *table) column(name string) int {
	return slices.IndexFunc(t.columns, func(c column) bool { return c.Name == name })
}

// only names the table without those that inherit from it, which are tables of their own.
func (t *table) only() string {
	if t.partitioned {
		return quoteTable(t.name)
	}
	return "ONLY " + quoteTable(t.name)
}

func (c *connector) loadTable(name sdk.TableName) (*table, error) {
	tables, err := c.loadTables(name.Schema, "c.relname = "+quoteText(name.Name)+"::text")
	if t := tables[name]; t != nil || err != nil {
		return t, err
	}
	return nil, sdk.Errorf(sdk.CodeNotFound, "there is no table %s; create it, as a structure copy does, or check the task's routes", name)
}

// loadTables reads the tables c of a schema that the end of a query picks.
func (c *connector) loadTables(schema, condition string) (map[sdk.TableName]*table, error) {
	oids := "ANY (ARRAY(SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = " +
		quoteText(schema) + "::text AND c.relkind IN ('r', 'p') AND " + condition + "))"
	triggers := func(states string) string {
		return `CASE WHEN c.relhastriggers THEN (SELECT string_agg(DISTINCT tgname, ', ') FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal AND tgenabled IN (` + states + `)) END`
	}
	results, err := c.queries(
		`SELECT c.oid, c.relkind = 'p', has_table_privilege(c.oid, 'SELECT'),
			c.relhastriggers AND EXISTS (SELECT FROM pg_constraint WHERE confrelid = c.oid),
			(SELECT extcondition[array_position(extconfig, c.oid)] FROM pg_extension WHERE c.oid = ANY (extconfig)),
			`+triggers("'O', 'A'")+`, `+triggers("'R', 'A'")+`, has_any_column_privilege(c.oid, 'INSERT'),
			NOT (c.relhastriggers OR c.relhasrules OR c.relispartition OR c.relkind = 'p'), c.relname
		FROM pg_class c WHERE c.oid = `+oids,
		`SELECT a.attname, a.attnum, format_type(a.atttypid, a.atttypmod), a.attnotnull, a.attgenerated <> '', a.attidentity = 'a',
			a.attcollation <> 0, b.oid, b.modifier, b.typtype = 'e', format_type(b.oid, -1), CASE WHEN b.typcategory = 'A' AND b.typstorage <> 'p' THEN b.typelem ELSE b.oid END,
			a.atttypid || '/' || a.atttypmod, a.attrelid
		FROM pg_attribute a, LATERAL (
			WITH RECURSIVE up AS (
				SELECT t.oid, a.atttypmod AS modifier, typtype, typbasetype, typtypmod, typcategory, typelem, typstorage FROM pg_type t WHERE t.oid = a.atttypid
				UNION ALL SELECT t.oid, up.typtypmod, t.typtype, t.typbasetype, t.typtypmod, t.typcategory, t.typelem, t.typstorage FROM up JOIN pg_type t ON t.oid = up.typbasetype)
			SELECT * FROM up WHERE typtype <> 'd') b
		WHERE a.attrelid = `+oids+` AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`,
		`SELECT indkey, indnkeyatts, NOT indimmediate, indrelid FROM pg_index
		WHERE indrelid = `+oids+` AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
		ORDER BY NOT indisprimary, indnkeyatts, indexrelid::regclass::text`)
	if err != nil {
		return nil, err
	}
	tables, byOID := map[sdk.TableName]*table{}, map[string]*table{}
	for _, r := range results[0] {
		t := &table{
			name: sdk.TableName{Schema: schema, Name: r[9]}, oid: r[0], partitioned: r.bool(1), readable: r.bool(2), referenced: r.bool(3),
			triggers: r[5], replicaTriggers: r[6], insertable: r.bool(7), alone: r.bool(8),
		}
		if condition := strings.TrimSpace(r[4]); len(condition) > len("WHERE") {
			t.ownRows = condition[len("WHERE"):]
		}
		tables[t.name], byOID[t.oid] = t, t
	}
	// Outside a snapshot, a table may have come between the queries.
	for _, r := range results[1] {
		if t := byOID[r[13]]; t != nil {
			t.columns = append(t.columns, c.describeColumn(r))
		}
	}
	for _, r := range results[2] {
		if t := byOID[r[3]]; t != nil && !t.addKey(r) {
			return nil, sdk.Errorf(sdk.CodeConflict, "%s was altered while it was being read; run again", t.name)
		}
	}
	for _, t := range tables {
		slices.SortStableFunc(t.keys, func(a, b key) int { return rank(a.notNull) - rank(b.notNull) })
	}
	return tables, nil
}

// addKey reports whether the table has the key's columns.
func (t *table) addKey(r record) bool {
	k, numbers := key{notNull: true, deferrable: r.bool(2)}, record(strings.Fields(r[0]))
	for i := range r.int(1) {
		at := slices.IndexFunc(t.columns, func(c column) bool { return c.number == numbers.int(i) })
		if at < 0 {
			return false
		}
		k.columns, k.notNull = append(k.columns, at), k.notNull && t.columns[at].NotNull
	}
	t.keys = append(t.keys, k)
	return true
}

func rank(first bool) int {
	if first {
		return 0
	}
	return 1
}

func (c *connector) describeColumn(r record) column {
	col := column{
		Column: describeType(r.int(7), r.int(8), r.bool(9)), number: r.int(1), base: r[10], baseID: r[7], typeID: r[12], modified: rounds(r[10], r.int(8)),
		alwaysIdentity: r.bool(5), collatable: r.bool(6), binary: portableBinary(r.int(11)),
	}
	col.Name, col.Native, col.NotNull, col.Generated = r[0], r[2], r.bool(3), r.bool(4)
	// Boxes are parted by semicolons.
	if strings.HasSuffix(col.base, "[]") && col.base != "box[]" {
		col.Element = describeType(r.int(11), -1, false).Type
	}
	if c.anyBytes && (col.Type == sdk.TypeText || col.Type == sdk.TypeJSON || col.Type == sdk.TypeOther) {
		col.Charset = sqlASCII
	}
	return col
}
