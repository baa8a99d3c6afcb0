package abi_test

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/caisson-dts/caisson/sdk"
	"github.com/caisson-dts/caisson/sdk/abi"
)

// messages returns the type of every head, and of all that is in one, by name.
func messages() map[string]reflect.Type {
	all := map[string]reflect.Type{}
	var add func(reflect.Type)
	add = func(typ reflect.Type) {
		switch kind := typ.Kind(); {
		case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
			add(typ.Elem())
		case kind == reflect.Struct && all[typ.Name()] == nil:
			all[typ.Name()] = typ
			for _, f := range fieldsOf(typ) {
				add(f.Type)
			}
		}
	}
	for _, head := range []any{
		sdk.Error{}, sdk.Info{}, sdk.Config{}, sdk.Listing{}, sdk.Scope{}, sdk.Catalog{}, sdk.SnapshotRequest{}, sdk.Snapshot{},
		sdk.PlanRequest{}, sdk.ReadPlan{}, sdk.ReadRequest{}, sdk.PrepareRequest{}, sdk.WritePlan{}, sdk.WriteOptions{}, sdk.WriteResult{},
		abi.Pairs{}, abi.Renderings{}, abi.Statement{}, abi.BatchBounds{}, abi.Progress{}, abi.Verdicts{}, abi.Relations{}, abi.Counters{},
		sdk.Stream{}, sdk.StreamStart{}, abi.ChangeBounds{}, sdk.ChangeProgress{}, sdk.Position{}, sdk.TendRequest{}, sdk.StreamHead{},
		sdk.StateRef{}, abi.Entries{}, sdk.StateChange{}, abi.Locks{}, abi.Locked{}, sdk.PrecheckRequest{}, abi.Findings{},
		abi.RowVerdicts{}, sdk.SpellRequest{}, sdk.RenderOptions{}, sdk.Statements{}, sdk.Design{}, sdk.Translation{}, sdk.Mark{},
	} {
		add(reflect.TypeOf(head))
	}
	return all
}

// fieldsOf returns a message's fields by their names in JSON.
func fieldsOf(typ reflect.Type) map[string]reflect.StructField {
	fields := map[string]reflect.StructField{}
	for _, f := range reflect.VisibleFields(typ) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "-" && !f.Anonymous {
			fields[name] = f
		}
	}
	return fields
}

// spell names a type as the page does.
func spell(typ reflect.Type) string {
	switch kind := typ.Kind(); {
	case typ == reflect.TypeFor[json.RawMessage]():
		return "JSON"
	case typ == reflect.TypeFor[[]byte]():
		return "base64"
	case kind == reflect.Pointer:
		return spell(typ.Elem())
	case kind == reflect.Slice:
		return "[" + spell(typ.Elem()) + "]"
	case kind == reflect.Map:
		return "{" + spell(typ.Elem()) + "}"
	case kind == reflect.Struct:
		return typ.Name()
	default:
		return strings.TrimSuffix(kind.String(), "64")
	}
}
