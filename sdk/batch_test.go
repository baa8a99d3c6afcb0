package sdk_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/sdk"
)

func shapeOf(name string, columns int) *sdk.Shape {
	s := &sdk.Shape{Table: sdk.TableName{Schema: "s", Name: name}}
	for i := range columns {
		s.Columns, s.Key = append(s.Columns, sdk.Column{Name: fmt.Sprint("c", i), Type: sdk.TypeBytes}), []int{i}
	}
	return s
}

func randomRows(r *rand.Rand) []sdk.Row {
	shapes := []*sdk.Shape{shapeOf("a", r.IntN(3)), shapeOf("b", 1+r.IntN(9)), shapeOf("é\"", 2)}
	image := func(shape *sdk.Shape, present bool) (cells []sdk.Cell) {
		for i := 0; present && i < len(shape.Columns); i++ {
			cell := sdk.Cell{Kind: sdk.Kind(r.IntN(6))}
			for n := r.IntN(3) * r.IntN(200); n > 0 && (cell.Kind == sdk.Value || cell.Kind == sdk.Text || cell.Kind == sdk.Raw); n-- {
				cell.Data = append(cell.Data, byte(r.Uint32()))
			}
			cells = append(cells, cell)
		}
		return cells
	}
	rows := make([]sdk.Row, r.IntN(12))
	for i := range rows {
		shape, op := shapes[r.IntN(3)], sdk.Op(1+r.IntN(3))
		rows[i] = sdk.Row{Shape: shape, Op: op, Marks: sdk.Marks(r.IntN(4) << 2),
			Before: image(shape, op != sdk.Insert || r.IntN(4) == 0), After: image(shape, op != sdk.Delete || r.IntN(4) == 0)}
	}
	return rows
}

func show(r *sdk.Row) string { return fmt.Sprint(*r.Shape, r.Op, r.Marks, r.Before, r.After) }

func finish(t testing.TB, w *sdk.BatchWriter) []byte {
	t.Helper()
	buf, err := w.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Clone(buf)
}

func encode(t testing.TB, rows ...sdk.Row) []byte {
	var w sdk.BatchWriter
	w.Reset(0, 0)
	for i := range rows {
		w.Add(&rows[i])
	}
	return finish(t, &w)
}

func decode(b *sdk.Batch, buf []byte) (rows []string, err error) {
	if err := b.Reset(buf); err != nil {
		return nil, err
	}
	for b.Next() {
		rows = append(rows, show(b.Row()))
	}
	return rows, b.Err()
}

func TestBatchProperties(t *testing.T) {
	var b, other sdk.Batch // reused, as the SDK reuses them
	var w sdk.BatchWriter
	for seed := range uint64(500) {
		r := rand.New(rand.NewPCG(seed, 1))
		rows := randomRows(r)
		expect := func(what string, buf []byte, rows []sdk.Row) {
			t.Helper()
			var want []string
			for i := range rows {
				want = append(want, show(&rows[i]))
			}
			if got, err := decode(&other, buf); err != nil || !slices.Equal(got, want) || other.Len() != len(rows) {
				t.Fatalf("seed %d, %s: got %q, %v; want %q", seed, what, got, err, want)
			}
		}
		buf := encode(t, rows...)
		expect("written", buf, rows)
		if _, err := decode(&b, buf[:r.IntN(len(buf))]); err == nil {
			t.Fatalf("seed %d: a batch cut short was read", seed)
		}
		if _, err := decode(&b, buf); err != nil {
			t.Fatal(err)
		}
		b.Rewind()
		w.Reset(0, 0)
		var kept []sdk.Row
		for i := 0; b.Next(); i++ {
			switch r.IntN(3) {
			case 0:
				w.Pass(&b)
			case 1:
				w.Add(b.Row())
			default:
				continue
			}
			kept = append(kept, rows[i])
		}
		expect("filtered", finish(t, &w), kept)
	}
}

func oneRow() sdk.Row {
	return sdk.Row{Shape: shapeOf("t", 1), Op: sdk.Insert, After: []sdk.Cell{{Data: []byte("abcd")}}}
}

func TestBatchRefusesDamage(t *testing.T) {
	good := encode(t, oneRow())
	for _, c := range []struct {
		at    int
		value byte
		want  string
	}{
		{0, 0, "the 0 rows that it declares"}, {0, 2, "the 2 rows that it declares"}, {7, 0xff, "rows run past its end"},
		{8, 0, "follow its shapes"}, {8, 2, "a shape runs past its end"},
		{12, 7, "bad length or shape"}, {12, 17, "bad length or shape"}, {12, 8, "too few cells"}, {16, 1, "bad length or shape"},
		{18, 0, "bad operation"}, {18, 4, "bad operation"}, {18, 2, "lacks an image"}, {18, 3, "lacks an image"}, {19, 0, "lacks an image"},
		{20, 5, "bad length or kind"}, {20, 3, "too many cells"}, {23, 1 << 5, "bad length or kind"}, {23, 6 << 5, "bad length or kind"},
		{32, '[', "a shape is not valid"}, {len(good) - 3, '1', "names column 1 of 1"},
	} {
		buf := bytes.Clone(good)
		buf[c.at] = c.value
		if _, err := decode(new(sdk.Batch), buf); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("byte %d as %d: got %v, want %q", c.at, c.value, err, c.want)
		}
	}
}

func TestBatchWriterReportsMistakes(t *testing.T) {
	row := oneRow()
	for name, mistake := range map[string]func(*sdk.BatchWriter){
		"too few cells":     func(w *sdk.BatchWriter) { w.BeginInsert(row.Shape); w.EndRow() },
		"too many cells":    func(w *sdk.BatchWriter) { w.Add(&sdk.Row{Shape: shapeOf("t", 0), Op: sdk.Insert, After: row.After}) },
		"no before image":   func(w *sdk.BatchWriter) { w.Add(&sdk.Row{Shape: row.Shape, Op: sdk.Update, After: row.After}) },
		"no cell yet":       func(w *sdk.BatchWriter) { w.BeginInsert(row.Shape) },
		"no EndRow":         func(w *sdk.BatchWriter) { w.BeginInsert(row.Shape); w.Cell(sdk.Null, nil) },
		"an abandoned row":  func(w *sdk.BatchWriter) { w.BeginInsert(row.Shape); w.Add(&row) },
		"rows, then opaque": func(w *sdk.BatchWriter) { w.Add(&row); w.AddOpaque(row.Shape, "f", 1, []byte("x")) },
		"opaque, then rows": func(w *sdk.BatchWriter) { w.AddOpaque(row.Shape, "f", 1, []byte("x")); w.Add(&row) },
		"images of the wrong lengths": func(w *sdk.BatchWriter) {
			w.Add(&sdk.Row{Shape: shapeOf("t", 2), Op: sdk.Update, Before: make([]sdk.Cell, 1), After: make([]sdk.Cell, 3)})
		},
		"too many shapes": func(w *sdk.BatchWriter) {
			for range 1 << 16 {
				w.Add(&sdk.Row{Shape: new(sdk.Shape), Op: sdk.Insert})
			}
		},
	} {
		var w sdk.BatchWriter
		w.Reset(0, 0)
		mistake(&w)
		if _, err := w.Finish(); err == nil {
			t.Errorf("%s: no error", name)
		}
		w.Reset(0, 0)
		if w.Add(&row); !bytes.Equal(finish(t, &w), encode(t, row)) {
			t.Errorf("%s: the mistake outlived Reset", name)
		}
	}
}

func TestBatchWriterBounds(t *testing.T) {
	row := oneRow() // 16 bytes, after a header of 12
	for _, c := range []struct{ maxRows, maxBytes, want int }{{3, 0, 3}, {0, 44, 2}, {0, 45, 3}, {2, 1000, 2}, {0, 1, 1}} {
		var w sdk.BatchWriter
		for w.Reset(c.maxRows, c.maxBytes); !w.Full(); {
			w.Add(&row)
		}
		if rows, size := w.Room(); w.Len() != c.want || rows > 0 && size > 0 {
			t.Errorf("%+v: full at %d rows, with room for %d and %d bytes", c, w.Len(), rows, size)
		}
	}
}

func TestOpaqueBatch(t *testing.T) {
	var w sdk.BatchWriter
	var b sdk.Batch
	shape := shapeOf("t", 1)
	w.Reset(0, 0)
	w.AddOpaque(shape, "lines", 2, []byte("a\nb\n"))
	w.AddOpaque(shape, "lines", 1, []byte("c\n"))
	if _, err := decode(&b, finish(t, &w)); err == nil {
		t.Error("an opaque batch was read as rows")
	}
	if format, data := b.Opaque(); format != "lines" || string(data) != "a\nb\nc\n" || b.Len() != 3 {
		t.Errorf("got %d rows of %q: %q", b.Len(), format, data)
	}
}

// Whatever the reader accepts has the rows that it declares, and survives being written again.
func FuzzBatch(f *testing.F) {
	for seed := range uint64(8) {
		f.Add(encode(f, randomRows(rand.New(rand.NewPCG(seed, 2)))...))
	}
	f.Add(encode(f, oneRow()))
	f.Fuzz(func(t *testing.T, buf []byte) {
		var b sdk.Batch
		rows, err := decode(&b, buf)
		if err != nil {
			return
		}
		var w sdk.BatchWriter
		w.Reset(0, 0)
		for b.Rewind(); b.Next(); {
			if b.Row().KeyString() == "" {
				t.Fatal("a row has no name")
			}
			w.Add(b.Row())
		}
		again, err := decode(new(sdk.Batch), finish(t, &w))
		if err != nil || len(rows) != b.Len() || !slices.Equal(rows, again) {
			t.Fatalf("read %q of %d rows, then %q, %v", rows, b.Len(), again, err)
		}
	})
}
