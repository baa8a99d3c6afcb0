package rowcheck

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/caisson-dts/caisson/host/internal/checklog"
	"github.com/caisson-dts/caisson/host/internal/selection"
	"github.com/caisson-dts/caisson/host/internal/session"
	"github.com/caisson-dts/caisson/host/internal/spill"
	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/host/internal/transform"
	"github.com/caisson-dts/caisson/sdk"
)

const (
	chunkRows = 250_000
	// mostReaders is for each side, by default.
	mostReaders = 4
)

// plan connects, starts a snapshot on each side, and makes the units.
func (r *round) plan(ctx context.Context) (err error) {
	chain, err := transform.Open(ctx, r.Session)
	if err != nil {
		return err
	}
	defer chain.Close()
	reads, err := r.connect(ctx, chain != nil)
	if err != nil {
		return err
	}
	if err := r.begin(ctx, reads, chain != nil); err != nil {
		return err
	}
	var feeds []*feed
	for _, read := range reads {
		f, err := r.planSource(ctx, read)
		if err != nil {
			return err
		}
		feeds = append(feeds, f)
	}
	if r.shard != nil {
		if feeds, err = r.keepShare(ctx, feeds, chain != nil); err != nil {
			return err
		}
	}
	if r.focus == nil {
		r.meter(feeds)
	}
	if chain != nil {
		err = r.planTransformed(ctx, chain, feeds)
	} else {
		err = r.planPlain(ctx, feeds)
	}
	if err != nil {
		return err
	}
	seesAll, err := r.judge.prepare(ctx)
	r.units = slices.DeleteFunc(r.units, func(u *unit) bool { return u.absent() && u.offers == 0 })
	slices.SortFunc(r.units, func(a, b *unit) int { return selection.Compare(a.shape.Table, b.shape.Table) })
	for i, u := range r.units {
		var keys [][]string
		if logged := r.focus.of(u); logged != nil {
			keys = [][]string{logged.key}
		}
		if len(u.feeds) == 1 && (chain == nil || len(u.target.Unique)+len(u.target.Shape.Key) == 0) {
			keys = append(keys, keyNames(u.feeds[0].ReadPlan)...)
		}
		u.settle(keys)
		u.number, u.spelled, u.exhaustive = i, u.spelled && !u.absent() || chain != nil, u.exhaustive || seesAll
	}
	return err
}

// connect returns what is to be read from the source.
func (r *round) connect(ctx context.Context, transforms bool) (reads []sdk.Selection, err error) {
	needs := session.Needs{Source: []sdk.Role{sdk.RoleReadRows}, Target: []sdk.Role{sdk.RoleList, sdk.RoleReadRows}}
	if r.Task.Job == task.Revise {
		needs.Target, needs.Writes = append(needs.Target, sdk.RoleWriteRows), true
	} else if r.Task.Check.ReviseSQL {
		needs.Target = append(needs.Target, sdk.RoleRenderRows)
	}
	if r.ends, err = r.Connect(ctx, needs); err != nil {
		return nil, err
	}
	if reads, err = r.ends.Reads(); err != nil || r.focus == nil || transforms { // a transform can send any row anywhere
		return reads, err
	}
	return slices.DeleteFunc(reads, func(read sdk.Selection) bool { return r.focus.tables[r.ends.Routes.Table(read.Table)] == nil }), nil
}

func (r *round) begin(ctx context.Context, reads []sdk.Selection, inOrder bool) error {
	var tables [2][]sdk.TableName
	for _, read := range reads {
		tables[source] = append(tables[source], read.Table)
		if to := r.ends.Routes.Table(read.Table); r.inTarget(to) && !slices.Contains(tables[target], to) {
			tables[target] = append(tables[target], to)
		}
	}
	var group errgroup.Group
	for at, end := range []*session.End{r.ends.Source, r.ends.Target} {
		if end == nil {
			continue
		}
		count := cmp.Or(r.Task.Read.Parallel, min(max(runtime.GOMAXPROCS(0)/2, 1), mostReaders))
		if count = min(count, cmp.Or(r.endpoint(side(at)).MaxConnections, count)); end.Exclusive() || r.focus != nil || inOrder && side(at) == source {
			count = 1
		}
		group.Go(func() (err error) {
			r.readers[at], _, err = end.Readers(ctx, count, sdk.SnapshotRequest{Tables: tables[at]})
			return err
		})
	}
	return group.Wait()
}

func (r *round) endpoint(s side) task.Endpoint {
	return [...]task.Endpoint{r.Task.Source, r.Task.Target}[s]
}

func (r *round) inTarget(name sdk.TableName) bool {
	if r.targetTables == nil {
		r.targetTables = map[sdk.TableName]bool{}
		for _, relation := range r.ends.TargetListing().Relations {
			r.targetTables[relation.Table] = relation.HasRows
		}
	}
	return r.targetTables[name]
}

func (r *round) planRead(ctx context.Context, s side, read sdk.Selection) (f *feed, err error) {
	f = &feed{Selection: read}
	req := sdk.PlanRequest{Selection: read, Ranges: r.ranges[s][read.Table], Lasting: s == source && r.shard != nil && r.shard.Plan == nil}
	if len(r.readers[s]) > 1 || req.Lasting {
		req.ChunkRows = int64(cmp.Or(r.Task.Read.ChunkRows, chunkRows))
	}
	f.ReadPlan, err = r.readers[s][0].PlanRead(ctx, req)
	if err == nil && req.Ranges != nil && len(f.Chunks) != len(req.Ranges) {
		err = sdk.Errorf(sdk.CodeInternal, "the connector cut %s into %d chunks for %d ranges", read.Table, len(f.Chunks), len(req.Ranges))
	}
	f.routed = &f.Shape
	return f, err
}

func (r *round) planSource(ctx context.Context, read sdk.Selection) (*feed, error) {
	f, err := r.planRead(ctx, source, read)
	if err != nil {
		return nil, err
	}
	if err := r.ends.CheckColumns(read, f.ReadPlan); err != nil {
		return nil, err
	}
	f.routed, err = r.ends.RouteShape(&f.Shape)
	return f, err
}

// unitFor plans the target's table the first time that it is named.
func (r *round) unitFor(ctx context.Context, read sdk.Selection) (_ *unit, err error) {
	if r.byName[read.Table] == nil {
		f := &feed{}
		if r.inTarget(read.Table) {
			if f, err = r.planRead(ctx, target, read); err != nil {
				return nil, err
			}
		}
		r.byName[read.Table] = newUnit(read.Table, *f)
		r.units = append(r.units, r.byName[read.Table])
	}
	return r.byName[read.Table], nil
}

func (r *round) planPlain(ctx context.Context, feeds []*feed) error {
	sharing := map[sdk.TableName]int{}
	for _, f := range feeds {
		sharing[f.routed.Table]++
	}
	for _, f := range feeds {
		read := sdk.Selection{Table: f.routed.Table}
		// What the task leaves out of the source is left out of the target, where that can be said in its terms.
		if !r.Task.Foreign() && sharing[read.Table] == 1 {
			if r.focus == nil && f.routed.Table.Name == f.Table.Name && slices.Equal(f.routed.Columns, f.Shape.Columns) {
				read.Where = f.Where
			}
			for _, name := range f.SkipPartitions {
				if to := r.ends.Routes.Table(name); r.inTarget(to) {
					read.SkipPartitions = append(read.SkipPartitions, to)
				}
			}
		}
		u, err := r.unitFor(ctx, read)
		if err != nil {
			return err
		}
		u.feeds, u.partial = append(u.feeds, f), u.partial || f.partial()
		u.offer(f.routed, 1, func(int) int64 { return 1 })
	}
	return nil
}

// planTransformed runs the transforms once, in the order of a copy, and keeps what they give.
func (r *round) planTransformed(ctx context.Context, chain *transform.Chain, feeds []*feed) error {
	r.spool = new(spill.Sorter)
	reader := r.newReader(source, r.readers[source][0])
	var batch sdk.Batch
	for _, f := range feeds {
		u, err := r.unitFor(ctx, sdk.Selection{Table: f.routed.Table})
		if err != nil {
			return err
		}
		u.feeds, u.partial, u.at = append(u.feeds, f), u.partial || f.partial(), checklog.Locate(f.Table, f.routed.Table)
		for _, chunk := range f.Chunks {
			err := reader.read(ctx, piece{feed: f, chunk: chunk}, func(buf []byte) (err error) {
				if buf, err = chain.Apply(ctx, buf, &batch); err != nil {
					return err
				}
				return cmp.Or(r.noteOffers(ctx, &batch, f), r.spool.Append(buf))
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *round) noteOffers(ctx context.Context, batch *sdk.Batch, from *feed) error {
	// The last count of each shape is that of its rows.
	counts := map[*sdk.Shape][]int64{}
	for _, shape := range batch.Shapes() {
		counts[shape] = make([]int64, len(shape.Columns)+1)
	}
	for batch.Next() {
		if row := batch.Row(); row.Op != sdk.Delete {
			given := counts[row.Shape]
			given[len(row.After)]++
			for i := range row.After {
				if row.After[i].Kind != sdk.Absent {
					given[i]++
				}
			}
		}
	}
	for _, shape := range batch.Shapes() {
		if r.shard != nil && shape.Table != from.routed.Table {
			return sdk.Errorf(sdk.CodeUnsupported, "a transform sends rows of %s to %s, which may be another shard's; run this check without --shard", from.Table, shape.Table)
		}
		u, err := r.unitFor(ctx, sdk.Selection{Table: shape.Table})
		if err != nil {
			return err
		}
		named := *shape
		named.Origin, u.partial = from.Table, u.partial || from.partial()
		u.offer(&named, counts[shape][len(shape.Columns)], func(at int) int64 { return counts[shape][at] })
	}
	return nil
}

// rank orders the units that differ so that repairs insert parents first.
func (r *round) rank(ctx context.Context) error {
	for _, u := range r.units {
		if u.differs = u.differs || u.exhaustive && r.focus == nil || r.focus.of(u) != nil; !u.differs {
			continue
		}
		s, read := target, sdk.Selection{Table: u.shape.Table}
		if u.absent() && len(u.feeds) == 0 {
			continue
		} else if u.absent() {
			s, read = source, u.feeds[0].Selection
		}
		plan, err := r.readers[s][0].PlanRead(ctx, sdk.PlanRequest{Selection: read, References: true})
		if err != nil {
			return err
		}
		for _, name := range plan.References {
			if s == source {
				name = r.ends.Routes.Table(name)
			}
			if parent := r.byName[name]; parent != nil {
				u.parents = append(u.parents, parent)
			}
		}
	}
	const visiting = -1
	next := 0
	var visit func(*unit)
	visit = func(u *unit) {
		if u.rank != 0 {
			return
		}
		u.rank = visiting
		for _, parent := range u.parents {
			visit(parent)
			u.cyclic = u.cyclic || parent.rank == visiting
		}
		next++
		u.rank = next
	}
	for _, u := range r.units {
		visit(u)
	}
	return nil
}
