// Package tidy removes what a rewrite has left unused: variables, imports, and the functions,
// types and fields that only served the removed code.
package tidy

import (
	"errors"
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/patch"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// Errors returns edits that answer the type checker's complaints about unused variables and
// imports, and the complaints of other kinds.
func Errors(p *source.Program, edits *patch.Set, errs []source.Error) (others []source.Error) {
	unused := map[*types.Var]bool{}
	var order []*types.Var
	for _, e := range errs {
		complaint, _ := errors.AsType[types.Error](e.Err)
		if !e.IsUnused() {
			others = append(others, e)
			continue
		}
		if at := slices.IndexFunc(e.File.Syntax.Imports, func(spec *ast.ImportSpec) bool { return spec.Pos() <= complaint.Pos && complaint.Pos < spec.End() }); at >= 0 {
			removeImport(p, edits, e.File.Syntax.Imports[at])
			continue
		}
		v := variableAt(p, e.File, complaint.Pos)
		if v == nil {
			others = append(others, e)
			continue
		}
		unused[v], order = true, append(order, v)
	}
	for _, v := range order {
		removeVariable(p, edits, v, unused)
	}
	return others
}

func variableAt(p *source.Program, file *source.File, pos token.Pos) *types.Var {
	for id := range source.All[*ast.Ident](file.Syntax) {
		if id.Pos() == pos {
			v, _ := p.DefinedObject(id).(*types.Var)
			return v
		}
	}
	return nil
}

// removeImport keeps, as a blank import, a package of the program that does something as it starts.
func removeImport(p *source.Program, edits *patch.Set, spec *ast.ImportSpec) {
	if name := p.PkgNameOf(spec); name != nil && actsAtStart(p, name.Imported()) && !isImportedTwice(p, spec, name.Imported()) {
		edits.Replace(spec, patch.Code("_ $", spec.Path))
		return
	}
	edits.RemoveSpec(spec)
}

func actsAtStart(p *source.Program, pkg *types.Package) bool {
	for _, file := range p.Files {
		if file.IsTest() || !p.Imports(pkg, file.Pkg) {
			continue
		}
		for _, decl := range file.Syntax.Decls {
			if fn, ok := decl.(*ast.FuncDecl); ok && fn.Recv == nil && fn.Name.Name == "init" {
				return true
			}
		}
	}
	return false
}

// isImportedTwice reports whether another file of the package still uses an import.
func isImportedTwice(p *source.Program, spec *ast.ImportSpec, pkg *types.Package) bool {
	here := p.FileAt(spec.Pos())
	for _, file := range p.Files {
		if file.Pkg != here.Pkg || file == here || file.IsTest() {
			continue
		}
		for id := range source.All[*ast.Ident](file.Syntax) {
			if name, ok := p.UsedObject(id).(*types.PkgName); ok && name.Imported() == pkg {
				return true
			}
		}
	}
	return false
}

// removeVariable drops the declaration and the assignments of a variable that nothing reads.
func removeVariable(p *source.Program, edits *patch.Set, v *types.Var, unused map[*types.Var]bool) {
	isGone := func(e ast.Expr) bool { return source.IsBlank(e) || unused[p.Var(e)] }
	for _, id := range append([]*ast.Ident{p.Declaration(v)}, p.References(v)...) {
		target := p.Named(id)
		parent := p.Parent(target)
		if edits.IsReplaced(parent) {
			continue
		}
		switch parent := parent.(type) {
		case *ast.AssignStmt:
			dropAssignment(p, edits, parent, isGone)
		case *ast.ValueSpec:
			if allOf(parent.Names, func(name *ast.Ident) bool { return isGone(name) }) && arePure(p, parent.Values) {
				edits.RemoveSpec(parent)
			} else {
				edits.Replace(id, patch.Of("_"))
			}
		case *ast.RangeStmt:
			dropRangeVariables(edits, parent, isGone)
		case *ast.KeyValueExpr:
			edits.Remove(parent)
		case *ast.Field:
			edits.Erase(parent)
		}
	}
}

func dropAssignment(p *source.Program, edits *patch.Set, assign *ast.AssignStmt, isGone func(ast.Expr) bool) {
	if allOf(assign.Lhs, isGone) && p.IsListed(assign) {
		if arePure(p, assign.Rhs) {
			edits.Remove(assign)
			return
		}
		if call, ok := assign.Rhs[0].(*ast.CallExpr); ok && len(assign.Rhs) == 1 && p.Callee(call) != nil {
			edits.Replace(assign, patch.Of(call))
			return
		}
	}
	var targets, values []patch.Text
	tok := token.ASSIGN
	for i, target := range assign.Lhs {
		paired := len(assign.Lhs) == len(assign.Rhs)
		switch {
		case !isGone(target):
			if id, ok := target.(*ast.Ident); ok && p.DefinedObject(id) != nil {
				tok = token.DEFINE
			}
			targets = append(targets, patch.Of(target))
		case paired && p.IsPure(assign.Rhs[i]) && !allOf(assign.Lhs, isGone):
			continue
		default:
			targets = append(targets, patch.Of("_"))
		}
		if paired || i == 0 {
			values = append(values, patch.Of(assign.Rhs[i]))
		}
	}
	edits.Replace(assign, patch.Code("$ $ $", patch.Join(", ", targets...), tok.String(), patch.Join(", ", values...)))
}

func dropRangeVariables(edits *patch.Set, loop *ast.RangeStmt, isGone func(ast.Expr) bool) {
	header := patch.Text(nil)
	switch {
	case loop.Value != nil && !isGone(loop.Value):
		header = patch.Code("_, $ := ", loop.Value)
	case !isGone(loop.Key):
		header = patch.Code("$ := ", loop.Key)
	}
	edits.Replace(loop, patch.Code("for $range $ $", header, loop.X, loop.Body))
}

func allOf[T any](list []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(list, func(element T) bool { return !holds(element) })
}

func arePure(p *source.Program, list []ast.Expr) bool {
	return allOf(list, func(e ast.Expr) bool { return p.IsPure(e) })
}
