package lua

import (
	"errors"
	"strings"

	glua "github.com/yuin/gopher-lua"

	"github.com/caisson-dts/caisson/sdk"
)

const maxLogLine = 16 << 10

func (m *machine) baseLibrary() library {
	nextFunction, ipairsStep := m.state.NewFunction(baseNext), m.state.NewFunction(nextItem)
	return library{
		"assert": m.assert, "error": m.raise, "pcall": m.pcall, "xpcall": m.xpcall, "print": m.print,
		"next": baseNext, "select": baseSelect, "tonumber": toNumber, "unpack": unpack,
		"getmetatable": getMetatable, "setmetatable": setMetatable, "rawget": rawGet, "rawset": rawSet,
		"type":     func(l *state) int { return give(l, str(typeOf(l.CheckAny(1)))) },
		"tostring": func(l *state) int { return give(l, str(toString(l, l.CheckAny(1)))) },
		"rawequal": func(l *state) int { return give(l, glua.LBool(rawEqual(l, l.CheckAny(1), l.CheckAny(2)))) },
		"rawlen":   func(l *state) int { return give(l, intValue(rawLength(l, l.Get(1)))) },
		"ipairs":   func(l *state) int { return giveAll(l, ipairsStep, argIterable(l), intValue(0)) },
		"pairs": func(l *state) int {
			if method := l.GetMetaField(l.Get(1), "__pairs"); method != glua.LNil {
				giveAll(l, method, l.Get(1))
				l.Call(1, 3)
				return 3
			}
			return giveAll(l, nextFunction, argIterable(l), glua.LNil)
		},
	}
}

func argIterable(l *state) value {
	if typeOf(l.Get(1)) != "table" {
		wrongArg(l, 1, "table")
	}
	return l.Get(1)
}

// next takes a table or a row.
func next(l *state, table, key value) (nextKey, v value) {
	if t, ok := table.(*glua.LTable); ok {
		return t.Next(key)
	}
	im, _ := table.(*image)
	return im.next(l, key)
}

func baseNext(l *state) int {
	key, v := next(l, argIterable(l), tableKey(l, l.Get(2)))
	if key == glua.LNil {
		return give(l, key)
	}
	return giveAll(l, key, v)
}

func nextItem(l *state) int {
	at := intValue(argInt(l, 2) + 1)
	if v := l.GetTable(l.Get(1), at); v != glua.LNil {
		return giveAll(l, at, v)
	}
	return give(l, glua.LNil)
}

func rawGet(l *state) int {
	if im, ok := l.Get(1).(*image); ok {
		return give(l, im.get(l, l.Get(2)))
	}
	return give(l, argTable(l, 1).RawGet(tableKey(l, l.Get(2))))
}

func rawSet(l *state) int {
	if im, ok := l.Get(1).(*image); ok {
		im.set(l, l.Get(2), l.CheckAny(3))
	} else {
		l.RawSet(argTable(l, 1), tableKey(l, l.Get(2)), l.CheckAny(3))
	}
	return give(l, l.Get(1))
}

func getMetatable(l *state) int {
	if l.CheckAny(1).Type() == glua.LTUserData {
		return give(l, glua.LNil)
	}
	return give(l, l.GetMetatable(l.Get(1)))
}

func setMetatable(l *state) int {
	t := argTable(l, 1)
	l.CheckTypes(2, glua.LTNil, glua.LTTable)
	if l.GetMetaField(t, "__metatable") != glua.LNil {
		l.RaiseError("cannot change a protected metatable")
	}
	t.Metatable = l.Get(2)
	return give(l, t)
}

func baseSelect(l *state) int {
	count := l.GetTop() - 1
	if l.Get(1) == str("#") {
		return give(l, intValue(count))
	}
	n := argInt(l, 1)
	if n < 0 {
		n += count + 1
	}
	if n < 1 {
		l.ArgError(1, "index out of range")
	}
	return max(0, count-n+1)
}

func toNumber(l *state) int {
	v := l.CheckAny(1)
	if v == null {
		return give(l, null)
	}
	if v == unchanged {
		wrongArg(l, 1, "a value")
	}
	if isNil(l.Get(2)) {
		if n, ok := coerce(l, v); ok {
			return give(l, n.value())
		}
		return give(l, glua.LNil)
	}
	text, ok := v.(str)
	if !ok {
		wrongArg(l, 1, "string")
	}
	base := argInt(l, 2)
	if base < 2 || base > 36 {
		l.ArgError(2, "base out of range")
	}
	digits, negative := cutSign(strings.Trim(string(text), spaces))
	i, err := parseInteger(digits, base, negative)
	if errors.Is(err, errNotNumber) {
		return give(l, glua.LNil)
	} else if err != nil {
		l.RaiseError("%s %v", clip(digits, 60), err)
	}
	return give(l, i.value())
}

func (m *machine) assert(l *state) int {
	if truthy(l.CheckAny(1)) {
		return l.GetTop()
	}
	message := value(str("assertion failed!"))
	if l.GetTop() > 1 {
		message = l.Get(2)
	}
	m.raisedAt = where(l, 1)
	l.Error(message, 0)
	return 0
}

func (m *machine) raise(l *state) int {
	message, level := l.Get(1), optInt(l, 2, 1)
	if text, ok := message.(str); ok && level > 0 {
		if place := where(l, min(level, maxCallDepth)); place != "" {
			message = str(place) + " " + text
		}
	}
	m.raisedAt = where(l, 1)
	l.Error(message, 0)
	return 0
}

// protect calls the function at the bottom of the stack with all that is above it.
func (m *machine) protect(l *state) (raised value) {
	err := l.PCall(l.GetTop()-1, glua.MultRet, nil)
	if err == nil {
		l.Insert(glua.LTrue, 1)
		return nil
	}
	checkStop(l)
	m.raisedAt, m.sawNull = "", false
	if e, ok := errors.AsType[*glua.ApiError](err); ok {
		return e.Object
	}
	return str(err.Error())
}

func (m *machine) pcall(l *state) int {
	l.CheckAny(1)
	if raised := m.protect(l); raised != nil {
		return giveAll(l, glua.LFalse, raised)
	}
	return l.GetTop()
}

func (m *machine) xpcall(l *state) int {
	handler := l.CheckFunction(2)
	l.Remove(2)
	if raised := m.protect(l); raised != nil {
		return giveAll(l, glua.LFalse, call(l, handler, raised))
	}
	return l.GetTop()
}

func (m *machine) print(l *state) int {
	parts := make([]string, l.GetTop())
	for i := range parts {
		if v := l.Get(i + 1); v.Type() == glua.LTTable {
			parts[i] = clip(toString(l, v), maxLogLine)
		} else {
			parts[i] = clip(v.String(), maxLogLine)
		}
	}
	if m.host != nil {
		m.host.Log(sdk.LevelInfo, clip(where(l, 1)+" "+strings.Join(parts, "\t"), maxLogLine))
	}
	return 0
}
