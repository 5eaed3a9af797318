package analysis

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// A sink is a call that sends a payload as bytes.
type sink struct {
	call    *ast.CallExpr
	payload ast.Expr
	// callee is the function that call goes through, or nil if it is a method of an endpoint or of family.
	callee *forwarder
	family methodFamily
	// group is set if the payload ends in a method of an interface.
	group *interfaceSink
	// forwarder is set if the payload is a parameter that only this call uses.
	forwarder *forwarder
	// fusion is set if the payload's encoding can move into the send.
	fusion *fusion
}

type fusion struct {
	FuseEncoding
	codec marshal.Codec
	sinks []*sink
	// rewrites take the place of FuseEncoding if builders make the payload.
	rewrites []Rewrite
}

func (f *fusion) listRewrites() []Rewrite {
	if f.Producer == nil {
		return f.rewrites
	}
	return []Rewrite{f.FuseEncoding}
}

// Why a payload stays bytes.
const (
	notEncoded       = "no known marshalling call makes the payload here"
	notDecoded       = "no known unmarshalling call reads the payload, or it passes through a declaration that cannot change"
	bytesReused      = "the bytes are used for something else too"
	valueChanges     = "the value may change between the marshalling call and the send"
	failureElsewhere = "the marshalling call can fail, and its failure is not handled right before the send"
	replyIsBytes     = "the reply is not received in a variable that can become a Payload"
)

type fusionPlanner struct {
	program   *source.Program
	roots     []*sink
	byPayload map[ast.Expr]*sink
	reasons   map[*sink]string
}

// planFusions moves encoding calls into the sends that take their bytes:
//
//	data, err := json.Marshal(pose)
//	if err != nil { ... }
//	pub.PubMsg(topic, string(data))   ->   pub.PubMsgWithCodec(topic, pose, adapters.JSON())
func planFusions(es *Endpoints) []Unit {
	pl := newFusionPlanner(es, es.listEditable())
	return append(pl.buildUnits(), pl.planInterfaces(es)...)
}

func newFusionPlanner(es *Endpoints, endpoints []*endpoint) *fusionPlanner {
	p := es.program
	pl := &fusionPlanner{program: p, byPayload: map[ast.Expr]*sink{}, reasons: map[*sink]string{}}
	var all []*sink
	for _, e := range endpoints {
		for _, call := range e.listCalls(p, sendMethods...) {
			payload := getMessage(p, call)
			if payload == nil || getCallCodec(p, call, e.codec) != marshal.RawCodec || !marshal.IsBytes(p.TypeOf(payload)) {
				continue
			}
			root := &sink{call: call, payload: ast.Unparen(payload)}
			pl.roots = append(pl.roots, root)
			if receivesBytes(p, e, call) {
				pl.reasons[root] = replyIsBytes
			} else {
				all = append(all, pl.addSink(root, maxForwardingDepth)...)
			}
		}
	}
	for _, s := range all {
		pl.findFusion(s)
	}
	for _, s := range all {
		if pl.reasons[s] == notEncoded {
			pl.findBuilderFusion(s)
		}
	}
	return pl
}

// receivesBytes reports whether a client's codec for this call would also apply to a reply of bytes.
func receivesBytes(p *source.Program, e *endpoint, call *ast.CallExpr) bool {
	if len(e.listCalls(p, "Call")) > 0 && slices.Contains(e.listCalls(p, "Call"), call) {
		return !isPayload(source.Pointee(p.TypeOf(call.Args[1])))
	}
	return e.role == Client && slices.ContainsFunc(e.listRegistrations(p), func(r registration) bool { return !isPayload(r.getMessageType(p)) })
}

func (pl *fusionPlanner) findFusion(s *sink) {
	p := pl.program
	if s.forwarder != nil || s.fusion != nil {
		return
	}
	producer := marshal.FindProducer(p, s.payload)
	if producer == nil || !p.IsEditable(producer.Call) {
		pl.reasons[s] = notEncoded
		return
	}
	f := &fusion{FuseEncoding: FuseEncoding{Producer: producer}}
	for _, read := range producer.Reads {
		other := pl.byPayload[read]
		if other == nil || other.group != s.group {
			pl.reasons[s] = bytesReused
			return
		}
		f.sinks = append(f.sinks, other)
	}
	if pl.reasons[s] = pl.checkFusion(f); pl.reasons[s] != "" {
		return
	}
	pl.findSurvivingVariables(f)
	for _, fused := range f.sinks {
		fused.fusion = f
	}
}

// listIntervals returns the code between an encoding call and a send, here and in each forwarder.
func (pl *fusionPlanner) listIntervals(f *fusion, s *sink) []interval {
	p := pl.program
	var intervals []interval
	switch {
	case f.Statement == nil:
		for _, arg := range s.call.Args[slices.IndexFunc(s.call.Args, func(arg ast.Expr) bool { return source.Contains(arg, s.payload) })+1:] {
			intervals = append(intervals, interval{roots: []ast.Node{arg}, send: s.call})
		}
		intervals = append([]interval{{send: s.call}}, intervals...)
	case source.Contains(f.Success, s.call):
		intervals = []interval{newInterval(p, source.Branch(f.Success), s.call)}
	default:
		following := slices.DeleteFunc(slices.Clone(p.Following(f.Statement)), func(stmt ast.Stmt) bool {
			return slices.Contains(f.Statements(), stmt) && (stmt != f.Check || f.Success == nil)
		})
		intervals = []interval{newInterval(p, following, s.call)}
	}
	for callee := s.callee; callee != nil; callee = callee.inner.callee {
		intervals = append(intervals, newInterval(p, callee.decl.Body.List, callee.inner.call))
	}
	return intervals
}

// checkFusion decides where the value is evaluated and how a failure is handled. It returns why
// that is not possible, or "".
func (pl *fusionPlanner) checkFusion(f *fusion) string {
	p := pl.program
	canFail := f.CanFail(p)
	usesEncoder := canFail && f.UseEncoder(p)
	valueType := f.ValueType(p)
	f.codec = f.Codec
	isImmediate := len(f.sinks) == 1
	for _, s := range f.sinks {
		if !isIsolated(p, f.Producer) && pl.mayChangeBeforeSend(f.Producer, f, s) {
			return valueChanges
		}
		for i, in := range pl.listIntervals(f, s) {
			hasEffects := in.repeats || in.contains(s.payload, func(n ast.Node) bool { return hasEffect(p, n) })
			if i == 0 {
				isImmediate = isImmediate && !hasEffects && (p.IsPure(f.Value) || f.Statement == nil || alwaysReaches(p, in, false) || f.Err != nil && findGuard(p, f) != nil)
			}
			// A method of the program may depend on when it is called, and how often.
			if usesEncoder && !canNameEncoder(p, f.codec, in.send) {
				return failureElsewhere
			}
			if (usesEncoder || marshal.RunsProgramCode(p, valueType)) && (len(f.sinks) > 1 || in.contains(s.payload, func(n ast.Node) bool { return isObservable(p, n, in) })) {
				return valueChanges
			}
		}
		if f.Statement != nil && !p.MeansTheSame(f.Value, s.payload.Pos()) {
			f.Snapshot = true
		}
	}
	f.Snapshot = f.Snapshot || !isImmediate && !isStable(p, f.Value) && (source.Addressed(f.Value) == nil || p.Local(source.Addressed(f.Value)) == nil)
	if f.Check == nil && f.Err != nil {
		if f.Guard = findGuard(p, f); f.Guard == nil || canFail && (f.ErrorMode != marshal.ErrorReturned || !pl.reportsFailure(f)) {
			return failureElsewhere
		}
		return ""
	}
	if usesEncoder && f.ErrorMode == marshal.ErrorHandled || !canFail && !keepsFailureBranch(p, f) {
		return ""
	}
	if !usesEncoder && canSendUnchecked(f.Producer) {
		f.codec.Unchecked = true
		return ""
	}
	if f.ErrorMode == marshal.ErrorReturned && f.Check != nil && pl.canMoveFailure(f) {
		f.Send = f.sinks[0].call
	} else if canFail {
		return failureElsewhere
	}
	return ""
}

// isIsolated reports whether nothing else refers to any part of the value that a producer encodes.
func isIsolated(p *source.Program, producer *marshal.Producer) bool {
	return producer.Operator != "&" && p.IsIsolated(producer.Value) || producer.Operator == "*" && source.IsFlat(producer.ValueType(p))
}

// mayChangeBeforeSend reports whether the code between f's statements and the send may change the producer's value.
func (pl *fusionPlanner) mayChangeBeforeSend(producer *marshal.Producer, f *fusion, s *sink) bool {
	p := pl.program
	mutation := newMutationCheck(p, producer.Value, producer.ValueType(p))
	if producer.Operator == "&" {
		mutation.root = p.Var(producer.Value)
	}
	return slices.ContainsFunc(pl.listIntervals(f, s), func(in interval) bool {
		return isPostponed(p, in) || in.contains(s.payload, mutation.mayMutate)
	})
}

// canSendUnchecked reports whether the code ignores the encoding error, and adapters.Unchecked sends the same bytes then.
func canSendUnchecked(producer *marshal.Producer) bool {
	isIgnored := producer.ErrorMode == marshal.ErrorIgnored || producer.ErrorMode == marshal.ErrorReturned && producer.Err == nil
	return isIgnored && slices.Contains([]marshal.Format{marshal.JSON, marshal.Msgpack, marshal.Protobuf}, producer.Codec.Format)
}

func canNameEncoder(p *source.Program, codec marshal.Codec, at ast.Node) bool {
	return codec.Encoder == nil || p.CanName(codec.Encoder, at.Pos())
}

// keepsFailureBranch reports whether a generic helper would otherwise ignore the failure of a type
// that a later caller brings.
func keepsFailureBranch(p *source.Program, f *fusion) bool {
	return types.IsInterface(f.ValueType(p)) && f.Failure != nil && p.IsDiscarded(f.sinks[0].call)
}

// isPostponed reports whether the send may run after the code that follows it.
func isPostponed(p *source.Program, in interval) bool {
	return p.IsPostponed(in.send) || len(in.roots) > 0 && p.Function(in.send) != p.Function(in.roots[0])
}

// alwaysReaches reports whether the send runs unless a statement before it exits, or a loop runs zero times.
func alwaysReaches(p *source.Program, in interval, allowsLoop bool) bool {
	if len(in.roots) == 0 {
		return true
	}
	last := in.roots[len(in.roots)-1]
	stmt := p.Statement(in.send)
	if stmt == nil || !p.AlwaysRuns(in.send) {
		return false
	}
	if !allowsLoop {
		return ast.Node(stmt) == last && len(in.roots) == 1
	}
	if loop := p.Parent(p.Parent(stmt)); loop == last {
		_, isFor := loop.(*ast.ForStmt)
		_, isRange := loop.(*ast.RangeStmt)
		return isFor || isRange && p.TypeAndValue(loop.(*ast.RangeStmt).X).Value != nil
	}
	return ast.Node(stmt) == last
}

func containsNode[N ast.Node](root ast.Node) bool {
	for range source.All[N](root) {
		return true
	}
	return false
}

// isAliased reports whether a closure captures v, or its address is taken.
func isAliased(p *source.Program, v *types.Var) bool {
	return slices.ContainsFunc(p.References(v), func(id *ast.Ident) bool {
		access, _ := p.AccessOf(id)
		return access == source.Address || p.Function(id) != p.Function(p.Declaration(v))
	})
}

// findSurvivingVariables finds what other code needs of the assignment that goes.
func (pl *fusionPlanner) findSurvivingVariables(f *fusion) {
	p := pl.program
	assign, ok := f.Assignment.(*ast.AssignStmt)
	if !ok {
		return
	}
	for _, target := range assign.Lhs {
		v := p.Local(target)
		if v == nil || source.IsBlank(target) {
			continue
		}
		index := slices.IndexFunc(p.References(v), func(id *ast.Ident) bool {
			isOwn := source.Contains(f.Check, id) && !source.Contains(f.Success, id) || source.Within(f.Declarations, id) ||
				slices.ContainsFunc(f.Reads, func(read ast.Expr) bool { return source.Contains(read, id) })
			return id.Pos() > assign.End() && !isOwn && (f.Guard == nil || !source.Contains(f.Guard.X, id))
		})
		var next *ast.AssignStmt // if the next reference overwrites the variable
		if index >= 0 {
			if access, _ := p.AccessOf(p.References(v)[index]); access == source.Write {
				next, _ = p.Parent(p.References(v)[index]).(*ast.AssignStmt)
			}
		}
		isOverwritten := next != nil && slices.Contains(p.Following(f.Statement), ast.Stmt(next))
		if p.DefinedObject(target.(*ast.Ident)) != nil {
			if index >= 0 && (!isOverwritten || next.Tok != token.DEFINE) {
				f.Redeclared = append(f.Redeclared, v)
			}
		} else if v == f.Err && (!isOverwritten || isAliased(p, v)) && (index >= 0 || v.Kind() == types.ResultVar || p.InLoop(assign) || isAliased(p, v)) {
			f.ClearsErr = !isCheckedBefore(p, v, assign)
		}
	}
}

// isCheckedBefore reports whether every earlier assignment of err is followed by an exit if it is not nil.
func isCheckedBefore(p *source.Program, err *types.Var, at ast.Stmt) bool {
	return err.Kind() != types.ParamVar && !p.InLoop(at) && !slices.ContainsFunc(p.Stores(err), func(t source.Transfer) bool {
		check, ok := p.FindErrorCheck(t.Value)
		return t.Value.Pos() < at.Pos() && (!ok || !p.FailureExits(check))
	})
}
