package shard

import (
	"cmp"
	"context"
	"slices"

	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/sdk"
)

// Offer is a table as one shard has planned it.
type Offer struct {
	Table sdk.TableName
	Rows  int64
	// Pieces can each go to another shard. With none, one shard takes the whole table.
	Pieces []string
	// Empty is set if the target's table has no rows.
	Empty bool
}

// allotment is a table in the plan.
type allotment struct {
	Table  sdk.TableName `json:"table"`
	Pieces []string      `json:"pieces,omitempty"`
	// Shards has the shard of each piece, or of the whole.
	Shards []int `json:"shards"`
	Empty  bool  `json:"empty,omitempty"`
}

// Share is what a shard does of a table.
type Share struct {
	// Pieces is nil for the whole table. Part is the fraction of it that they are.
	Pieces []string
	Part   float64
	// Empty is what the plan's offer said, before any shard had written.
	Empty bool
}

// Divide returns this shard's shares, by the first plan that any shard offered.
func (r *Round) Divide(ctx context.Context, ends *session.Ends, offers []Offer) (map[sdk.TableName]Share, error) {
	err := r.update(ctx, func(now Standing, change *sdk.StateChange) error {
		if err := r.meet(now, ends); err != nil {
			return err
		}
		if r.Plan = now.Plan; r.Plan != nil {
			return nil
		}
		r.Plan = allot(offers, r.Count)
		return r.put(change)
	})
	if err != nil {
		return nil, err
	}
	planned, shares := map[sdk.TableName]bool{}, map[sdk.TableName]Share{}
	for _, a := range r.Plan {
		share := Share{Part: 1, Empty: a.Empty}
		for i, piece := range a.Pieces {
			if a.Shards[i] == r.Index {
				share.Pieces = append(share.Pieces, piece)
				share.Part = float64(len(share.Pieces)) / float64(len(a.Pieces))
			}
		}
		if planned[a.Table] = true; slices.Contains(a.Shards, r.Index) {
			shares[a.Table] = share
		}
	}
	for _, o := range offers {
		if !planned[o.Table] {
			return nil, sdk.Errorf(sdk.CodeConflict, "the table %s has come since the shards were planned, so none would take it; start again by giving one of them --init", o.Table)
		}
	}
	return shares, nil
}

// allot gives each piece, the largest first, to the shard that has least.
func allot(offers []Offer, shards int) []allotment {
	const tableCost = 1000 // in rows, so that small tables are spread too
	size := func(o Offer) int64 { return o.Rows/int64(max(len(o.Pieces), 1)) + tableCost }
	plan, loads := []allotment{}, make([]int64, shards)
	for _, o := range slices.SortedStableFunc(slices.Values(offers), func(a, b Offer) int { return cmp.Compare(size(b), size(a)) }) {
		a := allotment{Table: o.Table, Empty: o.Empty}
		if len(o.Pieces) > 1 {
			a.Pieces = o.Pieces
		}
		for range max(len(a.Pieces), 1) {
			least := slices.Index(loads, slices.Min(loads))
			a.Shards, loads[least] = append(a.Shards, least), loads[least]+size(o)
		}
		plan = append(plan, a)
	}
	return plan
}
