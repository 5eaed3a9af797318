package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"slices"
)

// All yields the nodes of type N at and below root, in source order.
func All[N ast.Node](root ast.Node) iter.Seq[N] {
	return func(yield func(N) bool) {
		for n := range ast.Preorder(root) {
			if n, ok := n.(N); ok && !yield(n) {
				return
			}
		}
	}
}

// Contains reports whether inner lies within outer, which may be nil.
func Contains(outer, inner ast.Node) bool {
	return outer != nil && outer.Pos() <= inner.Pos() && inner.End() <= outer.End()
}

// Within reports whether n lies within one of the statements.
func Within(stmts []ast.Stmt, n ast.Node) bool {
	return slices.ContainsFunc(stmts, func(s ast.Stmt) bool { return Contains(s, n) })
}

// Parent returns the nearest node above n that is not a pair of parentheses.
func (p *Program) Parent(n ast.Node) ast.Node {
	for {
		n = p.directParent(n)
		if _, ok := n.(*ast.ParenExpr); !ok {
			return n
		}
	}
}

// Above yields n's ancestors, from its parent up to its file.
func (p *Program) Above(n ast.Node) iter.Seq[ast.Node] {
	return func(yield func(ast.Node) bool) {
		for n := p.directParent(n); n != nil && yield(n); n = p.directParent(n) {
		}
	}
}

// Function returns the innermost function declaration or literal around n, or nil.
func (p *Program) Function(n ast.Node) ast.Node {
	for n := range p.Above(n) {
		switch n.(type) {
		case *ast.FuncDecl, *ast.FuncLit:
			return n
		}
	}
	return nil
}

// Body returns the body of a function declaration or literal.
func Body(fn ast.Node) *ast.BlockStmt {
	if decl, ok := fn.(*ast.FuncDecl); ok {
		return decl.Body
	}
	return fn.(*ast.FuncLit).Body
}

// Named returns the whole expression that ends in id, such as pkg.id, x.id or id[T].
func (p *Program) Named(id *ast.Ident) ast.Expr {
	var e ast.Expr = id
	if sel, ok := p.directParent(e).(*ast.SelectorExpr); ok && sel.Sel == id {
		e = sel
	}
	switch parent := p.directParent(e).(type) {
	case *ast.IndexExpr:
		if parent.X == e && p.TypeAndValue(parent.Index).IsType() {
			return parent
		}
	case *ast.IndexListExpr:
		if parent.X == e {
			return parent
		}
	}
	return e
}

// Uninstantiated splits f[A, B] into f and its type arguments. Anything else has none.
func (p *Program) Uninstantiated(fun ast.Expr) (ast.Expr, []ast.Expr) {
	switch e := ast.Unparen(fun).(type) {
	case *ast.IndexExpr:
		if p.TypeAndValue(e.Index).IsType() {
			return ast.Unparen(e.X), []ast.Expr{e.Index}
		}
	case *ast.IndexListExpr:
		return ast.Unparen(e.X), e.Indices
	}
	return ast.Unparen(fun), nil
}

// Member returns the x.f of x.f or x.f[T], where f is a method or a field, and nil for anything else.
func (p *Program) Member(fun ast.Expr) *ast.SelectorExpr {
	fun, _ = p.Uninstantiated(fun)
	if sel, ok := fun.(*ast.SelectorExpr); ok && p.Selection(sel) != nil {
		return sel
	}
	return nil
}

// CallOf returns the call that has fun as its function, or nil.
func (p *Program) CallOf(fun ast.Expr) *ast.CallExpr {
	if call, ok := p.Parent(fun).(*ast.CallExpr); ok && ast.Unparen(call.Fun) == fun {
		return call
	}
	return nil
}

// Siblings returns the statement list that holds stmt and its place there, or -1.
func (p *Program) Siblings(stmt ast.Node) ([]ast.Stmt, int) {
	var list []ast.Stmt
	switch parent := p.directParent(stmt).(type) {
	case *ast.BlockStmt:
		list = parent.List
	case *ast.CaseClause:
		list = parent.Body
	case *ast.CommClause:
		list = parent.Body
	}
	at, found := slices.BinarySearchFunc(list, stmt.Pos(), func(s ast.Stmt, pos token.Pos) int { return int(s.Pos() - pos) })
	if !found || list[at] != stmt {
		return nil, -1
	}
	return list, at
}

// IsListed reports whether n is a statement beside which others can be put.
func (p *Program) IsListed(n ast.Node) bool {
	switch n.(type) {
	case *ast.CaseClause, *ast.CommClause:
		return false
	}
	_, at := p.Siblings(n)
	return at >= 0
}

// Statement returns the innermost listed statement at or around n, or nil.
func (p *Program) Statement(n ast.Node) ast.Stmt {
	for ; n != nil; n = p.directParent(n) {
		if p.IsListed(n) {
			return n.(ast.Stmt)
		}
	}
	return nil
}

// Next returns the statement after stmt in its list, or nil.
func (p *Program) Next(stmt ast.Node) ast.Stmt {
	if list, at := p.Siblings(stmt); at >= 0 && at+1 < len(list) {
		return list[at+1]
	}
	return nil
}

// Following returns the statements after stmt in its list.
func (p *Program) Following(stmt ast.Node) []ast.Stmt {
	list, at := p.Siblings(stmt)
	return list[at+1:]
}

// Gap returns the statements between stmt and the later sibling that holds n, and that sibling.
// It is nil if there is none.
func (p *Program) Gap(stmt ast.Stmt, n ast.Node) ([]ast.Stmt, ast.Stmt) {
	following := p.Following(stmt)
	at := slices.IndexFunc(following, func(s ast.Stmt) bool { return Contains(s, n) })
	if at < 0 {
		return nil, nil
	}
	return following[:at], following[at]
}

// Repeats reports whether n may run several times, or later, for one run of the block around from.
func (p *Program) Repeats(n ast.Node, from token.Pos) bool {
	for n := range p.Above(n) {
		if n.Pos() <= from && from < n.End() {
			break
		}
		switch n.(type) {
		case *ast.ForStmt, *ast.RangeStmt, *ast.FuncLit:
			return true
		}
	}
	return false
}

// InLoop reports whether a loop of n's own function holds it.
func (p *Program) InLoop(n ast.Node) bool {
	fn := p.Function(n)
	return fn != nil && p.Repeats(n, fn.Pos())
}

// Scope returns the innermost scope at pos.
func (p *Program) Scope(pos token.Pos) *types.Scope {
	file := p.FileAt(pos)
	return file.info.Scopes[file.Syntax].Innermost(pos)
}

// Lookup returns what a name means at pos, or nil.
func (p *Program) Lookup(name string, pos token.Pos) types.Object {
	_, obj := p.Scope(pos).LookupParent(name, pos)
	return obj
}

// Mentions reports whether n refers to obj, which may be nil.
func (p *Program) Mentions(n ast.Node, obj *types.Var) bool {
	return obj != nil && slices.ContainsFunc(p.References(obj), func(id *ast.Ident) bool { return Contains(n, id) })
}

// MentionedIn reports whether one of the statements refers to obj, which may be nil.
func (p *Program) MentionedIn(stmts []ast.Stmt, obj *types.Var) bool {
	return slices.ContainsFunc(stmts, func(s ast.Stmt) bool { return p.Mentions(s, obj) })
}

// MeansTheSame reports whether every name that e takes from outside itself is the same at pos.
func (p *Program) MeansTheSame(e ast.Node, pos token.Pos) bool {
	for id := range All[*ast.Ident](e) {
		obj := p.UsedObject(id)
		if obj == nil || obj.Parent() == nil || e.Pos() <= obj.Pos() && obj.Pos() < e.End() {
			continue
		}
		if sel, ok := p.directParent(id).(*ast.SelectorExpr); (!ok || sel.Sel != id) && p.Lookup(id.Name, pos) != obj {
			return false
		}
	}
	return true
}

// IsNil reports whether e is the predeclared nil.
func (p *Program) IsNil(e ast.Expr) bool {
	_, ok := p.Object(e).(*types.Nil)
	return ok
}

// IsBlank reports whether e is the blank identifier.
func IsBlank(e ast.Expr) bool {
	id, ok := e.(*ast.Ident)
	return ok && id.Name == "_"
}

// Addressed returns x for &x, and nil for anything else.
func Addressed(e ast.Expr) ast.Expr {
	if unary, ok := ast.Unparen(e).(*ast.UnaryExpr); ok && unary.Op == token.AND {
		return ast.Unparen(unary.X)
	}
	return nil
}

// Literal returns the literal of T{...} or &T{...}, or nil.
func Literal(e ast.Expr) *ast.CompositeLit {
	if x := Addressed(e); x != nil {
		e = x
	}
	lit, _ := ast.Unparen(e).(*ast.CompositeLit)
	return lit
}

// Allocated returns T for new(T), x for new(x), and nil for anything else.
func (p *Program) Allocated(e ast.Expr) ast.Expr {
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok && p.CalleeName(call) == "new" {
		return call.Args[0]
	}
	return nil
}

// Branch returns the statements of a block, or a lone statement as a list.
func Branch(stmt ast.Stmt) []ast.Stmt {
	switch stmt := stmt.(type) {
	case nil:
		return nil
	case *ast.BlockStmt:
		return stmt.List
	}
	return []ast.Stmt{stmt}
}

// Declared returns the names that the statements declare in their own block.
func Declared(stmts []ast.Stmt) []string {
	var names []string
	for _, stmt := range stmts {
		switch stmt := stmt.(type) {
		case *ast.AssignStmt:
			for _, target := range stmt.Lhs {
				if stmt.Tok == token.DEFINE && !IsBlank(target) {
					names = append(names, target.(*ast.Ident).Name)
				}
			}
		case *ast.DeclStmt:
			for _, spec := range stmt.Decl.(*ast.GenDecl).Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					names = append(names, spec.Name.Name)
				case *ast.ValueSpec:
					for _, name := range spec.Names {
						names = append(names, name.Name)
					}
				}
			}
		}
	}
	return names
}

// CommentsBetween returns the comments from one position to another in the same file.
func (p *Program) CommentsBetween(from, to token.Pos) []*ast.Comment {
	var comments []*ast.Comment
	groups := p.FileAt(from).Syntax.Comments
	first, _ := slices.BinarySearchFunc(groups, from, func(g *ast.CommentGroup, pos token.Pos) int { return int(g.End() - pos) })
	for _, group := range groups[first:] {
		for _, comment := range group.List {
			if comment.End() > to {
				return comments
			}
			if comment.Pos() >= from {
				comments = append(comments, comment)
			}
		}
	}
	return comments
}

// CalleeIdent returns the identifier by which a call names its function or method.
func (p *Program) CalleeIdent(call *ast.CallExpr) *ast.Ident {
	function, _ := p.Uninstantiated(call.Fun)
	if sel, ok := function.(*ast.SelectorExpr); ok {
		return sel.Sel
	}
	return function.(*ast.Ident)
}

// UsesName reports whether n has an identifier of that name.
func UsesName(n ast.Node, name string) bool {
	for id := range All[*ast.Ident](n) {
		if id.Name == name {
			return true
		}
	}
	return false
}

// IsDiscarded reports whether nothing uses a call's result.
func (p *Program) IsDiscarded(call *ast.CallExpr) bool {
	switch parent := p.Parent(call).(type) {
	case *ast.ExprStmt, *ast.GoStmt, *ast.DeferStmt:
		return true
	case *ast.AssignStmt:
		return len(parent.Lhs) == 1 && IsBlank(parent.Lhs[0])
	}
	return false
}

// IsPostponed reports whether a go or defer statement makes the call.
func (p *Program) IsPostponed(call ast.Node) bool {
	switch p.Parent(call).(type) {
	case *ast.GoStmt, *ast.DeferStmt:
		return true
	}
	return false
}
