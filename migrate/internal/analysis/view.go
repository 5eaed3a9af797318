package analysis

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// findViewedMethod returns the PubMsg method of the interface that a call of For is assigned to, or nil.
func findViewedMethod(p *source.Program, view *ast.CallExpr) *types.Func {
	to := p.TransferOf(view).To
	if to == nil || !types.IsInterface(to) {
		return nil
	}
	for method := range to.Underlying().(*types.Interface).Methods() {
		if strings.HasPrefix(method.Name(), "PubMsg") {
			return method
		}
	}
	return nil
}

// An interfaceSink is the methods of one of the program's interfaces that endpoints implement.
type interfaceSink struct {
	family       methodFamily
	views, sends []*ast.CallExpr
	// index is that of the payload parameter.
	index int
}

// planInterfaces moves encoding calls into the program's own interfaces for sending.
func (pl *fusionPlanner) planInterfaces(es *Endpoints) []Unit {
	p := pl.program
	families := map[string]map[*types.Func]methodFamily{}
	byFamily := map[*types.Func]*interfaceSink{}
	var sinks []*interfaceSink
	getSink := func(method *types.Func, index int) *interfaceSink {
		if families[method.Name()] == nil {
			families[method.Name()] = findMethodFamilies(p, func(m *types.Func) bool { return m.Name() == method.Name() })
		}
		family := families[method.Name()][method]
		if family == nil {
			return &interfaceSink{}
		}
		if byFamily[family[0]] == nil {
			byFamily[family[0]] = &interfaceSink{family: family, index: index}
			sinks = append(sinks, byFamily[family[0]])
		}
		return byFamily[family[0]]
	}
	for _, e := range es.listEditable() {
		for _, view := range e.listCalls(p, "For") {
			if method := findViewedMethod(p, view); method != nil && getCallCodec(p, view, e.codec) == marshal.RawCodec {
				sink := getSink(method, 1)
				sink.views = append(sink.views, view)
			}
		}
	}
	for _, root := range pl.roots {
		decl, _ := p.Function(root.call).(*ast.FuncDecl)
		if decl == nil || decl.Recv == nil || pl.reasons[root] == replyIsBytes || p.SoleResult(p.DefinedObject(decl.Name).(*types.Func)) != ast.Expr(root.call) {
			continue
		}
		params := slices.Collect(p.Signature(decl).Params().Variables())
		if index := slices.Index(params, p.Var(root.payload)); index >= 0 && len(p.References(params[index])) == 1 && marshal.IsString(params[index].Type()) {
			sink := getSink(p.DefinedObject(decl.Name).(*types.Func), index)
			sink.sends = append(sink.sends, root.call)
		}
	}
	var units []Unit
	for _, sink := range sinks {
		if rewrites := pl.planInterface(sink); rewrites != nil {
			units = append(units, Unit{[]ast.Node{p.Declaration(sink.family[0])}, rewrites})
		}
	}
	return units
}

func (pl *fusionPlanner) planInterface(in *interfaceSink) []Rewrite {
	p := pl.program
	if !in.family.canChange(p) {
		return nil
	}
	plan := TypeInterface{Views: in.views, Sends: in.sends}
	var callers, all []*sink
	for _, method := range in.family {
		plan.Params = append(plan.Params, method.Signature().Params().At(in.index))
		for _, id := range p.References(method) {
			call := p.CallOf(p.Named(id))
			if len(call.Args) != method.Signature().Params().Len() {
				return nil
			}
			caller := &sink{call: call, payload: ast.Unparen(call.Args[in.index]), family: in.family}
			callers, all = append(callers, caller), append(all, pl.addSink(caller, maxForwardingDepth)...)
		}
	}
	for _, s := range all {
		s.group = in
	}
	for _, s := range all {
		pl.findFusion(s)
		plan.CanFail = plan.CanFail || s.fusion != nil && s.fusion.CanFail(p)
	}

	var rewrites []Rewrite
	var fusions []*fusion
	var codecs []marshal.Codec
	for _, caller := range callers {
		planned, codec, _ := pl.planSink(caller, func(f *fusion) { fusions = append(fusions, f) })
		rewrites, codecs, plan.Callers = append(rewrites, planned...), append(codecs, codec), append(plan.Callers, ForwarderCall{caller.call, codec})
	}
	if len(fusions) == 0 {
		return nil
	}
	if codecs = slices.Compact(codecs); len(codecs) == 1 {
		plan.Codec = codecs[0]
	}
	plan.Type = fusions[0].ValueType(p)
	canWrite := func(at interface{ Pos() token.Pos }) bool { return p.CanWriteType(plan.Type, at.Pos()) }
	if slices.ContainsFunc(callers, func(s *sink) bool { return s.fusion == nil || !types.Identical(s.fusion.ValueType(p), plan.Type) }) ||
		slices.ContainsFunc(plan.Params, func(v *types.Var) bool { return !canWrite(v) }) || slices.ContainsFunc(in.views, func(view *ast.CallExpr) bool { return !canWrite(view) }) {
		plan.Type = types.Universe.Lookup("any").Type()
	}
	for _, f := range deduplicate(fusions) {
		rewrites = append(rewrites, f.FuseEncoding)
	}
	return append(rewrites, plan)
}
