package layout

import (
	"encoding/base64"
	"encoding/binary"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
)

// maxOrderedFields bounds a FieldOrder, which travels in discovery data.
const maxOrderedFields = 1024

// A FieldOrder gives the position of each of a type's first 1,024 fields, at any depth. It reveals
// what a [Fingerprint] cannot: that two fields of one type have changed positions.
type FieldOrder struct {
	fields []orderedField
	names  []string // parallel to fields
}

// An orderedField is a hash of a field's name, and one of its position.
type orderedField struct{ name, position uint32 }

const orderedFieldSize = 8

// NewFieldOrder returns the order of root's fields. As in a fingerprint, the grouping of fields into
// final structs does not count. Neither do the case of a name and its underscores.
func NewFieldOrder(root schema.Type) *FieldOrder {
	w := fieldWalker{counts: map[schema.Type]uint64{}}
	w.walkType(root, position{})
	return &w.order
}

// String returns the order in base64, for another end's [FieldOrder.FindMovedField].
func (o *FieldOrder) String() string {
	var data []byte
	for _, f := range o.fields {
		data = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(data, f.name), f.position)
	}
	return base64.RawStdEncoding.EncodeToString(data)
}

// FindMovedField returns the name of a field that another type has at a different position, given the
// String of that type's order. It returns "" if there is none, or if encodedOrder is malformed. A field
// that was renamed, added or removed has not moved.
func (o *FieldOrder) FindMovedField(encodedOrder string) string {
	data, err := base64.RawStdEncoding.DecodeString(encodedOrder)
	if err != nil || len(data)%orderedFieldSize != 0 {
		return ""
	}
	var other []orderedField
	for entry := range slices.Chunk(data, orderedFieldSize) {
		other = append(other, orderedField{binary.LittleEndian.Uint32(entry), binary.LittleEndian.Uint32(entry[4:])})
	}
	if slices.Equal(o.fields, other) {
		return ""
	}
	displacedThere := map[uint32]bool{}
	for _, index := range findDisplaced(other, o.fields) {
		displacedThere[other[index].name] = true
	}
	for _, index := range findDisplaced(o.fields, other) {
		if displacedThere[o.fields[index].name] {
			return o.names[index]
		}
	}
	return ""
}

// FindMovedField is [FieldOrder.FindMovedField] for the texts of two schemas. It returns "" if either
// cannot be parsed.
func FindMovedField(ownSchema, otherSchema string) string {
	own, ownErr := idl.ParseDescription(ownSchema)
	other, otherErr := idl.ParseDescription(otherSchema)
	if ownErr != nil || otherErr != nil {
		return ""
	}
	return NewFieldOrder(own).FindMovedField(NewFieldOrder(other).String())
}

// findDisplaced returns the indexes of the fields whose position has only other names in other.
func findDisplaced(fields, other []orderedField) (indexes []int) {
	hasPosition, hasField := map[uint32]bool{}, map[orderedField]bool{}
	for _, f := range other {
		hasPosition[f.position], hasField[f] = true, true
	}
	for index, f := range fields {
		if hasPosition[f.position] && !hasField[f] {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// A position is an index among the values of a scope. A sample is a scope, and so is the inside of
// each sequence, optional field, union case and evolvable struct, which counts as one value.
type position struct{ scope, index uint64 }

func (p position) hash() uint64 {
	h := fnv.New64a()
	_, _ = h.Write(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, p.scope), p.index)) // cannot fail
	return h.Sum64()
}

// enterScope returns the start of the scope at p that the member id or case label selects.
func (p position) enterScope(selector uint64) position {
	return position{scope: position{p.hash(), selector}.hash()}
}

type fieldWalker struct {
	order   FieldOrder
	counts  map[schema.Type]uint64
	parents []schema.Type
}

func (w *fieldWalker) walkType(t schema.Type, at position) {
	t = schema.Underlying(t)
	if _, named := t.(schema.Declaration); named {
		if slices.Contains(w.parents, t) {
			return
		}
		w.parents = append(w.parents, t)
		defer func() { w.parents = w.parents[:len(w.parents)-1] }()
	}
	switch t := t.(type) {
	case schema.Array:
		w.walkType(t.Elem, at)
	case schema.Sequence:
		w.walkType(t.Elem, at.enterScope(0))
	case schema.Map:
		at = at.enterScope(0)
		at.index += w.countValues(t.Key)
		w.walkType(t.Elem, at)
	case *schema.Struct:
		w.walkStruct(t, at)
	case *schema.Union:
		for _, c := range t.Cases {
			for _, label := range c.Labels {
				w.walkField(&c.Field, at.enterScope(uint64(schema.Ordinal(label))))
			}
			if c.IsDefault {
				w.walkField(&c.Field, at.enterScope(0).enterScope(1))
			}
		}
	}
}

func (w *fieldWalker) walkStruct(s *schema.Struct, at position) {
	next := at
	if s.Extensibility == schema.Appendable {
		next = at.enterScope(0)
	}
	for _, f := range s.AllFields() {
		if s.Extensibility == schema.Mutable {
			next = at.enterScope(uint64(f.ID))
		}
		w.walkField(f, next)
		next.index += w.countFieldValues(f)
	}
}

func (w *fieldWalker) walkField(f *schema.Field, at position) {
	if len(w.order.fields) == maxOrderedFields {
		return
	}
	name := fnv.New32a()
	_, _ = name.Write([]byte(strings.ToLower(strings.ReplaceAll(f.Name, "_", "")))) // cannot fail
	hash := at.hash()
	w.order.fields = append(w.order.fields, orderedField{name.Sum32(), uint32(hash ^ hash>>32)})
	w.order.names = append(w.order.names, f.Name)
	if f.Optional {
		at = at.enterScope(0)
	}
	w.walkType(f.Type, at)
}

func (w *fieldWalker) countFieldValues(f *schema.Field) uint64 {
	if f.Optional {
		return 1
	}
	return w.countValues(f.Type)
}

// countValues returns how many positions a value of t takes in its scope.
func (w *fieldWalker) countValues(t schema.Type) uint64 {
	switch t := schema.Underlying(t).(type) {
	case schema.Array:
		return uint64(t.Len) * w.countValues(t.Elem)
	case *schema.Struct:
		if t.Extensibility != schema.Final || t.Placeholder {
			return 1
		}
		count, known := w.counts[t]
		if !known {
			w.counts[t] = 1 // an external field may contain t
			for _, f := range t.AllFields() {
				count += w.countFieldValues(f)
			}
			w.counts[t] = count
		}
		return count
	}
	return 1
}
