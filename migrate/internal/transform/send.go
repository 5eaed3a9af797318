package transform

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/analysis"
	"github.com/ddsbus/ddsbus/migrate/internal/patch"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

func (e *editor) setCodec(r analysis.SetCodec) {
	if r.IsDefault {
		e.setCodecArgument(r.Call, "")
	} else {
		e.setCodecArgument(r.Call, e.formatCodec(r.Codec, r.Call))
	}
}

// setCodecArgument switches between a method and its WithCodec variant. codec is "" for the first.
func (e *editor) setCodecArgument(call *ast.CallExpr, codec string) {
	method, args := e.Member(call.Fun).Sel, quoteAll(call.Args)
	name, hasCodec := strings.CutSuffix(method.Name, "WithCodec")
	if hasCodec {
		args = args[:len(args)-1]
	}
	if codec != "" {
		name, args = name+"WithCodec", append(args, patch.Of(codec))
	}
	e.rename(method, name)
	e.replaceCall(call, args...)
}

func (e *editor) fuseEncoding(r analysis.FuseEncoding) {
	value := patch.Of(r.Value)
	if r.Operator != "" {
		value = patch.Code("$$", r.Operator, e.parenthesize(r.Value))
	}
	if r.Statement == nil {
		e.patch.Replace(r.Reads[0], value)
		return
	}
	var kept []patch.Text
	for _, v := range r.Redeclared {
		kept = append(kept, patch.Code("var $ $", v.Name(), e.formatType(v.Type(), r.Statement)))
	}
	if r.ClearsErr {
		kept = append(kept, patch.Code("$ = nil", r.Err.Name()))
	}
	if r.Snapshot {
		name := e.declareLocal(e.Parent(r.Statement), nil, "message", "outgoing")
		kept, value = append(kept, patch.Code("$ := $", name, value)), patch.Of(name)
	}
	for _, read := range r.Reads {
		e.patch.Replace(read, value)
	}
	keepsBranches := r.Send != nil && r.Success != nil && (len(source.Branch(r.Success)) > 1 || !e.IsDiscarded(r.Send))
	if r.Success != nil {
		success := e.formatBlock(r.Success)
		if keepsBranches {
			success = e.formatBranchesAfterSend(r)
		}
		if r.Check == r.Statement && len(r.Redeclared) > 0 {
			kept = []patch.Text{patch.Code("{\n$\n$\n}", patch.Lines(kept...), success)}
		} else if r.Check == r.Statement {
			kept = append(kept, success)
		} else {
			e.patch.Replace(r.Check, success)
		}
	} else if r.Check != nil && r.Check != r.Statement {
		e.patch.Remove(r.Check)
	}
	e.patch.Replace(r.Statement, patch.Lines(kept...))
	for _, stmt := range r.Declarations {
		e.patch.Remove(stmt)
	}
	if r.Guard != nil {
		e.patch.Replace(r.Guard, patch.Of(r.Guard.Y))
	}
	if r.Send != nil && r.Failure != nil && !keepsBranches {
		e.moveFailure(r)
	}
}

func (e *editor) returnMessage(r analysis.ReturnMessage) {
	e.patch.Replace(r.Decl.Type.Results.List[0].Type, patch.Of(e.formatType(r.Type, r.Decl)))
	for _, zero := range r.Zeros {
		e.patch.Replace(zero, patch.Of(e.formatZero(r.Type, zero)))
	}
	for _, err := range r.Errors {
		e.patch.Replace(err, patch.Of("nil"))
	}
	for _, tuple := range r.Tuples {
		e.patch.Wrap(tuple, "", ", nil")
	}
}

// formatBlock returns a branch's statements, within braces only if they declare something.
func (e *editor) formatBlock(branch ast.Stmt) patch.Text {
	if block, ok := branch.(*ast.BlockStmt); ok && len(source.Declared(block.List)) == 0 {
		return patch.Interior(block)
	}
	return patch.Of(branch)
}

// listRemovedErrors returns the variable of the encoding error if the edit removes it.
func (e *editor) listRemovedErrors(r analysis.FuseEncoding) []*types.Var {
	if source.Contains(r.Assignment, e.Declaration(r.Err)) && !slices.Contains(r.Redeclared, r.Err) {
		return []*types.Var{r.Err}
	}
	return nil
}

// formatFailureTest returns an if statement that runs the failure branch if err is an encoding error.
// names are the candidates for the variable of its cause.
func (e *editor) formatFailureTest(r analysis.FuseEncoding, err patch.Text, names ...string) patch.Text {
	failure, encodeCause := patch.Of(r.Failure), e.qualifyTyped("EncodeCause", r.Send)
	if _, isBlock := r.Failure.(*ast.BlockStmt); !isBlock {
		failure = patch.Code("{\n$\n}", patch.Range(r.Failure, r.Failure.Pos(), r.Failure.End()))
	}
	if !e.Mentions(r.Failure, r.Err) {
		return patch.Code("if $($) != nil $", encodeCause, err, failure)
	}
	name := e.declareLocal(r.Failure, e.listRemovedErrors(r), names...)
	return patch.Code("if $ := $($); $ != nil $", name, encodeCause, err, name, failure.With(e.overrideVariable(r.Err, name)))
}

// overrideResult returns the overrides that replace a call with the variable that has its result.
// An if statement that only declared a variable for the result uses that one instead.
func (e *editor) overrideResult(call *ast.CallExpr, name string) patch.Overrides {
	if branch, ok := e.Parent(e.Parent(call)).(*ast.IfStmt); ok && e.Defines(call) != nil {
		overrides := e.overrideVariable(e.Defines(call), name)
		overrides[branch.Init] = nil
		return overrides
	}
	return patch.Overrides{call: patch.Of(name)}
}

// formatBranchesAfterSend takes the send out of the success branch, and chooses a branch by its error.
func (e *editor) formatBranchesAfterSend(r analysis.FuseEncoding) patch.Text {
	var send patch.Text
	err, overrides := patch.Of(r.Send), patch.Overrides{e.Parent(r.Send): nil}
	if !e.IsDiscarded(r.Send) {
		name := e.declareLocal(e.Parent(r.Statement), e.listRemovedErrors(r), "err", "sendErr")
		send, err, overrides = patch.Code("$ := $", name, r.Send), patch.Of(name), e.overrideResult(r.Send, name)
	}
	success := patch.Of(r.Success).With(overrides)
	if r.Failure == nil {
		return patch.Lines(send, patch.Code("if $($) == nil $", e.qualifyTyped("EncodeCause", r.Send), err, success))
	}
	return patch.Lines(send, patch.Code("$ else $", e.formatFailureTest(r, err, "cause"), success))
}

// moveFailure runs the branch for a failed encoding after the send, which now encodes.
func (e *editor) moveFailure(r analysis.FuseEncoding) {
	stmt := e.Statement(r.Send)
	check, _ := e.FindErrorCheck(r.Send)
	switch block, isBlock := check.Failure.(*ast.BlockStmt); {
	case e.Parent(r.Send) == stmt && e.IsDiscarded(r.Send):
		if !e.isNoOpExit(r.Failure, stmt) {
			e.patch.Replace(stmt, e.formatFailureTest(r, patch.Of(r.Send), "err", "cause"))
		}
	case check.Statement == stmt && isBlock:
		if !e.isSameCode(r.Failure, block, r.Err, check.Err) {
			e.prependStatements(block, e.formatFailureTest(r, patch.Of(check.Err.Name()), "cause"))
		}
	default:
		err := e.declareLocal(e.Parent(stmt), e.listRemovedErrors(r), "err", "sendErr")
		e.patch.Replace(stmt, patch.Lines(
			patch.Code("$ := $", err, r.Send), e.formatFailureTest(r, patch.Of(err), "cause"), patch.Of(stmt).With(e.overrideResult(r.Send, err)),
		))
	}
}

// isNoOpExit reports whether a branch only returns, and stmt ends its function anyway.
func (e *editor) isNoOpExit(branch, stmt ast.Stmt) bool {
	body := source.Body(e.Function(stmt)).List
	return len(source.Branch(branch)) == 1 && e.Text(source.Branch(branch)[0]) == "return" && body[len(body)-1] == stmt
}

// isSameCode reports whether two branches are the same, and neither uses its error.
func (e *editor) isSameCode(a, b ast.Stmt, errA, errB *types.Var) bool {
	return !e.Mentions(a, errA) && !e.Mentions(b, errB) && slices.Equal(strings.Fields(e.Text(a)), strings.Fields(e.Text(b)))
}
