package dynamic

import "unsafe"

// A value is any part of a message, in two words and with no allocation for a number. Only its
// [node] knows what it holds:
//
//	a scalar                   bits: an integer extended to 64 of them, or a float's own
//	a string or a long double  text
//	a packed list              memory, in the machine's byte order
//	anything else              items: fields, elements, or keys and elements in turn
//
// Values never change once they are in a message, so messages share them. A struct, union or array
// that holds nothing has its default, which makes even a huge type cheap to instantiate.
type value struct {
	bits uint64         // or the length of what data points to
	data unsafe.Pointer // a byte or a value
}

const valueSize = int(unsafe.Sizeof(value{}))

func textValue(s string) value { return value{uint64(len(s)), unsafe.Pointer(unsafe.StringData(s))} }

func memoryValue(memory []byte) value {
	return value{uint64(len(memory)), unsafe.Pointer(unsafe.SliceData(memory))}
}

func itemsValue(items []value) value {
	return value{uint64(len(items)), unsafe.Pointer(unsafe.SliceData(items))}
}

func (v value) text() string   { return unsafe.String((*byte)(v.data), v.bits) }
func (v value) memory() []byte { return unsafe.Slice((*byte)(v.data), v.bits) }
func (v value) items() []value { return unsafe.Slice((*value)(v.data), v.bits) }

// isEmpty reports whether a value that is no scalar holds nothing.
func (v value) isEmpty() bool { return v.bits == 0 }

// boxed returns v as the value of a field that might have been unset.
func boxed(v value) value { return itemsValue([]value{v}) }
