package layout

import (
	"math"
	"slices"

	"github.com/ddsbus/ddsbus/internal/schema"
)

const (
	encapsulationSize = 4
	lengthSize        = 4
	keyHashSize       = 16
	unbounded         = math.MaxInt32
)

// MaxSize returns the size of the largest sample of root, with its encapsulation header. It returns
// false if there is no limit below 2 GiB.
func MaxSize(root schema.Type) (int, bool) {
	size := encapsulationSize + newMeasurer(NeedsXCDR2(root)).of(root)[0]
	if size >= unbounded {
		return 0, false
	}
	return int(size), true
}

// IsPlain reports whether root is made of numbers, arrays and final structs alone, so that all its
// samples have one size and one shape.
func IsPlain(root schema.Type) bool {
	for _, d := range schema.Reachable(root) {
		switch d := d.(type) {
		case *schema.Union:
			return false
		case *schema.Struct:
			if d.Extensibility != schema.Final || slices.ContainsFunc(d.Fields, varies) {
				return false
			}
		}
	}
	return true
}

func varies(f *schema.Field) bool {
	t := f.Type
	if array, ok := schema.Underlying(t).(schema.Array); ok {
		t, _ = Flatten(array)
	}
	_, named := schema.Underlying(t).(schema.Declaration)
	return f.Optional || f.External || !named && Width(t) == 0
}

// KeyFits reports whether every key of root, a keyed struct or union, fits in a key hash as it is,
// without MD5.
func KeyFits(root schema.Type) bool { return MaxKeySize(root) <= keyHashSize }

// KeyFitsInXCDR1 is KeyFits for the key hash that Fast DDS 2 computes, which is aligned as XCDR1.
func KeyFitsInXCDR1(root schema.Type) bool { return measureKey(root, false) <= keyHashSize }

// MaxKeySize returns the size in bytes of the largest serialized key of root, a keyed struct or union,
// up to math.MaxInt32. A key is aligned as XCDR2, whatever its samples are in (XTypes 1.3, 7.6.8).
func MaxKeySize(root schema.Type) int { return measureKey(root, true) }

func measureKey(root schema.Type, xcdr2 bool) int {
	m := newMeasurer(xcdr2)
	if s, ok := root.(*schema.Struct); ok {
		return int(m.ofKeyParts(s.Keys())[0])
	}
	return int(m.ofKey(root)[0])
}

// An extent is the most bytes that something takes, padding included, by its offset modulo 8.
// Starting later never ends sooner, so the largest parts make the largest whole.
type extent [8]int64

func fixed(align int, size int64) (e extent) {
	for offset := range e {
		e[offset] = min(int64(-offset&(align-1))+size, unbounded)
	}
	return e
}

func (e extent) then(next extent) extent {
	for offset, size := range e {
		e[offset] = min(size+next[(int64(offset)+size)%8], unbounded)
	}
	return e
}

func (e extent) or(other extent) extent {
	for offset := range e {
		e[offset] = max(e[offset], other[offset])
	}
	return e
}

func (e extent) times(n int) extent { return repeat(e, n, extent{}, extent.then) }

var (
	lengthExtent = fixed(lengthSize, lengthSize)
	endless      = fixed(1, unbounded)
)

// counted returns the extent of a length and then up to bound elements.
func counted(elem extent, bound int) extent {
	if bound == 0 {
		return endless
	}
	return lengthExtent.then(elem.times(bound))
}

type measurer struct {
	xcdr2 bool
	known map[schema.Type]extent
}

func newMeasurer(xcdr2 bool) measurer {
	return measurer{xcdr2: xcdr2, known: map[schema.Type]extent{}}
}

func (m measurer) of(t schema.Type) extent {
	t = schema.Underlying(t)
	if e, ok := m.known[t]; ok {
		return e
	}
	m.known[t] = endless // what t is if it contains itself
	e := m.contents(t)
	if m.xcdr2 && (Delimited(t) || Extensibility(t) != schema.Final) {
		e = lengthExtent.then(e)
	}
	m.known[t] = e
	return e
}

func (m measurer) contents(t schema.Type) extent {
	switch t := t.(type) {
	case schema.String:
		return stringExtent(t)
	case schema.Array:
		elem, count := Flatten(t)
		return m.of(elem).times(count)
	case schema.Sequence:
		return counted(m.of(t.Elem), t.Bound)
	case schema.Map:
		return counted(m.of(t.Key).then(m.of(t.Elem)), t.Bound)
	case *schema.Struct:
		var all extent
		if t.Placeholder {
			all = fixed(1, 1)
		}
		for _, f := range t.AllFields() {
			all = all.then(m.member(f, t.Extensibility))
		}
		return all
	case *schema.Union:
		var largest extent
		for _, c := range t.Cases {
			largest = largest.or(m.member(&c.Field, t.Extensibility))
		}
		return m.member(&schema.Field{Type: t.Discriminator}, t.Extensibility).then(largest)
	}
	width, maxAlign := Width(t), 8
	if m.xcdr2 {
		maxAlign = 4
	}
	return fixed(min(width, maxAlign), int64(width))
}

func stringExtent(s schema.String) extent {
	switch s.Charset {
	case schema.Wide:
		return counted(fixed(2, 2), s.Bound)
	case schema.ROSWide:
		return counted(fixed(4, 4), s.Bound)
	default:
		return counted(fixed(1, 1), s.Bound).then(fixed(1, 1))
	}
}

func (m measurer) member(f *schema.Field, of schema.Extensibility) extent {
	var header extent
	switch width := Width(f.Type); {
	case of == schema.Mutable && width > 0 && width <= 8:
		header = lengthExtent
	case of == schema.Mutable:
		header = lengthExtent.times(2)
	case f.Optional:
		header = fixed(1, 1)
	}
	return header.then(m.of(f.Type))
}

// ofKey measures part of a key, which has no framing.
func (m measurer) ofKey(t schema.Type) extent {
	switch t := schema.Underlying(t).(type) {
	case schema.Array:
		return m.ofKey(t.Elem).times(t.Len)
	case schema.Sequence:
		return counted(m.ofKey(t.Elem), t.Bound)
	case schema.Map:
		return counted(m.ofKey(t.Key).then(m.ofKey(t.Elem)), t.Bound)
	case *schema.Struct:
		return m.ofKeyParts(ElementKeys(t))
	case *schema.Union:
		var largest extent
		for _, c := range t.KeyCases() {
			largest = largest.or(m.ofKey(c.Type))
		}
		return m.of(t.Discriminator).then(largest)
	default:
		return m.of(t)
	}
}

func (m measurer) ofKeyParts(paths []schema.KeyPath) extent {
	var all extent
	for _, path := range paths {
		all = all.then(m.ofKey(path[len(path)-1].Type))
	}
	return all
}

// ElementKeys returns the parts of s that count when a collection or union that holds s is part of a key:
// its own key, or else all its fields.
func ElementKeys(s *schema.Struct) []schema.KeyPath {
	holder := schema.Struct{Fields: []*schema.Field{{Type: s, Key: true}}}
	paths := holder.Keys()
	for i := range paths {
		paths[i] = paths[i][1:]
	}
	return paths
}
