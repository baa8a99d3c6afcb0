package postgres

import (
	"slices"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func quoteTable(t sdk.TableName) string { return quoteName(t.Schema) + "." + quoteName(t.Name) }

func quoteNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quoteName(name)
	}
	return strings.Join(quoted, ", ")
}

var escapes = strings.NewReplacer(`\`, `\\`, `'`, `''`, "\n", `\n`, "\r", `\r`)

// quoteText quotes text on one line. It means the same whatever standard_conforming_strings is.
func quoteText(text string) string {
	if strings.ContainsAny(text, "\\\n\r") {
		return "E'" + escapes.Replace(text) + "'"
	}
	return plainLiteral(text)
}

func plainLiteral(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// dollarQuote quotes text without changing a byte of it.
func dollarQuote(text string) string {
	tag := "$$"
	for strings.Index(text+tag, tag) < len(text) {
		tag = "$x" + tag[1:]
	}
	return tag + text + tag
}

func appendHex(out, data []byte) []byte {
	const digits = "0123456789abcdef"
	at := len(out)
	out = slices.Grow(out, 2*len(data))[:at+2*len(data)]
	for i, b := range data {
		out[at+2*i], out[at+2*i+1] = digits[b>>4], digits[b&15]
	}
	return out
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// textArray is SQL for an array of texts.
func textArray(values []string) string {
	var out strings.Builder
	for _, v := range values {
		out.WriteString(`,"`)
		out.WriteString(arrayEscapes.Replace(v))
		out.WriteByte('"')
	}
	return quoteText("{"+strings.TrimPrefix(out.String(), ",")+"}") + "::text[]"
}
