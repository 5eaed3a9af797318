package source

import (
	"go/ast"
	"go/types"
	"slices"
	"sync"

	"github.com/ddsbus/ddsbus/migrate/internal/parallel"
)

// A Package is one version of a package, with its indexes.
type Package struct {
	// Transfers are in source order.
	Transfers []Transfer

	files    []*File
	uses     map[types.Object][]*ast.Ident
	idents   map[types.Object]*ast.Ident
	fields   map[*types.Var]*ast.Field
	stores   map[*types.Var][]Transfer
	byValue  map[ast.Expr][2]int // a range of Transfers; built on demand
	calls    []*ast.CallExpr
	abstract []*types.Func // interface methods
	methods  []*types.Func // other methods
	// foreignUses and foreignStores are those of the objects of the program's other packages.
	foreignUses   map[types.Object][]*ast.Ident
	foreignStores map[*types.Var][]Transfer
}

// A programIndex joins the indexes of a program's packages.
type programIndex struct {
	packages      []*Package
	foreignUses   map[types.Object][]*ast.Ident
	foreignStores map[*types.Var][]Transfer
	calls         []*ast.CallExpr
	methodIndex
	// getLibraryIndex returns the uses and stores of objects outside the program. They are many, and seldom needed.
	getLibraryIndex func() *Package
	mentions        map[string][]*ast.Ident // in hidden files
}

// Index builds the indexes, but for those of packages that an earlier version has indexed.
func (p *Program) Index() {
	var pending []*Package
	for rest := p.Files; len(rest) > 0; {
		count := slices.IndexFunc(rest, func(file *File) bool { return file.Pkg != rest[0].Pkg })
		if count < 0 {
			count = len(rest)
		}
		if rest[0].index == nil {
			pending = append(pending, newPackage(rest[:count]))
		}
		p.packages, rest = append(p.packages, rest[0].index), rest[count:]
	}
	parallel.ForEach(pending, func(index *Package) { (&indexer{p, index}).addFiles() })

	p.foreignUses, p.foreignStores = map[types.Object][]*ast.Ident{}, map[*types.Var][]Transfer{}
	p.methodIndex, p.mentions = newMethodIndex(p.packages), map[string][]*ast.Ident{}
	p.getLibraryIndex = sync.OnceValue(p.indexLibraryObjects)
	for _, index := range p.packages {
		appendEntries(p.foreignUses, index.foreignUses)
		appendEntries(p.foreignStores, index.foreignStores)
		p.calls = append(p.calls, index.calls...)
	}
	for _, file := range p.Hidden {
		for id := range All[*ast.Ident](file.Syntax) {
			p.mentions[id.Name] = append(p.mentions[id.Name], id)
		}
	}
}

func (p *Program) indexLibraryObjects() *Package {
	index := newPackage(nil)
	for n := range p.Nodes() {
		if id, ok := n.(*ast.Ident); ok {
			if obj := origin(p.UsedObject(id)); obj != nil && p.indexOf(obj) == &emptyIndex {
				index.uses[obj] = append(index.uses[obj], id)
			}
		}
	}
	for t := range p.Transfers() {
		if t.Var != nil && p.indexOf(t.Var) == &emptyIndex {
			index.stores[t.Var] = append(index.stores[t.Var], t)
		}
	}
	return index
}

func appendEntries[K comparable, V any](into, from map[K][]V) {
	for key, values := range from {
		into[key] = append(into[key], values...)
	}
}

// join concatenates two lists, and copies only if neither is empty.
func join[T any](first, second []T) []T {
	if len(first) == 0 {
		return slices.Clip(second)
	}
	return append(slices.Clip(first), second...)
}

func newPackage(files []*File) *Package {
	const bytesPerTransfer, bytesPerObject = 24, 80
	size := countBytes(files)
	index := &Package{
		files: files, Transfers: make([]Transfer, 0, size/bytesPerTransfer),
		uses: make(map[types.Object][]*ast.Ident, size/bytesPerObject), idents: make(map[types.Object]*ast.Ident, size/bytesPerObject),
		fields: map[*types.Var]*ast.Field{}, stores: map[*types.Var][]Transfer{},
		foreignUses: map[types.Object][]*ast.Ident{}, foreignStores: map[*types.Var][]Transfer{},
	}
	for _, file := range files {
		file.index = index
	}
	return index
}

func countBytes(files []*File) int {
	size := 0
	for _, file := range files {
		size += len(file.Text)
	}
	return size
}

var emptyIndex Package

// indexOf returns the index of the package that declares obj. It is empty if that is not in the program.
func (p *Program) indexOf(obj types.Object) *Package {
	if !isNil(obj) {
		if file := p.FileAt(obj.Pos()); file != nil && file.index != nil {
			return file.index
		}
	}
	return &emptyIndex
}

// An indexer fills the index of one package. It queries only that package's syntax, so several can run at once.
type indexer struct {
	*Program
	index *Package
}

func (p *indexer) addFiles() {
	for _, file := range p.index.files {
		if file.tree == nil {
			file.tree = newSyntaxTree(file.Syntax)
		}
		for _, n := range file.tree.nodes {
			p.addNames(file.info, n)
			p.recordTransfers(n)
		}
	}
}

func (p *indexer) addNames(info *types.Info, n ast.Node) {
	index := p.index
	switch n := n.(type) {
	case *ast.Ident:
		switch obj := origin(info.Uses[n]); p.indexOf(obj) {
		case &emptyIndex:
		case index:
			index.uses[obj] = append(index.uses[obj], n)
		default:
			index.foreignUses[obj] = append(index.foreignUses[obj], n)
		}
		if obj := info.Defs[n]; obj != nil {
			index.idents[obj] = n
		}
	case *ast.CallExpr:
		index.calls = append(index.calls, n)
	case *ast.FuncDecl:
		if fn, ok := info.Defs[n.Name].(*types.Func); ok && n.Recv != nil {
			index.methods = append(index.methods, fn)
		}
	case *ast.Field:
		for _, name := range n.Names {
			if v, ok := info.Defs[name].(*types.Var); ok {
				index.fields[v] = n
			}
		}
		if v, ok := info.Implicits[n].(*types.Var); ok {
			index.fields[v] = n
		}
	case *ast.StructType:
		for _, field := range n.Fields.List {
			for id := range All[*ast.Ident](field.Type) {
				if v, ok := info.Defs[id].(*types.Var); ok && field.Names == nil {
					index.fields[v] = field
				}
			}
		}
	case *ast.InterfaceType:
		for _, method := range n.Methods.List {
			for _, name := range method.Names {
				if fn, ok := info.Defs[name].(*types.Func); ok {
					index.abstract = append(index.abstract, fn)
				}
			}
		}
	}
}

func (p *indexer) addTransfer(t Transfer) {
	index := p.index
	index.Transfers = append(index.Transfers, t)
	switch p.indexOf(t.Var) {
	case &emptyIndex:
	case index:
		index.stores[t.Var] = append(index.stores[t.Var], t)
	default:
		index.foreignStores[t.Var] = append(index.foreignStores[t.Var], t)
	}
}
