package source

import (
	"go/ast"
	"go/types"
	"iter"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// IsDeclaredAlone reports whether a listed statement declares the local variable v and nothing else.
func (p *Program) IsDeclaredAlone(v *types.Var) bool {
	switch parent := p.Parent(p.Declaration(v)).(type) {
	case *ast.AssignStmt:
		return len(parent.Lhs) == 1 && p.IsListed(parent)
	case *ast.ValueSpec:
		decl := p.Parent(parent).(*ast.GenDecl)
		return len(parent.Names) == 1 && len(decl.Specs) == 1 && p.IsListed(p.Parent(decl))
	}
	return false
}

// StartsAsZero reports whether the declaration of v gives it a zero value, or the address of a new one.
func (p *Program) StartsAsZero(v *types.Var) bool {
	value := p.Initializer(v)
	if value == nil {
		spec, ok := p.Parent(p.Declaration(v)).(*ast.ValueSpec)
		return ok && len(spec.Values) == 0
	}
	if lit := Literal(value); lit != nil {
		_, isStruct := Underlying(p.TypeOf(lit)).(*types.Struct)
		return isStruct && len(lit.Elts) == 0
	}
	allocated := p.Allocated(value)
	return allocated != nil && p.TypeAndValue(allocated).IsType()
}

// FindReachingStore returns the one store whose value a reference to a local variable reads, with
// every reference that may read that value. The store is nil unless each of those reads only it.
func (p *Program) FindReachingStore(read *ast.Ident) (*Transfer, []*ast.Ident) {
	v := p.Var(read)
	stores := p.Stores(v)
	writeCount := 0
	for _, id := range p.References(v) {
		if access, target := p.AccessOf(id); access == Address || access == Write && target != ast.Expr(id) {
			return nil, nil
		} else if access == Write {
			writeCount++
		}
	}
	inClosure := func(t Transfer) bool { return p.Function(t.Value) != p.Function(p.Declaration(v)) }
	if writeCount > len(stores) || slices.ContainsFunc(stores, inClosure) {
		return nil, nil
	}
	// Each read must follow a store in the same block or an enclosing one, with no other store between.
	var reached *Transfer
	readsByStore := map[*Transfer][]*ast.Ident{}
	for _, id := range p.Reads(v) {
		index := len(stores) - 1
		for index >= 0 && stores[index].Value.End() > id.Pos() {
			index--
		}
		if index < 0 {
			return nil, nil
		}
		store := &stores[index]
		stmt := p.Statement(store.Value)
		_, later := p.Gap(stmt, id)
		if later == nil && !Contains(stmt, id) || !p.AlwaysRuns(store.Value) ||
			len(stores) > 1 && (p.Repeats(id, stmt.Pos()) || p.Function(id) != p.Function(p.Declaration(v))) {
			return nil, nil
		}
		if readsByStore[store] = append(readsByStore[store], id); id == read {
			reached = store
		}
	}
	return reached, readsByStore[reached]
}

// A Value is an expression of a concrete type. Expr is nil if only the type is known.
type Value struct {
	Expr ast.Expr
	Type types.Type
}

const maxValueDepth = 6

// FindConcreteValues returns what e may be, looking through parameters of interface type and
// through type parameters. complete is false if it may also be something else.
func (p *Program) FindConcreteValues(e ast.Expr) (values []Value, complete bool) {
	values, complete = p.findConcreteValues(Value{e, types.Default(p.TypeOf(e))}, 0)
	values = slices.DeleteFunc(values, p.isNilValue)
	return values, complete && len(values) > 0
}

// ReceivesNil reports whether e is a parameter of interface type that a known call passes nil to.
// FindConcreteValues omits that value.
func (p *Program) ReceivesNil(e ast.Expr) bool {
	values, _ := p.findConcreteValues(Value{e, types.Default(p.TypeOf(e))}, 0)
	return slices.ContainsFunc(values, p.isNilValue)
}

func (p *Program) isNilValue(value Value) bool { return value.Expr != nil && p.IsNil(value.Expr) }

func (p *Program) findConcreteValues(value Value, depth int) (values []Value, complete bool) {
	if value.Type == nil || depth > maxValueDepth {
		return nil, false
	}
	if !types.IsInterface(value.Type) || p.isNilValue(value) {
		return []Value{value}, true
	}
	var sources []Value
	if v := p.Local(value.Expr); v != nil && p.Owner(v) != nil && p.IsReadOnly(v) {
		calls, complete := p.AllCalls(p.Owner(v))
		for _, call := range calls {
			if arg := p.Argument(call, v); arg == nil {
				complete = false
			} else {
				sources = append(sources, Value{arg, types.Default(p.TypeOf(arg))})
			}
		}
		if !complete {
			sources = nil
		}
	}
	if param, ok := value.Type.(*types.TypeParam); ok && sources == nil {
		for _, argument := range p.FindTypeArguments(param) {
			sources = append(sources, Value{Type: argument})
		}
	}
	for _, source := range sources {
		found, complete := p.findConcreteValues(source, depth+1)
		if !complete {
			return nil, false
		}
		values = append(values, found...)
	}
	return values, len(values) > 0
}

// FindTypeArguments returns every type that a type parameter is given, or nil if not all are known.
func (p *Program) FindTypeArguments(param *types.TypeParam) []types.Type {
	var generic types.Object
	for n := range p.Above(p.Declaration(param.Obj())) {
		switch n := n.(type) {
		case *ast.TypeSpec:
			generic = p.DefinedObject(n.Name)
		case *ast.FuncDecl:
			generic = p.DefinedObject(n.Name)
			if n.Recv != nil && Contains(n.Recv, p.Declaration(param.Obj())) {
				generic = types.Unalias(Pointee(p.Signature(n).Recv().Type())).(*types.Named).Obj()
			}
		}
	}
	if generic == nil || !p.IsFullySeen(generic) {
		return nil
	}
	var arguments []types.Type
	for _, id := range p.References(generic) {
		if decl, ok := p.Function(id).(*ast.FuncDecl); ok && decl.Recv != nil && Contains(decl.Recv, id) {
			continue
		}
		instance := p.Instance(id)
		if instance.TypeArgs.Len() <= param.Index() {
			return nil
		}
		if argument := instance.TypeArgs.At(param.Index()); argument != types.Type(param) {
			arguments = append(arguments, argument)
		}
	}
	return arguments
}

// ReachableTypes yields t and the types of everything that a value of it holds or points to.
func ReachableTypes(t types.Type) iter.Seq[types.Type] {
	return func(yield func(types.Type) bool) {
		all, seen := []types.Type{types.Unalias(t)}, new(typeutil.Map)
		seen.Set(t, true)
		for i := 0; i < len(all) && yield(all[i]); i++ {
			parts := ComponentTypes(all[i].Underlying())
			if fields, ok := all[i].Underlying().(*types.Struct); ok && TypeName(all[i], "time") == "" {
				for field := range fields.Fields() {
					parts = append(parts, field.Type())
				}
			}
			for _, part := range parts {
				if seen.Set(part, true) == nil {
					all = append(all, types.Unalias(part))
				}
			}
		}
	}
}

// RunsOnce reports whether a process evaluates n at most once.
func (p *Program) RunsOnce(n ast.Node) bool {
	for range maxValueDepth {
		fn := p.Function(n)
		if fn == nil || p.InLoop(n) {
			return fn == nil
		}
		if decl, ok := fn.(*ast.FuncDecl); ok && decl.Recv == nil && (decl.Name.Name == "init" || decl.Name.Name == "main" && len(p.References(p.DefinedObject(decl.Name))) == 0) {
			return true
		}
		calls, complete := p.AllCalls(fn)
		if !complete || len(calls) != 1 {
			return false
		}
		n = calls[0]
	}
	return false
}
