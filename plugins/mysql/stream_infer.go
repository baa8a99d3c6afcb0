package mysql

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// apply infers what a statement made of a table. What it cannot be sure of becomes unknown.
// Tables that are not followed are tracked too, as one may be followed or renamed later, but
// only in the databases of those that are.
func (h *history) apply(st *loggedStatement, change tableChange) error {
	if change.effect == effectNone {
		return nil
	}
	if change.table.Name == "" {
		return h.applyToDatabase(st, change)
	}
	old := h.tables[change.table]
	var era *tableEra
	switch {
	case change.head == nil || st.doubtful:
	case change.conditional() && !h.mariaDB:
		if era = old; old == nil && h.absent[change.table] {
			era = h.inferCreate(st, change)
		}
	case change.kind == ddlCreateTable:
		era = h.inferCreate(st, change)
	case old == nil || change.kind == ddlDropTable:
	case change.kind == ddlRenameTable:
		era = old
	case change.kind == ddlAlterTable:
		era = old.altered(change.body.split(), h.mariaDB)
	default:
		era = old.clone()
		if change.kind == ddlDropIndex && (!era.Primary || change.head.mentions(primaryName, quoteName(primaryName))) {
			era.Key, era.Primary = nil, false
		}
	}
	delete(h.tables, change.table)
	name := cmp.Or(change.renamed, change.table)
	tracked := h.tracks(name)
	if h.absent[change.table] = true; change.kind != ddlDropTable || !tracked {
		delete(h.absent, name)
	}
	if era != nil && tracked {
		h.tables[name] = era
	} else {
		delete(h.tables, name)
	}
	return nil
}

func (h *history) tracks(name sdk.TableName) bool {
	_, tracked := h.charsets[name.Schema]
	return tracked
}

func (h *history) applyToDatabase(st *loggedStatement, change tableChange) (err error) {
	schema, charset := change.table.Schema, charsetIn(change.body)
	old, tracked := h.charsets[schema]
	switch {
	case change.kind == ddlDropDatabase:
		maps.DeleteFunc(h.tables, func(name sdk.TableName, _ *tableEra) bool { return name.Schema == schema })
		charset = ""
	case change.head.mentions("EXISTS"): // it may have been there
		charset = old
	case change.kind == ddlAlterDatabase:
		charset = cmp.Or(charset, old)
	case change.kind == ddlCreateDatabase && charset == "":
		charset, err = h.charsetByID(st.Server)
	}
	if tracked {
		h.charsets[schema] = charset
	}
	return err
}

// charsetIn finds the charset that options or a column's attributes choose.
func charsetIn(words tokens) string {
	for _, option := range [][]string{{"CHARACTER", "SET"}, {"CHAR", "SET"}, {"CHARSET"}, {"COLLATE"}} {
		if at := words.find(option...); at >= 0 {
			return charsetOf(modernName(strings.ToLower(words.from(at + len(option)).skip("=").at(0).value())))
		}
	}
	return ""
}

func (e *tableEra) clone() *tableEra {
	return &tableEra{Columns: slices.Clone(e.Columns), Key: slices.Clone(e.Key), Primary: e.Primary, Charset: e.Charset, Inferred: true}
}

func (e *tableEra) place(name string) int {
	return slices.IndexFunc(e.Columns, func(c eraColumn) bool { return strings.EqualFold(c.Name, name) })
}

func (h *history) inferCreate(st *loggedStatement, change tableChange) *tableEra {
	if like := change.body.skip("("); like.startsWith("LIKE") {
		if name, _ := st.cutName(like.from(1), st.schema); h.tables[name] != nil {
			return h.tables[name].clone()
		}
		return nil
	}
	items, options := change.body.group()
	if len(items) == 0 || change.body.mentions("VERSIONING") {
		return nil
	}
	var clauses []tokens
	for _, item := range items.split() {
		clauses = append(clauses, append(tokens{{text: "ADD"}}, item...))
	}
	// MySQL may add an invisible primary key, but then logs the statement with it.
	return (&tableEra{Charset: cmp.Or(charsetIn(options), h.charsets[change.table.Schema])}).altered(clauses, h.mariaDB)
}

// altering is an ALTER under way. As in the server, its clauses name the columns as they were,
// and all are changed at once before any is added or moved.
type altering struct {
	old, era *tableEra
	mariaDB  bool
	// changed is by the old place, with no name for a dropped column.
	changed map[int]eraColumn
	placed  []placedColumn
	primary []string
}

type placedColumn struct {
	eraColumn
	where tokens // FIRST, AFTER and a name, or nothing for the end
}

// altered returns nil unless it understands every clause.
func (e *tableEra) altered(clauses []tokens, mariaDB bool) *tableEra {
	a := altering{old: e, era: e.clone(), mariaDB: mariaDB, changed: map[int]eraColumn{}}
	for _, clause := range clauses {
		if clause.at(0).isOneOf(harmlessClauses...) {
			a.era.Charset = cmp.Or(charsetIn(clause), a.era.Charset)
		}
	}
	for _, clause := range clauses {
		if !a.take(clause) {
			return nil
		}
	}
	era := a.era
	for i, name := range era.Key {
		if c, changed := a.changed[e.place(name)]; changed {
			if era.Key[i] = c.Name; c.Name == "" || !c.NotNull && !era.Primary {
				era.Key, era.Primary = nil, false
				break
			}
		}
	}
	for at, c := range a.changed {
		era.Columns[at] = c
	}
	era.Columns = slices.DeleteFunc(era.Columns, func(c eraColumn) bool { return c.Name == "" })
	for _, c := range a.placed {
		if at := era.place(c.Name); at >= 0 {
			era.Columns = slices.Delete(era.Columns, at, at+1)
		}
		at := len(era.Columns)
		if c.where.startsWith("FIRST") {
			at = 0
		} else if c.where != nil {
			if at = era.place(c.where.at(1).value()) + 1; at == 0 {
				return nil
			}
		}
		era.Columns = slices.Insert(era.Columns, at, c.eraColumn)
	}
	if a.primary != nil {
		era.Key, era.Primary = a.primary, true
	}
	for _, name := range era.Key {
		at := era.place(name)
		if at < 0 {
			return nil
		}
		era.Columns[at].NotNull = true
	}
	return era
}

func (a *altering) take(clause tokens) bool {
	verb, subject := clause.at(0), constraintOf(clause.from(1))
	rest := clause.from(1).skip("COLUMN")
	optional := rest.startsWith("IF")
	rest = rest.skip("IF", "NOT", "EXISTS").skip("IF", "EXISTS")
	at := a.old.place(rest.at(0).value())
	_, again := a.changed[at]
	switch {
	case clause.mentions("VERSIONING") || clause.at(1).isOneOf("PERIOD", "VECTOR") && clause.at(2).isOneOf("FOR", "INDEX", "KEY"):
		return false
	case verb.isOneOf(harmlessClauses...), renamesTable(clause), verb.isOneOf("RENAME") && isConstraint(subject):
	case verb.isOneOf("ADD") && isConstraint(subject):
		if subject.startsWith("PRIMARY") && !subject.mentions("EXISTS") {
			parts, _ := subject.group()
			for _, part := range parts.split() {
				a.primary = append(a.primary, part.at(0).value())
			}
		}
	case verb.isOneOf("DROP") && (isConstraint(rest) || rest.startsWith("CONSTRAINT")):
		if !a.era.Primary || rest.mentions(primaryName, quoteName(primaryName)) {
			a.era.Key, a.era.Primary = nil, false
		}
	case verb.isOneOf("ADD"):
		items := []tokens{rest}
		if rest.startsWith("(") {
			inside, _ := rest.group()
			items = inside.split()
		}
		for _, item := range items {
			if optional && a.old.place(item.at(0).value()) >= 0 {
				return len(items) == 1 && len(a.changed) == 0
			}
			c, ok := a.define(item)
			if a.placed = append(a.placed, c); !ok {
				return false
			}
		}
	case !verb.isOneOf("DROP", "RENAME", "CHANGE", "MODIFY"):
		return false
	case at < 0:
		return optional && len(a.placed) == 0
	case again: // MariaDB then means a column that this statement has added
		return false
	case verb.isOneOf("DROP"):
		a.changed[at] = eraColumn{}
	case verb.isOneOf("RENAME"):
		c := a.old.Columns[at]
		c.Name = rest.at(2).value()
		a.changed[at] = c
	default:
		if verb.isOneOf("CHANGE") {
			rest = rest.from(1)
		}
		c, ok := a.define(rest)
		if a.changed[at] = c.eraColumn; c.where != nil {
			a.placed = append(a.placed, c)
		}
		return ok
	}
	return true
}

// define reads a column's definition.
func (a *altering) define(item tokens) (c placedColumn, ok bool) {
	if at := item.from(2).find("PARTITION", "BY"); at >= 0 {
		item = item[:at+2]
	}
	if n := len(item); n > 3 && item[n-2].isOneOf("AFTER") {
		item, c.where = item[:n-2], item[n-2:]
	} else if n > 2 && item[n-1].isOneOf("FIRST") {
		item, c.where = item[:n-1], item[n-1:]
	}
	t, arguments, attributes := declaredType(item.from(1))
	has := func(words ...string) bool { return attributes.find(words...) >= 0 }
	c.Name, c.Generated, c.NotNull = item.at(0).value(), has("AS"), has("NOT", "NULL") || item.at(1).isOneOf("SERIAL")
	if t.base == "json" && a.mariaDB {
		t.base, c.Charset = "longtext", "utf8mb4"
	} else if t.logical().Type == sdk.TypeText {
		if c.Charset = cmp.Or(charsetIn(attributes), a.era.Charset); slices.Contains([]string{"", "binary", "default", "uca1400"}, c.Charset) {
			return c, false
		}
	}
	if has("PRIMARY", "KEY") {
		a.primary = []string{c.Name}
	}
	for i, label := range arguments.split() {
		if t.hasLabels() {
			t.labels[i] = strings.TrimRight(t.labels[i], " ")
			// Another charset may have stored another character.
			if len(label) != 1 || !label[0].isString() || c.Charset != "utf8mb4" && !isASCII([]byte(label[0].text)) {
				return c, false
			}
		}
	}
	c.Type = t.String()
	_, known := loggedTypes[t.base]
	// These choose another type or charset than they name.
	sized := len(t.sizes) == 1 && (t.base == "float" || t.base == "text" || t.base == "blob")
	return c, (known || t.spatial()) && !sized && !has("VARYING") && !has("ASCII") && !has("UNICODE") && !has("BYTE")
}
