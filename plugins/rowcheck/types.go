package rowcheck

import (
	"strings"

	"github.com/caisson-dts/caisson/sdk"
)

var (
	typeNames = map[sdk.Type]string{
		sdk.TypeBool: "Bool", sdk.TypeDecimal: "Decimal", sdk.TypeBytes: "Blob", sdk.TypeTime: "Time",
		sdk.TypeTimestamp: "DateTime", sdk.TypeInstant: "Timestamp", sdk.TypeJSON: "Json2",
	}
	mysqlNames = map[string]string{"date": "Date", "year": "Year", "bit": "Bit", "enum": "Enum2", "set": "Set2"}
)

// typeName is the word that ape-dts's logs have for a value's type.
func typeName(shape *sdk.Shape, at int, cell sdk.Cell) string {
	c := &shape.Columns[at]
	base, _, _ := strings.Cut(c.Native, "(")
	switch {
	case cell.Kind == sdk.Null || cell.Kind == sdk.Absent:
		return "None"
	case cell.Kind == sdk.Raw:
		return "RawString"
	case shape.Engine == "mysql" && mysqlNames[base] != "":
		return mysqlNames[base]
	case typeNames[c.Type] != "":
		return typeNames[c.Type]
	case c.Type == sdk.TypeFloat && c.Size == 32:
		return "Float"
	case c.Type == sdk.TypeFloat:
		return "Double"
	case c.Type != sdk.TypeInt:
		return "String"
	}
	name, sized := map[int]string{8: "Tiny", 16: "Short", 24: "Long", 32: "Long"}[c.Size]
	if !sized {
		name = "LongLong"
	}
	if c.Unsigned {
		return "Unsigned" + name
	}
	return name
}
