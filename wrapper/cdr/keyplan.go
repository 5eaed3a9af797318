package cdr

import (
	"math"
	"reflect"
	"sync"

	"github.com/ddsbus/ddsbus/internal/keyplan"
	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
)

// A keyPlan hashes the key of a generated or plain struct.
type keyPlan struct {
	write    keyWriter
	fits     bool
	maxSize  int
	encoders sync.Pool
}

type keyWriter = keyplan.Writer[*keyState, reflect.Value]

type keyState struct {
	*KeyEncoder
	// metNil says that the key holds a nil pointer. That stands for a default, which only the type's
	// encoder knows.
	metNil bool
}

// planKey returns nil if the type has no key.
func planKey(t reflect.Type, root schema.Type) (*keyPlan, error) {
	if !schema.IsKeyed(root) {
		return nil, nil
	}
	var accessor keyAccessor
	p := &keyPlan{write: keyplan.Plan(&accessor, t, root)}
	if err := accessor.Err(); err != nil {
		return nil, err
	}
	p.fits, p.maxSize = layout.KeyFits(root), layout.MaxKeySize(root)
	p.encoders.New = func() any { return &keyState{KeyEncoder: NewKeyEncoder(XCDR2)} }
	return p, nil
}

// MaxKeySize returns the size in bytes of the type's largest serialized key, or 0 if it has no key.
func (c *Codec[T]) MaxKeySize() int {
	if c.key == nil {
		return 0
	}
	return c.key.maxSize
}

// encode replaces what k holds by the key of msg.
func (p *keyPlan) encode(k *keyState, msg reflect.Value) {
	k.buf, k.metNil = k.buf[:0], false
	p.write(k, msg)
}

// A keyAccessor is the keyplan.Accessor of Go values. After a fault, what it returns means nothing.
type keyAccessor struct{ status }

// planPointee is plan for a type that may be a pointer.
func planPointee(t reflect.Type, plan func(reflect.Type) keyWriter) keyWriter {
	if t.Kind() != reflect.Pointer {
		return plan(t)
	}
	write := planPointee(t.Elem(), plan)
	return func(k *keyState, v reflect.Value) {
		if v.IsNil() {
			k.metNil = true
		} else {
			write(k, v.Elem())
		}
	}
}

func planStructField(field reflect.StructField, plan func(reflect.Type) keyWriter) keyWriter {
	write, index := planPointee(field.Type, plan), field.Index[0]
	return func(k *keyState, v reflect.Value) { write(k, v.Field(index)) }
}

func (a *keyAccessor) PlanField(t reflect.Type, s *schema.Struct, index int, plan func(reflect.Type) keyWriter) keyWriter {
	if a.fault != nil {
		return nil
	}
	if t == timeType {
		a.failf(ErrUnsupported, "a time cannot be part of a key")
		return nil
	}
	field := carriedFields(t)[index]
	defer a.Failed(field.Name)
	if s.AllFields()[index].Optional {
		a.failf(ErrUnsupported, "a key cannot be optional")
		return nil
	}
	return planStructField(field, plan)
}

// PlanUnionMember plans a generated union, whose fields are the discriminator and then the cases.
func (*keyAccessor) PlanUnionMember(t reflect.Type, index int, plan func(reflect.Type) keyWriter) keyWriter {
	return planStructField(t.Field(index), plan)
}

func (*keyAccessor) PlanElements(t reflect.Type, plan func(reflect.Type) keyWriter) keyWriter {
	write := planPointee(t.Elem(), plan)
	return func(k *keyState, v reflect.Value) {
		for i := range v.Len() {
			write(k, v.Index(i))
		}
	}
}

func (*keyAccessor) PlanEntries(t reflect.Type, planKey, planElement func(reflect.Type) keyWriter) keyWriter {
	writeKey, writeElement := planKey(t.Key()), planPointee(t.Elem(), planElement)
	return func(k *keyState, v reflect.Value) {
		for _, key := range sortedMapKeys(v) {
			writeKey(k, key)
			writeElement(k, v.MapIndex(key))
		}
	}
}

func (*keyAccessor) GetLength(_ reflect.Type, v reflect.Value) int { return v.Len() }
func (*keyAccessor) GetBits(v reflect.Value) uint64                { return bitsOf(v) }
func (*keyAccessor) GetString(v reflect.Value) string              { return v.String() }

func (*keyAccessor) GetDiscriminator(_ reflect.Type, v reflect.Value) int64 {
	return int64(bitsOf(v.Field(0)))
}

func (*keyAccessor) WriteLongDouble(k *keyState, v reflect.Value) {
	k.LongDouble(v.Interface().(LongDouble))
}

// bitsOf returns a number or a boolean as CDR holds it.
func bitsOf(v reflect.Value) uint64 {
	switch {
	case v.CanInt():
		return uint64(v.Int())
	case v.CanUint():
		return v.Uint()
	case v.Kind() == reflect.Float32:
		return uint64(math.Float32bits(float32(v.Float())))
	case v.Kind() == reflect.Float64:
		return math.Float64bits(v.Float())
	case v.Bool():
		return 1
	default:
		return 0
	}
}
