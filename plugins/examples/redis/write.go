package main

import (
	"context"
	_ "embed"

	"github.com/gomodule/redigo/redis"

	"github.com/caisson-dts/caisson/sdk"
)

//go:embed write.lua
var writeScript string

func (s *sink) PrepareWrite(_ context.Context, req sdk.PrepareRequest) (sdk.WritePlan, error) {
	if len(req.Shape.Columns) > 0 && len(req.Shape.Key) == 0 {
		return sdk.WritePlan{}, errKeyless(req.Shape.Table)
	}
	plan := sdk.WritePlan{Empty: true}
	err := s.scan(req.Shape.Table, func([]string) bool {
		plan.Empty = false
		return false
	})
	return plan, err
}

func (s *sink) Write(_ context.Context, rows *sdk.Batch, opts sdk.WriteOptions) (sdk.WriteResult, error) {
	call := scriptCall{args: []any{opts.Replace}}
	for rows.Next() {
		if err := s.add(&call, rows.Row()); err != nil {
			return sdk.WriteResult{}, err
		}
	}
	if err := rows.Err(); err != nil {
		return sdk.WriteResult{}, err
	}
	reply, err := s.run(call)
	if err != nil {
		return sdk.WriteResult{}, err
	}
	result := sdk.WriteResult{Rows: rows.Len()}
	var clash int
	var key, holds string
	if _, err := redis.Scan(reply, &result.Replaced, &result.Unmatched, &clash, &key, &holds); err != nil {
		return sdk.WriteResult{}, err
	}
	if clash > 0 {
		return sdk.WriteResult{}, errClash(rows, clash, key, holds)
	}
	return result, nil
}

// scriptCall is the KEYS and ARGV that write.lua describes.
type scriptCall struct{ keys, args []any }

func (s *sink) add(call *scriptCall, row *sdk.Row) error {
	if row.Op != sdk.Insert {
		key, err := s.rowKey(row, row.Before, nil)
		if err != nil {
			return err
		}
		call.keys = append(call.keys, key)
	}
	var sets, removals []any
	if row.Op != sdk.Delete {
		key, err := s.rowKey(row, row.After, row.Before)
		if err != nil {
			return err
		}
		call.keys = append(call.keys, key)
		for place, cell := range row.After {
			switch name := row.Shape.Columns[place].Name; {
			case cell.Kind == sdk.Value || cell.Kind == sdk.Text:
				sets = append(sets, name, cell.Data)
			case cell.Kind == sdk.Raw:
				return errCell(row, place, "is not UTF-8, and a hash cannot say what it is instead; mend the value, or leave the column out")
			case cell.Kind == sdk.Unchanged && row.Op == sdk.Insert:
				return errCell(row, place, "was not sent by the source; have the source log whole rows")
			case cell.Kind == sdk.Null && row.Op == sdk.Update:
				removals = append(removals, name)
			}
		}
	}
	call.args = append(append(append(call.args, int(row.Op), len(sets), len(removals)), sets...), removals...)
	return nil
}

func (s *sink) run(call scriptCall) ([]any, error) {
	// The PING finds a connection that was dropped while idle, when a retry is still safe.
	_, err := s.conn.Do("PING")
	if err == nil {
		err = s.conn.Send("EVAL", append(append([]any{writeScript, len(call.keys)}, call.keys...), call.args...)...)
	}
	if err == nil {
		err = s.conn.Flush()
	}
	if err != nil {
		return nil, explain(err, sdk.RetrySafe) // Redis runs no command that it has only a part of
	}
	reply, err := redis.Values(s.conn.Receive())
	return reply, explain(err, sdk.RetryUnknown)
}

// errClash reports that the key of the nth row is taken by a value of the type holds.
func errClash(rows *sdk.Batch, n int, key, holds string) error {
	rows.Rewind()
	for range n {
		rows.Next()
	}
	row, fix := rows.Row(), "delete it"
	if holds != "hash" {
		fix += ", or choose another prefix"
	} else if row.Op == sdk.Insert {
		fix += ", or set [sinker] replace = true"
	}
	return sdk.Errorf(sdk.CodeConflict, "the %s of %s in %s meets the %s %.200q; %s", row.Op, row.KeyString(), row.Shape.Table, holds, key, fix)
}
