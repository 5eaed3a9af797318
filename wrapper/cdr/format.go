package cdr

import (
	"encoding/binary"
	"fmt"
	"math"
)

// A Format is the representation that a sample's encapsulation header names, apart from byte order.
type Format uint8

// The formats that an [Encoder] writes. A type's own format follows from its definition, and
// [Format.In] gives the one in the other version.
const (
	XCDR1           Format = 0x00 // a final type with no part that is optional or may evolve
	XCDR2           Format = 0x06 // any other final type
	XCDR2Appendable Format = 0x08
	XCDR2Mutable    Format = 0x0a

	xcdr1Mutable Format = 0x02
)

// String names the format in IDL's words.
func (f Format) String() string {
	switch f {
	case XCDR1:
		return "XCDR1"
	case xcdr1Mutable:
		return "@mutable XCDR1"
	case XCDR2:
		return "@final XCDR2"
	case XCDR2Appendable:
		return "@appendable XCDR2"
	case XCDR2Mutable:
		return "@mutable XCDR2"
	}
	return fmt.Sprintf("format %#02x", uint8(f))
}

func (f Format) isXCDR2() bool { return f >= XCDR2 }

// alignMask limits alignment to 8 bytes in XCDR1, and to 4 in XCDR2.
func (f Format) alignMask() int {
	if f.isXCDR2() {
		return 3
	}
	return 7
}

// reads reports whether a type that is written as f can be read from a sample of another format.
func (f Format) reads(sample Format) bool {
	switch sample {
	case XCDR1:
		return f != XCDR2Mutable
	case xcdr1Mutable:
		return f == XCDR2Mutable
	case XCDR2:
		return f == XCDR1 || f == XCDR2
	default:
		return f == sample
	}
}

const (
	headerSize      = 4
	paddingIndex    = 3 // of the header byte whose low bits count the trailing padding (XTypes 1.3, 7.6.3.1.2)
	paddingMask     = 3
	littleEndianBit = 0x01
	maxLength       = math.MaxInt32
)

// hostOrderBit is the byte order bit of the samples that this machine writes.
var hostOrderBit = binary.NativeEndian.AppendUint16(nil, littleEndianBit)[0]
