package mysql

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

// columnType is a parsed COLUMN_TYPE.
type columnType struct {
	base string
	// sizes are the numbers in parentheses, and labels those of an enum or set.
	sizes              []int
	labels             []string
	unsigned, zerofill bool
	// compressed is MariaDB's column compression.
	compressed bool
}

var intBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

func parseType(text string) columnType {
	words := tokenize(text)
	t := columnType{
		base:       strings.ToLower(words.at(0).text),
		unsigned:   words.find("unsigned") > 0,
		zerofill:   words.find("zerofill") > 0,
		compressed: words.find("compressed") > 0,
	}
	if t.base == "geomcollection" {
		t.base = "geometrycollection"
	}
	inside, _ := words.group()
	if t.hasLabels() {
		t.labels = inside.values()
		return t
	}
	for _, value := range inside.values() {
		size, _ := strconv.Atoi(value)
		t.sizes = append(t.sizes, size)
	}
	// A display width means nothing without ZEROFILL, but for the customary boolean.
	boolean := t.base == "tinyint" && t.size(0) == 1 && !t.unsigned
	if intBits[t.base] > 0 && !t.zerofill && !boolean || t.base == "year" {
		t.sizes = nil
	}
	return t
}

// typeAliases are the other spellings that are worth knowing, and the sizes that are implied.
var (
	typeAliases = map[string]string{
		"integer": "int", "bool": "tinyint(1)", "boolean": "tinyint(1)", "numeric": "decimal", "dec": "decimal", "fixed": "decimal",
		"real": "double", "serial": "bigint unsigned", "character": "char",
	}
	impliedSizes = map[string][]int{"decimal": {10, 0}, "char": {1}, "binary": {1}, "bit": {1}, "vector": {2048}}
)

// declaredType reads the type that a column's definition starts with, as the catalog will print it.
func declaredType(words tokens) (t columnType, arguments, attributes tokens) {
	word := strings.ToLower(words.at(0).text)
	text := cmp.Or(typeAliases[word], word)
	if attributes = words.from(1).skip("PRECISION"); attributes.startsWith("(") {
		arguments, attributes = attributes.group()
		text = parseType(text).base + "(" + arguments.String() + ")"
	}
	for _, flag := range []string{"unsigned", "zerofill", "compressed"} {
		if attributes.find(flag) >= 0 {
			text += " " + flag
		}
	}
	t = parseType(text)
	t.unsigned = t.unsigned || t.zerofill
	if implied := impliedSizes[t.base]; len(t.sizes) < len(implied) {
		t.sizes = append(t.sizes, implied[len(t.sizes):]...)
	}
	if t.size(0) == 0 && (t.base == "time" || t.base == "datetime" || t.base == "timestamp") {
		t.sizes = nil
	}
	return t, arguments, attributes
}

func (t *columnType) hasLabels() bool { return t.base == "enum" || t.base == "set" }

func (t *columnType) size(i int) int {
	if i < len(t.sizes) {
		return t.sizes[i]
	}
	return 0
}

// String spells the type alike for every server.
func (t *columnType) String() string {
	var args []string
	for _, size := range t.sizes {
		args = append(args, strconv.Itoa(size))
	}
	for _, label := range t.labels {
		args = append(args, quoteValue(label))
	}
	text := t.base
	if len(args) > 0 {
		text += "(" + strings.Join(args, ",") + ")"
	}
	if t.unsigned {
		text += " unsigned"
	}
	if t.zerofill {
		text += " zerofill"
	}
	if t.compressed {
		text += " compressed"
	}
	return text
}

func (t *columnType) spatial() bool {
	switch strings.TrimPrefix(t.base, "multi") {
	case "geometry", "geometrycollection", "point", "linestring", "polygon":
		return true
	}
	return false
}

// logical describes the type in the SDK's terms.
func (t *columnType) logical() sdk.Column {
	c := sdk.Column{Type: sdk.TypeOther, Native: t.String(), Unsigned: t.unsigned}
	switch t.base {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		c.Type, c.Size = sdk.TypeInt, intBits[t.base]
	case "bit":
		c.Type, c.Size, c.Unsigned = sdk.TypeInt, t.size(0), true
	case "year":
		c.Type, c.Size = sdk.TypeInt, 16
	case "float":
		c.Type, c.Size = sdk.TypeFloat, 32
	case "double":
		c.Type, c.Size = sdk.TypeFloat, 64
	case "decimal":
		c.Type, c.Size, c.Scale = sdk.TypeDecimal, t.size(0), t.size(1)
	case "char", "varchar", "tinytext", "text", "mediumtext", "longtext", "enum", "set":
		c.Type, c.Size, c.Padded = sdk.TypeText, t.size(0), t.base == "char"
	case "binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		c.Type, c.Size = sdk.TypeBytes, t.size(0)
	case "vector":
		c.Type, c.Size = sdk.TypeBytes, 4*t.size(0)
	case "date":
		c.Type = sdk.TypeDate
	case "time":
		c.Type, c.Scale = sdk.TypeTime, t.size(0)
	case "datetime":
		c.Type, c.Scale = sdk.TypeTimestamp, t.size(0)
	case "timestamp":
		c.Type, c.Scale = sdk.TypeInstant, t.size(0)
	case "json":
		c.Type = sdk.TypeJSON
	case "uuid":
		c.Type = sdk.TypeUUID
	default:
		if t.spatial() {
			c.Type = sdk.TypeBytes
		}
	}
	return c
}

// modernName spells the charset utf8, or one of its collations, as newer servers do.
func modernName(name string) string {
	if name == "utf8" || strings.HasPrefix(name, "utf8_") {
		return "utf8mb3" + name[len("utf8"):]
	}
	return name
}

func charsetOf(collation string) string {
	charset, _, _ := strings.Cut(collation, "_")
	return charset
}

// isUTF8 also holds for a column without a charset, whose text is taken as it comes.
func isUTF8(charset string) bool {
	return charset == "utf8mb4" || charset == "utf8mb3" || charset == "binary" || charset == ""
}
