package analysis

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
	"sync"

	"github.com/ddsbus/ddsbus/migrate/internal/alias"
	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/pattern"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// An endpoint is an alias set of typed endpoints.
type endpoint struct {
	set       *alias.Set
	role      Role
	creations []*ast.CallExpr
	uses      []*ast.SelectorExpr
	// codec is zero unless every creation gives the same one, and no other for replies.
	codec marshal.Codec
	// isEditable says that the passes may change it, and that every use of it is known.
	isEditable bool
	// sharesName says that another creation, which is not in this set, may return the same object.
	sharesName bool
}

func (e *endpoint) isMulti() bool { return strings.HasPrefix(e.set.Kind, "Multi") }

// Endpoints is the typed endpoints of one version of a program.
type Endpoints struct {
	program  *source.Program
	graph    *alias.Graph
	ids      map[*ast.CallExpr]CreationID
	all      []*endpoint
	bySet    map[*alias.Set]*endpoint
	erasures []erasure
	// payloadCalls are the calls of NewPayload and DecodeWith, and of a Payload's methods.
	payloadCalls []*ast.CallExpr
	// getLegacyWrappers caches listLegacyWrappers.
	getLegacyWrappers func() []ast.Expr
}

func classifyTyped(t types.Type) string {
	if kind := source.TypeName(t, source.TypedPath); getTypedRole(kind) != "" || kind == endpointKind || kind == payloadKind {
		return kind
	}
	return ""
}

func getTypedRole(kind string) Role {
	if role := Role(strings.TrimPrefix(kind, "Multi")); role == Publisher || role == Subscriber || role.IsService() {
		return role
	}
	return ""
}

// getTypedCallee returns the name of the function or method of package wrapper that call names, or "".
func getTypedCallee(p *source.Program, call *ast.CallExpr) string {
	if fn := p.Callee(call); source.IsFrom(fn, source.TypedPath) {
		return fn.Name()
	}
	return ""
}

// FindEndpoints finds the typed endpoints of an indexed program. The passes only change those of
// which isEditable accepts every creation.
func FindEndpoints(p *source.Program, isEditable func(CreationID) bool) *Endpoints {
	return findEndpoints(p, isEditable, true)
}

// findEndpoints keeps apart the creations whose names are not known to be equal, unless isSound is set.
func findEndpoints(p *source.Program, isEditable func(CreationID) bool, isSound bool) *Endpoints {
	es := &Endpoints{program: p, graph: alias.Build(p, classifyTyped), ids: IdentifyCreations(p), bySet: map[*alias.Set]*endpoint{}}
	es.getLegacyWrappers = sync.OnceValue(func() []ast.Expr { return listLegacyWrappers(p) })
	for _, site := range es.joinAliases(isSound) {
		if e := es.getEndpoint(site.set); !site.isFetch {
			e.creations, e.sharesName = append(e.creations, site.call), e.sharesName || len(site.namesakes) > 0
		}
	}
	for n := range p.Nodes() {
		if sel, ok := n.(*ast.SelectorExpr); ok && source.IsFrom(p.UsedObject(sel.Sel), source.TypedPath) {
			if set := es.graph.ReceiverSet(sel); set != nil && set.Kind != payloadKind {
				es.getEndpoint(set).uses = append(es.getEndpoint(set).uses, sel)
			}
		}
	}
	for _, e := range es.all {
		e.codec = findEndpointCodec(p, e.creations)
		e.isEditable = e.isMulti() && e.codec.Format != "" && isSetEditable(p, e.set) &&
			!slices.ContainsFunc(e.creations, func(call *ast.CallExpr) bool { return !isEditable(es.ids[call]) || !p.IsEditable(call) }) &&
			!slices.ContainsFunc(e.uses, func(sel *ast.SelectorExpr) bool {
				return p.Instance(sel.Sel).Type != nil && (p.CallOf(p.Named(sel.Sel)) == nil || !p.IsEditable(sel))
			})
	}
	return es
}

// joinAliases merges the endpoints that names and assertions may make one, and returns the sites.
func (es *Endpoints) joinAliases(isSound bool) []*registrySite {
	p := es.program
	rebound := map[*alias.Set]bool{} // subscribers that get a handler after their creation
	var sites []*registrySite
	for _, call := range p.CallExprs() {
		name := getTypedCallee(p, call)
		if name == "" {
			continue
		}
		kinds := es.graph.KindsIn(p.TypeOf(call))
		switch recv := p.Callee(call).Signature().Recv(); {
		case name == "NewPayload", name == "DecodeWith", recv != nil && classifyTyped(recv.Type()) == payloadKind:
			es.payloadCalls = append(es.payloadCalls, call)
		case (name == "SetHandler" || name == "Subscribe") && recv != nil:
			rebound[es.graph.ReceiverSet(p.Member(call.Fun))] = true
		case name == "AsEndpoint":
			for _, kind := range es.graph.KindsIn(p.TypeOf(call.Args[0])) {
				es.erasures = append(es.erasures, erasure{es.graph.ExprSet(call.Args[0], kind), es.graph.ExprSet(call, endpointKind)})
			}
		case isCreation(p, call), (name == "Get" || name == "Lookup") && len(kinds) > 0:
			kinds = slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return kind == payloadKind })
			site := &registrySite{call: call, set: es.graph.ExprSet(call, kinds[0]), isFetch: !isCreation(p, call)}
			if !strings.HasPrefix(name, "New") {
				site.names = pattern.Evaluate(p, call.Args[0])
			}
			sites = append(sites, site)
		}
	}
	for _, site := range sites {
		// A subscriber's codec only applies to the handler of the same creation, unless it gets another.
		site.needsMerge = isSound && (site.set.Kind != "MultiSubscriber" || rebound[site.set])
	}
	// An endpoint of one topic shares its name only with those of the same type, so it is left alone.
	found, _ := joinNamesakes(p, slices.DeleteFunc(slices.Clone(sites), func(site *registrySite) bool {
		return !site.isFetch && !strings.HasPrefix(site.set.Kind, "Multi")
	}), endpointKind)
	es.erasures = append(es.erasures, found...)
	for _, c := range es.graph.Conversions {
		if c.From != nil && types.IsInterface(c.To) {
			es.erasures = append(es.erasures, erasure{c.From, c.Into})
		}
	}
	joinAssertions(p, es.graph, es.erasures, classifyTyped)
	return sites
}

func (es *Endpoints) getEndpoint(set *alias.Set) *endpoint {
	set = set.Find()
	if es.bySet[set] == nil {
		es.bySet[set] = &endpoint{set: set, role: getTypedRole(set.Kind)}
		es.all = append(es.all, es.bySet[set])
	}
	return es.bySet[set]
}

func (es *Endpoints) listEditable() []*endpoint {
	return slices.DeleteFunc(slices.Clone(es.all), func(e *endpoint) bool { return !e.isEditable })
}

// isSetEditable reports whether the program holds every declaration and use of a set's values.
func isSetEditable(p *source.Program, set *alias.Set) bool {
	return set.Find().Escape == nil && !slices.ContainsFunc(set.Find().Objects, func(obj types.Object) bool {
		owner := p.DeclaringObject(obj)
		return p.Declaration(owner) != nil && (!p.IsFullySeen(owner) || p.IsGenerated(p.Declaration(owner)))
	})
}

// findOption returns the argument of call that is a call of the named option, or nil.
func findOption(p *source.Program, call *ast.CallExpr, names ...string) *ast.CallExpr {
	for _, arg := range call.Args {
		if option, ok := ast.Unparen(arg).(*ast.CallExpr); ok && slices.Contains(names, getTypedCallee(p, option)) {
			return option
		}
	}
	return nil
}

// hasHiddenOptions reports whether an option of call is computed elsewhere.
func hasHiddenOptions(p *source.Program, call *ast.CallExpr) bool {
	return call.Ellipsis.IsValid() || slices.ContainsFunc(call.Args, func(arg ast.Expr) bool {
		option, _ := ast.Unparen(arg).(*ast.CallExpr)
		return source.TypeName(p.TypeOf(arg), source.TypedPath) == "Option" && (option == nil || getTypedCallee(p, option) == "")
	})
}

func findEndpointCodec(p *source.Program, creations []*ast.CallExpr) marshal.Codec {
	var codecs []marshal.Codec
	for _, call := range creations {
		option := findOption(p, call, "WithCodec")
		if option == nil || hasHiddenOptions(p, call) || findOption(p, call, "WithReplyCodec") != nil {
			return marshal.Codec{}
		}
		codecs = append(codecs, marshal.ParseCodec(p, option.Args[0]))
	}
	if codecs = slices.Compact(codecs); len(codecs) != 1 {
		return marshal.Codec{}
	}
	return codecs[0]
}

// listCalls returns the calls of the named methods, with or without the suffix WithCodec.
func (e *endpoint) listCalls(p *source.Program, names ...string) []*ast.CallExpr {
	var calls []*ast.CallExpr
	for _, sel := range e.uses {
		if call := p.CallOf(p.Named(sel.Sel)); call != nil && slices.Contains(names, strings.TrimSuffix(sel.Sel.Name, "WithCodec")) {
			calls = append(calls, call)
		}
	}
	return calls
}

// usesOnly reports whether every method that the program names is among names or commonMethods.
func (e *endpoint) usesOnly(names ...string) bool {
	return !slices.ContainsFunc(e.uses, func(sel *ast.SelectorExpr) bool {
		return !slices.Contains(names, sel.Sel.Name) && !slices.Contains(commonMethods, sel.Sel.Name)
	})
}

// commonMethods mean the same on a Multi endpoint and on one of a single topic.
var commonMethods = []string{
	"Stop", "Release", "Done", "IsConnected", "Name", "SetNodeName", "SetHost", "SetHighWaterMark", "SetLifespan",
	"SetDurability", "SetDepth", "SetKeepAll", "LastError", "Err", "Stats",
}

var (
	sendMethods    = []string{"PubMsg", "Reply", "Call", "CallAsync"}
	handlerOptions = []string{"WithHandler", "WithRequestHandler", "WithReplyHandler"}
)

// getMessage returns the message argument of a call of one of sendMethods, or nil.
func getMessage(p *source.Program, call *ast.CallExpr) ast.Expr {
	index := 0
	if sig := p.Callee(call).Signature(); slices.Contains([]string{"topic", "call"}, sig.Params().At(0).Name()) {
		index = 1
	}
	if index >= len(call.Args) {
		return nil
	}
	return call.Args[index]
}

func hasCodecArgument(p *source.Program, call *ast.CallExpr) bool {
	return p.Callee(call) != nil && strings.HasSuffix(p.Callee(call).Name(), "WithCodec")
}

// getCallCodec returns the codec that a call of a method or of Subscribe names, and otherwise fallback.
func getCallCodec(p *source.Program, call *ast.CallExpr, fallback marshal.Codec) marshal.Codec {
	if hasCodecArgument(p, call) {
		return marshal.ParseCodec(p, call.Args[len(call.Args)-1])
	}
	if option := findOption(p, call, "WithCodec"); option != nil {
		return marshal.ParseCodec(p, option.Args[0])
	}
	return fallback
}

// A registration is a handler, with the call that gives it to an endpoint.
type registration struct {
	handler ast.Expr
	// call is the creation, or a call of SetHandler or Subscribe.
	call *ast.CallExpr
}

func (e *endpoint) listRegistrations(p *source.Program) []registration {
	var all []registration
	for _, call := range e.creations {
		if option := findOption(p, call, handlerOptions...); option != nil {
			all = append(all, registration{ast.Unparen(option.Args[0]), call})
		}
	}
	for _, call := range e.listCalls(p, "SetHandler", "Subscribe") {
		handler := call.Args[0]
		if getTypedCallee(p, call) == "Subscribe" {
			handler = call.Args[1]
		}
		if !p.IsNil(handler) {
			all = append(all, registration{ast.Unparen(handler), call})
		}
	}
	return all
}

// getMessageType returns the type of a handler's first parameter.
func (r registration) getMessageType(p *source.Program) types.Type {
	return source.Underlying(p.TypeOf(r.handler)).(*types.Signature).Params().At(0).Type()
}

func isPayload(t types.Type) bool { return classifyTyped(t) == payloadKind }
