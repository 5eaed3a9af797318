package mpack

import (
	"math"
	"reflect"
	"strconv"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// An encodedInteger is a value from -1<<63 to 1<<64 - 1.
type encodedInteger struct {
	bits     uint64 // two's complement
	negative bool
}

// newEncodedInteger takes the first byte of an integer, and the n that ReadHead returns for it.
func newEncodedInteger(code byte, n uint64) encodedInteger {
	return encodedInteger{n, int64(n) < 0 && code != msgpcode.Uint64}
}

// fits reports whether an integer type of that kind and size in bytes can hold i.
func (i encodedInteger) fits(kind reflect.Kind, size uintptr) bool {
	if kind >= reflect.Uint {
		return !i.negative && i.bits>>(8*size) == 0
	}
	if i.negative {
		return ^i.bits>>(8*size-1) == 0
	}
	return i.bits>>(8*size-1) == 0
}

// convertInteger is needed because C++ writes a float that has no fraction as an integer.
func convertInteger[F float32 | float64](i encodedInteger) F {
	if i.negative {
		return F(int64(i.bits))
	}
	return F(i.bits)
}

func (i encodedInteger) String() string {
	if i.negative {
		return strconv.FormatInt(int64(i.bits), 10)
	}
	return strconv.FormatUint(i.bits, 10)
}

// narrowFloat rounds a float64, given as its bits. ok is false if a finite value would become infinite.
func narrowFloat(bits uint64) (_ float32, ok bool) {
	wide := math.Float64frombits(bits)
	narrow := float32(wide)
	return narrow, math.IsInf(wide, 0) || !math.IsInf(float64(narrow), 0)
}
