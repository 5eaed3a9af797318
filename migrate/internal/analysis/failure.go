package analysis

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// canMoveFailure reports whether the failure branch can follow the first send, and test its error.
// The other sends then have a value that can be encoded.
func (pl *fusionPlanner) canMoveFailure(f *fusion) bool {
	p, s := pl.program, f.sinks[0]
	check, _ := p.FindErrorCheck(s.call)
	_, isChecked := check.Failure.(*ast.BlockStmt)
	if !source.IsError(p.TypeOf(s.call)) && (f.Success != nil || !isChecked || p.IsDiscarded(s.call)) ||
		slices.ContainsFunc(f.sinks, func(other *sink) bool { return source.Contains(f.Failure, other.call) }) ||
		slices.ContainsFunc(f.sinks[1:], func(other *sink) bool { return other.call.Pos() < s.call.End() }) {
		return false
	}
	if f.Success != nil {
		if !startsBranch(p, s.call, f.Success) || isReadAfterCheck(p, f) ||
			slices.ContainsFunc(f.sinks, func(other *sink) bool { return !source.Contains(f.Success, other.call) }) {
			return false
		}
	} else if !p.Leads(s.call) || !p.FailureExits(f.ErrorCheck) || !canMoveBranch(p, f.Failure, f.Err, cmp.Or(check.Failure, p.Statement(s.call)).Pos()) {
		return false
	}
	if !pl.reportsFailure(f) || f.Failure != nil && changesLocks(p, pl.listIntervals(f, s)[0], s.payload, f.Failure) {
		return false
	}
	// The variable no longer gets the error, so nothing but the branch may expect it there.
	return f.Failure == nil || !isAliased(p, f.Err) && !slices.ContainsFunc(slices.Collect(source.All[*ast.ReturnStmt](f.Failure)), func(ret *ast.ReturnStmt) bool {
		return len(ret.Results) == 0 && f.Err.Kind() == types.ResultVar
	}) && (source.Contains(f.Assignment, p.Declaration(f.Err)) || !containsNode[*ast.BranchStmt](f.Failure))
}

// startsBranch reports whether call is the first effect of a block, or of the if statement after an else.
func startsBranch(p *source.Program, call *ast.CallExpr, branch ast.Stmt) bool {
	chained, ok := branch.(*ast.IfStmt)
	if !ok {
		return source.Contains(branch, call) && p.Statement(call) == source.Branch(branch)[0] && p.Leads(call) &&
			(!p.IsDiscarded(call) || p.IsListed(p.Parent(call)))
	}
	if init, ok := chained.Init.(*ast.AssignStmt); ok {
		return len(init.Rhs) == 1 && init.Rhs[0] == ast.Expr(call) && init.Tok == token.DEFINE
	}
	operand, _ := p.NilComparison(chained.Cond)
	return chained.Init == nil && operand == ast.Expr(call)
}

// isReadAfterCheck reports whether code that follows the branches may expect the encoding error in its variable.
func isReadAfterCheck(p *source.Program, f *fusion) bool {
	isOuter := !source.Contains(f.Assignment, p.Declaration(f.Err))
	return f.Err.Kind() == types.ResultVar || isAliased(p, f.Err) || isOuter && p.InLoop(f.Assignment) ||
		slices.ContainsFunc(p.Reads(f.Err), func(id *ast.Ident) bool {
			return id.Pos() >= f.Check.End() && !slices.ContainsFunc(p.Stores(f.Err), func(t source.Transfer) bool {
				overwrite := p.Statement(t.Value)
				return t.Value.End() < id.Pos() && slices.Contains(p.Following(f.Check), overwrite) && p.AlwaysRuns(t.Value)
			})
		})
}

// reportsFailure reports whether the send returns an encoding error before anything has happened that
// the encoding call would have prevented.
func (pl *fusionPlanner) reportsFailure(f *fusion) bool {
	p, s := pl.program, f.sinks[0]
	for callee := s.callee; callee != nil; callee = callee.inner.callee {
		if !callee.returnsSendError(p) {
			return false
		}
	}
	for i, in := range pl.listIntervals(f, s) {
		if i == 0 && f.Guard != nil {
			continue
		}
		if isReached := i == 0 && f.Success != nil || alwaysReaches(p, in, true); !isReached || i == 0 && in.repeats && f.Failure != nil && containsNode[*ast.BranchStmt](f.Failure) {
			return false
		}
		if in.repeats && len(f.sinks) > 1 {
			return false // after zero iterations, the other sends would run without the failure branch
		}
		in.repeats = false // a value that cannot be encoded fails in the first iteration
		if in.contains(s.payload, func(n ast.Node) bool { return isObservable(p, n, in) && !isLoopPost(p, n) }) {
			return false
		}
	}
	return true
}

// findGuard returns the condition err != nil || send != nil, or err == nil && send == nil, if that
// is all that the next statement does with the encoding error.
func findGuard(p *source.Program, f *fusion) *ast.BinaryExpr {
	if len(f.sinks) > 1 || !source.Contains(f.Assignment, p.Declaration(f.Err)) || len(p.References(f.Err)) != 1 {
		return nil
	}
	first, second := p.Parent(p.References(f.Err)[0]), p.Parent(f.sinks[0].call)
	guard, _ := p.Parent(first).(*ast.BinaryExpr)
	err, isFailure := p.NilComparison(first)
	send, isSendFailure := p.NilComparison(second)
	if err == nil || send == nil || guard == nil || guard.X != first || guard.Y != second || isFailure != isSendFailure || isFailure != (guard.Op == token.LOR) ||
		p.Statement(guard) != p.Next(f.Statement) || !p.Leads(guard) || !source.IsError(p.TypeOf(send)) ||
		slices.ContainsFunc(f.sinks[0].call.Args, func(arg ast.Expr) bool { return !p.IsPure(arg) }) {
		return nil
	}
	return guard
}

// canMoveBranch reports whether every name in branch but err means the same at pos.
func canMoveBranch(p *source.Program, branch ast.Stmt, err *types.Var, pos token.Pos) bool {
	for id := range source.All[*ast.Ident](branch) {
		if obj := p.UsedObject(id); obj != nil && obj != err && !source.Contains(branch, position(obj.Pos())) && !p.MeansTheSame(id, pos) {
			return false
		}
	}
	return true
}

func isLoopPost(p *source.Program, n ast.Node) bool {
	loop, ok := p.Parent(n).(*ast.ForStmt)
	return ok && loop.Post == n
}
