package lua_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/lua"
	"github.com/caisson-dts/caisson/sdk"
)

// session is an open script, and the host that it logs to.
type session struct {
	sdk.Host
	sdk.Transformer
	log []string
}

func (s *session) Log(_ sdk.Level, message string) { s.log = append(s.log, message) }

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func load(script string) (*session, error) {
	settings, err := json.Marshal(map[string]string{"script": script, "name": "s.lua"})
	if err != nil {
		return nil, err
	}
	s := new(session)
	instance, err := lua.Plugin().Open(context.Background(), sdk.Config{Settings: settings, Host: s, MaxRowBytes: 1 << 20})
	s.Transformer, _ = instance.(sdk.Transformer)
	return s, err
}

func mustLoad(t fataler, script string) *session {
	t.Helper()
	s, err := load(script)
	if err != nil {
		t.Fatalf("load %q: %v", script, err)
	}
	return s
}

func finish(t fataler, w *sdk.BatchWriter) (*sdk.Batch, []byte) {
	t.Helper()
	batch := new(sdk.Batch)
	buf, err := w.Finish()
	if err == nil {
		err = batch.Reset(buf)
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
	return batch, buf
}

// run passes one batch through the script, and then spoils its buffer as a host would.
func (s *session) run(ctx context.Context, t fataler, rows ...sdk.Row) ([]sdk.Row, error) {
	t.Helper()
	var w, out sdk.BatchWriter
	w.Reset(0, 0)
	out.Reset(0, 0)
	for i := range rows {
		w.Add(&rows[i])
	}
	in, buf := finish(t, &w)
	defer clear(buf)
	if err := s.Transform(ctx, in, &out); err != nil {
		return nil, err
	}
	result, _ := finish(t, &out)
	var got []sdk.Row
	for result.Next() {
		r := *result.Row()
		r.Before, r.After = slices.Clone(r.Before), slices.Clone(r.After)
		got = append(got, r)
	}
	if result.Err() != nil {
		t.Fatalf("%v", result.Err())
	}
	return got, nil
}

// shapeOf takes columns such as "id:int". The first is the key.
func shapeOf(table string, columns ...string) *sdk.Shape {
	shape := &sdk.Shape{Table: sdk.TableName{Schema: "shop", Name: table}, Engine: "postgres", Key: []int{0}}
	for _, c := range columns {
		name, typ, _ := strings.Cut(c, ":")
		shape.Columns = append(shape.Columns, sdk.Column{Name: name, Type: sdk.Type(typ), Native: "native", Charset: "latin1"})
	}
	return shape
}

func cells(texts ...string) []sdk.Cell {
	out := make([]sdk.Cell, len(texts))
	for i, text := range texts {
		if kind, ok := map[string]sdk.Kind{"NULL": sdk.Null, "ABSENT": sdk.Absent, "UNCHANGED": sdk.Unchanged}[text]; ok {
			out[i].Kind = kind
		} else if data, ok := strings.CutPrefix(text, "raw:"); ok {
			out[i] = sdk.Cell{Kind: sdk.Raw, Data: []byte(data)}
		} else {
			out[i].Data = []byte(text)
		}
	}
	return out
}

func insert(shape *sdk.Shape, texts ...string) sdk.Row {
	return sdk.Row{Shape: shape, Op: sdk.Insert, After: cells(texts...)}
}

// render shows a Text cell in quotes, and a column's type only where it is not the source's own.
func render(rows []sdk.Row) string {
	var lines []string
	for _, r := range rows {
		line := r.Op.String() + " " + r.Shape.Table.String()
		for _, image := range [][]sdk.Cell{r.Before, r.After} {
			var parts []string
			for i, c := range image {
				column := r.Shape.Columns[i]
				if column.Native == "" {
					column.Name += ":" + string(column.Type)
				}
				parts = append(parts, column.Name+"="+map[sdk.Kind]string{
					sdk.Value: string(c.Data), sdk.Text: "'" + string(c.Data) + "'", sdk.Raw: column.Charset + ":" + string(c.Data),
					sdk.Null: "NULL", sdk.Absent: "ABSENT", sdk.Unchanged: "UNCHANGED",
				}[c.Kind])
			}
			if len(parts) > 0 {
				line += fmt.Sprint(" ", parts)
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

// expect takes the rendered rows, or "error: " and a part of the message.
func expect(t *testing.T, script, want string, rows ...sdk.Row) {
	t.Helper()
	got, err := mustLoad(t, script).run(t.Context(), t, rows...)
	if part, ok := strings.CutPrefix(want, "error: "); ok {
		if err == nil || !strings.Contains(err.Error(), part) || sdk.AsError(err).Code != sdk.CodeData {
			t.Errorf("%s\n got %s, %v\nwant %s", script, render(got), err, want)
		}
	} else if err != nil || render(got) != want {
		t.Errorf("%s\n got %s, %v\nwant %s", script, render(got), err, want)
	}
}
