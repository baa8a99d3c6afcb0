package mysql

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/plugins/mysql/internal/wire"
	"github.com/caisson-dts/caisson/sdk"
)

func amongKeys(shape *sdk.Shape, keys [][][]byte) string {
	tuple := func(key [][]byte) string {
		values := make([]string, len(shape.Key))
		for i, at := range shape.Key {
			values[i] = cellLiteral(&shape.Columns[at], sdk.Cell{Data: key[i]})
		}
		return "(" + strings.Join(values, ",") + ")"
	}
	return "(" + joinMap(shape.Key, func(at int) string { return quoteName(shape.Columns[at].Name) }) + ") IN (" + joinMap(keys, tuple) + ")"
}

func fromWhere(selection sdk.Selection, chunk string) string {
	var conditions []string
	if chunk != "" {
		conditions = append(conditions, chunk)
	}
	if selection.Where != "" {
		conditions = append(conditions, "("+selection.Where+"\n)") // it may end in a comment
	}
	if len(conditions) == 0 {
		return " FROM " + quoteTable(selection.Table)
	}
	return " FROM " + quoteTable(selection.Table) + " WHERE " + strings.Join(conditions, " AND ")
}

func (c *connector) Read(_ context.Context, req sdk.ReadRequest) (sdk.Cursor, error) {
	if !c.inSnapshot && len(req.Keys) == 0 || req.Format != "" {
		return nil, sdk.Errorf(sdk.CodeInternal, "read %s: there is no snapshot, or the format was not offered", req.Table)
	}
	cur := &cursor{conn: c.conn, shape: &req.Shape, maxRow: c.cfg.MaxRowBytes, maxPacket: c.cfg.MaxRowBytes}
	if len(req.Keys) > 0 {
		req.Chunk = strings.TrimSuffix(amongKeys(&req.Shape, req.Keys)+" AND "+req.Chunk, " AND ")
	}
	var selected []string
	for _, column := range req.Shape.Columns {
		form, expressions := readForm(column)
		cur.forms, selected = append(cur.forms, form), append(selected, expressions...)
		if form == formRecoded {
			cur.maxPacket = 4 * cur.maxRow
		}
	}
	columns, err := c.conn.Query([]byte("SELECT " + strings.Join(selected, ", ") + fromWhere(req.Selection, req.Chunk)))
	if err != nil {
		return nil, classify(err)
	}
	if columns != len(selected) {
		return nil, sdk.Errorf(sdk.CodeInternal, "read %s: asked for %d columns and got %d", req.Table, len(selected), columns)
	}
	cur.fields = make([]wire.Field, columns)
	cur.simple = !slices.ContainsFunc(cur.forms, func(f form) bool { return f > formASCII })
	return cur, nil
}

type cursor struct {
	conn              *wire.Conn
	shape             *sdk.Shape
	forms             []form
	fields            []wire.Field
	scratch, cells    []byte
	maxRow, maxPacket int
	// simple is set if a row that is all ASCII needs no decoding.
	simple bool
}

func (c *cursor) Next(_ context.Context, out *sdk.BatchWriter) (bool, error) {
	for !out.Full() {
		if c.simple && c.addSimple(out) {
			continue
		}
		row, err := c.conn.NextRow(c.fields, c.maxPacket)
		if err != nil {
			if errors.Is(err, wire.ErrTooLarge) {
				return false, sdk.Errorf(sdk.CodeLimit, "a row of %s is larger than the limit of %d bytes for a row", c.shape.Table, c.maxRow)
			}
			return false, classify(err)
		}
		if row == nil {
			return true, nil
		}
		if err := c.add(row, out); err != nil {
			return false, err
		}
	}
	return false, nil
}

func (c *cursor) add(row []byte, out *sdk.BatchWriter) error {
	out.BeginInsert(c.shape)
	fields := c.fields
	for i, form := range c.forms {
		field := fields[0]
		if form == formRecoded {
			out.Cell(decodeRecoded(row, fields))
			fields = fields[recodedFields:]
			continue
		}
		fields = fields[1:]
		if field.Null() {
			out.Cell(sdk.Null, nil)
			continue
		}
		kind, data := sdk.Value, row[field.From:field.To]
		if form != formPlain && (form > formASCII || !isASCII(data)) {
			var err error
			if kind, data, err = decode(form, data, &c.scratch); err != nil {
				return sdk.Errorf(sdk.CodeData, "column %s of %s: %v", c.shape.Columns[i].Name, c.shape.Table, err)
			}
		}
		out.Cell(kind, data)
	}
	out.EndRow()
	return nil
}
