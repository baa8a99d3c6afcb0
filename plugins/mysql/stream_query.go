package mysql

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	"github.com/caisson-dts/caisson/plugins/mysql/internal/binlog"
	"github.com/caisson-dts/caisson/sdk"
)

// stop is for what cannot be applied exactly.
func (f *follower) stop(format string, args ...any) error {
	return sdk.Errorf(sdk.CodeUnsupported, "at %s in the binlog, %s. To go on, %s", f.at, fmt.Sprintf(format, args...), copyAgain)
}

// loggedAsStatement stops whichever table was named: a trigger or a view may lead to any other.
func (f *follower) loggedAsStatement(what string) error {
	for _, t := range f.tables {
		if f.wants(t) {
			return f.stop("%s was logged as a statement and not as rows; keep every session at binlog_format=ROW", what)
		}
	}
	return nil
}

func (f *follower) statement(ctx context.Context, q *binlog.Query) error {
	if step, ok := bytes.CutPrefix(q.Text, []byte("XA ")); ok {
		return f.stepXA(ctx, string(step))
	}
	if name, ok := bytes.CutPrefix(q.Text, []byte("SAVEPOINT ")); ok {
		if f.txn.savepoints == nil {
			f.txn.savepoints = map[string]int{}
		}
		f.txn.savepoints[strings.ToLower(string(name))] = f.txn.rows
		return nil
	}
	if name, ok := bytes.CutPrefix(q.Text, []byte("ROLLBACK TO ")); ok {
		if f.txn.savepoints[strings.ToLower(string(name))] != f.txn.rows {
			return f.stop("rows were logged and then rolled back to a savepoint, as their transaction also wrote to a table without transactions")
		}
		return nil
	}
	if f.txn.repeated {
		return nil
	}
	st, err := f.readStatement(q)
	switch {
	case err != nil:
		return err
	case st.writes != "":
		f.txn.xaMatters = true
		return f.loggedAsStatement(st.writes)
	case st.accessKind() != "":
		f.takeAccess(st, st.accessKind())
		return nil
	}
	return f.takeDDL(ctx, st)
}

// takeDDL moves the history past a statement, and reports it.
func (f *follower) takeDDL(ctx context.Context, st *loggedStatement) error {
	var events []sdk.Event
	var touched []sdk.TableName
	for _, change := range st.changes(f.history.knows) {
		f.txn.ddl = true
		if change.conditional() && f.history.tables[change.table] != nil && !f.mariaDB {
			change.harmless = true
		}
		f.memoDue = f.memoDue || change.effect != effectNone && (f.history.tracks(change.table) || f.history.tracks(change.renamed))
		if err := f.history.apply(st, change); err != nil {
			return err
		}
		for _, name := range []sdk.TableName{change.table, change.renamed} {
			if f.tables[name] != nil && change.effect != effectNone {
				touched = append(touched, name)
			}
		}
		t, renamed := f.tables[change.table], f.tables[change.renamed]
		copied := (t != nil || renamed != nil) && !f.wants(t) && !f.wants(renamed)
		if f.txn.passed || copied || change.table == f.foldTable(f.options.heartbeat) {
			continue
		}
		event, err := f.describeChange(st, change)
		if err != nil {
			return err
		}
		events = append(events, event)
	}
	if len(touched) > 0 {
		clear(f.maps)
	}
	// CREATE TABLE ... SELECT goes on, and is logged with every detail.
	if len(touched) > 0 && !f.dump.Open {
		if _, err := f.history.complete(ctx, touched, f.dump.At); err != nil {
			return err
		}
	}
	if events != nil && f.txn.rows > 0 {
		return f.stop("a transaction changes rows and then a table's definition")
	}
	f.events, f.txn.shown = events, f.txn.shown || events != nil
	return nil
}
