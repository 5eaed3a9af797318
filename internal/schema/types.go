package schema

import "fmt"

// A Type is a [Primitive], [String], [Array], [Sequence], [Map], *[Enum], *[Bitmask], *[Struct],
// *[Union] or *[Typedef]. Types are comparable, and named ones compare by identity.
type Type interface {
	// String spells the type for people to read, such as "sequence<int32, 3>".
	String() string
	isType()
}

// A Primitive is a number, a character or a boolean.
type Primitive uint8

// The primitive types.
const (
	Bool  Primitive = iota + 1
	Octet           // IDL's octet, ROS 2's byte
	Char            // IDL's 8-bit char; the char of a .msg file is Uint8
	WChar           // one UTF-16 unit
	Int8
	Uint8
	Int16
	Uint16
	Int32
	Uint32
	Int64
	Uint64
	Float32
	Float64
	LongDouble // 16 bytes
)

var primitives = [...]struct {
	name string
	size int
}{
	Bool: {"boolean", 1}, Octet: {"octet", 1}, Char: {"char", 1}, WChar: {"wchar", 2},
	Int8: {"int8", 1}, Uint8: {"uint8", 1}, Int16: {"int16", 2}, Uint16: {"uint16", 2},
	Int32: {"int32", 4}, Uint32: {"uint32", 4}, Int64: {"int64", 8}, Uint64: {"uint64", 8},
	Float32: {"float", 4}, Float64: {"double", 8}, LongDouble: {"long double", 16},
}

// String returns the type's name in IDL 4.
func (p Primitive) String() string { return primitives[p].name }

// Size returns the type's width in bytes.
func (p Primitive) Size() int { return primitives[p].size }

// IsSigned reports whether p is a signed integer.
func (p Primitive) IsSigned() bool { return p == Int8 || p == Int16 || p == Int32 || p == Int64 }

// IsFloat reports whether p is a floating-point number.
func (p Primitive) IsFloat() bool { return p >= Float32 }

// A Charset says how a [String] is encoded.
type Charset uint8

// The encodings of strings.
const (
	Narrow  Charset = iota // string: bytes, with a terminator
	Wide                   // IDL's wstring: UTF-16, two bytes a unit
	ROSWide                // ROS 2's wstring: UTF-16, four bytes a unit
)

// A String is a string or a wstring.
type String struct {
	Charset Charset
	Bound   int // in bytes or UTF-16 units; 0 is unbounded
}

func (s String) String() string {
	name := "string"
	if s.Charset != Narrow {
		name = "wstring"
	}
	if s.Bound > 0 {
		return fmt.Sprintf("%s<%d>", name, s.Bound)
	}
	return name
}

// An Array has a fixed number of elements. IDL's long a[2][3] is an Array of 2 whose Elem is an
// Array of 3.
type Array struct {
	Elem Type
	Len  int // at least 1
}

func (a Array) String() string {
	elem, dimensions := Type(a), ""
	for inner, ok := a, true; ok; inner, ok = elem.(Array) {
		elem, dimensions = inner.Elem, fmt.Sprintf("%s[%d]", dimensions, inner.Len)
	}
	return elem.String() + dimensions
}

// A Sequence has a varying number of elements.
type Sequence struct {
	Elem  Type
	Bound int // 0 is unbounded
}

func (s Sequence) String() string {
	if s.Bound > 0 {
		return fmt.Sprintf("sequence<%s, %d>", s.Elem, s.Bound)
	}
	return fmt.Sprintf("sequence<%s>", s.Elem)
}

// A Map is IDL 4's map. Its key is a primitive that is no float, a string, an enum or a bitmask,
// or a typedef of one.
type Map struct {
	Key, Elem Type
	Bound     int // 0 is unbounded
}

func (m Map) String() string {
	if m.Bound > 0 {
		return fmt.Sprintf("map<%s, %s, %d>", m.Key, m.Elem, m.Bound)
	}
	return fmt.Sprintf("map<%s, %s>", m.Key, m.Elem)
}

// A Typedef gives another name to a type.
type Typedef struct {
	Decl
	Type Type
}

func (t *Typedef) String() string { return t.ScopedName() }

// Underlying returns t without the typedefs around it.
func Underlying(t Type) Type {
	for {
		alias, ok := t.(*Typedef)
		if !ok {
			return t
		}
		t = alias.Type
	}
}

// An Enum is an enumeration.
type Enum struct {
	Decl
	BitBound    int           // 1 to 32, and 32 unless @bit_bound says otherwise
	Enumerators []*Enumerator // at least one; their values differ
	Default     *Enumerator   // the @default_literal, or else the first; its value need not be 0
}

func (e *Enum) String() string { return e.ScopedName() }

// Carrier returns the integer type that holds the enum's values. It is as wide as they are on the
// wire, and signed unless one of them needs the sign bit.
func (e *Enum) Carrier() Primitive {
	signed, unsigned := Int8, Uint8
	switch {
	case e.BitBound > 16:
		return Int32
	case e.BitBound > 8:
		signed, unsigned = Int16, Uint16
	}
	_, highest := signed.Range()
	for _, enumerator := range e.Enumerators {
		if enumerator.Value > int32(highest) {
			return unsigned
		}
	}
	return signed
}

// ByValue returns the enumerator that has the value, or nil.
func (e *Enum) ByValue(value int64) *Enumerator {
	for _, enumerator := range e.Enumerators {
		if int64(enumerator.Value) == value {
			return enumerator
		}
	}
	return nil
}

// An Enumerator is one value of an [Enum].
type Enumerator struct {
	Name, Doc string
	Value     int32
}

// A Bitmask is a set of flags.
type Bitmask struct {
	Decl
	BitBound int // 1 to 64, and 32 unless @bit_bound says otherwise
	Flags    []*Flag
}

func (b *Bitmask) String() string { return b.ScopedName() }

// A Flag is one bit of a [Bitmask].
type Flag struct {
	Name, Doc string
	Position  int
}

func (Primitive) isType() {}
func (String) isType()    {}
func (Array) isType()     {}
func (Sequence) isType()  {}
func (Map) isType()       {}
func (*Typedef) isType()  {}
func (*Enum) isType()     {}
func (*Bitmask) isType()  {}
func (*Struct) isType()   {}
func (*Union) isType()    {}
