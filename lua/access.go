package lua

import (
	glua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

// columnAccess is a use of before.name or after.name. It gets a function of its own, which saves
// looking up the global, its metamethod and the column on every row.
type columnAccess struct {
	column        string
	before, write bool
}

func (r *rewriter) columnAccess(e ast.Expr) (columnAccess, bool) {
	field, ok := e.(*ast.AttrGetExpr)
	if !ok || !r.imagesFixed {
		return columnAccess{}, false
	}
	name, isGlobal := field.Object.(*ast.IdentExpr)
	column, isConstant := field.Key.(*ast.StringExpr)
	if !isGlobal || !isConstant || column.Value == "" || !isImageName(name) || r.lookUp(name.Value) != nil {
		return columnAccess{}, false
	}
	return columnAccess{column: column.Value, before: name.Value == "before"}, true
}

func (r *rewriter) access(a columnAccess, at ast.PositionHolder, args ...ast.Expr) ast.Expr {
	return placed(&ast.FuncCallExpr{Func: r.constant(constantKey{access: a}, at), Args: args, AdjustRet: true}, at)
}

func (m *machine) accessor(a columnAccess) glua.LGFunction {
	var (
		key   = value(str(a.column))
		seen  *layout
		at    int
		found bool
	)
	return func(l *state) int {
		im := m.after
		if a.before {
			im = m.before
		}
		if im.layout != seen {
			seen = im.layout
			at, found = seen.positions[a.column]
		}
		switch {
		case !a.write && found:
			return give(l, im.valueAt(l, at))
		case !a.write:
			return give(l, im.get(l, key))
		case found && storable(l.Get(1)):
			im.setAt(at, l.Get(1))
		default:
			im.set(l, key, l.Get(1))
		}
		return 0
	}
}
