package structure

import (
	"strings"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/sdk"
)

// describe tells a person what is wrong with an object, in a heading and a line for each difference.
func describe(e *entry) []string {
	switch e.Outcome {
	case sdk.Missing:
		return []string{"missing in the target: " + e.key}
	case sdk.Extra:
		return []string{"only in the target: " + e.key}
	default:
	}
	lines := []string{"different: " + e.key}
	for _, d := range e.Differences {
		lines = append(lines, "    "+describeDifference(d))
	}
	return lines
}

func describeDifference(d sdk.Difference) string {
	what := strings.TrimSpace(d.Part + " " + d.Attr)
	switch {
	case d.Attr == "" && d.Have == nil:
		return what + ": missing in the target"
	case d.Attr == "" && d.Want == nil:
		return what + ": only in the target"
	}
	want, have := "(none)", "(none)"
	if d.Want != nil {
		want = *d.Want
	}
	if d.Have != nil {
		have = *d.Have
	}
	want, have = excerpts(want, have)
	return what + ": source " + want + ", target " + have
}

// excerpts cuts two long texts down to where they part.
func excerpts(a, b string) (string, string) {
	const lead, most = 20, 80
	same := 0
	for same < len(a) && same < len(b) && a[same] == b[same] {
		same++
	}
	from := 0
	if len(a) > most || len(b) > most {
		from = max(0, same-lead)
	}
	cut := func(text string) string {
		start, end := from, min(len(text), from+most)
		for start > 0 && !utf8.RuneStart(text[start]) {
			start--
		}
		out := strings.ToValidUTF8(text[start:end], "")
		if start > 0 {
			out = "..." + out
		}
		if end < len(text) {
			out += "..."
		}
		if out == "" {
			return `""`
		}
		return out
	}
	return cut(a), cut(b)
}
