package sqlite

import "strings"

// reserved are the words that mean something else without quotes.
var reserved = wordSet(`add all alter and as autoincrement between case cast check collate commit constraint create
	current_date current_time current_timestamp default deferrable delete distinct drop else escape except exists false
	foreign from group having in index insert intersect into is isnull join limit not nothing notnull null on or order
	primary raise references returning select set table then to transaction true union unique update using values when where`)

// names holds, folded, the names that a definition can refer to. Any other word in double quotes is a string.
type names map[string]bool

// canonicalName spells a name in one way, however it was quoted.
func canonicalName(name string) string {
	name = fold(name)
	if name != "" && !reserved[name] {
		if t := firstToken(name); t.kind == tokenWord && t.text == name {
			return name
		}
	}
	return quoteName(name)
}

// canonical spells SQL alike whatever its spacing, quoting and letter case. Strings keep theirs.
func (known names) canonical(ts tokens) string {
	var out strings.Builder
	last := ""
	for i, t := range ts {
		text := fold(t.text)
		switch {
		case t.kind == tokenString:
			text = t.text
		case t.kind == tokenQuoted && t.text[0] == '"' && !known[fold(t.value)] && !mustBeName(ts, i):
			text = quoteText(t.value)
		case t.kind == tokenQuoted:
			text = canonicalName(t.value)
		case t.is("=="):
			text = "="
		case t.is("!="):
			text = "<>"
		}
		call := text == "(" && ts.at(i-1).isName() && !reserved[last]
		if i > 0 && !call && !t.is(",", ")", ".", ";") && last != "(" && last != "." {
			out.WriteByte(' ')
		}
		out.WriteString(text)
		last = text
	}
	return out.String()
}

// mustBeName reports whether no string could stand at position i.
func mustBeName(ts tokens, i int) bool {
	before := ts.at(i - 1)
	return before.is(".", "as", "collate", "join", "into", ")") || before.is("from") && !ts.at(i-2).is("distinct") ||
		before.kind == tokenQuoted || ts.at(i+1).is(".", "(")
}

// canonicalKey spells the columns of a key or an index.
func (known names) canonicalKey(list tokens) string {
	var items []string
	for _, item := range list.split() {
		if len(item) > 1 && item[len(item)-1].is("asc") {
			item = item[:len(item)-1]
		}
		// Here even a string is a column's name.
		if first := item.at(0); first.kind == tokenString && (len(item) == 1 || item[1].is("collate", "desc")) {
			item = append(tokens{nameToken(first.value)}, item[1:]...)
		}
		items = append(items, known.canonical(item))
	}
	return "(" + strings.Join(items, ", ") + ")"
}

// nameToken is a name that cannot be taken for a string.
func nameToken(name string) token {
	return token{kind: tokenQuoted, text: "`" + strings.ReplaceAll(name, "`", "``") + "`", value: name}
}
