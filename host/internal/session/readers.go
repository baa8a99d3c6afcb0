package session

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/caisson-dts/caisson/host/internal/plugin"
	"github.com/caisson-dts/caisson/sdk"
)

// Readers opens at most count instances on one snapshot, the first being the end's own. They
// connect before it starts, so that a lock is held briefly.
func (e *End) Readers(ctx context.Context, count int, req sdk.SnapshotRequest) (_ []*plugin.Instance, at sdk.Position, err error) {
	readers := make([]*plugin.Instance, count)
	keep := func(kept int) {
		for _, reader := range readers[kept:] {
			if reader != nil {
				_ = reader.Close() // it only read
			}
		}
		readers = readers[:kept]
	}
	eachJoiner := func(do func(i int) error) error {
		var group errgroup.Group
		for i := 1; i < len(readers); i++ {
			group.Go(func() error { return do(i) })
		}
		return group.Wait()
	}
	defer func() {
		if err != nil {
			keep(0)
		}
	}()
	if readers[0], err = e.Take(ctx); err != nil {
		return nil, at, err
	}
	if err := eachJoiner(func(i int) (err error) {
		readers[i], err = e.Open(ctx)
		return err
	}); err != nil {
		return nil, at, err
	}
	req.Share = count > 1
	snapshot, err := readers[0].BeginSnapshot(ctx, req)
	if err != nil {
		return nil, at, err
	}
	if snapshot.Token == "" {
		keep(1)
	}
	err = eachJoiner(func(i int) error {
		_, err := readers[i].BeginSnapshot(ctx, sdk.SnapshotRequest{Join: snapshot.Token})
		return err
	})
	if err == nil {
		err = readers[0].SealSnapshot(ctx)
	}
	if err != nil {
		return nil, at, err
	}
	return readers, snapshot.Position, nil
}
