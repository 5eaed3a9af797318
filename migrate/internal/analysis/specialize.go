package analysis

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/alias"
	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// planSpecializations uses the endpoint of one topic and one type where that is all a Multi endpoint carries.
func planSpecializations(es *Endpoints) []Unit {
	p := es.program
	var units []Unit
	for _, e := range es.listEditable() {
		if e.codec == marshal.RawCodec || e.sharesName || !canRedeclareEndpoint(es, e) {
			continue
		}
		plan := &Specialize{Role: e.role, TypeExprs: e.set.TypeExprs, Creations: e.creations}
		var rewrites []Rewrite
		var ok bool
		switch e.role {
		case Publisher:
			ok = specializePublisher(p, e, plan)
		case Subscriber:
			rewrites, ok = specializeSubscriber(p, e, plan)
		case Server:
			rewrites, ok = specializeServer(p, e, plan)
		case Client:
			ok = specializeClient(p, e, plan)
		}
		if ok && canWriteTypes(p, plan) && (plan.Topic == nil || canConnectToTopic(p, e, plan)) {
			units = append(units, Unit{[]ast.Node{e.creations[0]}, append(rewrites, *plan)})
		}
	}
	return units
}

// canRedeclareEndpoint reports whether the endpoint's type and its label make no difference to the
// code that has it as an interface value.
func canRedeclareEndpoint(es *Endpoints, e *endpoint) bool {
	p := es.program
	if slices.ContainsFunc(e.set.Objects, func(obj types.Object) bool { v, ok := obj.(*types.Var); return ok && v.Embedded() }) ||
		slices.ContainsFunc(e.creations, func(call *ast.CallExpr) bool { return p.Callee(call).Name() != "Create"+e.set.Kind }) {
		return false
	}
	for _, other := range es.all {
		if other.set.Kind == endpointKind && !other.usesOnly() && !e.role.IsService() && slices.Contains(findErased(es.erasures, other.set), e.set) {
			return false
		}
	}
	for _, id := range es.getLegacyWrappers() {
		if slices.Contains(es.graph.KindsIn(p.TypeOf(id)), e.set.Kind) && es.graph.ExprSet(id, e.set.Kind) == e.set {
			return false
		}
	}
	return !slices.ContainsFunc(es.graph.Conversions, func(c alias.Conversion) bool {
		return c.From != nil && c.From.Find() == e.set && c.Into == nil && p.HasMember(c.To, "Connect", nil)
	})
}

// listLegacyWrappers returns the arguments of datacenter.FromEndpoint.
func listLegacyWrappers(p *source.Program) []ast.Expr {
	var args []ast.Expr
	for _, call := range p.CallExprs() {
		if source.IsFrom(p.Callee(call), source.LegacyPath) && p.Callee(call).Name() == "FromEndpoint" {
			args = append(args, call.Args[0])
		}
	}
	return args
}

// findCommonType returns the type that all expressions have, or nil.
func findCommonType(p *source.Program, exprs []ast.Expr) types.Type {
	var common types.Type
	for _, e := range exprs {
		t := types.Default(p.TypeOf(e))
		if common != nil && !types.Identical(common, t) {
			return nil
		}
		common = t
	}
	return common
}

func canWriteTypes(p *source.Program, plan *Specialize) bool {
	return !slices.ContainsFunc(plan.Types, func(t types.Type) bool {
		if t == nil || isPayload(t) || !isConcreteData(t) {
			return true
		}
		return slices.ContainsFunc(plan.TypeExprs, func(e ast.Expr) bool { return !p.CanWriteType(t, e.Pos()) || !p.IsEditable(e) }) ||
			slices.ContainsFunc(plan.Creations, func(call *ast.CallExpr) bool { return !p.CanWriteType(t, call.Pos()) })
	})
}

// isConcreteData refuses a type parameter, since its instantiations may share the endpoint's name.
func isConcreteData(t types.Type) bool {
	switch t.Underlying().(type) {
	case *types.Interface, *types.Chan, *types.Signature:
		return false
	}
	return !slices.ContainsFunc(source.ComponentTypes(t), func(part types.Type) bool {
		_, isParam := part.(*types.TypeParam)
		return isParam || !types.IsInterface(part) && !isConcreteData(part)
	})
}

// canConnectToTopic reports whether each Connect can take the program's own spelling of the topic
// in place of its label.
func canConnectToTopic(p *source.Program, e *endpoint, plan *Specialize) bool {
	plan.Connects = e.listCalls(p, "Connect")
	return len(plan.Connects) > 0 && !slices.ContainsFunc(e.uses, func(sel *ast.SelectorExpr) bool { return sel.Sel.Name == "Connect" && p.CallOf(sel) == nil }) &&
		!slices.ContainsFunc(plan.Connects, func(call *ast.CallExpr) bool {
			_, isLiteral := plan.Topic.(*ast.BasicLit)
			named := p.Object(plan.Topic)
			return !p.IsPure(call.Args[0]) || !p.IsEditable(call) || !isLiteral && (named == nil || !p.CanName(named, call.Pos()))
		})
}

func specializePublisher(p *source.Program, e *endpoint, plan *Specialize) bool {
	plan.Publishes = e.listCalls(p, "PubMsg")
	if !e.usesOnly("Connect", "PubMsg") || len(plan.Publishes) == 0 || slices.ContainsFunc(e.creations, func(call *ast.CallExpr) bool { return findOption(p, call, "WithListener") != nil }) {
		return false
	}
	plan.Topic = ast.Unparen(plan.Publishes[0].Args[0])
	var messages []ast.Expr
	for _, call := range plan.Publishes {
		topic, ok := getConstantTopic(p, call.Args[0])
		if first, _ := getConstantTopic(p, plan.Topic); !ok || topic != first {
			return false
		}
		messages = append(messages, call.Args[1])
	}
	plan.Types = []types.Type{findCommonType(p, messages)}
	return true
}

func specializeSubscriber(p *source.Program, e *endpoint, plan *Specialize) ([]Rewrite, bool) {
	subscriptions, registrations := e.listCalls(p, "SubMsg"), e.listRegistrations(p)
	if !e.usesOnly("Connect", "SubMsg") || len(e.creations) != 1 || len(subscriptions) != 1 || len(registrations) != 1 {
		return nil, false
	}
	creation, subscribe := e.creations[0], subscriptions[0]
	plan.Topic, plan.Types = ast.Unparen(subscribe.Args[0]), []types.Type{registrations[0].getMessageType(p)}
	if _, ok := getConstantTopic(p, plan.Topic); !ok || !followsCreation(p, creation, subscribe) {
		return nil, false
	}
	// The call cannot fail, so it goes with its check. Nothing may connect earlier than just before it.
	stmt := p.Statement(subscribe)
	check, ok := p.FindErrorCheck(subscribe)
	if !ok || check.Err != nil && (check.Check != stmt || check.Success != nil) {
		return nil, false
	}
	gap, _ := p.Gap(p.Statement(creation), subscribe)
	for _, connect := range e.listCalls(p, "Connect") {
		isAdjacent := len(gap) > 0 && p.Statement(connect) == gap[len(gap)-1]
		if !isAdjacent && (!source.Within(p.Following(stmt), connect)) {
			return nil, false
		}
	}
	return []Rewrite{Remove{stmt}}, true
}

func specializeClient(p *source.Program, e *endpoint, plan *Specialize) bool {
	var requests, replies []ast.Expr
	for _, call := range e.listCalls(p, "Call") {
		requests, replies = append(requests, call.Args[0]), append(replies, call.Args[1])
	}
	plan.Types = []types.Type{findCommonType(p, requests), source.Element(findCommonType(p, replies))}
	return e.usesOnly("Connect", "Call", "Status") && len(e.listRegistrations(p)) == 0 && plan.Types[1] != nil && !isProtobufMessage(types.NewPointer(plan.Types[1]))
}

// specializeServer needs a handler whose last action on each path is its reply, or nothing.
func specializeServer(p *source.Program, e *endpoint, plan *Specialize) ([]Rewrite, bool) {
	registrations, replies := e.listRegistrations(p), e.listCalls(p, "Reply")
	if !e.usesOnly("Connect", "Reply", "Status") || len(e.creations) != 1 || len(registrations) != 1 {
		return nil, false
	}
	fn, uses := findFunction(p, registrations[0].handler)
	if fn == nil || len(uses) != 1 || containsDeferredWork(p, fn) {
		return nil, false
	}
	param := p.Signature(fn).Params().At(1)
	var values []ast.Expr
	for _, call := range replies {
		stmt, ok := p.Parent(call).(*ast.ExprStmt)
		encoding := marshal.Encoding{Codec: e.codec, Value: call.Args[1]}
		if !ok || p.Function(call) != fn || p.Var(call.Args[0]) != param || !p.IsPure(call.Fun) || !isLastAction(p, stmt) ||
			!e.codec.Unchecked && (e.codec.Encoder == nil || e.codec.Encoder.Signature().Results().Len() > 1) && encoding.CanFail(p) || containsNode[*ast.DeferStmt](fn) && !p.IsIsolated(call.Args[1]) {
			return nil, false
		}
		values = append(values, call.Args[1])
	}
	for _, id := range p.References(param) {
		sel, _ := p.Parent(id).(*ast.SelectorExpr)
		if call, _ := p.Parent(id).(*ast.CallExpr); !slices.Contains(replies, call) && (sel == nil || sel.Sel.Name != "Err" && sel.Sel.Name != "Size") {
			return nil, false
		}
	}
	plan.Types = []types.Type{registrations[0].getMessageType(p), findCommonType(p, values)}
	return []Rewrite{ReturnReplies{fn, plan.Types[1], replies}}, plan.Types[1] != nil && p.CanWriteType(plan.Types[1], source.Body(fn).Pos())
}

// isLastAction reports whether the function returns after a listed statement.
func isLastAction(p *source.Program, stmt ast.Node) bool {
	if next := p.Next(stmt); next != nil {
		_, returns := next.(*ast.ReturnStmt)
		return returns
	}
	for parent := range p.Above(stmt) {
		switch parent.(type) {
		case *ast.FuncDecl, *ast.FuncLit:
			return true
		case *ast.ForStmt, *ast.RangeStmt:
			return false
		}
		if p.IsListed(parent) {
			return isLastAction(p, parent)
		}
	}
	return false
}
