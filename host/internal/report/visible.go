package report

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/host/internal/logging"
)

// unseen is true for what a browser shows as nothing or as a plain space, or that reorders its line.
func unseen(r rune) bool {
	return r > unicode.MaxASCII && (!unicode.IsPrint(r) || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)) || r != '\t' && unicode.IsControl(r)
}

// piece is a run of text, or one character that is unseen and its escape.
type piece struct{ Text, Escape string }

// pieces lets SQL show its escapes, and still be copied as it is.
func pieces(text string) (all []piece) {
	for at := strings.IndexFunc(text, unseen); at >= 0; at = strings.IndexFunc(text, unseen) {
		r, size := utf8.DecodeRuneInString(text[at:])
		all, text = append(all, piece{Text: text[:at]}, piece{text[at : at+size], fmt.Sprintf(`\u%04x`, r)}), text[at+size:]
	}
	return append(all, piece{Text: text})
}

// visible puts a text on one line, with escapes for what could not be seen.
func visible(text string) string {
	var out strings.Builder
	for _, p := range pieces(logging.OneLine(text)) {
		out.WriteString(cmp.Or(p.Escape, p.Text))
	}
	return out.String()
}
