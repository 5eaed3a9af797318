package dynamic

import (
	"math"
	"slices"

	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// A planner makes one node for each type.
type planner struct {
	nodes   map[schema.Type]*node
	endless map[schema.Type]bool
	blocks  layout.Blocks
	pending []*node // structs and unions whose fields wait, so that no cycle meets a node half made
}

func newPlanner() *planner {
	return &planner{nodes: map[schema.Type]*node{}, endless: map[schema.Type]bool{}, blocks: layout.Blocks{}}
}

// message returns nil unless t is a struct or a union.
func (p *planner) message(t schema.Type) *Type {
	root := p.node(t)
	for len(p.pending) > 0 {
		switch n := pop(&p.pending); t := n.schema.(type) {
		case *schema.Struct:
			p.addFields(n, t.AllFields())
		case *schema.Union:
			p.addCases(n, t)
		}
	}
	return root.public
}

func (p *planner) node(t schema.Type) *node {
	t = schema.Underlying(t)
	if n := p.nodes[t]; n != nil {
		return n
	}
	n := &node{schema: t, weight: p.weightOf(t), delimited: layout.Delimited(t)}
	if block, ok := p.blocks.Of(t); ok && block.Size <= maxPackedSize {
		n.block = block
	}
	p.nodes[t] = n
	switch t := t.(type) {
	case schema.String:
		n.kind, n.charset, n.limit = kindString, t.Charset, t.Bound
	case schema.Array:
		n.kind, n.limit, n.elem = kindArray, t.Len, p.node(t.Elem)
		n.packed = n.elem.isPackable()
	case schema.Sequence:
		n.kind, n.limit, n.elem = kindSequence, t.Bound, p.node(t.Elem)
		n.packed, n.elemSize = n.elem.isPackable(), layout.MinSize(t.Elem)
	case schema.Map:
		n.kind, n.limit, n.key, n.elem = kindMap, t.Bound, p.node(t.Key), p.node(t.Elem)
		n.elemSize = layout.MinSize(t.Key) + layout.MinSize(t.Elem)
	case *schema.Struct:
		n.kind, n.placeholder = kindStruct, t.Placeholder
		p.pending = append(p.pending, n)
	case *schema.Union:
		n.kind = kindUnion
		p.pending = append(p.pending, n)
	default:
		n.planScalar()
	}
	return n
}

// isEndless reports whether the values of t can nest without end.
func (p *planner) isEndless(t schema.Type) bool {
	endless, seen := p.endless[t]
	if !seen {
		p.endless[t] = true // the answer for whatever leads back to t
		endless = slices.ContainsFunc(schema.Parts(t), p.isEndless)
		p.endless[t] = endless
	}
	return endless
}

func (n *node) planScalar() {
	n.primitive, _ = layout.Scalar(n.schema)
	n.width, n.numbers = n.primitive.Size(), map[string]uint64{}
	switch t := n.schema.(type) {
	case *schema.Enum:
		n.primitive, n.names = t.Carrier(), map[uint64]string{}
		for _, e := range t.Enumerators {
			n.names[uint64(e.Value)], n.numbers[e.Name] = e.Name, uint64(e.Value)
		}
		n.initial.bits = uint64(t.Default.Value)
	case *schema.Bitmask:
		n.illegal = math.MaxUint64
		for _, flag := range t.Flags {
			n.numbers[flag.Name] = 1 << flag.Position
			n.illegal &^= 1 << flag.Position
		}
	case schema.Primitive:
		if t == schema.Bool {
			n.illegal = ^uint64(1)
		}
		if t == schema.LongDouble {
			n.kind, n.initial = kindLongDouble, longDoubleValue(cdr.LongDouble{})
		}
	}
}

func (p *planner) addFields(n *node, fields []*schema.Field) {
	n.public, n.extensibility, n.recursive = newType(n), layout.Extensibility(n.schema), p.isEndless(n.schema)
	n.byName, n.byID = map[string]int{}, map[uint32]int{}
	for i, f := range fields {
		planned := field{
			Field: f, node: p.node(f.Type),
			boxed:    f.Optional || f.External || n.kind == kindUnion && i > 0,
			jsonName: string(quote.AppendJSON(nil, f.Name)) + ":",
			yamlName: string(quote.AppendYAML(nil, f.Name)) + ":",
		}
		if n.extensibility == schema.Appendable {
			planned.minSize = layout.MinFieldSize(f)
		}
		if planned.fallback = planned.node.initial; f.Default != nil {
			planned.fallback = planned.node.constant(f.Default)
		}
		initial := planned.fallback
		if planned.boxed {
			initial = value{}
		}
		n.fields, n.defaults = append(n.fields, planned), append(n.defaults, initial)
		n.byName[f.Name], n.byID[f.ID] = i, i
	}
}

func (p *planner) addCases(n *node, u *schema.Union) {
	fields := []*schema.Field{{Name: discriminatorName, Type: u.Discriminator, Key: u.Keyed, MustUnderstand: true}}
	for _, c := range u.Cases {
		fields = append(fields, &c.Field)
	}
	p.addFields(n, fields)
	n.byLabel = map[uint64]int{}
	for i, c := range u.Cases {
		for _, label := range c.Labels {
			n.byLabel[uint64(schema.Ordinal(label))] = i + 1
		}
		if c.IsDefault {
			n.defaultCase = i + 1
		}
		if label := u.LabelOf(c); label != nil {
			n.fields[i+1].label = &value{bits: uint64(schema.Ordinal(label))}
		}
	}
}

// weightOf returns about the memory that generated code would need for a value of t. Defaults count
// although messages share them, because printing a message spells them out.
func (p *planner) weightOf(t schema.Type) int {
	direct, indirect := schema.SplitParts(t)
	weight := layout.Width(t) + valueSize*len(indirect)
	for _, part := range direct {
		weight += p.node(part).weight
	}
	if array, ok := t.(schema.Array); ok {
		weight *= array.Len
	}
	return min(max(weight, 1), schema.MaxFixedSize)
}

// constant converts a default that is written in the schema.
func (n *node) constant(c schema.Value) value {
	switch c := c.(type) {
	case string:
		return textValue(c)
	case float64:
		return n.floatValue(c)
	case []schema.Value:
		var list listBuilder
		for _, elem := range c {
			list.add(n, n.elem.constant(elem))
		}
		return list.value()
	}
	return value{bits: uint64(schema.Ordinal(c))}
}
