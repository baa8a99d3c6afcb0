package plugin

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// These bound what has no reason to be large.
const (
	maxName     = 4 << 10
	maxPosition = 512 << 10
	// maxEmpty is for batches in a row. A reader that filters may give many.
	maxEmpty = 100_000
)

// vetted is [call] for a reply that may be well formed, and still nonsense.
func vetted[Out any](ctx context.Context, in *Instance, op abi.Op, head any, vet func(Out) error) (Out, error) {
	out, err := call[Out](ctx, in, op, head)
	if err == nil {
		if err = vet(out); err != nil {
			return *new(Out), in.broke("%v", err)
		}
	}
	return out, err
}

// repeated returns a key that two items have.
func repeated[T any, K comparable](items []T, key func(T) K) (twice K, found bool) {
	seen := make(map[K]bool, len(items))
	for _, item := range items {
		k := key(item)
		if seen[k] {
			return k, true
		}
		seen[k] = true
	}
	return twice, false
}

func vetNames(names ...string) error {
	for _, name := range names {
		if len(name) > maxName {
			return fmt.Errorf("the name %.40q... has %d bytes", name, len(name))
		}
	}
	return nil
}

func vetListing(l sdk.Listing) error {
	if name, found := repeated(l.Relations, func(r sdk.Relation) sdk.TableName { return r.Table }); found {
		return fmt.Errorf("it lists %s twice", name)
	}
	parents := map[sdk.TableName]*sdk.TableName{}
	for _, r := range l.Relations {
		if err := vetNames(r.Table.Schema, r.Table.Name); err != nil {
			return err
		}
		parents[r.Table] = r.PartitionOf
	}
	// The tables of a loop would each be left to be read as another's rows.
	walk := map[sdk.TableName]int{}
	for i, r := range l.Relations {
		at := &r.Table
		for ; at != nil && walk[*at] == 0; at = parents[*at] {
			walk[*at] = i + 1
		}
		if at != nil && walk[*at] == i+1 {
			return fmt.Errorf("it lists %s as a partition of itself", at)
		}
	}
	return vetNames(l.Schemas...)
}

// vetObjects leaves [sdk.ObjectID.Table] room for a routine's whole signature.
func vetObjects(objects []sdk.Object) error {
	for _, o := range objects {
		for _, id := range []*sdk.ObjectID{&o.ID, o.Origin} {
			if id != nil && len(id.Key()) > 16*maxName {
				return vetNames(id.Key())
			}
		}
	}
	return nil
}

// vetPosition passes the zero position.
func vetPosition(p sdk.Position) error {
	if p != (sdk.Position{}) && (len(p.Text) > maxPosition || !strings.HasPrefix(strings.TrimSpace(p.Text), "{") || !json.Valid([]byte(p.Text))) {
		return fmt.Errorf("its position %.80q is not a JSON object of at most %d KiB", p.Text, maxPosition>>10)
	}
	if len(p.Order) > maxName {
		return fmt.Errorf("the order of its position has %d bytes", len(p.Order))
	}
	return nil
}

// sameTable allows for a server that ignores letter case.
func sameTable(a, b sdk.TableName) bool {
	return strings.EqualFold(a.Schema, b.Schema) && strings.EqualFold(a.Name, b.Name)
}

func vetPlan(table sdk.TableName, plan sdk.ReadPlan) error {
	_, twice := repeated(plan.Chunks, func(chunk string) string { return chunk })
	outside := func(at int) bool { return at < 0 || at >= len(plan.Shape.Columns) }
	switch {
	case len(plan.Chunks) == 0:
		return fmt.Errorf("its plan for %s has no chunk", table)
	case twice:
		return fmt.Errorf("its plan for %s has a chunk twice", table)
	case slices.ContainsFunc(plan.Chunks, func(chunk string) bool { return len(chunk) > maxPosition }):
		return fmt.Errorf("its plan for %s has a chunk of over %d KiB", table, maxPosition>>10)
	case !sameTable(plan.Shape.Table, table):
		return fmt.Errorf("its plan for %s is for %s", table, plan.Shape.Table)
	case slices.ContainsFunc(slices.Concat(append(plan.Unique, plan.Shape.Key)...), outside):
		return fmt.Errorf("a key in its plan for %s names a column that is not there", table)
	}
	return vetShape(&plan.Shape)
}

// vetShape is for a reader's, which nothing has renamed yet.
func vetShape(shape *sdk.Shape) error {
	if shape.Origin != (sdk.TableName{}) && shape.Origin != shape.Table {
		return fmt.Errorf("its %s has the origin %s", shape.Table, shape.Origin)
	}
	if name, found := repeated(shape.Columns, func(c sdk.Column) string { return c.Name }); found {
		return fmt.Errorf("its %s has two columns named %q", shape.Table, name)
	}
	return nil
}

// cursor is what a reader was last asked for.
type cursor struct {
	table  sdk.TableName
	format string
	empty  int
}

// stalls counts a batch, and reports whether the read is getting nowhere.
func (c *cursor) stalls(rows int, done bool) bool {
	if c.empty++; rows > 0 || done {
		c.empty = 0
	}
	return c.empty >= maxEmpty
}

// vetBatch looks at all but the rows. from may be nil.
func vetBatch(batch *sdk.Batch, from *cursor) error {
	if format, _ := batch.Opaque(); format != "" && (from == nil || format != from.format) {
		return fmt.Errorf("its rows have the format %q, which was not asked for", format)
	}
	for _, shape := range batch.Shapes() {
		if err := vetNames(shape.Table.Schema, shape.Table.Name, shape.Origin.Schema, shape.Origin.Name); err != nil {
			return err
		}
		if from == nil {
			continue
		}
		if !sameTable(shape.Table, from.table) {
			return fmt.Errorf("it gave rows of %s for %s", shape.Table, from.table)
		}
		if err := vetShape(shape); err != nil {
			return err
		}
	}
	return nil
}
