package cdr

import (
	"encoding/binary"
	"math"
)

// A LongDouble is IDL's 128-bit float, which Go lacks: IEEE 754's binary128, in little-endian order.
type LongDouble [16]byte

const (
	quadBias         = 16383
	quadMaxExponent  = 0x7fff
	quadHighFraction = 48 // bits of the fraction in the high word
	extraFraction    = 60 // bits of the fraction that a float64 lacks
	doubleFraction   = 52
)

// LongDoubleOf returns v exactly.
func LongDoubleOf(v float64) (q LongDouble) {
	var exponent, fraction uint64
	switch {
	case math.IsNaN(v) || math.IsInf(v, 0):
		exponent, fraction = quadMaxExponent, math.Float64bits(v)
	case v != 0:
		normal, power := math.Frexp(v)
		exponent, fraction = uint64(power-1+quadBias), math.Float64bits(normal)
	}
	fraction &= 1<<doubleFraction - 1
	sign := math.Float64bits(v) & (1 << 63)
	binary.LittleEndian.PutUint64(q[:8], fraction<<extraFraction)
	binary.LittleEndian.PutUint64(q[8:], sign|exponent<<quadHighFraction|fraction>>(64-extraFraction))
	return q
}

// Float64 returns q rounded to a float64.
func (q LongDouble) Float64() float64 {
	low, high := binary.LittleEndian.Uint64(q[:8]), binary.LittleEndian.Uint64(q[8:])
	exponent, fraction := int(high>>quadHighFraction&quadMaxExponent), high&(1<<quadHighFraction-1)
	if exponent == quadMaxExponent && fraction|low != 0 {
		return math.NaN()
	}
	// The top 64 bits of the significand, with the last set if any below is, round as the whole does.
	const spare = 63 - quadHighFraction
	significand := 1<<63 | fraction<<spare | low>>(64-spare) | min(low<<spare, 1)
	return math.Copysign(math.Ldexp(float64(significand), exponent-quadBias-63), float64(int64(high)))
}
