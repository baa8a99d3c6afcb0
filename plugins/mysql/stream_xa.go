package mysql

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/plugins/mysql/internal/binlog"
)

// An XA transaction is logged when it is prepared, and its fate later. Its rows are left in the
// log and read again at the commit, so they cost no memory, and a position needs no record of them.

type preparedXA struct {
	start binlog.Place
	// matters is set unless it is known to leave the followed tables alone.
	matters bool
}

// stepXA takes a statement without its "XA ".
func (f *follower) stepXA(ctx context.Context, step string) error {
	verb, xid, _ := strings.Cut(step, " ")
	if f.replay != nil {
		return nil
	}
	switch verb {
	case "START":
	case "END":
		f.txn.xid = xid
	case "ROLLBACK":
		delete(f.prepared, xid)
	case "COMMIT":
		xa, known := f.prepared[xid]
		if delete(f.prepared, xid); f.txn.passed || known && !xa.matters {
			return nil
		}
		if !known {
			var err error
			if xa.start, err = f.findPrepared(ctx, xid); err != nil {
				return err
			}
		}
		return f.startReplay(ctx, xa.start)
	default:
		return f.stop("the statement XA %s is not understood", verb)
	}
	return nil
}

// endPhase handles a commit or a prepare that d has read.
func (f *follower) endPhase(ctx context.Context, kind binlog.Kind, d *dump) error {
	switch {
	case d == f.replay || !d.Transaction.XA:
	case kind == binlog.KindPrepare:
		f.prepared[f.txn.xid] = preparedXA{start: d.Transaction.Start, matters: f.txn.xaMatters}
	case f.txn.xaMatters && !f.txn.passed: // in one phase
		return f.startReplay(ctx, d.Transaction.Start)
	}
	return nil
}

func (f *follower) startReplay(ctx context.Context, from binlog.Place) (err error) {
	f.replay, err = f.openDump(ctx, from, 0)
	for err == nil && !f.replay.Open {
		_, err = f.replay.next()
	}
	return cutShort(err)
}

func (f *follower) endReplay() {
	if f.replay != nil {
		f.replay.close()
		f.replay = nil
	}
}

// findPrepared looks back for a transaction that was prepared before the stream started.
func (f *follower) findPrepared(ctx context.Context, xid string) (found binlog.Place, err error) {
	logs, err := f.listLogs()
	if err != nil {
		return found, err
	}
	end := []byte("XA END " + xid)
	for _, to := range slices.Backward(logs) {
		if to.File == f.at.File {
			to = f.at
		} else if f.at.Before(to) {
			continue
		}
		d, err := f.openFile(ctx, to.File)
		if err != nil {
			return found, err
		}
		_, err = d.scan(ctx, to, func(e *binlog.Event) (bool, error) {
			if e.Kind == binlog.KindStatement && bytes.Equal(e.Query.Text, end) {
				found = d.Transaction.Start
			}
			return false, nil
		})
		if d.close(); err != nil || found.File != "" {
			return found, err
		}
	}
	return found, logLost("the XA transaction %s commits at %s, and the binlog that holds its rows was purged", xid, f.at)
}
