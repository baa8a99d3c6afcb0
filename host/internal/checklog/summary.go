package checklog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/host/internal/selection"
	"github.com/caisson-dts/caisson/sdk"
)

// Location places a finding in the source and, if routing renames it, in the target.
type Location struct {
	Schema       string  `json:"schema"`
	Table        string  `json:"tb"`
	TargetSchema *string `json:"target_schema,omitempty"`
	TargetTable  *string `json:"target_tb,omitempty"`
}

// Locate returns the location of source, which is called target on the other side.
func Locate(source, target sdk.TableName) Location {
	at := Location{Schema: source.Schema, Table: source.Name}
	if source != target {
		at.TargetSchema, at.TargetTable = &target.Schema, &target.Name
	}
	return at
}

// Counts are the tallies of a table, or of a whole check.
type Counts struct {
	Checked int64 `json:"checked_count"`
	Miss    int64 `json:"miss_count"`
	Diff    int64 `json:"diff_count"`
	// Extra counts the rows that only the target has. It shows only in a check of rows.
	Extra      int64  `json:"-"`
	ShownExtra *int64 `json:"extra_count,omitempty"`
	Skip       int64  `json:"skip_count"`
}

func (c *Counts) add(more Counts) {
	c.Checked, c.Miss, c.Diff, c.Skip = c.Checked+more.Checked, c.Miss+more.Miss, c.Diff+more.Diff, c.Skip+more.Skip
	c.Extra += more.Extra
}

func (c Counts) less(part Counts) Counts {
	return Counts{Checked: c.Checked - part.Checked, Miss: c.Miss - part.Miss, Diff: c.Diff - part.Diff, Extra: c.Extra - part.Extra, Skip: c.Skip - part.Skip}
}

// Findings counts all that was found, also in counts that were read from a summary.
func (c Counts) Findings() int64 { return c.Miss + c.Diff + *cmp.Or(c.ShownExtra, &c.Extra) }

// Differs reports whether anything was found.
func (c Counts) Differs() bool { return c.Findings() > 0 }

func (c Counts) String() string {
	return fmt.Sprintf("%d checked, %d missing, %d different, %d only in the target", c.Checked, c.Miss, c.Diff, c.Extra)
}

func (c Counts) verdict() string {
	if c.Differs() {
		return "NOT consistent"
	} else if c.Skip > 0 {
		return "NOT fully compared"
	}
	return "consistent"
}

// read returns counts that came from a summary's JSON as they were.
func (c Counts) read() Counts {
	c.Extra, c.ShownExtra = *cmp.Or(c.ShownExtra, &c.Extra), nil
	return c
}

// TableCounts is one entry of [Summary.Tables].
type TableCounts struct {
	Location
	Counts
}

// Summary is the one line of summary.log.
type Summary struct {
	Start      string `json:"start_time"`
	End        string `json:"end_time"`
	Consistent bool   `json:"is_consistent"`
	Counts
	SQL    int `json:"sql_count,omitempty"`
	Review int `json:"review_count,omitempty"`
	// Sample is the percentage of the rows that were compared, unless all were.
	Sample int `json:"sample_percent,omitempty"`
	// ShapedBy is what a revision from these logs must have too.
	ShapedBy []string `json:"shaped_by,omitempty"`
	// Structures is their share of the counts, if rows were checked too.
	Structures *Counts `json:"structures,omitempty"`
	// Skipped has the keys of what could not be compared.
	Skipped []string `json:"skipped,omitempty"`
	// Truncated names the files that a cap has cut.
	Truncated []string `json:"truncated,omitempty"`
	// Shard is set, as "0/4", in the summary of one shard's part, which is never consistent by itself.
	Shard string `json:"shard,omitempty"`
	// ShardRun tells that shard's logs from those of its other runs. The summary of all has them by number.
	ShardRun  string         `json:"shard_run,omitempty"`
	ShardRuns map[int]string `json:"shard_runs,omitempty"`
	// FinishedShards and MissingShards are set in the summary of all.
	FinishedShards int   `json:"finished_shards,omitempty"`
	MissingShards  []int `json:"missing_shards,omitempty"`
	// Reviewed is the folder whose rows a review compared.
	Reviewed string         `json:"-"`
	Error    string         `json:"error,omitempty"`
	Tables   []*TableCounts `json:"tables,omitempty"`

	byTable map[sdk.TableName]*TableCounts
}

// NewSummary starts the clock.
func NewSummary() *Summary {
	return &Summary{Start: time.Now().Format(time.RFC3339), byTable: map[sdk.TableName]*TableCounts{}}
}

// CountRows makes it the summary of a row check, on so many percent of the rows or with 0 on all.
func (s *Summary) CountRows(sample int, shapedBy []string) {
	s.Sample, s.ShapedBy, s.ShownExtra = sample, shapedBy, &s.Extra
}

// Add counts into the totals and, unless at is nil, into its table.
func (s *Summary) Add(at *Location, counts Counts) {
	s.add(counts)
	if at == nil {
		return
	}
	name := sdk.TableName{Schema: at.Schema, Name: at.Table}
	if s.byTable[name] == nil {
		s.byTable[name] = &TableCounts{Location: *at}
	}
	s.byTable[name].add(counts)
}

// Merge adds the summary of one shard.
func (s *Summary) Merge(index int, part *Summary) {
	if s.ShardRuns == nil {
		s.ShardRuns = map[int]string{}
	}
	s.ShardRuns[index] = part.ShardRun
	rest := part.read()
	for _, t := range part.Tables {
		s.Add(&t.Location, t.read())
		rest = rest.less(t.read())
	}
	s.Add(nil, rest)
	s.CountRows(part.Sample, part.ShapedBy)
	s.SQL, s.Review, s.FinishedShards = s.SQL+part.SQL, s.Review+part.Review, s.FinishedShards+1
	s.Structures, s.Skipped = cmp.Or(s.Structures, part.Structures), append(s.Skipped, part.Skipped...)
	start, _ := time.Parse(time.RFC3339, part.Start)
	if earliest, _ := time.Parse(time.RFC3339, s.Start); start.Before(earliest) {
		s.Start = part.Start
	}
}

// Verdicts words the result of a whole check: for its structures, then for its rows.
func (s *Summary) Verdicts() (lines []string) {
	structures, rows := s.Structures, s.ShownExtra != nil
	if !rows {
		structures = &s.Counts
	}
	if c := structures; c != nil {
		lines = append(lines, fmt.Sprintf("structures are %s: %d checked, %d missing, %d different, %d skipped", c.verdict(), c.Checked, c.Miss, c.Diff, c.Skip))
	}
	what := "rows are"
	if s.Sample > 0 {
		what = fmt.Sprintf("a sample of %d%% of the rows is", s.Sample)
	} else if s.Reviewed != "" {
		what = "the rows in " + s.Reviewed + " are"
	}
	if c := s.less(*cmp.Or(structures, new(Counts))); rows {
		lines = append(lines, fmt.Sprintf("%s %s: %s", what, c.verdict(), c))
	}
	return lines
}

func (s *Summary) finish(failure error) {
	s.End = time.Now().Format(time.RFC3339)
	if failure != nil {
		s.Error = logging.Cut(failure.Error())
	}
	for i, key := range s.Skipped {
		s.Skipped[i] = logging.Cut(key)
	}
	s.Consistent = failure == nil && !s.Differs() && s.Skip == 0 && s.Shard == "" && s.MissingShards == nil
	for _, name := range slices.SortedFunc(maps.Keys(s.byTable), selection.Compare) {
		t := s.byTable[name]
		if s.Tables = append(s.Tables, t); s.ShownExtra != nil {
			t.ShownExtra = &t.Extra
		}
	}
}
