package preview

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/caisson-dts/caisson/host/internal/logging"
	"github.com/caisson-dts/caisson/sdk"
)

// plain is short, as every line of a row is padded to its longest name.
func plain(text string) string { return logging.OneLine(logging.CutAt(text, 1<<10)) }

// heading quotes a name that is not just words and dots, as it starts a line.
func heading(table sdk.TableName) string {
	name := table.String()
	if strings.ContainsFunc(name, func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N) && !strings.ContainsRune("._-$", r) }) {
		return strconv.Quote(name)
	}
	return name
}

// printf leaves errors to the flush.
func (p *previewer) printf(format string, args ...any) { _, _ = fmt.Fprintf(p.out, format, args...) }

// compare prints a row as it was read, and what the transforms made of it, if anything.
func (p *previewer) compare(read, routed, result *sdk.Row) {
	fate, made := "filtered out", map[string]string{}
	var names []string
	if result != nil {
		image := result.After
		if result.Op == sdk.Delete {
			image = result.Before
		}
		for i, c := range result.Shape.Columns {
			if image[i].Kind != sdk.Absent {
				made[c.Name], names = show(c, image[i]), append(names, c.Name)
			}
		}
		fate = result.Op.String() + map[sdk.Op]string{sdk.Insert: " into ", sdk.Update: " of ", sdk.Delete: " from "}[result.Op] + result.Shape.Table.String()
	}
	p.printf("%s\n", plain(fmt.Sprintf("%s, %s: %s", heading(read.Shape.Table), read.KeyString(), fate)))
	for i, c := range routed.Shape.Columns {
		was := show(c, routed.After[i])
		switch now, kept := made[c.Name]; {
		case result == nil || now == was && sameCell(routed.After[i], result, c.Name):
			p.printf("    %s\t%s\n", plain(c.Name), was)
		case kept:
			p.printf("  * %s\t%s -> %s\n", plain(c.Name), was, now)
		default:
			p.printf("  - %s\t%s\n", plain(c.Name), was)
		}
		names = slices.DeleteFunc(names, func(name string) bool { return name == c.Name })
	}
	for _, name := range names {
		p.printf("  + %s\t%s\n", plain(name), made[name])
	}
	p.printf("\n")
}

// sameCell looks at the whole of a value, of which only the start is shown.
func sameCell(was sdk.Cell, result *sdk.Row, name string) bool {
	at := slices.IndexFunc(result.Shape.Columns, func(c sdk.Column) bool { return c.Name == name })
	return result.Op == sdk.Delete || string(result.After[at].Data) == string(was.Data)
}

func show(c sdk.Column, cell sdk.Cell) string {
	const most = 60
	data, more := cell.Data, ""
	if len(data) > most {
		data, more = data[:most], fmt.Sprintf("... (%d bytes)", len(cell.Data))
	}
	switch {
	case cell.Kind == sdk.Null:
		return "NULL"
	case cell.Kind == sdk.Raw || c.Type == sdk.TypeBytes && cell.Kind == sdk.Value:
		return "0x" + hex.EncodeToString(data) + more
	case cell.Kind == sdk.Value && c.Type == sdk.TypeBool:
		return strconv.FormatBool(string(data) == "1")
	case cell.Kind == sdk.Value && (c.Type == sdk.TypeInt || c.Type == sdk.TypeFloat):
		return plain(string(data))
	case more != "":
		return strconv.Quote(strings.ToValidUTF8(string(data), "")) + more
	}
	return strconv.Quote(string(data))
}
