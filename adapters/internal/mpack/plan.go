package mpack

import (
	"bytes"
	"encoding"
	"reflect"
	"slices"
	"time"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/tagparser/v2"
)

// Kinds that the format tells apart, beyond those of package reflect.
const (
	kindBytes = reflect.UnsafePointer + 1 + iota
	kindByteArray
	kindTime
)

// A plan says where the parts of a value lie in memory.
type plan struct {
	typ  reflect.Type
	kind reflect.Kind
	size uintptr

	elem   *plan // of an array, slice or pointer
	length int   // of an array

	fields  []field
	asArray bool // the struct itself asks for the array form
	sparse  bool // some field is omitted when empty
}

type field struct {
	*plan
	key       string // the encoded name
	offset    uintptr
	omitEmpty bool
}

var marshalers = []reflect.Type{
	reflect.TypeFor[msgpack.CustomEncoder](), reflect.TypeFor[msgpack.CustomDecoder](),
	reflect.TypeFor[msgpack.Marshaler](), reflect.TypeFor[msgpack.Unmarshaler](),
	reflect.TypeFor[encoding.BinaryMarshaler](), reflect.TypeFor[encoding.BinaryUnmarshaler](),
	reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextUnmarshaler](),
}

func marshalsItself(t reflect.Type) bool {
	return slices.ContainsFunc(marshalers, reflect.PointerTo(t).Implements)
}

// provenPlan returns a plan for t if there is one that agrees with the library on a sample value.
// Only a trial reveals an encoding that the program has registered with the library.
func provenPlan(t reflect.Type) (p *plan) {
	// A bare float32 is the one place where the library keeps a signalling NaN.
	if p = newPlan(t, nil); p == nil || t.Kind() == reflect.Float32 {
		return nil
	}
	defer func() {
		if recover() != nil { // a registered function disliked the sample
			p = nil
		}
	}()
	sample, decoded := reflect.New(t), reflect.New(t)
	p.fillSample(sample.Elem())
	want, err := msgpack.Marshal(sample.Elem().Interface())
	if err != nil || msgpack.Unmarshal(want, decoded.Interface()) != nil ||
		!bytes.Equal(want, p.append(nil, sample.UnsafePointer(), MapForm)) ||
		!bytes.Equal(want, p.append(nil, decoded.UnsafePointer(), MapForm)) {
		return nil
	}
	return p
}

// fillSample gives v a value in which every type that it can hold appears.
func (p *plan) fillSample(v reflect.Value) {
	switch p.kind {
	case reflect.Struct:
		for _, f := range p.fields {
			f.fillSample(f.at(v.Addr().UnsafePointer(), f.offset))
		}
	case reflect.Pointer:
		v.Set(reflect.New(p.elem.typ))
		p.elem.fillSample(v.Elem())
	case reflect.Slice, kindBytes:
		v.Set(reflect.MakeSlice(p.typ, 1, 1))
		fallthrough
	case reflect.Array, kindByteArray:
		if v.Len() > 0 {
			p.elem.fillSample(v.Index(0))
		}
	case kindTime:
		v.Set(reflect.ValueOf(time.Unix(1, 2)))
	case reflect.String:
		v.SetString(" Sample ")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Float32, reflect.Float64:
		v.SetFloat(1.0 / 3)
	default:
		v.Set(reflect.ValueOf(101).Convert(p.typ))
	}
}

// newPlan returns nil unless t is plain data. That excludes recursive types, so the nesting that
// a plan follows is bounded by its type.
func newPlan(t reflect.Type, enclosing []reflect.Type) *plan {
	p := &plan{typ: t, kind: t.Kind(), size: t.Size()}
	if t == reflect.TypeFor[time.Time]() {
		p.kind = kindTime
		return p
	}
	if marshalsItself(t) || slices.Contains(enclosing, t) {
		return nil
	}
	enclosing = append(enclosing, t)

	switch p.kind {
	case reflect.Uintptr, reflect.Complex64, reflect.Complex128, reflect.Chan, reflect.Func,
		reflect.Interface, reflect.Map, reflect.UnsafePointer:
		return nil
	case reflect.Struct:
		if !p.addFields(enclosing) {
			return nil
		}
	case reflect.Pointer, reflect.Slice, reflect.Array:
		if p.elem = newPlan(t.Elem(), enclosing); p.elem == nil {
			return nil
		}
		if p.kind == reflect.Array {
			p.length = t.Len()
		}
		if p.elem.kind == reflect.Uint8 && p.kind == reflect.Array {
			p.kind = kindByteArray
		} else if p.elem.kind == reflect.Uint8 && p.kind == reflect.Slice {
			p.kind = kindBytes
		}
	}
	return p
}

// addFields reports false if the struct uses one of the library's rarer features.
func (p *plan) addFields(enclosing []reflect.Type) bool {
	for f := range p.typ.Fields() {
		tag := tagOf(f)
		if tag.Name == "-" {
			continue
		}
		if f.Name == "_msgpack" {
			p.asArray = tag.HasOption("as_array") || tag.HasOption("asArray")
			if tag.HasOption("omitempty") {
				return false
			}
		}
		if !f.IsExported() && !f.Anonymous {
			continue
		}

		omitEmpty, inline := tag.HasOption("omitempty"), f.Anonymous && !tag.HasOption("noinline")
		delete(tag.Options, "omitempty")
		delete(tag.Options, "noinline")
		member := newPlan(f.Type, enclosing)
		if member == nil || len(tag.Options) > 0 || omitEmpty && !member.knowsEmpty() {
			return false
		}
		if tag.Name == "" {
			tag.Name = f.Name
		}
		added := []field{{plan: member, key: string(appendString(nil, tag.Name)), omitEmpty: omitEmpty}}
		if inline {
			if member.kind != reflect.Struct {
				return false
			}
			added = member.fields
		}
		for _, a := range added {
			if slices.ContainsFunc(p.fields, func(other field) bool { return other.key == a.key }) {
				return false
			}
			a.offset += f.Offset
			p.fields = append(p.fields, a)
			p.sparse = p.sparse || a.omitEmpty
		}
	}
	return true
}

// knowsEmpty reports whether isEmpty has the library's answer for this type.
func (p *plan) knowsEmpty() bool {
	if p.typ.Implements(reflect.TypeFor[interface{ IsZero() bool }]()) {
		return p.kind == kindTime
	}
	return p.kind != reflect.Struct
}

func tagOf(f reflect.StructField) *tagparser.Tag { return tagparser.Parse(f.Tag.Get("msgpack")) }
