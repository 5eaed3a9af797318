package transform

import (
	"go/ast"
	"go/token"

	"github.com/ddsbus/ddsbus/migrate/internal/analysis"
	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/patch"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

var handlerOptions = map[analysis.Role]string{
	analysis.Publisher: "WithListener", analysis.Subscriber: "WithHandler", analysis.Server: "WithRequestHandler", analysis.Client: "WithReplyHandler",
}

// formatCounterpart returns the typed API's type for a legacy one.
func (e *editor) formatCounterpart(kind string, at ast.Node) string {
	switch role := analysis.SpiRoles[kind]; {
	case analysis.HandleRoles[kind] != "":
		return "*" + e.qualifyTyped(analysis.TypedName(kind), at)
	case kind == analysis.ContextKind:
		return "struct{}"
	case analysis.CallbackNames[role] != "":
		return e.formatHandlerType(role, at)
	}
	return e.qualifyTyped(analysis.TypedName(kind), at)
}

func (e *editor) formatHandlerType(role analysis.Role, at ast.Node) string {
	switch role {
	case analysis.Subscriber:
		return "func(string, " + e.qualifyTyped("MessageInfo", at) + ")"
	case analysis.Server:
		return "func(string, *" + e.qualifyTyped("Call", at) + ")"
	}
	return "func(string, uint64, error)"
}

func (e *editor) portType(r analysis.PortType) {
	typ := e.formatCounterpart(r.Kind, r.Expr)
	if e.CallOf(r.Expr) != nil {
		typ = "(" + typ + ")"
	}
	e.patch.Replace(r.Expr, patch.Of(typ))
}

func (e *editor) portCreation(r analysis.PortCreation) {
	args := []patch.Text{patch.Of(r.Call.Args[0]), e.formatCodecOption(marshal.RawCodec, r.Call)}
	if r.Spi != nil {
		args = append(args, patch.Code("$($)", e.qualifyTyped(handlerOptions[r.Role], r.Call), r.Spi))
	}
	e.patch.Replace(r.Call, patch.Code("$($)", e.qualifyTyped("CreateMulti"+string(r.Role), r.Call), patch.Join(", ", args...)))
}

func (e *editor) portFetch(r analysis.PortFetch) {
	typ := patch.Of(e.formatCounterpart(r.Kind, r.Call))
	if _, typeArgs := e.Uninstantiated(r.Call.Fun); typeArgs != nil {
		typ = patch.Of(typeArgs[0])
	}
	e.patch.Replace(r.Call, patch.Code("$[$]($)", e.qualifyTyped("Lookup", r.Call), typ, r.Call.Args[0]))
}

func (e *editor) portNameCheck(r analysis.PortNameCheck) {
	e.patch.Replace(r.Comparison, patch.Code("$.Err() $ nil", r.Handle, getNilOperator(r.Comparison.Op == token.EQL)))
}

func getNilOperator(isNonNil bool) string {
	if isNonNil {
		return "!="
	}
	return "=="
}

func (e *editor) portFactoryCall(sel *ast.SelectorExpr) {
	call := e.CallOf(sel)
	switch sel.Sel.Name {
	case "GetZMQContext":
		e.patch.Replace(call, patch.Of("new(struct{})"))
	case "InitRuntime":
		negation, _ := e.Parent(call).(*ast.UnaryExpr)
		if e.IsDiscarded(call) {
			e.dropCall(call)
		} else if branch, ok := e.Parent(negation).(*ast.IfStmt); ok && branch.Init == nil && branch.Else == nil && e.IsListed(branch) {
			e.patch.Remove(branch)
		} else {
			e.patch.Replace(call, patch.Of("true"))
		}
	default:
		e.patch.Replace(sel, patch.Of(e.qualifyTyped(sel.Sel.Name, sel)))
	}
}

// dropCall removes a statement that calls a method with no effect, but keeps its operands' effects.
func (e *editor) dropCall(call *ast.CallExpr) {
	stmt := e.Parent(call)
	var kept []patch.Text
	for _, operand := range append([]ast.Expr{e.Member(call.Fun).X}, call.Args...) {
		if !e.IsPure(operand) {
			kept = append(kept, patch.Code("_ = $", operand))
		}
	}
	block, _ := e.Parent(stmt).(*ast.BlockStmt)
	branch, _ := e.Parent(block).(*ast.IfStmt)
	if kept == nil && branch != nil && len(block.List) == 1 && branch.Init == nil && branch.Else == nil && e.IsListed(branch) && e.IsPure(branch.Cond) {
		stmt = branch
	}
	e.patch.Replace(stmt, patch.Lines(kept...))
}

func (e *editor) wrapEndpoint(r analysis.WrapEndpoint) {
	if r.Legacy {
		e.patch.Wrap(r.Value, e.qualify(source.LegacyPath, "FromEndpoint(", r.Value), ")")
	} else {
		e.patch.Wrap(r.Value, e.qualifyTyped("AsEndpoint(", r.Value), ")")
	}
}
