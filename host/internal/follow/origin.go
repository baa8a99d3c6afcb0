package follow

import (
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/host/internal/task"
	"github.com/caisson-dts/caisson/sdk"
)

// origins follows which node each change was first written at, in a two-way sync. A transaction that
// a task wrote starts with a marker row, and has another wherever the origin of its rows changes.
type origins struct {
	*task.Marker
	// marked is the origin that the transaction at hand states, if any.
	marked string
}

// see is given every row, and reports whether it is to be copied, and its origin.
func (o *origins) see(row *sdk.Row) (origin string, take bool) {
	if o.Marker == nil {
		return "", true
	}
	if row.Marks&sdk.FirstInTransaction != 0 {
		o.marked = ""
	}
	if name := row.Shape.Table; strings.EqualFold(name.Name, o.Table.Name) && strings.EqualFold(name.Schema, o.Table.Schema) {
		at := slices.IndexFunc(row.Shape.Columns, func(c sdk.Column) bool { return c.Name == "data_origin_node" })
		if at >= 0 && row.Op != sdk.Delete && (o.marked != "" || row.Marks&sdk.FirstInTransaction != 0) {
			o.marked = string(row.After[at].Data)
		}
		return "", false
	}
	return o.current()
}

func (o *origins) current() (origin string, take bool) {
	switch {
	case o.Marker == nil:
		return "", true
	case o.marked == "":
		return o.From, true
	}
	return o.marked, slices.Contains(o.Takes, o.marked)
}
