package msgpackscan

import (
	"encoding/binary"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// A Family is a kind of encoded value.
type Family uint8

// The families, each with the meaning of the n that ReadHead returns.
const (
	Invalid Family = iota // the unused code, or a value cut short
	Null
	Boolean   // n is 0 or 1
	Integer   // n is the value, sign-extended
	Float32   // n is the float32's bits
	Float64   // n is the float64's bits
	Blob      // n bytes of string or binary follow
	Extension // a type byte and n bytes follow
	Array     // n values follow
	Map       // n pairs follow
)

// A format says how to read the head of a value.
type format struct {
	family Family
	width  uint8 // bytes of n after the code; if 0, n is fixed
	signed bool
	fixed  int8
}

var formats = func() (f [256]format) {
	for n := -32; n < 128; n++ {
		f[byte(n)] = format{family: Integer, fixed: int8(n)}
	}
	for n := range byte(32) {
		f[msgpcode.FixedStrLow+n] = format{family: Blob, fixed: int8(n)}
	}
	for n := range byte(16) {
		f[msgpcode.FixedArrayLow+n] = format{family: Array, fixed: int8(n)}
		f[msgpcode.FixedMapLow+n] = format{family: Map, fixed: int8(n)}
	}
	for i := range byte(5) {
		f[msgpcode.FixExt1+i] = format{family: Extension, fixed: 1 << i}
	}
	widths := func(first byte, base format, widths ...uint8) {
		for i, w := range widths {
			base.width = w
			f[first+byte(i)] = base
		}
	}
	widths(msgpcode.Uint8, format{family: Integer}, 1, 2, 4, 8)
	widths(msgpcode.Int8, format{family: Integer, signed: true}, 1, 2, 4, 8)
	widths(msgpcode.Str8, format{family: Blob}, 1, 2, 4)
	widths(msgpcode.Bin8, format{family: Blob}, 1, 2, 4)
	widths(msgpcode.Ext8, format{family: Extension}, 1, 2, 4)
	widths(msgpcode.Array16, format{family: Array}, 2, 4)
	widths(msgpcode.Map16, format{family: Map}, 2, 4)
	f[msgpcode.Nil] = format{family: Null}
	f[msgpcode.False] = format{family: Boolean}
	f[msgpcode.True] = format{family: Boolean, fixed: 1}
	f[msgpcode.Float] = format{family: Float32, width: 4}
	f[msgpcode.Double] = format{family: Float64, width: 8}
	return f
}()

// GetFamily returns the family of the value that starts with code, even if the value is truncated.
func GetFamily(code byte) Family { return formats[code].family }

// ReadHead reads the start of the value in b. Unless the family is Invalid, rest has at least a byte
// for each byte or value that is said to follow. It is nil if the start itself is cut short.
func ReadHead(b []byte) (_ Family, n uint64, rest []byte) {
	if len(b) == 0 {
		return Invalid, 0, nil
	}
	f := formats[b[0]]
	if b = b[1:]; len(b) < int(f.width) {
		return Invalid, 0, nil
	}
	switch f.width {
	case 0:
		n = uint64(f.fixed)
	case 1:
		n = uint64(b[0])
	case 2:
		n = uint64(binary.BigEndian.Uint16(b))
	case 4:
		n = uint64(binary.BigEndian.Uint32(b))
	default:
		n = binary.BigEndian.Uint64(b)
	}
	if f.signed {
		unused := 64 - 8*f.width
		n = uint64(int64(n<<unused) >> unused)
	}
	rest = b[f.width:]
	if left := uint64(len(rest)); f.family >= Blob && (n > left || n == left && f.family == Extension) {
		return Invalid, n, rest
	}
	return f.family, n, rest
}
