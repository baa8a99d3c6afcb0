package sqlite

import "slices"

// mentions are the places where a definition names tables.
type mentions struct {
	// tables are the positions of tables and views, and qualifiers those of the t in t.column.
	tables, qualifiers []int
	// local holds, folded, the aliases of tables and the names of common table expressions.
	local names
}

// findMentions reads what follows the name of an object of the given kind.
func findMentions(kind string, ts tokens) mentions {
	m := mentions{local: names{}}
	inFrom := []bool{false} // for each open parenthesis
	awaitsOn := kind == kindIndex || kind == kindTrigger
	awaitsTable := false
	for i := 0; i < len(ts); i++ {
		t, top := ts[i], len(inFrom)-1
		wanted := awaitsTable
		awaitsTable = false
		switch {
		case t.is("("):
			inFrom, awaitsTable = append(inFrom, wanted), wanted
		case t.is(")") && top > 0:
			if inFrom = inFrom[:top]; inFrom[top-1] {
				m.noteAlias(ts, i+1)
			}
		case t.is("select", "values", "where", "group", "having", "order", "limit", "set", "returning", ";"),
			t.is("window") && ts.at(i+2).is("as"), t.is("with") && wanted:
			inFrom[top] = false
		case t.is("from") && !ts.at(i-1).is("distinct"), t.is("join"):
			inFrom[top], awaitsTable = true, true
		case t.is(","):
			awaitsTable = inFrom[top]
		case t.is("on") && awaitsOn:
			awaitsOn, awaitsTable = false, true
		case t.is("into", "references"), t.is("in") && ts.at(i+1).isName():
			awaitsTable = true
		case t.is("update") && kind == kindTrigger && !awaitsOn && !ts.at(i-1).is("do"):
			if awaitsTable = true; ts.at(i + 1).is("or") {
				i += 2
			}
		case wanted && (t.isName() || t.kind == tokenString):
			if ts.at(i + 1).is(".") {
				i += 2
			}
			if i < len(ts) {
				m.tables = append(m.tables, i)
			}
			m.noteAlias(ts, i+1)
		case t.isName() && ts.at(i+1).is("."):
			if !ts.at(i+3).is(".") && (kind != kindTrigger || fold(t.value) != "new" && fold(t.value) != "old") {
				m.qualifiers = append(m.qualifiers, i)
			}
		case t.isName() && ts.at(i-1).is("with", "recursive", ",") && kind != kindTable:
			if _, rest := ts.from(i + 1).group(); rest.at(0).is("as") && rest.at(1).is("(", "not", "materialized") {
				m.local[fold(t.value)] = true
			}
		}
	}
	return m
}

// noteAlias notes the word at i, which follows a table. If that is a keyword, no harm is done.
func (m *mentions) noteAlias(ts tokens, i int) {
	if ts.at(i).is("as") {
		i++
	}
	if t := ts.at(i); t.kind == tokenQuoted || t.kind == tokenString || t.kind == tokenWord && !reserved[fold(t.text)] {
		m.local[fold(t.value)] = true
	}
}

// route renames tables, by folded name. It is not ok if an old or a new name is also a local
// one, as only a full parser could tell the two apart.
func (m *mentions) route(ts tokens, renames map[string]string) (_ tokens, ok bool) {
	routed := slices.Clone(ts)
	for _, i := range slices.Concat(m.tables, m.qualifiers) {
		from := fold(ts[i].value)
		to, renamed := renames[from]
		if !renamed || m.local[from] && !slices.ContainsFunc(m.tables, func(at int) bool { return fold(ts[at].value) == from }) {
			continue
		}
		if m.local[from] || m.local[fold(to)] {
			return nil, false
		}
		routed[i] = token{kind: tokenQuoted, text: quoteName(to), value: to, spaced: ts[i].spaced || ts.at(i-1).kind == tokenQuoted}
	}
	return routed, true
}
