package sqlite

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"

	"github.com/ncruces/go-sqlite3"

	"github.com/caisson-dts/caisson/plugins/internal/fit"
	"github.com/caisson-dts/caisson/sdk"
)

// value is a cell in the storage class that its column will keep.
type value struct {
	class   sqlite3.Datatype
	integer int64
	real    float64
	data    []byte
}

var (
	// numeral is the text that a numeric affinity converts.
	numeral = regexp.MustCompile(`^[\t-\r ]*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?[\t-\r ]*(\x00|$)`)
	// plainNumeral has no padding that would be lost with the conversion.
	plainNumeral = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$`)

	float64Column = sdk.Column{Type: sdk.TypeFloat, Size: 64}
)

// encode returns what to bind for a cell, or an error that completes "the value ...".
// A number may change its class, as 2.0 does in an INTEGER column, but never its worth.
func (c *connector) encode(cell sdk.Cell, from *sdk.Column, to *column) (value, error) {
	switch {
	case cell.Kind == sdk.Null && to.isRowID:
		return value{}, errors.New("is NULL, which SQLite would replace with a new number")
	case cell.Kind == sdk.Null:
		return value{class: sqlite3.NULL}, nil
	case cell.Kind == sdk.Unchanged:
		return value{}, errors.New("was not sent by the source")
	case cell.Kind == sdk.Raw && (from.Charset != rawCharset || c.utf16):
		return value{}, fmt.Errorf("is text in %s whose bytes this file cannot keep", from.Charset)
	case cell.Kind != sdk.Value:
		return c.encodeText(cell.Data, to, cell.Kind == sdk.Text)
	}
	switch from.Type {
	case sdk.TypeBytes:
		return value{class: sqlite3.BLOB, data: cell.Data}, nil
	case sdk.TypeInt, sdk.TypeBool:
		return encodeInteger(cell.Data, to)
	case sdk.TypeFloat:
		return encodeFloat(cell.Data, to)
	default:
		return c.encodeText(cell.Data, to, from.Type == sdk.TypeDecimal)
	}
}

func encodeInteger(text []byte, to *column) (value, error) {
	if to.affinity == affinityText {
		return value{class: sqlite3.TEXT, data: text}, nil
	}
	n, err := strconv.ParseInt(string(text), 10, 64)
	switch {
	case err != nil:
		return value{}, fmt.Errorf("%.40s is not a signed 64-bit integer; a TEXT column would keep it", text)
	case to.affinity != affinityReal:
		return value{class: sqlite3.INTEGER, integer: n}, nil
	case float64(n) >= 1<<63 || int64(float64(n)) != n:
		return value{}, fmt.Errorf("%d would be rounded in a %s column", n, to.Native)
	}
	return value{class: sqlite3.FLOAT, real: float64(n)}, nil
}

func encodeFloat(text []byte, to *column) (value, error) {
	if to.affinity == affinityText {
		return value{class: sqlite3.TEXT, data: text}, nil
	}
	f, err := strconv.ParseFloat(string(text), 64)
	switch {
	case err != nil:
		return value{}, fmt.Errorf("%.40q is not a 64-bit float", text)
	case math.IsNaN(f):
		return value{}, errors.New("is NaN, which SQLite would store as NULL")
	case f == 0 && math.Signbit(f) && to.affinity != affinityNone:
		return value{}, fmt.Errorf("-0.0 would lose its sign in a %s column", to.Native)
	}
	return value{class: sqlite3.FLOAT, real: f}, nil
}

// encodeText lets text become a number only if that prints as the same text or, where the text
// stands for a number, has the same worth.
func (c *connector) encodeText(text []byte, to *column, isNumber bool) (value, error) {
	if c.utf16 && bytes.ContainsAny(text, "\ufffe\uffff") {
		return value{}, errors.New("has U+FFFE or U+FFFF, which SQLite would replace in a UTF-16 file")
	}
	if to.affinity == affinityNone || to.affinity == affinityText || !numeral.Match(text) {
		return value{class: sqlite3.TEXT, data: text}, nil
	}
	if plainNumeral.Match(text) && string(text) != "-0" {
		whole, fraction, _ := bytes.Cut(text, []byte("."))
		if !bytes.ContainsAny(text, ".eE") || isNumber && len(fraction) > 0 && len(bytes.Trim(fraction, "0")) == 0 {
			return encodeInteger(whole, to)
		}
		if err := fit.Check(&float64Column, text); err != nil {
			return value{}, err
		}
		v, err := encodeFloat(text, to)
		if err == nil && to.affinity == affinityNumeric && math.Abs(v.real) > 1<<53 && math.Abs(v.real) < 1<<63 {
			return value{}, fmt.Errorf("%.40s would become an integer by way of a float in a %s column", text, to.Native)
		}
		if err != nil || isNumber || bytes.Equal(appendFloat(nil, v.real), text) {
			return v, err
		}
	}
	return value{}, fmt.Errorf("%.40q would be changed into a number in a %s column; a TEXT column would keep it", text, to.Native)
}

func (v *value) bind(stmt *sqlite3.Stmt, at int) error {
	switch v.class {
	case sqlite3.INTEGER:
		return stmt.BindInt64(at, v.integer)
	case sqlite3.FLOAT:
		return stmt.BindFloat(at, v.real)
	case sqlite3.TEXT:
		return stmt.BindText(at, string(v.data))
	case sqlite3.BLOB:
		if len(v.data) == 0 {
			return stmt.BindZeroBlob(at, 0) // a nil slice would be NULL
		}
		return stmt.BindBlob(at, v.data)
	default:
		return stmt.BindNull(at)
	}
}
