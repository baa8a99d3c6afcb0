package postgres_test

import (
	"regexp"
	"strconv"
	"testing"

	"github.com/caisson-dts/caisson/conformance/internal/rig"
	"github.com/caisson-dts/caisson/conformance/internal/servers"
)

const pgAnyType = `{int|bigint|smallint|numeric({9|12},{0|2})|varchar({9|20})|text|text COLLATE "C"|mood|amount}`

var pgGame = rig.SchemaGame{
	Moves: []string{
		"CREATE TABLE @t (id int NOT NULL{| PRIMARY KEY}, ref int, @c " + pgAnyType + ")",
		"{DROP TABLE @t CASCADE|ALTER TABLE @t SET {LOGGED|UNLOGGED}|ALTER TABLE @t {ENABLE|DISABLE} ROW LEVEL SECURITY|ALTER TABLE @t SET (fillfactor = {50|90})}",
		"ALTER TABLE @t ADD @c " + pgAnyType + "{| DEFAULT '0'| NOT NULL DEFAULT '0'}",
		"ALTER TABLE @t ADD @c " + pgAnyType + "{| DEFAULT '0'| NOT NULL DEFAULT '0'}",
		"ALTER TABLE @t ADD g{0|1} int GENERATED ALWAYS AS (id + {1|2}) STORED",
		"ALTER TABLE @t ADD s{0|1} {serial|int GENERATED {ALWAYS|BY DEFAULT} AS IDENTITY{| (INCREMENT 2)}}",
		"ALTER TABLE @t {DROP {@c|@c|g0|s0} CASCADE|RENAME @c TO @c}",
		"ALTER TABLE @t ALTER @c TYPE " + pgAnyType + " USING '0'",
		"ALTER TABLE @t ALTER @c {SET NOT NULL|DROP NOT NULL|SET DEFAULT '0'|DROP DEFAULT|SET STATISTICS 5}",
		"ALTER TABLE @t ADD CONSTRAINT @n {PRIMARY KEY ({id|@c|id, @c})|UNIQUE ({id|@c|@c, id}){| DEFERRABLE}}",
		"ALTER TABLE @t ADD CONSTRAINT k@n CHECK (@c::text {<> '{A|a}'|IN ('0', '0.00', '1')}){| NOT VALID}",
		"ALTER TABLE @t ADD CONSTRAINT f@n FOREIGN KEY (ref) REFERENCES @t (id){| ON DELETE CASCADE}{| DEFERRABLE}",
		"ALTER TABLE @t DROP CONSTRAINT {|k|f}@n CASCADE",
		"CREATE {|UNIQUE} INDEX @n ON @t ({id|@c|@c DESC, id|(id + 1)}){| INCLUDE (@c)}{| WHERE id > {0|1}}",
		"DROP INDEX @n CASCADE",
		"COMMENT ON {TABLE @t|COLUMN @t.@c|INDEX @n|VIEW v@n} IS {NULL|'one'|E'it''s\\\\\\n'}",
		"CREATE OR REPLACE VIEW {v@n AS SELECT id{|, @c} FROM @t|w@n AS SELECT id FROM v@n}{| WHERE id > {0|1}}",
		"DROP VIEW v@n CASCADE",
		"CREATE TYPE mood AS ENUM ('0'{|, 'b'})",
		"ALTER TYPE mood ADD VALUE '{a|b}'{| BEFORE '0'}",
		"{CREATE DOMAIN amount AS {int|bigint}|ALTER DOMAIN amount {SET DEFAULT 0|DROP DEFAULT|ADD CONSTRAINT small CHECK (VALUE < {8|9})|DROP CONSTRAINT small}}",
		"{CREATE|ALTER} SEQUENCE q@n INCREMENT {1|2} CACHE {1|5}",
		"CREATE OR REPLACE FUNCTION @n() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN{ |\n}RETURN NEW; END'",
		"CREATE TRIGGER @n {BEFORE|AFTER} {INSERT|UPDATE OF @c} ON @t FOR EACH ROW EXECUTE FUNCTION @n()",
		"CREATE POLICY @n ON @t USING (@c IS {|NOT} NULL)",
		"{DROP {TRIGGER|POLICY} @n ON @t|DROP FUNCTION @n CASCADE|DROP SEQUENCE q@n}",
	},
	Fill: func(t *testing.T, db *servers.Database) {
		db.Exec(t, `SET session_replication_role = replica; DO $$ DECLARE r record; BEGIN
			FOR r IN SELECT attrelid::regclass AS t, string_agg(attname, ', ') AS names, string_agg('''0''', ', ') AS zeros
				FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
				WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND attnum > 0 AND NOT attisdropped AND attgenerated = '' AND attname <> 'ref' GROUP BY 1
			LOOP EXECUTE format('DELETE FROM %s; INSERT INTO %1$s (%s) OVERRIDING SYSTEM VALUE VALUES (%s)', r.t, r.names, r.zeros); END LOOP; END $$;
			RESET session_replication_role`)
	},
	Dump: func(t *testing.T, db *servers.Database) string {
		return identityName.ReplaceAllString(pgRestored(t, db, db.Server), "")
	},
	Client: rig.Psql,
}

var identityName = regexp.MustCompile(`SEQUENCE NAME .*`)

func TestPostgresRandomSchemas(t *testing.T) {
	for seed := range rig.Seeds(2) {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			p := rig.NewPGPair(t)
			pgGame.Hold(t, seed, p.Engine())
		})
	}
}
