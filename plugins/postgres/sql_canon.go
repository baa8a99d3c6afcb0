package postgres

import (
	"slices"
	"strings"
)

// canonical gives SQL that the server printed one spelling on one line. It means the same, and
// no longer depends on the server's version or on having been through a dump.
func canonical(ts tokens) tokens {
	for i := range ts {
		t := &ts[i]
		if t.lead != "" {
			t.lead = " "
		}
		if i == 0 || ts[i-1].text == "(" || t.text == ")" {
			t.lead = ""
		}
		if strings.HasPrefix(t.text, `"`) {
			t.text = spell(ts.name(i))
		} else if text, ok := ts.string(i); ok {
			if ts.namesObject(i) {
				text = canonical(tokenize(text)).String()
			}
			t.text = quoteText(text)
		}
	}
	for len(ts) > 0 && (ts[len(ts)-1].text == ";" || ts[len(ts)-1].text == "") {
		ts = ts[:len(ts)-1]
	}
	return flattenLogic(castElements(ts))
}

// namesObject reports whether the string constant at i is the name of an object.
func (ts tokens) namesObject(i int) bool {
	if ts.at(i+1) == "::" && ts.at(i+3) != "[" {
		return slices.Contains([]string{"regclass", "regtype", "regproc", "regprocedure", "regconfig"}, ts.name(i+2))
	}
	return false
}

// castElements turns (ARRAY[a, b])::text[] into ARRAY[(a)::text, (b)::text], as parsing it would.
func castElements(ts tokens) tokens {
	for i := len(ts) - 1; i >= 0; i-- {
		if ts[i].text != "(" || ts.at(i+1) != "ARRAY" || ts.at(i+2) != "[" || ts.at(i+3) == "ARRAY" || ts.at(i+3) == "]" ||
			ts[i].lead == "" && ts.name(i-1) != "" { // the argument of a function
			continue
		}
		end := ts.closing(i + 2)
		if ts.at(end+1) != ")" || ts.at(end+2) != "::" {
			continue
		}
		typeEnd := end + 3
		for ts.name(typeEnd) != "" || ts.at(typeEnd) == "." {
			typeEnd++
		}
		if ts.at(typeEnd) != "[" || ts.at(typeEnd+1) != "]" {
			continue
		}
		var elements []string
		for from := i + 3; from < end; {
			to := ts[:end].find(from, ",")
			elements, from = append(elements, "("+ts.text(from, to)+")::"+ts.text(end+3, typeEnd)), to+1
		}
		ts = slices.Replace(ts, i, typeEnd+2, tokenize(ts[i].lead+"ARRAY["+strings.Join(elements, ", ")+"]")...)
	}
	return ts
}

// flattenLogic turns ((a AND b) AND c) into (a AND b AND c). BETWEEN prints as the first, and
// parsing that gives the second.
func flattenLogic(ts tokens) tokens {
	for i := len(ts) - 1; i > 0; i-- {
		before := ts[i-1].text
		if ts[i].text != "(" || before != "(" && before != "AND" && before != "OR" || ts.startsQuery(i+1) {
			continue
		}
		end := ts.closing(i)
		op, after := ts.at(ts[:end].find(i+1, "AND", "OR")), ts.at(end+1)
		if op != "AND" && op != "OR" || ts.at(i+1) == "CASE" {
			continue
		}
		if before == op && (after == op || after == ")") || before == "(" && after == op {
			ts[i+1].lead = ts[i].lead
			ts = slices.Delete(slices.Delete(ts, end, end+1), i, i+1)
		}
	}
	return ts
}

// withoutQualifiers prints the columns of a query on one relation bare, as servers do since 16.
// The result is for comparing: a bare name in ORDER BY could be taken for an output column.
func withoutQualifiers(ts tokens) string {
	from := ts.find(0, "FROM")
	end := ts.find(min(from+1, len(ts)), "WHERE", "GROUP", "HAVING", "WINDOW", "ORDER", "OFFSET", "LIMIT", "FETCH", "FOR")
	joined := ts.at(from+1) == "(" && !ts.startsQuery(from+2) || ts[:end].find(from, ",", "JOIN") < end
	if from == len(ts) || joined || ts.find(0, "UNION", "INTERSECT", "EXCEPT") < len(ts) {
		return ts.String()
	}
	var out tokens
	for i := 0; i < len(ts); i++ {
		switch {
		case i == from:
			out, i = append(out, ts[i:end]...), end-1
		case ts[i].text == "(" && ts.startsQuery(i+1):
			last := min(ts.closing(i), len(ts)-1)
			out, i = append(out, ts[i:last+1]...), last
		case ts.isPair(i) && !ts.mustBeObject(i):
			out, i = append(out, token{ts[i].lead, ts[i+2].text}), i+2
		default:
			out = append(out, ts[i])
		}
	}
	return out.String()
}

// isPair reports whether a name with two parts starts at i.
func (ts tokens) isPair(i int) bool {
	return ts.at(i+1) == "." && ts.at(i-1) != "." && ts.name(i) != "" && ts.name(i+2) != ""
}

// mustBeObject reports whether the pair at i is a type, a collation or a function.
func (ts tokens) mustBeObject(i int) bool {
	return ts.at(i-1) == "::" || ts.at(i-1) == "COLLATE" || ts.at(i+3) == "("
}
