package follow

import (
	"context"

	"github.com/caisson-dts/caisson/host/internal/sqltext"
	"github.com/caisson-dts/caisson/sdk"
)

// sink takes the changes. Closing it takes back what is held.
type sink interface {
	Write(ctx context.Context, rows []byte, count int, opts sdk.WriteOptions) (sdk.WriteResult, error)
	Close() error
}

type discard struct{}

func (discard) Write(_ context.Context, _ []byte, count int, _ sdk.WriteOptions) (sdk.WriteResult, error) {
	return sdk.WriteResult{Rows: count}, nil
}

func (discard) Close() error { return nil }

// open chooses the sink: the target, a file of SQL, or nothing.
func (a *applier) open(ctx context.Context) (err error) {
	switch {
	case a.Task.Changes.AsSQL:
		a.text, err = sqltext.Open(ctx, a.Session, a.Ends.Source)
		a.sink = a.text
	case a.Ends.Target == nil:
		a.sink = discard{}
	default:
		a.stateless = !a.Ends.Target.Has(sdk.RoleState)
		a.target, err = a.Ends.Target.Take(ctx)
		a.sink = a.target
	}
	return err
}
