package dynamic

import "encoding/binary"

// maxPackedSize limits the elements that a list holds as memory, as they lie on the wire, so that one
// copy encodes or decodes them all. They are numbers, or arrays and structs of numbers with no padding.
// Packing spells out defaults, so a larger element would cost far more than a document that omits it.
const maxPackedSize = 128

func (n *node) isPackable() bool { return n.block.Size > 0 }

// hasNumbers reports whether n is an array or a sequence of numbers.
func (n *node) hasNumbers() bool { return n.packed && n.elem.kind == kindScalar }

// pack appends v, an element of a packed list, to the list's memory.
func (n *node) pack(memory []byte, v value) []byte {
	switch n.kind {
	case kindScalar:
		return appendNumber(memory, n.width, v.bits)
	case kindStruct:
		for i, slot := range n.slots(v) {
			memory = n.fields[i].node.pack(memory, slot)
		}
	default:
		for elem := range n.elements(v) {
			memory = n.elem.pack(memory, elem)
		}
	}
	return memory
}

// unpack returns the element that memory starts with. It overwrites spare, which is empty or an
// earlier result.
func (n *node) unpack(memory []byte, spare value) value {
	switch n.kind {
	case kindScalar:
		return n.extend(loadNumber(memory, n.width))
	case kindStruct:
		if spare.isEmpty() {
			spare = itemsValue(make([]value, len(n.fields)))
		}
		slots := spare.items()
		for i := range slots {
			field := n.fields[i].node
			slots[i], memory = field.unpack(memory, slots[i]), memory[field.block.Size:]
		}
		return spare
	default:
		return memoryValue(memory[:n.block.Size])
	}
}

func loadNumber(memory []byte, width int) uint64 {
	switch width {
	case 1:
		return uint64(memory[0])
	case 2:
		return uint64(binary.NativeEndian.Uint16(memory))
	case 4:
		return uint64(binary.NativeEndian.Uint32(memory))
	}
	return binary.NativeEndian.Uint64(memory)
}

func appendNumber(memory []byte, width int, bits uint64) []byte {
	switch width {
	case 1:
		return append(memory, byte(bits))
	case 2:
		return binary.NativeEndian.AppendUint16(memory, uint16(bits))
	case 4:
		return binary.NativeEndian.AppendUint32(memory, uint32(bits))
	}
	return binary.NativeEndian.AppendUint64(memory, bits)
}
