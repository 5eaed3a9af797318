package dynamic

import (
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

func (n *node) write(e *cdr.Encoder, v value) {
	switch n.kind {
	case kindScalar:
		e.Uint(n.width, v.bits)
	case kindLongDouble:
		e.LongDouble(cdr.LongDouble(v.memory()))
	case kindString:
		n.writeString(e, v.text())
	case kindStruct, kindUnion:
		if n.recursive && !e.Enter() {
			return
		}
		if n.writeFields(e, n.slots(v)); n.recursive {
			e.Leave()
		}
	default:
		var start cdr.Mark
		if n.delimited {
			start = e.BeginDelimited()
		}
		if n.kind == kindArray || e.Length(n.length(v), n.limit) {
			n.writeElements(e, v)
		}
		e.End(start)
	}
}

func (n *node) writeString(e *cdr.Encoder, s string) {
	switch n.charset {
	case schema.Narrow:
		e.String(s, n.limit)
	case schema.Wide:
		e.WString(s, n.limit)
	case schema.ROSWide:
		e.ROSWString(s, n.limit)
	}
}

func (n *node) writeElements(e *cdr.Encoder, v value) {
	if n.packed && !v.isEmpty() {
		e.Block(n.elem.block.Align, v.memory())
		return
	}
	for i := range n.length(v) {
		switch {
		case n.kind == kindMap:
			key, elem := entry(v, i)
			n.key.write(e, key)
			n.elem.write(e, elem)
		case n.hasRows():
			n.elem.writeElements(e, n.at(v, i))
		default:
			n.elem.write(e, n.at(v, i))
		}
		if e.FailedAt(i) {
			return
		}
	}
}

// hasRows reports whether n is an array of arrays, which is framed as one.
func (n *node) hasRows() bool { return n.kind == kindArray && n.elem.kind == kindArray }

func (n *node) writeFields(e *cdr.Encoder, slots []value) {
	var start cdr.Mark
	if n.extensibility != schema.Final {
		start = e.BeginDelimited()
	}
	switch {
	case n.placeholder:
		e.Uint8(0)
	case n.kind == kindUnion:
		n.writeField(e, &n.fields[0], slots[0])
		if i := n.selected(slots[0]); i > 0 {
			n.writeField(e, &n.fields[i], slots[i])
			e.Failed(n.fields[i].Name)
		}
	default:
		for i := range n.fields {
			f := &n.fields[i]
			if n.writeField(e, f, slots[i]); e.Failed(f.Name) {
				return
			}
		}
	}
	if n.extensibility == schema.Mutable {
		e.EndMutable(start)
	} else {
		e.End(start)
	}
}

func (n *node) writeField(e *cdr.Encoder, f *field, slot value) {
	v, isSet := f.open(slot)
	switch {
	case n.extensibility != schema.Mutable && !f.Optional:
		f.node.write(e, v)
	case n.extensibility != schema.Mutable:
		if start, present := e.BeginOptional(f.ID, isSet); present {
			f.node.write(e, v)
			e.EndField(start)
		}
	case isSet || !f.Optional:
		start := e.BeginField(f.ID, f.Key || f.MustUnderstand, f.node.width)
		f.node.write(e, v)
		e.EndField(start)
	}
}
