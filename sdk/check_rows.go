package sdk

import "context"

// RowChecker compares rows that the host has paired by key.
type RowChecker interface {
	// CheckRows is given two rows for each pair, the source's and then the target's, with their
	// columns in the same places. A source cell that is [Absent] or [Unchanged] is not compared.
	// found is what the checkers before this one said, and the result replaces it: a checker may
	// add to it, or excuse a difference.
	CheckRows(ctx context.Context, pairs *Batch, found []RowVerdict) ([]RowVerdict, error)
}

// RowVerdict is a pair that differs. Verdicts are in the order of their pairs.
type RowVerdict struct {
	// Pair is its place in the batch, from 0.
	Pair       int        `json:"pair"`
	Mismatches []Mismatch `json:"mismatches"`
}

// Mismatch is a column that differs.
type Mismatch struct {
	// Column is its place in the shapes.
	Column int `json:"column"`
	// WantType and HaveType name the two values' types for diff.log, if those differ.
	WantType string `json:"want_type,omitempty"`
	HaveType string `json:"have_type,omitempty"`
}

// RowSpeller gives equal values of different types equal bytes, so that the host can pair rows and
// digest them.
type RowSpeller interface {
	// SpellRows writes each row of in to out, with the same shape. It ignores [BatchWriter.Full].
	SpellRows(ctx context.Context, in *Batch, req SpellRequest, out *BatchWriter) error
}

// SpellRequest says what rows will be held against.
type SpellRequest struct {
	// Against has, for each of the batch's shapes, the other side's columns in the same places.
	Against []Shape `json:"against"`
	// Target is set if the batch is the target's.
	Target bool `json:"target,omitempty"`
}

// RowRenderer writes changes as SQL, for the engine's own client.
type RowRenderer interface {
	// RenderRows returns one statement for each row, and changes nothing. The table need not exist.
	//
	// An update sets the cells of After that are not those of Before. It and a delete find their row
	// by the shape's key in Before. With no key they match every cell given, and touch one row.
	RenderRows(ctx context.Context, rows *Batch, opts RenderOptions) (Statements, error)
}

// RenderOptions apply to one batch.
type RenderOptions struct {
	// WholeRow matches every cell of Before, even where there is a key.
	WholeRow bool `json:"whole_row,omitempty"`
	// SetAll makes an update set every cell that is given, changed or not.
	SetAll bool `json:"set_all,omitempty"`
}

// Statements are each on one line, with no final semicolon.
type Statements struct {
	SQL []string `json:"sql"`
	// Settings must come earlier in the session, for SQL to mean the same whatever its defaults.
	Settings []string `json:"settings,omitempty"`
	// Unchecked turns a session's foreign key checks and cascades off.
	Unchecked string `json:"unchecked,omitempty"`
}
