package source

import (
	"go/ast"
	"go/types"
	"reflect"
)

// isNil reports whether v is nil or a nil pointer.
func isNil(v any) bool {
	value := reflect.ValueOf(v)
	return v == nil || value.Kind() == reflect.Pointer && value.IsNil()
}

// fileOf returns the file in the build that holds n. It is nil if there is none, or if n is nil.
func (p *Program) fileOf(n ast.Node) *File {
	if isNil(n) {
		return nil
	}
	if file := p.FileAt(n.Pos()); file != nil && file.index != nil {
		return file
	}
	return nil
}

var emptyInfo types.Info

// infoOf returns what the type checker has recorded for the package of n.
func (p *Program) infoOf(n ast.Node) *types.Info {
	if file := p.fileOf(n); file != nil {
		return file.info
	}
	return &emptyInfo
}

// TypeAndValue returns the entry of [types.Info.Types] for e.
func (p *Program) TypeAndValue(e ast.Expr) types.TypeAndValue { return p.infoOf(e).Types[e] }

// TypeOf returns the type of e, or nil.
func (p *Program) TypeOf(e ast.Expr) types.Type { return p.infoOf(e).TypeOf(e) }

// UsedObject returns the object that id refers to, or nil.
func (p *Program) UsedObject(id *ast.Ident) types.Object { return p.infoOf(id).Uses[id] }

// DefinedObject returns the object that id declares, or nil.
func (p *Program) DefinedObject(id *ast.Ident) types.Object { return p.infoOf(id).Defs[id] }

// ObjectOf returns the object that id declares or refers to, or nil.
func (p *Program) ObjectOf(id *ast.Ident) types.Object { return p.infoOf(id).ObjectOf(id) }

// ImplicitObject returns the object that n declares without an identifier, or nil.
func (p *Program) ImplicitObject(n ast.Node) types.Object { return p.infoOf(n).Implicits[n] }

// PkgNameOf returns the name that an import declares, or nil.
func (p *Program) PkgNameOf(spec *ast.ImportSpec) *types.PkgName {
	return p.infoOf(spec).PkgNameOf(spec)
}

// Selection returns the field or method that sel selects, or nil.
func (p *Program) Selection(sel *ast.SelectorExpr) *types.Selection {
	return p.infoOf(sel).Selections[sel]
}

// Instance returns the instantiation of the generic function or type that id names, or the zero value.
func (p *Program) Instance(id *ast.Ident) types.Instance { return p.infoOf(id).Instances[id] }

// ScopeOf returns the scope that n opens, or nil.
func (p *Program) ScopeOf(n ast.Node) *types.Scope { return p.infoOf(n).Scopes[n] }
