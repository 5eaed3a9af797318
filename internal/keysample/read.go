package keysample

import (
	"slices"
	"unsafe"

	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// A reader reads a key sample in either form.
type reader struct {
	cdr.Decoder
	isFlat bool
}

func (d *reader) getFraming(t schema.Type) schema.Extensibility {
	if d.isFlat {
		return schema.Final
	}
	return layout.Extensibility(t)
}

func (d *reader) read(t schema.Type, paths []schema.KeyPath) value {
	t = schema.Underlying(t)
	if !d.isFlat && (layout.Delimited(t) || layout.Extensibility(t) == schema.Appendable) {
		defer d.End(d.BeginDelimited())
	}
	switch t := t.(type) {
	case schema.String:
		read := [...]func(int) string{schema.Narrow: d.String, schema.Wide: d.WString, schema.ROSWide: d.ROSWString}[t.Charset]
		return value{text: read(t.Bound)}
	case *schema.Struct:
		return d.readStruct(t, paths)
	case *schema.Union:
		return d.readUnion(t)
	case schema.Array, schema.Sequence, schema.Map:
		return d.readEntries(t)
	}
	return d.readScalar(t)
}

func (d *reader) readScalar(t schema.Type) value {
	carrier, _ := layout.Scalar(t)
	if enum, ok := t.(*schema.Enum); ok {
		carrier = enum.Carrier()
	}
	if carrier == schema.LongDouble {
		number := d.LongDouble()
		return value{text: string(number[:])}
	}
	bits := d.Uint(carrier.Size())
	if unused := 64 - 8*carrier.Size(); carrier.IsSigned() {
		bits = uint64(int64(bits<<unused) >> unused)
	}
	return value{bits: bits}
}

func (d *reader) readEntries(t schema.Type) (v value) {
	entry, length := schema.Parts(t), getFixedLength(t)
	if length == 0 {
		length = d.Length(0, 1, len(entry)*int(unsafe.Sizeof(v)))
	}
	for i := 0; i < length*len(entry) && d.Err() == nil; i++ {
		if elem := entry[i%len(entry)]; isRow(t, elem) {
			v.parts = append(v.parts, d.readEntries(schema.Underlying(elem)))
		} else {
			v.parts = append(v.parts, d.read(elem, nil))
		}
	}
	return v
}

func (d *reader) readStruct(s *schema.Struct, paths []schema.KeyPath) value {
	v, missing := value{parts: make([]value, len(s.AllFields()))}, listMembers(s, paths, d.isFlat)
	if d.getFraming(s) != schema.Mutable {
		for _, m := range missing {
			v.parts[m.index] = d.read(m.Type, m.paths)
		}
		return v
	}
	for members := d.BeginMembers(); d.NextMember(&members); {
		if i := slices.IndexFunc(missing, func(m member) bool { return m.ID == members.ID }); i >= 0 {
			v.parts[missing[i].index] = d.read(missing[i].Type, missing[i].paths)
			missing = slices.Delete(missing, i, i+1)
		}
	}
	if len(missing) > 0 {
		d.Unknown("count of absent key members", int64(len(missing)))
	}
	return v
}

func (d *reader) readUnion(u *schema.Union) (v value) {
	var members cdr.Members
	isMutable := d.getFraming(u) == schema.Mutable
	if isMutable {
		members = d.BeginMembers()
	}
	for t := u.Discriminator; isMutable && d.NextMember(&members) || !isMutable && t != nil; {
		if t == nil {
			continue
		}
		v.parts, t = append(v.parts, d.read(t, nil)), nil
		if c := u.Select(int64(v.parts[0].bits)); c != nil && !u.Keyed && len(v.parts) == 1 {
			t = c.Type
		}
	}
	return v
}
