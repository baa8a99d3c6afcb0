package postgres

import (
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// router rewrites the names in definitions. It knows each object that moves, so that it can tell
// schema.table from table.column.
type router struct {
	// relations are tables, views and sequences; others are types, routines and collations.
	relations, others map[sdk.TableName]sdk.TableName
}

func (r *router) idle() bool { return len(r.relations)+len(r.others) == 0 }

// definition routes and respells SQL that the server printed.
func (r *router) definition(sql string) string {
	if sql == "" {
		return ""
	}
	return r.tokens(sql).String()
}

func (r *router) tokens(sql string) tokens { return canonical(r.route(tokenize(sql))) }

// body routes the qualified names in a routine's source, and leaves all else as it is.
func (r *router) body(sql string) string {
	if r.idle() {
		return sql
	}
	return r.route(tokenize(sql)).String()
}

func (r *router) route(ts tokens) tokens {
	if r.idle() {
		return ts
	}
	// A name that also stands by itself may be a table's or an alias, and so qualify columns.
	bare := map[string]bool{}
	for i := range ts {
		if ts.at(i+1) != "." {
			bare[ts.name(i)] = true
		}
	}
	inFrom, objects, renames := ts.relationPlaces(), map[int]bool{}, map[string]string{}
	for i := range ts {
		if text, ok := ts.string(i); ok && (ts.namesObject(i) || ts.at(i-1) == "(" && slices.Contains([]string{"nextval", "currval", "setval"}, ts.name(i-2))) {
			ts[i].text = plainLiteral(r.route(tokenize(text)).String())
		}
		if !ts.isPair(i) || bare[ts.name(i)] && !inFrom[i] && !ts.mustBeObject(i) && !ts.followsKeyword(i) {
			continue
		}
		from := sdk.TableName{Schema: ts.name(i), Name: ts.name(i + 2)}
		to, moves := r.lookup(from, ts.at(i+3) == "(" && !ts.followsKeyword(i))
		if objects[i] = moves || inFrom[i]; !moves {
			continue
		}
		ts[i].text, ts[i+2].text = spell(to.Schema), spell(to.Name)
		if inFrom[i] && to.Name != from.Name && !ts.isAlias(i+3) {
			if bare[to.Name] {
				ts[i+2].text += " " + spell(from.Name)
			} else {
				renames[from.Name] = to.Name
			}
		}
	}
	ts.renameQualifiers(renames, objects)
	return tokenize(ts.String())
}

func (r *router) lookup(name sdk.TableName, called bool) (sdk.TableName, bool) {
	if to, ok := r.relations[name]; ok && !called {
		return to, true
	}
	to, ok := r.others[name]
	return to, ok
}

// renameQualifiers follows a table's new name in the columns that it qualifies.
func (ts tokens) renameQualifiers(renames map[string]string, objects map[int]bool) {
	for i := range ts {
		if to, ok := renames[ts.name(i)]; ok && ts.at(i+1) == "." && ts.at(i-1) != "." && !objects[i] && !ts.mustBeObject(i) {
			ts[i].text = spell(to)
		}
	}
}

func (ts tokens) followsKeyword(i int) bool {
	return slices.Contains([]string{"on", "references", "into", "update", "table", "only", "join", "to", "setof"}, ts.name(i-1))
}

var clauseWords = []string{
	"where", "group", "having", "window", "order", "offset", "limit", "fetch", "for", "union", "intersect", "except", "returning", "into", "loop",
}

// isAlias reports whether the token after a relation's name gives it another.
func (ts tokens) isAlias(i int) bool {
	word := ts.name(i)
	return word != "" && (ts[i].text[0] == '"' || word == "as" || !keywords[word] && !slices.Contains(clauseWords, word))
}

// relationPlaces marks where the items of FROM clauses start.
func (ts tokens) relationPlaces() map[int]bool {
	type frame struct{ query, from bool }
	places, stack, expect := map[int]bool{}, []frame{{}}, false
	for i, t := range ts {
		top, word := &stack[len(stack)-1], ""
		if !strings.HasPrefix(t.text, `"`) && ts.at(i-1) != "." {
			word = ts.name(i)
		}
		starts := expect
		switch expect = false; {
		case t.text == "(" || t.text == "[":
			stack, expect = append(stack, frame{from: starts}), starts
		case t.text == ")" || t.text == "]":
			stack = stack[:max(len(stack)-1, 1)]
		case word == "select", word == "delete", word == "update", word == "perform":
			*top = frame{query: true}
		case word == "from" && top.query && ts.name(i-1) != "distinct", word == "join":
			top.from, expect = true, true
		case t.text == ",":
			expect = top.from
		case word == "only" || word == "lateral":
			expect = starts
		case t.text == ";" || slices.Contains(clauseWords, word):
			top.from = false
		case starts:
			places[i] = true
		}
	}
	return places
}
