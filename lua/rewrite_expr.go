package lua

import (
	"github.com/yuin/gopher-lua/ast"
)

// operate calls one of [machine.operators].
func (r *rewriter) operate(operator string, at ast.PositionHolder, args ...ast.Expr) *ast.FuncCallExpr {
	return placed(&ast.FuncCallExpr{Func: r.constant(constantKey{operator: operator}, at), Args: args, AdjustRet: true}, at)
}

func (r *rewriter) exprs(list []ast.Expr) []ast.Expr {
	out := make([]ast.Expr, len(list))
	for i, e := range list {
		out[i] = r.expr(e)
	}
	return out
}

// single rewrites an expression that must give exactly one value.
func (r *rewriter) single(e ast.Expr) ast.Expr {
	out := r.expr(e)
	switch out := out.(type) {
	case *ast.FuncCallExpr:
		out.AdjustRet = true
	case *ast.Comma3Expr:
		// Called, since the compiler misplaces a lone "..." that is assigned to a local.
		out.AdjustRet = true
		return r.operate("result", e, out)
	}
	return out
}

func (r *rewriter) expr(expr ast.Expr) ast.Expr {
	defer func() { r.nesting-- }()
	if !r.descend(expr) {
		return &ast.NilExpr{}
	}
	switch e := expr.(type) {
	case *ast.NumberExpr:
		n, _ := parseNumber(e.Value) // The scanner has checked it.
		return r.constant(constantKey{number: n.value()}, e)
	case *ast.Comma3Expr:
		return placed(&ast.Comma3Expr{AdjustRet: e.AdjustRet}, e)
	case *ast.IdentExpr:
		if isImageName(e) && r.lookUp(e.Value) == nil {
			r.script.keepsRows = true
		}
		return r.variable(e)
	case *ast.AttrGetExpr:
		if access, ok := r.columnAccess(e); ok {
			return r.access(access, e)
		}
		return r.field(e)
	case *ast.TableExpr:
		return r.table(e)
	case *ast.FunctionExpr:
		return r.closure(e)
	case *ast.FuncCallExpr:
		call := placed(&ast.FuncCallExpr{Method: e.Method, AdjustRet: e.AdjustRet}, e)
		if e.Func != nil {
			call.Func = r.single(e.Func)
		} else {
			call.Receiver = r.single(e.Receiver)
		}
		call.Args = r.exprs(e.Args)
		return call
	case *ast.LogicalOpExpr:
		left := "test"
		if e.Operator == "and" {
			left = "andLeft"
		}
		both := &ast.LogicalOpExpr{Operator: e.Operator, Lhs: r.operate(left, e, r.single(e.Lhs)), Rhs: r.single(e.Rhs)}
		return r.operate("result", e, placed(both, e))
	case *ast.RelationalOpExpr:
		return r.operate(e.Operator, e, r.single(e.Lhs), r.single(e.Rhs))
	case *ast.ArithmeticOpExpr:
		return r.operate(e.Operator, e, r.single(e.Lhs), r.single(e.Rhs))
	case *ast.StringConcatOpExpr:
		return r.concat(e)
	case *ast.UnaryMinusOpExpr:
		return r.operate("negate", e, r.single(e.Expr))
	case *ast.UnaryNotOpExpr:
		return r.operate("not", e, r.single(e.Expr))
	case *ast.UnaryLenOpExpr:
		return r.operate("#", e, r.single(e.Expr))
	}
	return expr
}

// condition rewrites an expression of which only the truth counts.
func (r *rewriter) condition(expr ast.Expr) ast.Expr {
	defer func() { r.nesting-- }()
	if !r.descend(expr) {
		return &ast.NilExpr{}
	}
	switch e := expr.(type) {
	case *ast.LogicalOpExpr:
		return placed(&ast.LogicalOpExpr{Operator: e.Operator, Lhs: r.condition(e.Lhs), Rhs: r.condition(e.Rhs)}, e)
	case *ast.RelationalOpExpr:
		// Only a string equals a string, so the commonest test needs no call.
		if _, ok := e.Rhs.(*ast.StringExpr); ok && (e.Operator == "==" || e.Operator == "~=") {
			return placed(&ast.RelationalOpExpr{Operator: e.Operator, Lhs: r.single(e.Lhs), Rhs: e.Rhs}, e)
		}
		return r.expr(e)
	case *ast.UnaryNotOpExpr:
		return r.expr(e)
	}
	return r.operate("test", expr, r.single(expr))
}

func isImageName(e *ast.IdentExpr) bool { return e.Value == "before" || e.Value == "after" }

func (r *rewriter) field(e *ast.AttrGetExpr) ast.Expr {
	return placed(&ast.AttrGetExpr{Object: r.indexed(e.Object), Key: r.key(e.Key)}, e)
}

// indexed rewrites the table in table[key], which is the one use of a row that cannot keep it.
func (r *rewriter) indexed(e ast.Expr) ast.Expr {
	switch e := e.(type) {
	case *ast.IdentExpr:
		return r.variable(e)
	case ast.ConstExpr:
		// The compiler would take the constant's number for a register's.
		return r.operate("result", e, r.expr(e))
	}
	return r.single(e)
}

func (r *rewriter) variable(e *ast.IdentExpr) ast.Expr {
	v := r.lookUp(e.Value)
	if v == nil {
		if e.Value == "_G" {
			r.script.keepsRows, r.script.setsRowGlobals = true, true
		}
		return e
	}
	v.captured = v.captured || v.function != r.function
	if v.boxed() {
		return placed(&ast.AttrGetExpr{Object: ident(v.name, e), Key: r.constant(constantKey{number: intValue(1)}, e)}, e)
	}
	return ident(v.name, e)
}

func (r *rewriter) key(e ast.Expr) ast.Expr {
	switch e := e.(type) {
	case *ast.StringExpr:
		return e
	case *ast.NumberExpr:
		n, _ := parseNumber(e.Value) // The scanner has checked it.
		return r.constant(constantKey{number: tableKey(r.machine.state, n.value())}, e)
	}
	return r.operate("key", e, r.single(e))
}

func (r *rewriter) concat(e *ast.StringConcatOpExpr) ast.Expr {
	var parts []ast.Expr
	rest := ast.Expr(e)
	for link, ok := e, true; ok; link, ok = rest.(*ast.StringConcatOpExpr) {
		parts, rest = append(parts, r.single(link.Lhs)), link.Rhs
	}
	return r.operate("..", e, append(parts, r.single(rest))...)
}

// table gives keys to the items of a long list: the compiler stores them in groups of 50, and
// gets that wrong when a group is followed by a named field or a call.
func (r *rewriter) table(e *ast.TableExpr) ast.Expr {
	const group = 50
	out, items := placed(&ast.TableExpr{}, e), 0
	for i, f := range e.Fields {
		switch last := i == len(e.Fields)-1; {
		case f.Key != nil:
			out.Fields = append(out.Fields, &ast.Field{Key: r.key(f.Key), Value: r.single(f.Value)})
		case len(e.Fields) < group:
			out.Fields = append(out.Fields, &ast.Field{Value: r.expr(f.Value)})
		case last:
			return r.operate("spread", e, out, r.constant(constantKey{number: intValue(items)}, e), r.expr(f.Value))
		default:
			items++
			out.Fields = append(out.Fields, &ast.Field{Key: r.constant(constantKey{number: intValue(items)}, f.Value), Value: r.single(f.Value)})
		}
	}
	return out
}
