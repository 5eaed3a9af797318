package analysis

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// findHeadDecoding accepts a function whose first parameter is a Payload that it decodes once, at
// its top level, into a new variable. It also returns the calls of Len, the only other use allowed.
func findHeadDecoding(p *source.Program, fn ast.Node) (head *HeadDecoding, lengths []ast.Expr) {
	head = &HeadDecoding{Function: fn, Param: p.Signature(fn).Params().At(0)}
	for _, id := range p.References(head.Param) {
		sel, _ := p.Parent(id).(*ast.SelectorExpr)
		if sel == nil || p.CallOf(sel) == nil {
			return nil, nil
		}
		switch call := p.CallOf(sel); {
		case sel.Sel.Name == "Len":
			lengths = append(lengths, call)
		case (sel.Sel.Name == "Decode" || sel.Sel.Name == "DecodeWithCodec") && head.Call == nil:
			head.Call = call
		default:
			return nil, nil
		}
	}
	body := source.Body(fn)
	if head.Call == nil || !slices.Contains(body.List, p.Statement(head.Call)) || !p.AlwaysRuns(head.Call) {
		return nil, nil
	}
	target := head.Call.Args[0]
	operand := source.Addressed(target)
	if head.Target = p.Local(target); operand != nil {
		head.Target = p.Local(operand)
	}
	v := head.Target
	if v == nil || !p.IsDeclaredAlone(v) || !p.StartsAsZero(v) || !slices.Contains(body.List, p.Statement(p.Declaration(v))) ||
		!source.Contains(target, p.References(v)[0]) || (operand == nil) != (p.Initializer(v) != nil && source.IsPointer(v.Type())) {
		return nil, nil
	}
	head.Type = v.Type()
	if isProtobufMessage(p.TypeOf(target)) {
		head.Type = p.TypeOf(target) // such a message must not be copied
		if operand != nil && !findAddresses(p, head) {
			return nil, nil
		}
	} else if operand == nil {
		head.Type = source.Pointee(v.Type())
	}
	if !canBecomeParameter(p, head) {
		return nil, nil
	}
	return head, lengths
}

func isProtobufMessage(t types.Type) bool {
	return types.NewMethodSet(t).Lookup(nil, "ProtoReflect") != nil
}

// findAddresses reports whether a pointer to the target serves every use of it.
func findAddresses(p *source.Program, head *HeadDecoding) bool {
	for _, id := range p.References(head.Target) {
		if parent := findParentExpr(p, id); source.Addressed(parent) != nil {
			head.Addresses = append(head.Addresses, parent)
		} else if _, ok := parent.(*ast.SelectorExpr); !ok {
			return false
		}
	}
	return true
}

func canBecomeParameter(p *source.Program, head *HeadDecoding) bool {
	body := source.Body(head.Function)
	for id := range source.All[*ast.Ident](body) {
		if obj := p.UsedObject(id); id.Name == head.Target.Name() && id.Pos() < head.Target.Pos() && obj != nil && obj.Parent() != nil {
			return false // the parameter would hide it
		}
	}
	// The program's own decoding methods would run before the statements that came first.
	isFirst := len(body.List) > 1 && p.Statement(head.Call) == body.List[1]
	return p.CanWriteType(head.Type, body.Pos()) && (isFirst || !marshal.RunsProgramCode(p, head.Type))
}

// findFunction returns the literal or editable declaration that e is, with all its uses.
func findFunction(p *source.Program, e ast.Expr) (fn ast.Node, uses []ast.Expr) {
	if lit, ok := e.(*ast.FuncLit); ok {
		return lit, []ast.Expr{lit}
	}
	obj, ok := p.Object(e).(*types.Func)
	if !ok || !canChangeSignature(p, obj) {
		return nil, nil
	}
	for _, id := range p.References(obj) {
		uses = append(uses, p.Named(id))
	}
	return p.FuncDecl(obj), uses
}

// planTypedHandlers has the endpoint decode for a handler that begins by decoding:
//
//	func (d *display) OnMessage(msg wrapper.Payload, info wrapper.MessageInfo) {   ->   pose Pose
//		var pose Pose
//		if err := msg.Decode(&pose); err != nil {                                  ->   if info.Err != nil {
func planTypedHandlers(es *Endpoints) []Unit {
	p := es.program
	type owned struct {
		registration
		endpoint *endpoint
	}
	byHandler := map[ast.Expr]owned{}
	var order []ast.Expr
	for _, e := range es.listEditable() {
		for _, r := range e.listRegistrations(p) {
			// The option would also apply to a typed handler that does not look at the error.
			isAlone := !slices.ContainsFunc(e.listRegistrations(p), func(other registration) bool { return !isPayload(other.getMessageType(p)) })
			if e.role != Client && isAlone {
				byHandler[r.handler], order = owned{r, e}, append(order, r.handler)
			}
		}
	}
	rewrites, connected := map[*endpoint][]Rewrite{}, disjointSets[*endpoint]{}
	var endpoints []*endpoint
	for _, handler := range order {
		fn, uses := findFunction(p, handler)
		if fn == nil || uses[0] != handler || slices.ContainsFunc(uses, func(use ast.Expr) bool { return byHandler[use].endpoint == nil }) {
			continue
		}
		head, lengths := findHeadDecoding(p, fn)
		if head == nil {
			continue
		}
		codec := getCallCodec(p, head.Call, marshal.Codec{})
		if hasCodecArgument(p, head.Call) && (codec.Format == "" || slices.ContainsFunc(uses, func(use ast.Expr) bool {
			return getTypedCallee(p, byHandler[use].call) != "Subscribe" || findOption(p, byHandler[use].call, "WithCodec") != nil
		})) {
			continue
		}
		owner := byHandler[handler].endpoint
		rewrites[owner] = append(rewrites[owner], TypeHandler{*head, lengths})
		for _, use := range uses {
			connected.union(owner, byHandler[use].endpoint)
			if endpoints = append(endpoints, byHandler[use].endpoint); codec.Format != "" {
				rewrites[owner] = append(rewrites[owner], AddOption{byHandler[use].call, codec})
			}
		}
	}
	var units []Unit
	for _, part := range connected.partition(deduplicate(endpoints)) {
		var unit Unit
		for _, e := range part {
			unit.Rewrites = append(unit.Rewrites, rewrites[e]...)
			for _, call := range e.creations {
				if unit.Anchors = append(unit.Anchors, call); findOption(p, call, "WithDecodeErrors") == nil {
					unit.Rewrites = append(unit.Rewrites, AddOption{Call: call})
				}
			}
		}
		units = append(units, unit)
	}
	return units
}

// planTableHandlers types the function values that return their decoding error:
//
//	"pose": handlePose   ->   "pose": wrapper.DecodeWith(adapters.JSON(), handlePose)
func planTableHandlers(es *Endpoints) []Unit {
	p := es.program
	var units []Unit
	for _, scope := range es.findCodecScopes() {
		for _, call := range scope.decodes {
			fn := p.Function(call)
			sig := p.Signature(fn)
			if sig == nil || sig.Params().Len() != 1 || sig.Results().Len() != 1 || !isPayload(sig.Params().At(0).Type()) || !source.IsError(sig.Results().At(0).Type()) {
				continue
			}
			if plan := planTableHandler(p, fn, call); plan != nil {
				units = append(units, Unit{[]ast.Node{fn}, []Rewrite{*plan}})
			}
		}
	}
	return units
}

func planTableHandler(p *source.Program, fn ast.Node, call *ast.CallExpr) *TypeTableHandler {
	name, _ := fn.(ast.Expr)
	if decl, ok := fn.(*ast.FuncDecl); ok {
		name = decl.Name
	}
	head, lengths := findHeadDecoding(p, fn)
	found, uses := findFunction(p, name)
	if head == nil || head.Call != call || found == nil || len(uses) == 0 || len(lengths) > 0 ||
		slices.ContainsFunc(uses, func(use ast.Expr) bool { return p.CallOf(use) != nil || !p.IsEditable(use) }) {
		return nil
	}
	check, ok := p.FindErrorCheck(call)
	failure := source.Branch(check.Failure)
	if !ok || len(failure) != 1 || check.Success != nil || check.Statement != source.Body(fn).List[1] || len(p.References(check.Err)) != 2 {
		return nil
	}
	plan := &TypeTableHandler{*head, getCallCodec(p, call, marshal.Codec{}), slices.Compact([]ast.Stmt{check.Statement, check.Check}), uses}
	if ret, ok := failure[0].(*ast.ReturnStmt); !ok || len(ret.Results) != 1 || p.Var(ret.Results[0]) != check.Err || plan.Codec.Format == "" {
		return nil
	}
	return plan
}
