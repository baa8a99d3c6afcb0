package abi_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/caisson-dts/caisson/sdk"
)

// Each folder of testdata has what a minor version added. Its files never change.
func eachFrozen(t *testing.T, pattern string, test func(t *testing.T, text string)) {
	names, _ := filepath.Glob("testdata/1.*/" + pattern)
	if len(names) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) { test(t, read(t, name)) })
	}
}

// names lists each call, word, number and field, with what it is bound to in Go.
func names(t *testing.T) []string {
	source := read(t, "../*.go")
	all := slices.Concat(
		found(`(Op) = "([\w.]+)" +// (.+)$`, read(t, "abi.go")),
		found(`^\t(Status\w+) += (\d)`, read(t, "abi.go")),
		found(`^\t(\w+) +(Role|Code|Type|Group|Outcome|Retry|TLSUse|SettingType|Oddity|DefaultKind) = ("\w*")`, source),
	)
	all = append(all, fmt.Sprint("Level ", []sdk.Level{sdk.LevelDebug, sdk.LevelInfo, sdk.LevelWarn, sdk.LevelError}),
		fmt.Sprint("Phase ", []sdk.Phase{sdk.PhaseRemove, sdk.PhaseCreate, sdk.PhaseIndex, sdk.PhaseLink, sdk.PhaseDrop}))
	for message, typ := range messages() {
		for name, f := range fieldsOf(typ) {
			optional := ""
			if f.Type.Kind() == reflect.Pointer {
				optional = "?"
			}
			all = append(all, fmt.Sprintf("%s.%s %s%s %s", message, name, spell(f.Type), optional, f.Name))
		}
	}
	return all
}

func TestFrozenNamesRemain(t *testing.T) {
	now := names(t)
	eachFrozen(t, "names.txt", func(t *testing.T, text string) {
		for name := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
			if !slices.Contains(now, name) {
				t.Errorf("renamed, retyped or removed: %s", name)
			}
		}
	})
}

func decode(t *testing.T, text []byte, into any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		t.Fatalf("%.80s: %v", text, err)
	}
}

// keeps reports whether now has all that was has. Its objects may have more.
func keeps(now, was any) bool {
	switch was := was.(type) {
	case map[string]any:
		object, ok := now.(map[string]any)
		for name, value := range was {
			ok = ok && keeps(object[name], value)
		}
		return ok
	case []any:
		array, ok := now.([]any)
		return ok && slices.EqualFunc(array, was, keeps)
	default:
		return now == was
	}
}

// wantKept checks that a decoded message has lost nothing of its frozen text.
func wantKept(t *testing.T, message any, frozen []byte) {
	t.Helper()
	again, err := json.Marshal(message)
	if err != nil {
		t.Fatal(err)
	}
	var was, now any
	decode(t, frozen, &was)
	if decode(t, again, &now); !keeps(now, was) {
		t.Errorf("%T was\n%s\nand is now\n%s", message, frozen, again)
	}
}

func TestFrozenMessagesDecode(t *testing.T) {
	types := messages()
	eachFrozen(t, "messages.json", func(t *testing.T, text string) {
		var frozen map[string]json.RawMessage
		decode(t, []byte(text), &frozen)
		for name, encoded := range frozen {
			if types[name] == nil {
				t.Fatalf("the message %s is gone", name)
			}
			message := reflect.New(types[name]).Interface()
			decode(t, encoded, message)
			wantKept(t, message, encoded)
		}
	})
}

func describeRow(row *sdk.Row) string {
	ops := map[sdk.Op]string{sdk.Insert: "insert", sdk.Update: "update", sdk.Delete: "delete"}
	kinds := map[sdk.Kind]string{sdk.Value: "value", sdk.Null: "null", sdk.Text: "text", sdk.Absent: "absent", sdk.Unchanged: "unchanged", sdk.Raw: "raw"}
	var marks []string
	for i, mark := range []sdk.Marks{sdk.FirstInTransaction, sdk.LastInTransaction, sdk.Cascades, sdk.Replayed} {
		if row.Marks&mark != 0 {
			marks = append(marks, []string{"first", "last", "cascades", "replayed"}[i])
		}
	}
	image := func(cells []sdk.Cell) (all []string) {
		for _, cell := range cells {
			all = append(all, fmt.Sprintf("%s:%x", kinds[cell.Kind], cell.Data))
		}
		return all
	}
	return fmt.Sprintln(ops[row.Op], row.Shape.Table.Name, marks, image(row.Before), image(row.After))
}

// A .batch file says what its rows are. After "--" come, in hex, a line for the header,
// each row, the format and each shape.
func TestFrozenBatchesDecodeAndEncode(t *testing.T) {
	eachFrozen(t, "*.batch", func(t *testing.T, text string) {
		want, listing, _ := strings.Cut(text, "--\n")
		lines := strings.Fields(listing)
		frozen, err := hex.DecodeString(strings.Join(lines, ""))
		var in sdk.Batch
		if err == nil {
			err = in.Reset(frozen)
		}
		if err != nil {
			t.Fatal(err)
		}
		var out sdk.BatchWriter
		out.Reset(0, 0)
		got := ""
		format, data := in.Opaque()
		if format != "" {
			got = fmt.Sprintf("%d rows of %s in %s: %x\n", in.Len(), in.Shapes()[0].Table.Name, format, data)
			out.AddOpaque(in.Shapes()[0], format, in.Len(), data)
		}
		for format == "" && in.Next() {
			got += describeRow(in.Row())
			out.Add(in.Row())
		}
		if got != want || in.Err() != nil {
			t.Errorf("want\n%sgot\n%s%v", want, got, in.Err())
		}
		for i, shape := range in.Shapes() {
			encoded, _ := hex.DecodeString(lines[len(lines)-len(in.Shapes())+i])
			wantKept(t, shape, encoded[4:])
		}
		// The shapes, which come last, may gain fields.
		fixed := frozen[:12+int(binary.LittleEndian.Uint32(frozen[4:]))+len(format)]
		if written, err := out.Finish(); err != nil || !bytes.HasPrefix(written, fixed) {
			t.Errorf("want the batch to start with\n%x\ngot\n%x (%v)", fixed, written, err)
		}
	})
}
