package analysis

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/migrate/internal/alias"
	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

// A payloadFlow is the value-flow graph of a program's strings and byte slices. Its nodes are
// variables, with those merged that function values and interfaces force to have one type.
type payloadFlow struct {
	program            *source.Program
	aliases            *alias.Graph // of functions and channels
	nodes              disjointSets[*types.Var]
	members            map[*types.Var][]*types.Var
	fixed              map[*types.Var]bool // nodes that must keep their type
	incoming, outgoing map[*types.Var][]source.Transfer
	// replies are the pointers that are given to Call, or to a *string parameter.
	replies  map[ast.Expr]bool
	elements map[*alias.Set]*types.Var
	channels map[*types.Var]*channel // by element
}

// classifyCarrier tracks channels of bytes, and the function types that take or return bytes.
func classifyCarrier(t types.Type) string {
	if isByteChannel(t) {
		return channelKind
	}
	sig, ok := t.(*types.Signature)
	if !ok || !slices.ContainsFunc(source.ComponentTypes(sig), func(part types.Type) bool { return marshal.IsBytes(source.Pointee(part)) }) {
		return ""
	}
	var key strings.Builder
	for i, part := range source.ComponentTypes(sig) {
		if i == sig.Params().Len() {
			key.WriteString("->")
		}
		key.WriteString(types.Unalias(part).String() + ",")
	}
	return key.String()
}

func newPayloadFlow(p *source.Program) *payloadFlow {
	f := &payloadFlow{
		program: p, aliases: alias.Build(p, classifyCarrier), nodes: disjointSets[*types.Var]{},
		members: map[*types.Var][]*types.Var{}, fixed: map[*types.Var]bool{},
		incoming: map[*types.Var][]source.Transfer{}, outgoing: map[*types.Var][]source.Transfer{}, replies: map[ast.Expr]bool{},
		elements: map[*alias.Set]*types.Var{}, channels: map[*types.Var]*channel{},
	}
	converted := map[*alias.Set]bool{}
	for _, c := range f.aliases.Conversions {
		if c.From != nil {
			converted[c.From.Find()] = true
		}
	}
	var fixed []*types.Var
	for _, set := range f.aliases.Sets() {
		signatures := f.listSignatures(set)
		f.mergeSignatures(signatures)
		if len(signatures) > 0 && (converted[set] || !isSetEditable(p, set)) {
			fixed = append(fixed, source.SignatureVariables(signatures[0])...)
		}
	}
	for _, family := range p.MethodFamilies() {
		var signatures []*types.Signature
		for _, method := range family {
			signatures = append(signatures, method.Signature())
		}
		f.mergeSignatures(signatures)
	}
	fixed = slices.Concat(fixed, f.mergeOutParameters(), f.addChannels())
	for v := range f.nodes {
		f.members[f.nodes.find(v)] = append(f.members[f.nodes.find(v)], v)
	}
	for _, v := range fixed {
		f.fixed[f.nodes.find(v)] = true
	}
	for t := range p.Transfers() {
		if into := f.getDestination(t); into != nil {
			f.incoming[into] = append(f.incoming[into], t)
			if from := f.getSource(t.Value, t.Index); from != nil {
				f.outgoing[from] = append(f.outgoing[from], t)
			}
		}
	}
	return f
}

func isOutParameter(v *types.Var) bool {
	return v != nil && v.Kind() == types.ParamVar && source.IsPointer(v.Type()) && marshal.IsString(source.Pointee(v.Type()))
}

// mergeOutParameters merges each *string parameter with the variables that it points to. It returns
// the parameters that are given anything else.
func (f *payloadFlow) mergeOutParameters() (unknown []*types.Var) {
	p := f.program
	for t := range p.Transfers() {
		if !isOutParameter(t.Var) || p.FileAt(t.Var.Pos()) == nil || p.IsNil(t.Value) {
			continue
		}
		if target := f.getPointee(t.Value); target != nil {
			f.nodes.union(t.Var, target)
			f.replies[ast.Unparen(t.Value)] = true
		} else {
			unknown = append(unknown, t.Var)
		}
	}
	return unknown
}

// getPointee returns the node of x for &x, or that of a *string parameter, and otherwise nil.
func (f *payloadFlow) getPointee(pointer ast.Expr) *types.Var {
	if operand := source.Addressed(pointer); operand != nil {
		return f.getNode(f.program.Var(operand))
	}
	if v := f.program.Var(pointer); isOutParameter(v) {
		return f.getNode(v)
	}
	return nil
}

func (f *payloadFlow) listSignatures(set *alias.Set) []*types.Signature {
	var signatures []*types.Signature
	for _, e := range slices.Concat(set.TypeExprs, set.Functions) {
		if fn, ok := f.program.Object(e).(*types.Func); ok {
			signatures = append(signatures, fn.Signature())
		} else if sig, ok := f.program.TypeOf(e).(*types.Signature); ok {
			signatures = append(signatures, sig)
		}
	}
	return signatures
}

func (f *payloadFlow) mergeSignatures(signatures []*types.Signature) {
	for _, sig := range signatures {
		first, variables := source.SignatureVariables(signatures[0]), source.SignatureVariables(sig)
		for i := range min(len(first), len(variables)) {
			f.nodes.union(first[i].Origin(), variables[i].Origin())
		}
	}
}

// listMembers returns the variables of a node, in source order.
func (f *payloadFlow) listMembers(node *types.Var) []*types.Var {
	members := append(slices.Clone(f.members[node]), node)
	slices.SortFunc(members, func(a, b *types.Var) int { return int(a.Pos() - b.Pos()) })
	return members
}

func (f *payloadFlow) getNode(v *types.Var) *types.Var {
	if v == nil || !marshal.IsBytes(v.Origin().Type()) && !isOutParameter(v.Origin()) || f.program.FileAt(v.Pos()) == nil {
		return nil
	}
	return f.nodes.find(v.Origin())
}

// getSource returns the node that a value, or one of several results, is read from, or nil.
func (f *payloadFlow) getSource(e ast.Expr, index int) *types.Var {
	p := f.program
	e = marshal.StripConversions(p, e)
	if star, ok := e.(*ast.StarExpr); ok {
		return f.getPointee(star.X)
	}
	if receive, ok := e.(*ast.UnaryExpr); ok && receive.Op == token.ARROW && index <= 0 {
		return f.getNode(f.getElement(receive.X))
	}
	call, ok := e.(*ast.CallExpr)
	if !ok && source.IsPointer(p.TypeOf(e)) {
		return nil
	} else if !ok {
		return f.getNode(p.Var(e))
	}
	sig, _ := source.Underlying(p.TypeOf(call.Fun)).(*types.Signature)
	if fn := p.Callee(call); fn != nil {
		sig = fn.Signature()
	}
	if sig == nil || p.TypeAndValue(call.Fun).IsType() || max(index, 0) >= sig.Results().Len() {
		return nil
	}
	return f.getNode(sig.Results().At(max(index, 0)))
}

func (f *payloadFlow) getDestination(t source.Transfer) *types.Var {
	if !marshal.IsBytes(t.To) {
		return nil
	}
	if star, ok := t.Target.(*ast.StarExpr); ok {
		return f.getPointee(star.X)
	}
	if send, ok := f.program.Parent(t.Target).(*ast.SendStmt); ok && send.Chan == t.Target && send.Value == t.Value {
		return f.getNode(f.getElement(t.Target))
	}
	return f.getNode(t.Var)
}

// canRetype reports whether a node's variables can be declared and used as a Payload.
func (f *payloadFlow) canRetype(node *types.Var) bool {
	return !f.fixed[node] && !slices.ContainsFunc(f.listMembers(node), func(v *types.Var) bool {
		return !f.canRedeclare(v) || slices.ContainsFunc(f.program.References(v), func(id *ast.Ident) bool { return !f.canRewriteReference(id) })
	})
}

func (f *payloadFlow) canRedeclare(v *types.Var) bool {
	p := f.program
	if ch := f.channels[v]; ch != nil {
		return f.canRetypeChannel(ch)
	}
	owner := p.DeclaringObject(v)
	if f.getNode(v) == nil || !p.IsFullySeen(owner) {
		return false
	}
	if field := p.FieldOf(v); field != nil && !p.IsEditable(field) {
		return false
	}
	switch owner := owner.(type) {
	case *types.Func:
		isImplicit := owner.Signature().Recv() != nil && marshal.IsImplicitMethod(owner.Name())
		return !isImplicit && !slices.ContainsFunc(p.References(owner), func(id *ast.Ident) bool { return !p.IsEditable(id) })
	case *types.Var:
		if v.IsField() {
			return !v.Exported() && !isExposedToReflection(p, p.TypeOf(p.Parent(p.Parent(p.FieldOf(v))).(ast.Expr)))
		}
	}
	switch parent := p.Parent(p.Declaration(v)).(type) {
	case *ast.RangeStmt:
		return f.getElement(parent.X) != nil
	case *ast.ValueSpec:
		return source.IsLocal(v) && (len(parent.Names) == 1 || len(parent.Values) == 0)
	}
	return p.FieldOf(v) != nil || p.Declaration(v) != nil
}

// isExposedToReflection reports whether a struct may be printed, compared or marshalled.
func isExposedToReflection(p *source.Program, fields types.Type) bool {
	seen := map[types.Type]bool{}
	for t := range p.Transfers() {
		if iface, _ := source.Underlying(t.To).(*types.Interface); iface == nil || !iface.Empty() {
			continue
		}
		if from := p.SourceType(t); from != nil && !seen[from] {
			seen[from] = true
			for part := range source.ReachableTypes(from) {
				if part.Underlying() == fields {
					return true
				}
			}
		}
	}
	return false
}

// readOnlyPackages have functions that never change a byte slice, nor keep it.
var readOnlyPackages = []string{"encoding/hex", "encoding/base64", "hash/crc32", "crypto/sha256", "unicode/utf8"}

func (f *payloadFlow) canRewriteReference(id *ast.Ident) bool {
	p := f.program
	if pair, ok := p.Parent(id).(*ast.KeyValueExpr); ok && pair.Key == ast.Expr(id) && p.Var(id).IsField() {
		return true
	}
	named := p.Named(id)
	if isOutParameter(p.Var(id)) {
		star, isDereferenced := p.Parent(id).(*ast.StarExpr)
		if operand, _ := p.NilComparison(p.Parent(id)); !isDereferenced {
			return operand != nil || f.replies[id]
		}
		assign, isAssigned := p.Parent(star).(*ast.AssignStmt)
		return source.Addressed(findParentExpr(p, star)) == nil && (!isAssigned || assign.Tok == token.ASSIGN || assign.Tok == token.DEFINE)
	}
	switch access, target := p.AccessOf(id); {
	case !p.IsEditable(id):
		return false
	case access == source.Address:
		return target == named && f.replies[p.Parent(named).(ast.Expr)]
	case access == source.Write:
		assign, ok := p.Parent(target).(*ast.AssignStmt)
		return ok && target == named && (assign.Tok == token.ASSIGN || assign.Tok == token.DEFINE)
	}
	return f.canRewriteRead(named)
}

// canRewriteRead refuses a use of a byte slice that could tell it from a copy.
func (f *payloadFlow) canRewriteRead(e ast.Expr) bool {
	p := f.program
	if !marshal.IsByteSlice(p.TypeOf(e)) || marshal.AddConversions(p, e) != e || f.getDestination(p.TransferOf(e)) != nil {
		return true
	}
	switch parent := p.Parent(e).(type) {
	case *ast.IndexExpr:
		_, isAssigned := p.Parent(parent).(*ast.AssignStmt)
		_, isIncremented := p.Parent(parent).(*ast.IncDecStmt)
		return !isAssigned && !isIncremented && source.Addressed(findParentExpr(p, parent)) == nil
	case *ast.CallExpr:
		fn := p.Callee(parent)
		return p.IsPureCall(parent) && p.FuncDecl(fn) == nil || p.OnlyPrints(parent) || marshal.RecognizeDecoding(p, parent) != nil ||
			fn != nil && (fn.Name() == "Equal" || fn.Name() == "HasPrefix" || slices.Contains(readOnlyPackages, fn.Pkg().Path()) && fn.Name() != "Decode" && fn.Name() != "Encode")
	}
	return false
}

func findParentExpr(p *source.Program, e ast.Expr) ast.Expr {
	if parent, ok := p.Parent(e).(ast.Expr); ok {
		return parent
	}
	return e
}
