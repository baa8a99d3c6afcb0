// Package report makes one HTML page of a check's logs. The page has no script and loads nothing.
package report

import (
	"bufio"
	"cmp"
	_ "embed"
	"encoding/json"
	"html/template"
	"io"
	"slices"
	"sort"
	"strings"
)

const (
	// mostFindings are shown, and shared fairly among the tables and the kinds.
	mostFindings = 10_000
	// mostBytes bounds their text, and that of each file of SQL.
	mostBytes = 16 << 20
	// A browser lays out only the pages that are open.
	pageLen = 200
)

// Tone is the colour of a verdict.
type Tone string

// The tones.
const (
	Good   Tone = "good"
	Bad    Tone = "bad"
	Unsure Tone = "unsure"
)

// Verdict comes first.
type Verdict struct {
	Title string
	Tone  Tone
	Lines []string
}

// Table is one table's counts.
type Table struct {
	// Target is its name there, if that is another.
	Schema, Name, Target                        string
	Checked, Missing, Different, Extra, Skipped int64

	findings []finding
	taken    map[string]int64
}

// Found counts its findings, shown or not.
func (t *Table) Found() int64 { return t.Missing + t.Different + t.Extra }

// Page is a report.
type Page struct {
	Verdict
	Start, End         string
	Skipped, Truncated []string
	SQL, Review        Script
	// Found counts the check's findings, of which Shown are on the page.
	Found, Shown int64

	tables []*Table
	byName map[[2]string]*Table
	// others has the findings that belong to no table.
	others Table
	// quota is for each kind in each table.
	quota int64
	bytes int
}

// New starts a page. Add every table before the first finding.
func New(verdict Verdict, found int64) *Page {
	return &Page{Verdict: verdict, Found: found, byName: map[[2]string]*Table{}, others: Table{Different: found, taken: map[string]int64{}}}
}

// AddTable adds a table.
func (p *Page) AddTable(t Table) {
	t.taken = map[string]int64{}
	p.tables, p.byName[[2]string{t.Schema, t.Name}] = append(p.tables, &t), &t
	p.others.Different -= t.Found()
}

// AddFinding takes a line of miss.log, diff.log or extra.log, by its stem. It reports whether there is room for more.
func (p *Page) AddFinding(kind, line string) bool {
	if p.quota == 0 {
		p.quota = int64(max(1, sort.Search(mostFindings, func(n int) bool { return p.shownWith(int64(n)+1) > mostFindings })))
	}
	var rec record
	if json.Unmarshal([]byte(line), &rec) != nil {
		return true // it stays counted among those that only the logs have
	}
	t := cmp.Or(p.byName[[2]string{rec.Schema, rec.Table}], &p.others)
	// An object such as a grant names its table, and is not counted with it.
	if counted := map[string]int64{"miss": t.Missing, "diff": t.Different, "extra": t.Extra}[kind]; rec.Key != "" && (!rec.ofTable() || t.taken[kind] >= counted) {
		t = &p.others
	}
	if t.taken[kind]++; t.taken[kind] <= p.quota {
		f := rec.finding(kind)
		t.findings, p.Shown, p.bytes = append(t.findings, f), p.Shown+1, p.bytes+f.size()
	}
	return p.bytes < mostBytes && p.Shown < p.shownWith(p.quota)
}

func (p *Page) shownWith(quota int64) int64 {
	n := min(p.others.Different, 2*quota)
	for _, t := range p.tables {
		n += min(t.Missing, quota) + min(t.Different, quota) + min(t.Extra, quota)
	}
	return n
}

// Script is the start of a file of SQL.
type Script struct {
	Lines []string
	// Cut is set if the file has more, so that this must not be run in its place.
	Cut   bool
	bytes int
}

// Add takes a line, and reports whether there was room for it.
func (s *Script) Add(line string) bool {
	if s.bytes += len(line); s.bytes > mostBytes || len(s.Lines) >= 2*mostFindings {
		s.Cut = true
		return false
	}
	s.Lines = append(s.Lines, strings.ToValidUTF8(line, "\ufffd"))
	return true
}

// section is a table with findings, as the template takes it.
type section struct {
	*Table
	Title  string
	Pages  []page
	Unseen int64
	Open   bool
}

type page struct {
	First, Last int
	Findings    []finding
}

//go:embed report.html
var layout string

// Write writes the page.
func (p *Page) Write(out io.Writer) error {
	const mostOpen = 5
	view := struct {
		*Page
		Sections, Equal []section
	}{Page: p}
	all := append(p.tables, &p.others)
	slices.SortStableFunc(all, func(a, b *Table) int { return cmp.Compare(b.Found(), a.Found()) })
	for _, t := range all {
		s := section{Table: t, Title: visible(t.Schema + "." + t.Name), Unseen: t.Found() - int64(len(t.findings)), Open: len(view.Sections) < mostOpen}
		for some := range slices.Chunk(t.findings, pageLen) {
			s.Pages = append(s.Pages, page{len(s.Pages)*pageLen + 1, len(s.Pages)*pageLen + len(some), some})
		}
		if t == &p.others {
			s.Title, s.Table = "Other objects", &Table{Missing: t.taken["miss"], Different: t.Different - t.taken["miss"]}
		}
		if t.Found()+t.Skipped > 0 {
			view.Sections = append(view.Sections, s)
		} else if t != &p.others {
			view.Equal = append(view.Equal, s)
		}
	}
	t, err := template.New("").Funcs(template.FuncMap{"plain": visible, "pieces": pieces}).Parse(layout)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(out)
	return cmp.Or(t.Execute(buffer, view), buffer.Flush())
}
