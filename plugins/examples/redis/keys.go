package main

import (
	"strings"

	"github.com/gomodule/redigo/redis"

	"github.com/caisson-dts/caisson/sdk"
)

var (
	// escapePart keeps the key ("a:b", "c") apart from ("a", "b:c").
	escapePart = strings.NewReplacer("%", "%25", ":", "%3A").Replace
	escapeGlob = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace
)

func (s *sink) tableKey(table sdk.TableName) string {
	return s.prefix + escapePart(table.Schema) + ":" + escapePart(table.Name)
}

func errKeyless(table sdk.TableName) error {
	return sdk.Errorf(sdk.CodeUnsupported, "table %s has no key to name its hashes by; give it a primary key, or leave it out with [filter] ignore_tbs", table)
}

// rowKey names the hash of an image. A cell that the image does not give is taken from earlier.
func (s *sink) rowKey(row *sdk.Row, image, earlier []sdk.Cell) (string, error) {
	if len(row.Shape.Key) == 0 {
		return "", errKeyless(row.Shape.Table)
	}
	key := s.tableKey(row.Shape.Table)
	for _, place := range row.Shape.Key {
		cell := image[place]
		if !cell.Kind.Given() && len(earlier) > 0 {
			cell = earlier[place]
		}
		if cell.Kind != sdk.Value && cell.Kind != sdk.Text {
			return "", errCell(row, place, "is part of the key, and is NULL, missing or not UTF-8; give it a value")
		}
		key += ":" + escapePart(string(cell.Data))
	}
	return key, nil
}

func errCell(row *sdk.Row, place int, what string) error {
	return sdk.Errorf(sdk.CodeData, "column %s of %s, in the row %s, %s", row.Shape.Columns[place].Name, row.Shape.Table, row.KeyString(), what)
}

// scan gives visit the keys of a table's hashes, some at a time and perhaps twice, while it returns true.
func (s *sink) scan(table sdk.TableName, visit func(keys []string) bool) error {
	pattern := escapeGlob(s.tableKey(table)) + ":*"
	for cursor := "0"; ; {
		var keys []string
		reply, err := redis.Values(s.conn.Do("SCAN", cursor, "MATCH", pattern, "COUNT", 1000, "TYPE", "hash"))
		if err == nil {
			_, err = redis.Scan(reply, &cursor, &keys)
		}
		if err != nil || len(keys) > 0 && !visit(keys) || cursor == "0" {
			return explain(err, sdk.RetrySafe)
		}
	}
}
