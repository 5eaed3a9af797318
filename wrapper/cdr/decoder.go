package cdr

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// A value may take this much memory for each byte of its sample, plus a fixed amount. Only types
// whose parts can be absent on the wire, yet are large in memory, come near it.
const (
	memoryPerByte = 256
	memoryBase    = 1 << 20
)

// A Decoder reads one sample, value by value. Call [Decoder.Start], then a method for each value,
// then Err. It records the first fault rather than returning errors; see Failed. What it returns
// shares no memory with the sample.
type Decoder struct {
	status
	buf       []byte // the body, cut at the end of the innermost scope; its capacity is the whole body
	pos       int
	origin    int // what alignment counts from
	alignMask int
	claimed   int64 // bytes that the lengths of sequences have spoken for
	spent     int64 // memory that has been allocated
	format    Format
	swapped   bool // the sample's byte order is not the machine's
	borrows   bool // sequences of numbers may stay in the sample
}

// Start begins a sample of a type that an [Encoder] would write in the given format, and reports
// whether the sample's header suits it. Padding that the header counts is not read. The Decoder must be new.
func (d *Decoder) Start(sample []byte, format Format) bool {
	d.format = format
	if len(sample) < headerSize || sample[0] != 0 || sample[1] != byte(format)|hostOrderBit || sample[paddingIndex] != 0 {
		return d.startForeign(sample)
	}
	d.buf, d.alignMask = sample[headerSize:len(sample):len(sample)], format.alignMask()
	return true
}

// startForeign begins a sample whose header is not the one that this machine writes.
func (d *Decoder) startForeign(sample []byte) bool {
	if len(sample) < headerSize {
		d.failf(ErrTruncated, "%d bytes cannot hold an encapsulation header", len(sample))
		return false
	}
	switch actual := Format(sample[1] &^ littleEndianBit); {
	case sample[0] != 0 || actual > XCDR2Mutable:
		d.failf(ErrEncoding, "the header %#04x is not that of CDR", binary.BigEndian.Uint16(sample))
	case !d.format.reads(actual):
		d.failf(ErrEncoding, "the sample is %v, but the type is %v; give both ends the same extensibility", actual, d.format)
	default:
		end := max(len(sample)-int(sample[paddingIndex]&paddingMask), headerSize)
		d.buf, d.alignMask = slices.Clip(sample[headerSize:end]), actual.alignMask()
		d.swapped = sample[1]&littleEndianBit != hostOrderBit
	}
	return d.fault == nil
}

func (d *Decoder) xcdr2() bool { return d.alignMask == XCDR2.alignMask() }

func (d *Decoder) aligned(align int) int { return d.pos + (d.origin-d.pos)&(align-1)&d.alignMask }

// take skips padding and returns the n bytes that follow, or nil if there are not so many. It leaves
// failing to its callers, so that it is small enough to be inlined.
func (d *Decoder) take(align, n int) []byte {
	start := d.aligned(align)
	if n > len(d.buf)-start {
		return nil
	}
	d.pos = start + n
	return d.buf[start:d.pos]
}

// next is like take, but fails when it returns nil.
func (d *Decoder) next(align, n int) []byte {
	b := d.take(align, n)
	if b == nil {
		d.truncated(d.aligned(align), uint64(n))
	}
	return b
}

//go:noinline
func (d *Decoder) truncated(offset int, need uint64) {
	d.failf(ErrTruncated, "%d bytes are needed at offset %d, and %d remain", need, headerSize+offset, max(len(d.buf)-offset, 0))
}

// holds reports whether n more bytes remain, and fails if not.
func (d *Decoder) holds(n uint64) bool {
	if n > uint64(len(d.buf)-d.pos) {
		d.truncated(d.pos, n)
		return false
	}
	return true
}

// Bool reads a boolean, and fails on a byte other than 0 or 1.
func (d *Decoder) Bool() bool {
	v := d.Uint8()
	if v > 1 {
		d.Unknown("boolean", int64(v))
	}
	return v == 1
}

// Uint8 reads a uint8, an octet or a char.
func (d *Decoder) Uint8() uint8 {
	b := d.take(1, 1)
	if b == nil {
		d.truncated(d.aligned(1), 1)
		return 0
	}
	return b[0]
}

// Uint16 reads a uint16 or a wchar.
func (d *Decoder) Uint16() uint16 {
	b := d.take(2, 2)
	if b == nil {
		d.truncated(d.aligned(2), 2)
		return 0
	}
	v := binary.NativeEndian.Uint16(b)
	if d.swapped {
		v = bits.ReverseBytes16(v)
	}
	return v
}

// Uint32 reads a uint32.
func (d *Decoder) Uint32() uint32 {
	b := d.take(4, 4)
	if b == nil {
		d.truncated(d.aligned(4), 4)
		return 0
	}
	v := binary.NativeEndian.Uint32(b)
	if d.swapped {
		v = bits.ReverseBytes32(v)
	}
	return v
}

// Uint64 reads a uint64.
func (d *Decoder) Uint64() uint64 {
	b := d.take(8, 8)
	if b == nil {
		d.truncated(d.aligned(8), 8)
		return 0
	}
	v := binary.NativeEndian.Uint64(b)
	if d.swapped {
		v = bits.ReverseBytes64(v)
	}
	return v
}

// Int8 reads an int8.
func (d *Decoder) Int8() int8 { return int8(d.Uint8()) }

// Int16 reads an int16.
func (d *Decoder) Int16() int16 { return int16(d.Uint16()) }

// Int32 reads an int32.
func (d *Decoder) Int32() int32 { return int32(d.Uint32()) }

// Int64 reads an int64.
func (d *Decoder) Int64() int64 { return int64(d.Uint64()) }

// Float32 reads a float.
func (d *Decoder) Float32() float32 { return math.Float32frombits(d.Uint32()) }

// Float64 reads a double.
func (d *Decoder) Float64() float64 { return math.Float64frombits(d.Uint64()) }

// LongDouble reads a long double.
func (d *Decoder) LongDouble() (v LongDouble) {
	copy(v[:], d.next(8, len(v)))
	if d.swapped == (hostOrderBit == littleEndianBit) {
		slices.Reverse(v[:])
	}
	return v
}

// Uint reads a number of the given width, 1, 2, 4 or 8, without extending its sign.
func (d *Decoder) Uint(width int) uint64 {
	switch width {
	case 1:
		return uint64(d.Uint8())
	case 2:
		return uint64(d.Uint16())
	case 4:
		return uint64(d.Uint32())
	default:
		return d.Uint64()
	}
}

// Length reads the length of a sequence or map. Each element takes at least minSize bytes on the
// wire and will take memSize in memory. Length fails, and returns 0, if there are more than bound,
// where 0 is unbounded, or more than the sample can account for.
func (d *Decoder) Length(bound, minSize, memSize int) int {
	n := uint64(d.Uint32())
	if n == 0 || !d.holds(n*uint64(minSize)) || !d.within(n, bound) {
		return 0
	}
	// Nested sequences could otherwise each lay claim to the same bytes.
	if d.claimed += int64(n) * int64(minSize); d.claimed > int64(cap(d.buf)) {
		d.failf(ErrTruncated, "its sequences have more elements than it has bytes for")
		return 0
	}
	if !d.Spend(int(n), memSize) {
		return 0
	}
	return int(n)
}

// Spend accounts for n values of memSize bytes that are about to be allocated. It fails, and
// returns false, if the decoded value would be out of all proportion to the sample.
func (d *Decoder) Spend(n, memSize int) bool {
	if d.spent += int64(n) * int64(max(memSize, 1)); d.spent > memoryBase+memoryPerByte*int64(cap(d.buf)) {
		d.failf(ErrLimit, "the value would take over %d times the memory of its sample", memoryPerByte)
	}
	return d.fault == nil
}

// Block is the inverse of [Encoder.Block]. It reads nothing and returns false if the block is
// empty, or the sample too short or in the other byte order; the caller then reads the numbers one
// by one.
func (d *Decoder) Block(align int, memory []byte) bool {
	start := d.aligned(align)
	end := start + len(memory)
	if d.swapped || len(memory) == 0 || end > len(d.buf) {
		return false
	}
	d.pos = end
	copy(memory, d.buf[start:][:len(memory)]) // the compiler unrolls a copy of a small, known size
	return true
}
