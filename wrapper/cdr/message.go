package cdr

import "reflect"

// GeneratedV1 is mentioned by every generated file, so that one made for another version of this
// package does not compile. Run "ddsbus gen" again if that happens.
const GeneratedV1 = true

// TypeInfo is what endpoints tell each other about their type.
type TypeInfo struct {
	// Name is the DDS type name, such as "std_msgs::msg::dds_::String_". That of a plain struct is
	// its Go name without the package.
	Name string
	// Layout is a short fingerprint that is equal for generated, plain and dynamic types that encode
	// alike. Names and bounds do not count. It is "" for a type that may evolve.
	Layout string
	// Hash is the "RIHS01_..." hash of a ROS 2 type, and "" for any other.
	Hash string
	// Schema is self-contained IDL from which package dynamic rebuilds the type.
	Schema string
	// Keyed is set if the type has a key.
	Keyed bool
	// XCDR2 is set if the type's own format is XCDR2, which Append then writes.
	XCDR2 bool
}

// A Class says how the samples of a type vary in size.
type Class uint8

// The classes of types.
const (
	Unbounded Class = iota // samples have no largest size below 2 GiB
	Bounded                // samples vary, up to a largest size
	Plain                  // only numbers, arrays and final structs: all samples have one size
)

// String returns the class's name in lower case.
func (c Class) String() string { return [...]string{"unbounded", "bounded", "plain"}[c] }

// A Type describes a generated struct or union. Do not change it.
type Type struct {
	TypeInfo       // what endpoints advertise of it
	Class    Class // how its samples vary in size
	MaxSize  int   // of a sample, with its header; 0 if the class is Unbounded
	// AlsoXCDR1 is set if XCDR2 is, and WriteCDR works in XCDR1 too.
	AlsoXCDR1 bool
}

func (t *Type) lacksXCDR1() bool { return t.XCDR2 && !t.AlsoXCDR1 }

// A Message is a pointer to a struct or union that "ddsbus gen" made.
type Message interface {
	// CDRType describes the message's type. The receiver may be nil.
	CDRType() *Type
	// AppendCDR appends a sample to dst: the encapsulation header and the body, with no trailing
	// padding. It allocates only to grow dst and to sort a large map. On error it returns dst as it was.
	AppendCDR(dst []byte) ([]byte, error)
	// DecodeCDR sets the whole message from a sample, and ignores any bytes after the value. The
	// message then shares no memory with the sample. On error it holds no particular value.
	DecodeCDR(sample []byte) error
	// SizeCDR returns the number of bytes that AppendCDR would append, or 0 if it would fail.
	SizeCDR() int
	// WriteCDR writes the message as part of a sample.
	WriteCDR(e *Encoder)
	// ReadCDR reads the message from part of a sample.
	ReadCDR(d *Decoder)
}

// generatedType returns the description of t, or nil if t is not a generated type.
func generatedType(t reflect.Type) *Type {
	if t.Kind() != reflect.Struct {
		return nil
	}
	// A struct that embeds a generated type has its methods, but they miss the other fields.
	for f := range t.Fields() {
		if f.Anonymous {
			return nil
		}
	}
	if m, ok := reflect.Zero(reflect.PointerTo(t)).Interface().(Message); ok {
		return m.CDRType()
	}
	return nil
}
