// Package lua is the built-in Lua processor: a transform that runs a script on every row.
//
// gopher-lua runs the script, but it is Lua 5.1, has only doubles, and is loose with strings. So
// the script's syntax tree is rewritten to call this package's operators, which know exact
// integers and NULL, and the standard library is this package's own. docs/lua.md is the manual.
package lua

import (
	"context"
	"errors"
	"fmt"
	"strings"

	glua "github.com/yuin/gopher-lua"

	"github.com/caisson-dts/caisson/sdk"
)

// Plugin returns the processor. Its settings are "script", the source text, and "name", which
// messages call the script by. Open compiles the script; a fault in it is [sdk.CodeConfig].
//
// Transform ends soon after its context is cancelled. It has no limits of its own on time and
// memory, but for the length of one string.
func Plugin() sdk.Plugin {
	return sdk.Plugin{
		Info: sdk.Info{
			Name:    "lua",
			Version: "1.0.0",
			Summary: "runs a Lua script on every row",
			Roles:   []sdk.Role{sdk.RoleTransform},
			Settings: []sdk.Setting{
				{Name: "script", Type: sdk.SettingString, Summary: "the source text", Default: []byte(`""`)},
				{Name: "name", Type: sdk.SettingString, Summary: "the script's name in messages", Default: []byte(`"script"`)},
			},
		},
		Open: open,
	}
}

type processor struct {
	*machine
	script *script

	layouts layouts
	row     rowGlobals // what the globals hold now
	writer  rowWriter
}

var _ sdk.Transformer = (*processor)(nil)

func open(_ context.Context, cfg sdk.Config) (sdk.Instance, error) {
	settings := struct {
		Script string `json:"script"`
		Name   string `json:"name"`
	}{Name: "script"}
	if err := cfg.DecodeSettings(&settings); err != nil {
		return nil, err
	}
	m := newMachine(settings.Name, cfg)
	s, err := m.compile(settings.Script)
	if err != nil {
		m.state.Close()
		return nil, sdk.Errorf(sdk.CodeConfig, "%v", err)
	}
	m.before, m.after = new(image), new(image)
	return &processor{machine: m, script: s}, nil
}

func (p *processor) Close() error {
	p.state.Close()
	return nil
}

func (p *processor) Transform(ctx context.Context, in *sdk.Batch, out *sdk.BatchWriter) error {
	if ctx.Done() != nil {
		p.state.SetContext(ctx)
		defer p.state.RemoveContext()
	}
	// One protected call covers the batch, as it costs more than a short script.
	var err error
	p.state.Push(p.state.NewFunction(func(*state) int {
		for err == nil && in.Next() {
			err = p.transformRow(in, out)
		}
		return 0
	}))
	if raised := p.state.PCall(0, 0, nil); raised != nil {
		err = p.explain(raised)
	}
	if err == nil {
		return in.Err()
	}
	row := in.Row()
	if ctx.Err() != nil {
		return fmt.Errorf("%s was stopped (table %s, row %s): %w", p.name, row.Shape.Table, row.KeyString(), context.Cause(ctx))
	}
	return sdk.Errorf(sdk.CodeData, "%v (table %s, row %s)", err, row.Shape.Table, row.KeyString())
}

// explain turns what the script raised into a message that starts with a file and a line.
func (p *processor) explain(raised error) error {
	message := raised.Error()
	if e, ok := errors.AsType[*glua.ApiError](raised); ok {
		message = describe(e.Object)
	}
	if !strings.HasPrefix(message, p.name+":") {
		place := p.name + ":"
		if p.raisedAt != "" {
			place = p.raisedAt
		}
		message = place + " " + message
	}
	return errors.New(clip(message, 2000))
}

var rowTypes = [...]value{sdk.Insert: str("insert"), sdk.Update: str("update"), sdk.Delete: str("delete")}

// rowGlobals are the five globals that hold a row.
type rowGlobals struct{ schema, table, rowType, before, after value }

func (p *processor) transformRow(in *sdk.Batch, out *sdk.BatchWriter) error {
	row := in.Row()
	lay := p.layouts.of(row.Shape)
	before, after := row.Before, row.After
	if p.script.keepsRows {
		p.before, p.after = new(image), new(image)
		before, after = cloneCells(before), cloneCells(after)
	}
	p.before.reset(lay, before, nil)
	p.after.reset(lay, after, before)

	given := rowGlobals{lay.schema, lay.table, rowTypes[row.Op], p.before, p.after}
	p.setRow(given)
	p.state.Push(p.script.body)
	p.state.Call(0, 0)
	if p.script.setsRowGlobals {
		g := p.globals
		p.row = rowGlobals{g.RawGetString("schema"), g.RawGetString("tb"), g.RawGetString("row_type"), g.RawGetString("before"), g.RawGetString("after")}
		if p.row != given {
			return p.write(row, lay, out)
		}
	}
	if p.after.edited && row.Op != sdk.Delete || p.before.edited && row.Op != sdk.Insert {
		return p.write(row, lay, out)
	}
	out.Pass(in)
	return nil
}

// setRow stores only the globals that differ from the last row's.
func (p *processor) setRow(to rowGlobals) {
	set := func(name string, held *value, v value) {
		if *held != v {
			*held = v
			p.globals.RawSetString(name, v)
		}
	}
	set("schema", &p.row.schema, to.schema)
	set("tb", &p.row.table, to.table)
	set("row_type", &p.row.rowType, to.rowType)
	set("before", &p.row.before, to.before)
	set("after", &p.row.after, to.after)
}
