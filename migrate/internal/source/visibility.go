package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
)

// HiddenMention returns a place in a hidden file that may refer to obj, or nil.
func (p *Program) HiddenMention(obj types.Object) *ast.Ident {
	if IsLocal(obj) {
		return nil
	}
	return p.HiddenName(obj.Name(), obj.Pos())
}

// HiddenName returns a place where a hidden file may mean a name of the package at pos, or nil.
func (p *Program) HiddenName(name string, pos token.Pos) *ast.Ident {
	home := p.FileAt(pos)
	if home == nil {
		return nil
	}
	for _, id := range p.mentions[name] {
		file := p.FileAt(id.Pos())
		samePackage := filepath.Dir(file.Name) == filepath.Dir(home.Name) && file.Syntax.Name.Name == home.Pkg.Name()
		if samePackage || token.IsExported(name) && p.mayReach(file, home.Pkg) {
			return id
		}
	}
	return nil
}

// mayReach reports whether a hidden file, or its package, imports pkg at any depth.
func (p *Program) mayReach(hidden *File, pkg *types.Package) bool {
	imports := ImportPaths(hidden.Syntax)
	return slices.ContainsFunc(p.Files, func(file *File) bool {
		near := filepath.Dir(file.Name) == filepath.Dir(hidden.Name) || slices.Contains(imports, file.Pkg.Path())
		return near && p.Imports(file.Pkg, pkg)
	})
}

// MayLink reports whether a hidden file may be part of an executable together with another file.
func (p *Program) MayLink(hidden, file *File) bool {
	if hidden.Syntax.Name.Name != "main" {
		return true
	}
	if filepath.Dir(hidden.Name) == filepath.Dir(file.Name) {
		return file.Pkg.Name() == "main"
	}
	return p.mayReach(hidden, file.Pkg)
}

// IsPublic reports whether another module may refer to obj.
func (p *Program) IsPublic(obj types.Object) bool {
	if !obj.Exported() || IsLocal(obj) {
		return false
	}
	file := p.FileAt(obj.Pos())
	return file == nil || p.isImportable(file) && p.findExposed(file.Pkg)[origin(obj)]
}

func (p *Program) isImportable(file *File) bool {
	internal := slices.Contains(strings.Split(file.Pkg.Path(), "/"), "internal")
	return !p.Closed && !internal && !file.IsTest() && file.Pkg.Name() != "main"
}

// findExposed returns what a package exports, with the members that the types of those lead to.
func (p *Program) findExposed(pkg *types.Package) map[types.Object]bool {
	if exposed := p.exposed[pkg]; exposed != nil {
		return exposed
	}
	exposed, seen := map[types.Object]bool{}, map[types.Type]bool{}
	var visit func(types.Type)
	add := func(obj types.Object) {
		if field, _ := obj.(*types.Var); obj.Pkg() == pkg && (obj.Exported() || field != nil && field.Embedded()) {
			exposed[origin(obj)] = true
			visit(obj.Type())
		}
	}
	visit = func(t types.Type) {
		if seen[t] {
			return
		}
		seen[t] = true
		switch t := types.Unalias(t).(type) {
		case *types.Named:
			for method := range t.Origin().Methods() {
				add(method)
			}
			visit(t.Origin().Underlying())
		case *types.Interface:
			for method := range t.Methods() {
				add(method)
			}
		case *types.Struct:
			for field := range t.Fields() {
				add(field)
			}
		}
		for _, part := range ComponentTypes(t) {
			visit(part)
		}
	}
	for _, name := range pkg.Scope().Names() {
		add(pkg.Scope().Lookup(name))
	}
	p.exposed[pkg] = exposed
	return exposed
}

// IsFullySeen reports whether the program holds every reference to obj.
func (p *Program) IsFullySeen(obj types.Object) bool {
	return p.FileAt(obj.Pos()) != nil && !p.IsPublic(obj) && p.HiddenMention(obj) == nil
}

// DeclaringObject returns the function or interface method that has obj as a parameter or result,
// and otherwise obj.
func (p *Program) DeclaringObject(obj types.Object) types.Object {
	v, ok := obj.(*types.Var)
	if !ok || v.IsField() || p.FieldOf(v) == nil {
		return obj
	}
	switch owner := p.directParent(p.directParent(p.directParent(p.FieldOf(v)))).(type) {
	case *ast.FuncDecl:
		return p.DefinedObject(owner.Name)
	case *ast.Field:
		if len(owner.Names) == 1 {
			return p.DefinedObject(owner.Names[0])
		}
	}
	return obj
}

// IsGenerated reports whether n is in a generated file.
func (p *Program) IsGenerated(n ast.Node) bool { return ast.IsGenerated(p.FileAt(n.Pos()).Syntax) }

// CanName reports whether code at pos can refer to obj, importing its package if need be.
func (p *Program) CanName(obj types.Object, pos token.Pos) bool {
	here, home := p.FileAt(pos), p.FileAt(obj.Pos())
	if home != nil && home.IsTest() && (!here.IsTest() || strings.TrimSuffix(here.Pkg.Path(), "_test") != strings.TrimSuffix(home.Pkg.Path(), "_test")) {
		return false
	}
	isMember := obj.Parent() == nil
	if obj.Pkg() == nil || obj.Pkg() == here.Pkg {
		return isMember || p.Lookup(obj.Name(), pos) == obj
	}
	return obj.Exported() && !IsLocal(obj) && (isMember || p.canImport(here.Pkg, obj.Pkg()))
}

func (p *Program) canImport(from, pkg *types.Package) bool {
	if slices.Contains(from.Imports(), pkg) {
		return true
	}
	if at := strings.LastIndex("/"+pkg.Path()+"/", "/internal/"); at >= 0 && (at == 0 || !strings.HasPrefix(from.Path()+"/", pkg.Path()[:at])) {
		return false
	}
	return pkg.Name() != "main" && !p.Imports(pkg, from)
}

// CanWriteType reports whether code at pos can spell t.
func (p *Program) CanWriteType(t types.Type, pos token.Pos) bool {
	switch t := t.(type) {
	case *types.Basic:
		return t.Kind() != types.Invalid && t.Info()&types.IsUntyped == 0
	case *types.TypeParam:
		return p.Lookup(t.Obj().Name(), pos) == t.Obj()
	case *types.Interface:
		return t.Empty()
	case *types.Struct:
		return !slices.ContainsFunc(slices.Collect(t.Fields()), func(f *types.Var) bool { return !p.CanName(f, pos) || !p.CanWriteType(f.Type(), pos) })
	case *types.Alias:
		return p.CanName(t.Obj(), pos) && t.TypeArgs().Len() == 0
	case *types.Named:
		if !p.CanName(t.Obj(), pos) {
			return false
		}
	}
	return !slices.ContainsFunc(ComponentTypes(t), func(part types.Type) bool { return !p.CanWriteType(part, pos) })
}

// HasMember reports whether a selector of that name finds anything in t, even ambiguously.
func (p *Program) HasMember(t types.Type, name string, pkg *types.Package) bool {
	obj, indices, _ := types.LookupFieldOrMethod(t, true, pkg, name)
	return obj != nil || indices != nil
}
