package snapshot

import (
	"context"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

// turns lets several writers give the result that one would. A load whose order could show waits
// for all before it, and all after it wait for that load.
type turns struct {
	barrier chan struct{}
	since   []chan struct{}
}

// place is called for each load, in order.
func (t *turns) place(l *load, orderShows bool) {
	l.done, l.waits = make(chan struct{}), nil
	if t.barrier != nil {
		l.waits = append(l.waits, t.barrier)
	}
	t.since = slices.DeleteFunc(t.since, func(done chan struct{}) bool {
		select {
		case <-done:
			return true
		default:
			return false
		}
	})
	if orderShows {
		l.waits, t.barrier, t.since = append(l.waits, t.since...), l.done, nil
	} else {
		t.since = append(t.since, l.done)
	}
}

func (l *load) awaitTurn(ctx context.Context) error {
	for _, done := range l.waits {
		select {
		case <-done:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (l *load) endTurn() {
	if l.done != nil {
		close(l.done)
		l.done, l.waits = nil, nil
	}
}

// orderShows is false for inserts that bring their own keys and can replace nothing.
func (c *copier) orderShows(l *load) bool {
	c.learning.Lock()
	defer c.learning.Unlock()
	for _, shape := range l.batch.Shapes() {
		if len(shape.Key) == 0 || l.options.Replace && (c.Task.Write.ReplaceSet || !c.wasEmpty[shape.Table]) {
			return true
		}
	}
	defer l.batch.Rewind()
	for l.batch.Next() {
		if l.batch.Row().Op != sdk.Insert {
			return true
		}
	}
	return false
}
