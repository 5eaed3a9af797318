// Package layout works out how the types of a schema lie on the wire: their widths, sizes, framing
// and fingerprint. The plain-struct codec, the Go emitter and the dynamic codec all plan from it.
package layout

import (
	"slices"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// Scalar returns the primitive that carries a primitive, an enum or a bitmask, and false for every
// other type.
func Scalar(t schema.Type) (schema.Primitive, bool) {
	switch t := schema.Underlying(t).(type) {
	case schema.Primitive:
		return t, true
	case *schema.Enum:
		return narrowest(t.BitBound, schema.Int8, schema.Int16, schema.Int32), true
	case *schema.Bitmask:
		return narrowest(t.BitBound, schema.Uint8, schema.Uint16, schema.Uint32, schema.Uint64), true
	}
	return 0, false
}

func narrowest(bits int, ascending ...schema.Primitive) schema.Primitive {
	return ascending[slices.IndexFunc(ascending, func(p schema.Primitive) bool { return bits <= 8*p.Size() })]
}

// Width returns the size of a primitive, an enum or a bitmask, and 0 for every other type.
func Width(t schema.Type) int {
	if p, ok := Scalar(t); ok {
		return p.Size()
	}
	return 0
}

// Delimited reports whether XCDR2 puts a length before t, an array, sequence or map. It does unless
// the elements are primitives, which to Cyclone DDS 0.10 enums and bitmasks are not. An array of
// arrays has one length, before the outermost.
func Delimited(t schema.Type) bool {
	var elem schema.Type
	switch t := schema.Underlying(t).(type) {
	case schema.Array:
		elem, _ = Flatten(t)
	case schema.Sequence:
		elem = t.Elem
	case schema.Map:
		elem = t.Elem
	default:
		return false
	}
	_, primitive := schema.Underlying(elem).(schema.Primitive)
	return !primitive
}

// Flatten returns the element type below all of an array's dimensions, and how many there are.
func Flatten(a schema.Array) (elem schema.Type, count int) {
	if inner, ok := schema.Underlying(a.Elem).(schema.Array); ok {
		elem, count = Flatten(inner)
		return elem, count * a.Len
	}
	return a.Elem, a.Len
}

// Extensibility returns that of a struct or union, and Final for every other type.
func Extensibility(t schema.Type) schema.Extensibility {
	switch t := schema.Underlying(t).(type) {
	case *schema.Struct:
		return t.Extensibility
	case *schema.Union:
		return t.Extensibility
	}
	return schema.Final
}

// NeedsXCDR2 reports whether the own format of root is XCDR2. As with Cyclone DDS, it is if any part
// is optional or may evolve, or if root allows nothing else.
func NeedsXCDR2(root schema.Type) bool {
	return isOnlyXCDR2(root) || slices.ContainsFunc(schema.Reachable(root), func(d schema.Declaration) bool {
		switch d := d.(type) {
		case *schema.Struct:
			return d.Extensibility != schema.Final || slices.ContainsFunc(d.Fields, isOptional)
		case *schema.Union:
			return d.Extensibility != schema.Final
		}
		return false
	})
}

// GetFormat returns the own cdr.Format of root.
func GetFormat(root schema.Type) uint8 {
	if !NeedsXCDR2(root) {
		return 0x00
	}
	return [...]uint8{schema.Final: 0x06, schema.Appendable: 0x08, schema.Mutable: 0x0a}[Extensibility(root)]
}

func isOptional(f *schema.Field) bool { return f.Optional }

// Recursive reports whether a value of t, a struct or union, can contain another.
func Recursive(t schema.Type) bool {
	named, ok := t.(schema.Declaration)
	return ok && slices.Contains(schema.Reachable(schema.Parts(t)...), named)
}

// repeat joins n copies of x in time logarithmic in n. Joining must be associative, with none as
// its identity.
func repeat[T any](x T, n int, none T, join func(a, b T) T) T {
	result := none
	for ; n > 0; n /= 2 {
		if n%2 == 1 {
			result = join(result, x)
		}
		x = join(x, x)
	}
	return result
}
