package gotype

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/token"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// maxSize bounds the memory of a value, since a description comes from another program.
const maxSize = 64 << 20

var scalarTypes = func() map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for _, zero := range []any{
		false, "", 0, int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0), uint64(0),
		float32(0), float64(0), complex64(0), complex128(0),
	} {
		t := reflect.TypeOf(zero)
		types[t.Kind().String()] = t
	}
	return types
}()

// Parse returns the description in text, which may come from anyone.
func Parse(text string) (*Type, error) {
	var t Type
	if err := json.Unmarshal([]byte(text), &t); err != nil {
		return nil, fmt.Errorf("the description of the Go type is invalid: %w", err)
	}
	return &t, nil
}

// A Variant says which tags a rebuilt type has.
type Variant int

const (
	// Tagged has all the tags.
	Tagged Variant = iota
	// MapForm lacks the field that makes msgpack write a struct as an array.
	MapForm
	// Untagged has no tags.
	Untagged
)

// Build returns a type without methods that has the fields of t. An opaque part becomes an interface.
func (t *Type) Build(variant Variant) (built reflect.Type, err error) {
	defer func() {
		if value := recover(); value != nil { // package reflect reports an invalid type so
			err = fmt.Errorf("the Go type cannot be rebuilt: %v", value)
		}
	}()
	b := builder{variant: variant}
	built, _, err = b.build(t, 0)
	return built, err
}

type builder struct {
	variant   Variant
	typeCount int
}

const maxDepth = 100

var errTooLarge = fmt.Errorf("the Go type has more than %d parts, %d levels or %d bytes", 2*maxTypeCount, maxDepth, maxSize)

// build also returns the memory of a value in which every pointer, slice and map holds one element.
func (b *builder) build(t *Type, depth int) (built reflect.Type, size int, err error) {
	if t == nil {
		return nil, 0, errors.New("the description of the Go type lacks an element type")
	}
	if b.typeCount++; b.typeCount > 2*maxTypeCount || depth > maxDepth {
		return nil, 0, errTooLarge
	}
	switch {
	case scalarTypes[t.Kind] != nil:
		built = scalarTypes[t.Kind]
	case libraryTypes[t.Kind] != nil:
		built = libraryTypes[t.Kind]
	case t.Kind == kindOpaque:
		built = reflect.TypeFor[any]()
	case t.Kind == reflect.Struct.String():
		return b.buildStruct(t, depth)
	default:
		return b.buildContainer(t, depth)
	}
	return built, int(built.Size()), nil
}

func (b *builder) buildContainer(t *Type, depth int) (reflect.Type, int, error) {
	elem, size, err := b.build(t.Elem, depth+1)
	if err != nil {
		return nil, 0, err
	}
	const headerSize = 24
	switch t.Kind {
	case reflect.Pointer.String():
		return reflect.PointerTo(elem), size + headerSize, nil
	case reflect.Slice.String():
		return reflect.SliceOf(elem), size + headerSize, nil
	case reflect.Array.String():
		if t.Len > maxSize/max(size, 1) {
			return nil, 0, errTooLarge
		}
		return reflect.ArrayOf(t.Len, elem), t.Len * max(size, 1), nil
	case reflect.Map.String():
		key, keySize, err := b.build(t.Key, depth+1)
		if err != nil {
			return nil, 0, err
		}
		return reflect.MapOf(key, elem), size + keySize + headerSize, nil
	}
	return nil, 0, fmt.Errorf("the description of the Go type has the unknown kind %.40q", t.Kind)
}

func (b *builder) buildStruct(t *Type, depth int) (reflect.Type, int, error) {
	var fields []reflect.StructField
	total := 0
	for _, f := range t.Fields {
		if f.Name == msgpackOptions && b.variant != Tagged {
			continue
		}
		built, size, err := b.build(&f.Type, depth+1)
		if err != nil {
			return nil, 0, err
		}
		if total += size; total > maxSize {
			return nil, 0, errTooLarge
		}
		fields = append(fields, b.buildField(f, built))
	}
	return reflect.StructOf(fields), total, nil
}

func (b *builder) buildField(f Field, t reflect.Type) reflect.StructField {
	field, tags := reflect.StructField{Name: f.Name, Type: t, Anonymous: f.Embedded}, map[string]string{}
	maps.Copy(tags, f.Tags)
	switch {
	case token.IsExported(f.Name):
	case f.Embedded:
		// Package reflect embeds only exported fields. msgpack uses the name if it cannot inline one.
		field.Name = "X_" + f.Name
		if tag := tags[Msgpack]; tag == "" || tag[0] == ',' {
			tags[Msgpack] = f.Name + tag
		}
	default:
		field.PkgPath = "main"
	}
	if b.variant != Untagged {
		var text []string
		for _, key := range slices.Sorted(maps.Keys(tags)) {
			text = append(text, fmt.Sprintf("%s:%q", key, tags[key]))
		}
		field.Tag = reflect.StructTag(strings.Join(text, " "))
	}
	return field
}

// GetFieldName returns the name that a field of a rebuilt type has in the program.
func GetFieldName(name string) string { return strings.TrimPrefix(name, "X_") }

// NewSample returns a pointer to a value of built, which Build made of t, in which no field is empty.
// The exceptions are opaque parts, and generated types, whose unions and enums have rules of their own.
func (t *Type) NewSample(built reflect.Type) any {
	sample := reflect.New(built)
	t.fill(sample.Elem())
	return sample.Interface()
}

func (t *Type) fill(v reflect.Value) {
	switch {
	case t.Generated || !v.CanSet():
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1, 0).UTC()))
	case v.Kind() == reflect.Struct:
		i := 0
		for _, f := range t.Fields {
			if i < v.NumField() && GetFieldName(v.Type().Field(i).Name) == GetFieldName(f.Name) {
				f.Type.fill(v.Field(i))
				i++
			}
		}
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		t.Elem.fill(v.Elem())
	case v.Kind() == reflect.Map:
		key, elem := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		t.Elem.fill(elem)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, elem)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		t.Elem.fill(v.Index(0))
	case v.Kind() == reflect.Array && v.Len() > 0:
		t.Elem.fill(v.Index(0))
	case v.Kind() == reflect.String:
		v.SetString("1")
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.CanInt(), v.CanUint(), v.CanFloat():
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}
