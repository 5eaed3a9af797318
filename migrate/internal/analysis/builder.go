package analysis

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// A builder is a function that builds a message and returns its encoding, perhaps with an error.
type builder struct {
	ReturnMessage
	producers []*marshal.Producer
	// delegates are the builders whose results it returns.
	delegates []*builder
}

// A builderPlanner makes builders return the message, if their results are only ever sent:
//
//	func refuse(text string) string {                ->   func refuse(text string) Reply {
//		data, _ := json.Marshal(Reply{Error: text})
//		return string(data)                          ->       return Reply{Error: text}
//	}
//	server.Reply(call, refuse("busy"))               ->   server.ReplyWithCodec(call, refuse("busy"), adapters.JSON())
//
// Builders that return one another's results change together.
type builderPlanner struct {
	*fusionPlanner
	builders []*builder
	byDecl   map[*ast.FuncDecl]*builder
	codec    marshal.Codec
	// uses holds the sinks of each call that is not returned.
	uses          []*fusion
	substitutions []Rewrite
}

// findBuilderFusion fuses s, and the other sinks of the same builders, if a builder makes its payload.
func (pl *fusionPlanner) findBuilderFusion(s *sink) {
	p := pl.program
	value := marshal.StripConversions(p, s.payload)
	if v := p.Local(value); v != nil && len(p.Stores(v)) == 1 {
		value = marshal.StripConversions(p, p.Stores(v)[0].Value)
	}
	call, ok := value.(*ast.CallExpr)
	bp := &builderPlanner{fusionPlanner: pl, byDecl: map[*ast.FuncDecl]*builder{}}
	if !ok || bp.addBuilder(p.FuncDecl(p.Callee(call))) == nil {
		return
	}
	for i := 0; i < len(bp.builders); i++ { //nolint:intrange // addCall appends to the list.
		calls, _ := p.AllCalls(bp.builders[i].Decl)
		if slices.ContainsFunc(calls, func(call *ast.CallExpr) bool { return !bp.addCall(call) }) {
			return
		}
	}
	if !bp.keepsValues() {
		return
	}
	f := &fusion{codec: bp.codec, rewrites: bp.substitutions}
	for _, b := range bp.builders {
		f.rewrites = append(f.rewrites, b.ReturnMessage)
		for _, producer := range b.producers {
			f.rewrites = append(f.rewrites, FuseEncoding{Producer: producer})
		}
	}
	for _, use := range bp.uses {
		for _, fused := range use.sinks {
			fused.fusion, pl.reasons[fused] = f, ""
		}
	}
}

// addBuilder returns nil unless decl is a builder that can change.
func (bp *builderPlanner) addBuilder(decl *ast.FuncDecl) *builder {
	p := bp.program
	if b, isKnown := bp.byDecl[decl]; isKnown || decl == nil {
		return b
	}
	bp.byDecl[decl] = nil // refuses a recursion
	results := p.Signature(decl).Results()
	if _, complete := p.AllCalls(decl); !complete || !p.IsEditable(decl) || containsDeferredWork(p, decl) || results.At(0).Name() != "" ||
		!marshal.IsBytes(results.At(0).Type()) || results.Len() > 2 || results.Len() == 2 && !source.IsError(results.At(1).Type()) {
		return nil
	}
	if decl.Recv != nil && marshal.IsImplicitMethod(decl.Name.Name) {
		return nil
	}
	b := &builder{Decl: decl}
	for ret := range source.All[*ast.ReturnStmt](decl.Body) {
		if p.Function(ret) == ast.Node(decl) && (!p.IsEditable(ret) || !bp.addReturn(b, ret, results.Len())) {
			return nil
		}
	}
	var messageTypes []types.Type
	for _, producer := range b.producers {
		messageTypes = append(messageTypes, producer.ValueType(p))
	}
	for _, delegate := range b.delegates {
		messageTypes = append(messageTypes, delegate.Type)
	}
	if messageTypes = slices.CompactFunc(messageTypes, types.Identical); len(messageTypes) == 1 && p.CanWriteType(messageTypes[0], decl.Pos()) {
		b.Type = messageTypes[0]
	} else if len(messageTypes) > 0 && (bp.codec.Format == marshal.JSON || bp.codec.Format == marshal.Msgpack) {
		b.Type = types.Universe.Lookup("any").Type()
	} else {
		return nil
	}
	bp.byDecl[decl], bp.builders = b, append(bp.builders, b)
	return b
}

// addReturn accepts a failure, an encoding that is made right before, or the results of another builder.
func (bp *builderPlanner) addReturn(b *builder, ret *ast.ReturnStmt, resultCount int) bool {
	p, result := bp.program, ast.Unparen(ret.Results[0])
	if len(ret.Results) == 2 && isZeroBytes(p, result) {
		b.Zeros = append(b.Zeros, result)
		return isNonNilError(p, ret)
	}
	isTuple := len(ret.Results) < resultCount
	producer := marshal.FindProducer(p, result)
	if producer == nil {
		call, ok := marshal.StripConversions(p, result).(*ast.CallExpr)
		if !ok || len(ret.Results) == 2 && !p.IsNil(ret.Results[1]) {
			return false
		}
		delegate := bp.addBuilder(p.FuncDecl(p.Callee(call)))
		b.delegates, bp.substitutions = append(b.delegates, delegate), append(bp.substitutions, Substitute{result, call})
		return delegate != nil
	}
	valueType := producer.ValueType(p)
	if !slices.Equal(producer.Reads, []ast.Expr{result}) || !precedesDirectly(p, producer, ret) || producer.Success != nil ||
		producer.Err != nil && isAliased(p, producer.Err) || types.IsInterface(valueType) || marshal.RunsProgramCode(p, valueType) ||
		bp.codec.Format != "" && bp.codec.ForDecoding() != producer.Codec {
		return false
	}
	if bp.codec.Format == "" {
		bp.codec = producer.Codec
	}
	if producer.CanFail(p) {
		if isTuple || !canSendUnchecked(producer) {
			return false
		}
		bp.codec.Unchecked = true
	}
	switch {
	case isTuple:
		b.Tuples = append(b.Tuples, result)
	case len(ret.Results) == 1, p.IsNil(ret.Results[1]):
	case producer.Err != nil && p.Var(ret.Results[1]) == producer.Err:
		b.Errors = append(b.Errors, ret.Results[1])
	default:
		return false
	}
	b.producers = append(b.producers, producer)
	return true
}

// precedesDirectly reports whether only the producer's own statements come between its call and ret.
func precedesDirectly(p *source.Program, producer *marshal.Producer, ret ast.Stmt) bool {
	if producer.Statement == nil {
		return true
	}
	between, holder := p.Gap(producer.Statement, ret)
	return holder == ret && !slices.ContainsFunc(between, func(stmt ast.Stmt) bool { return !slices.Contains(producer.Statements(), stmt) })
}

// isNonNilError reports whether the second result of ret is a new error, or one that has just been tested.
func isNonNilError(p *source.Program, ret *ast.ReturnStmt) bool {
	err := ast.Unparen(ret.Results[1])
	if v := p.Local(err); v != nil {
		branch, ok := p.Parent(p.Parent(ret)).(*ast.IfStmt)
		if !ok || !source.Contains(branch.Body, ret) || isAliased(p, v) {
			return false
		}
		operand, isNonNil := p.NilComparison(branch.Cond)
		return isNonNil && p.Var(operand) == v && !slices.ContainsFunc(p.References(v), func(id *ast.Ident) bool {
			access, _ := p.AccessOf(id)
			return access == source.Write && source.Contains(branch.Body, id)
		})
	}
	if definition := p.Definition(p.Var(err)); definition != nil {
		err = definition
	}
	call, ok := err.(*ast.CallExpr)
	return ok && slices.Contains([]string{"errors.New", "fmt.Errorf"}, p.CalleeName(call))
}

// addCall accepts a call whose bytes are only sent, and not after a failure, or returned by a builder.
func (bp *builderPlanner) addCall(call *ast.CallExpr) bool {
	p := bp.program
	outer := marshal.AddConversions(p, call)
	if ret, ok := p.Parent(outer).(*ast.ReturnStmt); ok {
		caller, _ := p.Function(ret).(*ast.FuncDecl)
		return bp.addBuilder(caller) != nil
	}
	use, reads := &fusion{Producer: &marshal.Producer{}}, []ast.Expr{call}
	if assign, ok := p.Parent(outer).(*ast.AssignStmt); ok {
		v := p.Local(assign.Lhs[0])
		use.ErrorCheck, ok = p.FindErrorCheck(outer)
		if !ok || assign.Tok != token.DEFINE || v == nil || p.Declaration(v) != assign.Lhs[0] || use.Assignment != use.Statement ||
			len(assign.Lhs) == 2 && (use.Success != nil || !p.FailureExits(use.ErrorCheck)) {
			return false
		}
		reads, bp.substitutions = nil, append(bp.substitutions, Substitute{outer, call})
		for _, id := range p.References(v) {
			reads = append(reads, id)
		}
	}
	for _, read := range reads {
		s := bp.byPayload[marshal.AddConversions(p, read)]
		if s == nil || source.Contains(use.Failure, read) || !p.IsEditable(call) {
			return false
		}
		use.sinks, bp.substitutions = append(use.sinks, s), append(bp.substitutions, Substitute{s.payload, read})
	}
	bp.uses = append(bp.uses, use)
	return true
}

// keepsValues reports whether every message is the same at its send as it was at its encoding call.
func (bp *builderPlanner) keepsValues() bool {
	p := bp.program
	unlocksOnReturn := slices.ContainsFunc(bp.builders, func(b *builder) bool { return containsNode[*ast.DeferStmt](b.Decl) })
	for _, b := range bp.builders {
		for _, producer := range b.producers {
			if isIsolated(p, producer) {
				continue
			}
			if unlocksOnReturn || slices.ContainsFunc(bp.uses, func(use *fusion) bool {
				return slices.ContainsFunc(use.sinks, func(s *sink) bool { return bp.mayChangeBeforeSend(producer, use, s) })
			}) {
				return false
			}
		}
	}
	return true
}
