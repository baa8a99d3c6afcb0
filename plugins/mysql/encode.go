package mysql

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/plugins/internal/fit"
	"github.com/caisson-dts/caisson/plugins/internal/render"
	"github.com/caisson-dts/caisson/sdk"
)

// binding joins a column of a shape to one of the target.
type binding struct {
	from *sdk.Column
	// to is nil if the target lacks the column.
	to *column
	// same is set if the types are equal, and direct if a Value also needs no rewriting.
	same, direct bool
	native       bool // the row was read by this connector
}

func bind(shape *sdk.Shape, at int, to *column) binding {
	b := binding{from: &shape.Columns[at], to: to, native: shape.Engine == engine}
	if to != nil {
		b.same = fit.Same(shape, *b.from, engine, to.Column)
		b.direct = b.same && to.typ.base != "float" && to.typ.base != "year" && !to.typ.hasLabels()
	}
	return b
}

// text returns the string from which the server will store exactly the cell's value. The cell
// is given and not NULL. An error completes "the value ...".
func (b *binding) text(cell sdk.Cell) ([]byte, error) {
	data, to := cell.Data, b.to
	if cell.Kind == sdk.Raw {
		if !b.native || b.from.Charset != to.Charset && (!isUTF8(b.from.Charset) || !isUTF8(to.Charset) || to.Charset == "") {
			return nil, fmt.Errorf("is %s text with no equal in Unicode, and the column has another charset", b.from.Charset)
		}
		return data, nil
	}
	if cell.Kind != sdk.Value || !b.same {
		if err := b.check(cell); err != nil {
			return nil, err
		}
	} else if to.typ.hasLabels() && b.from.Charset != "binary" && len(data) > 0 {
		// Types that print alike may still differ in a label outside the basic plane.
		if err := checkLabels(&to.typ, string(data)); err != nil {
			return nil, err
		}
	}
	switch {
	case to.typ.base == "year" && string(data) == "0":
		return []byte("0000"), nil // "0" is 2000
	case to.typ.base == "float", to.Type == sdk.TypeFloat && b.isFloat32(cell):
		// The server reads a double and narrows it, which rounds twice and refuses the largest float.
		narrow, err := strconv.ParseFloat(string(bytes.TrimSpace(data)), 32)
		if err != nil || math.IsNaN(narrow) || math.IsInf(narrow, 0) {
			return nil, fmt.Errorf("%.40q is not a number that %s holds", data, to.Native)
		}
		return strconv.AppendFloat(nil, narrow, 'e', -1, 64), nil
	}
	return data, nil
}

func (b *binding) isFloat32(cell sdk.Cell) bool {
	return cell.Kind == sdk.Value && b.from.Type == sdk.TypeFloat && b.from.Size == 32
}

// check finds what the server would change without a warning.
func (b *binding) check(cell sdk.Cell) error {
	data, to := cell.Data, b.to
	if to.Type == sdk.TypeText && to.Charset != "binary" && !utf8.Valid(data) {
		return errors.New("is not UTF-8 text")
	}
	if cell.Kind == sdk.Value {
		if err := fit.Converts(b.from.Type, &to.Column, data); err != nil {
			return err
		}
	}
	switch to.typ.base {
	case "bit":
		if _, err := strconv.ParseUint(string(data), 10, 64); err != nil {
			return fmt.Errorf("%.40q is not a whole number that %s holds", data, to.Native)
		}
	case "year":
		if year, err := strconv.Atoi(string(data)); err != nil || year != 0 && year < 1901 || string(data) == "00" {
			return fmt.Errorf("%.40q is not a year from 1901 to 2155, or 0", data)
		}
	case "char":
		if bytes.HasSuffix(data, []byte(" ")) && !b.padded(cell) {
			return fmt.Errorf("ends in a space, which %s would drop", to.Native)
		}
	case "binary":
		if len(data) < to.Size {
			return fmt.Errorf("has %d bytes, which %s would pad", len(data), to.Native)
		}
	case "enum", "set":
		return checkLabels(&to.typ, string(data))
	case "float", "double":
		if len(to.typ.sizes) == 2 {
			fixed := sdk.Column{Type: sdk.TypeDecimal, Size: to.typ.size(0), Scale: to.typ.size(1)}
			if err := fit.Check(&fixed, data); err != nil {
				return err
			}
		}
	}
	return fit.Check(&to.Column, data)
}

// padded reports whether trailing spaces are only the padding of another engine's CHAR.
func (b *binding) padded(cell sdk.Cell) bool {
	return cell.Kind == sdk.Value && b.from.Padded
}

// checkLabels refuses what the server would take as a label's number, or match by collation.
func checkLabels(t *columnType, value string) error {
	members := []string{value}
	if t.base == "set" {
		members = strings.FieldsFunc(value, func(r rune) bool { return r == ',' })
	}
	for _, member := range members {
		if !slices.Contains(t.labels, member) && !slices.Contains(t.labels, asPrinted(member)) {
			return fmt.Errorf("%.40q is not a label of the %s", member, t.base)
		}
	}
	return nil
}

// asPrinted returns text as information_schema shows it, which has only the basic plane.
func asPrinted(text string) string {
	return strings.Map(func(r rune) rune {
		if r > 0xffff || r == utf8.RuneError {
			return '?'
		}
		return r
	}, text)
}

// invalidEnum reports whether the cell is the empty value that a lax server stores for a bad label.
func (b *binding) invalidEnum(cell sdk.Cell) bool {
	return len(cell.Data) == 0 && cell.Kind == sdk.Value && b.same && b.to.typ.base == "enum" && !slices.Contains(b.to.typ.labels, "")
}

func (b *binding) checkNull() error {
	if b.to.NotNull { // else an auto-increment column would make a value up
		return errors.New("is NULL, and the column is NOT NULL")
	}
	return nil
}

// appendValue writes a given cell as an expression to be stored.
func (b *binding) appendValue(dst []byte, cell sdk.Cell) ([]byte, error) {
	if cell.Kind == sdk.Null {
		return append(dst, "NULL"...), b.checkNull()
	}
	data, err := b.text(cell)
	switch {
	case err != nil:
		return dst, err
	case b.to.Type == sdk.TypeJSON:
		return appendJSON(dst, data, b.native)
	case b.to.typ.base == "bit":
		return append(dst, data...), nil
	case cell.Kind == sdk.Raw || b.to.Type == sdk.TypeBytes || b.to.Charset == "binary":
		dst = append(dst, "_binary"...)
	}
	return appendQuoted(dst, data), nil
}

// appendMatch writes a condition that holds just where the column has the given cell's very value.
func (b *binding) appendMatch(dst []byte, cell sdk.Cell) ([]byte, error) {
	to, name := b.to, quoteName(b.to.Name)
	if cell.Kind == sdk.Null {
		return append(dst, name+" IS NULL"...), nil
	}
	data, err := b.text(cell)
	if err == nil && (!b.same || cell.Kind != sdk.Value) {
		err = fit.InRange(&to.Column, data)
	}
	if err != nil {
		return dst, err
	}
	switch {
	case to.Type == sdk.TypeJSON:
		dst, err = appendJSON(append(dst, "CAST("+name+" AS BINARY) = CAST(CAST("...), data, b.native)
		return append(dst, " AS JSON) AS BINARY)"...), err
	case to.typ.spatial() || to.typ.base == "vector" || cell.Kind == sdk.Raw:
		return appendQuoted(append(dst, "CAST("+name+" AS BINARY) = _binary"...), data), nil
	case to.Type == sdk.TypeBytes || to.Charset == "binary":
		return appendQuoted(append(dst, name+" = _binary"...), data), nil
	case to.Type == sdk.TypeText:
		if to.typ.base == "char" {
			data = bytes.TrimRight(data, " ")
		}
		// The first comparison can use an index, and the second ignores the collation.
		value := quoteBytes(string(data))
		return append(dst, name+" = CONVERT(_utf8mb4 "+value+" USING "+quoteName(to.Charset)+") COLLATE "+quoteName(to.collation)+
			" AND CAST(CONVERT("+name+" USING utf8mb4) AS BINARY) = "+value...), nil
	case (to.Type == sdk.TypeInt || to.Type == sdk.TypeDecimal) && render.IsNumber(data):
		return append(append(dst, name+" = "...), data...), nil // a string would be compared as a double
	case to.Type == sdk.TypeFloat:
		// Without its declared scale, the column is not compared to within that scale.
		if len(to.typ.sizes) > 0 {
			name += " * 1e0"
		}
	}
	return appendQuoted(append(dst, name+" = "...), data), nil
}
