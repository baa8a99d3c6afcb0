package postgres

import (
	"regexp"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// Since 14 a server prints TRIM(BOTH FROM s) as it was written, where 13 prints btrim(s). Such
// expressions are compared as plain calls, and copied as they were printed.

// hintPrinted, with a part's and an attribute's name, holds the text that was respelled.
const hintPrinted = "printed "

var (
	expressionAttrs = []string{"default", "generated", "definition", "predicate", "query", "using", "with check", "action", "partition by", "sql body"}
	hasSyntax       = regexp.MustCompile(`(?i)trim\(|substring|position|overlay|time ?zone[( ]|overlaps|normalize`)
	syntaxCalls     = []string{"btrim", "ltrim", "rtrim", "substring", "position", "overlay", "timezone", "overlaps", "normalize", "is_normalized"}
)

func respellCalls(o *sdk.Object) {
	respell := func(part string, attrs sdk.Attrs) {
		for _, name := range expressionAttrs {
			if text := attrs[name]; text != "" && hasSyntax.MatchString(text) {
				o.Hints[hintPrinted+part+"\x00"+name], attrs[name] = text, asCalls(tokenize(text)).String()
			}
		}
	}
	respell("", o.Attrs)
	for _, p := range o.Parts {
		respell(p.Name, p.Attrs)
	}
}

// restorePrinted undoes respellCalls. Where the two agree, both get the wanted text, so that they still do.
func restorePrinted(want, have *sdk.Object) {
	for _, o := range []*sdk.Object{want, have} {
		if o == nil {
			continue
		}
		for _, key := range withPrefix(o.Hints, hintPrinted) {
			part, name, _ := strings.Cut(key, "\x00")
			attrs, twin := attrsOf(o, part), attrsOf(have, part)
			if o == want && twin != nil && twin[name] == attrs[name] {
				twin[name] = o.Hints[hintPrinted+key]
				delete(have.Hints, hintPrinted+key)
			}
			if attrs != nil {
				attrs[name] = o.Hints[hintPrinted+key]
			}
		}
	}
}

func attrsOf(o *sdk.Object, part string) sdk.Attrs {
	if o == nil {
		return nil
	}
	if at := slices.IndexFunc(o.Parts, func(p sdk.Part) bool { return p.Name == part }); at >= 0 {
		return o.Parts[at].Attrs
	}
	if part != "" {
		return nil
	}
	return o.Attrs
}

func asCalls(ts tokens) tokens {
	for open := len(ts) - 1; open >= 0; open-- {
		if ts.at(open) != "(" {
			continue
		}
		end := ts.closing(open)
		if end == len(ts) {
			continue
		}
		start, inner := open, ts[open+1:end]
		var name string
		var args []tokens
		if called := ts[open].lead == "" && ts.name(open-1) != ""; called && ts.at(open-2) != "." {
			start = open - 1
			name, args = callSyntax(ts.name(start), inner)
		} else if !called {
			name, args = infixSyntax(inner)
		}
		if name == "" {
			continue
		}
		texts := make([]string, len(args))
		for i, arg := range args {
			texts[i] = plainArgument(arg)
		}
		ts = slices.Replace(ts, start, end+1, tokenize(ts[start].lead+name+"("+strings.Join(texts, ", ")+")")...)
		open = start
	}
	return ts
}

func (ts tokens) split(at ...string) (parts []tokens) {
	for from := 0; from <= len(ts); {
		to := ts.find(from, at...)
		parts, from = append(parts, ts[from:to]), to+1
	}
	return parts
}

// callSyntax takes apart what is in the brackets after a name. The name is "" for an ordinary function.
func callSyntax(name string, inner tokens) (string, []tokens) {
	switch trim := map[string]string{"BOTH": "btrim", "LEADING": "ltrim", "TRAILING": "rtrim"}[inner.at(0)]; {
	case name == "trim" && trim != "":
		args := slices.DeleteFunc(inner[1:].split("FROM"), func(arg tokens) bool { return len(arg) == 0 })
		slices.Reverse(args)
		return trim, args
	case name == "position" && inner.find(0, "IN") < len(inner):
		args := inner.split("IN")
		slices.Reverse(args)
		return name, args
	case slices.Contains(syntaxCalls, name):
		return name, inner.split(",", "FROM", "FOR", "PLACING")
	}
	return "", nil
}

// infixSyntax takes apart what is in brackets by itself.
func infixSyntax(inner tokens) (string, []tokens) {
	if inner.startsQuery(0) {
		return "", nil
	}
	at := inner.find(0, "AT", "OVERLAPS", "IS")
	switch last := len(inner) - 1; {
	case inner.at(at) == "AT" && inner.at(at+2) == "ZONE":
		return "timezone", []tokens{inner[at+3:], inner[:at]}
	case inner.at(at) == "OVERLAPS" && at >= 2 && at+2 <= last:
		return "overlaps", append(inner[1:at-1].split(","), inner[at+2:last].split(",")...)
	case inner.at(at) == "IS" && inner.at(last) == "NORMALIZED":
		return "is_normalized", slices.DeleteFunc([]tokens{inner[:at], inner[at+1 : last]}, func(arg tokens) bool { return len(arg) == 0 })
	case slices.Contains(syntaxCalls, inner.at(0)) && inner.at(1) == "(" && inner.closing(1) == last:
		return inner.at(0), inner[2:last].split(",") // brackets that only one spelling needs
	}
	return "", nil
}

// plainArgument leaves out brackets and a cast to text, which only one spelling shows.
func plainArgument(arg tokens) string {
	for len(arg) > 2 {
		last := len(arg) - 1
		if arg.at(last) == "text" && arg.at(last-1) == "::" {
			arg = arg[:last-1]
			continue
		}
		if arg.at(0) != "(" || arg.closing(0) != last {
			break
		}
		arg = arg[1:last]
	}
	text := arg.text(0, len(arg))
	if form := strings.ToUpper(strings.Trim(text, "'")); slices.Contains([]string{"NFC", "NFD", "NFKC", "NFKD"}, form) && text[0] != 'n' {
		return form
	}
	return text
}
