package mysql

import (
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"github.com/caisson-dts/caisson/sdk"
)

func quoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func quoteTable(t sdk.TableName) string { return quoteName(t.Schema) + "." + quoteName(t.Name) }

// quoteText makes a string literal that stays on one line.
func quoteText(text string) string { return string(appendQuoted(nil, []byte(text))) }

func quoteBytes(data string) string { return "x'" + hex.EncodeToString([]byte(data)) + "'" }

func appendQuoted(dst, data []byte) []byte {
	dst = append(dst, '\'')
	start := 0
	for i, c := range data {
		if escape := literalEscapes[c]; escape != "" {
			dst = append(append(dst, data[start:i]...), escape...)
			start = i + 1
		}
	}
	return append(append(dst, data[start:]...), '\'')
}

var literalEscapes = [256]string{0: `\0`, '\n': `\n`, '\r': `\r`, 0x1a: `\Z`, '\\': `\\`, '\'': `''`}

// unescape undoes backslash escapes and, unless quote is zero, doubled quotes.
func unescape(text string, quote byte) string {
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case i+1 == len(text):
		case c == '\\':
			i++
			c = text[i]
			if at := strings.IndexByte("0nrZtb", c); at >= 0 {
				c = "\x00\n\r\x1a\t\b"[at]
			} else if c == '%' || c == '_' {
				out = append(out, '\\')
			}
		case quote != 0 && c == quote && text[i+1] == quote:
			i++
		}
		out = append(out, c)
	}
	return string(out)
}

func joinMap[T any](items []T, text func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = text(item)
	}
	return strings.Join(parts, ", ")
}

// quoteValue is quoteText for what may not be UTF-8.
func quoteValue(data string) string {
	if utf8.ValidString(data) {
		return quoteText(data)
	}
	return quoteBytes(data)
}
