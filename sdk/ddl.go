package sdk

import "context"

// DDLWriter turns objects into its engine's statements, and runs them.
type DDLWriter interface {
	// RenderDDL returns one result for each pair, in order, and changes nothing.
	// Structure copy and repair both use it.
	RenderDDL(ctx context.Context, pairs []Pair) ([]Rendered, error)
	// ApplyDDL runs the SQL of one [Step].
	ApplyDDL(ctx context.Context, sql string) error
}

// Rendered is a pair in SQL.
type Rendered struct {
	// WantSQL and HaveSQL show the two definitions, for src_sql and dst_sql: bare table names,
	// no IF NOT EXISTS, no final semicolon. Each is empty if that side is nil.
	WantSQL string `json:"want_sql,omitempty"`
	HaveSQL string `json:"have_sql,omitempty"`
	// Steps turn Have into Want: they create, alter or drop the object.
	Steps []Step `json:"steps,omitempty"`
	// Displaces lists the kinds of object that cannot stay while the steps run, if they need this
	// one; a kind also stands for those that add a dot and more. The host drops such objects first
	// and creates them again afterwards, so none that holds data may be listed.
	Displaces []string `json:"displaces,omitempty"`
}

// Step is one statement. The host orders steps by phase, then by [Object.Needs] (backwards, for
// [PhaseRemove]), then by key. Those of one object and phase keep their order.
type Step struct {
	// SQL has qualified names and no final semicolon. It must mean the same in the engine's own
	// client, and is on one line if it can be.
	SQL   string `json:"sql"`
	Phase Phase  `json:"phase"`
	// Script is the step as a file for the engine's own client must have it, if that is not just
	// SQL and a semicolon.
	Script string `json:"script,omitempty"`
	// Hazard says why a person should look first, such as "drops the column and its data".
	// It sends the step to review.sql.
	Hazard string `json:"hazard,omitempty"`
}

// Phase is when a step runs.
type Phase int

// The phases, in order. A migration may copy rows between PhaseCreate and PhaseIndex.
const (
	PhaseRemove Phase = iota + 1 // what is in the way of later steps
	PhaseCreate                  // schemas, types, sequences, tables
	PhaseIndex                   // indexes, keys and checks
	PhaseLink                    // foreign keys and triggers
	PhaseDrop                    // what only the target has; backwards, as PhaseRemove
)
