package report

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/host/internal/logging"
)

const (
	// A long value is shown around its first difference.
	context, longest = 60, 300
	longestLine      = 4 << 10
	mostLines        = 2000
)

// record is a line of the logs, about an object if it has a Key and else about a row.
type record struct {
	Schema    string             `json:"schema"`
	Table     string             `json:"tb"`
	Key       string             `json:"key"`
	SourceSQL string             `json:"src_sql"`
	TargetSQL string             `json:"dst_sql"`
	ID        map[string]*string `json:"id_col_values"`
	Diff      map[string]struct {
		Source *string `json:"src"`
		Target *string `json:"dst"`
	} `json:"diff_col_values"`
	SourceRow json.RawMessage `json:"src_row"`
	TargetRow json.RawMessage `json:"dst_row"`
}

func (r *record) ofTable() bool {
	kind, _, _ := strings.Cut(r.Key, ".")
	return kind != "rbac" && kind != "udf" && kind != "udt"
}

// finding has the two sides next to each other.
type finding struct {
	What, Subject string
	Pairs         []pair
}

type pair struct {
	Label          string
	Source, Target side
}

// side is a value, a definition, or a Word that is none, such as NULL.
type side struct {
	Word  string
	Spans []span
}

// span is a run of text. It is Marked if the other side lacks it.
type span struct {
	Text   string
	Marked bool
}

func (f finding) size() int {
	n := len(f.Subject)
	for _, p := range f.Pairs {
		for _, s := range slices.Concat(p.Source.Spans, p.Target.Spans) {
			n += len(s.Text)
		}
	}
	return n
}

func (r *record) finding(kind string) finding {
	f := finding{What: map[string]string{"miss": "missing", "diff": "different", "extra": "only in the target"}[kind], Subject: visible(r.Key)}
	if r.Key != "" {
		if r.SourceSQL == "" {
			f.What = "only in the target"
		}
		source, target := clauses(r.SourceSQL), clauses(r.TargetSQL)
		f.Pairs = []pair{{"", definition(source, target), definition(target, source)}}
		return f
	}
	var id []string
	for _, name := range slices.Sorted(maps.Keys(r.ID)) {
		value := "NULL"
		if r.ID[name] != nil {
			value = logging.CutAt(*r.ID[name], longest)
		}
		id = append(id, name+"="+value)
	}
	f.Subject = visible(logging.CutAt(strings.Join(id, ", "), 2*longest))
	for _, name := range slices.Sorted(maps.Keys(r.Diff)) {
		d := r.Diff[name]
		f.Pairs = append(f.Pairs, pair{visible(name), value(d.Source, d.Target), value(d.Target, d.Source)})
	}
	if len(f.Pairs) == 0 || r.SourceRow != nil {
		f.Pairs = append(f.Pairs, pair{"", wholeRow(r.SourceRow, kind == "miss" || r.Diff != nil), wholeRow(r.TargetRow, kind != "miss")})
	}
	return f
}

func wholeRow(row json.RawMessage, present bool) side {
	switch {
	case row != nil:
		return side{Spans: []span{{Text: logging.CutAt(string(row), longestLine)}}}
	case present:
		return side{Word: "has the row"}
	}
	return side{Word: "no such row"}
}

// value marks what lies between the start and the end that it shares with the other.
func value(text, other *string) side {
	switch {
	case text == nil:
		return side{Word: "NULL"}
	case *text == "":
		return side{Word: "empty"}
	case other == nil:
		other = new("")
	}
	own, theirs := []rune(*text), []rune(*other)
	from, to := 0, len(own)
	for from < min(len(own), len(theirs)) && own[from] == theirs[from] {
		from++
	}
	for at := len(theirs); to > from && at > from && own[to-1] == theirs[at-1]; at-- {
		to--
	}
	before := string(own[:from])
	if from > longest {
		before = "..." + string(own[from-context:from])
	}
	// A backslash is doubled, or a text with \n in it would look like one with a line break.
	show := func(text string) string {
		return visible(strings.ReplaceAll(logging.CutAt(text, 4*longest), `\`, `\\`))
	}
	return side{Spans: []span{{Text: show(before)}, {show(string(own[from:to])), true}, {Text: show(logging.CutAt(string(own[to:]), longest))}}}
}

// clauses cuts a definition at its line breaks, and around the items of its first list.
func clauses(sql string) (lines []string) {
	depth, start, quote, listed := 0, 0, rune(0), !strings.HasPrefix(sql, "CREATE") || !strings.Contains(sql[:min(len(sql), 30)], " TABLE ")
	cut := func(end int) {
		if line := strings.TrimRight(sql[start:end], " \n"); line != "" {
			lines = append(lines, line)
		}
		start = end
	}
	for at, c := range sql {
		switch {
		case c == '\n':
			cut(at + 1)
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '\'' || c == '"' || c == '`':
			quote = c
		case listed:
		case c == '(':
			if depth++; depth == 1 {
				cut(at + 1)
			}
		case c == ')':
			if depth--; depth == 0 {
				cut(at)
				listed = true
			}
		case c == ',' && depth == 1:
			cut(at + 1)
		}
	}
	cut(len(sql))
	return lines
}

func definition(lines, other []string) side {
	if lines == nil {
		return side{Word: "no such object"}
	}
	bare := func(line string) string { return strings.Trim(line, " ,") }
	theirs := map[string]bool{}
	for _, line := range other {
		theirs[bare(line)] = true
	}
	var s side
	for _, line := range lines[:min(len(lines), mostLines)] {
		s.Spans = append(s.Spans, span{visible(logging.CutAt(strings.ReplaceAll(line, "\t", "  "), longestLine)) + "\n", other != nil && !theirs[bare(line)]})
	}
	if len(lines) > mostLines {
		s.Spans = append(s.Spans, span{Text: "..."})
	}
	return s
}
