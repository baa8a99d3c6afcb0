package mysql

import (
	"encoding/hex"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/plugins/internal/render"
	"github.com/caisson-dts/caisson/sdk"
)

const maxChunks = 2000

// chunks cuts a table at values of its key. Each chunk is a condition, and the first and last
// are open-ended, so every row is in exactly one however poor the estimate.
func (s *session) chunks(t *table, key []*column, chunkRows, estimate int64) ([]string, error) {
	if chunkRows <= 0 || len(key) == 0 {
		return []string{""}, nil
	}
	chunkRows = max(chunkRows, estimate/maxChunks)
	bounds, even, err := s.evenBounds(t, key[0], chunkRows, estimate)
	if err == nil && !even {
		bounds, err = s.walkBounds(t, key, chunkRows)
	}
	if err != nil {
		return nil, err
	}
	chunks := make([]string, len(bounds)+1)
	for i := range chunks {
		var sides []string
		if i > 0 {
			sides = append(sides, compareKey(key, bounds[i-1], ">", ">"))
		}
		if i < len(bounds) {
			sides = append(sides, compareKey(key, bounds[i], "<", "<="))
		}
		chunks[i] = strings.Join(sides, " AND ")
	}
	return chunks, nil
}

// chunkKey returns the leading columns of a key that sort in their index as they compare with a
// literal. An enum does not, nor does a float as printed.
func chunkKey(t *table) []*column {
	for _, key := range t.uniqueKeys() {
		if key.nullable() || key.invisible || key.method != "BTREE" {
			continue
		}
		var columns []*column
		for _, part := range key.parts {
			if part.prefix > 0 || part.descending != key.parts[0].descending || !orderly(part.column) {
				break
			}
			columns = append(columns, part.column)
		}
		// Only the first key is in the order of the rows. Through another, each costs a lookup.
		return columns
	}
	return nil
}

// leadsKey reports whether the columns are the first of the shape's key.
func leadsKey(columns []*column, shape *sdk.Shape) bool {
	return len(columns) <= len(shape.Key) &&
		slices.EqualFunc(columns, shape.Key[:len(columns)], func(c *column, at int) bool { return c.Name == shape.Columns[at].Name })
}

// afterKey is the condition for the rows after a key. It is empty, so that all are read, unless
// the pairs are a value of the shape's key that compares as the rows sort.
func afterKey(t *table, shape *sdk.Shape, pairs [][]string) string {
	if len(pairs) == 0 || len(pairs) != len(shape.Key) {
		return ""
	}
	key, bound := make([]*column, len(pairs)), make([]string, len(pairs))
	for i, pair := range pairs {
		c := t.column(shape.Columns[shape.Key[i]].Name)
		if len(pair) != 2 || t.column(pair[0]) != c || !orderly(c) {
			return ""
		}
		var ok bool
		value := pair[1]
		switch c.Type {
		case sdk.TypeBytes:
			raw, err := hex.DecodeString(value)
			value, ok = string(raw), err == nil
		case sdk.TypeText:
			ok = isUTF8(c.Charset) && !strings.ContainsRune(value, utf8.RuneError) || c.Charset == "latin1" && isASCII([]byte(value))
		case sdk.TypeInt, sdk.TypeDecimal:
			ok = render.IsNumber([]byte(value))
		default:
			_, err := time.Parse(time.DateTime, value)
			_, errDate := time.Parse(time.DateOnly, value)
			ok = err == nil || errDate == nil
		}
		if key[i], bound[i] = c, boundLiteral(c, value); !ok {
			return ""
		}
	}
	return compareKey(key, bound, ">", ">")
}

func orderly(c *column) bool {
	switch c.typ.base {
	case "decimal", "char", "varchar", "binary", "varbinary", "date", "datetime", "timestamp":
		return true
	}
	return intBits[c.typ.base] > 0
}

// evenBounds divides the range of a dense integer column, which needs no scan.
func (s *session) evenBounds(t *table, c *column, chunkRows, estimate int64) (bounds [][]string, ok bool, err error) {
	if c.Type != sdk.TypeInt {
		return nil, false, nil
	}
	row, err := s.queryRow("SELECT MIN(" + quoteName(c.Name) + "), MAX(" + quoteName(c.Name) + ") FROM " + quoteTable(t.name))
	low, hasLow := new(big.Int).SetString(row.text(0), 10)
	high, hasHigh := new(big.Int).SetString(row.text(1), 10)
	if err != nil || !hasLow || !hasHigh {
		return nil, false, err
	}
	span := new(big.Int).Sub(high, low)
	if !span.IsInt64() || span.Int64()/4 > estimate || span.Int64() < estimate/2 {
		return nil, false, nil
	}
	step := big.NewInt(max(chunkRows, span.Int64()/maxChunks))
	for at := low.Add(low, step).Sub(low, big.NewInt(1)); at.Cmp(high) < 0; at.Add(at, step) {
		bounds = append(bounds, []string{at.String()})
	}
	return bounds, true, nil
}

// walkBounds steps through the index.
func (s *session) walkBounds(t *table, key []*column, chunkRows int64) ([][]string, error) {
	names := joinMap(key, func(c *column) string { return quoteName(c.Name) })
	// A column can hold a byte that its charset does not define, but a literal cannot: the
	// server only warns, and no row compares with it. Such a value must never be a bound.
	usable := "TRUE"
	for _, c := range key {
		if !isUTF8(c.Charset) && c.Charset != "latin1" {
			usable += " AND " + survivesUnicode(c.Column)
		}
	}
	var bounds [][]string
	for after := ""; len(bounds) < maxChunks; {
		rows, err := s.query("SELECT " + names + " FROM " + quoteTable(t.name) + " WHERE " + usable + after +
			" ORDER BY " + names + " LIMIT 2 OFFSET " + strconv.FormatInt(chunkRows-1, 10))
		if err != nil || len(rows) < 2 {
			return bounds, err
		}
		bound := make([]string, len(key))
		for i, c := range key {
			bound[i] = boundLiteral(c, rows[0].text(i))
		}
		bounds = append(bounds, bound)
		after = " AND " + compareKey(key, bound, ">", ">")
	}
	return bounds, nil
}

func boundLiteral(c *column, value string) string {
	switch {
	case c.Type == sdk.TypeText:
		return "_" + c.Charset + " " + quoteBytes(value) + " COLLATE " + quoteName(c.collation)
	case c.Type == sdk.TypeBytes:
		return quoteBytes(value)
	case (c.Type == sdk.TypeInt || c.Type == sdk.TypeDecimal) && render.IsNumber([]byte(value)):
		return value
	}
	return quoteText(value)
}

// compareKey spells out a comparison of rows, for which the server would not use the index.
func compareKey(key []*column, bound []string, operator, lastOperator string) string {
	name := quoteName(key[0].Name)
	if len(bound) == 1 {
		return name + " " + lastOperator + " " + bound[0]
	}
	return "(" + name + " " + operator + " " + bound[0] + " OR " + name + " = " + bound[0] +
		" AND " + compareKey(key[1:], bound[1:], operator, lastOperator) + ")"
}
