// Package keyplan decides which parts of a message make up its RTPS key, and in which order. Packages
// cdr and dynamic hold messages differently, and each supplies an Accessor for its own values.
package keyplan

import (
	"slices"

	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
)

// An Encoder is a *cdr.KeyEncoder, which this package cannot import.
type Encoder interface {
	Uint(width int, v uint64)
	String(s string)
	WString(s string)
	ROSWString(s string)
}

// A Writer writes the key parts of a value.
type Writer[E Encoder, V any] func(encoder E, value V)

// An Accessor reaches into values of type V, whose types it describes by a T. Each Plan method returns
// the writer of a container of type t, given the function that plans one of its parts.
type Accessor[E Encoder, T, V any] interface {
	// PlanField plans the field with that index in s.AllFields.
	PlanField(t T, s *schema.Struct, index int, plan func(T) Writer[E, V]) Writer[E, V]
	// PlanUnionMember plans the discriminator for index 0, and otherwise the case index-1.
	PlanUnionMember(t T, index int, plan func(T) Writer[E, V]) Writer[E, V]
	// PlanElements plans each element of an array or a sequence.
	PlanElements(t T, plan func(T) Writer[E, V]) Writer[E, V]
	// PlanEntries plans each key and element of a map, in order of key.
	PlanEntries(t T, planKey, planElement func(T) Writer[E, V]) Writer[E, V]

	GetLength(t T, collection V) int
	GetDiscriminator(t T, union V) int64
	// GetBits returns a number or a boolean as CDR holds it, with an integer extended to 64 bits.
	GetBits(scalar V) uint64
	GetString(text V) string
	WriteLongDouble(encoder E, value V)
}

// Plan returns the writer of the key of root, a keyed struct or union that t describes.
func Plan[E Encoder, T, V any](accessor Accessor[E, T, V], t T, root schema.Type) Writer[E, V] {
	p := planner[E, T, V]{accessor}
	if s, ok := root.(*schema.Struct); ok {
		return p.planPaths(t, s, s.Keys())
	}
	return p.planValue(t, root)
}

type planner[E Encoder, T, V any] struct{ Accessor[E, T, V] }

func (p planner[E, T, V]) planPaths(t T, s *schema.Struct, paths []schema.KeyPath) Writer[E, V] {
	parts := make([]Writer[E, V], len(paths))
	for i, path := range paths {
		parts[i] = p.planPath(t, s, path)
	}
	return func(encoder E, value V) {
		for _, write := range parts {
			write(encoder, value)
		}
	}
}

// planPath returns the writer of the field that path leads to.
func (p planner[E, T, V]) planPath(t T, s schema.Type, path schema.KeyPath) Writer[E, V] {
	if len(path) == 0 {
		return p.planValue(t, s)
	}
	parent := schema.Underlying(s).(*schema.Struct)
	return p.PlanField(t, parent, slices.Index(parent.AllFields(), path[0]), func(field T) Writer[E, V] {
		return p.planPath(field, path[0].Type, path[1:])
	})
}

// bindSchema returns planValue for the values of s.
func (p planner[E, T, V]) bindSchema(s schema.Type) func(T) Writer[E, V] {
	return func(t T) Writer[E, V] { return p.planValue(t, s) }
}

func (p planner[E, T, V]) planValue(t T, s schema.Type) Writer[E, V] {
	if schema.Underlying(s) == schema.LongDouble {
		return p.WriteLongDouble
	}
	if width := layout.Width(s); width > 0 {
		return func(encoder E, value V) { encoder.Uint(width, p.GetBits(value)) }
	}
	switch s := schema.Underlying(s).(type) {
	case schema.String:
		write := [...]func(E, string){schema.Narrow: E.String, schema.Wide: E.WString, schema.ROSWide: E.ROSWString}[s.Charset]
		return func(encoder E, value V) { write(encoder, p.GetString(value)) }
	case schema.Array:
		return p.PlanElements(t, p.bindSchema(s.Elem))
	case schema.Sequence:
		return p.prependLength(t, p.PlanElements(t, p.bindSchema(s.Elem)))
	case schema.Map:
		return p.prependLength(t, p.PlanEntries(t, p.bindSchema(s.Key), p.bindSchema(s.Elem)))
	case *schema.Union:
		return p.planUnion(t, s)
	default:
		inner := s.(*schema.Struct)
		return p.planPaths(t, inner, layout.ElementKeys(inner))
	}
}

func (p planner[E, T, V]) prependLength(t T, write Writer[E, V]) Writer[E, V] {
	return func(encoder E, value V) {
		encoder.Uint(4, uint64(p.GetLength(t, value)))
		write(encoder, value)
	}
}

func (p planner[E, T, V]) planUnion(t T, u *schema.Union) Writer[E, V] {
	writeDiscriminator, cases := p.PlanUnionMember(t, 0, p.bindSchema(u.Discriminator)), map[*schema.Case]Writer[E, V]{}
	for i, c := range u.KeyCases() {
		cases[c] = p.PlanUnionMember(t, i+1, p.bindSchema(c.Type))
	}
	return func(encoder E, value V) {
		writeDiscriminator(encoder, value)
		if write := cases[u.Select(p.GetDiscriminator(t, value))]; write != nil {
			write(encoder, value)
		}
	}
}
