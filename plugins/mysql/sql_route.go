package mysql

import (
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// beforeTable are the words after which a name is a table's.
var beforeTable = []string{"FROM", "JOIN", "STRAIGHT_JOIN", "INTO", "UPDATE", "TABLE", "TRUNCATE", "INSERT", "REPLACE", "IGNORE", "EXISTS"}

// routeSource applies the routes to the names in text, which belongs to owner. It returns the
// objects that the text may name, before routing.
func (r *catalogReader) routeSource(text source, owner sdk.ObjectID) (named []sdk.ObjectID, err error) {
	home := r.route(owner).Schema
	renamed := map[string]string{}
	var qualifiers []*lexeme
	// listing holds, for each open parenthesis, whether a comma there leads to another table.
	listing := []bool{false}
	for i := range text {
		first, before := &text[i], strings.ToUpper(text.at(i-1).text)
		listing = trackTableList(listing, before)
		if first.name == "" || before == "." || before == "@" {
			continue
		}
		dotted := text.at(i+1).text == "." && text.at(i+2).name != ""
		isTable := slices.Contains(beforeTable, before) && !strings.EqualFold(text.at(i-2).text, "KEY") ||
			(before == "," || before == "(") && listing[len(listing)-1]
		name, next := sdk.TableName{Schema: owner.Schema, Name: first.name}, text.at(i+1).text
		if dotted {
			name, next = sdk.TableName{Schema: first.name, Name: text[i+2].name}, text.at(i+3).text
		}
		known, err := r.isRelation(name)
		if err != nil {
			return nil, err
		}
		_, inDatabase := r.databases[r.fold(name.Schema)] // else it is a column, as in EXTRACT(DAY FROM t.d)
		switch to := r.scope.Routes.Table(name); {
		case before == "CALL" || next == "(" && !slices.Contains(beforeTable, before):
			named = append(named, sdk.ObjectID{Kind: kindFunction, Schema: name.Schema, Table: name.Name})
			if dotted {
				first.rename(r.scope.Routes.Schema(name.Schema))
			}
		case dotted && (known || isTable && inDatabase || next == "."), !dotted && known && isTable:
			named = append(named, sdk.ObjectID{Kind: kindTable, Schema: name.Schema, Table: name.Name},
				sdk.ObjectID{Kind: kindView, Schema: name.Schema, Table: name.Name})
			renamed[name.Name] = to.Name
			if dotted {
				first.rename(to.Schema)
				text[i+2].rename(to.Name)
			} else if first.rename(to.Name); to.Schema != home {
				first.text = quoteTable(to)
			}
		case dotted:
			qualifiers = append(qualifiers, first)
		}
	}
	for _, l := range qualifiers {
		if to, ok := renamed[l.name]; ok {
			l.rename(to)
		}
	}
	return named, nil
}

func trackTableList(listing []bool, word string) []bool {
	last := len(listing) - 1
	switch word {
	case "(":
		return append(listing, listing[last])
	case ")":
		return listing[:max(1, last)]
	case "FROM", "JOIN":
		listing[last] = true
	case "SELECT", "WHERE", "ON", "USING", "SET", "GROUP", "ORDER", "HAVING", "LIMIT", "INTO", "INDEX", "WINDOW", ";":
		listing[last] = false
	}
	return listing
}

func (r *catalogReader) isRelation(name sdk.TableName) (bool, error) {
	schema := r.fold(name.Schema)
	if _, exists := r.databases[schema]; !exists {
		return false, nil
	}
	if r.relations[schema] == nil {
		rows, err := r.query("SELECT TABLE_NAME FROM information_schema.TABLES WHERE TABLE_SCHEMA = " + quoteText(name.Schema))
		if err != nil {
			return false, err
		}
		r.relations[schema] = map[string]bool{}
		for _, row := range rows {
			r.relations[schema][r.fold(row.text(0))] = true
		}
	}
	return r.relations[schema][r.fold(name.Name)], nil
}
