package analysis

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// planReplyDecodings has a call decode its reply, where the next statement did:
//
//	if err := client.Call(req, &reply, timeout); err != nil { ... }   ->   client.Call(req, &route, timeout)
//	if err := reply.Decode(&route); err != nil { ... }
func planReplyDecodings(es *Endpoints) []Unit {
	var units []Unit
	for _, e := range es.listEditable() {
		for _, call := range e.listCalls(es.program, "Call") {
			if plan := planReplyDecoding(es.program, call); plan != nil {
				units = append(units, Unit{[]ast.Node{call}, []Rewrite{*plan}})
			}
		}
	}
	return units
}

func planReplyDecoding(p *source.Program, call *ast.CallExpr) *MergeReplyDecoding {
	check, ok := p.FindErrorCheck(call)
	operand := source.Addressed(call.Args[1])
	if !ok || operand == nil || check.Check != check.Statement || check.Success != nil || !p.FailureExits(check) || hasCodecArgument(p, call) {
		return nil
	}
	plan := &MergeReplyDecoding{Call: call, Check: check.Check.(*ast.IfStmt), Reply: p.Local(operand)}
	if plan.Reply == nil || !isPayload(plan.Reply.Type()) || !p.IsDeclaredAlone(plan.Reply) || len(p.References(plan.Reply)) != 2 {
		return nil
	}
	sel, ok := p.Parent(p.References(plan.Reply)[1]).(*ast.SelectorExpr)
	if !ok || sel.Sel.Name != "Decode" || p.CallOf(sel) == nil {
		return nil
	}
	plan.Decode = p.CallOf(sel)
	target := plan.Decode.Args[0]
	gap, stmt := p.Gap(plan.Check, plan.Decode)
	variable := p.Local(target)
	if operand := source.Addressed(target); operand != nil {
		variable = p.Local(operand)
	}
	if stmt == nil || variable == nil || !source.IsPointer(p.TypeOf(target)) || len(gap) > 1 || isAssignedIn(p, variable, plan.Check) {
		return nil
	}
	if len(gap) == 1 {
		if plan.Declaration = gap[0]; !p.IsDeclaredAlone(variable) || p.Statement(p.Declaration(variable)) != gap[0] || !p.StartsAsZero(variable) || source.UsesName(plan.Check, variable.Name()) {
			return nil
		}
	}
	if ret, ok := stmt.(*ast.ReturnStmt); ok && len(ret.Results) == 1 && ret.Results[0] == ast.Expr(plan.Decode) {
		return plan
	}
	plan.DecodeCheck, ok = p.FindErrorCheck(plan.Decode)
	decode := plan.DecodeCheck
	if !ok || decode.Statement != stmt || decode.Check != stmt || decode.Success != nil || !p.FailureExits(decode) ||
		!source.Contains(stmt, p.Declaration(decode.Err)) || decode.Err.Name() != check.Err.Name() && source.UsesName(decode.Failure, check.Err.Name()) {
		return nil
	}
	return plan
}

func isAssignedIn(p *source.Program, v *types.Var, n ast.Node) bool {
	return slices.ContainsFunc(p.Stores(v), func(t source.Transfer) bool { return source.Contains(n, t.Value) })
}
