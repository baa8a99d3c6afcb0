package mysql

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/caisson-dts/caisson/plugins/mysql/internal/binlog"
	"github.com/caisson-dts/caisson/sdk"
)

const (
	// maxSilence is how long the dump may miss its heartbeats.
	maxSilence = time.Minute
	// maxBusy bounds one call while it passes over what is not followed.
	maxBusy = 2 * time.Second
	// batchTime bounds one that has rows to hand over.
	batchTime = 100 * time.Millisecond
)

// follower turns the log into changes.
type follower struct {
	*connector
	options streamOptions
	routes  sdk.Routes
	start   position
	tables  map[sdk.TableName]*followed // by folded name
	history *history
	dump    *dump
	// replay, if set, gives the rows of a prepared XA transaction that dump has just committed.
	replay   *dump
	prepared map[string]preparedXA
	maps     map[uint64]*mapped
	charsets map[string]*recoder

	txn  transaction
	rows rowDecoder
	// held is the latest row, kept back until it is known whether it ends its transaction.
	held, spare *decodedRow
	events      []sdk.Event
	// waiting is a statement that starts the next batch. A target commits DDL by itself, so
	// earlier rows must have been committed with their own position.
	waiting *binlog.Event
	// at is the last place between two transactions, in the file with that number.
	at       binlog.Place
	file     uint64
	created  uint32
	micros   int64
	reported binlog.Place
	memoDue  bool
	ended    bool
	silence  time.Duration
	failure  error
}

// followed is a table of the stream.
type followed struct {
	sdk.Selection
	after, settled logPoint
}

// transaction is what is known of the one being read.
type transaction struct {
	start logPoint
	// passed is set if it is not to be applied, and repeated if its DDL is in the history already.
	passed, repeated bool
	// rows counts the changes taken from it, and shown is set once the host has seen anything of it.
	rows       int
	shown, ddl bool
	savepoints map[string]int
	// xaMatters is set if the first phase of an XA transaction touches a followed table.
	xaMatters bool
	xid       string
}

func (c *connector) newFollower(ctx context.Context, stream sdk.Stream) (f *follower, fromNow bool, err error) {
	f = &follower{
		connector: c, routes: stream.Routes, tables: map[sdk.TableName]*followed{}, prepared: map[string]preparedXA{},
		maps: map[uint64]*mapped{}, charsets: map[string]*recoder{}, held: &decodedRow{}, spare: &decodedRow{},
	}
	if f.options, err = c.parseOptions(stream); err != nil {
		return nil, false, err
	}
	head, err := c.readHead()
	if err == nil {
		err = c.checkLogging(head, stream)
	}
	if err == nil {
		f.start, fromNow, err = c.findStart(ctx, stream, f.options, head)
	}
	if err != nil {
		return nil, false, err
	}
	var names []sdk.TableName
	for _, t := range stream.Tables {
		if name := c.foldTable(t.Table); name != c.foldTable(f.options.heartbeat) {
			f.tables[name] = &followed{Selection: t.Selection, after: pointOf(t.After, head.Server), settled: pointOf(t.Settled, head.Server)}
			names = append(names, name)
		}
	}
	if f.history, err = c.newHistory(stream.Memo, f.start); err != nil {
		return nil, false, err
	}
	f.memoDue, err = f.history.complete(ctx, names, f.start.place())
	return f, fromNow, err
}

func (f *follower) open(ctx context.Context) (err error) {
	if f.mariaDB && f.start.GTIDs == "" {
		row, err := f.queryRow(fmt.Sprintf("SELECT BINLOG_GTID_POS(%s, %d)", quoteText(f.start.File), f.start.Offset))
		if err != nil {
			return err
		}
		f.start.GTIDs = row.text(0)
	}
	if f.dump, err = f.openDump(ctx, f.start.place(), f.options.replica); err != nil {
		return cutShort(err)
	}
	if f.start.GTIDs != "" {
		if f.dump.Executed, err = binlog.ParseGTIDSet(f.start.GTIDs, f.mariaDB); err != nil {
			f.close()
			return sdk.Errorf(sdk.CodeConfig, "the saved gtid_set: %v", err)
		}
	}
	f.arrive()
	return nil
}

func (f *follower) close() {
	if f != nil {
		f.dump.close()
		f.endReplay()
	}
}

func (c *connector) NextChanges(ctx context.Context, out *sdk.BatchWriter, wait time.Duration) (sdk.ChangeProgress, error) {
	f := c.follower
	switch {
	case f == nil:
		return sdk.ChangeProgress{}, sdk.Errorf(sdk.CodeInternal, "the stream was not started")
	case f.failure != nil:
		return sdk.ChangeProgress{}, f.failure
	}
	f.events = nil
	// The whole transactions before a failure go first, so that the position stops just short of it.
	if f.failure = f.read(ctx, out, wait); f.failure != nil && (f.txn.shown || f.txn.ddl || f.at == f.reported) {
		return sdk.ChangeProgress{}, f.failure
	}
	progress := sdk.ChangeProgress{Open: f.txn.shown, Time: f.micros / 1000, Events: f.events, Ended: f.ended}
	if progress.Open {
		return progress, nil
	}
	p := f.start
	p.File, p.Offset, p.Created, p.GTIDs = f.at.File, f.at.Offset, f.created, f.dump.Executed.String()
	f.reported = f.at
	if f.micros != 0 {
		p.Time = formatMicros(f.micros)
	}
	progress.Position = p.public()
	if f.memoDue && !f.txn.ddl {
		progress.Memo, f.memoDue = f.history.memo(), false
	}
	return progress, nil
}

func (f *follower) read(ctx context.Context, out *sdk.BatchWriter, wait time.Duration) error {
	began, nextLook := time.Now(), 1024 // a look at the clock is a call to the host
	if event := f.waiting; event != nil {
		f.waiting = nil
		if err := f.handle(ctx, event, f.dump, out); err != nil {
			return err
		}
	}
	for n := 1; !out.Full() && !f.ended && f.events == nil && f.waiting == nil; n++ {
		if len(f.rows.Images) > 0 {
			if err := f.nextRow(out); err != nil {
				return err
			}
			continue
		}
		between := !f.dump.Open && f.replay == nil
		if between && !f.dump.conn.Buffered() {
			if ready, err := f.await(wait - time.Since(began)); !ready {
				return err
			}
		}
		if n%256 == 0 && (between || !f.txn.shown && !f.txn.ddl && f.replay == nil) && time.Since(began) > wait+maxBusy {
			return nil
		}
		if between && n >= nextLook && out.Len() > 0 {
			if nextLook = n + 1024; time.Since(began) > wait+batchTime {
				return nil
			}
		}
		if err := f.step(ctx, out); err != nil {
			return err
		}
	}
	return nil
}

// await reports whether there is an event to read. It waits only while there is no news.
func (f *follower) await(wait time.Duration) (bool, error) {
	if f.at != f.reported || wait < 0 {
		wait = 0
	}
	ready, err := f.dump.conn.Ready(wait)
	if ready || err != nil {
		f.silence = 0
		return ready, classify(err)
	}
	if f.silence += wait; f.silence > maxSilence {
		return false, &sdk.Error{Code: sdk.CodeConnection, Retry: sdk.RetrySafe, Message: "the source has sent no heartbeat for " + maxSilence.String()}
	}
	if f.options.until == 0 || wait == 0 && f.at != f.reported {
		return false, nil
	}
	head, err := f.readHead()
	f.ended = err == nil && head.micros >= f.options.until && !f.at.Before(head.place())
	return false, err
}

// step reads one event.
func (f *follower) step(ctx context.Context, out *sdk.BatchWriter) error {
	d := f.dump
	if f.replay != nil {
		d = f.replay
	}
	event, err := d.next()
	if err != nil {
		return cutShort(err)
	}
	if event.Kind == binlog.KindStatement && out.Len() > 0 && f.txn.rows == 0 && !d.Transaction.XA &&
		!bytes.HasPrefix(event.Query.Text, []byte("SAVEPOINT ")) {
		f.waiting = event
		return nil
	}
	return f.handle(ctx, event, d, out)
}

func (f *follower) handle(ctx context.Context, event *binlog.Event, d *dump, out *sdk.BatchWriter) (err error) {
	switch event.Kind {
	case binlog.KindBegin:
		if f.replay == nil {
			f.begin()
		}
	case binlog.KindTableMap:
		err = f.mapTable(event)
	case binlog.KindRows:
		err = f.takeRows(event)
	case binlog.KindStatement:
		err = f.statement(ctx, &event.Query)
	case binlog.KindCommit, binlog.KindPrepare:
		err = f.endPhase(ctx, event.Kind, d)
	case binlog.KindRollback:
		if f.txn.rows > 0 {
			err = f.stop("a transaction was logged and then rolled back, as it also wrote to a table without transactions")
		}
	case binlog.KindLoad:
		err = f.loggedAsStatement("LOAD DATA")
	case binlog.KindIncident:
		err = f.stop("the source reports that changes are missing from its binlog")
	case binlog.KindUnknown:
		err = f.stop("an event has the unknown type %d", event.Type())
	case binlog.KindNone:
	}
	if err != nil || d.Open || f.replay != nil && f.replay != d {
		return err
	}
	if f.txn.rows > 0 {
		f.held.Marks |= sdk.LastInTransaction
		out.Add(&f.held.Row)
	}
	f.endReplay()
	f.arrive()
	return nil
}

func (f *follower) begin() {
	t := &f.dump.Transaction
	if f.options.until != 0 && t.Micros >= f.options.until {
		f.ended = true
		return
	}
	f.txn = transaction{start: logPoint{f.file, t.Start.Offset}, repeated: t.Void || f.dump.Executed.Has(t.GTID)}
	if t.Micros >= f.options.since {
		f.options.since = 0 // a clock that steps back must not drop a later one
	}
	f.txn.passed = f.txn.repeated || f.options.since != 0
	if len(f.maps) > maxMapped {
		clear(f.maps)
	}
}

// arrive notes a place between two transactions.
func (f *follower) arrive() {
	f.dump.Settle()
	if f.dump.At.File != f.at.File {
		f.file = f.dump.At.Number()
	}
	f.at, f.created, f.micros, f.txn = f.dump.At, f.dump.Created, f.dump.Transaction.Micros, transaction{}
}

// wants reports whether the transaction's changes to a table are to be applied.
func (f *follower) wants(t *followed) bool {
	return t != nil && !f.txn.passed && !f.txn.start.before(t.after)
}

func (f *follower) nextRow(out *sdk.BatchWriter) error {
	row := f.spare
	if err := f.rows.decode(row, f.cfg.MaxRowBytes); err != nil {
		return fmt.Errorf("a change to %s before %s: %w", row.Shape.Table, f.dump.At, err)
	}
	if f.txn.rows++; f.txn.rows == 1 {
		row.Marks |= sdk.FirstInTransaction
	} else {
		out.Add(&f.held.Row)
		f.txn.shown = true
	}
	f.held, f.spare = row, f.held
	return nil
}
