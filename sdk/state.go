package sdk

import "context"

// StateKeeper keeps a task's progress in a table. A target that has this role also honours
// [WriteOptions.State], so that rows and position commit together.
//
// The table is ape-dts's: id, task_id, resumer_type, position_key, position_data, created_at and
// updated_at, unique on task, type and key.
type StateKeeper interface {
	// LoadState returns the task's entries. There are none if the table is absent.
	LoadState(ctx context.Context, of StateRef) ([]StateEntry, error)
	// SaveState commits a change, first creating the table and its schema if they are absent.
	SaveState(ctx context.Context, change StateChange) error
	// TryLock takes the named locks, or reports at once that another session holds one. It keeps
	// what it got until the instance closes. The server frees them when the session has ended, and
	// so only after its last commit.
	TryLock(ctx context.Context, names []string) (bool, error)
}

// StateRef names a task's entries.
type StateRef struct {
	Table TableName `json:"table"`
	Task  string    `json:"task"`
}

// StateEntry is one row of the table. Type and Key have at most 100 and 255 characters.
type StateEntry struct {
	Type string `json:"type"`
	Key  string `json:"key"`
	Data string `json:"data,omitempty"`
}

// StateChange is applied all or not at all.
type StateChange struct {
	StateRef
	// Remove deletes entries by type and key, before Put adds or overwrites others.
	Remove []StateEntry `json:"remove,omitempty"`
	Put    []StateEntry `json:"put,omitempty"`
}

// Prechecker tells whether a server is fit for a task, and changes nothing.
type Prechecker interface {
	// Precheck returns a finding for each item that applies, passed or not.
	Precheck(ctx context.Context, req PrecheckRequest) ([]Finding, error)
}

// PrecheckRequest says what the server is to do.
type PrecheckRequest struct {
	// Target is set if rows will be written to it, and not read.
	Target bool `json:"target,omitempty"`
	// Creates is set if a target's structures will be made too, for which both sides' are read.
	Creates bool `json:"creates,omitempty"`
	// Structures then has the Groups and the Optional kinds of that reading.
	Structures Scope `json:"structures,omitzero"`
	// Changes is set if changes will be followed.
	Changes bool `json:"changes,omitempty"`
	// Stream has the tables, under this server's names. They need not exist.
	Stream Stream `json:"stream"`
}

// Finding is the result of one item of a precheck.
type Finding struct {
	// Item is CheckDatabaseVersionSupported, CheckIfDatabaseSupportCdc, CheckAccountPermission,
	// CheckReplicaIdentity or CheckIfTableStructSupported.
	Item string `json:"item"`
	// Errors fail the precheck, and Warnings do not.
	Errors   []string `json:"errors,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Advice has the statements that mend them.
	Advice []string `json:"advice,omitempty"`
}
