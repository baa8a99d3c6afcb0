package logging

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
)

func FuzzLines(f *testing.F) {
	for _, seed := range []string{"a\nb\r\x1b[2J\xff", "{\n\t\"a\": \"\x7f\u009b\u202e\u2028\xff\"}", strings.Repeat("é\n", maxText)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if line := OneLine(text); !IsPlain(line) || strings.ContainsAny(line, "\n\r\x1b") || len(line) > maxText+len("...") {
			t.Errorf("OneLine gave %d bytes: %.99q", len(line), line)
		}
		var before, after any
		line := JSONLine(text)
		if !IsPlain(line) || json.Unmarshal([]byte(text), &before) == nil && (json.Unmarshal([]byte(line), &after) != nil || !reflect.DeepEqual(before, after)) {
			t.Errorf("JSONLine made %.99q of %.99q", line, text)
		}
	})
}
