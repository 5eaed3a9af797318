package analysis

import (
	"go/ast"
	"go/constant"
	"go/types"
	"maps"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

type payloadPlanner struct {
	*payloadFlow
	// sources receive bytes from the bus, and goals are decoded.
	sources, goals []*types.Var
	decodings      map[ast.Expr]*marshal.Decoding // by their data
	sent           map[ast.Expr]bool
	// unwrapped holds the Payloads whose bytes an earlier run had to take, by the value that it passes on.
	unwrapped      map[ast.Expr]ast.Expr
	unwrappedNodes []*types.Var
	retyped        map[*types.Var]bool
}

// planPayloads turns the bytes on each path from an endpoint to a decoding call into a Payload:
//
//	func (d *display) OnMessage(msg string, info wrapper.MessageInfo) {   ->   msg wrapper.Payload
//		err := json.Unmarshal([]byte(msg), &pose)                         ->   msg.DecodeWithCodec(&pose, adapters.JSON())
func planPayloads(es *Endpoints) []Unit {
	p := es.program
	receivers := slices.DeleteFunc(es.listEditable(), func(e *endpoint) bool { return e.role == Publisher })
	if len(receivers) == 0 {
		return nil
	}
	pl := &payloadPlanner{payloadFlow: newPayloadFlow(p), decodings: map[ast.Expr]*marshal.Decoding{}, sent: map[ast.Expr]bool{}, unwrapped: map[ast.Expr]ast.Expr{}}
	for _, e := range receivers {
		pl.addSources(e)
	}
	for _, call := range es.payloadCalls {
		if name := getTypedCallee(p, call); name == "String" || name == "Bytes" {
			pl.addUnwrapping(call)
		}
	}
	for _, e := range es.listEditable() {
		for _, call := range e.listCalls(p, sendMethods...) {
			pl.sent[getMessage(p, call)] = getCallCodec(p, call, e.codec) == marshal.RawCodec
		}
	}
	for _, call := range p.CallExprs() {
		if d := marshal.RecognizeDecoding(p, call); d != nil && p.IsEditable(call) && pl.getSource(d.Data, source.Whole) != nil {
			pl.decodings[d.Data], pl.goals = d, append(pl.goals, pl.getSource(d.Data, source.Whole))
		}
	}
	for !pl.selectNodes() {
	}
	return pl.buildUnits()
}

func (pl *payloadPlanner) addSources(e *endpoint) {
	p := pl.program
	isEncoding := slices.ContainsFunc(e.listCalls(p, "CallAsync"), func(call *ast.CallExpr) bool { return isEncoded(p, call.Args[0], maxForwardingDepth) })
	for _, r := range e.listRegistrations(p) {
		kind := classifyCarrier(source.Underlying(p.TypeOf(r.handler)))
		if kind == "" || getCallCodec(p, r.call, e.codec) != marshal.RawCodec || !marshal.IsBytes(r.getMessageType(p)) {
			continue
		}
		for _, sig := range pl.listSignatures(pl.aliases.ExprSet(r.handler, kind)) {
			if node := pl.getNode(sig.Params().At(0)); node != nil {
				pl.addSource(node, isEncoding || e.role != Subscriber && !pl.isRead(node))
			}
		}
	}
	for _, call := range e.listCalls(p, "Call") {
		if reply := pl.getPointee(call.Args[1]); reply != nil && getCallCodec(p, call, e.codec) == marshal.RawCodec {
			// The request can only get a codec if the reply does not take that codec too.
			pl.replies[ast.Unparen(call.Args[1])] = true
			pl.addSource(reply, isEncoded(p, call.Args[0], maxForwardingDepth))
		}
	}
}

// addUnwrapping records a call of a Payload's String or Bytes whose result goes into a node.
func (pl *payloadPlanner) addUnwrapping(call *ast.CallExpr) {
	p := pl.program
	t, payload := p.TransferOf(marshal.AddConversions(p, call)), p.Member(call.Fun).X
	if node := pl.getDestination(t); node != nil && isPayload(p.TypeOf(payload)) && len(call.Args) == 0 && p.IsEditable(call) {
		pl.unwrapped[t.Value], pl.unwrappedNodes = payload, append(pl.unwrappedNodes, node)
	}
}

// addSource records a node that the bus fills. isGoal retypes it even if nothing decodes it.
func (pl *payloadPlanner) addSource(node *types.Var, isGoal bool) {
	if pl.sources = append(pl.sources, node); isGoal {
		pl.goals = append(pl.goals, node)
	}
}

func (pl *payloadPlanner) isRead(node *types.Var) bool {
	return slices.ContainsFunc(pl.listMembers(node), func(v *types.Var) bool { return len(pl.program.References(v)) > 0 })
}

// isEncoded reports whether a payload comes from an encoding call, here or in a caller.
func isEncoded(p *source.Program, payload ast.Expr, depth int) bool {
	param := p.Local(marshal.StripConversions(p, payload))
	if param == nil || p.Owner(param) == nil || depth == 0 {
		return marshal.FindProducer(p, payload) != nil
	}
	stores := p.Stores(param)
	if fn, ok := p.DeclaringObject(param).(*types.Func); ok {
		index := slices.Index(source.SignatureVariables(fn.Signature()), param)
		for _, method := range p.MethodFamily(fn) {
			stores = slices.Concat(stores, p.Stores(source.SignatureVariables(method.Signature())[max(index, 0)]))
		}
	}
	return slices.ContainsFunc(stores, func(t source.Transfer) bool { return isEncoded(p, t.Value, depth-1) })
}

// selectNodes sets retyped to the nodes between a source and a goal. It returns false after fixing
// a node that turns out to be unfit, which may cut other paths.
func (pl *payloadPlanner) selectNodes() bool {
	reached := map[*types.Var]bool{}
	for queue := slices.Concat(pl.sources, pl.unwrappedNodes); len(queue) > 0; queue = queue[1:] {
		if node := queue[0]; !reached[node] && !pl.fixed[node] {
			reached[node] = true
			for _, t := range pl.outgoing[node] {
				queue = append(queue, pl.getDestination(t))
			}
		}
	}
	pl.retyped = map[*types.Var]bool{}
	for queue := slices.Clone(pl.goals); len(queue) > 0; queue = queue[1:] {
		node := queue[0]
		if !reached[node] || pl.retyped[node] {
			continue
		}
		pl.retyped[node] = true
		for _, t := range pl.incoming[node] {
			queue = append(queue, pl.getSource(t.Value, t.Index))
		}
		for _, t := range pl.outgoing[node] {
			if t.Index != source.Whole {
				queue = append(queue, pl.getDestination(t)) // one of several results cannot be converted
			}
		}
	}
	isStable := true
	for node := range pl.retyped {
		if !pl.canRetype(node) || !pl.canConvertTransfers(node) {
			pl.fixed[node], isStable = true, false
		}
	}
	return isStable
}

// canConvertTransfers accepts other bytes only from tests and from direct calls of a handler, so
// that a helper which also reads files keeps its signature.
func (pl *payloadPlanner) canConvertTransfers(node *types.Var) bool {
	p := pl.program
	for _, t := range pl.incoming[node] {
		isAllowed := t.Index == source.Whole && (isZeroBytes(p, t.Value) || p.FileAt(t.Value.Pos()).IsTest() || slices.Contains(pl.sources, node))
		if !isAllowed && pl.unwrapped[t.Value] == nil && !pl.retyped[pl.getSource(t.Value, t.Index)] {
			return false
		}
	}
	for _, call := range pl.listResultCalls(node) {
		if _, isTuple := p.TypeOf(call).(*types.Tuple); !isTuple {
			if !pl.canRewriteRead(call) && !p.IsDiscarded(call) {
				return false
			}
			continue
		}
		for _, t := range p.TransfersOf(call) {
			if pl.getSource(call, t.Index) == node && !pl.retyped[pl.getDestination(t)] && (t.Target == nil || !source.IsBlank(t.Target)) {
				return false
			}
		}
	}
	return true
}

// listResultCalls returns the calls that have the node among their results.
func (pl *payloadPlanner) listResultCalls(node *types.Var) []*ast.CallExpr {
	if node.Kind() != types.ResultVar {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(pl.program.CallExprs()), func(call *ast.CallExpr) bool {
		if tuple, ok := pl.program.TypeOf(call).(*types.Tuple); ok {
			for i := range tuple.Len() {
				if pl.getSource(call, i) == node {
					return false
				}
			}
			return true
		}
		return pl.program.TypeAndValue(call.Fun).IsType() || pl.getSource(call, source.Whole) != node
	})
}

func isZeroBytes(p *source.Program, e ast.Expr) bool {
	value := p.TypeAndValue(e).Value
	return p.IsNil(e) || value != nil && value.Kind() == constant.String && constant.StringVal(value) == ""
}

func (pl *payloadPlanner) buildUnits() []Unit {
	p := pl.program
	nodes := slices.SortedFunc(maps.Keys(pl.retyped), func(a, b *types.Var) int { return int(a.Pos() - b.Pos()) })
	connected := disjointSets[*types.Var]{}
	for _, node := range nodes {
		for _, t := range pl.outgoing[node] {
			if pl.retyped[pl.getDestination(t)] {
				connected.union(node, pl.getDestination(t))
			}
		}
	}
	var units []Unit
	for _, part := range connected.partition(nodes) {
		var unit Unit
		for _, node := range part {
			for _, v := range pl.listMembers(node) {
				unit.Anchors, unit.Rewrites = append(unit.Anchors, position(v.Pos())), append(unit.Rewrites, pl.planVariable(v)...)
			}
			for _, call := range pl.listResultCalls(node) {
				if _, isTuple := p.TypeOf(call).(*types.Tuple); !isTuple && !p.IsDiscarded(call) {
					unit.Rewrites = append(unit.Rewrites, pl.planRead(call)...)
				}
			}
			for _, t := range pl.incoming[node] {
				if payload := pl.unwrapped[t.Value]; payload != nil {
					unit.Rewrites = append(unit.Rewrites, Substitute{t.Value, payload})
				} else if !pl.retyped[pl.getSource(t.Value, t.Index)] {
					unit.Rewrites = append(unit.Rewrites, MakePayload{t.Value, isZeroBytes(p, t.Value) && t.Var != nil && t.Var.Kind() != types.ParamVar})
				}
			}
		}
		units = append(units, unit)
	}
	return units
}

// planVariable retypes a variable, or the channel whose elements it stands for, with its reads.
func (pl *payloadPlanner) planVariable(v *types.Var) []Rewrite {
	rewrites, reads := []Rewrite{RetypeAsPayload{v}}, listValueReads(pl.program, v)
	if ch := pl.channels[v]; ch != nil {
		rewrites, reads = nil, ch.receives
		for _, typ := range ch.set.TypeExprs {
			rewrites = append(rewrites, RetypeChannel{typ.(*ast.ChanType)})
		}
	}
	for _, read := range reads {
		rewrites = append(rewrites, pl.planRead(read)...)
	}
	return rewrites
}

// listValueReads returns the expressions that read the bytes in v, or those that it points to.
func listValueReads(p *source.Program, v *types.Var) []ast.Expr {
	var reads []ast.Expr
	for _, id := range p.References(v) {
		pair, isPair := p.Parent(id).(*ast.KeyValueExpr)
		star, isDereferenced := p.Parent(id).(*ast.StarExpr)
		if isDereferenced {
			if assign, ok := p.Parent(star).(*ast.AssignStmt); !ok || !slices.Contains(assign.Lhs, ast.Expr(star)) {
				reads = append(reads, star)
			}
		} else if access, _ := p.AccessOf(id); access == source.Read && !isOutParameter(v) && (!isPair || pair.Key != ast.Expr(id) || !v.IsField()) {
			reads = append(reads, p.Named(id))
		}
	}
	return reads
}

// planRead returns the rewrites for an expression that is now a Payload.
func (pl *payloadPlanner) planRead(e ast.Expr) []Rewrite {
	p := pl.program
	if d := pl.decodings[e]; d != nil {
		rewrites := []Rewrite{DecodePayload{d}}
		for _, stmt := range d.Temporaries {
			rewrites = append(rewrites, Remove{stmt})
		}
		return rewrites
	}
	outer := marshal.AddConversions(p, e)
	call, _ := p.Parent(outer).(*ast.CallExpr)
	switch {
	case pl.retyped[pl.getDestination(p.TransferOf(outer))], pl.sent[outer]:
		return []Rewrite{Substitute{outer, e}}
	case call != nil && p.CalleeName(call) == "len":
		return []Rewrite{ReadPayload{call, e, "Len"}}
	case marshal.IsString(p.TypeOf(outer)):
		return []Rewrite{ReadPayload{outer, e, "String"}}
	}
	return []Rewrite{ReadPayload{outer, e, "Bytes"}}
}
