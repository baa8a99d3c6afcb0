package snapshot

import (
	"context"
	"slices"

	"github.com/caisson-dts/caisson/host/internal/shard"
	"github.com/caisson-dts/caisson/sdk"
)

// keepShare leaves the tables and chunks that are this shard's.
func (c *copier) keepShare(ctx context.Context) error {
	var offers []shard.Offer
	for _, t := range c.tables {
		if t.checksKeys() {
			return sdk.Errorf(sdk.CodeConfig, "the target checks the foreign keys of %s, and shards cannot write parents first; use an account that may turn the checks off, or run without --shard", t.routed.Table)
		}
		offer := shard.Offer{Table: t.Table, Rows: t.EstimatedRows, Empty: t.target.Empty}
		if !t.keyless() { // a table with no key starts again after a failure, so it has one writer
			offer.Pieces = t.Chunks
		}
		offers = append(offers, offer)
	}
	shares, err := c.Round.Divide(ctx, c.ends, offers)
	c.tables = slices.DeleteFunc(c.tables, func(t *table) bool { return shares[t.Table].Part == 0 })
	for _, t := range c.tables {
		share := shares[t.Table]
		if t.shared = share.Pieces != nil; t.shared {
			t.Chunks, t.EstimatedRows = share.Pieces, int64(share.Part*float64(t.EstimatedRows))
		}
		// The rows that are there now are other shards'.
		if c.earlier[t.Table] == nil && (t.shared || !t.alone) {
			t.target.Empty = share.Empty
		}
	}
	return err
}
