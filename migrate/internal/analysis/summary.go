package analysis

import (
	"cmp"
	"go/ast"
	"go/types"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/pattern"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// A Summary is what the endpoint of one creation carries.
type Summary struct {
	ID       CreationID
	Creation *ast.CallExpr
	Role     Role
	// Names has * for a part that is not constant.
	Names []string
	Ends  []End
	// Native says that it is on the native wire.
	Native bool
	// Group is the name given to WithGroup, or "".
	Group string
	// RawReasons say why some payload is carried as bytes.
	RawReasons []string
}

// An End is an endpoint's part in one topic or service. A topic's messages count as requests.
type End struct {
	// Topic has * for a part that is not constant.
	Topic          string
	Request, Reply Message
}

// A Message is a type and its codec. The zero value is a message that the program ignores.
type Message struct {
	// Type is nil for bytes.
	Type   types.Type
	Format marshal.Format
	// IsDynamic says that the type is chosen for each message, which only the legacy wire allows.
	IsDynamic bool
}

// Formats that name no codec of package adapters.
const (
	NativeFormat marshal.Format = "cdr"
	customFormat marshal.Format = "custom"
)

// Summarize describes each creation of a typed endpoint, in source order.
func Summarize(p *source.Program) []Summary {
	es := findEndpoints(p, func(CreationID) bool { return false }, false)
	scopes := map[*endpoint]*codecScope{}
	for _, scope := range es.findAllCodecScopes() {
		for _, e := range scope.endpoints {
			scopes[e] = scope
		}
	}
	var summaries []Summary
	payloads := map[payloadKey]Message{}
	for _, e := range es.all {
		for _, creation := range e.creations {
			s := &summarizer{program: p, endpoint: e, scope: scopes[e], creation: creation, payloads: payloads}
			s.Summary = Summary{ID: es.ids[creation], Creation: creation, Role: e.role}
			s.Names = pattern.Describe(pattern.EvaluateForReport(p, creation.Args[0], nil))
			s.Native = findOption(p, creation, "WithCodec") == nil && !hasHiddenOptions(p, creation)
			if group := findOption(p, creation, "WithGroup"); group != nil {
				s.Group = pattern.EvaluateForReport(p, group.Args[0], nil)[0].String()
			}
			s.addEnds()
			s.addRawReasons(es)
			summaries = append(summaries, s.Summary)
		}
	}
	slices.SortFunc(summaries, func(a, b Summary) int { return int(a.Creation.Pos() - b.Creation.Pos()) })
	return summaries
}

type summarizer struct {
	Summary
	program  *source.Program
	endpoint *endpoint
	scope    *codecScope
	creation *ast.CallExpr
	payloads map[payloadKey]Message // shared by the summarizers of a program
}

type payloadKey struct {
	scope              *codecScope
	codec              marshal.Codec
	isNative, isInTest bool
}

// A callStack is the calls that lead to a generic function, innermost first.
type callStack []*ast.CallExpr

// listCallStacks returns a stack for each use of the functions around n that take a message of any type.
func (s *summarizer) listCallStacks(n ast.Node, depth int) []callStack {
	p := s.program
	var calls []*ast.CallExpr
	for parent := range p.Above(n) {
		decl, ok := parent.(*ast.FuncDecl)
		if !ok || depth >= maxForwardingDepth || decl.Type.TypeParams == nil && !slices.ContainsFunc(source.ComponentTypes(p.Signature(decl).Params()), isEmptyInterface) {
			continue
		}
		fn := p.DefinedObject(decl.Name).(*types.Func)
		for _, member := range deduplicate(append(p.MethodFamily(fn), fn)) {
			for _, id := range p.References(member) {
				if call := p.CallOf(p.Named(id)); call != nil {
					calls = append(calls, call)
				}
			}
		}
	}
	var stacks []callStack
	for _, call := range s.filterReported(calls) {
		for _, outer := range s.listCallStacks(call, depth+1) {
			stacks = append(stacks, append(callStack{call}, outer...))
		}
	}
	if stacks == nil {
		return []callStack{nil}
	}
	return stacks
}

func isEmptyInterface(t types.Type) bool {
	iface, ok := t.Underlying().(*types.Interface)
	return ok && iface.Empty()
}

// resolveArgument follows a parameter to what the calls of the stack pass for it.
func (s *summarizer) resolveArgument(e ast.Expr, stack callStack) (ast.Expr, callStack) {
	p := s.program
	for ; len(stack) > 0 && p.Local(e) != nil && p.Owner(p.Local(e)) != nil; stack = stack[1:] {
		arg := p.Argument(stack[0], p.Local(e))
		if arg == nil || p.DeclaringObject(p.Local(e)).Name() != p.Callee(stack[0]).Name() {
			break
		}
		e = arg
	}
	return e, stack
}

// describeSent describes a message that call, or the view that it goes through, gives its codec.
func (s *summarizer) describeSent(message ast.Expr, call *ast.CallExpr, stack callStack) Message {
	value, outer := s.resolveArgument(message, stack)
	return s.describe(s.instantiate(types.Default(s.program.TypeOf(value)), outer), call, stack)
}

func (s *summarizer) filterReported(calls []*ast.CallExpr) []*ast.CallExpr {
	return slices.DeleteFunc(calls, func(call *ast.CallExpr) bool { return !isReported(s.program, call, s.creation) })
}

func (s *summarizer) listCalls(names ...string) []*ast.CallExpr {
	return s.filterReported(s.endpoint.listCalls(s.program, names...))
}

// instantiate replaces a type parameter, or a pointer to one, with its type argument.
func (s *summarizer) instantiate(t types.Type, stack callStack) types.Type {
	if pointer, ok := t.(*types.Pointer); ok {
		return types.NewPointer(s.instantiate(pointer.Elem(), stack))
	}
	param, ok := t.(*types.TypeParam)
	if !ok {
		return t
	}
	if len(stack) > 0 {
		if params := s.program.Callee(stack[0]).Signature().TypeParams(); params.Len() > param.Index() && params.At(param.Index()) == param {
			return s.instantiate(s.program.Instance(s.program.CalleeIdent(stack[0])).TypeArgs.At(param.Index()), stack[1:])
		}
	}
	for range maxForwardingDepth {
		arguments := s.program.FindTypeArguments(param)
		if len(deduplicate(arguments)) != 1 {
			break
		}
		if param, ok = arguments[0].(*types.TypeParam); !ok {
			return arguments[0]
		}
	}
	return t
}

// getFormat returns the format of the codec that applies to a call.
func (s *summarizer) getFormat(call *ast.CallExpr, stack callStack) marshal.Format {
	p := s.program
	codec := getCallCodec(p, call, getCallCodec(p, s.creation, marshal.Codec{}))
	if hasCodecArgument(p, call) {
		arg, _ := s.resolveArgument(call.Args[len(call.Args)-1], stack)
		codec = marshal.ParseCodec(p, arg)
	}
	switch {
	case s.Native:
		return NativeFormat
	case codec.Format == "":
		return customFormat
	}
	return codec.Format
}

func (s *summarizer) describe(t types.Type, call *ast.CallExpr, stack callStack) Message {
	format := s.getFormat(call, stack)
	if t = s.instantiate(types.Default(t), stack); format == marshal.Raw || isPayload(t) {
		return Message{Format: marshal.Raw}
	}
	return Message{Type: t, Format: format}
}

// describeReceived gives a Payload the type that it is decoded as, if that is always the same.
func (s *summarizer) describeReceived(t types.Type, call *ast.CallExpr, stack callStack) Message {
	p := s.program
	if !isPayload(t) {
		return s.describe(t, call, stack)
	}
	if len(stack) > 0 {
		return s.describePayload(t, stack)
	}
	// Many creations may share a scope, and only these properties of one affect the result.
	key := payloadKey{s.scope, getCallCodec(p, s.creation, marshal.Codec{}), s.Native, isInTest(p, s.creation)}
	if _, ok := s.payloads[key]; !ok {
		s.payloads[key] = s.describePayload(t, nil)
	}
	return s.payloads[key]
}

func (s *summarizer) describePayload(t types.Type, stack callStack) Message {
	p := s.program
	var messages []Message
	for _, decode := range s.filterReported(slices.Clone(s.scope.decodes)) {
		stacks := []callStack{stack}
		if len(stack) == 0 || p.FuncDecl(p.Callee(stack[0])) == nil || !source.Contains(p.FuncDecl(p.Callee(stack[0])), decode) {
			stacks = s.listCallStacks(decode, 0)
		}
		for _, stack := range stacks {
			target, outer := s.resolveArgument(decode.Args[0], stack)
			message := s.describe(s.instantiate(source.Pointee(p.TypeOf(target)), outer), decode, stack)
			if message.IsDynamic = true; !slices.ContainsFunc(messages, message.equals) {
				messages = append(messages, message)
			}
		}
	}
	for _, adapter := range s.scope.adapters {
		message := Message{registration{handler: adapter.Args[1]}.getMessageType(p), marshal.ParseCodec(p, adapter.Args[0]).Format, true}
		if !slices.ContainsFunc(messages, message.equals) {
			messages = append(messages, message)
		}
	}
	switch {
	case len(messages) == 1:
		return messages[0]
	case len(messages) > 1:
		return Message{Type: t, Format: cmp.Or(messages[0].Format, customFormat), IsDynamic: true}
	case s.scope.isRead:
		return Message{Format: marshal.Raw}
	}
	return Message{}
}

func (m Message) equals(other Message) bool {
	return m.Format == other.Format && (m.Type == other.Type || m.Type != nil && other.Type != nil && types.Identical(m.Type, other.Type))
}

// addEnd records an end for each value of topic, and each use of the generic functions around it.
func (s *summarizer) addEnd(topic ast.Expr, describe func(callStack) (request, reply Message)) {
	for _, stack := range s.listCallStacks(topic, 0) {
		request, reply := describe(stack)
		s.appendEnds(pattern.EvaluateForReport(s.program, topic, stack), request, reply)
	}
}

func (s *summarizer) appendEnds(topics []pattern.Pattern, request, reply Message) {
	for _, name := range pattern.Describe(topics) {
		if !slices.ContainsFunc(s.Ends, func(end End) bool { return end.Topic == name && end.Request.equals(request) && end.Reply.equals(reply) }) {
			s.Ends = append(s.Ends, End{name, request, reply})
		}
	}
}

func (s *summarizer) addEnds() {
	p := s.program
	var names []ast.Expr // of the one topic, or of the service
	for _, call := range s.listCalls("Connect") {
		names = append(names, call.Args[0])
	}
	if p.Callee(s.creation).Name()[:3] == "New" {
		names = append(names, s.creation.Args[1])
	}
	switch {
	case !s.endpoint.isMulti():
		s.addSingleEnds(names)
	case s.Role == Publisher:
		s.addPublisherEnds()
	case s.Role == Subscriber:
		s.addSubscriberEnds()
	default:
		s.addServiceEnds(names)
	}
}

func (s *summarizer) addSingleEnds(names []ast.Expr) {
	typ := s.program.TypeOf(s.creation)
	if tuple, ok := typ.(*types.Tuple); ok {
		typ = tuple.At(0).Type()
	}
	args := source.ComponentTypes(source.Pointee(typ))
	for _, name := range names {
		s.addEnd(name, func(stack callStack) (request, reply Message) {
			if len(args) > 1 {
				reply = s.describe(args[1], s.creation, stack)
			}
			return s.describe(args[0], s.creation, stack), reply
		})
	}
}

func (s *summarizer) addPublisherEnds() {
	p := s.program
	addSend := func(call, codecCall *ast.CallExpr) {
		s.addEnd(call.Args[0], func(stack callStack) (request, reply Message) {
			return s.describeSent(call.Args[min(1, len(call.Args)-1)], codecCall, stack), reply
		})
	}
	for _, call := range s.listCalls("PubMsg") {
		addSend(call, call)
	}
	for _, view := range s.listCalls("For") {
		if method := findViewedMethod(p, view); method != nil {
			for _, id := range p.References(method) {
				if call := p.CallOf(p.Named(id)); call != nil && isReported(p, call, s.creation) {
					addSend(call, map[bool]*ast.CallExpr{true: call, false: view}[hasCodecArgument(p, call)])
				}
			}
		}
	}
}

// listHandlers returns the handlers that this creation's endpoint may have for SubMsg, requests or replies.
func (s *summarizer) listHandlers() []registration {
	return slices.DeleteFunc(s.endpoint.listRegistrations(s.program), func(r registration) bool {
		return r.call != s.creation && (getTypedCallee(s.program, r.call) != "SetHandler" || !isReported(s.program, r.call, s.creation))
	})
}

func (s *summarizer) addSubscriberEnds() {
	p := s.program
	for _, call := range s.listCalls("SubMsg", "Subscribe") {
		handlers := s.listHandlers()
		if len(call.Args) > 1 && !p.IsNil(call.Args[1]) {
			handlers = []registration{{call.Args[1], call}}
		}
		for _, r := range handlers {
			s.addEnd(call.Args[0], func(stack callStack) (request, reply Message) {
				return s.describeReceived(r.getMessageType(p), r.call, stack), reply
			})
		}
		if len(handlers) == 0 {
			s.appendEnds(pattern.EvaluateForReport(p, call.Args[0], nil), Message{}, Message{})
		}
	}
}

func (s *summarizer) addServiceEnds(names []ast.Expr) {
	p := s.program
	var services []pattern.Pattern
	for _, name := range names {
		services = append(services, pattern.EvaluateForReport(p, name, nil)...)
	}
	var handled Message
	for _, r := range s.listHandlers() {
		handled = s.describeReceived(r.getMessageType(p), r.call, nil)
	}
	calls := s.listCalls(sendMethods...)
	for _, call := range calls {
		for _, stack := range s.listCallStacks(call, 0) {
			sent, received := s.describeSent(cmp.Or(getMessage(p, call), call.Args[0]), call, stack), handled
			if slices.Contains(s.listCalls("Call"), call) {
				received = s.describeReceived(source.Pointee(p.TypeOf(call.Args[1])), call, stack)
			}
			if s.Role == Server {
				sent, received = received, sent
			}
			s.appendEnds(services, sent, received)
		}
	}
	if len(calls) == 0 {
		s.appendEnds(services, handled, Message{})
	}
}

func (s *summarizer) addRawReasons(es *Endpoints) {
	var isSent, isReceived bool
	for _, end := range s.Ends {
		sent, received := end.Request, end.Reply
		if s.Role == Subscriber || s.Role == Server {
			sent, received = received, sent
		}
		isSent, isReceived = isSent || sent.Format == marshal.Raw, isReceived || received.Format == marshal.Raw
	}
	if isSent {
		for _, reason := range newFusionPlanner(es, []*endpoint{s.endpoint}).reasons {
			s.RawReasons = append(s.RawReasons, reason)
		}
		slices.Sort(s.RawReasons)
		if s.RawReasons = slices.DeleteFunc(slices.Compact(s.RawReasons), func(reason string) bool { return reason == "" }); len(s.RawReasons) == 0 {
			s.RawReasons = []string{notEncoded}
		}
	}
	if isReceived {
		s.RawReasons = append(s.RawReasons, notDecoded)
	}
}
