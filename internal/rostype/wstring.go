package rostype

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// A WStringForm is an encoding of ROS 2's wstring. Codecs read and write only WideUnits, so samples in the other
// form are converted as they are sent and received.
type WStringForm uint8

const (
	// WideUnits is a count of UTF-16 units, and 4 bytes for each.
	WideUnits WStringForm = iota
	// CompactUnits is a count of bytes, and 2 bytes for each unit. rmw_cyclonedds uses it from Lyrical on.
	CompactUnits
)

func (f WStringForm) getUnitSize() int { return [...]int{WideUnits: 4, CompactUnits: 2}[f] }

func (f WStringForm) getOther() WStringForm { return CompactUnits - f }

const (
	headerSize = 4
	// ddsbus marks its samples in CompactUnits with this bit of the encapsulation options, which rmw_cyclonedds
	// ignores, so that a ddsbus reader need not infer the form.
	markerIndex, compactMarker = 2, 0x80
	// maxPadding is what a writer adds to reach a multiple of 4 bytes.
	maxPadding = 3
)

func containsWString(root *schema.Struct) bool {
	return slices.ContainsFunc(schema.Reachable(root), func(d schema.Declaration) bool {
		s, isStruct := d.(*schema.Struct)
		return isStruct && slices.ContainsFunc(s.Fields, func(f *schema.Field) bool {
			t := f.Type
			if element := schema.Elem(t); element != nil {
				t = element
			}
			text, isString := t.(schema.String)
			return isString && text.Charset == schema.ROSWide
		})
	})
}

// HasWStrings reports whether the type's samples depend on the [WStringForm].
func (t *Type) HasWStrings() bool { return t != nil && t.hasWStrings }

var errNotConvertible = errors.New("the sample is not XCDR1 of its type, so its wstrings cannot be converted")

// ToCompactUnits returns a copy in CompactUnits of a sample in WideUnits. It returns sample itself, and false, if
// all its wstrings are empty, since the two forms are then equal.
func (t *Type) ToCompactUnits(sample []byte) (converted []byte, isDifferent bool, err error) {
	switch c := convert(t.root, sample, WideUnits); {
	case c.hasFailed:
		return nil, false, errNotConvertible
	case !c.hasText:
		return sample, false, nil
	default:
		c.output[markerIndex] |= compactMarker
		return c.output, true, nil
	}
}

// ToWideUnits returns a received sample in WideUnits. It takes the sample to be in the sender's form, unless it is
// marked or has exactly the length of the type only in the other form. If a sample in CompactUnits is invalid, the
// result has no body, so that no codec misreads it.
func (t *Type) ToWideUnits(sample []byte, senderForm WStringForm) []byte {
	if len(sample) < headerSize {
		return sample
	}
	isMarked := sample[markerIndex]&compactMarker != 0
	if isMarked {
		senderForm = CompactUnits
	}
	c := convert(t.root, sample, senderForm)
	if !isMarked && !c.isExact() {
		if other := convert(t.root, sample, senderForm.getOther()); other.isExact() {
			c = other
		}
	}
	switch {
	case c.from == WideUnits:
		return sample
	case c.hasFailed:
		return sample[:headerSize]
	}
	return c.output
}

// A converter copies an XCDR1 sample value by value, with each wstring in the other form. That moves the values
// after it, so their padding changes too.
type converter struct {
	from      WStringForm
	order     binary.ByteOrder
	input     []byte
	offset    int
	output    []byte
	hasText   bool
	hasFailed bool
}

func convert(root *schema.Struct, sample []byte, from WStringForm) *converter {
	c := &converter{from: from, order: binary.BigEndian, input: sample, offset: headerSize}
	if c.hasFailed = len(sample) < headerSize || sample[0] != 0 || sample[1] > 1; c.hasFailed {
		return c
	}
	if sample[1] == 1 {
		c.order = binary.LittleEndian
	}
	c.output = append(make([]byte, 0, len(sample)), 0, sample[1], 0, 0)
	c.copyValues(root, 1)
	return c
}

func (c *converter) isExact() bool { return !c.hasFailed && len(c.input)-c.offset <= maxPadding }

// read skips padding, and returns the next size bytes or nil.
func (c *converter) read(alignment int, size uint64) []byte {
	start := c.offset + (headerSize-c.offset)&(alignment-1)
	if c.hasFailed = c.hasFailed || start > len(c.input) || size > uint64(len(c.input)-start); c.hasFailed {
		return nil
	}
	c.offset = start + int(size)
	return c.input[start:c.offset]
}

// extend adds padding to the output, and then size zero bytes, which it returns.
func (c *converter) extend(alignment, size int) []byte {
	padding := (headerSize - len(c.output)) & (alignment - 1)
	c.output = append(c.output, make([]byte, padding+size)...)
	return c.output[len(c.output)-size:]
}

func (c *converter) copyBytes(alignment int, size uint64) []byte {
	data := c.read(alignment, size)
	copy(c.extend(alignment, len(data)), data)
	return data
}

func (c *converter) copyLength() uint64 {
	if data := c.copyBytes(4, 4); data != nil {
		return uint64(c.order.Uint32(data))
	}
	return 0
}

// copyValues ends at the end of the input whatever count is, since every value has at least one byte.
func (c *converter) copyValues(t schema.Type, count uint64) {
	if primitive, ok := t.(schema.Primitive); ok && count > 0 {
		c.copyBytes(min(primitive.Size(), 8), count*uint64(primitive.Size()))
		return
	}
	for ; count > 0 && !c.hasFailed; count-- {
		switch t := t.(type) {
		case schema.String:
			if t.Charset == schema.ROSWide {
				c.convertWString()
			} else {
				c.copyBytes(1, c.copyLength())
			}
		case schema.Array:
			c.copyValues(t.Elem, uint64(t.Len))
		case schema.Sequence:
			c.copyValues(t.Elem, c.copyLength())
		case *schema.Struct:
			if len(t.Fields) == 0 {
				c.copyBytes(1, 1)
			}
			for _, f := range t.Fields {
				c.copyValues(f.Type, 1)
			}
		default: // ROS 2 has no such type
			c.hasFailed = true
		}
	}
}

func (c *converter) convertWString() {
	header := c.read(4, 4)
	if header == nil {
		return
	}
	length := uint64(c.order.Uint32(header))
	unitCount, convertedLength := length, 2*length
	if c.from == CompactUnits {
		unitCount, convertedLength, c.hasFailed = length/2, length/2, length%2 != 0
	}
	units := c.read(1, unitCount*uint64(c.from.getUnitSize()))
	c.order.PutUint32(c.extend(4, 4), uint32(convertedLength))
	c.hasText = c.hasText || len(units) > 0
	for unit := range slices.Chunk(units, c.from.getUnitSize()) {
		if c.from == CompactUnits {
			c.order.PutUint32(c.extend(1, 4), uint32(c.order.Uint16(unit)))
		} else if value := c.order.Uint32(unit); value <= math.MaxUint16 {
			c.order.PutUint16(c.extend(1, 2), uint16(value))
		} else {
			c.hasFailed = true
			return
		}
	}
}
