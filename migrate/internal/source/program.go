package source

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"go/version"
	"iter"
	"slices"
	"strings"
)

// A File is one Go source file.
type File struct {
	Name     string
	Text     []byte
	Syntax   *ast.File
	Pkg      *types.Package // nil if the file is not in the build
	Selected bool           // its package was named by the user

	parseErr error
	info     *types.Info // of its package
	index    *Package
	tree     *syntaxTree
}

// IsTest reports whether only tests compile the file.
func (f *File) IsTest() bool { return strings.HasSuffix(f.Name, "_test.go") }

func (f *File) contains(pos token.Pos) bool {
	return f.Syntax.FileStart <= pos && pos <= f.Syntax.FileEnd
}

// A Program is type-checked code, with indexes for walking from an object to its uses and from a
// node to its parent. Types and indexes are kept by package, so that versions of a program share
// those of the packages that have not changed.
type Program struct {
	Fset   *token.FileSet
	Files  []*File
	Hidden []*File // parsed but not type-checked
	// Closed says that no code outside the program imports it.
	Closed bool

	units map[string]*unit // by import path; nil under an analyzer
	// byPosition is Files and Hidden in the order of starts, their first positions.
	byPosition []*File
	starts     []token.Pos

	programIndex
	imports  map[*types.Package]map[*types.Package]bool
	deadEnds map[*ast.FuncDecl]bool
	ignored  map[*File][]span
	exposed  map[*types.Package]map[types.Object]bool
}

// NewProgram wraps the checked files of one package. Queries about syntax need Index to have run.
func NewProgram(fset *token.FileSet, info *types.Info, files []*File) *Program {
	for _, file := range files {
		file.info = info
	}
	return newProgram(fset, files, nil)
}

func newProgram(fset *token.FileSet, files, hidden []*File) *Program {
	p := &Program{
		Fset: fset, Files: files, Hidden: hidden, byPosition: slices.Concat(files, hidden),
		imports: map[*types.Package]map[*types.Package]bool{}, deadEnds: map[*ast.FuncDecl]bool{},
		ignored: map[*File][]span{}, exposed: map[*types.Package]map[types.Object]bool{},
	}
	slices.SortFunc(p.byPosition, func(a, b *File) int { return cmp.Compare(a.Syntax.FileStart, b.Syntax.FileStart) })
	for _, file := range p.byPosition {
		p.starts = append(p.starts, file.Syntax.FileStart)
	}
	return p
}

func origin(obj types.Object) types.Object {
	switch obj := obj.(type) {
	case *types.Var:
		return obj.Origin()
	case *types.Func:
		return obj.Origin()
	}
	return obj
}

// FileAt returns the file that holds pos, or nil if it is outside the program.
func (p *Program) FileAt(pos token.Pos) *File {
	if next, _ := slices.BinarySearch(p.starts, pos+1); next > 0 && p.byPosition[next-1].contains(pos) {
		return p.byPosition[next-1]
	}
	return nil
}

// Packages returns the packages in the build.
func (p *Program) Packages() []*Package { return p.packages }

// Nodes yields the nodes of every file in the build, in source order.
func (p *Program) Nodes() iter.Seq[ast.Node] { return listNodes(p.Files) }

// Nodes yields the nodes of the package, in source order.
func (pkg *Package) Nodes() iter.Seq[ast.Node] { return listNodes(pkg.files) }

func listNodes(files []*File) iter.Seq[ast.Node] {
	return func(yield func(ast.Node) bool) {
		for _, file := range files {
			for _, n := range file.tree.nodes {
				if !yield(n) {
					return
				}
			}
		}
	}
}

// Position is where pos really is, whatever //line comments say.
func (p *Program) Position(pos token.Pos) token.Position { return p.Fset.PositionFor(pos, false) }

// Text returns a node's source text.
func (p *Program) Text(n ast.Node) string { return p.Between(n.Pos(), n.End()) }

// Between returns the source text from one position to another in the same file.
func (p *Program) Between(from, to token.Pos) string {
	file := p.FileAt(from)
	return string(file.Text[from-file.Syntax.FileStart : to-file.Syntax.FileStart])
}

// References returns the identifiers that refer to obj: those of its own package in source order,
// and then the others.
func (p *Program) References(obj types.Object) []*ast.Ident {
	if !isNil(obj) && p.indexOf(obj) == &emptyIndex {
		return p.getLibraryIndex().uses[origin(obj)]
	}
	return join(p.indexOf(obj).uses[origin(obj)], p.foreignUses[origin(obj)])
}

// Declaration returns the identifier that declares obj, or nil.
func (p *Program) Declaration(obj types.Object) *ast.Ident { return p.indexOf(obj).idents[origin(obj)] }

// FieldOf returns the declaration of a struct field, parameter or result, or nil.
func (p *Program) FieldOf(v *types.Var) *ast.Field { return p.indexOf(v).fields[v.Origin()] }

// FuncDecl returns the declaration of a function that has a body in the program, or nil.
func (p *Program) FuncDecl(fn *types.Func) *ast.FuncDecl {
	if fn == nil {
		return nil
	}
	if decl, ok := p.directParent(p.Declaration(fn)).(*ast.FuncDecl); ok && decl.Body != nil {
		return decl
	}
	return nil
}

// CallExprs returns every call and conversion, in source order.
func (p *Program) CallExprs() []*ast.CallExpr { return p.calls }

// Object returns what an identifier, a selector or an instantiation of one refers to, or nil.
func (p *Program) Object(e ast.Expr) types.Object {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		if obj := p.ObjectOf(e); obj != nil {
			return origin(obj)
		}
	case *ast.SelectorExpr:
		return p.Object(e.Sel)
	case *ast.IndexExpr:
		if p.TypeAndValue(e.Index).IsType() {
			return p.Object(e.X)
		}
	case *ast.IndexListExpr:
		return p.Object(e.X)
	}
	return nil
}

// Var returns the variable or field that e names, or nil.
func (p *Program) Var(e ast.Expr) *types.Var {
	v, _ := p.Object(e).(*types.Var)
	return v
}

// Local returns the local variable, parameter or result that e names, or nil.
func (p *Program) Local(e ast.Expr) *types.Var {
	if v := p.Var(e); v != nil && IsLocal(v) {
		return v
	}
	return nil
}

// IsLocal reports whether obj is declared by a function.
func IsLocal(obj types.Object) bool {
	return obj.Parent() != nil && obj.Pkg() != nil && obj.Parent() != obj.Pkg().Scope()
}

// Callee returns the function or method that a call names, or nil.
func (p *Program) Callee(call *ast.CallExpr) *types.Func {
	fn, _ := p.Object(call.Fun).(*types.Func)
	return fn
}

// CalleeName returns a name such as "fmt.Println", "(*sync.Mutex).Lock" or "len", or "".
func (p *Program) CalleeName(call *ast.CallExpr) string {
	switch obj := p.Object(call.Fun).(type) {
	case *types.Func:
		return obj.FullName()
	case *types.Builtin:
		return obj.Name()
	}
	return ""
}

// AllowsGenericMethods reports whether the code at pos is of Go 1.27 or later.
func (p *Program) AllowsGenericMethods(pos token.Pos) bool { return !p.predates(pos, "go1.27") }

func (p *Program) predates(pos token.Pos, release string) bool {
	file := p.FileAt(pos)
	v := file.info.FileVersions[file.Syntax]
	return v != "" && version.Compare(v, release) < 0
}

// Imports reports whether from is pkg, or imports it at any depth.
func (p *Program) Imports(from, pkg *types.Package) bool {
	reached := p.imports[from]
	if reached == nil {
		reached = map[*types.Package]bool{from: true}
		for queue := []*types.Package{from}; len(queue) > 0; queue = queue[1:] {
			for _, next := range queue[0].Imports() {
				if !reached[next] {
					reached[next] = true
					queue = append(queue, next)
				}
			}
		}
		p.imports[from] = reached
	}
	return reached[pkg]
}
