package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/caisson-dts/caisson/sdk"
)

var _ sdk.TestDumper = (*sink)(nil)

// DumpTestRows shows the conformance kit what was recorded. No task calls it, so it can afford
// encoding/json, which also proves that the lines are JSON.
func (s *sink) DumpTestRows(_ context.Context, shape *sdk.Shape, out *sdk.BatchWriter) error {
	start := newLayout(shape).start
	lines := bufio.NewReaderSize(io.NewSectionReader(s.file, 0, s.size), 64<<10)
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if !bytes.HasPrefix(line, start) {
			continue
		}
		var record struct {
			Op            string
			Before, After map[string]any
		}
		if err := json.Unmarshal(line, &record); err != nil {
			return err
		}
		before, beforeErr := readImage(shape, record.Before)
		after, afterErr := readImage(shape, record.After)
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return err
		}
		out.Add(&sdk.Row{Shape: shape, Op: ops[record.Op], Before: before, After: after})
	}
}

var ops = map[string]sdk.Op{"insert": sdk.Insert, "update": sdk.Update, "delete": sdk.Delete}

func readImage(shape *sdk.Shape, values map[string]any) (image []sdk.Cell, err error) {
	if values == nil {
		return nil, nil
	}
	for _, column := range shape.Columns {
		value, recorded := values[column.Name]
		cell := sdk.Cell{Kind: sdk.Absent}
		if recorded {
			if cell, err = readCell(value); err != nil {
				return nil, err
			}
		}
		image = append(image, cell)
	}
	return image, nil
}

func readCell(value any) (sdk.Cell, error) {
	switch value := value.(type) {
	case nil:
		return sdk.Cell{Kind: sdk.Null}, nil
	case string:
		return sdk.Cell{Data: []byte(value)}, nil
	case map[string]any:
		name, _ := value["kind"].(string)
		text, _ := value["text"].(string)
		digits, _ := value["hex"].(string)
		if kind := slices.Index(kindNames[:], name); kind >= 0 {
			data, err := hex.AppendDecode([]byte(text), []byte(digits))
			return sdk.Cell{Kind: sdk.Kind(kind), Data: data}, err
		}
	}
	return sdk.Cell{}, sdk.Errorf(sdk.CodeData, "the file has a cell that this plugin did not write")
}
