package mysql

import (
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// effect is how much of what a [tableEra] holds a statement may change.
type effect uint8

const (
	effectNone    effect = iota
	effectDetails        // the key or the default charset
	effectColumns
)

// tableChange is what a statement does to one table or database.
type tableChange struct {
	kind           string
	table, renamed sdk.TableName
	// head and body stand before and after the name. Without a head, it cannot be repeated.
	head, body tokens
	effect     effect
	harmless   bool
}

// conditional is for a CREATE TABLE IF NOT EXISTS, which MySQL logs even if the table was there.
func (c *tableChange) conditional() bool {
	return c.kind == ddlCreateTable && c.head.mentions("EXISTS")
}

// otherObjects hold no rows and have no columns in the log.
var otherObjects = []string{
	"VIEW", "TRIGGER", "PROCEDURE", "FUNCTION", "EVENT", "PACKAGE", "USER", "ROLE", "SERVER", "TABLESPACE", "LOGFILE", "UNDO",
	"INSTANCE", "RESOURCE", "SEQUENCE", "LIBRARY", "DEFINER", "ALGORITHM", "SQL", "AGGREGATE", "TEMPORARY",
}

// changes splits the statement by table. One that is not understood changes every table that
// it may name, as far as named can tell.
func (st *loggedStatement) changes(named func(string) []sdk.TableName) (changes []tableChange) {
	verb, rest := st.words.at(0), st.words.from(1).skip("OR", "REPLACE").skip("ONLINE").skip("IGNORE")
	object := rest.at(0)
	switch {
	case len(st.words) == 0, st.writes != "", st.housekeeping(),
		verb.isOneOf("GRANT", "REVOKE", "FLUSH", "ANALYZE", "OPTIMIZE", "SET", "XA", "SAVEPOINT", "ROLLBACK", "RELEASE"),
		object.isOneOf(otherObjects...) && verb.isOneOf("CREATE", "ALTER", "DROP", "RENAME"), rest.startsWith("SPATIAL", "REFERENCE"):
		return nil
	case verb.isOneOf("TRUNCATE"):
		name, _ := st.cutName(st.words.from(1).skip("TABLE"), st.schema)
		return []tableChange{{kind: ddlTruncateTable, table: name, head: tokenize("TRUNCATE TABLE")}}
	case !verb.isOneOf("CREATE", "ALTER", "DROP", "RENAME"):
	case object.isOneOf("TABLE", "TABLES"):
		return st.tableChanges(strings.ToUpper(verb.text), rest.from(1).skip("IF", "NOT", "EXISTS").skip("IF", "EXISTS"))
	case object.isOneOf("DATABASE", "SCHEMA") && !verb.isOneOf("RENAME"):
		return []tableChange{st.databaseChange(strings.ToLower(verb.text), rest.from(1).skip("IF", "NOT", "EXISTS").skip("IF", "EXISTS"))}
	case (object.isOneOf("INDEX") || rest.at(1).isOneOf("INDEX")) && rest.find("ON") > 0:
		rest = rest.from(rest.find("ON") + 1)
		change := tableChange{kind: strings.ToLower(verb.text) + "_index", head: st.before(rest), harmless: true}
		if change.table, change.body = st.cutName(rest, st.schema); verb.isOneOf("DROP") || object.isOneOf("UNIQUE") {
			change.effect = effectDetails
		}
		return []tableChange{change}
	}
	for _, word := range st.words {
		for _, name := range named(st.fold(word.value())) {
			changes = append(changes, tableChange{kind: ddlAlterTable, table: name, effect: effectColumns})
		}
	}
	return changes
}

func (st *loggedStatement) databaseChange(verb string, rest tokens) tableChange {
	change := tableChange{kind: verb + "_database", head: st.before(rest), body: rest.from(1), effect: effectDetails, harmless: true}
	change.table.Schema = st.fold(rest.at(0).value())
	if verb == "alter" && rest.at(0).isOneOf("DEFAULT", "CHARACTER", "CHARSET", "COLLATE", "ENCRYPTION", "READ", "COMMENT") {
		change.table.Schema, change.body = st.fold(st.schema), rest
	}
	if verb == "drop" || change.head.mentions("REPLACE") {
		change.kind, change.effect, change.harmless = ddlDropDatabase, effectColumns, false
	}
	return change
}

func (st *loggedStatement) tableChanges(verb string, rest tokens) (changes []tableChange) {
	change := tableChange{head: st.before(rest), effect: effectColumns}
	switch verb {
	case "CREATE":
		change.kind = ddlCreateTable
		change.table, change.body = st.cutName(rest, st.schema)
		if at := change.body.find("START", "TRANSACTION"); at >= 0 {
			change.body = change.body[:at]
		}
		if change.body.mentions("SELECT") { // its rows are not in the log
			change.head = nil
		}
		return []tableChange{change}
	case "ALTER":
		change.kind = ddlAlterTable
		change.table, change.body = st.cutName(rest, st.schema)
		return st.judgeAlter(change)
	}
	for _, item := range rest.split() {
		change.kind = ddlDropTable
		if change.table, item = st.cutName(item, st.schema); verb == "RENAME" {
			change.kind, change.body = ddlRenameTable, item
			change.renamed, _ = st.cutName(item.from(item.find("TO")+1), st.schema)
		}
		changes = append(changes, change)
	}
	return changes
}

// harmlessClauses start those of an ALTER that change no column, no row and no key.
var harmlessClauses = []string{
	"ALGORITHM", "LOCK", "FORCE", "ENGINE", "AUTO_INCREMENT", "COMMENT", "ROW_FORMAT", "KEY_BLOCK_SIZE", "COMPRESSION", "ENCRYPTION",
	"STATS_PERSISTENT", "STATS_AUTO_RECALC", "STATS_SAMPLE_PAGES", "TABLESPACE", "ENABLE", "DISABLE", "ORDER", "ALTER", "PARTITION", "REMOVE",
	"DEFAULT", "CHARACTER", "CHARSET", "COLLATE",
}

func (st *loggedStatement) judgeAlter(change tableChange) []tableChange {
	change.effect, change.harmless = effectNone, !change.head.mentions("IGNORE")
	for _, clause := range change.body.split() {
		verb, subject := clause.at(0), constraintOf(clause.from(1))
		switch {
		case verb.isOneOf("EXCHANGE", "IMPORT", "DISCARD") || verb.isOneOf("CONVERT") && !subject.startsWith("TO"):
			// Rows come or go, and the log does not hold them.
			changes := []tableChange{{kind: ddlAlterTable, table: change.table}}
			if at := clause.find("TABLE"); at >= 0 {
				other, _ := st.cutName(clause.from(at+1), st.schema)
				changes = append(changes, tableChange{kind: ddlAlterTable, table: other, effect: effectColumns})
			}
			return changes
		case clause.at(1).isOneOf("PARTITION"): // the rest is a list of partitions
			change.harmless = change.harmless && !verb.isOneOf("DROP", "TRUNCATE", "REPAIR")
			return []tableChange{change}
		case renamesTable(clause):
			change.renamed, _ = st.cutName(clause.from(1).skip("TO").skip("AS"), st.schema)
			change.effect, change.harmless = effectColumns, false
		case verb.isOneOf("RENAME") && subject.at(0).isOneOf("INDEX", "KEY"):
		case verb.isOneOf("ADD") && isConstraint(subject):
			if subject.at(0).isOneOf("PRIMARY", "UNIQUE") {
				change.effect = max(change.effect, effectDetails)
			}
			// The target must carry out a key's cascades, so it cannot do without the key.
			change.harmless = change.harmless && !subject.mentions("CASCADE", "SET")
		case verb.isOneOf("DROP") && clause.at(1).isOneOf("INDEX", "KEY", "CHECK", "PRIMARY", "FOREIGN", "CONSTRAINT"):
			change.effect = max(change.effect, effectDetails)
			change.harmless = change.harmless && clause.at(1).isOneOf("INDEX", "KEY", "CHECK")
		case verb.isOneOf(harmlessClauses...) && !clause.mentions("VERSIONING"):
			if charsetIn(clause) != "" {
				change.effect = max(change.effect, effectDetails)
			}
		default:
			change.effect, change.harmless = effectColumns, false
		}
	}
	return []tableChange{change}
}

func renamesTable(clause tokens) bool {
	return clause.startsWith("RENAME") && !clause.at(1).isOneOf("COLUMN", "INDEX", "KEY")
}

// constraintOf drops CONSTRAINT and its name.
func constraintOf(item tokens) tokens {
	if !item.startsWith("CONSTRAINT") {
		return item
	}
	if item = item.from(1).skip("IF", "NOT", "EXISTS"); !isConstraint(item) {
		return item.from(1)
	}
	return item
}

func isConstraint(item tokens) bool {
	return item.at(0).isOneOf("PRIMARY", "UNIQUE", "FOREIGN", "CHECK", "INDEX", "KEY", "FULLTEXT", "SPATIAL")
}
