package sqlite

import (
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/caisson-dts/caisson/sdk"
)

// affinity is the storage class that a column prefers.
type affinity int

const (
	affinityNone affinity = iota
	affinityText
	affinityNumeric // INTEGER stores values in just the same way
	affinityReal
)

var classTypes = [...]sdk.Type{sqlite3.INTEGER: sdk.TypeInt, sqlite3.FLOAT: sdk.TypeFloat, sqlite3.TEXT: sdk.TypeText, sqlite3.BLOB: sdk.TypeBytes}

// describeType applies SQLite's rules for a declared type, and guesses what the column holds.
func describeType(declared string, strict bool) (affinity, sdk.Type) {
	declared = fold(declared)
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(declared, part) })
	}
	switch {
	case has("int"):
		return affinityNumeric, sdk.TypeInt
	case has("char", "clob", "text"):
		return affinityText, sdk.TypeText
	case has("blob"):
		return affinityNone, sdk.TypeBytes
	case declared == "", strict && declared == "any":
		return affinityNone, sdk.TypeText
	case has("real", "floa", "doub"): //nolint:misspell // SQLite's own prefix
		return affinityReal, sdk.TypeFloat
	case has("date", "time"):
		return affinityNumeric, sdk.TypeText
	case has("bool"):
		return affinityNumeric, sdk.TypeInt
	}
	return affinityNumeric, sdk.TypeFloat
}

func withType(c sdk.Column, t sdk.Type) sdk.Column {
	c.Type, c.Size, c.Charset = t, 0, ""
	if t == sdk.TypeInt || t == sdk.TypeFloat {
		c.Size = 64
	} else if t == sdk.TypeText {
		c.Charset = rawCharset
	}
	return c
}
