package mpack

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/vmihailenco/msgpack/v5/msgpcode"

	"github.com/ddsbus/ddsbus/internal/msgpackscan"
)

// maxLookahead is how many levels of arrays are examined to tell a base class from a first field.
const maxLookahead = 8

// errFieldCount has the text of the library's error for the same cause.
var errFieldCount = errors.New("msgpack: number of fields in array-encoded struct has changed")

// A normalizer rewrites a payload into one that the library decodes to the right value. By itself,
// v5.4.1 truncates an integer that overflows its field, and refuses or misreads several encodings that
// msgpack-cxx writes.
type normalizer struct {
	form   Form
	input  []byte
	offset int // of the next value in input
	// output replaces input[:copied]. It is nil until the first replacement.
	output []byte
	copied int
}

// An overflowError is a number that its Go type cannot hold.
type overflowError struct {
	value any
	typ   reflect.Type
	field string // the innermost struct field, if any
}

func (e *overflowError) Error() string {
	text := fmt.Sprintf("msgpack: %v overflows %v", e.value, e.typ)
	if e.field != "" {
		text += " in field " + e.field
	}
	return text
}

// normalize returns data itself if it needs no change, or if it is damaged, which the library reports.
func normalize(data []byte, target *layout, form Form) ([]byte, error) {
	n := normalizer{form: form, input: data}
	switch err := n.visit(target, 0); {
	case errors.Is(err, errMalformed), err == nil && n.output == nil:
		return data, nil
	case err != nil:
		return nil, err
	}
	return append(n.output, data[n.copied:n.offset]...), nil
}

// replace substitutes replacement for input[start:n.offset].
func (n *normalizer) replace(start int, replacement []byte) {
	if n.output == nil {
		n.output = make([]byte, 0, len(n.input)+len(replacement))
	}
	n.output = append(append(n.output, n.input[n.copied:start]...), replacement...)
	n.copied = n.offset
}

// opaque is the layout of a value that is only skipped.
var opaque = &layout{}

// visit advances past one value, which the library will decode as l says.
func (n *normalizer) visit(l *layout, depth int) error {
	start := n.offset
	family, value, rest := msgpackscan.ReadHead(n.input[start:])
	if family == msgpackscan.Invalid || depth > maxDepth {
		return errMalformed
	}
	n.offset = len(n.input) - len(rest)
	switch family {
	case msgpackscan.Integer:
		return n.visitInteger(l, start, newEncodedInteger(n.input[start], value))
	case msgpackscan.Float64:
		if l.kind == reflect.Float32 {
			narrow, ok := narrowFloat(value)
			if !ok {
				return &overflowError{value: math.Float64frombits(value), typ: l.typ}
			}
			n.replace(start, append32(nil, msgpcode.Float, math.Float32bits(narrow)))
		}
	case msgpackscan.Blob:
		n.offset += int(value)
	case msgpackscan.Extension:
		n.offset += 1 + int(value)
	case msgpackscan.Array:
		return n.visitArray(l, start, int(value), depth+1)
	case msgpackscan.Map:
		return n.visitMap(l, int(value), depth+1)
	}
	return nil
}

func (n *normalizer) visitInteger(l *layout, start int, value encodedInteger) error {
	switch {
	case l.kind >= reflect.Int && l.kind <= reflect.Uintptr && !value.fits(l.kind, l.typ.Size()):
		return &overflowError{value: value, typ: l.typ}
	case value.fits(reflect.Int64, 8): // the library converts to a float through int64
	case l.kind == reflect.Float32:
		n.replace(start, append32(nil, msgpcode.Float, math.Float32bits(convertInteger[float32](value))))
	case l.kind == reflect.Float64:
		n.replace(start, append64(nil, msgpcode.Double, math.Float64bits(convertInteger[float64](value))))
	}
	return nil
}

func (n *normalizer) visitRepeated(l *layout, count, depth int) error {
	for range count {
		if err := n.visit(l, depth); err != nil {
			return err
		}
	}
	return nil
}

func (n *normalizer) visitMap(l *layout, count, depth int) error {
	for range count {
		key, value := opaque, opaque
		var name []byte
		if l.kind == reflect.Map {
			key, value = l.key, l.elem
		} else if family, size, rest := msgpackscan.ReadHead(n.input[n.offset:]); family == msgpackscan.Blob && l.byName[string(rest[:size])] != nil {
			name, value = rest[:size], l.byName[string(rest[:size])]
		}
		if err := n.visit(key, depth); err != nil {
			return err
		}
		if err := n.visit(value, depth); err != nil {
			return addFieldName(err, string(name))
		}
	}
	return nil
}

// addFieldName names the field of an overflow, unless an inner one is named already.
func addFieldName(err error, name string) error {
	if overflow, ok := errors.AsType[*overflowError](err); ok && overflow.field == "" {
		overflow.field = name
	}
	return err
}

func (n *normalizer) visitArray(l *layout, start, count, depth int) error {
	switch {
	case l.kind == reflect.Slice || l.kind == reflect.Array:
		return n.visitRepeated(l.elem, count, depth)
	case l.kind != reflect.Struct:
	case !l.ambiguous && (l.hasInlined && count > 0 || n.form == ArrayForm && count != len(l.flat)):
		return n.convertToMap(l, start, count, depth)
	case count == len(l.flat):
		for _, field := range l.flat {
			if err := n.visit(field.layout, depth); err != nil {
				return addFieldName(err, field.name)
			}
		}
		return nil
	}
	return n.visitRepeated(opaque, count, depth)
}

// A structReader holds the progress of convertToMap.
type structReader struct {
	remaining, pairCount int
	missing              bool // the array ended before the fields did
	// preferBase is set if the array's length fits only the reading in which each embedded struct is
	// one element.
	preferBase bool
}

// convertToMap rewrites an array as a map of field names, in which the library accepts a missing field
// and an embedded struct that is nested. It removes extra elements.
func (n *normalizer) convertToMap(l *layout, start, count, depth int) error {
	n.replace(start, []byte{msgpcode.Map32, 0, 0, 0, 0})
	headerEnd := len(n.output)
	r := structReader{remaining: count, preferBase: count == len(l.members) && count != len(l.flat)}
	if err := n.convertMembers(&r, l, true, depth); err != nil {
		return err
	}
	if n.form != ArrayForm && (r.missing || r.remaining > 0) {
		return errFieldCount
	}
	be.PutUint32(n.output[headerEnd-4:], uint32(r.pairCount))
	extraStart := n.offset
	if err := n.visitRepeated(opaque, r.remaining, depth); err != nil {
		return err
	}
	n.replace(extraStart, nil)
	return nil
}

// convertMembers inserts a name before each element that belongs to l. The library knows an inlined
// struct by name only in the struct that declares it, which is where declared is true.
func (n *normalizer) convertMembers(r *structReader, l *layout, declared bool, depth int) error {
	for _, m := range l.members {
		if m.inlined && (!declared || r.remaining == 0 || !isBaseClass(m.layout, n.input[n.offset:], r.preferBase)) {
			if err := n.convertMembers(r, m.layout, false, depth); err != nil {
				return err
			}
			continue
		}
		if r.missing = r.remaining == 0; r.missing {
			return nil
		}
		r.remaining--
		r.pairCount++
		n.replace(n.offset, appendString(nil, m.name))
		if err := n.visit(m.layout, depth); err != nil {
			return addFieldName(err, m.name)
		}
	}
	return nil
}

// isBaseClass reports whether the value at the start of data is a whole embedded struct, as
// MSGPACK_BASE writes it, and not that struct's first field, as Go writes it.
func isBaseClass(base *layout, data []byte, preferBase bool) bool {
	family, _, _ := msgpackscan.ReadHead(data)
	switch {
	case family != msgpackscan.Array:
		return false
	case len(base.flat) == 0:
		return preferBase
	}
	return !base.flat[0].accepts(data, maxLookahead) || preferBase && base.accepts(data, maxLookahead)
}

// accepts reports whether the value at the start of data is an array where l expects one, and likewise
// for its first element.
func (l *layout) accepts(data []byte, lookahead int) bool {
	family, count, rest := msgpackscan.ReadHead(data)
	isSequence := l.kind == reflect.Slice || l.kind == reflect.Array
	switch {
	case l.kind == reflect.Invalid || family == msgpackscan.Null || lookahead == 0:
		return true
	case family != msgpackscan.Array:
		return !isSequence && (l.kind != reflect.Struct || family == msgpackscan.Map)
	case count == 0:
		return isSequence || l.kind == reflect.Struct
	case isSequence:
		return l.elem.accepts(rest, lookahead-1)
	case l.kind != reflect.Struct || len(l.flat) == 0:
		return false
	}
	return slices.ContainsFunc([]member{l.flat[0], l.members[0]}, func(first member) bool { return first.accepts(rest, lookahead-1) })
}
