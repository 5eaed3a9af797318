package analysis

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/ddsbus/ddsbus/migrate/internal/alias"
	"github.com/ddsbus/ddsbus/migrate/internal/marshal"
	"github.com/ddsbus/ddsbus/migrate/internal/source"
)

const channelKind = "chan"

// A channel is an alias set of channels of bytes. One variable stands for their elements in a payloadFlow.
type channel struct {
	set *alias.Set
	// receives are the receive operations whose result can be converted where it is.
	receives []ast.Expr
}

func isByteChannel(t types.Type) bool {
	ch, ok := t.(*types.Chan)
	return ok && marshal.IsBytes(ch.Elem())
}

// addChannels gives each channel a node. It returns the nodes that must keep their type.
func (f *payloadFlow) addChannels() (fixed []*types.Var) {
	p, g := f.program, f.aliases
	for _, set := range g.Sets() {
		if set.Kind == channelKind && len(set.TypeExprs) > 0 {
			element := set.TypeExprs[0].(*ast.ChanType).Value
			node := types.NewVar(element.Pos(), nil, "", p.TypeOf(element))
			f.elements[set], f.channels[node] = node, &channel{set: set}
		}
	}
	if len(f.channels) == 0 {
		return nil
	}
	fix := func(set *alias.Set) {
		if set != nil && f.elements[set.Find()] != nil {
			fixed = append(fixed, f.elements[set.Find()])
		}
	}
	for _, c := range g.Conversions {
		fix(c.From)
		fix(c.Into)
	}
	for _, assertion := range g.Assertions {
		fix(g.ExprSet(assertion.Type, channelKind))
	}
	for t := range p.Transfers() {
		// Generic code would handle other elements than before.
		if t.Var != nil && slices.Contains(g.KindsIn(t.To), channelKind) && !slices.Contains(g.KindsIn(t.Var.Type()), channelKind) {
			fix(g.ExprSet(t.Value, channelKind))
		}
	}
	for n := range p.Nodes() {
		if node, target := f.addReceive(n); target == nil || source.IsBlank(target) {
			continue
		} else if v := p.Local(target); f.getNode(v) != nil && v.Kind() == types.LocalVar {
			f.nodes.union(node, v)
		} else {
			fixed = append(fixed, node)
		}
	}
	return fixed
}

// addReceive records a receive operation. If no conversion can be written there, as in a range
// clause, it returns the channel's node and the target that must have the same type.
func (f *payloadFlow) addReceive(n ast.Node) (node *types.Var, target ast.Expr) {
	p := f.program
	if loop, ok := n.(*ast.RangeStmt); ok && f.getElement(loop.X) != nil {
		return f.getElement(loop.X), loop.Key
	}
	receive, ok := n.(*ast.UnaryExpr)
	if !ok || receive.Op != token.ARROW || f.getElement(receive.X) == nil {
		return nil, nil
	}
	node = f.getElement(receive.X)
	switch parent := p.Parent(receive).(type) {
	case *ast.ExprStmt:
		return nil, nil
	case *ast.ValueSpec:
		if len(parent.Names) > len(parent.Values) {
			return node, parent.Names[0]
		}
	case *ast.AssignStmt:
		if clause, ok := p.Parent(parent).(*ast.CommClause); len(parent.Lhs) > len(parent.Rhs) || ok && clause.Comm == parent {
			return node, parent.Lhs[0]
		}
	}
	f.channels[node].receives = append(f.channels[node].receives, receive)
	return nil, nil
}

// getElement returns the variable for the elements of e, or nil if e is no channel of bytes.
func (f *payloadFlow) getElement(e ast.Expr) *types.Var {
	if !isByteChannel(source.Underlying(f.program.TypeOf(e))) {
		return nil
	}
	return f.elements[f.aliases.ExprSet(e, channelKind)]
}

func (f *payloadFlow) canRetypeChannel(ch *channel) bool {
	p := f.program
	return isSetEditable(p, ch.set) && !slices.ContainsFunc(ch.set.TypeExprs, func(e ast.Expr) bool { return !p.IsEditable(e) }) &&
		!slices.ContainsFunc(ch.receives, func(e ast.Expr) bool { return !p.IsEditable(e) || !f.canRewriteRead(e) })
}

// passesThroughChannel reports whether the values of a set may come out of a channel, which gives
// the zero value once it is closed.
func passesThroughChannel(set *alias.Set) bool {
	return slices.ContainsFunc(set.Find().Objects, func(obj types.Object) bool {
		for part := range source.ReachableTypes(obj.Type()) {
			if ch, ok := part.Underlying().(*types.Chan); ok && isPayload(ch.Elem()) {
				return true
			}
		}
		return false
	})
}
