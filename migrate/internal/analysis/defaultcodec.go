package analysis

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/alias"
	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// A codecScope is endpoints that must have the same default codec, because their Payloads meet.
type codecScope struct {
	endpoints []*endpoint
	payloads  []*alias.Set
	// decodes, adapters and constructors are the calls of Decode, DecodeWith and NewPayload.
	decodes, adapters, constructors []*ast.CallExpr
	// isRead says that the bytes of a Payload are used.
	isRead bool
}

// findCodecScopes returns the scopes in which every endpoint is editable.
func (es *Endpoints) findCodecScopes() []*codecScope {
	return slices.DeleteFunc(es.findAllCodecScopes(), func(scope *codecScope) bool {
		return slices.ContainsFunc(scope.endpoints, func(e *endpoint) bool { return !e.isEditable })
	})
}

func (es *Endpoints) findAllCodecScopes() []*codecScope {
	p, connected := es.program, disjointSets[*alias.Set]{}
	payloads := map[*endpoint][]*alias.Set{}
	for _, e := range es.all {
		for _, receiver := range es.listPayloadReceivers(e) {
			set := es.graph.ExprSet(receiver, payloadKind)
			connected.union(e.set, set)
			payloads[e] = append(payloads[e], set)
		}
	}
	byRoot := map[*alias.Set]*codecScope{}
	var scopes []*codecScope
	for _, e := range es.all {
		root := connected.find(e.set)
		if byRoot[root] == nil {
			byRoot[root] = &codecScope{}
			scopes = append(scopes, byRoot[root])
		}
		byRoot[root].endpoints, byRoot[root].payloads = append(byRoot[root].endpoints, e), append(byRoot[root].payloads, payloads[e]...)
	}
	for _, call := range es.payloadCalls {
		var payload ast.Expr = call
		if sel := p.Member(call.Fun); sel != nil {
			payload = sel.X
		}
		scope := byRoot[connected.find(es.graph.ExprSet(payload, payloadKind))]
		switch name := getTypedCallee(p, call); {
		case scope == nil:
		case name == "NewPayload":
			scope.constructors = append(scope.constructors, call)
		case name == "DecodeWith":
			scope.adapters = append(scope.adapters, call)
		case name == "Decode", name == "DecodeWithCodec":
			scope.decodes = append(scope.decodes, call)
		default:
			scope.isRead = true
		}
	}
	return scopes
}

// listPayloadReceivers returns the handlers and reply pointers that an endpoint gives a Payload.
func (es *Endpoints) listPayloadReceivers(e *endpoint) []ast.Expr {
	p := es.program
	var receivers []ast.Expr
	for _, r := range e.listRegistrations(p) {
		if e.isMulti() && isPayload(r.getMessageType(p)) {
			receivers = append(receivers, r.handler)
		}
	}
	for _, call := range e.listCalls(p, "Call") {
		if isPayload(source.Pointee(p.TypeOf(call.Args[1]))) {
			receivers = append(receivers, call.Args[1])
		}
	}
	return receivers
}

// planDefaultCodecs gives each endpoint the codec that most of its calls name, and drops it from those.
func planDefaultCodecs(es *Endpoints) []Unit {
	var units []Unit
	for _, scope := range es.findCodecScopes() {
		if rewrites := planDefaultCodec(es.program, scope); len(rewrites) > 0 {
			units = append(units, Unit{[]ast.Node{scope.endpoints[0].creations[0]}, rewrites})
		}
	}
	return units
}

func planDefaultCodec(p *source.Program, scope *codecScope) []Rewrite {
	current := scope.endpoints[0].codec.ForDecoding()
	if slices.ContainsFunc(scope.endpoints, func(e *endpoint) bool { return e.codec.ForDecoding() != current || !canChangeCodec(p, e) }) ||
		slices.ContainsFunc(deduplicate(scope.payloads), func(set *alias.Set) bool { return !isSetEditable(p, set) }) ||
		slices.ContainsFunc(scope.constructors, func(call *ast.CallExpr) bool { return marshal.ParseCodec(p, call.Args[1]) != current }) {
		return nil
	}
	best := chooseCodec(p, scope, current)
	var rewrites []Rewrite
	setCodec := func(call *ast.CallExpr, own marshal.Codec, isDefault bool) {
		if isDefault == hasCodecArgument(p, call) {
			rewrites = append(rewrites, SetCodec{call, own, isDefault})
		}
	}
	isQueued := slices.ContainsFunc(deduplicate(scope.payloads), passesThroughChannel)
	for _, call := range scope.decodes {
		own := getCallCodec(p, call, current)
		setCodec(call, own, own.ForDecoding() == best && (!hasCodecArgument(p, call) || !isQueued && !mayBeZeroPayload(p, p.Member(call.Fun).X)))
	}
	for _, e := range scope.endpoints {
		chosen := chooseVariant(p, e, best)
		for _, call := range listCodecCalls(p, e) {
			setCodec(call, getCallCodec(p, call, e.codec), canUseCodec(p, e, call, chosen))
		}
		for _, call := range e.creations {
			if chosen != e.codec {
				rewrites = append(rewrites, ReplaceCodec{findOption(p, call, "WithCodec").Args[0], chosen})
			}
		}
	}
	for _, call := range scope.constructors {
		if best != current {
			rewrites = append(rewrites, ReplaceCodec{call.Args[1], best})
		}
	}
	return rewrites
}

// mayBeZeroPayload reports whether e is a variable or field that gets its Payload by assignment.
// Until then it has no codec, whereas an empty payload is a valid protobuf message.
func mayBeZeroPayload(p *source.Program, e ast.Expr) bool {
	v := p.Var(e)
	return v != nil && (v.IsField() || p.StartsAsZero(v)) && slices.ContainsFunc(p.References(v), func(id *ast.Ident) bool {
		access, _ := p.AccessOf(id)
		return access == source.Write
	})
}

// chooseVariant returns the way of encoding in a format that suits the most of an endpoint's calls.
func chooseVariant(p *source.Program, e *endpoint, format marshal.Codec) marshal.Codec {
	calls := listCodecCalls(p, e)
	count := func(codec marshal.Codec) int {
		return len(slices.DeleteFunc(slices.Clone(calls), func(call *ast.CallExpr) bool { return !canUseCodec(p, e, call, codec) }))
	}
	variants := []marshal.Codec{format}
	for _, call := range calls {
		own := getCallCodec(p, call, e.codec)
		if own.ForDecoding() == format && !slices.ContainsFunc(e.creations, func(creation *ast.CallExpr) bool { return !canNameEncoder(p, own, creation) }) {
			variants = append(variants, own)
		}
	}
	return slices.MaxFunc(deduplicate(variants), func(a, b marshal.Codec) int { return count(a) - count(b) })
}

// canUseCodec reports whether a call would do the same with a codec. The variants of one format only
// differ for a message that fails to encode.
func canUseCodec(p *source.Program, e *endpoint, call *ast.CallExpr, codec marshal.Codec) bool {
	own := getCallCodec(p, call, e.codec)
	if own == codec || own.ForDecoding() != codec.ForDecoding() || strings.HasPrefix(getTypedCallee(p, call), "For") {
		return own == codec
	}
	encoding := marshal.Encoding{Codec: own, Value: getMessage(p, call)}
	return !encoding.CanFail(p) && (codec.Encoder == nil || types.AssignableTo(encoding.ValueType(p), codec.Encoder.Signature().Params().At(0).Type()))
}

func listCodecCalls(p *source.Program, e *endpoint) []*ast.CallExpr {
	return slices.DeleteFunc(e.listCalls(p, append(sendMethods, "For")...), func(call *ast.CallExpr) bool { return !dependsOnCodec(p, call) })
}

// chooseCodec returns the most used codec of a scope. A tie goes to the current one, unless that is Raw.
func chooseCodec(p *source.Program, scope *codecScope, current marshal.Codec) marshal.Codec {
	var used []marshal.Codec
	for _, e := range scope.endpoints {
		for _, call := range listCodecCalls(p, e) {
			used = append(used, getCallCodec(p, call, current).ForDecoding())
		}
	}
	for _, call := range scope.decodes {
		used = append(used, getCallCodec(p, call, current).ForDecoding())
	}
	for _, call := range scope.adapters {
		used = append(used, marshal.ParseCodec(p, call.Args[0]))
	}
	counts := map[marshal.Codec]int{}
	for _, codec := range used {
		counts[codec]++
	}
	best := current
	for _, codec := range used {
		if codec.Format != "" && (counts[codec] > counts[best] || counts[codec] == counts[best] && best == marshal.RawCodec) {
			best = codec
		}
	}
	return best
}

// canChangeCodec reports whether every use of the default codec could name that codec instead.
func canChangeCodec(p *source.Program, e *endpoint) bool {
	return len(e.listCalls(p, "Request", "AsyncRequest")) == 0 && !slices.ContainsFunc(e.listRegistrations(p), func(r registration) bool {
		return !isPayload(r.getMessageType(p)) || getTypedCallee(p, r.call) == "Subscribe" && findOption(p, r.call, "WithCodec") != nil
	}) && !slices.ContainsFunc(e.listCalls(p, sendMethods...), func(call *ast.CallExpr) bool { return getMessage(p, call) == nil })
}

// dependsOnCodec is false for a call that sends a Payload, and receives nothing else.
func dependsOnCodec(p *source.Program, call *ast.CallExpr) bool {
	switch getTypedCallee(p, call) {
	case "For", "ForWithCodec":
		method := findViewedMethod(p, call)
		return method == nil || p.HasMember(p.TransferOf(call).To, "PubMsg", nil)
	case "Call", "CallWithCodec":
		if !isPayload(source.Pointee(p.TypeOf(call.Args[1]))) {
			return true
		}
	}
	return !isPayload(p.TypeOf(getMessage(p, call)))
}
