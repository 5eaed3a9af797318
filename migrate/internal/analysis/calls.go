package analysis

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/alias"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// visit records the uses of the legacy package's functions, methods and constants.
func (s *Survey) visit(n ast.Node) {
	p := s.program
	switch n := n.(type) {
	case *ast.BinaryExpr:
		s.addComparison(n)
	case *ast.Ident:
		if instance := p.Instance(n); instance.Type != nil && !source.IsFrom(p.UsedObject(n), source.LegacyPath) {
			s.addInstantiation(n, instance)
		}
		if !source.IsFrom(p.UsedObject(n), source.LegacyPath) {
			return
		}
		switch ref := p.Named(n); obj := p.UsedObject(n).(type) {
		case *types.Const:
			role := map[string]Role{"Pub": Publisher, "Sub": Subscriber, "ServiceServer": Server, "ServiceClient": Client}
			s.addRewrite(s.getAPITypeSet(ref), ref, PortConstant{ref, role[strings.TrimPrefix(obj.Name(), APITypeKind)]})
		case *types.Func:
			if recv := obj.Signature().Recv(); recv == nil || source.TypeName(recv.Type(), source.LegacyPath) == factoryKind {
				s.addFactoryReference(ref, obj)
			} else if set := s.graph.ReceiverSet(p.Member(ref)); set != nil {
				s.addMethodUse(set, p.Member(ref))
			}
		}
	}
}

// getAPITypeSet links the values of MBApiType within a function, which a switch may compare.
func (s *Survey) getAPITypeSet(e ast.Expr) *alias.Set {
	set := s.graph.ExprSet(e, APITypeKind)
	if clause, ok := s.program.Parent(e).(*ast.CaseClause); ok {
		if stmt, ok := s.program.Parent(s.program.Parent(clause)).(*ast.SwitchStmt); ok && stmt.Tag != nil {
			s.link(set, s.graph.ExprSet(stmt.Tag, APITypeKind))
		}
	}
	return set
}

func (s *Survey) addComparison(n *ast.BinaryExpr) {
	p := s.program
	if operand, _ := p.NilComparison(n); operand != nil {
		if kind := classifyLegacy(p.TypeOf(operand)); kind != "" {
			s.nilTested[s.graph.ExprSet(operand, kind)] = true
		} else if types.IsInterface(p.TypeOf(operand)) {
			s.nilTested[p.Var(operand)], s.nilTested[p.TypeOf(operand).String()] = true, true
		}
		return
	}
	left, right := classifyLegacy(p.TypeOf(n.X)), classifyLegacy(p.TypeOf(n.Y))
	if left == APITypeKind && n.Op != token.EQL && n.Op != token.NEQ {
		s.decline(s.graph.ExprSet(n.X, left), noCounterpart, n)
	}
	if left != "" && right != "" {
		s.link(s.graph.ExprSet(n.X, left), s.graph.ExprSet(n.Y, right))
	}
}

// addInstantiation links a type argument with a legacy constraint.
func (s *Survey) addInstantiation(id *ast.Ident, instance types.Instance) {
	generic, ok := s.program.UsedObject(id).Type().(interface{ TypeParams() *types.TypeParamList })
	for i := 0; ok && i < min(instance.TypeArgs.Len(), generic.TypeParams().Len()); i++ {
		param := generic.TypeParams().At(i)
		if constraint, kind := classifyLegacy(param), classifyLegacy(instance.TypeArgs.At(i)); constraint != "" && kind != "" {
			s.link(s.graph.ObjectSet(param.Obj(), constraint), s.graph.ExprSet(s.program.Named(id), kind))
		}
	}
}

func (s *Survey) addMethodUse(set *alias.Set, sel *ast.SelectorExpr) {
	p := s.program
	name, call, selection := sel.Sel.Name, p.CallOf(sel), p.Selection(sel)
	s.getFacts(set).uses = append(s.getFacts(set).uses, sel)
	if Methods[name].Unchanged || set.Kind == ListenerKind {
		s.addRewrite(set, sel, nil)
		return
	}
	use := PortCall{Selector: sel, Call: call, Kind: set.Kind}
	switch {
	case selection.Kind() == types.MethodExpr, call == nil && (!isStable(p, sel.X) || len(s.graph.KindsIn(selection.Type())) > 0):
		s.decline(set, escapes, sel)
	case name == "OnRspMsg", SpiRoles[set.Kind] != "" && call == nil:
		s.decline(set, opaqueSpi, sel)
	case call == nil:
	case len(call.Args) != selection.Type().(*types.Signature).Params().Len() && name != "PubMsg",
		(name == "RepMsg" || name == "OnRecvSubMsg") && !p.IsPure(call.Args[0]) && !p.IsPure(call.Args[1]):
		s.decline(set, sideEffect, call)
	default:
		s.linkOperands(set, call)
		use.Result = findBoolResult(p, call, Methods[name].ReturnsError)
	}
	if classifyLegacy(source.Pointee(selection.Recv())) == "" {
		// The embedding struct may have a member of the new name.
		shadow, _, _ := types.LookupFieldOrMethod(selection.Recv(), true, nil, Methods[name].Name)
		use.Embedded = len(selection.Index()) > 1 && shadow != nil && shadow != selection.Obj()
	}
	s.addRewrite(set, sel, use)
}

// linkOperands links a receiver with the legacy values that its method takes and returns.
func (s *Survey) linkOperands(set *alias.Set, call *ast.CallExpr) {
	p := s.program
	switch p.Callee(call).Name() {
	case "RegisterSpi":
		s.addSpiArgument(set, call.Args[0])
	case "Type":
		s.link(set, s.getAPITypeSet(call))
	default:
		for _, arg := range call.Args {
			for _, kind := range s.graph.KindsIn(p.TypeOf(arg)) {
				s.link(set, s.graph.ExprSet(arg, kind))
			}
		}
	}
}

// isStable reports whether e has the same value whenever it is evaluated.
func isStable(p *source.Program, e ast.Expr) bool {
	v := p.Local(e)
	return v != nil && p.IsReadOnly(v)
}

func findBoolResult(p *source.Program, call *ast.CallExpr, returnsBool bool) BoolResult {
	if !returnsBool || p.IsDiscarded(call) {
		return BoolResult{}
	}
	result := addNegations(p, call)
	branch, _ := p.Parent(result.Expr).(*ast.IfStmt)
	if branch != nil && branch.Init == nil {
		result.Branch = branch
	}
	// In "if ok := call; !ok" the variable only carries the result to the condition.
	if v := p.Defines(call); v != nil && len(p.References(v)) == 1 {
		held := addNegations(p, p.References(v)[0])
		if branch, ok := p.Parent(held.Expr).(*ast.IfStmt); ok && branch.Init == p.Parent(call) {
			result, result.Branch = held, branch
		}
	}
	if result.Branch != nil {
		result.LastErrors = findLastErrors(p, call, result)
	}
	result.Assertion = findTestifyAssertion(p, result.Expr)
	return result
}

func addNegations(p *source.Program, e ast.Expr) BoolResult {
	result := BoolResult{Expr: e}
	for {
		switch parent := p.Parent(result.Expr).(type) {
		case *ast.UnaryExpr:
			if parent.Op != token.NOT {
				return result
			}
			result.Expr, result.Negated = parent, !result.Negated
		case *ast.BinaryExpr:
			other := p.TypeAndValue(parent.Y).Value
			if other == nil || parent.Op != token.EQL && parent.Op != token.NEQ {
				return result
			}
			result.Expr, result.Negated = parent, result.Negated != (constant.BoolVal(other) != (parent.Op == token.EQL))
		default:
			return result
		}
	}
}

// findLastErrors returns the calls of LastError in the failure branch that nothing else can have affected.
func findLastErrors(p *source.Program, call *ast.CallExpr, result BoolResult) []ast.Expr {
	var failure ast.Stmt = result.Branch.Body
	if !result.Negated {
		failure = result.Branch.Else
	}
	if failure == nil {
		return nil
	}
	receiver := p.Member(call.Fun).X
	var found []ast.Expr
	limit := failure.End()
	for n := range ast.Preorder(failure) {
		switch n := n.(type) {
		case *ast.FuncLit, *ast.ForStmt, *ast.RangeStmt:
			limit = min(limit, n.Pos())
		case *ast.AssignStmt:
			if slices.ContainsFunc(n.Lhs, func(target ast.Expr) bool { return strings.HasPrefix(p.Text(receiver), p.Text(target)) }) {
				limit = min(limit, n.End())
			}
		case *ast.CallExpr:
			sel := p.Member(n.Fun)
			isSibling := sel != nil && p.IsPure(receiver) && p.Text(sel.X) == p.Text(receiver)
			if isSibling && sel.Sel.Name == "LastError" && n.Pos() < limit && !p.IsDiscarded(n) {
				found = append(found, n)
			} else if !p.IsPureCall(n) && !p.OnlyPrints(n) && (!isSibling || Methods[sel.Sel.Name].ReturnsError) {
				limit = min(limit, n.End())
			}
		}
	}
	return found
}

// findTestifyAssertion returns the name of testify's True or False if e is the value that it checks.
func findTestifyAssertion(p *source.Program, e ast.Expr) *ast.Ident {
	call, _ := p.Parent(e).(*ast.CallExpr)
	if call == nil || !strings.Contains(p.CalleeName(call), "github.com/stretchr/testify/") {
		return nil
	}
	sel, _ := call.Fun.(*ast.SelectorExpr)
	index := 1
	if p.Member(call.Fun) != nil {
		index = 0
	}
	if sel == nil || index >= len(call.Args) || ast.Unparen(call.Args[index]) != e || !slices.Contains([]string{"True", "False", "Truef", "Falsef"}, sel.Sel.Name) {
		return nil
	}
	return sel.Sel
}
