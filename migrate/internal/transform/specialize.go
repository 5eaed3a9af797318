package transform

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/analysis"
	"github.com/ddsbus/ddsbus/migrate/internal/patch"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

func (e *editor) specialize(r analysis.Specialize) {
	instantiate := func(name string, at ast.Node) string {
		var args []string
		for _, t := range r.Types {
			args = append(args, e.formatType(t, at))
		}
		return e.qualifyTyped(name, at) + "[" + strings.Join(args, ", ") + "]"
	}
	for _, expr := range r.TypeExprs {
		e.patch.Replace(expr, patch.Of(instantiate(string(r.Role), expr)))
	}
	for _, call := range r.Creations {
		index := slices.IndexFunc(call.Args, func(arg ast.Expr) bool {
			option, ok := arg.(*ast.CallExpr)
			return ok && e.CalleeName(option) == source.TypedPath+"."+handlerOptions[r.Role]
		})
		if index < 0 {
			e.patch.Replace(call.Fun, patch.Of(instantiate("Create"+string(r.Role), call)))
			continue
		}
		function := map[analysis.Role]string{analysis.Subscriber: "CreateSubscriberWithInfo", analysis.Server: "CreateServer"}[r.Role]
		args := slices.Concat(call.Args[:1], call.Args[index].(*ast.CallExpr).Args, call.Args[1:index], call.Args[index+1:])
		e.patch.Replace(call, patch.Code("$($)", e.qualifyTyped(function, call), patch.Join(", ", quoteAll(args)...)))
	}
	for _, call := range r.Connects {
		topic := e.Text(r.Topic)
		if named := e.Object(r.Topic); named != nil {
			topic = e.formatName(named, call)
		}
		e.patch.Replace(call.Args[0], patch.Of(topic))
	}
	for _, call := range r.Publishes {
		e.replaceCall(call, patch.Of(call.Args[1]))
	}
}

func (e *editor) returnReplies(r analysis.ReturnReplies) {
	body, params := source.Body(r.Function), e.Signature(r.Function).Params()
	ctx := "_"
	for _, id := range e.References(params.At(1)) {
		if _, isSelected := e.Parent(id).(*ast.SelectorExpr); isSelected {
			if ctx == "_" {
				ctx = e.declareLocal(r.Function, []*types.Var{params.At(1)}, "ctx", "callCtx")
			}
			e.patch.Replace(id, patch.Code("$($)", e.qualifyTyped("RequestInfo", id), ctx))
		}
	}
	e.patch.Replace(getFuncType(r.Function).Params,
		patch.Code("($ $, $) ($, error)", ctx, e.qualify("context", "Context", body), e.FieldOf(params.At(0)), e.formatType(r.Type, body)))

	isReply := map[ast.Stmt]bool{}
	for _, call := range r.Replies {
		isReply[e.Statement(call)] = true
		e.patch.Replace(e.Statement(call), patch.Code("return $, nil", call.Args[1]))
	}
	formatSilence := func() patch.Text {
		return patch.Code("return $, $", e.formatZero(r.Type, body), e.qualifyTyped("ErrNoReply", body))
	}
	for ret := range source.All[*ast.ReturnStmt](body) {
		switch list, index := e.Siblings(ret); {
		case e.Function(ret) != r.Function:
		case index > 0 && e.terminates(list[:index], isReply):
			e.patch.Remove(ret)
		default:
			e.patch.Replace(ret, formatSilence())
		}
	}
	if !e.terminates(body.List, isReply) {
		e.patch.Replace(body, patch.Code("{$\n$\n}", patch.Interior(body), formatSilence()))
	}
}

// terminates reports whether the statements end in a terminating statement, once each reply is a return.
func (e *editor) terminates(statements []ast.Stmt, isReply map[ast.Stmt]bool) bool {
	if len(statements) == 0 {
		return false
	}
	switch last := statements[len(statements)-1].(type) {
	case *ast.ReturnStmt:
		return true
	case *ast.ExprStmt:
		call, ok := last.X.(*ast.CallExpr)
		return isReply[last] || ok && e.CalleeName(call) == "panic"
	case *ast.BlockStmt:
		return e.terminates(last.List, isReply)
	case *ast.IfStmt:
		return e.terminates(last.Body.List, isReply) && e.terminates(source.Branch(last.Else), isReply)
	case *ast.SwitchStmt:
		hasDefault := false
		for _, stmt := range last.Body.List {
			clause := stmt.(*ast.CaseClause)
			if hasDefault = hasDefault || clause.List == nil; !e.terminates(clause.Body, isReply) {
				return false
			}
		}
		return hasDefault && !slices.ContainsFunc(slices.Collect(source.All[*ast.BranchStmt](last)), func(b *ast.BranchStmt) bool { return b.Tok == token.BREAK })
	}
	return false
}
