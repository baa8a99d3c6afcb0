package lua

import (
	"sort"
	"strings"

	glua "github.com/yuin/gopher-lua"
)

func (m *machine) tableLibrary() library {
	return library{
		"concat": m.tableConcat, "insert": tableInsert, "remove": tableRemove, "move": tableMove,
		"sort": tableSort, "pack": tablePack, "unpack": unpack,
	}
}

// list is a table used as a sequence, through its metamethods.
type list struct {
	l     *state
	table *glua.LTable
}

func argList(l *state, n int) list { return list{l, argTable(l, n)} }

func (s list) get(i int) value { return s.l.GetTable(s.table, intValue(i)) }

func (s list) set(i int, v value) {
	checkStop(s.l)
	s.l.SetTable(s.table, intValue(i), v)
}

func (s list) length() int {
	n, ok := asInteger(length(s.l, s.table))
	if !ok || n.negative || n.abs > 1<<40 {
		s.l.RaiseError("object length is not a usable integer")
	}
	return int(n.abs)
}

func (m *machine) tableConcat(l *state) int {
	s, separator := argList(l, 1), optString(l, 2, "")
	first, last := optInt(l, 3, 1), optInt(l, 4, s.length())
	var out strings.Builder
	for i := first; i <= last; i++ {
		checkStop(l)
		v := s.get(i)
		part, ok := asString(v)
		if !ok {
			l.RaiseError("invalid value (%s) at index %d in table for 'concat'", kindOf(v), i)
		}
		m.checkLength(out.Len() + len(part) + len(separator))
		if i > first {
			out.WriteString(separator)
		}
		out.WriteString(part)
	}
	return give(l, str(out.String()))
}

func tableInsert(l *state) int {
	s := argList(l, 1)
	end := s.length() + 1
	at := end
	if l.GetTop() == 3 {
		if at = argInt(l, 2); at < 1 || at > end {
			l.ArgError(2, "position out of bounds")
		}
	} else if l.GetTop() != 2 {
		l.RaiseError("wrong number of arguments to 'insert'")
	}
	for i := end; i > at; i-- {
		s.set(i, s.get(i-1))
	}
	s.set(at, l.Get(-1))
	return 0
}

func tableRemove(l *state) int {
	s := argList(l, 1)
	size := s.length()
	at := optInt(l, 2, size)
	if at != size && (at < 1 || at > size+1) {
		l.ArgError(2, "position out of bounds")
	}
	removed := s.get(at)
	for ; at < size; at++ {
		s.set(at, s.get(at+1))
	}
	s.set(at, glua.LNil)
	return give(l, removed)
}

func tableMove(l *state) int {
	from, first, last, at := argList(l, 1), argInt(l, 2), argInt(l, 3), argInt(l, 4)
	to := from
	if !isNil(l.Get(5)) {
		to = argList(l, 5)
	}
	for n := 0; n <= last-first; n++ {
		i := n
		if to == from && at > first {
			i = last - first - n
		}
		to.set(at+i, from.get(first+i))
	}
	return give(l, to.table)
}

func tableSort(l *state) int {
	s := argList(l, 1)
	var items []value
	for i, n := 1, s.length(); i <= n; i++ {
		checkStop(l)
		items = append(items, s.get(i))
	}
	before := func(i, j int) bool { return less(l, items[i], items[j], false) }
	if !isNil(l.Get(2)) {
		order := l.CheckFunction(2)
		before = func(i, j int) bool { return truthy(call(l, order, items[i], items[j])) }
	}
	sort.Slice(items, before)
	for i, v := range items {
		s.set(i+1, v)
	}
	return 0
}

func tablePack(l *state) int {
	t := l.CreateTable(l.GetTop(), 1)
	for i := 1; i <= l.GetTop(); i++ {
		t.RawSet(intValue(i), l.Get(i))
	}
	t.RawSetString("n", intValue(l.GetTop()))
	return give(l, t)
}

// checkResults keeps a list of results short enough for {f()} to store it in the array part.
func checkResults(l *state, n int) {
	if n > maxSmall/2 {
		l.RaiseError("too many results: a function can give at most %d", maxSmall/2)
	}
}

func unpack(l *state) int {
	s := argList(l, 1)
	first, last := optInt(l, 2, 1), optInt(l, 3, s.length())
	checkResults(l, last-first+1)
	for i := first; i <= last; i++ {
		l.Push(s.get(i))
	}
	return max(0, last-first+1)
}
