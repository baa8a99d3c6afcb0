package sdk

import (
	"context"
	"time"
)

// ChangeReader follows a source's log.
//
// The host keeps two instances. One reads: StartStream, then NextChanges and Acknowledge in any
// order until it is closed. The other makes the remaining calls meanwhile.
type ChangeReader interface {
	// PrepareStream makes what following these tables needs on the source, such as a slot and a
	// publication, if it is not there. It returns where the stream starts: Stream.From if that is
	// set, else what the start rules choose. If the source no longer has its log from there, or is
	// another server, it fails with [CodeNotFound]: it never starts somewhere else.
	PrepareStream(ctx context.Context, stream Stream) (StreamStart, error)
	// StartStream starts reading at Stream.From. While a run that has died still holds the source's
	// slot, it fails with [CodeConflict] and [RetrySafe].
	StartStream(ctx context.Context, stream Stream) error
	// NextChanges adds committed changes, in order, until out is full, an event is met, or nothing
	// more has arrived. It waits for at most wait, and only while it has nothing at all to report.
	// A batch that ends inside a transaction is full, so that most end between two.
	//
	// Cells have the very form that a snapshot gives them. An insert has After; an update and a
	// delete have in Before at least the key, or every column if there is none.
	NextChanges(ctx context.Context, out *BatchWriter, wait time.Duration) (ChangeProgress, error)
	// Acknowledge lets the source discard its log up to a position that NextChanges gave, and keeps
	// the connection alive. The host calls it every few seconds, if need be with the same position
	// or with none.
	Acknowledge(ctx context.Context, upTo Position) error
	// TendStream returns the end of the log, and fails if following has become unsafe.
	TendStream(ctx context.Context, req TendRequest) (StreamHead, error)
	// DropStream removes from the source what PrepareStream made.
	DropStream(ctx context.Context, stream Stream) error
}

// Position is a place between two transactions in a source's log. The zero Position is none.
type Position struct {
	// Text is a JSON object, as position.log has it. The connector also takes those that ape-dts
	// wrote, which come with no Order.
	Text string `json:"text,omitempty"`
	// Order sorts the positions of one source, compared as bytes.
	Order string `json:"order,omitempty"`
}

// Stream says what to follow.
type Stream struct {
	Tables []StreamTable `json:"tables,omitempty"`
	// Routes apply to [Event.SQL] only. Rows keep the source's names.
	Routes Routes `json:"routes,omitzero"`
	// Options are keys of the task's [extractor] section, as text: slot_name, pub_name, start_lsn,
	// recreate_slot_if_exists, ddl_meta_tb, server_id, binlog_filename, binlog_position,
	// gtid_enabled, gtid_set and heartbeat_tb; and do_dcls, as words with commas between. Those at
	// their defaults are left out. With install_ddl_trigger, PrepareStream only has the source record
	// its DDL in ddl_meta_tb, or fails if it cannot.
	Options map[string]string `json:"options,omitempty"`
	// Task is the task's id, from which a connector makes a slot's name or a replica's id if the
	// options give none.
	Task string `json:"task"`
	// From is where an earlier run stopped, or a snapshot was taken.
	From Position `json:"from,omitzero"`
	// Memo is the last [ChangeProgress.Memo] or [StreamStart.Memo] up to From.
	Memo string `json:"memo,omitempty"`
	// Since and Until are times in RFC 3339. Transactions before Since are passed over, and the
	// first at or after Until ends the stream.
	Since string `json:"since,omitempty"`
	Until string `json:"until,omitempty"`
	// Strict refuses a table of which the source can give only the inserts.
	Strict bool `json:"strict,omitempty"`
	// Foreign is set for a target of another engine, which does not compute generated columns.
	Foreign bool `json:"foreign,omitempty"`
}

// StreamTable is a table to follow. Its Where is not used.
type StreamTable struct {
	Selection
	// After is the Order of the snapshot that it was copied from. Changes and events up to there
	// are in the copy, and are left out.
	After string `json:"after,omitempty"`
	// Settled, if later than After, is the Order of the last of several snapshots that it was copied
	// from. Changes up to there are marked [Replayed], and have no [Unchanged] cell.
	Settled string `json:"settled,omitempty"`
}

// StreamStart is where a stream starts.
type StreamStart struct {
	Position Position `json:"position"`
	// FromNow is set if nothing chose the position, so that earlier changes are not followed.
	FromNow bool `json:"from_now,omitempty"`
	// Memo replaces [Stream.Memo], unless it is empty.
	Memo string `json:"memo,omitempty"`
}

// ChangeProgress comes with each batch of changes.
type ChangeProgress struct {
	// Open is set if the batch, with its event, ends inside a transaction.
	Open bool `json:"open,omitempty"`
	// Position is, unless Open, the place after the batch and its event. It also moves past what
	// is not followed, and reaches [StreamHead.Position] on an idle source.
	Position Position `json:"position,omitzero"`
	// Time is when the last transaction read was committed, in milliseconds since 1970.
	Time int64 `json:"time,omitempty"`
	// Memo, unless empty, is what the connector must know to go on after this batch and its event,
	// such as the tables' columns at that time. The host saves it with the position.
	Memo string `json:"memo,omitempty"`
	// Events happened after the batch's rows, and all at once.
	Events []Event `json:"events,omitempty"`
	// Ended is set when [Stream.Until] has been reached.
	Ended bool `json:"ended,omitempty"`
}

// Event is a statement that is not a change to rows. One that names several tables is split.
type Event struct {
	// Kind is a word of do_ddls, such as "truncate_table", "alter_table" or "drop_database"; or one
	// of do_dcls that the options ask for, with no Table and with no password in its Text.
	Kind string `json:"kind"`
	// Table has no Name for a schema. It may be one that is not followed.
	Table TableName `json:"table"`
	// Renamed is the table's new name, if it has one.
	Renamed TableName `json:"renamed,omitzero"`
	// SQL is the statement under the target's names, for [DDLWriter.ApplyDDL]. It is empty if only
	// its effect was seen, or it could not be routed.
	SQL string `json:"sql,omitempty"`
	// Text describes it to people.
	Text string `json:"text"`
	// Harmless is set if it changes no column and no row, as a new index or comment does.
	Harmless bool `json:"harmless,omitempty"`
}

// TendRequest is made every few seconds while a stream is read.
type TendRequest struct {
	Stream Stream `json:"stream"`
	// Beat asks for a row in heartbeat_tb. Stream.From is then the last position saved.
	Beat bool `json:"beat,omitempty"`
}

// StreamHead is the end of a source's log.
type StreamHead struct {
	// Position is at or after every transaction committed so far.
	Position Position `json:"position"`
	// Time is the source's clock, in milliseconds since 1970.
	Time int64 `json:"time"`
}
