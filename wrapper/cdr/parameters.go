package cdr

import (
	"encoding/binary"
	"math"
	"slices"
)

// This file writes optional members, and the members of mutable types, in either version. XCDR1 puts
// each in a parameter, within which alignment counts from the parameter's start.

// BeginField starts a member of a mutable type; leave out an optional one that is absent. The width is
// that of a primitive, enum or bitmask, and otherwise 0. Keys must be understood. Pass the result to
// [Encoder.EndField].
func (e *Encoder) BeginField(id uint32, mustUnderstand bool, width int) Mark {
	if e.xcdr2 {
		return e.BeginMember(id, mustUnderstand, width)
	}
	return e.beginParameter(id, mustUnderstand)
}

// BeginOptional starts an optional member of a type that is not mutable, and returns present. If that
// is true, write the value and then pass the mark to [Encoder.EndField].
func (e *Encoder) BeginOptional(id uint32, present bool) (Mark, bool) {
	if e.xcdr2 {
		e.Bool(present)
		return 0, present
	}
	start := e.beginParameter(id, false)
	if !present {
		e.endParameter(start)
	}
	return start, present
}

// EndField ends the member that [Encoder.BeginField] or [Encoder.BeginOptional] has started.
func (e *Encoder) EndField(start Mark) {
	if e.xcdr2 {
		e.End(start)
	} else {
		e.endParameter(start)
	}
}

// EndMutable ends a mutable type, which [Encoder.BeginDelimited] has started.
func (e *Encoder) EndMutable(start Mark) {
	if e.xcdr2 {
		e.End(start)
	} else {
		e.writeParameterHeader(parameterListEnd|parameterMustUnderstandFlag, 0)
	}
}

// requireXCDR2 fails in XCDR1, whose parameters need more than the caller has been given.
func (e *Encoder) requireXCDR2() {
	if !e.xcdr2 {
		e.failf(ErrUnsupported, "%v", errGeneratedWithoutXCDR1)
	}
}

func (e *Encoder) writeParameterHeader(kind, size uint16) {
	e.next(4, 0)
	e.Uint16(kind)
	e.Uint16(size)
}

// The mark of a parameter is the offset of its value, times 4, plus these flags.
const (
	markMovedOrigin = 1 << iota
	markExtended
	markShift = iota
)

func (e *Encoder) beginParameter(id uint32, mustUnderstand bool) (mark Mark) {
	switch {
	case e.measuring:
		e.failf(ErrUnsupported, "XCDR1 parameters cannot be measured")
		return 0
	case id >= parameterExtended-1:
		// Fast CDR 2 takes a flag beside a 32-bit id for a part of the id.
		e.writeParameterHeader(parameterExtended|parameterMustUnderstandFlag, extendedHeaderSize)
		e.Uint32(id)
		e.Uint32(0)
		mark = markExtended
	case mustUnderstand:
		e.writeParameterHeader(uint16(id)|parameterMustUnderstandFlag, 0)
	default:
		e.writeParameterHeader(uint16(id), 0)
	}
	if (len(e.buf)-e.origin)%8 != 0 {
		e.origin, mark = e.origin+4, mark|markMovedOrigin
	}
	return mark | Mark(len(e.buf))<<markShift
}

func (e *Encoder) endParameter(mark Mark) {
	if mark&markMovedOrigin != 0 {
		e.origin -= 4
	}
	order, start := binary.NativeEndian, int(mark>>markShift)
	switch size := len(e.buf) - start; {
	case e.fault != nil:
	case mark&markExtended != 0:
		order.PutUint32(e.buf[start-4:], uint32(size))
	case size <= math.MaxUint16:
		order.PutUint16(e.buf[start-2:], uint16(size))
	default: // the header grows by 8 bytes, which changes no alignment
		var extension [extendedHeaderSize]byte
		order.PutUint32(extension[:], uint32(order.Uint16(e.buf[start-4:])&parameterIDMask))
		order.PutUint32(extension[4:], uint32(size))
		order.PutUint16(e.buf[start-4:], parameterExtended|parameterMustUnderstandFlag)
		order.PutUint16(e.buf[start-2:], extendedHeaderSize)
		e.buf = slices.Insert(e.buf, start, extension[:]...)
	}
}
