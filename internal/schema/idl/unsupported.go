package idl

import "github.com/ddsbus/ddsbus/internal/schema"

// An unsupportedType is a type that DDS cannot carry, such as an interface, or a typedef that holds
// one. Files declare those beside their data types, so only a member of such a type is an error.
type unsupportedType struct {
	schema.Type // nil; it makes this a schema.Type
	name        string
	cause       string     // such as "Listener is an interface"
	pos         schema.Pos // of the use
}

func (u unsupportedType) String() string { return u.name }

// findUnsupported returns t, or the element of t, that DDS cannot carry.
func findUnsupported(t schema.Type) (_ unsupportedType, found bool) {
	switch t := t.(type) {
	case unsupportedType:
		return t, true
	case schema.Array:
		return findUnsupported(t.Elem)
	case schema.Sequence:
		return findUnsupported(t.Elem)
	case schema.Map:
		return findUnsupported(t.Elem)
	}
	return unsupportedType{}, false
}

func checkSupported(t schema.Type) {
	if u, found := findUnsupported(t); found {
		fail(u.pos, "the type %s is not supported: %s, which DDS cannot carry", u.name, u.cause)
	}
}

// declareUnsupported reads the name of an interface or a native type, and returns it.
func (p *fileParser) declareUnsupported(kind string) string {
	name := p.name()
	p.scope.bind(name, unsupportedType{cause: name + " is " + kind})
	return name
}
