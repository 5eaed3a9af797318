package alias

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// visit adds the constraints of one node, other than its transfers.
func (g *Graph) visit(n ast.Node) {
	p := g.program
	switch n := n.(type) {
	case *ast.Ident:
		switch obj := p.UsedObject(n).(type) {
		case *types.TypeName:
			g.addTypeName(n, obj)
		case *types.Func:
			g.addFunctionReference(p.Named(n), obj)
		case *types.Var:
			if p.FileAt(obj.Pos()) == nil {
				g.addForeignObject(n, obj)
			}
		case nil:
			if method, ok := p.DefinedObject(n).(*types.Func); ok && len(g.KindsIn(method.Type())) > 0 {
				if family := p.MethodFamily(method); len(family) > 0 {
					g.joinSignatures(method.Signature(), family[0].Signature())
				}
			}
		}
	case *ast.FuncType:
		g.addFunctionType(n)
	case *ast.ChanType:
		if kind := g.classify(p.TypeOf(n)); kind != "" {
			s := g.getSet(n, kind)
			s.TypeExprs = append(s.TypeExprs, n)
			g.joinOwner(s, n)
		}
	case *ast.RangeStmt:
		g.joinExprs(n.X, n.Key, n.Value)
	case *ast.IndexExpr:
		if p.Object(n) == nil {
			g.joinExprs(n.X, n.Index)
		}
	case *ast.BinaryExpr:
		g.joinExprs(n.X, n.Y)
	case *ast.CompositeLit:
		g.addLiteral(n)
	case *ast.CallExpr:
		if p.TypeAndValue(n.Fun).IsBuiltin() && len(n.Args) > 0 {
			g.joinExprs(n.Args[0], n)
			g.joinExprs(n.Args[0], n.Args[1:]...)
		}
	case *ast.TypeAssertExpr:
		g.addAssertion(n)
	}
}

func (g *Graph) joinExprs(first ast.Expr, others ...ast.Expr) {
	for _, kind := range g.KindsIn(g.program.TypeOf(first)) {
		for _, other := range others {
			if other != nil && g.hasKind(g.program.TypeOf(other), kind) {
				g.ExprSet(first, kind).Union(g.ExprSet(other, kind))
			}
		}
	}
}

func (g *Graph) joinSignatures(a, b *types.Signature) {
	others := source.SignatureVariables(b)
	for i, v := range source.SignatureVariables(a) {
		for _, kind := range g.KindsIn(v.Type()) {
			g.ObjectSet(v, kind).Union(g.ObjectSet(others[i], kind))
		}
	}
}

// joinVariables puts the parameters and results of a function value into the value's own set.
func (g *Graph) joinVariables(s *Set, sig *types.Signature) {
	for _, v := range source.SignatureVariables(sig) {
		if g.hasKind(v.Type(), s.Kind) {
			s.Union(g.ObjectSet(v, s.Kind))
		}
	}
}

func (g *Graph) addLiteral(lit *ast.CompositeLit) {
	if _, isMap := source.Underlying(g.program.TypeOf(lit)).(*types.Map); isMap {
		for _, element := range lit.Elts {
			if pair, ok := element.(*ast.KeyValueExpr); ok {
				g.joinExprs(lit, pair.Key)
			}
		}
	}
}

func (g *Graph) addAssertion(n *ast.TypeAssertExpr) {
	if n.Type != nil {
		g.Assertions = append(g.Assertions, Assertion{n.X, n.Type})
		return
	}
	for _, stmt := range g.program.Parent(g.program.Parent(n)).(*ast.TypeSwitchStmt).Body.List {
		clause := stmt.(*ast.CaseClause)
		for _, typ := range clause.List {
			g.Assertions = append(g.Assertions, Assertion{n.X, typ})
		}
		if v := g.program.ImplicitObject(clause); v != nil {
			for _, kind := range g.KindsIn(v.Type()) {
				if len(clause.List) == 1 {
					g.ObjectSet(v, kind).Union(g.ExprSet(clause.List[0], kind))
				} else {
					g.ObjectSet(v, kind).Union(g.ExprSet(n.X, kind))
				}
			}
		}
	}
}

func (g *Graph) addTypeName(id *ast.Ident, name *types.TypeName) {
	for _, kind := range g.KindsIn(name.Type()) {
		expr := g.program.Named(id)
		s := g.getSet(expr, kind)
		switch {
		case g.program.FileAt(name.Pos()) != nil:
			s.Union(g.ObjectSet(name, kind))
		case g.classify(name.Type()) == kind:
			s.TypeExprs = append(s.TypeExprs, expr)
		default:
			s.markEscape(id)
		}
		g.joinOwner(s, expr)
	}
}

func (g *Graph) addFunctionType(n *ast.FuncType) {
	p := g.program
	var value ast.Expr = n
	switch parent := p.Parent(n).(type) {
	case *ast.FuncDecl:
		return
	case *ast.FuncLit:
		value = parent
	case *ast.Field:
		if _, isMethod := p.Parent(p.Parent(parent)).(*ast.InterfaceType); isMethod {
			return
		}
	}
	sig, _ := p.TypeOf(value).(*types.Signature)
	if sig == nil {
		return
	}
	for _, kind := range g.KindsIn(sig) {
		s := g.getSet(value, kind)
		if g.classify(sig) == kind && value == ast.Expr(n) {
			s.TypeExprs = append(s.TypeExprs, n)
		} else if g.classify(sig) == kind {
			s.Functions = append(s.Functions, value)
		}
		g.joinVariables(s, sig)
		if value == ast.Expr(n) {
			g.joinOwner(s, n)
		}
	}
}

// joinOwner merges the set of a type expression with what that expression gives a type to.
func (g *Graph) joinOwner(s *Set, typ ast.Node) {
	p := g.program
	joinNames := func(names []*ast.Ident) {
		for _, name := range names {
			if obj := p.DefinedObject(name); obj != nil {
				s.Union(g.ObjectSet(obj, s.Kind))
			}
		}
	}
	for owner := range p.Above(typ) {
		switch owner := owner.(type) {
		case *ast.Field:
			joinNames(owner.Names)
			if v := p.ImplicitObject(owner); v != nil {
				s.Union(g.ObjectSet(v, s.Kind))
			} else if _, inStruct := p.Parent(p.Parent(owner)).(*ast.StructType); inStruct && owner.Names == nil {
				joinNames(slices.Collect(source.All[*ast.Ident](owner.Type)))
			} else if owner.Names == nil {
				s.markEscape(owner) // embedded in an interface
			}
		case *ast.ValueSpec:
			joinNames(owner.Names)
		case *ast.TypeSpec:
			if !g.hasKind(p.DefinedObject(owner.Name).Type(), s.Kind) {
				s.markEscape(owner) // a new type that is defined as the tracked one
			}
			joinNames([]*ast.Ident{owner.Name})
		case *ast.CaseClause:
		case ast.Expr:
			s.Union(g.getSet(owner, s.Kind))
			if _, isVariadic := owner.(*ast.Ellipsis); isVariadic || p.TypeAndValue(owner).IsType() {
				continue
			}
		}
		return
	}
}

func (g *Graph) addFunctionReference(ref ast.Expr, fn *types.Func) {
	p := g.program
	for _, kind := range g.KindsIn(p.TypeOf(ref)) {
		if sel := p.Member(ref); sel != nil && fn != fn.Origin() && g.hasKind(p.TypeOf(sel.X), kind) {
			g.getSet(ref, kind).Union(g.ExprSet(sel.X, kind)) // a method of a generic container
		}
		if p.CallOf(ref) != nil {
			continue
		}
		s := g.getSet(ref, kind)
		if g.classify(p.TypeOf(ref)) == kind {
			s.Functions = append(s.Functions, ref)
		}
		if p.FileAt(fn.Pos()) != nil {
			g.joinVariables(s, fn.Origin().Signature())
		} else if !isBus(fn) {
			s.markEscape(ref)
		}
	}
}

func (g *Graph) addForeignObject(at ast.Node, obj types.Object) {
	if !isBus(obj) {
		for _, kind := range g.KindsIn(obj.(*types.Var).Origin().Type()) {
			g.ObjectSet(obj, kind).markEscape(at)
		}
	}
}

func isBus(obj types.Object) bool {
	return source.IsFrom(obj, source.LegacyPath) || source.IsFrom(obj, source.TypedPath)
}

func (g *Graph) addTransfer(t source.Transfer) {
	p := g.program
	from := p.SourceType(t)
	fromKinds, toKinds := g.KindsIn(from), g.KindsIn(t.To)
	if len(fromKinds)+len(toKinds) == 0 || p.IsNil(t.Value) {
		return
	}
	conversion := Conversion{Transfer: t}
	for _, kind := range fromKinds {
		if s := g.getResultSet(t.Value, t.Index, kind); slices.Contains(toKinds, kind) {
			s.Union(g.DestinationSet(t, kind))
		} else if t.To != nil {
			conversion.From = s
		}
	}
	for _, kind := range toKinds {
		if !slices.Contains(fromKinds, kind) {
			conversion.Into = g.DestinationSet(t, kind)
		}
	}
	if conversion.From != nil || conversion.Into != nil {
		g.Conversions = append(g.Conversions, conversion)
	}
}

// DestinationSet returns the set that a transfer's values of one kind go into.
func (g *Graph) DestinationSet(t source.Transfer, kind string) *Set {
	p := g.program
	call, _ := t.Target.(*ast.CallExpr)
	if call == nil || p.TypeAndValue(call.Fun).IsType() || p.TypeAndValue(call.Fun).IsBuiltin() {
		if t.Var != nil && g.hasKind(t.Var.Type(), kind) {
			if p.FileAt(t.Var.Pos()) == nil {
				g.addForeignObject(t.Value, t.Var)
			}
			return g.ObjectSet(t.Var, kind)
		}
		if t.Target == nil {
			return g.getSet(t.Value, kind)
		}
		if call != nil && p.TypeAndValue(call.Fun).IsBuiltin() {
			return g.ExprSet(call.Args[0], kind)
		}
		return g.ExprSet(t.Target, kind)
	}
	fn := p.Callee(call)
	if fn == nil || !g.hasKind(t.Var.Type(), kind) {
		return g.ExprSet(call.Fun, kind) // a function value, or a type argument
	}
	if p.FileAt(fn.Pos()) != nil {
		return g.ObjectSet(t.Var, kind)
	}
	s := g.getSet(t.Value, kind) // the parameter of a library function is no alias of its other arguments
	if !isBus(fn) {
		s.markEscape(t.Value)
	}
	return s
}
