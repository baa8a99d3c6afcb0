package lua

import (
	"slices"
	"strconv"

	"github.com/yuin/gopher-lua/ast"
)

const maxNesting = 1000

// rewriter builds a second syntax tree in which every operator is a call to one of ours. The new
// tree also stays clear of the constructs that gopher-lua 1.1.2 compiles wrongly, each of which
// is named where it is avoided.
type rewriter struct {
	machine   *machine
	operators library
	script    script
	// imagesFixed is set when the first pass found that before and after are never replaced.
	imagesFixed bool

	constants []value
	places    map[constantKey]int

	locals   []*local // in order of declaration, kept from the first pass
	declared int
	visible  map[string][]*local
	inScope  []string
	function int // how many functions enclose the current node

	nesting, tooDeepAt int
}

// local is a local variable. Its new name is unique, so that it is hidden neither by Lua 5.1's
// "arg" nor, in "local f = function", by itself.
type local struct {
	name               string
	function           int
	captured, assigned bool
}

// boxed variables live in a table of one. gopher-lua detaches every closure from its variables at
// a goto or a caught error, which is harmless only to variables that never change.
func (v *local) boxed() bool { return v.captured && v.assigned }

func placed[N ast.PositionHolder](node N, at ast.PositionHolder) N {
	node.SetLine(at.Line())
	node.SetLastLine(max(at.Line(), at.LastLine()))
	return node
}

func ident(name string, at ast.PositionHolder) ast.Expr {
	return placed(&ast.IdentExpr{Value: name}, at)
}

func assign(target, v ast.Expr) ast.Stmt {
	return placed(&ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: []ast.Expr{v}}, target)
}

func define(name string, v ast.Expr) ast.Stmt {
	return placed(&ast.LocalAssignStmt{Names: []string{name}, Exprs: []ast.Expr{v}}, v)
}

// declare brings variables into scope. It returns their new names, and the statements that must
// follow their declaration.
func (r *rewriter) declare(names []string, at ast.PositionHolder) (renamed []string, boxing []ast.Stmt) {
	for _, name := range names {
		if r.declared == len(r.locals) {
			r.locals = append(r.locals, &local{name: name + "#" + strconv.Itoa(r.declared), function: r.function})
		}
		v := r.locals[r.declared]
		r.declared++
		r.visible[name], r.inScope = append(r.visible[name], v), append(r.inScope, name)
		renamed = append(renamed, v.name)
		if v.boxed() {
			box := placed(&ast.TableExpr{Fields: []*ast.Field{{Value: ident(v.name, at)}}}, at)
			boxing = append(boxing, assign(ident(v.name, at), box))
		}
	}
	return renamed, boxing
}

func (r *rewriter) lookUp(name string) *local {
	if found := r.visible[name]; len(found) > 0 {
		return found[len(found)-1]
	}
	return nil
}

// enter opens a scope; the function that it returns closes it.
func (r *rewriter) enter() (leave func()) {
	outer := len(r.inScope)
	return func() {
		for _, name := range r.inScope[outer:] {
			r.visible[name] = r.visible[name][:len(r.visible[name])-1]
		}
		r.inScope = r.inScope[:outer]
	}
}

// descend keeps the recursion here and in the compiler bounded. Its caller decrements r.nesting.
func (r *rewriter) descend(at ast.PositionHolder) bool {
	if r.nesting++; r.nesting > maxNesting && r.tooDeepAt == 0 {
		r.tooDeepAt = max(1, at.Line())
	}
	return r.nesting <= maxNesting
}

func (r *rewriter) block(stmts []ast.Stmt) []ast.Stmt {
	defer r.enter()()
	return r.statements(stmts)
}

func (r *rewriter) statements(stmts []ast.Stmt) []ast.Stmt {
	var out []ast.Stmt
	for _, s := range stmts {
		if r.descend(s) {
			out = append(out, r.statement(s)...)
		}
		r.nesting--
	}
	return out
}

func (r *rewriter) statement(stmt ast.Stmt) []ast.Stmt {
	var out ast.Stmt
	switch s := stmt.(type) {
	case *ast.LocalAssignStmt:
		return r.localStatement(s)
	case *ast.AssignStmt:
		out = r.assignment(s)
	case *ast.FuncDefStmt:
		out = r.definition(s)
	case *ast.FuncCallStmt:
		out = &ast.FuncCallStmt{Expr: r.expr(s.Expr)}
	case *ast.ReturnStmt:
		out = &ast.ReturnStmt{Exprs: r.exprs(s.Exprs)}
	case *ast.DoBlockStmt:
		out = &ast.DoBlockStmt{Stmts: r.block(s.Stmts)}
	case *ast.IfStmt:
		out = &ast.IfStmt{Condition: r.condition(s.Condition), Then: r.block(s.Then), Else: r.block(s.Else)}
	case *ast.WhileStmt:
		out = &ast.WhileStmt{Condition: r.condition(s.Condition), Stmts: r.block(s.Stmts)}
	case *ast.RepeatStmt:
		defer r.enter()()
		body := r.statements(s.Stmts)
		out = &ast.RepeatStmt{Stmts: body, Condition: r.condition(s.Condition)}
	case *ast.NumberForStmt:
		step := r.constant(constantKey{number: intValue(1)}, s)
		first, last := r.single(s.Init), r.single(s.Limit)
		if s.Step != nil {
			step = r.single(s.Step)
		}
		out = r.loop(s, []string{s.Name}, s.Stmts, r.constant(constantKey{operator: "advance"}, s), r.operate("counter", s, first, last, step))
	case *ast.GenericForStmt:
		out = r.loop(s, s.Names, s.Stmts, r.exprs(s.Exprs)...)
	case *ast.BreakStmt:
		// A break leaves the closures of inner blocks attached to dead registers; a goto detaches them.
		detach := []ast.Stmt{placed(&ast.GotoStmt{Label: "#"}, s), placed(&ast.LabelStmt{Name: "#"}, s)}
		return []ast.Stmt{placed(&ast.DoBlockStmt{Stmts: detach}, s), s}
	default:
		return []ast.Stmt{stmt}
	}
	return []ast.Stmt{placed(out, stmt)}
}

// loop always gives three values, as the compiler leaves stale ones where some are missing.
func (r *rewriter) loop(at ast.Stmt, names []string, body []ast.Stmt, iterator ...ast.Expr) ast.Stmt {
	defer r.enter()()
	three := r.operate("three", at, iterator...)
	three.AdjustRet = false
	names, boxing := r.declare(names, at)
	return &ast.GenericForStmt{Names: names, Exprs: []ast.Expr{three}, Stmts: append(boxing, r.statements(body)...)}
}

func (r *rewriter) localStatement(s *ast.LocalAssignStmt) []ast.Stmt {
	// The parser gives a last line only to "local function f", which can see itself.
	if s.LastLine() == 0 {
		values := r.exprs(s.Exprs)
		names, boxing := r.declare(s.Names, s)
		return append([]ast.Stmt{placed(&ast.LocalAssignStmt{Names: names, Exprs: values}, s)}, boxing...)
	}
	names, boxing := r.declare(s.Names, s)
	declaration := []ast.Stmt{placed(&ast.LocalAssignStmt{Names: names}, s)}
	target := r.variable(placed(&ast.IdentExpr{Value: s.Names[0]}, s))
	return slices.Concat(declaration, boxing, []ast.Stmt{assign(target, r.expr(s.Exprs[0]))})
}

func (r *rewriter) definition(s *ast.FuncDefStmt) ast.Stmt {
	if s.Name.Func != nil {
		return assign(placed(r.target(s.Name.Func), s), r.closure(s.Func))
	}
	method := placed(&ast.AttrGetExpr{Object: r.expr(s.Name.Receiver), Key: placed(&ast.StringExpr{Value: s.Name.Method}, s)}, s)
	return assign(method, r.closure(s.Func, "self"))
}

func (r *rewriter) closure(f *ast.FunctionExpr, implicit ...string) ast.Expr {
	defer r.enter()()
	r.function++
	names, prologue := r.declare(slices.Concat(implicit, f.ParList.Names), f)
	// A call that is assigned to the last parameter overwrites the locals above it, so use a copy.
	if n := len(names); n > 0 && r.locals[r.declared-1].assigned {
		prologue = append(prologue, define(names[n-1], ident(names[n-1], f)))
	}
	body := append(prologue, r.statements(f.Stmts)...)
	r.function--
	return placed(&ast.FunctionExpr{ParList: &ast.ParList{HasVargs: f.ParList.HasVargs, Names: names}, Stmts: body}, f)
}

func (r *rewriter) target(e ast.Expr) ast.Expr {
	if field, ok := e.(*ast.AttrGetExpr); ok {
		return r.field(field)
	}
	name, _ := e.(*ast.IdentExpr)
	if v := r.lookUp(name.Value); v != nil {
		v.assigned = true
	} else if slices.Contains([]string{"schema", "tb", "row_type", "before", "after"}, name.Value) {
		r.script.setsRowGlobals = true
	}
	return r.variable(name)
}

// assignment takes all values before it stores any, without which "a, b = b, a" does not swap.
func (r *rewriter) assignment(s *ast.AssignStmt) ast.Stmt {
	if len(s.Lhs) == 1 && len(s.Rhs) == 1 {
		if access, ok := r.columnAccess(s.Lhs[0]); ok {
			access.write = true
			return &ast.FuncCallStmt{Expr: r.access(access, s, r.single(s.Rhs[0]))}
		}
		return assign(r.target(s.Lhs[0]), r.single(s.Rhs[0]))
	}
	var places, stores []ast.Stmt
	var values []string
	for i, e := range s.Lhs {
		target, n := r.target(e), strconv.Itoa(i)
		if field, ok := target.(*ast.AttrGetExpr); ok {
			places = append(places, define("#table"+n, field.Object), define("#key"+n, field.Key))
			field.Object, field.Key = ident("#table"+n, e), ident("#key"+n, e)
		}
		values = append(values, "#value"+n)
		stores = append(stores, assign(target, ident("#value"+n, e)))
	}
	slices.Reverse(stores)
	take := placed(&ast.LocalAssignStmt{Names: values, Exprs: r.exprs(s.Rhs)}, s)
	return &ast.DoBlockStmt{Stmts: slices.Concat(places, []ast.Stmt{take}, stores)}
}
