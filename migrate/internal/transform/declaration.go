package transform

import (
	"cmp"
	"go/ast"
	"go/types"
	"maps"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/patch"
)

// A declaration is a variable's new name and type. An empty one stays as it is.
type declaration struct{ name, typ string }

func (e *editor) redeclare(v *types.Var, name, typ string) {
	earlier := e.declarations[v]
	e.declarations[v] = declaration{cmp.Or(name, earlier.name), cmp.Or(typ, earlier.typ)}
}

// findDeclaration returns the field or the identifier that declares v.
func (e *editor) findDeclaration(v *types.Var) ast.Node {
	if field := e.FieldOf(v); field != nil {
		return field
	}
	return e.Declaration(v)
}

// applyDeclarations splits a field or a spec whose variables no longer have one type.
func (e *editor) applyDeclarations() {
	done := map[ast.Node]bool{}
	for _, v := range slices.SortedFunc(maps.Keys(e.declarations), func(a, b *types.Var) int { return cmp.Compare(a.Pos(), b.Pos()) }) {
		var node ast.Node
		var names []*ast.Ident
		var typ ast.Expr
		separator := ", "
		if field := e.FieldOf(v); field != nil {
			if node, names, typ = field, field.Names, field.Type; v.IsField() {
				separator = "\n"
			}
		} else if spec, ok := e.Parent(e.Declaration(v)).(*ast.ValueSpec); ok {
			if node, names, typ, separator = spec, spec.Names, spec.Type, "\n"; !e.Parent(spec).(*ast.GenDecl).Lparen.IsValid() {
				separator = "\nvar "
			}
		}
		if typ == nil || done[node] {
			continue
		}
		done[node] = true
		if len(names) <= 1 {
			e.applyDeclaration(e.declarations[v], names, typ)
			continue
		}
		var parts []patch.Text
		for _, name := range names {
			change, written := e.declarations[e.Var(name)], patch.Of(typ)
			if change.typ != "" {
				written = patch.Of(change.typ)
			}
			parts = append(parts, patch.Code("$ $", cmp.Or(change.name, name.Name), written))
		}
		e.patch.Replace(node, patch.Join(separator, parts...))
	}
}

func (e *editor) applyDeclaration(change declaration, names []*ast.Ident, typ ast.Expr) {
	if change.name != "" {
		e.rename(names[0], change.name)
	}
	if change.typ != "" {
		e.patch.Replace(typ, patch.Of(change.typ))
	}
}

// appendTypeParameters adds declarations such as "T any" to a function.
func (e *editor) appendTypeParameters(decl *ast.FuncDecl, params []string) {
	if existing := decl.Type.TypeParams; existing != nil {
		e.patch.Wrap(existing.List[len(existing.List)-1], "", ", "+strings.Join(params, ", "))
	} else {
		e.patch.Wrap(decl.Name, "", "["+strings.Join(params, ", ")+"]")
	}
}

func getFuncType(fn ast.Node) *ast.FuncType {
	if decl, ok := fn.(*ast.FuncDecl); ok {
		return decl.Type
	}
	return fn.(*ast.FuncLit).Type
}

// prependStatements adds statements at the start of a block.
func (e *editor) prependStatements(block *ast.BlockStmt, statements patch.Text) {
	e.patch.Replace(block, patch.Code("{\n$\n$}", statements, patch.Interior(block)))
}
