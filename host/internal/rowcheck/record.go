package rowcheck

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/host/internal/checklog"
	"github.com/caisson-dts/caisson/sdk"
)

// mostDiffColumns are logged of one row, the first by name.
const mostDiffColumns = 8

// record is a line of miss.log, diff.log or extra.log. Columns have the source's names.
type record struct {
	checklog.Location
	ID   map[string]*string    `json:"id_col_values"`
	Diff map[string]difference `json:"diff_col_values,omitempty"`
	// Hex names the columns of ID that are in hex although they are not binary.
	Hex       []string                   `json:"hex_cols,omitempty"`
	SourceRow map[string]json.RawMessage `json:"src_row,omitempty"`
	TargetRow map[string]json.RawMessage `json:"dst_row,omitempty"`
	// gone is set if the source lacked the row.
	gone bool
}

type difference struct {
	Source     *string `json:"src"`
	Target     *string `json:"dst"`
	SourceType string  `json:"src_type,omitempty"`
	TargetType string  `json:"dst_type,omitempty"`
}

// lines visits records, any number of times.
type lines func(visit func(*record) error) error

func (rec *record) target() sdk.TableName {
	if rec.TargetSchema != nil && rec.TargetTable != nil {
		return sdk.TableName{Schema: *rec.TargetSchema, Name: *rec.TargetTable}
	}
	return sdk.TableName{Schema: rec.Schema, Name: rec.Table}
}

// location names the source's table that a row came from.
func (r *row) location() checklog.Location {
	if r.laid.Origin.Name != "" {
		return checklog.Locate(r.laid.Origin, r.shape.Table)
	}
	return r.at
}

func (f *finding) record(fullRows bool) *record {
	r := f.either()
	rec := &record{Location: r.location(), ID: map[string]*string{}, gone: f.want == nil}
	for _, at := range r.identityColumns() {
		inHex := r.binary(at) || r.shape.Columns[at].Type == sdk.TypeBytes
		if rec.ID[r.sourceName(at)] = r.text(at, inHex); inHex && r.shape.Columns[at].Type != sdk.TypeBytes {
			rec.Hex = append(rec.Hex, r.sourceName(at))
		}
	}
	shown := slices.SortedFunc(slices.Values(f.mismatches), func(a, b sdk.Mismatch) int { return cmp.Compare(r.sourceName(a.Column), r.sourceName(b.Column)) })
	for i, m := range shown[:min(len(shown), mostDiffColumns)] {
		if i == 0 {
			rec.Diff = map[string]difference{}
		}
		rec.Diff[r.sourceName(m.Column)] = difference{f.want.text(m.Column, f.want.binary(m.Column)), f.have.text(m.Column, f.have.binary(m.Column)), m.WantType, m.HaveType}
	}
	if fullRows {
		rec.SourceRow, rec.TargetRow = f.want.full(), f.have.full()
	}
	return rec
}

// identityColumns is [unit.identity] for a row that has been laid out.
func (r *row) identityColumns() []int {
	if len(r.key) == 0 || slices.ContainsFunc(r.key, func(at int) bool { return r.cells[at].Kind == sdk.Null }) {
		return r.whole
	}
	return r.key
}

func (r *row) binary(at int) bool {
	return r.cells[at].Kind == sdk.Raw || r.laid.Columns[at].Type == sdk.TypeBytes || !utf8.Valid(r.cells[at].Data)
}

// text is a value as the logs have it, or nil for NULL.
func (r *row) text(at int, inHex bool) *string {
	cell, text := r.cells[at], string(r.cells[at].Data)
	switch typ := r.laid.Columns[at].Type; {
	case cell.Kind == sdk.Null || !cell.Kind.Given():
		return nil
	case inHex:
		text = hex.EncodeToString(cell.Data)
	case cell.Kind != sdk.Value:
	case typ == sdk.TypeBool:
		text = strconv.FormatBool(text == "1")
	case typ == sdk.TypeFloat && strings.ContainsAny(text, "eE"):
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			text = strconv.FormatFloat(value, 'f', -1, 64)
		}
	}
	return &text
}

// full is a whole row with JSON's own numbers and booleans. r may be nil.
func (r *row) full() map[string]json.RawMessage {
	if r == nil {
		return nil
	}
	values := map[string]json.RawMessage{}
	for at, cell := range r.cells {
		text, typ := r.text(at, false), r.laid.Columns[at].Type
		var value []byte
		switch {
		case !cell.Kind.Given():
			continue
		case text != nil && r.binary(at):
			value = append(value, '[')
			for _, b := range cell.Data {
				value = append(strconv.AppendInt(value, int64(b), 10), ',')
			}
			value = append(bytes.TrimSuffix(value, []byte(",")), ']')
		case cell.Kind == sdk.Value && (typ == sdk.TypeInt || typ == sdk.TypeFloat || typ == sdk.TypeBool) && json.Valid([]byte(*text)):
			value = []byte(*text)
		default:
			value, _ = json.Marshal(text) // a string always encodes
		}
		values[r.sourceName(at)] = value
	}
	return values
}

// cell undoes [row.text] for a column of the record's key.
func (rec *record) cell(name string, c *sdk.Column, binary bool) (cell sdk.Cell, err error) {
	switch text := rec.ID[name]; {
	case text == nil:
		cell.Kind = sdk.Null
	case binary:
		cell.Data, err = hex.DecodeString(*text)
	case slices.Contains(rec.Hex, name):
		cell.Kind = sdk.Raw
		cell.Data, err = hex.DecodeString(*text)
	case c.Type == sdk.TypeBool && (*text == "true" || *text == "false"):
		cell.Data = map[string][]byte{"true": {'1'}, "false": {'0'}}[*text]
	default:
		cell.Data = []byte(*text)
	}
	return cell, err
}

// describe is for a terminal.
func (rec *record) describe() string {
	show := func(text *string) string {
		if text == nil {
			return "NULL"
		}
		return fmt.Sprintf("%.60q", *text)
	}
	var id, differences []string
	for _, name := range slices.Sorted(maps.Keys(rec.ID)) {
		id = append(id, name+"="+strings.Trim(show(rec.ID[name]), `"`))
	}
	for _, name := range slices.Sorted(maps.Keys(rec.Diff)) {
		differences = append(differences, fmt.Sprintf("%s: source %s, target %s", name, show(rec.Diff[name].Source), show(rec.Diff[name].Target)))
	}
	what := fmt.Sprintf("row %.200s of %s.%s", strings.Join(id, ", "), rec.Schema, rec.Table)
	switch {
	case rec.gone:
		return "only in the target: " + what
	case len(differences) == 0:
		return "missing in the target: " + what
	}
	return "different: " + what + "; " + strings.Join(differences, "; ")
}
