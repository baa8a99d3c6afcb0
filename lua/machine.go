package lua

import (
	"strings"

	glua "github.com/yuin/gopher-lua"

	"github.com/caisson-dts/caisson/sdk"
)

type (
	state   = glua.LState
	library = map[string]glua.LGFunction
)

const (
	maxCallDepth = 4000
	maxStack     = 1 << 20
	// maxString applies when the task has no limit for a row.
	maxString = 256 << 20
)

// machine is one interpreter with its globals.
type machine struct {
	state     *state
	globals   *glua.LTable
	name      string
	host      sdk.Host
	maxString int

	before, after *image // of the current row

	raisedAt string // where error was last called
	sawNull  bool   // the left side of an "and" was NULL, see andLeft
}

func newMachine(name string, cfg sdk.Config) *machine {
	l := glua.NewState(glua.Options{
		SkipOpenLibs: true, CallStackSize: maxCallDepth,
		RegistrySize: 4096, RegistryGrowStep: 16384, RegistryMaxSize: maxStack,
	})
	m := &machine{state: l, globals: l.G.Global, name: name, host: cfg.Host, maxString: maxString}
	if cfg.MaxRowBytes > 0 {
		// Room to work on the largest cell in hex or as JSON.
		m.maxString = 4 * cfg.MaxRowBytes
	}
	l.SetFuncs(m.globals, m.baseLibrary())
	l.SetGlobal("_G", m.globals)
	l.SetGlobal("_VERSION", str(glua.LuaVersion))
	l.SetGlobal("NULL", null)
	l.SetGlobal("UNCHANGED", unchanged)
	for name, functions := range map[string]library{
		"string": m.stringLibrary(), "table": m.tableLibrary(), "math": mathLibrary(), "os": osLibrary(),
		"utf8": utf8Library(l), "json": m.jsonLibrary(), "bit": bitLibrary(),
		"bytes": bytesLibrary(), "hex": m.hexLibrary(), "hash": hashLibrary(),
	} {
		l.SetGlobal(name, l.SetFuncs(l.NewTable(), functions))
	}
	setMathConstants(l)
	l.SetField(l.GetGlobal("utf8"), "charpattern", str(utf8CharPattern))
	l.SetField(l.GetGlobal("json"), "null", null)

	methods := l.NewTable()
	methods.RawSetString("__index", l.GetGlobal("string"))
	l.SetMetatable(str(""), methods)
	// gopher-lua keeps one metatable for all the types of values.go.
	l.SetMetatable(null, l.SetFuncs(l.NewTable(), library{"__index": indexImage, "__newindex": assignImage}))
	return m
}

// checkLength stops a string from growing past the limit.
func (m *machine) checkLength(n int) {
	if n > m.maxString {
		m.state.RaiseError("a string would be longer than the limit of %d bytes", m.maxString)
	}
}

// checkStop is for loops that run no Lua code, which gopher-lua would not interrupt.
func checkStop(l *state) {
	if ctx := l.Context(); ctx != nil && ctx.Err() != nil {
		l.RaiseError("%v", ctx.Err())
	}
}

func give(l *state, v value) int {
	l.Push(v)
	return 1
}

func giveAll(l *state, values ...value) int {
	for _, v := range values {
		l.Push(v)
	}
	return len(values)
}

func call(l *state, fn value, args ...value) value {
	l.Push(fn)
	l.Call(giveAll(l, args...), 1)
	result := l.Get(-1)
	l.Pop(1)
	return result
}

// where returns "file:line:" of the function that is so many calls up, or "".
func where(l *state, level int) string {
	if place := l.Where(level); !strings.HasPrefix(place, "[G]") {
		return place
	}
	return ""
}

func wrongArg(l *state, n int, want string) {
	l.ArgError(n, want+" expected, got "+kindOf(l.Get(n)))
}

func argString(l *state, n int) string {
	s, ok := asString(l.Get(n))
	if !ok {
		wrongArg(l, n, "string")
	}
	return s
}

func optString(l *state, n int, otherwise string) string {
	if isNil(l.Get(n)) {
		return otherwise
	}
	return argString(l, n)
}

func argNumber(l *state, n int) number {
	x, ok := coerce(l, l.Get(n))
	if !ok {
		wrongArg(l, n, "number")
	}
	return x
}

func argFloat(l *state, n int) float64 { return argNumber(l, n).exactFloat(l) }

func argInteger(l *state, n int) integer {
	i, ok := argNumber(l, n).toInteger()
	if !ok {
		l.ArgError(n, "number has no integer representation")
	}
	return i
}

// argInt is for positions and counts. It clamps, so that sums of two cannot overflow.
func argInt(l *state, n int) int {
	i := argInteger(l, n)
	size := int(min(i.abs, 1<<61))
	if i.negative {
		return -size
	}
	return size
}

func optInt(l *state, n, otherwise int) int {
	if isNil(l.Get(n)) {
		return otherwise
	}
	return argInt(l, n)
}

func argTable(l *state, n int) *glua.LTable {
	t, ok := l.Get(n).(*glua.LTable)
	if !ok {
		wrongArg(l, n, "table")
	}
	return t
}
