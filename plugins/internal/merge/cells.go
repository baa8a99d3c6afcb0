package merge

import (
	"bytes"

	"github.com/caisson-dts/caisson/sdk"
)

// Alters reports whether an update may change the value of a cell.
func Alters(update *sdk.Row, at int) bool {
	before, after := &update.Before[at], &update.After[at]
	return after.Kind.Given() && (before.Kind != after.Kind || !bytes.Equal(before.Data, after.Data))
}

// Exact reports whether values of from that differ in their bytes are also distinct in to, letter
// case and the like aside. Floats have two zeros, and a decimal with no fixed scale has 1.0 and 1.00.
func Exact(from, to *sdk.Column) bool {
	if from.Type != to.Type || to.Generated {
		return false
	}
	switch to.Type {
	case sdk.TypeInt, sdk.TypeBool, sdk.TypeText, sdk.TypeBytes, sdk.TypeUUID, sdk.TypeDate, sdk.TypeTime, sdk.TypeTimestamp, sdk.TypeInstant:
		return true
	case sdk.TypeDecimal:
		return from.Size > 0 && to.Size > 0 && from.Scale == to.Scale
	}
	return false
}
