package plugin

import (
	"context"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// PrepareMarks calls [sdk.Marker] to make its table.
func (in *Instance) PrepareMarks(ctx context.Context, table sdk.TableName) error {
	return in.tell(ctx, abi.OpMark, sdk.Mark{Table: table})
}

// SetOrigin changes the origin that further writes are marked with.
func (in *Instance) SetOrigin(origin string) {
	if origin != in.mark.Origin {
		in.mark.Origin, in.marked = origin, false
	}
}

// markFirst comes before every write, so that none of any job can be sent back to the source.
func (in *Instance) markFirst(ctx context.Context, count int, opts sdk.WriteOptions) error {
	if in.mark.Origin == "" || in.marked || count == 0 && len(opts.Clear) == 0 && !opts.Hold {
		return nil
	}
	_, _, err := exchange[none](ctx, in, abi.OpWrite, sdk.WriteOptions{Hold: true, SkipForeignKeys: opts.SkipForeignKeys}, NoRows)
	if err == nil {
		err = in.tell(ctx, abi.OpMark, in.mark)
	}
	in.marked = err == nil
	return err
}
