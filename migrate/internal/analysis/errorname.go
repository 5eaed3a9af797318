package analysis

import (
	"go/ast"
	"go/types"
	"maps"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// planErrorNames renames the port's error variables to err, once the marshalling code has freed that name.
func planErrorNames(es *Endpoints) []Unit {
	p, names := es.program, slices.Collect(maps.Values(ErrorNames))
	viewed := map[*types.Func]bool{} // the methods of the program's interfaces that a publisher implements
	for _, e := range es.listEditable() {
		for _, view := range e.listCalls(p, "For") {
			viewed[findViewedMethod(p, view)] = true
		}
	}
	var units []Unit
	for _, call := range p.CallExprs() {
		v := p.Defines(call)
		if v == nil || !slices.Contains(names, v.Name()) || !es.isEditableCall(call) && (p.Callee(call) == nil || !viewed[p.Callee(call)]) {
			continue
		}
		branch, ok := p.Parent(p.Parent(call)).(*ast.IfStmt)
		if !ok || p.Lookup("err", branch.Pos()) != nil || source.UsesName(branch, "err") || len(units) > 0 && source.Contains(units[len(units)-1].Anchors[0], branch) {
			continue
		}
		unit := Unit{[]ast.Node{branch}, []Rewrite{Rename{p.Declaration(v), "err"}}}
		for _, id := range p.References(v) {
			unit.Rewrites = append(unit.Rewrites, Rename{id, "err"})
		}
		units = append(units, unit)
	}
	return units
}

// isEditableCall reports whether call is of a method of an editable endpoint.
func (es *Endpoints) isEditableCall(call *ast.CallExpr) bool {
	sel := es.program.Member(call.Fun)
	if sel == nil {
		return false
	}
	set := es.graph.ReceiverSet(sel)
	return set != nil && es.bySet[set] != nil && es.bySet[set].isEditable
}
