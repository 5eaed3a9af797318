package alias

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/parallel"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// A Graph is the alias sets of one program.
type Graph struct {
	// Conversions are the transfers in which a value gains or loses a tracked type.
	Conversions []Conversion
	// Assertions are the type assertions and the cases of type switches.
	Assertions []Assertion

	program  *source.Program
	classify func(types.Type) string
	kinds    map[types.Type][]string
	sets     map[location]*Set
	all      []*Set
}

// A location is the values of one kind that an object or a syntax node holds.
type location struct {
	holder any
	kind   string
}

// A Conversion is a transfer out of one set, into one, or between sets of different kinds.
type Conversion struct {
	source.Transfer
	From, Into *Set // either may be nil
}

// An Assertion tests whether Operand has Type.
type Assertion struct{ Operand, Type ast.Expr }

// Build returns the alias sets of the types for which classify returns a kind other than "". It
// calls classify concurrently.
func Build(p *source.Program, classify func(types.Type) string) *Graph {
	g := newGraph(p, classify)
	for _, part := range parallel.Map(p.Packages(), func(pkg *source.Package) *Graph {
		part := newGraph(p, classify)
		for n := range pkg.Nodes() {
			part.visit(n)
		}
		for _, t := range pkg.Transfers {
			part.addTransfer(t)
		}
		return part
	}) {
		g.merge(part)
	}
	return g
}

func newGraph(p *source.Program, classify func(types.Type) string) *Graph {
	return &Graph{program: p, classify: classify, kinds: map[types.Type][]string{}, sets: map[location]*Set{}}
}

// merge takes over the sets of one package's graph, and unifies those of a location that both have.
func (g *Graph) merge(part *Graph) {
	g.Conversions, g.Assertions = append(g.Conversions, part.Conversions...), append(g.Assertions, part.Assertions...)
	g.all = append(g.all, part.all...)
	for _, s := range part.all {
		known := g.sets[s.location]
		if known == nil {
			g.sets[s.location] = s
			continue
		}
		root := s.Find()
		if index := slices.IndexFunc(root.Objects, func(obj types.Object) bool { return obj == s.location.holder }); index >= 0 {
			root.Objects = slices.Delete(root.Objects, index, index+1) // known lists it too
		}
		known.Union(root)
	}
}

// Sets returns every set.
func (g *Graph) Sets() []*Set {
	return slices.DeleteFunc(slices.Clone(g.all), func(s *Set) bool { return s.parent != nil })
}

// KindsIn returns the kinds of the tracked types that t is, or is composed of.
func (g *Graph) KindsIn(t types.Type) []string {
	if _, isBasic := t.(*types.Basic); isBasic || t == nil {
		return nil
	}
	kinds, ok := g.kinds[t]
	if ok {
		return kinds
	}
	g.kinds[t] = nil // ends a recursion
	if kind := g.classify(t); kind != "" {
		kinds = []string{kind}
	}
	parts := source.ComponentTypes(t)
	if named, ok := types.Unalias(t).(*types.Named); ok {
		parts = append(parts, named.Underlying())
	}
	for _, part := range parts {
		kinds = append(kinds, g.KindsIn(part)...)
	}
	slices.Sort(kinds)
	g.kinds[t] = slices.Compact(kinds)
	return g.kinds[t]
}

func (g *Graph) hasKind(t types.Type, kind string) bool { return slices.Contains(g.KindsIn(t), kind) }

// ObjectSet returns the set of the values of one kind that a variable or a declared type holds.
func (g *Graph) ObjectSet(obj types.Object, kind string) *Set {
	if v, ok := obj.(*types.Var); ok {
		obj = v.Origin()
	}
	return g.getSet(obj, kind)
}

func (g *Graph) getSet(holder any, kind string) *Set {
	s := g.sets[location{holder, kind}]
	if s == nil {
		s = &Set{Kind: kind, location: location{holder, kind}}
		if obj, ok := holder.(types.Object); ok {
			s.Objects = []types.Object{obj}
		}
		g.sets[location{holder, kind}], g.all = s, append(g.all, s)
	}
	return s.Find()
}

// ExprSet returns the set of the values of one kind in a value or type expression.
func (g *Graph) ExprSet(e ast.Expr, kind string) *Set { return g.getResultSet(e, source.Whole, kind) }

func (g *Graph) getResultSet(e ast.Expr, index int, kind string) *Set {
	p := g.program
	e = ast.Unparen(e)
	if v := p.Var(e); v != nil {
		if sel := p.Member(e); sel != nil && !g.hasKind(v.Type(), kind) {
			return g.ExprSet(sel.X, kind) // a field whose type is a type parameter
		}
		return g.ObjectSet(v, kind)
	}
	if p.Object(e) != nil || p.TypeAndValue(e).IsType() {
		return g.getSet(e, kind)
	}
	switch e := e.(type) {
	case *ast.IndexExpr:
		return g.ExprSet(e.X, kind)
	case *ast.SliceExpr:
		return g.ExprSet(e.X, kind)
	case *ast.StarExpr:
		return g.ExprSet(e.X, kind)
	case *ast.UnaryExpr:
		return g.ExprSet(e.X, kind)
	case *ast.CallExpr:
		fn := p.Callee(e)
		switch {
		case p.TypeAndValue(e.Fun).IsType(), p.TypeAndValue(e.Fun).IsBuiltin():
		case fn == nil, max(index, 0) >= fn.Signature().Results().Len():
			return g.ExprSet(e.Fun, kind)
		case !g.hasKind(fn.Signature().Results().At(max(index, 0)).Type(), kind):
			return g.ExprSet(e.Fun, kind) // a type argument
		case p.FileAt(fn.Pos()) != nil:
			return g.ObjectSet(fn.Signature().Results().At(max(index, 0)), kind)
		}
	}
	return g.getSet(e, kind)
}

// ReceiverSet returns the set of the tracked value whose method sel selects, or nil. The value may
// be an embedded field.
func (g *Graph) ReceiverSet(sel *ast.SelectorExpr) *Set {
	selection := g.program.Selection(sel)
	if selection == nil || selection.Kind() == types.FieldVal {
		return nil
	}
	if kind := g.classify(source.Pointee(selection.Recv())); kind != "" {
		return g.ExprSet(sel.X, kind)
	}
	for _, field := range source.FieldsAt(selection.Recv(), selection.Index()[:len(selection.Index())-1]) {
		if kind := g.classify(source.Pointee(field.Type())); kind != "" {
			return g.ObjectSet(field, kind)
		}
	}
	return nil
}
