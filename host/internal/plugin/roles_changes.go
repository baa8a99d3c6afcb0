package plugin

import (
	"context"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// PrepareStream calls [sdk.ChangeReader].
func (in *Instance) PrepareStream(ctx context.Context, stream sdk.Stream) (sdk.StreamStart, error) {
	start, err := vetted(ctx, in, abi.OpPrepareStream, stream, func(s sdk.StreamStart) error { return vetPosition(s.Position) })
	if err == nil && (start.Position.Text == "" || start.Position.Order == "") {
		err = in.broke("it gave no position to start from")
	}
	return start, err
}

// StartStream calls [sdk.ChangeReader].
func (in *Instance) StartStream(ctx context.Context, stream sdk.Stream) error {
	return in.tell(ctx, abi.OpStartStream, stream)
}

// NextChanges appends the next batch of changes to buf, and resets batch to it.
func (in *Instance) NextChanges(ctx context.Context, bounds abi.ChangeBounds, buf []byte, batch *sdk.Batch) ([]byte, sdk.ChangeProgress, error) {
	progress, body, err := exchange[sdk.ChangeProgress](ctx, in, abi.OpNextChanges, bounds, nil)
	if err == nil && !progress.Open && progress.Position.Order == "" {
		err = in.broke("its changes came with no position")
	} else if fault := vetPosition(progress.Position); err == nil && !progress.Open && fault != nil {
		err = in.broke("%v", fault)
	}
	if err != nil {
		return buf, progress, err
	}
	buf, err = in.takeBatch(body, buf, batch, nil)
	if err == nil {
		in.tallyRead(batch.Len(), len(body))
	}
	return buf, progress, err
}

// Acknowledge calls [sdk.ChangeReader].
func (in *Instance) Acknowledge(ctx context.Context, upTo sdk.Position) error {
	return in.tell(ctx, abi.OpAcknowledge, upTo)
}

// TendStream calls [sdk.ChangeReader].
func (in *Instance) TendStream(ctx context.Context, req sdk.TendRequest) (sdk.StreamHead, error) {
	head, err := call[sdk.StreamHead](ctx, in, abi.OpTendStream, req)
	if err == nil && head.Position.Order == "" { // it would pass for one that the target has reached
		err = in.broke("it gave no position for the end of its log")
	}
	return head, err
}

// DropStream calls [sdk.ChangeReader].
func (in *Instance) DropStream(ctx context.Context, stream sdk.Stream) error {
	return in.tell(ctx, abi.OpDropStream, stream)
}

// LoadState calls [sdk.StateKeeper].
func (in *Instance) LoadState(ctx context.Context, of sdk.StateRef) ([]sdk.StateEntry, error) {
	reply, err := call[abi.Entries](ctx, in, abi.OpLoadState, of)
	return reply.Entries, err
}

// SaveState calls [sdk.StateKeeper].
func (in *Instance) SaveState(ctx context.Context, change sdk.StateChange) error {
	return in.tell(ctx, abi.OpSaveState, change)
}

// TryLock calls [sdk.StateKeeper].
func (in *Instance) TryLock(ctx context.Context, names ...string) (bool, error) {
	reply, err := call[abi.Locked](ctx, in, abi.OpTryLock, abi.Locks{Names: names})
	return reply.Locked, err
}

// Precheck calls [sdk.Prechecker].
func (in *Instance) Precheck(ctx context.Context, req sdk.PrecheckRequest) ([]sdk.Finding, error) {
	reply, err := call[abi.Findings](ctx, in, abi.OpPrecheck, req)
	return reply.Findings, err
}
