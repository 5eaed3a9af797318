package cdr

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/ddsbus/ddsbus/internal/bufferpool"
)

// An Encoder writes one sample, value by value. Call [Encoder.Start], then a method for each value,
// then [Encoder.Finish]. It records the first fault rather than returning errors; see Failed.
// Padding is zero. An Encoder that stays on the stack allocates only to grow its buffer.
type Encoder struct {
	status
	buf       []byte
	start     int // where in buf the sample starts
	origin    int // what alignment counts from; negative when measuring
	alignMask int
	xcdr2     bool
	measuring bool
}

// Start begins a sample at the end of dst. The Encoder must be new.
func (e *Encoder) Start(dst []byte, format Format) {
	e.start = len(dst)
	dst = append(dst, 0, byte(format)|hostOrderBit, 0, 0)
	e.buf, e.origin = dst, len(dst)
	e.alignMask, e.xcdr2 = format.alignMask(), format.isXCDR2()
}

// Finish returns dst with the sample appended. After a fault it returns dst as it was, and the fault.
func (e *Encoder) Finish() ([]byte, error) {
	if e.fault != nil {
		return e.buf[:e.start], e.fault.err()
	}
	return e.buf, nil
}

// Measure is like [Encoder.Start], but the Encoder only counts bytes, for [Encoder.Size].
func (e *Encoder) Measure(format Format) {
	e.measuring = true
	e.alignMask, e.xcdr2 = format.alignMask(), format.isXCDR2()
}

// Size returns the length of the sample so far, with its header, or 0 after a fault.
func (e *Encoder) Size() int {
	if e.fault != nil {
		return 0
	}
	return headerSize + len(e.buf) - e.origin
}

// next pads to align and returns the n bytes that follow, or nil when measuring.
func (e *Encoder) next(align, n int) []byte {
	used := len(e.buf)
	start := used + (e.origin-used)&(align-1)&e.alignMask
	if start+n > cap(e.buf) && !e.grow(start+n-used) {
		return nil
	}
	e.buf = e.buf[:start+n]
	for ; used < start; used++ {
		e.buf[used] = 0
	}
	return e.buf[start:]
}

// grow makes room for n more bytes. A measuring Encoder has no buffer, so every value comes here,
// and writing pays nothing for the ability to measure.
func (e *Encoder) grow(n int) bool {
	if e.measuring {
		e.origin -= n
		return false
	}
	const slack = 64 // saves the many small steps of growing from nothing
	e.buf = slices.Grow(e.buf, n+slack)
	return true
}

// Bool writes a boolean.
func (e *Encoder) Bool(v bool) {
	if v {
		e.Uint8(1)
	} else {
		e.Uint8(0)
	}
}

// Uint8 writes a uint8, an octet or a char.
func (e *Encoder) Uint8(v uint8) {
	if b := e.next(1, 1); b != nil {
		b[0] = v
	}
}

// Uint16 writes a uint16 or a wchar.
func (e *Encoder) Uint16(v uint16) {
	if b := e.next(2, 2); b != nil {
		binary.NativeEndian.PutUint16(b, v)
	}
}

// Uint32 writes a uint32.
func (e *Encoder) Uint32(v uint32) {
	if b := e.next(4, 4); b != nil {
		binary.NativeEndian.PutUint32(b, v)
	}
}

// Uint64 writes a uint64.
func (e *Encoder) Uint64(v uint64) {
	if b := e.next(8, 8); b != nil {
		binary.NativeEndian.PutUint64(b, v)
	}
}

// Int8 writes an int8.
func (e *Encoder) Int8(v int8) { e.Uint8(uint8(v)) }

// Int16 writes an int16.
func (e *Encoder) Int16(v int16) { e.Uint16(uint16(v)) }

// Int32 writes an int32.
func (e *Encoder) Int32(v int32) { e.Uint32(uint32(v)) }

// Int64 writes an int64.
func (e *Encoder) Int64(v int64) { e.Uint64(uint64(v)) }

// Float32 writes a float.
func (e *Encoder) Float32(v float32) { e.Uint32(math.Float32bits(v)) }

// Float64 writes a double.
func (e *Encoder) Float64(v float64) { e.Uint64(math.Float64bits(v)) }

// LongDouble writes a long double.
func (e *Encoder) LongDouble(v LongDouble) {
	if hostOrderBit != littleEndianBit {
		slices.Reverse(v[:])
	}
	e.Block(8, v[:])
}

// Uint writes the low bytes of v as a number of the given width: 1, 2, 4 or 8.
func (e *Encoder) Uint(width int, v uint64) {
	switch width {
	case 1:
		e.Uint8(uint8(v))
	case 2:
		e.Uint16(uint16(v))
	case 4:
		e.Uint32(uint32(v))
	default:
		e.Uint64(v)
	}
}

// Length writes the length of a sequence or map. It fails, and returns false, if n exceeds bound.
// A bound of 0 is none.
func (e *Encoder) Length(n, bound int) bool {
	e.Uint32(uint32(n))
	return e.within(uint64(n), bound)
}

// Unselected records that a union has a value for a case that its discriminator does not select.
func (e *Encoder) Unselected(name string) {
	e.failf(ErrValue, "the case is set, but the union's discriminator does not select it")
	e.Failed(name)
}

// Block copies numbers straight from memory. The first is align bytes wide, none is wider, and
// there is no padding between them. An empty block adds no alignment. See [Span] and [Memory].
func (e *Encoder) Block(align int, memory []byte) {
	if len(memory) > 0 {
		copy(e.next(align, len(memory)), memory)
	}
}

// writeElements is Block for a sequence, which may be large, and unlike a field is on the heap anyway.
func (e *Encoder) writeElements(align int, memory []byte) {
	if len(memory) > 0 {
		bufferpool.Copy(e.next(align, len(memory)), memory)
	}
}
