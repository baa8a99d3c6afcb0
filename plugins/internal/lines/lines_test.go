package lines

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/sdk"
)

var escaper = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

// slowly is the witness: it reads the batch as any plugin would.
func slowly(batch *sdk.Batch, columns []Column) (text []byte, ok bool) {
	for batch.Rewind(); batch.Next(); text[len(text)-1] = '\n' {
		row := batch.Row()
		if row.Op != sdk.Insert || len(row.Before) > 0 {
			return nil, false
		}
		for i, cell := range row.After {
			switch {
			case cell.Kind == sdk.Null && columns[i].Null:
				text = append(text, "\\N\t"...)
			case cell.Kind == sdk.Value && columns[i].Value:
				text = append(text, escaper.Replace(string(cell.Data))+"\t"...)
			default:
				return nil, false
			}
		}
	}
	return text, batch.Err() == nil
}

func randomBatch(t testing.TB, random *rand.Rand) []byte {
	shape := &sdk.Shape{Table: sdk.TableName{Name: "t"}, Columns: make([]sdk.Column, 3)}
	var out sdk.BatchWriter
	out.Reset(0, 0)
	for range 1 + random.IntN(8) {
		row := sdk.Row{Shape: shape, Op: sdk.Insert, After: make([]sdk.Cell, 3)}
		for i := range row.After {
			if random.IntN(6) == 0 {
				row.After[i].Kind = []sdk.Kind{sdk.Null, sdk.Null, sdk.Null, sdk.Null, sdk.Null, sdk.Absent, sdk.Text}[random.IntN(7)]
				continue
			}
			odd := []int{2, 40, 1000}[random.IntN(3)]
			for range random.IntN(100) {
				alphabet := "aN]\x0e\x80\xdc\xff"
				if random.IntN(odd) == 0 {
					alphabet = "\\\t\n\r\x00\x01"
				}
				row.After[i].Data = append(row.After[i].Data, alphabet[random.IntN(len(alphabet))])
			}
		}
		if random.IntN(50) == 0 {
			row.Op, row.Before = sdk.Update, row.After
		}
		out.Add(&row)
	}
	buf, err := out.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return buf
}

// agree reports whether the batch was written.
func agree(t *testing.T, buf []byte, columns []Column) bool {
	var batch sdk.Batch
	if batch.Reset(slices.Clip(buf)) != nil || len(batch.Shapes()) != 1 || len(batch.Shapes()[0].Columns) != len(columns) {
		return false
	}
	got, ok := AppendBatch([]byte("before"), &batch, columns)
	want, wantOK := slowly(&batch, columns)
	if ok && (!wantOK || !bytes.Equal(got, append([]byte("before"), want...))) || !ok && string(got) != "before" {
		t.Fatalf("got %q, %v; want %q, %v", got, ok, want, wantOK)
	}
	return ok
}

func TestABatchIsWrittenAsItsRowsWouldBe(t *testing.T) {
	random, written := rand.New(rand.NewPCG(9, 1)), 0
	for range 5000 {
		if agree(t, randomBatch(t, random), []Column{{true, true}, {true, random.IntN(4) > 0}, {random.IntN(20) > 0, true}}) {
			written++
		}
	}
	if written < 1500 {
		t.Errorf("only %d batches took the fast way", written)
	}
}

func FuzzAppendBatch(f *testing.F) {
	random := rand.New(rand.NewPCG(9, 2))
	for range 8 {
		f.Add(randomBatch(f, random))
	}
	f.Fuzz(func(t *testing.T, buf []byte) { agree(t, buf, slices.Repeat([]Column{{true, true}}, 3)) })
}

func FuzzAppendText(f *testing.F) {
	f.Add("twelve bytes\\ then a\ttab, a\nline, a\rreturn and \x00\x0b\xff\x8d")
	f.Fuzz(func(t *testing.T, text string) {
		if got, want := string(AppendText(nil, []byte(text))), escaper.Replace(text); got != want {
			t.Fatalf("%q became %q, want %q", text, got, want)
		}
	})
}
