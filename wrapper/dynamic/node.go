package dynamic

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

type kind uint8

const (
	kindScalar kind = iota // a boolean, number, enum or bitmask
	kindLongDouble
	kindString
	kindArray
	kindSequence
	kindMap
	kindStruct
	kindUnion
)

// A node is a type of the schema, with all that the codecs ask about it worked out in advance.
type node struct {
	kind    kind
	schema  schema.Type // never a typedef
	initial value       // the default
	weight  int         // the memory that a value is charged with; see cdr.Decoder.Spend

	block layout.Block // zero unless a list of this type is packed

	// Of a scalar:
	primitive schema.Primitive // that holds it
	width     int
	names     map[uint64]string // of an enum's values
	numbers   map[string]uint64 // of an enum's or a bitmask's names
	illegal   uint64            // the bits that no value has

	// Of a string or a collection:
	charset   schema.Charset
	limit     int // an array's length, or a bound
	key, elem *node
	elemSize  int  // the least that an element or an entry takes on the wire
	packed    bool // the elements are held as memory
	delimited bool

	// Of a struct or a union:
	public        *Type
	extensibility schema.Extensibility
	placeholder   bool
	recursive     bool    // it or a part of it can contain itself
	fields        []field // those of a union are its discriminator and then its cases
	defaults      []value
	byName        map[string]int
	byID          map[uint32]int
	byLabel       map[uint64]int
	defaultCase   int // 0 if there is none
}

type field struct {
	*schema.Field
	node     *node
	boxed    bool   // it may be unset, so its value has one item or none
	fallback value  // the default
	minSize  int    // on the wire, in an appendable struct
	label    *value // a discriminator that selects the case, if any does
	jsonName string // quoted, and with a colon
	yamlName string
}

// discriminatorName is what generated types call it, too.
const discriminatorName = "_d"

// A listBuilder collects the elements of an array or a sequence.
type listBuilder struct {
	memory []byte
	items  []value
	count  int
}

// reserve makes room for a short list. The length is a document's claim, so a long one must earn it.
func (b *listBuilder) reserve(list *node, length int) {
	const short = 64
	if length = min(length, short); list.packed {
		b.memory = make([]byte, 0, length*list.elem.block.Size)
	} else {
		b.items = make([]value, 0, length)
	}
}

func (b *listBuilder) add(list *node, elem value) {
	if b.count++; list.packed {
		b.memory = list.elem.pack(b.memory, elem)
	} else {
		b.items = append(b.items, elem)
	}
}

func (b *listBuilder) value() value {
	if b.memory != nil {
		return memoryValue(b.memory)
	}
	return itemsValue(b.items)
}

// extend returns the value of a scalar from the bits that it has on the wire.
func (n *node) extend(bits uint64) value {
	if n.primitive.IsSigned() {
		unused := 64 - 8*n.width
		bits = uint64(int64(bits<<unused) >> unused)
	}
	return value{bits: bits}
}

// has reports whether v is one of a scalar's values.
func (n *node) has(v value) bool {
	if n.names == nil {
		return v.bits&n.illegal == 0
	}
	_, ok := n.names[v.bits]
	return ok
}

func (n *node) floatValue(f float64) value {
	switch n.primitive {
	case schema.Float32:
		return value{bits: uint64(math.Float32bits(float32(f)))}
	case schema.LongDouble:
		return longDoubleValue(cdr.LongDoubleOf(f))
	}
	return value{bits: math.Float64bits(f)}
}

func (n *node) float(v value) float64 {
	switch n.primitive {
	case schema.Float32:
		return float64(math.Float32frombits(uint32(v.bits)))
	case schema.LongDouble:
		return cdr.LongDouble(v.memory()).Float64()
	}
	return math.Float64frombits(v.bits)
}

func longDoubleValue(q cdr.LongDouble) value { return memoryValue(q[:]) }

// length returns the number of elements in a collection.
func (n *node) length(v value) int {
	switch {
	case n.kind == kindArray:
		return n.limit
	case n.kind == kindMap:
		return len(v.items()) / 2
	case n.packed:
		return len(v.memory()) / n.elem.block.Size
	}
	return len(v.items())
}

// at returns an element of an array or a sequence.
func (n *node) at(v value, i int) value { return n.atReusing(v, i, value{}) }

// atReusing is like at, but may overwrite spare, which is empty or an earlier result for v.
func (n *node) atReusing(v value, i int, spare value) value {
	switch {
	case v.isEmpty():
		return n.elem.initial
	case n.packed:
		return n.elem.unpack(v.memory()[i*n.elem.block.Size:], spare)
	}
	return v.items()[i]
}

// elements yields those of an array or a sequence. Each is valid only until the next.
func (n *node) elements(v value) iter.Seq[value] {
	return func(yield func(value) bool) {
		var elem value
		for i := range n.length(v) {
			if elem = n.atReusing(v, i, elem); !yield(elem) {
				return
			}
		}
	}
}

// entry returns a key of a map and its element. Entries are in order of key.
func entry(v value, i int) (key, elem value) { return v.items()[2*i], v.items()[2*i+1] }

// mapValue returns the map of the given keys and elements. Of entries with one key it keeps the last.
func (n *node) mapValue(entries [][2]value) value {
	compare := func(a, b [2]value) int {
		switch {
		case n.key.kind == kindString:
			return cmp.Compare(a[0].text(), b[0].text())
		case n.key.primitive.IsSigned():
			return cmp.Compare(int64(a[0].bits), int64(b[0].bits))
		}
		return cmp.Compare(a[0].bits, b[0].bits)
	}
	slices.SortStableFunc(entries, compare)
	items := make([]value, 0, 2*len(entries))
	for i, e := range entries {
		if i == len(entries)-1 || compare(e, entries[i+1]) != 0 {
			items = append(items, e[0], e[1])
		}
	}
	return itemsValue(items)
}

// slots returns what a struct or union holds for each of its fields.
func (n *node) slots(v value) []value {
	if v.isEmpty() {
		return n.defaults
	}
	return v.items()
}

// open returns the value in a field's slot. A field that is unset has its default.
func (f *field) open(slot value) (v value, isSet bool) {
	switch {
	case !f.boxed:
		return slot, true
	case slot.isEmpty():
		return f.fallback, false
	}
	return slot.items()[0], true
}

// members yields the fields of a struct or union that are set.
func (n *node) members(v value) iter.Seq2[*field, value] {
	return func(yield func(*field, value) bool) {
		for i, slot := range n.slots(v) {
			if v, isSet := n.fields[i].open(slot); isSet && !yield(&n.fields[i], v) {
				return
			}
		}
	}
}

// selected returns the index in a union's fields of the case that is chosen, or 0 if none is.
func (n *node) selected(discriminator value) int {
	return cmp.Or(n.byLabel[discriminator.bits], n.defaultCase)
}
