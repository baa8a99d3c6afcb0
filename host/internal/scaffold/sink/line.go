package main

import (
	"encoding/hex"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/sdk"
)

// Lines are put together by hand: in WASM, encoding/json would take most of a task's time.

var kindNames = [...]string{
	sdk.Value: "value", sdk.Null: "null", sdk.Text: "text", sdk.Absent: "absent", sdk.Unchanged: "unchanged", sdk.Raw: "raw",
}

// layout is the part of a line that is the same for all rows of a shape.
type layout struct {
	start []byte
	names [][]byte
}

func newLayout(shape *sdk.Shape) layout {
	l := layout{start: appendString([]byte(`{"schema":`), []byte(shape.Table.Schema))}
	l.start = appendString(append(l.start, `,"table":`...), []byte(shape.Table.Name))
	l.start = append(l.start, `,"op":"`...)
	for _, column := range shape.Columns {
		l.names = append(l.names, append(appendString(nil, []byte(column.Name)), ':'))
	}
	return l
}

func (l layout) appendLine(line []byte, row *sdk.Row) []byte {
	line = append(append(append(line, l.start...), row.Op.String()...), '"')
	line = l.appendImage(line, `,"before":{`, row.Shape, row.Before)
	line = l.appendImage(line, `,"after":{`, row.Shape, row.After)
	return append(line, "}\n"...)
}

func (l layout) appendImage(line []byte, opening string, shape *sdk.Shape, image []sdk.Cell) []byte {
	if len(image) == 0 {
		return line
	}
	line = append(line, opening...)
	for i, cell := range image {
		if i > 0 {
			line = append(line, ',')
		}
		line = appendCell(append(line, l.names[i]...), &shape.Columns[i], cell)
	}
	return append(line, '}')
}

// appendCell writes even a number as a string, as many readers of JSON would round it.
func appendCell(line []byte, column *sdk.Column, cell sdk.Cell) []byte {
	binary := cell.Kind == sdk.Raw || cell.Kind == sdk.Value && column.Type == sdk.TypeBytes || !utf8.Valid(cell.Data)
	switch {
	case cell.Kind == sdk.Null:
		return append(line, "null"...)
	case cell.Kind == sdk.Value && !binary:
		return appendString(line, cell.Data)
	}
	line = append(append(append(line, `{"kind":"`...), kindNames[cell.Kind]...), '"')
	if binary {
		line = append(hex.AppendEncode(append(line, `,"hex":"`...), cell.Data), '"')
	} else if cell.Kind == sdk.Text {
		line = appendString(append(line, `,"text":`...), cell.Data)
	}
	if cell.Kind == sdk.Raw {
		line = appendString(append(line, `,"charset":`...), []byte(column.Charset))
	}
	return append(line, '}')
}

func appendString(line, text []byte) []byte {
	line = append(line, '"')
	plain := 0
	for i, c := range text {
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		line, plain = append(line, text[plain:i]...), i+1
		if c >= ' ' {
			line = append(line, '\\', c)
		} else {
			line = hex.AppendEncode(append(line, `\u00`...), text[i:i+1])
		}
	}
	return append(append(line, text[plain:]...), '"')
}
