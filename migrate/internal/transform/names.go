package transform

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ddsbus/ddsbus/migrate/internal/patch"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// reserved names are those of packages that a rewrite may import.
var reserved = []string{"wrapper", "adapters", "protobuf", "context", "errors", "time"}

// pickName returns the first free name, or else the last one with a number.
func pickName(isFree func(string) bool, names ...string) string {
	for i := 0; ; i++ {
		name := names[min(i, len(names)-1)]
		if i >= len(names) {
			name += strconv.Itoa(i - len(names) + 2)
		}
		if !token.IsKeyword(name) && !slices.Contains(reserved, name) && isFree(name) {
			return name
		}
	}
}

func capitalize(name string) string {
	runes := []rune(name)
	runes[0] = unicode.ToUpper(runes[0])
	return string(runes)
}

func uncapitalize(name string) string {
	runes := []rune(name)
	runes[0] = unicode.ToLower(runes[0])
	return string(runes)
}

// A scopedName is a name that an edit declares within a node, a package or a type.
type scopedName struct {
	scope any
	name  string
}

// declareLocal names a new variable whose scope lies within a node. The name hides nothing, and
// nothing in that node hides it, apart from the variables that the edit removes.
func (e *editor) declareLocal(within ast.Node, removed []*types.Var, names ...string) string {
	isKept := func(obj types.Object) bool {
		v, _ := obj.(*types.Var)
		return obj != nil && obj.Parent() != nil && !slices.Contains(removed, v)
	}
	name := pickName(func(name string) bool {
		for n := range ast.Preorder(within) {
			if id, ok := n.(*ast.Ident); ok && id.Name == name && isKept(e.ObjectOf(id)) || e.taken[scopedName{n, name}] {
				return false
			}
		}
		for outer := range e.Above(within) {
			if e.taken[scopedName{outer, name}] {
				return false
			}
		}
		return !isKept(e.Lookup(name, within.Pos()))
	}, names...)
	e.taken[scopedName{within, name}] = true
	return name
}

// declareGlobal names a new package-level object.
func (e *editor) declareGlobal(at ast.Node, names ...string) string {
	pkg := e.FileAt(at.Pos()).Pkg
	name := pickName(func(name string) bool {
		return !e.taken[scopedName{pkg, name}] && e.HiddenName(name, at.Pos()) == nil && !isDeclaredWithin(pkg.Scope(), name)
	}, names...)
	e.taken[scopedName{pkg, name}] = true
	return name
}

func isDeclaredWithin(scope *types.Scope, name string) bool {
	return scope.Lookup(name) != nil || slices.ContainsFunc(slices.Collect(scope.Children()), func(child *types.Scope) bool { return isDeclaredWithin(child, name) })
}

// declareSibling names a new function, or a new method of decl's receiver. users are the operands
// through which it will be selected.
func (e *editor) declareSibling(decl *ast.FuncDecl, users []ast.Expr, names ...string) string {
	if decl.Recv == nil {
		return e.declareGlobal(decl, names...)
	}
	recv := e.Signature(decl).Recv()
	owner := types.Unalias(source.Pointee(recv.Type())).(*types.Named).Obj()
	name := pickName(func(name string) bool {
		return !e.taken[scopedName{owner, name}] && e.HiddenName(name, decl.Pos()) == nil && !e.HasMember(recv.Type(), name, recv.Pkg()) &&
			!slices.ContainsFunc(users, func(user ast.Expr) bool { return e.HasMember(e.TypeOf(user), name, recv.Pkg()) })
	}, names...)
	e.taken[scopedName{owner, name}] = true
	return name
}

// rename replaces an identifier, and for a function also the first word of its comment.
func (e *editor) rename(id *ast.Ident, name string) {
	if id.Name == name {
		return
	}
	e.patch.Replace(id, patch.Of(name))
	decl, ok := e.Parent(id).(*ast.FuncDecl)
	if !ok {
		return
	}
	// A testify mock finds its expectations by the name of the calling method.
	for call := range source.All[*ast.CallExpr](decl) {
		if e.CalleeName(call) == "(*github.com/stretchr/testify/mock.Mock).Called" {
			e.patch.Replace(e.CalleeIdent(call), patch.Of("MethodCalled"))
			e.replaceCall(call, append([]patch.Text{patch.Of(strconv.Quote(id.Name))}, quoteAll(call.Args)...)...)
		}
	}
	if decl.Doc == nil {
		return
	}
	if rest, ok := strings.CutPrefix(decl.Doc.List[0].Text, "// "+id.Name+" "); ok {
		if strings.HasPrefix(rest, "implements") && strings.HasSuffix(strings.TrimSuffix(rest, "."), "Spi") {
			rest = "is called by the bus."
		}
		e.patch.Replace(decl.Doc.List[0], patch.Of("// "+name+" "+rest))
	}
}

// A helperKey identifies a generated declaration. A package's tests have their own.
type helperKey struct {
	pkg     *types.Package
	isTest  bool
	purpose string
}

// declareHelper returns the name of a generated declaration, which it adds below the first
// declaration that needs it.
func (e *editor) declareHelper(at ast.Node, purpose, name string, generate func(name string) patch.Text) string {
	file := e.FileAt(at.Pos())
	key := helperKey{file.Pkg, file.IsTest(), purpose}
	if e.helpers[key] == "" {
		e.helpers[key] = e.declareGlobal(at, name)
		index := slices.IndexFunc(file.Syntax.Decls, func(decl ast.Decl) bool { return source.Contains(decl, at) })
		e.patch.After(file.Syntax.Decls[index], patch.Code("\n$\n", generate(e.helpers[key])))
	}
	return e.helpers[key]
}
