package analysis

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// A forwarder is a function that does nothing with a parameter's bytes but to send them.
type forwarder struct {
	decl    *ast.FuncDecl
	param   *types.Var
	inner   *sink
	callers []*sink
}

const maxForwardingDepth = 4

// addSink returns s and the sinks that forward to it.
func (pl *fusionPlanner) addSink(s *sink, depth int) []*sink {
	p := pl.program
	pl.byPayload[s.payload] = s
	sinks := []*sink{s}
	param := p.Local(marshal.StripConversions(p, s.payload))
	if param == nil || len(p.References(param)) != 1 || depth == 0 {
		return sinks
	}
	decl, _ := p.Owner(param).(*ast.FuncDecl)
	if decl == nil || !canMakeGeneric(p, decl) || p.Signature(decl).Variadic() || p.Function(s.call) != decl || pl.forwards(decl) {
		return sinks
	}
	calls, _ := p.AllCalls(decl)
	if slices.ContainsFunc(calls, func(call *ast.CallExpr) bool { return p.Argument(call, param) == nil || !p.IsEditable(call) }) {
		return sinks
	}
	s.forwarder = &forwarder{decl: decl, param: param, inner: s}
	for _, call := range calls {
		caller := &sink{call: call, payload: ast.Unparen(p.Argument(call, param)), callee: s.forwarder}
		s.forwarder.callers, sinks = append(s.forwarder.callers, caller), append(sinks, pl.addSink(caller, depth-1)...)
	}
	return sinks
}

func (pl *fusionPlanner) forwards(decl *ast.FuncDecl) bool {
	for param := range pl.program.Signature(decl).Params().Variables() {
		for _, id := range pl.program.References(param) {
			if s := pl.byPayload[marshal.AddConversions(pl.program, id)]; s != nil && s.forwarder != nil {
				return true
			}
		}
	}
	return false
}

// canMakeGeneric reports whether a function is only ever called, and may get a type parameter.
func canMakeGeneric(p *source.Program, decl *ast.FuncDecl) bool {
	_, complete := p.AllCalls(decl)
	return complete && p.IsEditable(decl) && (decl.Recv == nil || p.AllowsGenericMethods(decl.Pos()))
}

// returnsSendError reports whether the function does nothing after a failed send but to return an
// error that wraps the send's.
func (f *forwarder) returnsSendError(p *source.Program) bool {
	if containsDeferredWork(p, f.decl) {
		return false
	}
	if ret, ok := p.Parent(f.inner.call).(*ast.ReturnStmt); ok {
		return len(ret.Results) == 1
	}
	check, ok := p.FindErrorCheck(f.inner.call)
	failure := source.Branch(check.Failure)
	if !ok || len(failure) != 1 {
		return false
	}
	ret, ok := failure[0].(*ast.ReturnStmt)
	if !ok || len(ret.Results) == 0 {
		return false
	}
	last := ret.Results[len(ret.Results)-1]
	if call, ok := last.(*ast.CallExpr); ok && p.CalleeName(call) == "fmt.Errorf" && p.TypeAndValue(call.Args[0]).Value != nil {
		format := constant.StringVal(p.TypeAndValue(call.Args[0]).Value)
		return strings.HasSuffix(format, "%w") && strings.Count(format, "%w") == 1 && p.Var(call.Args[len(call.Args)-1]) == check.Err && p.IsPure(&ast.CompositeLit{Elts: call.Args})
	}
	return p.Var(last) == check.Err
}

// containsDeferredWork reports whether a function defers anything but unlocking.
func containsDeferredWork(p *source.Program, fn ast.Node) bool {
	for stmt := range source.All[*ast.DeferStmt](fn) {
		if callee := p.Callee(stmt.Call); !source.IsFrom(callee, "sync") || !strings.HasSuffix(callee.Name(), "nlock") {
			return true
		}
	}
	return false
}

// planSink returns the rewrites that give a sink values, and their codec. That is zero if the codec varies.
// There are no rewrites if the sink keeps its bytes.
func (pl *fusionPlanner) planSink(s *sink, visit func(*fusion)) (rewrites []Rewrite, codec marshal.Codec, isFused bool) {
	if s.fusion != nil {
		visit(s.fusion)
		return nil, s.fusion.codec, true
	}
	if s.forwarder == nil {
		return nil, marshal.RawCodec, false
	}
	plan := GeneralizeForwarder{Decl: s.forwarder.decl, Param: s.forwarder.param, Payload: s.payload, Send: s.call, SendsDirectly: s.callee == nil && s.family == nil}
	var codecs []marshal.Codec
	for _, caller := range s.forwarder.callers {
		inner, codec, isFused := pl.planSink(caller, visit)
		rewrites, codecs = append(rewrites, inner...), append(codecs, codec)
		if isFused {
			plan.Callers = append(plan.Callers, ForwarderCall{caller.call, codec})
		}
	}
	if len(plan.Callers) == 0 {
		return nil, marshal.RawCodec, false
	}
	if codecs = slices.Compact(codecs); len(codecs) == 1 {
		plan.Codec = codecs[0]
	}
	return append(rewrites, plan), plan.Codec, true
}

// buildUnits puts the sends that share an encoding call into one unit.
func (pl *fusionPlanner) buildUnits() []Unit {
	shared, rewrites, owners := disjointSets[*sink]{}, map[*sink][]Rewrite{}, map[*fusion]*sink{}
	for _, root := range pl.roots {
		planned, codec, isFused := pl.planSink(root, func(f *fusion) {
			if owners[f] == nil {
				owners[f], rewrites[root] = root, append(rewrites[root], f.listRewrites()...)
			}
			shared.union(owners[f], root)
		})
		if rewrites[root] = append(rewrites[root], planned...); isFused && codec.Format != "" {
			rewrites[root] = append(rewrites[root], SetCodec{Call: root.call, Codec: codec})
		}
	}
	var units []Unit
	for _, roots := range shared.partition(pl.roots) {
		var unit Unit
		for _, root := range roots {
			unit.Anchors, unit.Rewrites = append(unit.Anchors, root.call), append(unit.Rewrites, rewrites[root]...)
		}
		if len(unit.Rewrites) > 0 {
			units = append(units, unit)
		}
	}
	return units
}
