package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/gomodule/redigo/redis"

	"github.com/caisson-dts/caisson/sdk"
)

// MakeTestTable has nothing to make. The role is here so that the kit removes its hashes.
func (s *sink) MakeTestTable(_ context.Context, table sdk.TableDesign) error {
	if len(table.Primary) == 0 {
		return errKeyless(table.Table)
	}
	return nil
}

func (s *sink) DropTestTable(_ context.Context, table sdk.TableName) error {
	var failure error
	err := s.scan(table, func(keys []string) bool {
		_, failure = s.conn.Do("DEL", redis.Args{}.AddFlat(keys)...)
		return failure == nil
	})
	return cmp.Or(err, explain(failure, sdk.RetryUnknown))
}

func (s *sink) DumpTestRows(_ context.Context, shape *sdk.Shape, out *sdk.BatchWriter) error {
	var keys []string
	if err := s.scan(shape.Table, func(some []string) bool {
		keys = append(keys, some...)
		return true
	}); err != nil {
		return err
	}
	slices.Sort(keys)
	keys = slices.Compact(keys)
	for _, key := range keys {
		if err := s.conn.Send("HGETALL", key); err != nil {
			return explain(err, sdk.RetrySafe)
		}
	}
	hashes, err := s.conn.Do("") // flushes, and reads every answer
	if err != nil || len(keys) == 0 {
		return explain(err, sdk.RetrySafe)
	}
	for _, hash := range hashes.([]any) {
		fields, err := redis.StringMap(hash, nil)
		if err != nil {
			return explain(err, sdk.RetrySafe)
		}
		out.BeginInsert(shape)
		for _, column := range shape.Columns {
			if value, ok := fields[column.Name]; ok {
				out.Cell(sdk.Value, []byte(value))
			} else {
				out.Cell(sdk.Null, nil)
			}
		}
		out.EndRow()
	}
	return nil
}
