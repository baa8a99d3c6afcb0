package logging

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxText leaves room for a precheck's advice on hundreds of tables.
const maxText = 64 << 10

// Cut bounds a message that may hold a plugin's text.
func Cut(text string) string { return CutAt(text, maxText) }

// CutAt ends a text of more than most bytes with "...".
func CutAt(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}

// unfit is true for what breaks a line, or drives a terminal.
func unfit(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Zl, unicode.Zp, unicode.Bidi_Control)
}

// IsPlain reports whether a text has nothing to escape.
func IsPlain(text string) bool { return utf8.ValidString(text) && !strings.ContainsFunc(text, unfit) }

// OneLine escapes line breaks and terminal controls, so that data cannot pass for a line of ours.
// It cuts as [Cut] does.
func OneLine(text string) string {
	return Cut(escape(text[:min(len(text), maxText+utf8.UTFMax)], func(_ rune, char string) string {
		quoted := strconv.QuoteToASCII(char)
		return quoted[1 : len(quoted)-1]
	}))
}

// JSONLine is [OneLine] for JSON, which keeps its meaning and is never cut.
func JSONLine(text string) string {
	return escape(text, func(r rune, _ string) string {
		if r == '\n' || r == '\r' || r == '\t' { // JSON has these only between its tokens
			return " "
		}
		return fmt.Sprintf(`\u%04x`, r)
	})
}

func escape(text string, spell func(r rune, char string) string) string {
	if IsPlain(text) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || unfit(r) {
			out.WriteString(spell(r, text[:size]))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}
