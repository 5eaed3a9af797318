package analysis

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// An interval is the code that may run after one statement and before a send encodes its message.
type interval struct {
	roots []ast.Node
	send  *ast.CallExpr
	// repeats says that a loop or a function literal holds the send, so that all of roots may run first.
	repeats bool
}

// newInterval returns the interval from the end of a statement, or from the start of a block.
func newInterval(p *source.Program, statements []ast.Stmt, send *ast.CallExpr) interval {
	in := interval{send: send}
	for _, stmt := range statements {
		if stmt.Pos() <= send.Pos() {
			in.roots = append(in.roots, stmt)
		}
	}
	in.repeats = len(in.roots) > 0 && p.Repeats(send, in.roots[0].Pos()-1)
	return in
}

// contains reports whether match accepts a node of the interval. The send and payload are no part of it.
func (in interval) contains(payload ast.Expr, match func(ast.Node) bool) (found bool) {
	for _, root := range in.roots {
		ast.Inspect(root, func(n ast.Node) bool {
			if n == nil || found || n == ast.Node(payload) || !in.repeats && n.Pos() > in.send.End() {
				return false
			}
			_, isCall := n.(*ast.CallExpr)
			_, isAssignment := n.(*ast.AssignStmt)
			runsLater := (isCall || isAssignment) && source.Contains(n, in.send) && (!in.repeats || n == ast.Node(in.send))
			found = !runsLater && match(n)
			return true
		})
	}
	return found
}

// listWrites returns what a node assigns to. For a built-in function that is the container.
func listWrites(p *source.Program, n ast.Node) []ast.Expr {
	switch n := n.(type) {
	case *ast.AssignStmt:
		return slices.DeleteFunc(slices.Clone(n.Lhs), func(e ast.Expr) bool {
			id, ok := e.(*ast.Ident)
			return ok && p.UsedObject(id) == nil
		})
	case *ast.IncDecStmt:
		return []ast.Expr{n.X}
	case *ast.RangeStmt:
		if n.Tok == token.ASSIGN {
			return slices.DeleteFunc([]ast.Expr{n.Key, n.Value}, func(e ast.Expr) bool { return e == nil })
		}
	}
	return nil
}

// hasEffect reports whether a node writes, calls or communicates.
func hasEffect(p *source.Program, n ast.Node) bool {
	_, isSend := n.(*ast.SendStmt)
	return isSend || len(listWrites(p, n)) > 0 || p.Acts(n)
}

// A mutationCheck looks for code that may change what a value points to.
type mutationCheck struct {
	program *source.Program
	// shared are the types within the value. It is nil if they are unknown.
	shared []types.Type
	// root is the variable whose address is encoded although the code has no & for it, or nil.
	root  *types.Var
	locks []string
	depth int
}

func newMutationCheck(p *source.Program, value ast.Expr, valueType types.Type) *mutationCheck {
	c := &mutationCheck{program: p}
	roots := []source.Value{{Type: valueType}}
	if types.IsInterface(valueType) {
		roots, _ = p.FindConcreteValues(value)
	}
	for _, root := range roots {
		c.shared = slices.AppendSeq(c.shared, source.ReachableTypes(root.Type))
	}
	if slices.ContainsFunc(c.shared, types.IsInterface) {
		c.shared = nil
	}
	return c
}

const maxCallDepth = 3

// inertPackages have functions that never signal another goroutine, and write to no argument but the
// one that findWrittenPointer returns.
var inertPackages = []string{"time", "errors", "strings", "strconv", "context", "path", "math", "sync/atomic", source.TypedPath, source.AdaptersPath}

func (c *mutationCheck) mayMutate(n ast.Node) bool {
	p := c.program
	switch n := n.(type) {
	case *ast.SendStmt, *ast.GoStmt:
		return true
	case *ast.CallExpr:
		return !p.IsPureCall(n) && !p.OnlyPrints(n) && c.mayCallMutate(n)
	}
	return slices.ContainsFunc(listWrites(p, n), c.isShared)
}

func (c *mutationCheck) mayCallMutate(call *ast.CallExpr) bool {
	p := c.program
	fn := p.Callee(call)
	switch decl := p.FuncDecl(fn); {
	case p.TypeAndValue(call.Fun).IsBuiltin():
		return p.CalleeName(call) == "close" || p.CalleeName(call) != "panic" && len(call.Args) > 0 && c.hasType(p.TypeOf(call.Args[0]))
	case fn == nil:
		return true
	case source.IsFrom(fn, "sync"):
		// Releasing a lock that was held at the start lets another goroutine change the value.
		mutex := strings.TrimSuffix(p.Text(call.Fun), fn.Name())
		if strings.HasSuffix(fn.Name(), "Lock") {
			c.locks = append(c.locks, mutex)
		}
		return fn.Name() != "Load" && fn.Name() != "Store" && !slices.Contains(c.locks, mutex)
	case decl != nil && c.depth < maxCallDepth:
		c.depth++
		defer func() { c.depth-- }()
		return slices.ContainsFunc(slices.Collect(ast.Preorder(decl.Body)), c.mayMutate)
	}
	if pointer := findWrittenPointer(fn, call); pointer != nil {
		return c.mayWriteThrough(pointer)
	}
	return fn.Pkg() != nil && !slices.Contains(inertPackages, fn.Pkg().Path())
}

// findWrittenPointer returns the argument that a function of inertPackages writes through, or nil.
func findWrittenPointer(fn *types.Func, call *ast.CallExpr) ast.Expr {
	name, isMethod := strings.TrimSuffix(fn.Name(), "WithCodec"), fn.Signature().Recv() != nil
	switch {
	case source.IsFrom(fn, "sync/atomic") && !isMethod && !strings.HasPrefix(name, "Load"),
		source.IsFrom(fn, source.TypedPath) && name == "Decode":
		return call.Args[0]
	case source.IsFrom(fn, source.TypedPath) && name == "Call" && len(call.Args) > 1:
		return call.Args[1]
	}
	return nil
}

// mayWriteThrough reports whether writing to anything reachable from pointer may change the value.
func (c *mutationCheck) mayWriteThrough(pointer ast.Expr) bool {
	root, operand := c.program.TypeOf(pointer), source.Addressed(pointer)
	if holdsEndpoints(root) {
		return false
	}
	if operand != nil {
		if c.isShared(operand) {
			return true
		}
		root = c.program.TypeOf(operand)
	}
	for t := range source.ReachableTypes(root) {
		if types.IsInterface(t) || (operand == nil || !source.IsFlat(t)) && c.hasType(t) {
			return true
		}
	}
	return false
}

func (c *mutationCheck) hasType(t types.Type) bool {
	if c.shared == nil {
		return !holdsEndpoints(t)
	}
	return slices.ContainsFunc(c.shared, func(shared types.Type) bool { return types.Identical(getAliasingType(shared), getAliasingType(t)) })
}

// getAliasingType returns the underlying type of t, or for an array the type of the slices that may alias it.
func getAliasingType(t types.Type) types.Type {
	if array, ok := t.Underlying().(*types.Array); ok {
		return types.NewSlice(array.Elem())
	}
	return t.Underlying()
}

func holdsEndpoints(t types.Type) bool {
	return isBusType(t) || slices.ContainsFunc(source.ComponentTypes(t.Underlying()), holdsEndpoints)
}

// isShared reports whether writing to target may change the value.
func (c *mutationCheck) isShared(target ast.Expr) bool {
	p := c.program
	if source.IsBlank(target) || holdsEndpoints(p.TypeOf(target)) {
		return false
	}
	if _, isArray := p.TypeOf(target).Underlying().(*types.Array); isArray && c.shared != nil && c.hasType(p.TypeOf(target)) {
		return true
	}
	var operand ast.Expr
	switch target := ast.Unparen(target).(type) {
	case *ast.IndexExpr:
		operand = target.X
	case *ast.StarExpr:
		return c.hasType(p.TypeOf(target))
	case *ast.SelectorExpr:
		if p.Member(target) != nil {
			operand = target.X
		}
	}
	if operand == nil {
		v := p.Var(target)
		return v == nil || (!source.IsLocal(v) || v == c.root) && c.hasType(types.NewPointer(v.Type())) || slices.ContainsFunc(p.References(v), func(id *ast.Ident) bool {
			access, _ := p.AccessOf(id)
			return access == source.Address && !source.IsError(v.Type())
		})
	}
	if c.hasType(source.Pointee(p.TypeOf(operand))) || c.hasType(types.NewPointer(p.TypeOf(target))) {
		return true
	}
	switch p.TypeOf(operand).Underlying().(type) {
	case *types.Struct, *types.Array:
		return c.isShared(operand)
	}
	return false
}

// isObservable reports whether running a node for a message that then fails to encode would show.
// Locking and obtaining the endpoint do not, and neither does an exit for a nil or an error.
func isObservable(p *source.Program, n ast.Node, within interval) bool {
	if isInEarlyExit(p, n, within) {
		return false
	}
	switch n := n.(type) {
	case *ast.ReturnStmt:
		return !source.Contains(n, within.send)
	case *ast.BranchStmt, *ast.SendStmt, *ast.GoStmt:
		return true
	case *ast.UnaryExpr:
		return n.Op == token.ARROW
	case *ast.CallExpr:
		return !p.IsPureCall(n) && !isLockingCall(p, n) && p.CalleeName(n) != "time.Now" && (p.TypeOf(n) == nil || !holdsEndpoints(p.TypeOf(n)))
	}
	return slices.ContainsFunc(listWrites(p, n), func(target ast.Expr) bool {
		v := p.Local(target)
		return !holdsEndpoints(p.TypeOf(target)) && (v == nil || !source.IsError(v.Type()))
	})
}

// changesLocks reports whether branch, if it ran after the send and not before the interval, would
// leave a mutex in another state or might lock one that is held.
func changesLocks(p *source.Program, in interval, payload ast.Expr, branch ast.Stmt) bool {
	lockCounts, deferredUnlockCounts := map[string]int{}, map[string]int{}
	in.repeats = false
	in.contains(payload, func(n ast.Node) bool {
		call, ok := n.(*ast.CallExpr)
		if !ok || !isLockingCall(p, call) || isInEarlyExit(p, call, in) {
			return false
		}
		name := p.Callee(call).Name()
		switch mutex := strings.TrimSuffix(p.Text(call.Fun), name); {
		case p.IsPostponed(call):
			deferredUnlockCounts[mutex]++
		case strings.HasSuffix(name, "Unlock"):
			lockCounts[mutex]--
		default:
			lockCounts[mutex]++
		}
		return false
	})
	for mutex, lockCount := range lockCounts {
		if lockCount != 0 && (lockCount != deferredUnlockCounts[mutex] || mayBlock(p, branch)) {
			return true
		}
	}
	return false
}

// mayBlock reports whether branch communicates, or calls anything but pure and printing functions.
func mayBlock(p *source.Program, branch ast.Stmt) bool {
	return slices.ContainsFunc(slices.Collect(ast.Preorder(branch)), func(n ast.Node) bool {
		_, isSend := n.(*ast.SendStmt)
		call, isCall := n.(*ast.CallExpr)
		return isSend || p.Acts(n) && (!isCall || !p.OnlyPrints(call))
	})
}

func isLockingCall(p *source.Program, call *ast.CallExpr) bool {
	fn := p.Callee(call)
	return source.IsFrom(fn, "sync") && strings.HasSuffix(strings.ToLower(fn.Name()), "lock")
}

// isInEarlyExit reports whether n is in a branch that exits for a nil or an error, before the send.
func isInEarlyExit(p *source.Program, n ast.Node, within interval) bool {
	for parent := range p.Above(n) {
		if slices.Contains(within.roots, n) {
			break
		}
		if branch, ok := parent.(*ast.IfStmt); ok && source.Contains(branch.Body, n) && !source.Contains(branch.Body, within.send) {
			if operand, _ := p.NilComparison(branch.Cond); operand != nil && p.Exits(branch.Body.List) {
				return true
			}
		}
		if slices.Contains(within.roots, parent) {
			break
		}
	}
	return false
}
