package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"iter"
	"slices"
)

// A Transfer is a value on its way into a variable or a container: by assignment, as an argument,
// as a result, as an element of a literal, or by a send.
type Transfer struct {
	Value  ast.Expr
	Index  int        // which of Value's several results, or Whole
	To     types.Type // the type that it takes on
	Var    *types.Var // the variable, field, parameter or result that takes it, if any
	Target ast.Expr   // the left-hand side, literal, channel or call
}

// Whole is the Index of a single value.
const Whole = -1

// Stores returns every transfer into v.
func (p *Program) Stores(v *types.Var) []Transfer {
	if p.indexOf(v) == &emptyIndex {
		return p.getLibraryIndex().stores[v.Origin()]
	}
	return join(p.indexOf(v).stores[v.Origin()], p.foreignStores[v.Origin()])
}

// Transfers yields every transfer, in source order.
func (p *Program) Transfers() iter.Seq[Transfer] {
	return func(yield func(Transfer) bool) {
		for _, index := range p.packages {
			for _, t := range index.Transfers {
				if !yield(t) {
					return
				}
			}
		}
	}
}

// TransfersOf returns the transfers of e, of which there is one for each of its results.
func (p *Program) TransfersOf(e ast.Expr) []Transfer {
	file := p.fileOf(e)
	if file == nil {
		return nil
	}
	index := file.index
	if index.byValue == nil {
		index.byValue = make(map[ast.Expr][2]int, len(index.Transfers))
		for i, t := range index.Transfers {
			bounds, ok := index.byValue[ast.Unparen(t.Value)]
			if !ok {
				bounds[0] = i
			}
			index.byValue[ast.Unparen(t.Value)] = [2]int{bounds[0], i + 1}
		}
	}
	bounds := index.byValue[ast.Unparen(e)]
	return index.Transfers[bounds[0]:bounds[1]]
}

// TransferOf returns the first transfer of e, or the zero Transfer.
func (p *Program) TransferOf(e ast.Expr) Transfer {
	if transfers := p.TransfersOf(e); len(transfers) > 0 {
		return transfers[0]
	}
	return Transfer{}
}

func (p *indexer) recordTransfers(n ast.Node) {
	switch n := n.(type) {
	case *ast.AssignStmt:
		if n.Tok == token.ASSIGN || n.Tok == token.DEFINE {
			p.assign(n.Lhs, n.Rhs)
		}
	case *ast.ValueSpec:
		names := make([]ast.Expr, len(n.Names))
		for i, name := range n.Names {
			names[i] = name
		}
		p.assign(names, n.Values)
	case *ast.ReturnStmt:
		if sig := p.Signature(p.Function(n)); sig != nil && len(n.Results) > 0 {
			for i := range sig.Results().Len() {
				p.transfer(n.Results, sig.Results().Len(), i, Transfer{To: sig.Results().At(i).Type(), Var: sig.Results().At(i)})
			}
		}
	case *ast.CallExpr:
		p.pass(n)
	case *ast.CompositeLit:
		p.fill(n)
	case *ast.SendStmt:
		p.transfer([]ast.Expr{n.Value}, 1, 0, Transfer{To: Element(p.TypeOf(n.Chan)), Target: n.Chan})
	}
}

// transfer records the i-th of n values, which are either listed or the results of one expression.
func (p *indexer) transfer(values []ast.Expr, n, i int, t Transfer) {
	switch {
	case len(values) == n:
		t.Value, t.Index = values[i], Whole
	case len(values) == 1:
		t.Value, t.Index = values[0], i
	default:
		return
	}
	if t.Var != nil {
		t.Var = t.Var.Origin()
	}
	p.addTransfer(t)
}

func (p *indexer) assign(targets, values []ast.Expr) {
	for i, target := range targets {
		p.transfer(values, len(targets), i, Transfer{To: p.TypeOf(target), Var: p.Var(target), Target: target})
	}
}

func (p *indexer) pass(call *ast.CallExpr) {
	if p.TypeAndValue(call.Fun).IsType() {
		p.transfer(call.Args, 1, 0, Transfer{To: p.TypeOf(call), Target: call})
		return
	}
	sig, ok := Underlying(p.TypeOf(call.Fun)).(*types.Signature)
	if !ok || sig.Params().Len() == 0 {
		return
	}
	declared := sig
	if fn := p.Callee(call); fn != nil && fn.Signature().Params().Len() == sig.Params().Len() {
		declared = fn.Signature()
	}
	n := len(call.Args)
	if n == 1 {
		if tuple, ok := p.TypeOf(call.Args[0]).(*types.Tuple); ok {
			n = tuple.Len()
		}
	}
	last := sig.Params().Len() - 1
	for i := range n {
		t := Transfer{To: sig.Params().At(min(i, last)).Type(), Var: declared.Params().At(min(i, last)), Target: call}
		if sig.Variadic() && i >= last && !call.Ellipsis.IsValid() {
			t.To = Element(t.To)
		}
		if p.TypeAndValue(call.Fun).IsBuiltin() {
			t.Var = nil
		}
		p.transfer(call.Args, n, i, t)
	}
}

func (p *indexer) fill(lit *ast.CompositeLit) {
	typ := Pointee(p.TypeOf(lit))
	fields, _ := Underlying(typ).(*types.Struct)
	for i, value := range lit.Elts {
		t := Transfer{To: Element(typ), Target: lit}
		if pair, ok := value.(*ast.KeyValueExpr); ok {
			value = pair.Value
			if fields != nil {
				t.Var = p.Var(pair.Key)
			}
		} else if fields != nil && i < fields.NumFields() {
			t.Var = fields.Field(i)
		}
		if t.Var != nil {
			t.To = t.Var.Type()
		}
		p.transfer([]ast.Expr{value}, 1, 0, t)
	}
}

// FieldsAt returns the field of t at the first index, the field of that at the second, and so on.
func FieldsAt(t types.Type, indices []int) []*types.Var {
	var path []*types.Var
	for _, i := range indices {
		field := Pointee(t).Underlying().(*types.Struct).Field(i)
		path, t = append(path, field.Origin()), field.Type()
	}
	return path
}

// Underlying is t.Underlying, and nil for nil.
func Underlying(t types.Type) types.Type {
	if t == nil {
		return nil
	}
	return t.Underlying()
}

// Element returns the element type of a container or pointer, or nil.
func Element(t types.Type) types.Type {
	if container, ok := Underlying(t).(interface{ Elem() types.Type }); ok {
		return container.Elem()
	}
	return nil
}

// ComponentTypes returns the types that are written as part of t: its key, element, parameters,
// results or type arguments. Fields and methods are not among them.
func ComponentTypes(t types.Type) []types.Type {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return slices.Collect(t.TypeArgs().Types())
	case *types.Map:
		return []types.Type{t.Key(), t.Elem()}
	case *types.Signature:
		return append(ComponentTypes(t.Params()), ComponentTypes(t.Results())...)
	case *types.Tuple:
		var parts []types.Type
		for v := range t.Variables() {
			parts = append(parts, v.Type())
		}
		return parts
	case interface{ Elem() types.Type }:
		return []types.Type{t.Elem()}
	}
	return nil
}

// SignatureVariables returns the parameters of sig, and then its results.
func SignatureVariables(sig *types.Signature) []*types.Var {
	return slices.AppendSeq(slices.Collect(sig.Params().Variables()), sig.Results().Variables())
}

// SourceType returns the type of the value that t transfers.
func (p *Program) SourceType(t Transfer) types.Type {
	if tuple, ok := p.TypeOf(t.Value).(*types.Tuple); ok && t.Index != Whole && t.Index < tuple.Len() {
		return tuple.At(t.Index).Type()
	}
	return p.TypeOf(t.Value)
}

// Argument returns what a call passes for a parameter or the receiver, or nil if that is no
// single expression.
func (p *Program) Argument(call *ast.CallExpr, param *types.Var) ast.Expr {
	sig := p.Signature(p.Owner(param))
	if sel := p.Member(call.Fun); sel != nil && sig.Recv() == param && len(p.Selection(sel).Index()) == 1 {
		return sel.X
	}
	index := slices.Index(slices.Collect(sig.Params().Variables()), param)
	if index < 0 || index >= len(call.Args) || sig.Variadic() && index == sig.Params().Len()-1 {
		return nil
	}
	if _, isTuple := p.TypeOf(call.Args[0]).(*types.Tuple); isTuple {
		return nil
	}
	return call.Args[index]
}

// Definition returns the one value that a variable ever has, or nil.
func (p *Program) Definition(v *types.Var) ast.Expr {
	if v == nil || v.IsField() || !p.IsFullySeen(v) || !p.IsReadOnly(v) {
		return nil
	}
	return p.Initializer(v)
}

// Pointee returns what t points to, or t if it is no pointer.
func Pointee(t types.Type) types.Type {
	if IsPointer(t) {
		return Element(t)
	}
	return t
}

// IsPointer reports whether t is a pointer type.
func IsPointer(t types.Type) bool {
	_, ok := Underlying(t).(*types.Pointer)
	return ok
}

// Signature returns the type of a function declaration or literal, or nil.
func (p *Program) Signature(fn ast.Node) *types.Signature {
	var sig *types.Signature
	switch fn := fn.(type) {
	case *ast.FuncDecl:
		sig, _ = p.TypeOf(fn.Name).(*types.Signature)
	case *ast.FuncLit:
		sig, _ = p.TypeOf(fn).(*types.Signature)
	}
	return sig
}

// Owner returns the function declaration or literal that has v as a receiver, parameter or
// result, or nil.
func (p *Program) Owner(v *types.Var) ast.Node {
	field := p.FieldOf(v)
	if field == nil {
		return nil
	}
	owner := p.directParent(p.directParent(field))
	if _, ok := owner.(*ast.FuncType); ok {
		owner = p.directParent(owner)
	}
	if p.Signature(owner) == nil {
		return nil
	}
	return owner
}

// Calls returns the calls of a function declaration or literal. If it may also be called in a way
// that does not name it, escape is the place that shows so.
func (p *Program) Calls(fn ast.Node) (calls []*ast.CallExpr, escape ast.Node) {
	var obj types.Object
	switch fn := fn.(type) {
	case *ast.FuncDecl:
		obj = p.DefinedObject(fn.Name)
		if fn.Recv != nil && p.InInterface(obj) {
			escape = fn.Name
		}
	case *ast.FuncLit:
		if call := p.CallOf(fn); call != nil {
			return []*ast.CallExpr{call}, nil
		}
		v := p.Defines(fn)
		if v == nil || len(p.Stores(v)) != 1 || !IsLocal(v) {
			return nil, fn
		}
		obj = v
	}
	for _, id := range p.References(obj) {
		if call := p.CallOf(p.Named(id)); call != nil && !p.isMethodExpr(call.Fun) {
			calls = append(calls, call)
		} else {
			escape = id
		}
	}
	return calls, escape
}

func (p *Program) isMethodExpr(e ast.Expr) bool {
	sel := p.Member(e)
	return sel != nil && p.Selection(sel).Kind() == types.MethodExpr
}

// AllCalls returns the calls of a function, and false if there may be others.
func (p *Program) AllCalls(fn ast.Node) ([]*ast.CallExpr, bool) {
	calls, escape := p.Calls(fn)
	if decl, ok := fn.(*ast.FuncDecl); ok && !p.IsFullySeen(p.DefinedObject(decl.Name)) {
		return calls, false
	}
	return calls, escape == nil && len(calls) > 0
}

// Defines returns the variable that e is the declared value of, as in v := e, or nil.
func (p *Program) Defines(e ast.Expr) *types.Var {
	var v *types.Var
	switch parent := p.Parent(e).(type) {
	case *ast.AssignStmt:
		if len(parent.Lhs) == 1 && parent.Tok == token.DEFINE {
			v = p.Var(parent.Lhs[0])
		}
	case *ast.ValueSpec:
		if len(parent.Names) == 1 {
			v = p.Var(parent.Names[0])
		}
	}
	return v
}

// Initializer returns the single value that a variable's declaration gives it, or nil.
func (p *Program) Initializer(v *types.Var) ast.Expr {
	for _, store := range p.Stores(v) {
		if store.Target == ast.Expr(p.Declaration(v)) && store.Index == Whole {
			return store.Value
		}
	}
	return nil
}
