package rowcheck

import (
	"context"
	"slices"

	"github.com/caisson-dts/caisson/host/internal/convert"
	"github.com/caisson-dts/caisson/host/internal/shard"
	"github.com/caisson-dts/caisson/sdk"
)

// keepShare returns this shard's feeds. All those of one target table go to the same shard, unless
// both sides can be cut at the same values of the key.
func (r *round) keepShare(ctx context.Context, feeds []*feed, transforms bool) (kept []*feed, err error) {
	var offers []shard.Offer
	places := map[sdk.TableName]int{}
	for _, f := range feeds {
		if at, merged := places[f.routed.Table]; merged {
			offers[at].Rows, offers[at].Pieces = offers[at].Rows+f.EstimatedRows, nil
			continue
		}
		offer := shard.Offer{Table: f.routed.Table, Rows: f.EstimatedRows}
		if len(f.Ranges) > 1 && !transforms && !r.Task.Foreign() && r.inTarget(offer.Table) {
			there, err := r.readers[target][0].PlanRead(ctx, sdk.PlanRequest{Selection: sdk.Selection{Table: offer.Table}})
			if err != nil {
				return nil, err
			}
			if cutsAlike(f, there.Shape.Columns) {
				offer.Pieces = f.Ranges
			}
		}
		places[offer.Table], offers = len(offers), append(offers, offer)
	}
	shares, err := r.shard.Divide(ctx, r.ends, offers)
	if err != nil {
		return nil, err
	}
	r.ranges[target] = map[sdk.TableName][]string{}
	for _, f := range feeds {
		share, mine := shares[f.routed.Table]
		if share.Pieces != nil {
			r.ranges[source], r.ranges[target][f.routed.Table] = map[sdk.TableName][]string{f.Table: share.Pieces}, share.Pieces
			if f, err = r.planSource(ctx, f.Selection); err != nil {
				return nil, err
			}
			f.EstimatedRows = int64(share.Part * float64(f.EstimatedRows))
		}
		if mine {
			kept = append(kept, f)
		}
	}
	return kept, nil
}

// cutsAlike reports whether a range of the source's key holds the same values in the target, and all
// ranges together every row. Collations may differ, so that is never so for text.
func cutsAlike(f *feed, there []sdk.Column) bool {
	return !slices.ContainsFunc(f.Shape.Key, func(at int) bool {
		from := &f.Shape.Columns[at]
		to := convert.Find(there, from.Name)
		return to < 0 || f.routed.Columns[at].Name != from.Name || !there[to].NotNull || !sameType(from, &there[to]) || from.Type == sdk.TypeText || from.Type == sdk.TypeOther
	})
}
