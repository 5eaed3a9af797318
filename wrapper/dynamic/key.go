package dynamic

import (
	"github.com/ddsbus/ddsbus/internal/keyplan"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

type keyWriter = keyplan.Writer[*cdr.KeyEncoder, value]

// planKey returns the writer of the key of a keyed struct or union.
func (n *node) planKey() keyWriter { return keyplan.Plan(keyAccessor{}, n, n.schema) }

// A keyAccessor is the keyplan.Accessor of values.
type keyAccessor struct{}

func (a keyAccessor) PlanField(n *node, _ *schema.Struct, index int, plan func(*node) keyWriter) keyWriter {
	return a.PlanUnionMember(n, index, plan) // a node holds both alike
}

func (keyAccessor) PlanUnionMember(n *node, index int, plan func(*node) keyWriter) keyWriter {
	write := plan(n.fields[index].node)
	return func(k *cdr.KeyEncoder, v value) {
		_, member := n.child(v, index)
		write(k, member)
	}
}

func (keyAccessor) PlanElements(n *node, plan func(*node) keyWriter) keyWriter {
	write := plan(n.elem)
	return func(k *cdr.KeyEncoder, v value) {
		for elem := range n.elements(v) {
			write(k, elem)
		}
	}
}

func (keyAccessor) PlanEntries(n *node, planKey, planElement func(*node) keyWriter) keyWriter {
	writeKey, writeElement := planKey(n.key), planElement(n.elem)
	return func(k *cdr.KeyEncoder, v value) {
		for i := range n.length(v) {
			key, elem := entry(v, i)
			writeKey(k, key)
			writeElement(k, elem)
		}
	}
}

func (keyAccessor) GetLength(n *node, v value) int          { return n.length(v) }
func (keyAccessor) GetDiscriminator(n *node, v value) int64 { return int64(n.slots(v)[0].bits) }
func (keyAccessor) GetBits(v value) uint64                  { return v.bits }
func (keyAccessor) GetString(v value) string                { return v.text() }

func (keyAccessor) WriteLongDouble(k *cdr.KeyEncoder, v value) {
	k.LongDouble(cdr.LongDouble(v.memory()))
}
