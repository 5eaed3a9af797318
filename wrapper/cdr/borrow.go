package cdr

import (
	"reflect"
	"unsafe"
)

// DecodeBorrowed fills the zero message that msg points to as [Codec.Decode] does, but its sequences of
// numbers may lie in sample. They are then valid only as long as that is, and must not be changed. One
// that is misaligned there, or in the other byte order, is copied.
func (c *Codec[T]) DecodeBorrowed(sample []byte, msg *T) error {
	format, isKnown := c.getFormat()
	if !isKnown {
		return c.Decode(sample, msg)
	}
	if c.indirect {
		*(*unsafe.Pointer)(unsafe.Pointer(msg)) = reflect.New(c.message).UnsafePointer()
	}
	d := &Decoder{borrows: true}
	switch {
	case !d.Start(sample, format):
	case c.plan == nil:
		reflect.NewAt(c.message, c.address(msg)).Interface().(Message).ReadCDR(d)
	default:
		c.plan.read(d, c.address(msg))
	}
	return d.Err()
}

// findFormat returns the type's format. A generated type tells it only by a sample.
func (c *Codec[T]) findFormat() (_ Format, isKnown bool) {
	if c.plan != nil {
		return c.format, true
	}
	sample, err := reflect.New(c.message).Interface().(Message).AppendCDR(nil)
	if err != nil {
		return 0, false
	}
	return Format(sample[1] &^ littleEndianBit), true
}

// canBorrow reports whether numbers of that width can be used where they lie.
func (d *Decoder) canBorrow(width int, memory []byte) bool {
	return d.borrows && (!d.swapped || width == 1) && uintptr(unsafe.Pointer(unsafe.SliceData(memory)))%uintptr(width) == 0
}
