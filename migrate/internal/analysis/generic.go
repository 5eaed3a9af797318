package analysis

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// planTypeParameters makes the helpers generic that take a message or a target as an interface value:
//
//	func call(req, resp any) error   ->   func call[Req, Resp any](req Req, resp *Resp) error
func planTypeParameters(es *Endpoints) []Unit {
	p := es.program
	planned, connected := map[*ast.FuncDecl][]GenericParam{}, disjointSets[*ast.FuncDecl]{}
	var order []*ast.FuncDecl
	addChain := func(e ast.Expr, isTarget bool) {
		chain, ok := findGenericParams(p, e, isTarget, nil)
		for i := 0; ok && i < len(chain); i++ {
			decl, param := p.Owner(chain[i]).(*ast.FuncDecl), GenericParam{chain[i], isTarget}
			connected.union(p.Owner(chain[0]).(*ast.FuncDecl), decl)
			if !slices.ContainsFunc(planned[decl], func(other GenericParam) bool { return other.Var == param.Var }) {
				planned[decl], order = append(planned[decl], param), append(order, decl)
			}
		}
	}
	for _, e := range es.listEditable() {
		for _, call := range e.listCalls(p, sendMethods...) {
			if message := getMessage(p, call); message != nil {
				addChain(message, false)
			}
		}
	}
	for _, scope := range es.findCodecScopes() {
		for _, call := range scope.decodes {
			addChain(call.Args[0], true)
		}
	}
	var units []Unit
	for _, decls := range connected.partition(deduplicate(order)) {
		var unit Unit
		for _, decl := range decls {
			slices.SortFunc(planned[decl], func(a, b GenericParam) int { return int(a.Var.Pos() - b.Var.Pos()) })
			unit.Anchors, unit.Rewrites = append(unit.Anchors, decl), append(unit.Rewrites, AddTypeParameters{decl, planned[decl]})
		}
		units = append(units, unit)
	}
	return units
}

// findGenericParams returns the parameters of interface type through which callers supply e, and
// whether e then has a type that a type parameter can take.
func findGenericParams(p *source.Program, e ast.Expr, isTarget bool, visited []*types.Var) ([]*types.Var, bool) {
	typ := p.TypeOf(e)
	param := p.Local(e)
	_, isGeneric := typ.(*types.TypeParam)
	switch {
	case !types.IsInterface(typ), isGeneric && (isTarget || param == nil):
		return nil, !p.IsNil(e) && (!isTarget || source.IsPointer(typ))
	case slices.Contains(visited, param):
		return nil, true
	case isGeneric:
		var params []*types.Var
		for _, store := range p.Stores(param) {
			outer, _ := findGenericParams(p, store.Value, false, append(visited, param))
			params = append(params, outer...)
		}
		return params, true
	}
	if param == nil || !canTakeTypeParameter(p, param, isTarget) {
		return nil, !isTarget
	}
	params := []*types.Var{param}
	calls, _ := p.AllCalls(p.Owner(param))
	for _, call := range calls {
		arg := p.Argument(call, param)
		if arg == nil {
			return nil, !isTarget
		}
		outer, ok := findGenericParams(p, arg, isTarget, append(visited, param))
		if !ok {
			return nil, !isTarget
		}
		params = append(params, outer...)
	}
	return params, true
}

// canTakeTypeParameter reports whether param is only passed on, where its static type makes no difference.
func canTakeTypeParameter(p *source.Program, param *types.Var, isTarget bool) bool {
	decl, _ := p.Owner(param).(*ast.FuncDecl)
	if decl == nil || param.Kind() != types.ParamVar || !canMakeGeneric(p, decl) || isTarget && !param.Type().Underlying().(*types.Interface).Empty() {
		return false
	}
	return !slices.ContainsFunc(p.References(param), func(id *ast.Ident) bool {
		t := p.TransferOf(id)
		_, isArgument := t.Target.(*ast.CallExpr)
		return !isArgument || !types.IsInterface(t.To)
	})
}
