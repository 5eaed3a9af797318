package textformat

import (
	"bytes"
	"math"
	"slices"
	"strconv"
)

// A FloatStyle is how a format writes floats.
type FloatStyle struct {
	NaN, Infinity, NegativeInfinity string
	// HasPoint gives every finite value a decimal point, so that it is read back as a float.
	HasPoint bool
}

// The styles of the two formats. YAML 1.1 reads a number as a float only if it has a point.
var (
	JSONFloats = FloatStyle{NaN: `"NaN"`, Infinity: `"Infinity"`, NegativeInfinity: `"-Infinity"`}
	YAMLFloats = FloatStyle{NaN: ".nan", Infinity: ".inf", NegativeInfinity: "-.inf", HasPoint: true}
)

// AppendFloat appends the shortest text that reads back as f in a float of bitSize bits.
func (s *FloatStyle) AppendFloat(dst []byte, f float64, bitSize int) []byte {
	notation := byte('f')
	switch magnitude := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, s.NaN...)
	case math.IsInf(f, 1):
		return append(dst, s.Infinity...)
	case math.IsInf(f, -1):
		return append(dst, s.NegativeInfinity...)
	case magnitude != 0 && (magnitude < 1e-6 || magnitude >= 1e21):
		notation = 'e'
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, notation, -1, bitSize)
	if !s.HasPoint || bytes.IndexByte(dst[start:], '.') >= 0 {
		return dst
	}
	mantissa, _, _ := bytes.Cut(dst[start:], []byte{'e'})
	return slices.Insert(dst, start+len(mantissa), '.', '0')
}
