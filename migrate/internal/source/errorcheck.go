package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// An ErrorCheck is what the code around a call does with the error that is its last result.
type ErrorCheck struct {
	// Assignment makes the call, and may be the init statement of Check.
	Assignment ast.Stmt
	// Statement is the listed statement that holds Assignment.
	Statement ast.Stmt
	// Err is nil if the error is discarded, or if the call returns none.
	Err *types.Var
	// Check is an if statement on Err alone, or a call such as must(err). It is nil if neither is
	// Statement or comes next.
	Check ast.Stmt
	// Failure and Success are the branches of Check, or nil. A call such as must(err) is its own Failure.
	Failure, Success ast.Stmt
}

// FindErrorCheck fails unless call is the whole of an expression statement, or the whole right side
// of an assignment to local variables.
func (p *Program) FindErrorCheck(call ast.Expr) (check ErrorCheck, ok bool) {
	check.Statement = p.Statement(call)
	switch parent := p.Parent(call).(type) {
	case *ast.ExprStmt:
		check.Assignment = parent
	case *ast.AssignStmt:
		if len(parent.Rhs) != 1 || parent.Tok != token.DEFINE && parent.Tok != token.ASSIGN {
			return check, false
		}
		check.Assignment = parent
		if last := parent.Lhs[len(parent.Lhs)-1]; !IsBlank(last) && IsError(p.TypeOf(last)) {
			if check.Err = p.Local(last); check.Err == nil {
				return check, false
			}
		}
	default:
		return check, false
	}
	candidate := p.Next(check.Statement)
	if check.Assignment != check.Statement {
		if branch, ok := check.Statement.(*ast.IfStmt); !ok || branch.Init != check.Assignment {
			return check, false
		}
		candidate = check.Statement
	}
	switch stmt := candidate.(type) {
	case *ast.IfStmt:
		operand, isNonNil := p.NilComparison(stmt.Cond)
		if check.Err != nil && operand != nil && p.Var(operand) == check.Err && (stmt.Init == nil || stmt.Init == check.Assignment) {
			check.Check, check.Failure, check.Success = stmt, stmt.Body, stmt.Else
			if !isNonNil {
				check.Failure, check.Success = stmt.Else, stmt.Body
			}
		}
	case *ast.ExprStmt:
		if check.Err != nil && p.ExitsOnError(stmt, check.Err) {
			check.Check, check.Failure = stmt, stmt
		}
	}
	return check, check.Assignment == check.Statement || check.Check != nil
}

// FailureExits reports whether control does not get past the check after an error.
func (p *Program) FailureExits(check ErrorCheck) bool {
	return check.Failure != nil && (check.Failure == check.Check || p.Exits(Branch(check.Failure)))
}

// IsError reports whether t is error.
func IsError(t types.Type) bool {
	return t != nil && types.Identical(t, types.Universe.Lookup("error").Type())
}

// NilComparison returns x for x == nil or x != nil, and whether it is the second.
func (p *Program) NilComparison(e ast.Node) (operand ast.Expr, isNonNil bool) {
	comparison, ok := e.(*ast.BinaryExpr)
	switch {
	case !ok || comparison.Op != token.EQL && comparison.Op != token.NEQ:
		return nil, false
	case p.IsNil(comparison.Y):
		return ast.Unparen(comparison.X), comparison.Op == token.NEQ
	case p.IsNil(comparison.X):
		return ast.Unparen(comparison.Y), comparison.Op == token.NEQ
	}
	return nil, false
}

// ExitsOnError reports whether stmt does nothing if err is nil, and otherwise panics or ends the
// goroutine or the process.
func (p *Program) ExitsOnError(stmt ast.Stmt, err *types.Var) bool {
	for range maxValueDepth {
		if branch, ok := stmt.(*ast.IfStmt); ok {
			operand, isNonNil := p.NilComparison(branch.Cond)
			returns := len(slices.Collect(All[*ast.ReturnStmt](branch))) > 0
			return branch.Init == nil && branch.Else == nil && isNonNil && p.Var(operand) == err && !returns && p.Exits(branch.Body.List)
		}
		expr, _ := stmt.(*ast.ExprStmt)
		if expr == nil {
			return false
		}
		call, _ := expr.X.(*ast.CallExpr)
		if call == nil || slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return !p.IsPure(arg) }) {
			return false
		}
		index := slices.IndexFunc(call.Args, func(arg ast.Expr) bool { return p.Var(arg) == err })
		decl := p.FuncDecl(p.Callee(call))
		if index < 0 || decl == nil || len(p.WithoutTestHelper(decl)) != 1 {
			return index >= 0 && strings.HasPrefix(p.CalleeName(call), "github.com/stretchr/testify/require.NoError")
		}
		stmt, err = p.WithoutTestHelper(decl)[0], p.TransferOf(call.Args[index]).Var
	}
	return false
}

// WithoutTestHelper returns a function's statements after any call of t.Helper.
func (p *Program) WithoutTestHelper(decl *ast.FuncDecl) []ast.Stmt {
	if body := decl.Body.List; len(body) > 0 && strings.HasSuffix(p.Text(body[0]), ".Helper()") {
		return body[1:]
	}
	return decl.Body.List
}
