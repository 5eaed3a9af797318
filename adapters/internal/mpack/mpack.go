// Package mpack is a faster and safer front to github.com/vmihailenco/msgpack/v5.
//
// The library defines the format. A type made of plain data gets a plan, which writes the same
// bytes without reflection and reads the usual encodings of that type. Every other type and
// payload goes to the library, behind a normalizer and a guard.
package mpack

import (
	"bytes"
	"reflect"
	"sync"
	"unsafe"
)

// A Form is a way to write structs.
type Form int

const (
	// MapForm is what msgpack.Marshal writes.
	MapForm Form = iota
	// ArrayForm has structs as arrays, and nil slices and maps as empty ones.
	ArrayForm
)

// Append appends the encoding of the value that msg points to.
func Append(dst []byte, msg any, form Form) ([]byte, error) {
	v := reflect.ValueOf(msg)
	if p := describe(v.Type()).plan; p != nil {
		return p.append(dst, v.UnsafePointer(), form), nil
	}
	return libraryAppend(dst, v.Elem(), form)
}

// Decode is msgpack.Unmarshal of the normalized payload. A plan fills only a zero value: the library
// merges into any other. With ArrayForm, a struct's array may have more or fewer elements than fields.
func Decode(data []byte, msg any, form Form) error {
	v := reflect.ValueOf(msg)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return libraryDecode(data, msg, false)
	}
	info := describe(v.Type())
	if info.plan != nil && isZeroMemory(v.UnsafePointer(), info.plan.size) {
		if _, ok := info.plan.decode(data, v.UnsafePointer()); ok {
			return nil
		}
		v.Elem().SetZero()
	}
	data, err := normalize(data, info.getLayout(), form)
	if err != nil {
		return err
	}
	return libraryDecode(data, msg, info.interns)
}

// isZeroMemory is faster than reflect.Value.IsZero, which visits each field of a struct with floats.
func isZeroMemory(p unsafe.Pointer, size uintptr) bool {
	memory := unsafe.Slice((*byte)(p), size)
	return size == 0 || memory[0] == 0 && bytes.Equal(memory[1:], memory[:size-1])
}

type typeInfo struct {
	plan      *plan // nil unless the type is plain data
	getLayout func() *layout
	interns   bool // some field has the "intern" option
}

var types sync.Map // from a pointer type to the *typeInfo of what it points to

func describe(pointer reflect.Type) *typeInfo {
	info, ok := types.Load(pointer)
	if !ok {
		t := pointer.Elem()
		info, _ = types.LoadOrStore(pointer, &typeInfo{
			plan: provenPlan(t), interns: interns(t, map[reflect.Type]bool{}),
			getLayout: sync.OnceValue(func() *layout { return describeLayout(t) }),
		})
	}
	return info.(*typeInfo)
}
