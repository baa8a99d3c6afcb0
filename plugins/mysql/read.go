package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/plugins/mysql/internal/wire"
	"github.com/caisson-dts/caisson/sdk"
)

func (c *connector) PlanRead(_ context.Context, req sdk.PlanRequest) (sdk.ReadPlan, error) {
	// This also keeps the table from being altered until the snapshot ends.
	if _, err := c.query("SELECT * FROM " + quoteTable(req.Table) + " LIMIT 0"); err != nil {
		return sdk.ReadPlan{}, err
	}
	t, err := c.loadNext(req.Table)
	if err != nil {
		return sdk.ReadPlan{}, err
	}
	if _, err := c.showCreate(t); err != nil {
		return sdk.ReadPlan{}, err
	}
	plan := planShape(t, req.SkipColumns)
	if len(plan.Shape.Columns) == 0 {
		return plan, sdk.Errorf(sdk.CodeConfig, "ignore_cols leaves no column of %s", t.name)
	}
	if req.Where != "" {
		_, err := c.query("SELECT 1" + fromWhere(req.Selection, "") + " LIMIT 0")
		if err != nil && errorCode(err) != sdk.CodeConnection {
			err = sdk.Errorf(sdk.CodeConfig, "the condition for %s in where_conditions is refused: %v", t.name, err)
		}
		if err != nil {
			return plan, err
		}
	}
	size, err := c.queryRow("SELECT TABLE_ROWS FROM information_schema.TABLES WHERE TABLE_SCHEMA = " +
		quoteText(t.name.Schema) + " AND TABLE_NAME = " + quoteText(t.name.Name))
	if err != nil {
		return plan, err
	}
	plan.EstimatedRows = size.number(0)
	versioned, err := c.transactional(t)
	if err != nil {
		return plan, err
	}
	if !versioned {
		c.cfg.Host.Log(sdk.LevelWarn, fmt.Sprintf("%s is a %s table, which has no snapshots: it is read as it is when its turn comes", t.name, t.engine))
		req.ChunkRows = 0
	}
	key := chunkKey(t)
	if req.Lasting && !leadsKey(key, &plan.Shape) {
		key = nil
	}
	if plan.Chunks = req.Ranges; len(plan.Chunks) == 0 {
		if plan.Chunks, err = c.chunks(t, key, req.ChunkRows, plan.EstimatedRows); err != nil {
			return plan, err
		}
	}
	if req.Lasting && len(plan.Chunks) > 1 {
		plan.Ranges = slices.Clone(plan.Chunks)
	}
	if after := afterKey(t, &plan.Shape, req.AfterKey); after != "" {
		for i, chunk := range plan.Chunks {
			plan.Chunks[i] = strings.TrimSuffix(after+" AND "+chunk, " AND ")
		}
	}
	name := c.foldTable(t.name)
	if req.References {
		if plan.References, err = c.references(name); err != nil {
			return plan, err
		}
	}
	links, err := c.cascadingLinks()
	plan.Cascades = slices.ContainsFunc(links, func(l cascadingLink) bool { return l.child == name || l.parent == name })
	return plan, err
}

func (c *connector) references(child sdk.TableName) (parents []sdk.TableName, err error) {
	if c.foreign == nil {
		c.foreign, err = c.foreignColumns()
	}
	for _, key := range c.foreign {
		if key.child == child && !slices.Contains(parents, key.parent) {
			parents = append(parents, key.parent)
		}
	}
	return parents, err
}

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

func planShape(t *table, skip []string) sdk.ReadPlan {
	plan := sdk.ReadPlan{ByKey: true, Shape: sdk.Shape{Table: t.name, Engine: engine}}
	kept := slices.Clone(t.columns)
	for _, name := range skip {
		skipped := t.column(name)
		if skipped == nil {
			plan.UnknownColumns = append(plan.UnknownColumns, name)
		}
		kept = slices.DeleteFunc(kept, func(c *column) bool { return c == skipped })
	}
	for _, c := range kept {
		plan.Shape.Columns = append(plan.Shape.Columns, c.Column)
	}
	var nullable [][]int
	for _, key := range t.uniqueKeys() {
		places := make([]int, len(key.parts))
		for i, part := range key.parts {
			places[i] = slices.Index(kept, part.column)
		}
		switch {
		case slices.Contains(places, -1):
		case key.nullable():
			nullable = append(nullable, places)
		default:
			plan.Unique = append(plan.Unique, places)
		}
	}
	if len(plan.Unique) > 0 {
		plan.Shape.Key = plan.Unique[0]
	}
	plan.Unique = append(plan.Unique, nullable...)
	return plan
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
