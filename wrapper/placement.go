package wrapper

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"unsafe"

	"github.com/ddsbus/ddsbus/internal/wire"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// This file finds the parts of a message that can lie in its own CDR sample, for loans and borrows. It
// asks the codec for sample encodings, so that it repeats none of the rules of CDR.

const cdrHeaderSize = len(wire.CDRHeader)

// A plainLayout describes a struct whose memory is the body of its sample. The zero value is none.
type plainLayout struct {
	header     [cdrHeaderSize]byte
	sampleSize int
}

func (f *format[T]) findPlainLayout() plainLayout {
	if f.cdr == nil || reflect.TypeFor[T]().Size() < wire.MinSharedSize {
		return plainLayout{}
	}
	msg := new(T)
	if !fillNumbers(reflect.TypeFor[T](), unsafe.Pointer(msg), rand.NewChaCha8([32]byte{})) {
		return plainLayout{}
	}
	sample, err := f.append(nil, msg)
	memory := unsafe.Slice((*byte)(unsafe.Pointer(msg)), unsafe.Sizeof(*msg))
	// Only the padding at the end of the struct may be missing from the sample.
	if err != nil || !bytes.HasPrefix(memory, sample[cdrHeaderSize:]) || len(memory)-len(sample[cdrHeaderSize:]) >= int(unsafe.Alignof(*msg)) {
		return plainLayout{}
	}
	return plainLayout{[cdrHeaderSize]byte(sample), len(sample)}
}

func isNumber(t reflect.Type) bool {
	kind := t.Kind()
	return kind >= reflect.Int && kind <= reflect.Uint64 || kind == reflect.Float32 || kind == reflect.Float64
}

// fillNumbers gives each number of a value random bytes. It returns false if the value has anything else.
func fillNumbers(t reflect.Type, value unsafe.Pointer, random *rand.ChaCha8) bool {
	switch {
	case isNumber(t), t.Kind() == reflect.Array && isNumber(t.Elem()):
		_, _ = random.Read(unsafe.Slice((*byte)(value), t.Size())) // cannot fail
	case t.Kind() == reflect.Array:
		for index := range uintptr(t.Len()) {
			if !fillNumbers(t.Elem(), unsafe.Add(value, index*t.Elem().Size()), random) {
				return false
			}
		}
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			if !field.IsExported() || !fillNumbers(field.Type, unsafe.Add(value, field.Offset), random) {
				return false
			}
		}
	default:
		return false
	}
	return true
}

// getBody returns the message that is the body of sample, or nil unless it can be used in place.
func (l plainLayout) getBody[T any](sample []byte) (msg *T) {
	if l.sampleSize == 0 || len(sample) < l.sampleSize || [cdrHeaderSize]byte(sample) != l.header {
		return nil
	}
	if body := unsafe.Pointer(&sample[cdrHeaderSize]); uintptr(body)%unsafe.Alignof(*msg) == 0 {
		return (*T)(body)
	}
	return nil
}

// findLoanedSlice returns the slice that a loan sizes: msg if it is one of bytes, or else its last field that
// is one of numbers. The result is not valid if there is none.
func findLoanedSlice[T any](msg *T) reflect.Value {
	value := reflect.ValueOf(msg).Elem()
	if value.Kind() == reflect.Slice && value.Type().Elem().Kind() == reflect.Uint8 {
		return value
	}
	var last reflect.Value
	if value.Kind() == reflect.Struct {
		for _, field := range value.Fields() {
			if field.Kind() == reflect.Slice && isNumber(field.Type().Elem()) && field.CanSet() {
				last = field
			}
		}
	}
	return last
}

// setSlice has a slice of numbers lie in memory.
func setSlice(slice reflect.Value, memory []byte) {
	element := slice.Type().Elem()
	slice.Set(reflect.SliceAt(element, unsafe.Pointer(unsafe.SliceData(memory)), len(memory)/int(element.Size())))
}

// findSliceOffset returns where the elements of msg's loaned slice start in its sample. It fails unless
// they are there as they are in memory.
func (f *format[T]) findSliceOffset(msg T) (offset int, ok bool) {
	slice := findLoanedSlice(&msg)
	element := cdr.Memory(make([]uint64, 1))[:slice.Type().Elem().Size()]
	setSlice(slice, element)
	withZeros, err := f.append(nil, &msg)
	// In a mutable type in XCDR1, the header of a member grows with its size, and so moves the elements.
	if err != nil || cdr.Format(withZeros[1]&^1) == cdr.XCDR2Mutable.In(cdr.Version1) {
		return 0, false
	}
	for index := range element {
		element[index] = byte(index + 1)
	}
	withPattern, err := f.append(nil, &msg)
	if err != nil || len(withPattern) != len(withZeros) {
		return 0, false
	}
	for offset < len(withZeros) && withZeros[offset] == withPattern[offset] {
		offset++
	}
	return offset, bytes.HasPrefix(withPattern[offset:], element)
}
