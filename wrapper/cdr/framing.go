package cdr

import "encoding/binary"

// XCDR2 starts each member of a mutable type with a word that holds a flag, a length code and an id.
const (
	mustUnderstandFlag = 1 << 31
	lengthCodeShift    = 28
	memberIDMask       = 1<<lengthCodeShift - 1

	// Codes 0 to 3 are lengths of 1, 2, 4 and 8. With the rest, a count follows. From code 5 on
	// that count is also the member's own first word.
	lengthFollows = 4
	countsBytes   = 5
	countsWords   = 6
	countsLongs   = 7
)

// XCDR1 starts optional members, and those of mutable types, with a 16-bit id and a 16-bit length.
const (
	parameterVendorFlag         = 0x8000
	parameterMustUnderstandFlag = 0x4000
	parameterIDMask             = 0x3fff

	parameterExtended = 0x3f01 // a 32-bit id and length follow
	parameterListEnd  = 0x3f02
	parameterIgnore   = 0x3f03

	extendedHeaderSize = 8
)

// A Mark is where a length is to be filled in. The zero Mark is nowhere.
type Mark int

// BeginDelimited starts what XCDR2 puts a length before: an appendable or mutable type, or a
// collection of anything but primitives. In XCDR1 it does nothing. Pass the result to [Encoder.End].
func (e *Encoder) BeginDelimited() Mark {
	if !e.xcdr2 {
		return 0
	}
	e.Uint32(0)
	return Mark(len(e.buf))
}

// BeginMember is [Encoder.BeginField] for XCDR2 alone, and fails in XCDR1. Pass the result to [Encoder.End].
func (e *Encoder) BeginMember(id uint32, mustUnderstand bool, width int) Mark {
	e.requireXCDR2()
	header := id & memberIDMask
	if mustUnderstand {
		header |= mustUnderstandFlag
	}
	for code := range uint32(lengthFollows) {
		if width == 1<<code {
			e.Uint32(header | code<<lengthCodeShift)
			return 0
		}
	}
	e.Uint32(header | lengthFollows<<lengthCodeShift)
	return e.BeginDelimited()
}

// End fills in the length of what was begun at the mark.
func (e *Encoder) End(start Mark) {
	if start != 0 {
		binary.NativeEndian.PutUint32(e.buf[start-4:], uint32(len(e.buf)-int(start)))
	}
}

// Optional is [Encoder.BeginOptional] for XCDR2 alone, and fails in XCDR1. If it returns true, write
// the value next.
func (e *Encoder) Optional(present bool) bool {
	e.requireXCDR2()
	e.Bool(present)
	return present
}

// A Scope is a stretch of a sample with a known end, which reading does not pass.
type Scope struct {
	outerEnd    int // 0 if the stretch has no length of its own, since a length takes bytes
	outerOrigin int
	wholeSample bool
}

// limit opens a scope on the next size bytes.
func (d *Decoder) limit(size uint64) Scope {
	if !d.holds(size) {
		return Scope{}
	}
	outer := Scope{outerEnd: len(d.buf), outerOrigin: d.origin}
	d.buf = d.buf[:d.pos+int(size)]
	return outer
}

// BeginDelimited starts an appendable type, or a collection of anything but primitives. Pass the
// result to [Decoder.End].
func (d *Decoder) BeginDelimited() Scope {
	if !d.xcdr2() {
		return Scope{}
	}
	return d.limit(uint64(d.Uint32()))
}

// BeginAppendable is [Decoder.BeginDelimited] for a struct whose members are read with
// [Decoder.More].
func (d *Decoder) BeginAppendable() Scope {
	s := d.BeginDelimited()
	// Only the outermost struct takes the format, since those within it may start at the same byte.
	s.wholeSample, d.format = d.format == XCDR2Appendable, XCDR1
	return s
}

// More reports whether an appendable struct has its next member, which takes at least minSize
// bytes. If not, the writer has an older version, and the remaining members keep their defaults.
func (d *Decoder) More(s Scope, minSize int) bool {
	remaining := len(d.buf) - d.pos
	if d.xcdr2() {
		return remaining > 0 || minSize == 0
	}
	// XCDR1 has no lengths, so only the sample's end tells, and up to 3 bytes there may be uncounted padding.
	return !s.wholeSample || remaining >= min(minSize, 4)
}

// End skips what is left of a scope, such as the members that a newer version has added.
func (d *Decoder) End(s Scope) {
	if s.outerEnd != 0 {
		d.pos, d.buf, d.origin = len(d.buf), d.buf[:s.outerEnd], s.outerOrigin
	}
}

// BeginOptional starts an optional member of a type that is not mutable. If the member is present,
// read it and then pass the scope to [Decoder.End].
func (d *Decoder) BeginOptional() (s Scope, present bool) {
	if d.xcdr2() {
		return Scope{}, d.Bool()
	}
	if _, _, size := d.parameterHeader(); size > 0 {
		return d.beginParameter(size), d.fault == nil
	}
	return Scope{}, false
}

func (d *Decoder) parameterHeader() (kind uint16, id uint32, size uint64) {
	d.next(4, 0)
	kind, size = d.Uint16(), uint64(d.Uint16())
	if kind&parameterIDMask == parameterExtended {
		return kind, d.Uint32() & memberIDMask, uint64(d.Uint32())
	}
	return kind, uint32(kind & parameterIDMask), size
}

func (d *Decoder) beginParameter(size uint64) Scope {
	s := d.limit(size)
	d.origin = d.pos
	return s
}

// Members is a place in the members of a mutable type, which come in any order:
//
//	for members := d.BeginMembers(); d.NextMember(&members); {
//		switch members.ID {
//		case 1:
//			...
//		default:
//			d.SkipMember(&members)
//		}
//	}
type Members struct {
	ID uint32 // of the member that is next to be read

	mustUnderstand bool
	all, current   Scope
}

// BeginMembers starts a mutable type.
func (d *Decoder) BeginMembers() Members { return Members{all: d.BeginDelimited()} }

// NextMember moves to the next member. It returns false after a fault, or after the last member,
// where it ends the type.
func (d *Decoder) NextMember(m *Members) bool {
	d.End(m.current)
	m.current = Scope{}
	switch {
	case d.fault != nil:
		return false
	case !d.xcdr2():
		return d.nextParameter(m)
	case d.aligned(4) >= len(d.buf):
		d.End(m.all)
		return false
	}
	header := d.Uint32()
	m.ID, m.mustUnderstand = header&memberIDMask, header&mustUnderstandFlag != 0
	m.current = d.limit(d.memberSize(header >> lengthCodeShift & 7))
	return d.fault == nil
}

func (d *Decoder) memberSize(code uint32) uint64 {
	if code < lengthFollows {
		return 1 << code
	}
	start := d.pos
	count := uint64(d.Uint32())
	if code == lengthFollows {
		return count
	}
	d.pos = start
	return 4 + count*[...]uint64{countsBytes: 1, countsWords: 4, countsLongs: 8}[code]
}

func (d *Decoder) nextParameter(m *Members) bool {
	for {
		kind, id, size := d.parameterHeader()
		if d.fault != nil || kind&parameterIDMask == parameterListEnd {
			return false
		}
		s := d.beginParameter(size)
		if kind&parameterVendorFlag != 0 || kind&parameterIDMask == parameterIgnore {
			d.End(s)
			continue
		}
		// An extended header always has the flag, which there is about the header itself.
		m.mustUnderstand = kind&parameterMustUnderstandFlag != 0 && kind&parameterIDMask != parameterExtended
		m.ID, m.current = id, s
		return d.fault == nil
	}
}

// SkipMember passes over a member that the type does not have. It fails if the writer said that
// the member must be understood.
func (d *Decoder) SkipMember(m *Members) {
	if m.mustUnderstand {
		d.failf(ErrValue, "the writer requires member %d, which this version of the type lacks", m.ID)
	}
}
