package snapshot

import (
	"context"
	"fmt"
	"time"

	"github.com/caisson-dts/caisson/host/internal/convert"
	"github.com/caisson-dts/caisson/host/internal/crash"
	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/transform"
	"github.com/caisson-dts/caisson/sdk"
)

// maxAttempts bounds the tries of a batch that failed with nothing applied, as in a deadlock.
const maxAttempts = 4

// writer is one connection to the target, made when it is first needed.
type writer struct {
	*copier
	number    int
	instance  *plugin.Instance
	converter *convert.Converter
}

// writeLoads writes until ready is closed. The first writer takes over the target's own instance.
func (c *copier) writeLoads(ctx context.Context, number int, ready <-chan *load, free chan<- *load) error {
	w := writer{copier: c, number: number, converter: convert.New(c.Task, c.ends)}
	defer w.close()
	for l := range ready {
		if err := l.awaitTurn(ctx); err != nil {
			return err
		}
		if l.rows > 0 && c.ends.Target != nil {
			if err := w.store(ctx, l); err != nil {
				return fmt.Errorf("copy %s%s: %w", l.Table, transform.Through(c.Task), err)
			}
		}
		if err := c.release(ctx, l.table, l.chunk); err != nil {
			return err
		}
		l.endTurn()
		free <- l
	}
	return nil
}

func (w *writer) close() {
	if w.instance != nil {
		_ = w.instance.Close() // every batch has been committed or reported
		w.instance = nil
	}
}

func (w *writer) store(ctx context.Context, l *load) error {
	if err := w.write.Wait(ctx, l.rows, len(l.buf)); err != nil {
		return err
	}
	if err := w.beforeWrite(ctx, l); err != nil {
		return err
	}
	defer crash.At("batch")
	for attempt := 1; ; attempt++ {
		err := w.try(ctx, l)
		if err == nil || attempt == maxAttempts || sdk.AsError(err).Retry != sdk.RetrySafe {
			return err
		}
		w.Log.Warn(fmt.Sprintf("copy %s: %v; nothing of the batch was applied, so it is tried again", l.Table, err))
		w.close()
		if err := session.Sleep(ctx, time.Duration(attempt*attempt)*100*time.Millisecond); err != nil {
			return err
		}
	}
}

func (w *writer) try(ctx context.Context, l *load) (err error) {
	if w.instance == nil {
		open := w.ends.Target.Open
		if w.number == 0 {
			open = w.ends.Target.Take
		}
		if w.instance, err = open(ctx); err != nil {
			return err
		}
		if err := w.Store.Enlist(ctx, w.instance, w.number); err != nil {
			return err
		}
	}
	options := l.options
	if w.chains != nil && options.Replace && !w.Task.Write.ReplaceSet && w.earlier[l.Table] == nil {
		if options.Replace, err = w.hadRows(ctx, l.batch.Shapes()); err != nil {
			return err
		}
	}
	rows, err := w.converter.Apply(ctx, l.buf, convert.Through(w.instance))
	if err != nil {
		return err
	}
	result, err := w.instance.Write(ctx, rows, l.rows, options)
	switch {
	case err == nil:
		w.rowsWritten.Add(int64(result.Rows))
		w.replaced.Add(int64(result.Replaced))
	case options.Replace || sdk.AsError(err).Code != sdk.CodeConflict || sdk.AsError(err).Retry != sdk.RetryNo:
	case w.Task.Write.Replace && w.Task.Write.ReplaceSet:
		err = fmt.Errorf("%w; two rows of this copy clash in the target, so make their keys distinct", err)
	case w.Task.Write.Replace:
		err = fmt.Errorf("%w; two rows of this copy clash in the target, so make their keys distinct, or state [sinker] replace = true to keep only one", err)
	default:
		err = fmt.Errorf("%w; [sinker] replace = true overwrites such rows", err)
	}
	return err
}

// hadRows reports whether any table that a transform wrote to had rows before the copy.
func (w *writer) hadRows(ctx context.Context, shapes []*sdk.Shape) (bool, error) {
	w.learning.Lock()
	defer w.learning.Unlock()
	had := false
	for _, shape := range shapes {
		if _, known := w.wasEmpty[shape.Table]; !known {
			plan, err := w.instance.PrepareWrite(ctx, sdk.PrepareRequest{Shape: sdk.Shape{Table: shape.Table, Engine: shape.Engine}})
			if err != nil {
				return false, err
			}
			w.wasEmpty[shape.Table] = plan.Empty
		}
		had = had || !w.wasEmpty[shape.Table]
	}
	return had, nil
}
