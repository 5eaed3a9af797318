package dynamic

import (
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// A decoder reads one sample. It takes values from chunks, so that a message costs few allocations.
type decoder struct {
	cdr.Decoder
	spare []value
	chunk int // the size of the next one
}

const maxChunk = 4096

func (d *decoder) take(n int) []value {
	if d.Spend(n, valueSize); n > len(d.spare) {
		d.spare = make([]value, max(n, d.chunk))
		d.chunk = min(2*len(d.spare), maxChunk)
	}
	taken := d.spare[:n]
	d.spare = d.spare[n:]
	return taken
}

func (n *node) read(d *decoder) (v value) {
	switch n.kind {
	case kindScalar:
		if v = n.extend(d.Uint(n.width)); !n.has(v) {
			d.Unknown(n.schema.String(), int64(v.bits))
		}
	case kindLongDouble:
		v = longDoubleValue(d.LongDouble())
	case kindString:
		v = textValue(n.readString(d))
	case kindStruct, kindUnion:
		if n.recursive && !d.Enter() {
			return v
		}
		if v = n.readFields(d); n.recursive {
			d.Leave()
		}
	default:
		var scope cdr.Scope
		if n.delimited {
			scope = d.BeginDelimited()
		}
		v = n.readElements(d)
		d.End(scope)
	}
	return v
}

func (n *node) readString(d *decoder) string {
	switch n.charset {
	case schema.Wide:
		return d.WString(n.limit)
	case schema.ROSWide:
		return d.ROSWString(n.limit)
	}
	return d.String(n.limit)
}

func (n *node) readElements(d *decoder) value {
	switch {
	case n.kind == kindMap:
		return n.readMap(d)
	case n.hasNumbers():
		return memoryValue(n.readNumbers(d))
	case n.packed:
		return memoryValue(n.readPacked(d))
	}
	items := d.take(n.readLength(d, valueSize))
	for i := range items {
		if items[i] = n.readElement(d); d.FailedAt(i) {
			break
		}
	}
	return itemsValue(items)
}

// readLength returns the length of a list whose elements take size bytes of memory, or 0 on a fault.
func (n *node) readLength(d *decoder, size int) int {
	switch {
	case n.kind == kindSequence:
		return d.Length(n.limit, n.elemSize, max(n.elem.weight, size))
	case d.Spend(n.limit, size):
		return n.limit
	}
	return 0
}

func (n *node) readElement(d *decoder) value {
	if n.hasRows() {
		return n.elem.readElements(d)
	}
	return n.elem.read(d)
}

func (n *node) readPacked(d *decoder) []byte {
	block := n.elem.block
	count := n.readLength(d, block.Size)
	memory := make([]byte, count*block.Size)
	if d.Block(block.Align, memory) {
		return memory
	}
	memory = memory[:0]
	for i := range count {
		elem := n.readElement(d)
		if d.FailedAt(i) {
			return nil
		}
		memory = n.elem.pack(memory, elem)
	}
	return memory
}

func (n *node) readNumbers(d *decoder) []byte {
	switch n.elem.width {
	case 1:
		return readNumbers[uint8](n, &d.Decoder)
	case 2:
		return readNumbers[uint16](n, &d.Decoder)
	case 4:
		return readNumbers[uint32](n, &d.Decoder)
	}
	return readNumbers[uint64](n, &d.Decoder)
}

func readNumbers[E cdr.Number](n *node, d *cdr.Decoder) []byte {
	if n.kind == kindSequence {
		return cdr.Memory(cdr.ReadSequence[E](d, n.limit))
	}
	if !d.Spend(n.limit, n.elem.width) {
		return nil
	}
	array := make([]E, n.limit)
	cdr.ReadArray(d, array)
	return cdr.Memory(array)
}

func (n *node) readMap(d *decoder) value {
	entries := make([][2]value, d.Length(n.limit, n.elemSize, 2*valueSize+n.elem.weight))
	for i := range entries {
		if entries[i] = [2]value{n.key.read(d), n.elem.read(d)}; d.FailedAt(i) {
			return value{}
		}
	}
	return n.mapValue(entries)
}

func (n *node) readFields(d *decoder) value {
	slots := d.take(len(n.fields))
	if n.extensibility != schema.Final || n.kind == kindUnion {
		copy(slots, n.defaults)
	}
	switch {
	case n.placeholder:
		d.Uint8()
	case n.extensibility == schema.Mutable:
		n.readMembers(d, slots)
	case n.kind == kindUnion:
		n.readUnion(d, slots)
	case n.extensibility == schema.Appendable:
		scope := d.BeginAppendable()
		for i := range n.fields {
			if !d.More(scope, n.fields[i].minSize) || !n.readField(d, slots, i) {
				break
			}
		}
		d.End(scope)
	default:
		for i := range n.fields {
			if !n.readField(d, slots, i) {
				break
			}
		}
	}
	return itemsValue(slots)
}

func (n *node) readUnion(d *decoder, slots []value) {
	var scope cdr.Scope
	if n.extensibility == schema.Appendable {
		scope = d.BeginDelimited()
	}
	if n.readField(d, slots, 0) && n.selected(slots[0]) > 0 {
		n.readField(d, slots, n.selected(slots[0]))
	}
	d.End(scope)
}

// readMembers reads a mutable type. Implementations number a union's members differently, so those
// go by their place.
func (n *node) readMembers(d *decoder, slots []value) {
	for place, members := 0, d.BeginMembers(); d.NextMember(&members); place++ {
		i, known := n.byID[members.ID]
		if n.kind == kindUnion {
			i, known = 0, place == 0
			if place == 1 {
				i = n.selected(slots[0])
				known = i > 0
			}
		}
		if !known {
			d.SkipMember(&members)
		} else if !n.readField(d, slots, i) {
			return
		}
	}
}

// readField reports whether it succeeded.
func (n *node) readField(d *decoder, slots []value, i int) bool {
	f := &n.fields[i]
	if !f.boxed {
		slots[i] = f.node.read(d)
		return !d.Failed(f.Name)
	}
	scope, present := cdr.Scope{}, true
	if f.Optional && n.extensibility != schema.Mutable {
		scope, present = d.BeginOptional()
	}
	if present && d.Spend(1, f.node.weight) {
		box := d.take(1)
		box[0] = f.node.read(d)
		slots[i] = itemsValue(box)
	}
	d.End(scope)
	return !d.Failed(f.Name)
}
