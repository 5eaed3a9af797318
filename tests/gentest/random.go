// Package gentest checks generated types: against their own schemas, against package dynamic, and
// against recorded samples.
package gentest

import (
	"cmp"
	"math/rand/v2"
	"reflect"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

const (
	longestCollection = 3
	deepestCollection = 4
)

// A filler makes random values that their schema allows. As when decoded, empty collections are nil
// unless they are optional.
type filler struct {
	*rand.Rand
	depth int
}

func (f filler) fill(v reflect.Value, t schema.Type) {
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
		f.depth++
	}
	switch t := schema.Underlying(t).(type) {
	case schema.Primitive:
		f.primitive(v)
	case *schema.Enum:
		setOrdinal(v, int64(t.Enumerators[f.IntN(len(t.Enumerators))].Value))
	case *schema.Bitmask:
		v.SetUint(f.Uint64N(2) << t.Flags[f.IntN(len(t.Flags))].Position)
	case schema.String:
		v.SetString(f.text(t.Bound))
	case schema.Array:
		for i := range t.Len {
			f.fill(v.Index(i), t.Elem)
		}
	case schema.Sequence:
		for range f.length(t.Bound) {
			v.Set(reflect.Append(v, f.element(v.Type().Elem(), t.Elem)))
		}
	case schema.Map:
		for range f.length(t.Bound) {
			if v.IsNil() {
				v.Set(reflect.MakeMap(v.Type()))
			}
			v.SetMapIndex(f.element(v.Type().Key(), t.Key), f.element(v.Type().Elem(), t.Elem))
		}
	case *schema.Struct:
		for i, field := range t.AllFields() {
			switch {
			case !field.Optional:
				f.fill(v.Field(i), field.Type)
			case f.length(1) > 0:
				f.fill(v.Field(i), field.Type)
				replaceNil(v.Field(i).Elem())
			}
		}
	case *schema.Union:
		f.union(v, t)
	}
}

func replaceNil(v reflect.Value) {
	switch {
	case v.Kind() == reflect.Slice && v.IsNil():
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	case v.Kind() == reflect.Map && v.IsNil():
		v.Set(reflect.MakeMap(v.Type()))
	}
}

func (f filler) element(goType reflect.Type, t schema.Type) reflect.Value {
	f.depth++
	v := reflect.New(goType).Elem()
	f.fill(v, t)
	return v
}

func (f filler) length(bound int) int {
	if f.depth >= deepestCollection {
		return 0
	}
	return f.IntN(1 + min(cmp.Or(bound, longestCollection), longestCollection))
}

func (f filler) primitive(v reflect.Value) {
	switch number := float64(f.Int32N(1<<20)-1<<19) / 8; {
	case v.Type() == reflect.TypeFor[cdr.LongDouble]():
		v.Set(reflect.ValueOf(cdr.LongDoubleOf(number)))
	case v.CanFloat():
		v.SetFloat(number)
	default:
		setOrdinal(v, int64(f.Uint64()))
	}
}

// text returns a string that is within the bound both in bytes and in UTF-16 units.
func (f filler) text(bound int) string {
	alphabet := []rune("ab \"é語😀")
	var s string
	for range f.IntN(10) {
		if longer := s + string(alphabet[f.IntN(len(alphabet))]); bound == 0 || len(longer) <= bound {
			s = longer
		}
	}
	return s
}

func (f filler) union(v reflect.Value, u *schema.Union) {
	discriminator := v.Field(0)
	f.fill(discriminator, u.Discriminator)
	if c := u.Cases[f.IntN(len(u.Cases))]; len(c.Labels) > 0 {
		setOrdinal(discriminator, schema.Ordinal(c.Labels[f.IntN(len(c.Labels))]))
	}
	for i, c := range u.Cases {
		if c == u.Select(ordinal(discriminator)) {
			f.fill(v.Field(1+i), c.Type)
		}
	}
}

func setOrdinal(v reflect.Value, n int64) {
	switch {
	case v.CanInt():
		v.SetInt(n)
	case v.CanUint():
		v.SetUint(uint64(n))
	default:
		v.SetBool(n&1 == 1)
	}
}

func ordinal(v reflect.Value) int64 {
	switch {
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return int64(v.Uint())
	default:
		return schema.Ordinal(v.Bool())
	}
}
