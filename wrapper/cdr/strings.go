package cdr

import (
	"encoding/binary"
	"math/bits"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// String writes a string of at most bound bytes. A bound of 0 is none.
func (e *Encoder) String(s string, bound int) {
	if !fits(uint64(len(s)), bound) {
		e.exceeded(uint64(len(s)), bound)
	} else if b := e.next(4, 4+len(s)+1); b != nil {
		binary.NativeEndian.PutUint32(b, uint32(len(s))+1)
		b[4+copy(b[4:], s)] = 0
	}
}

// String reads a string of at most bound bytes. A bound of 0 is none.
func (d *Decoder) String(bound int) string {
	start := d.aligned(4) + 4
	if start <= len(d.buf) {
		size, rest := binary.NativeEndian.Uint32(d.buf[start-4:]), d.buf[start:]
		if d.swapped {
			size = bits.ReverseBytes32(size)
		}
		if length := uint64(size) - 1; length < uint64(len(rest)) && fits(length, bound) && rest[length] == 0 {
			d.pos = start + int(size)
			return intern(rest[:length])
		}
	}
	// Some writers give an empty string no terminator. All else that comes here is a fault.
	if size := uint64(d.Uint32()); size > 0 && d.holds(size) && d.within(size-1, bound) {
		d.failf(ErrValue, "the string has no terminator")
	}
	return ""
}

// A wideForm is one of the two encodings of a wstring. Neither has a terminator.
type wideForm struct {
	unitSize     int // the bytes that each UTF-16 unit takes
	countPerUnit int // what each unit adds to the length that comes first
}

var (
	xtypesWide = wideForm{unitSize: 2, countPerUnit: 2}
	rosWide    = wideForm{unitSize: 4, countPerUnit: 1}
)

// WString writes IDL's wstring, of at most bound UTF-16 units. It fails if s is not UTF-8.
func (e *Encoder) WString(s string, bound int) { e.wide(s, bound, xtypesWide) }

// ROSWString is like [Encoder.WString], in ROS 2's form of four bytes a unit.
func (e *Encoder) ROSWString(s string, bound int) { e.wide(s, bound, rosWide) }

func (e *Encoder) wide(s string, bound int, form wideForm) {
	if !utf8.ValidString(s) {
		e.failf(ErrValue, "a wstring must be valid UTF-8")
		return
	}
	units := 0
	for _, r := range s {
		units += utf16.RuneLen(r)
	}
	if !e.within(uint64(units), bound) {
		return
	}
	e.Uint32(uint32(units * form.countPerUnit))
	var pair [2]uint16
	for _, r := range s {
		for _, unit := range utf16.AppendRune(pair[:0], r) {
			e.Uint(form.unitSize, uint64(unit))
		}
	}
}

// WString reads IDL's wstring, of at most bound UTF-16 units. It fails on text that is not UTF-16.
func (d *Decoder) WString(bound int) string { return d.wide(bound, xtypesWide) }

// ROSWString is like [Decoder.WString], in ROS 2's form of four bytes a unit.
func (d *Decoder) ROSWString(bound int) string { return d.wide(bound, rosWide) }

func (d *Decoder) wide(bound int, form wideForm) string {
	count := uint64(d.Uint32())
	units := count / uint64(form.countPerUnit)
	if count%uint64(form.countPerUnit) != 0 {
		d.failf(ErrValue, "a wstring cannot be %d bytes long", count)
		return ""
	}
	if !d.holds(units*uint64(form.unitSize)) || !d.within(units, bound) {
		return ""
	}
	text := make([]byte, 0, units)
	for ; units > 0; units-- {
		r := rune(d.Uint(form.unitSize))
		if utf16.IsSurrogate(r) && units > 1 {
			if whole := utf16.DecodeRune(r, rune(d.Uint(form.unitSize))); whole != unicode.ReplacementChar {
				r = whole
			}
			units--
		}
		if !utf8.ValidRune(r) {
			d.failf(ErrValue, "the wstring has %#x, which is not UTF-16", uint32(r))
			return ""
		}
		text = utf8.AppendRune(text, r)
	}
	return string(text)
}
