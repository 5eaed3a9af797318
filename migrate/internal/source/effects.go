package source

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// IsPure reports whether evaluating n changes nothing, so that it may be dropped or repeated.
func (p *Program) IsPure(n ast.Node) bool {
	pure := true
	ast.Inspect(n, func(n ast.Node) bool {
		_, deferred := n.(*ast.FuncLit)
		pure = pure && !p.Acts(n)
		return pure && !deferred
	})
	return pure
}

// Acts reports whether a node has an effect of its own, apart from its operands.
func (p *Program) Acts(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.UnaryExpr:
		return n.Op == token.ARROW
	case *ast.CallExpr:
		return !p.IsPureCall(n)
	}
	return false
}

// IsPureCall reports whether a call only computes a value from its arguments.
func (p *Program) IsPureCall(call *ast.CallExpr) bool {
	if p.TypeAndValue(call.Fun).IsType() {
		return true
	}
	switch name := p.CalleeName(call); name {
	case "len", "cap", "min", "max", "new", "make", "path.Join", "strconv.Itoa", "strconv.FormatInt", "strconv.FormatUint",
		"strings.ToLower", "strings.ToUpper", "strings.TrimPrefix", "strings.TrimSuffix", "strings.TrimSpace",
		"strings.ReplaceAll", "strings.HasPrefix", "strings.HasSuffix", "(time.Duration).Milliseconds", "(time.Duration).Truncate",
		"strings.NewReader", "bytes.NewReader", "bytes.NewBuffer", "bytes.NewBufferString", "encoding/gob.NewDecoder",
		"encoding/gob.NewEncoder", "errors.New", "(" + LegacyPath + ".Factory).GetZMQContext",
		"(" + TypedPath + ".Payload).String", "(" + TypedPath + ".Payload).Bytes", "(" + TypedPath + ".Payload).Len":
		return true
	case "fmt.Sprintf", "fmt.Sprint":
		return !slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
			_, basic := Underlying(p.TypeOf(arg)).(*types.Basic)
			return !basic || types.NewMethodSet(p.TypeOf(arg)).Len() > 0
		})
	}
	// A function of the program that returns an expression with only such calls in it.
	result := p.SoleResult(p.Callee(call))
	if result == nil {
		return false
	}
	for inner := range All[*ast.CallExpr](result) {
		if p.FuncDecl(p.Callee(inner)) != nil {
			return false
		}
	}
	return p.IsPure(result)
}

// SoleResult returns e if fn's body is just "return e", and nil otherwise.
func (p *Program) SoleResult(fn *types.Func) ast.Expr {
	if decl := p.FuncDecl(fn); decl != nil && len(decl.Body.List) == 1 {
		if ret, ok := decl.Body.List[0].(*ast.ReturnStmt); ok && len(ret.Results) == 1 {
			return ret.Results[0]
		}
	}
	return nil
}

// OnlyPrints reports whether a call is to the standard library's printing or logging.
func (p *Program) OnlyPrints(call *ast.CallExpr) bool {
	fn := p.Callee(call)
	if fn == nil || fn.Pkg() == nil {
		return false
	}
	switch fn.Pkg().Path() {
	case "fmt":
		return !strings.Contains(strings.ToLower(fn.Name()), "scan")
	case "log", "log/slog":
		return true
	}
	return false
}

// Leads reports whether n is the first thing with an effect that its statement evaluates, exactly
// once, so that it can move to a statement of its own just before.
func (p *Program) Leads(n ast.Node) bool {
	stmt := p.Statement(n)
	if stmt == nil || !p.AlwaysRuns(n) {
		return false
	}
	for other := range ast.Preorder(stmt) {
		if other.Pos() > n.Pos() {
			break
		}
		if _, isInit := other.(ast.Stmt); other.End() <= n.Pos() && (isInit || p.Acts(other)) {
			return false
		}
	}
	return true
}

// AlwaysRuns reports whether running n's statement evaluates n, once and at once.
func (p *Program) AlwaysRuns(n ast.Node) bool {
	if p.IsPostponed(n) {
		return false
	}
	for ; !p.IsListed(n); n = p.directParent(n) {
		switch parent := p.directParent(n).(type) {
		case *ast.BinaryExpr:
			if (parent.Op == token.LAND || parent.Op == token.LOR) && n == parent.Y {
				return false
			}
		case *ast.IfStmt:
			if n != parent.Init && n != parent.Cond {
				return false
			}
		case *ast.GenDecl:
			if len(parent.Specs) > 1 {
				return false
			}
		case nil, *ast.ForStmt, *ast.CaseClause, *ast.CommClause, *ast.LabeledStmt, *ast.FuncLit:
			return false
		}
	}
	return true
}

// Exits reports whether control never reaches the end of the statements.
func (p *Program) Exits(stmts []ast.Stmt) bool {
	if len(stmts) == 0 {
		return false
	}
	switch last := stmts[len(stmts)-1].(type) {
	case *ast.ReturnStmt, *ast.BranchStmt:
		return true
	case *ast.BlockStmt:
		return p.Exits(last.List)
	case *ast.IfStmt:
		return p.Exits(last.Body.List) && p.Exits(Branch(last.Else))
	case *ast.ExprStmt:
		call, ok := last.X.(*ast.CallExpr)
		return ok && p.neverReturns(call)
	}
	return false
}

// fatalPackages are those whose Fatal and Panic functions do not return.
var fatalPackages = []string{"log", "testing", "github.com/golang/glog", "k8s.io/klog/v2", "github.com/sirupsen/logrus", "go.uber.org/zap"}

// isDeadEnd reports whether a function always ends in a call that does not return.
func (p *Program) isDeadEnd(decl *ast.FuncDecl) bool {
	if known, ok := p.deadEnds[decl]; ok {
		return known
	}
	p.deadEnds[decl] = false // ends a recursion
	for n := range ast.Preorder(decl.Body) {
		switch n.(type) {
		case *ast.ReturnStmt, *ast.BranchStmt, *ast.DeferStmt:
			return false
		}
	}
	p.deadEnds[decl] = p.Exits(decl.Body.List)
	return p.deadEnds[decl]
}

func (p *Program) neverReturns(call *ast.CallExpr) bool {
	if name := p.CalleeName(call); name == "panic" || name == "os.Exit" || name == "runtime.Goexit" {
		return true
	}
	fn := p.Callee(call)
	if decl := p.FuncDecl(fn); decl != nil {
		return p.isDeadEnd(decl)
	}
	if fn == nil || fn.Pkg() == nil || !slices.Contains(fatalPackages, fn.Pkg().Path()) {
		return false
	}
	return strings.HasPrefix(fn.Name(), "Fatal") || strings.HasPrefix(fn.Name(), "Panic") || fn.Name() == "FailNow"
}

// An Access is what an expression does to the variable or field that it names.
type Access int

// The kinds of access.
const (
	Read    Access = iota
	Write          // it, or a part of it, is assigned
	Address        // a pointer to it, or into it, is made
)

// AccessOf classifies a reference, and returns the largest expression that it is stored within.
func (p *Program) AccessOf(id *ast.Ident) (Access, ast.Expr) {
	for e := p.Named(id); ; {
		is := func(x ast.Expr) bool { return x != nil && ast.Unparen(x) == e }
		_, isArray := Underlying(p.TypeOf(e)).(*types.Array)
		switch parent := p.Parent(e).(type) {
		case *ast.SelectorExpr:
			selection := p.Selection(parent)
			if selection == nil || IsPointer(p.TypeOf(e)) {
				return Read, e
			}
			if method, ok := selection.Obj().(*types.Func); ok {
				if IsPointer(method.Signature().Recv().Type()) {
					return Address, e
				}
				return Read, e
			}
			e = parent
			continue
		case *ast.IndexExpr:
			if isArray && is(parent.X) {
				e = parent
				continue
			}
		case *ast.SliceExpr:
			if isArray {
				return Address, e
			}
		case *ast.UnaryExpr:
			if parent.Op == token.AND {
				return Address, e
			}
		case *ast.AssignStmt:
			if slices.ContainsFunc(parent.Lhs, is) {
				return Write, e
			}
		case *ast.RangeStmt:
			if is(parent.Key) || is(parent.Value) {
				return Write, e
			}
		case *ast.IncDecStmt:
			return Write, e
		}
		return Read, e
	}
}

// Reads returns the references to v that do not assign it.
func (p *Program) Reads(v *types.Var) []*ast.Ident {
	return slices.DeleteFunc(slices.Clone(p.References(v)), func(id *ast.Ident) bool {
		access, e := p.AccessOf(id)
		return access == Write && e == p.Named(id)
	})
}

// IsReadOnly reports whether v keeps the value that its declaration gives it.
func (p *Program) IsReadOnly(v *types.Var) bool {
	return !slices.ContainsFunc(p.References(v), func(id *ast.Ident) bool {
		access, _ := p.AccessOf(id)
		return access != Read
	})
}

// IsFlat reports whether a copy of a value of type t shares nothing mutable with the original.
func IsFlat(t types.Type) bool {
	if t != nil && t.String() == "time.Time" {
		return true
	}
	switch t := Underlying(t).(type) {
	case *types.Basic:
		return t.Kind() != types.UnsafePointer && t.Kind() != types.Invalid
	case *types.Array:
		return IsFlat(t.Elem())
	case *types.Struct:
		for field := range t.Fields() {
			if !IsFlat(field.Type()) {
				return false
			}
		}
		return true
	}
	return false
}

// IsIsolated reports whether nothing else refers to any part of e's value.
func (p *Program) IsIsolated(e ast.Expr) bool {
	lit := Literal(e)
	if lit == nil {
		return IsFlat(p.TypeOf(e)) || p.IsNil(e)
	}
	return !slices.ContainsFunc(lit.Elts, func(element ast.Expr) bool {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			element = pair.Value
		}
		return !p.IsIsolated(element)
	})
}
