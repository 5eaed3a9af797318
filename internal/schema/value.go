package schema

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"unicode/utf16"
	"unicode/utf8"
)

// A Value is a constant, a default or a case label. Its Go type follows from its [Type]:
//
//	Bool                                        bool
//	signed integers                             int64
//	unsigned integers, Octet, Char, WChar       uint64
//	*Bitmask                                    uint64
//	floats                                      float64, which may be NaN or infinite
//	String                                      string: any bytes if it is Narrow, and otherwise UTF-8
//	*Enum                                       *Enumerator
//	Array, Sequence                             []Value
type Value any

// Ordinal returns a case label as a number. A uint64 keeps its bits.
func Ordinal(label Value) int64 {
	switch v := label.(type) {
	case bool:
		if v {
			return 1
		}
	case int64:
		return v
	case uint64:
		return int64(v)
	case *Enumerator:
		return int64(v.Value)
	}
	return 0
}

// FromInt returns n as a [Value] of type p, or an error if p cannot hold it.
func (p Primitive) FromInt(n *big.Int) (Value, error) {
	if p.IsFloat() {
		f, _ := n.Float64()
		return p.FromFloat(f)
	}
	lowest, highest := p.Range()
	switch {
	case n.IsInt64() && n.Int64() < lowest, n.IsUint64() && n.Uint64() > highest, !n.IsInt64() && !n.IsUint64():
		return nil, fmt.Errorf("%s is out of range for %s (%d to %d)", n, p, lowest, highest)
	case p == Bool:
		return n.Sign() != 0, nil
	case p.IsSigned():
		return n.Int64(), nil
	}
	return n.Uint64(), nil
}

// Range returns the least and the greatest value of a type that is no float.
func (p Primitive) Range() (lowest int64, highest uint64) {
	unused := 64 - 8*p.Size()
	switch {
	case p == Bool:
		return 0, 1
	case p.IsSigned():
		return math.MinInt64 >> unused, math.MaxInt64 >> unused
	}
	return 0, math.MaxUint64 >> unused
}

// FromFloat returns f as a [Value] of type p, or an error if p cannot hold it.
func (p Primitive) FromFloat(f float64) (Value, error) {
	switch {
	case !p.IsFloat():
		return nil, fmt.Errorf("%v is not an integer, as %s needs", f, p)
	case p == Float32 && math.IsInf(float64(float32(f)), 0) && !math.IsInf(f, 0):
		return nil, fmt.Errorf("%v is out of range for %s", f, p)
	}
	return f, nil
}

// Check returns an error if text, written in a schema, is no value of type s.
func (s String) Check(text string) error {
	if s.Charset != Narrow && !utf8.ValidString(text) {
		return errors.New("the wstring is not valid UTF-8: save the file in that encoding")
	}
	length := len(text)
	if s.Charset != Narrow {
		length = len(utf16.Encode([]rune(text)))
	}
	if s.Bound > 0 && length > s.Bound {
		return fmt.Errorf("a string of length %d does not fit %s", length, s)
	}
	return nil
}

// Elem returns the element type of an [Array] or a [Sequence], and nil for any other type.
func Elem(t Type) Type {
	switch t := Underlying(t).(type) {
	case Array:
		return t.Elem
	case Sequence:
		return t.Elem
	}
	return nil
}

// CheckLen returns an error if an [Array] or a [Sequence] cannot have n elements.
func CheckLen(t Type, n int) error {
	switch t := Underlying(t).(type) {
	case Array:
		if n != t.Len {
			return fmt.Errorf("%s needs exactly %d elements, not %d", t, t.Len, n)
		}
	case Sequence:
		if t.Bound > 0 && n > t.Bound {
			return fmt.Errorf("%s holds at most %d elements, not %d", t, t.Bound, n)
		}
	}
	return nil
}
