package keysample

import (
	"cmp"
	"slices"

	"github.com/ddsbus/ddsbus/internal/keyplan"
	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// A value is a part of a key. The zero value stands for zero, or empty, in every type.
type value struct {
	bits uint64 // of a number, with its sign extended
	text string // of a string, or the bytes of a long double
	// parts has a struct's fields by index, a union's discriminator and case, a collection's elements,
	// or a map's keys and elements in turn.
	parts []value
}

func (v value) getPart(index int) value {
	if index < len(v.parts) {
		return v.parts[index]
	}
	return value{}
}

func (v value) getLongDouble() (number cdr.LongDouble) {
	copy(number[:], v.text)
	return number
}

// A member is a field of a struct, with the paths that lead from it to parts of the key.
type member struct {
	*schema.Field
	index int
	paths []schema.KeyPath
}

// listMembers returns the fields of s that paths start with, in order of id if isFlat, and otherwise of
// declaration. Without paths, s is an element of a collection or the case of a union.
func listMembers(s *schema.Struct, paths []schema.KeyPath, isFlat bool) (members []member) {
	if paths == nil {
		paths = layout.ElementKeys(s)
	}
	fields := s.AllFields()
	for _, path := range paths {
		if len(members) == 0 || members[len(members)-1].Field != path[0] {
			members = append(members, member{Field: path[0], index: slices.Index(fields, path[0])})
		}
		if last := &members[len(members)-1]; len(path) > 1 {
			last.paths = append(last.paths, path[1:])
		}
	}
	if !isFlat {
		slices.SortFunc(members, func(a, b member) int { return cmp.Compare(a.index, b.index) })
	}
	return members
}

// getFixedLength returns the length of an array, and 0 for any other type.
func getFixedLength(t schema.Type) int {
	array, _ := t.(schema.Array)
	return array.Len
}

// isRow reports whether elem is an inner dimension of the array t, which has no framing of its own.
func isRow(t, elem schema.Type) bool {
	return getFixedLength(t) > 0 && getFixedLength(schema.Underlying(elem)) > 0
}

// A flatEncoder takes the parts of a key in order of id.
type flatEncoder interface {
	keyplan.Encoder
	LongDouble(v cdr.LongDouble)
}

// An unboundedEncoder is a flatEncoder that writes a sample.
type unboundedEncoder struct{ *cdr.Encoder }

func (e unboundedEncoder) String(s string)     { e.Encoder.String(s, 0) }
func (e unboundedEncoder) WString(s string)    { e.Encoder.WString(s, 0) }
func (e unboundedEncoder) ROSWString(s string) { e.Encoder.ROSWString(s, 0) }

type (
	flatWriter = keyplan.Writer[flatEncoder, value]
	planFunc   = func(schema.Type) flatWriter
)

// An accessor is the keyplan.Accessor of values.
type accessor struct{}

func planPart(write flatWriter, index int) flatWriter {
	return func(e flatEncoder, v value) { write(e, v.getPart(index)) }
}

func planEntries(entry ...flatWriter) flatWriter {
	return func(e flatEncoder, v value) {
		for i, part := range v.parts {
			entry[i%len(entry)](e, part)
		}
	}
}

func (accessor) PlanField(_ schema.Type, s *schema.Struct, index int, plan planFunc) flatWriter {
	return planPart(plan(s.AllFields()[index].Type), index)
}

func (accessor) PlanUnionMember(t schema.Type, index int, plan planFunc) flatWriter {
	return planPart(plan(schema.Parts(schema.Underlying(t))[index]), min(index, 1))
}

func (accessor) PlanElements(t schema.Type, plan planFunc) flatWriter {
	return planEntries(plan(schema.Parts(schema.Underlying(t))[0]))
}

func (accessor) PlanEntries(t schema.Type, planKey, planElement planFunc) flatWriter {
	m := schema.Underlying(t).(schema.Map)
	return planEntries(planKey(m.Key), planElement(m.Elem))
}

func (accessor) GetLength(t schema.Type, v value) int {
	return len(v.parts) / len(schema.Parts(schema.Underlying(t)))
}

func (accessor) GetDiscriminator(_ schema.Type, v value) int64 { return int64(v.getPart(0).bits) }
func (accessor) GetBits(v value) uint64                        { return v.bits }
func (accessor) GetString(v value) string                      { return v.text }
func (accessor) WriteLongDouble(e flatEncoder, v value)        { e.LongDouble(v.getLongDouble()) }
