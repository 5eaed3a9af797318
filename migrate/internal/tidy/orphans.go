package tidy

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/patch"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

const library = "github.com/ddsbus/ddsbus/"

// Used is a set of package-level objects and fields that a program reads, by a name that lasts
// from one version of the program to the next.
type Used map[string]bool

// FindUsed returns the private objects that an indexed program reads.
func FindUsed(p *source.Program) Used {
	used := Used{}
	visitPrivate(p, func(key string, obj types.Object) { used[key] = isRead(p, obj) })
	return used
}

// Orphans removes the objects that the program read before, and reads no longer.
func Orphans(p *source.Program, edits *patch.Set, before Used) {
	visitPrivate(p, func(key string, obj types.Object) {
		if !before[key] || isRead(p, obj) || p.HiddenMention(obj) != nil {
			return
		}
		switch declaration := p.Parent(p.Declaration(obj)).(type) {
		case *ast.FuncDecl:
			if declaration.Recv == nil || !p.InInterface(obj) {
				edits.Erase(declaration)
			}
		case *ast.TypeSpec:
			edits.EraseSpec(declaration)
			for _, id := range p.References(obj) {
				edits.Erase(p.Function(id))
			}
		case *ast.ValueSpec:
			// One with a comment still documents something, and an iota would be renumbered.
			commented := declaration.Doc != nil || declaration.Comment != nil || p.Parent(declaration).(*ast.GenDecl).Doc != nil
			if !commented && len(declaration.Names) == 1 && len(p.References(obj)) == 0 && arePure(p, declaration.Values) && !countsUp(p, declaration) {
				edits.EraseSpec(declaration)
			}
		case *ast.Field:
			if field := obj.(*types.Var); len(declaration.Names) == 1 && canRemoveField(p, field) {
				removeVariable(p, edits, field, map[*types.Var]bool{field: true})
			}
		}
	})
}

func visitPrivate(p *source.Program, visit func(key string, obj types.Object)) {
	for _, file := range p.Files {
		if ast.IsGenerated(file.Syntax) {
			continue
		}
		add := func(owner string, id *ast.Ident) {
			if obj := p.DefinedObject(id); obj != nil && isPrivate(p, obj) && p.Declaration(obj) != nil {
				visit(file.Pkg.Path()+"."+owner+"."+id.Name, obj)
			}
		}
		for _, decl := range file.Syntax.Decls {
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				owner := ""
				if decl.Recv != nil {
					owner = types.ExprString(decl.Recv.List[0].Type)
				}
				add(owner, decl.Name)
			case *ast.GenDecl:
				for _, spec := range decl.Specs {
					visitSpec(spec, add)
				}
			}
		}
	}
}

// isPrivate also accepts an exported function or type that no other module can use, unless a library
// may find it by reflection.
func isPrivate(p *source.Program, obj types.Object) bool {
	switch obj := obj.(type) {
	case *types.Func:
		return !obj.Exported() || !p.IsPublic(obj) && (obj.Signature().Recv() == nil || !marshal.IsImplicitMethod(obj.Name()))
	case *types.TypeName:
		return !p.IsPublic(obj)
	}
	return !obj.Exported()
}

func visitSpec(spec ast.Spec, add func(owner string, id *ast.Ident)) {
	switch spec := spec.(type) {
	case *ast.ValueSpec:
		for _, name := range spec.Names {
			add("", name)
		}
	case *ast.TypeSpec:
		add("", spec.Name)
		if fields, ok := spec.Type.(*ast.StructType); ok {
			for _, field := range fields.Fields.List {
				for _, name := range field.Names {
					add(spec.Name.Name, name)
				}
			}
		}
	}
}

// isRead does not count assignments, or a type's own methods.
func isRead(p *source.Program, obj types.Object) bool {
	return slices.ContainsFunc(p.References(obj), func(id *ast.Ident) bool {
		if v, ok := obj.(*types.Var); ok {
			pair, keyed := p.Parent(id).(*ast.KeyValueExpr)
			assign, assigned := p.Parent(p.Named(id)).(*ast.AssignStmt)
			return (!keyed || pair.Key != id || !v.IsField()) && (!assigned || !slices.Contains(assign.Lhs, p.Named(id)))
		}
		method, ok := p.Function(id).(*ast.FuncDecl)
		return !ok || !source.Contains(receiverOf(method), id)
	})
}

func receiverOf(decl *ast.FuncDecl) ast.Node {
	if decl.Recv == nil {
		return nil
	}
	return decl.Recv
}

// canRemoveField accepts only fields that held the bus's objects, which no output can depend on.
func canRemoveField(p *source.Program, field *types.Var) bool {
	named, _ := source.Pointee(field.Type()).(*types.Named)
	if field.Type().String() != "*struct{}" && (named == nil || named.Obj().Pkg() == nil || !strings.HasPrefix(named.Obj().Pkg().Path(), library)) {
		return false
	}
	return allOf(p.Stores(field), func(t source.Transfer) bool {
		_, inLiteral := t.Target.(*ast.CompositeLit)
		_, keyed := p.Parent(t.Value).(*ast.KeyValueExpr)
		return !inLiteral || keyed && p.IsPure(t.Value)
	})
}

func countsUp(p *source.Program, spec *ast.ValueSpec) bool {
	return slices.ContainsFunc(p.Parent(spec).(*ast.GenDecl).Specs, func(s ast.Spec) bool {
		for id := range source.All[*ast.Ident](s) {
			if id.Name == "iota" {
				return true
			}
		}
		_, isConst := p.DefinedObject(s.(*ast.ValueSpec).Names[0]).(*types.Const)
		return isConst && len(s.(*ast.ValueSpec).Values) == 0
	})
}

// Alias writes out a type alias of an imported package, if the file uses nothing else of that package.
func Alias(p *source.Program, edits *patch.Set, file *source.File, path, alias, spelling string) {
	if !slices.Contains(source.ImportPaths(file.Syntax), path) {
		return
	}
	var uses []ast.Expr
	for id := range source.All[*ast.Ident](file.Syntax) {
		obj := p.UsedObject(id)
		if obj == nil || obj.Pkg() == nil || obj.Pkg().Path() != path {
			continue
		}
		if obj.Name() != alias {
			return
		}
		uses = append(uses, p.Named(id))
	}
	for _, use := range uses {
		edits.Replace(use, patch.Of(spelling))
	}
}
