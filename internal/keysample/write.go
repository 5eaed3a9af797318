package keysample

import (
	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// A writer writes a key sample in the standard form or, if isWhole, a sample with every member.
type writer struct {
	cdr.Encoder
	isWhole bool
}

// getValidBits returns the bits of a scalar. Zero need not be a value of an enum.
func getValidBits(t schema.Type, v value) uint64 {
	if enum, ok := schema.Underlying(t).(*schema.Enum); ok && enum.ByValue(int64(v.bits)) == nil {
		return uint64(enum.Default.Value)
	}
	return v.bits
}

func (e *writer) write(t schema.Type, paths []schema.KeyPath, v value) {
	if !e.Enter() {
		return
	}
	defer e.Leave()
	t = schema.Underlying(t)
	if framing := layout.Extensibility(t); framing == schema.Mutable {
		defer e.EndMutable(e.BeginDelimited())
	} else if framing == schema.Appendable || layout.Delimited(t) {
		defer e.End(e.BeginDelimited())
	}
	switch t := t.(type) {
	case schema.String:
		[...]func(string, int){schema.Narrow: e.String, schema.Wide: e.WString, schema.ROSWide: e.ROSWString}[t.Charset](v.text, t.Bound)
	case *schema.Struct:
		e.writeStruct(t, paths, v)
	case *schema.Union:
		discriminator := member{Field: &schema.Field{Type: t.Discriminator, MustUnderstand: true}}
		e.writeMember(t, discriminator, v)
		if c := t.Select(int64(getValidBits(t.Discriminator, v.getPart(0)))); c != nil && (e.isWhole || !t.Keyed) {
			e.writeMember(t, member{Field: &schema.Field{Type: c.Type, ID: c.ID}, index: 1}, v)
		}
	case schema.Array, schema.Sequence, schema.Map:
		e.writeEntries(t, v)
	default:
		if t == schema.LongDouble {
			e.LongDouble(v.getLongDouble())
		} else {
			e.Uint(layout.Width(t), getValidBits(t, v))
		}
	}
}

func (e *writer) writeEntries(t schema.Type, v value) {
	entry, length := schema.Parts(t), getFixedLength(t)
	if length == 0 {
		length = len(v.parts) / len(entry)
		e.Length(length, 0)
	}
	for i := range length * len(entry) {
		if elem := entry[i%len(entry)]; isRow(t, elem) {
			e.writeEntries(schema.Underlying(elem), v.getPart(i))
		} else {
			e.write(elem, nil, v.getPart(i))
		}
	}
}

func (e *writer) writeStruct(s *schema.Struct, paths []schema.KeyPath, v value) {
	switch {
	case !e.isWhole:
		for _, m := range listMembers(s, paths, false) {
			e.writeMember(s, m, v)
		}
	case s.Placeholder:
		e.Uint8(0)
	default:
		for i, f := range s.AllFields() {
			e.writeMember(s, member{Field: f, index: i}, v)
		}
	}
}

// writeMember writes a member of parent, whose value is v. No key is optional, so such a member is absent.
func (e *writer) writeMember(parent schema.Type, m member, v value) {
	switch isMutable := layout.Extensibility(parent) == schema.Mutable; {
	case m.Optional && isMutable:
	case m.Optional:
		e.BeginOptional(m.ID, false)
	case isMutable:
		start := e.BeginField(m.ID, m.Key || m.MustUnderstand, layout.Width(m.Type))
		e.write(m.Type, m.paths, v.getPart(m.index))
		e.EndField(start)
	default:
		e.write(m.Type, m.paths, v.getPart(m.index))
	}
}
