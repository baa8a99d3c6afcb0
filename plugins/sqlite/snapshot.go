package sqlite

import (
	"context"

	"github.com/caisson-dts/caisson/sdk"
)

// BeginSnapshot has nothing to do: the host's lock holds the file still.
func (*connector) BeginSnapshot(context.Context, sdk.SnapshotRequest) (sdk.Snapshot, error) {
	return sdk.Snapshot{}, nil
}

func (*connector) SealSnapshot(context.Context) error { return nil }
