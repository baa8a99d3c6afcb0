package merge

import (
	"bytes"

	"github.com/caisson-dts/caisson/sdk"
)

func given(kind sdk.Kind) bool { return kind != sdk.Absent && kind != sdk.Unchanged }

// Alters reports whether an update may change the value of a cell.
func Alters(update *sdk.Row, at int) bool {
	before, after := &update.Before[at], &update.After[at]
	return given(after.Kind) && (before.Kind != after.Kind || !bytes.Equal(before.Data, after.Data))
}
