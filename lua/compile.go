package lua

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	glua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
	"github.com/yuin/gopher-lua/parse"
)

// script is a compiled script, with what its text rules out.
type script struct {
	body *glua.LFunction
	// keepsRows is set if the script could hold on to before or after past the end of a row.
	keepsRows bool
	// setsRowGlobals is set if it could assign one of the row's five globals.
	setsRowGlobals bool
}

func (m *machine) compile(source string) (*script, error) {
	prepared, line, err := prepare(source)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w", m.name, line, err)
	}
	tree, err := parse.Parse(strings.NewReader(prepared), m.name)
	if e, ok := errors.AsType[*parse.Error](err); ok {
		return nil, m.syntaxError(e, prepared)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", m.name, err)
	}

	// The first pass only learns how each local is used, which the second needs at its declaration.
	r := &rewriter{machine: m, operators: m.operators(), places: map[constantKey]int{}, visible: map[string][]*local{}}
	r.block(tree)
	r.declared, r.imagesFixed = 0, !r.script.setsRowGlobals
	tree = r.block(tree)
	if r.tooDeepAt > 0 {
		return nil, fmt.Errorf("%s:%d: the code is nested more than %d deep; split it up, or use a table", m.name, r.tooDeepAt, maxNesting)
	}

	proto, err := glua.Compile(tree, m.name)
	if e, ok := errors.AsType[*glua.CompileError](err); ok {
		return nil, fmt.Errorf("%s:%d: %s", m.name, max(1, e.Line), e.Message)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", m.name, err)
	}
	r.fillConstants(proto)
	r.script.body = m.state.NewFunctionFromProto(proto)
	return &r.script, nil
}

func (m *machine) syntaxError(e *parse.Error, source string) error {
	if e.Pos.Line == parse.EOF {
		last := 1 + strings.Count(strings.TrimRight(source, spaces), "\n")
		return fmt.Errorf("%s:%d: the script ends too soon; an end, a bracket or a value is missing", m.name, last)
	}
	return fmt.Errorf("%s:%d: syntax error near '%s'", m.name, e.Pos.Line, clip(e.Token, 60))
}

// constantKey names an operator, a number, or the reading or writing of a column.
type constantKey struct {
	operator string
	number   value
	access   columnAccess
}

// constant stands for any value in the rewritten tree, where every number is an index into
// r.constants. So operators cost no look-up, and no script can reach or replace them.
func (r *rewriter) constant(key constantKey, at ast.PositionHolder) ast.Expr {
	place, ok := r.places[key]
	if !ok {
		v := key.number
		if key.operator != "" {
			v = r.machine.state.NewFunction(r.operators[key.operator])
		} else if key.access.column != "" {
			v = r.machine.state.NewFunction(r.machine.accessor(key.access))
		}
		place, r.constants = len(r.constants), append(r.constants, v)
		r.places[key] = place
	}
	return placed(&ast.NumberExpr{Value: strconv.Itoa(place)}, at)
}

func (r *rewriter) fillConstants(proto *glua.FunctionProto) {
	// Lua 5.1's "arg" table would be built on every call.
	proto.IsVarArg &^= glua.VarArgNeedsArg
	for i, c := range proto.Constants {
		if place, ok := c.(glua.LNumber); ok {
			proto.Constants[i] = r.constants[int(place)]
		}
	}
	for _, inner := range proto.FunctionPrototypes {
		r.fillConstants(inner)
	}
}
