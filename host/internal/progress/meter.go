// Package progress keeps how far a task has come, and shows it in the log or on a terminal.
package progress

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// Phase is what a task is busy with.
type Phase string

// The phases.
const (
	Starting     Phase = "starting"
	Structures   Phase = "structures"
	Copying      Phase = "copying"
	Checking     Phase = "checking"
	Following    Phase = "following"
	Reconnecting Phase = "reconnecting"
)

// Phases lists them all.
var Phases = []Phase{Starting, Structures, Copying, Checking, Following, Reconnecting}

// Meter is safe for concurrent use.
type Meter struct {
	// OnScreen is set if a [Screen] shows it, so that the log need not.
	OnScreen bool
	// Applied counts changes, and Findings those that their check has open.
	Applied, Findings atomic.Int64

	mu     sync.Mutex
	phase  Phase
	since  time.Time
	tables []*Table
	lag    time.Duration
}

// Table is one table's share of a phase.
type Table struct {
	Name string
	// Expected is the source's estimate of its rows.
	Expected int64
	rows     atomic.Int64
	// began is in nanoseconds since 1970.
	began    atomic.Int64
	finished atomic.Bool
}

// Add counts rows of the source. A nil Table counts nothing.
func (t *Table) Add(rows int) {
	if t != nil {
		t.began.CompareAndSwap(0, time.Now().UnixNano())
		t.rows.Add(int64(rows))
	}
}

// Finish is for a table with no row left.
func (t *Table) Finish() {
	if t != nil {
		t.finished.Store(true)
	}
}

// NewMeter returns that of a task that is starting.
func NewMeter() *Meter { return &Meter{phase: Starting, since: time.Now()} }

// Begin starts a phase.
func (m *Meter) Begin(phase Phase, tables []*Table) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.phase, m.since, m.tables = phase, time.Now(), tables
}

// Follow notes how far the target is behind.
func (m *Meter) Follow(lag time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lag = lag
}

// View is a meter at one moment.
type View struct {
	Phase Phase
	// Total is over all Tables, of which Finished are done.
	Total    Count
	Tables   []Count
	Finished int
	Lag      time.Duration
	Applied  int64
}

// Count is the rows of a table, or of all.
type Count struct {
	Name           string
	Rows, Expected int64
	// Rate is in rows a second, and zero until there is one.
	Rate float64
	// Active is set from its first row to its last.
	Active bool
}

// Left is the time to go at the rate so far. It is not known once the estimate has been passed.
func (c Count) Left() (left time.Duration, known bool) {
	if c.Rate == 0 || c.Rows >= c.Expected {
		return 0, false
	}
	return time.Duration(float64(c.Expected-c.Rows) / c.Rate * float64(time.Second)).Round(time.Second), true
}

func (c Count) String() string {
	text := fmt.Sprintf("%d rows", c.Rows)
	if c.Rows < c.Expected {
		text = fmt.Sprintf("%d of about %d rows", c.Rows, c.Expected)
	}
	if c.Rate > 0 {
		text += fmt.Sprintf(", %.0f a second", c.Rate)
	}
	if left, known := c.Left(); known {
		text += ", " + left.String() + " left"
	}
	return text
}

func rate(rows int64, since time.Time) float64 {
	const least = 500 * time.Millisecond // a first batch says nothing of the rate
	if took := time.Since(since); took >= least {
		return float64(rows) / took.Seconds()
	}
	return 0
}

// View reads the meter.
func (m *Meter) View() View {
	m.mu.Lock()
	defer m.mu.Unlock()
	v := View{Phase: m.phase, Lag: m.lag, Applied: m.Applied.Load()}
	for _, t := range m.tables {
		c := Count{Name: t.Name, Rows: t.rows.Load()}
		if c.Expected = max(t.Expected, c.Rows); t.finished.Load() {
			c.Expected = c.Rows
			v.Finished++
		} else if began := t.began.Load(); began != 0 {
			c.Active, c.Rate = true, rate(c.Rows, time.Unix(0, began))
		}
		v.Tables, v.Total.Rows, v.Total.Expected = append(v.Tables, c), v.Total.Rows+c.Rows, v.Total.Expected+c.Expected
	}
	v.Total.Rate = rate(v.Total.Rows, m.since)
	return v
}
