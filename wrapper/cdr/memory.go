package cdr

import (
	"slices"
	"unsafe"

	"github.com/ddsbus/ddsbus/internal/bufferpool"
)

// A Number is a type whose every bit pattern is a value, so that it can be copied in bulk.
type Number interface {
	~int8 | ~uint8 | ~int16 | ~uint16 | ~int32 | ~uint32 | ~int64 | ~uint64 | ~float32 | ~float64
}

func sizeOf[T any]() int {
	var p *T
	return int(unsafe.Sizeof(*p))
}

// Span returns size bytes of memory that start with a field, for [Encoder.Block] and
// [Decoder.Block]. It is meant for generated code: they must all be numbers in the field's struct.
func Span[F any](first *F, size int) []byte { return memoryAt(unsafe.Pointer(first), size) }

// Memory is like [Span], for the elements of a slice. They must hold nothing but numbers.
func Memory[E any](s []E) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*sizeOf[E]())
}

// WriteArray writes the elements of an array of numbers.
func WriteArray[E Number](e *Encoder, array []E) { e.Block(sizeOf[E](), Memory(array)) }

// WriteSequence writes a sequence of at most bound numbers. A bound of 0 is none.
func WriteSequence[E Number](e *Encoder, s []E, bound int) {
	if e.Length(len(s), bound) {
		e.writeElements(sizeOf[E](), Memory(s))
	}
}

// ReadArray fills the elements of an array of numbers.
func ReadArray[E Number](d *Decoder, array []E) { d.fillNumbers(sizeOf[E](), Memory(array)) }

// ReadSequence reads a sequence of at most bound numbers. A bound of 0 is none.
func ReadSequence[E Number](d *Decoder, bound int) []E {
	first, n := d.newNumbers(sizeOf[E](), bound)
	return unsafe.Slice((*E)(first), n)
}

// MakeSequence reads a sequence's length, as [Decoder.Length] does, and returns that many zero
// elements for the caller to fill. It returns nil for none.
func MakeSequence[E any](d *Decoder, bound, minSize int) []E {
	if n := d.Length(bound, minSize, sizeOf[E]()); n > 0 {
		return make([]E, n)
	}
	return nil
}

// MakeMap is like [MakeSequence], for a map. It also returns the number of entries to read.
func MakeMap[K comparable, V any](d *Decoder, bound, minSize int) (map[K]V, int) {
	if n := d.Length(bound, minSize, sizeOf[K]()+sizeOf[V]()); n > 0 {
		return make(map[K]V, n), n
	}
	return nil, 0
}

// New returns a new T for an optional field or a union's case, accounted for by [Decoder.Spend].
func New[T any](d *Decoder) *T {
	d.Spend(1, sizeOf[T]())
	return new(T)
}

func (d *Decoder) fillNumbers(width int, memory []byte) {
	if len(memory) > 0 {
		copy(memory, d.next(width, len(memory)))
		d.toHostOrder(width, memory)
	}
}

func (d *Decoder) newNumbers(width, bound int) (first unsafe.Pointer, n int) {
	if n = d.Length(bound, width, width); n == 0 {
		return nil, 0
	}
	memory := d.next(width, n*width)
	if !d.canBorrow(width, memory) {
		// Cloning bytes skips the zeroing that make would do. Go's allocator aligns a block at least as
		// well as the largest of 2, 4 and 8 that divides its size.
		memory = bufferpool.Clone(memory)
		d.toHostOrder(width, memory)
	}
	return unsafe.Pointer(unsafe.SliceData(memory)), len(memory) / width
}

func (d *Decoder) toHostOrder(width int, memory []byte) {
	if d.swapped && width > 1 {
		for ; len(memory) > 0; memory = memory[width:] {
			slices.Reverse(memory[:width])
		}
	}
}
