package cdr

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
)

var primitives = map[reflect.Kind]schema.Primitive{
	reflect.Bool: schema.Bool, reflect.Float32: schema.Float32, reflect.Float64: schema.Float64,
	reflect.Int8: schema.Int8, reflect.Int16: schema.Int16, reflect.Int32: schema.Int32,
	reflect.Int64: schema.Int64, reflect.Int: schema.Int64,
	reflect.Uint8: schema.Uint8, reflect.Uint16: schema.Uint16, reflect.Uint32: schema.Uint32,
	reflect.Uint64: schema.Uint64, reflect.Uint: schema.Uint64,
}

var (
	timeType   = reflect.TypeFor[time.Time]()
	timeSchema = &schema.Struct{Name: "Time", Fields: []*schema.Field{
		{Name: "sec", Type: schema.Int64},
		{Name: "nanosec", Type: schema.Uint32, ID: 1},
	}}
)

func typeName(t reflect.Type) string { return cmp.Or(t.Name(), "Anonymous") }

// carriedFields returns the fields of a struct that travel. They match its schema's one for one.
func carriedFields(t reflect.Type) []reflect.StructField {
	var fields []reflect.StructField
	for f := range t.Fields() {
		if f.Tag.Get("cdr") != "-" && (f.IsExported() || f.Anonymous && promotesFields(f.Type)) {
			fields = append(fields, f)
		}
	}
	return fields
}

func promotesFields(embedded reflect.Type) bool {
	if embedded.Kind() == reflect.Pointer {
		embedded = embedded.Elem()
	}
	return embedded.Kind() == reflect.Struct &&
		slices.ContainsFunc(reflect.VisibleFields(embedded), reflect.StructField.IsExported)
}

// A describer finds the schema of a Go type. After a fault, what it returns means nothing.
type describer struct {
	status
	structs map[reflect.Type]schema.Type
}

func describe(t reflect.Type) (schema.Type, error) {
	d := describer{structs: map[reflect.Type]schema.Type{timeType: timeSchema}}
	root := d.typeOf(t, 0)
	if d.fault == nil && generatedType(t) == nil {
		d.checkKey(root.(*schema.Struct))
	}
	return root, d.Err()
}

// checkKey refuses a key that could not be spelled out, because it has no end.
func (d *describer) checkKey(s *schema.Struct) {
	for _, f := range s.Fields {
		if f.Key && containsRecursion(f.Type) {
			d.failf(ErrUnsupported, "a key cannot be recursive")
			d.Failed(f.Name)
			return
		}
	}
}

func (d *describer) typeOf(t reflect.Type, bound int) schema.Type {
	if d.depth++; d.depth > MaxDepth {
		d.failf(ErrUnsupported, "%v contains itself with no struct between", t)
	}
	defer d.Leave()
	if d.fault != nil {
		return nil
	}
	switch kind := t.Kind(); {
	case kind == reflect.String:
		return schema.String{Bound: bound}
	case kind == reflect.Slice:
		return schema.Sequence{Elem: d.typeOf(t.Elem(), 0), Bound: bound}
	case kind == reflect.Map && isMapKey(t.Key()):
		return schema.Map{Key: d.typeOf(t.Key(), 0), Elem: d.typeOf(t.Elem(), 0), Bound: bound}
	case kind == reflect.Map:
		d.failf(ErrUnsupported, "the keys of %v must be integers, booleans or strings", t)
	case bound != 0:
		d.failf(ErrUnsupported, "%v cannot have a bound", t)
	case primitives[kind] != 0:
		return primitives[kind]
	case kind == reflect.Array && t.Len() > 0:
		return schema.Array{Elem: d.typeOf(t.Elem(), 0), Len: t.Len()}
	case kind == reflect.Pointer && t.Elem().Kind() == reflect.Struct:
		return d.structOf(t.Elem())
	case kind == reflect.Struct:
		return d.structOf(t)
	default:
		d.failf(ErrUnsupported, "%v has no CDR form; %s", t, skipHint)
	}
	return nil
}

const skipHint = "tag the field `cdr:\"-\"` to leave it out"

func isMapKey(t reflect.Type) bool {
	p, ok := primitives[t.Kind()]
	return ok && !p.IsFloat() || t.Kind() == reflect.String
}

func (d *describer) structOf(t reflect.Type) schema.Type {
	if known, ok := d.structs[t]; ok {
		return known
	}
	if generated := generatedType(t); generated != nil {
		root, err := idl.ParseDescription(generated.Schema)
		if err != nil {
			d.failf(ErrUnsupported, "the schema of %v is damaged: %v", t, err)
		}
		d.structs[t] = root
		return root
	}
	fields := carriedFields(t)
	if len(fields) == 0 && hasHiddenState(t) {
		d.failf(ErrUnsupported, "%v has no exported fields, so its value would be lost; %s", t, skipHint)
	}
	s := &schema.Struct{Name: typeName(t), Placeholder: len(fields) == 0}
	d.structs[t] = s
	for i, f := range fields {
		s.Fields = append(s.Fields, d.fieldOf(f, uint32(i)))
		if d.Failed(f.Name) {
			break
		}
	}
	return s
}

func hasHiddenState(t reflect.Type) bool {
	for f := range t.Fields() {
		if f.Tag.Get("cdr") != "-" && f.Name != "_" && f.Type.Size() > 0 {
			return true
		}
	}
	return false
}

func (d *describer) fieldOf(f reflect.StructField, id uint32) *schema.Field {
	field := &schema.Field{Name: f.Name, ID: id, Optional: f.Type.Kind() == reflect.Pointer}
	bound := 0
	for option := range strings.SplitSeq(f.Tag.Get("cdr"), ",") {
		number, isBound := strings.CutPrefix(option, "bound=")
		n, err := strconv.ParseInt(number, 10, 32)
		switch {
		case option == "key":
			field.Key = true
		case isBound && err == nil && n > 0:
			bound = int(n)
		case option != "":
			d.Fail(fmt.Errorf(`%w: the cdr tag has %q, which is not "-", "key" or "bound=N"`, ErrUnsupported, option))
		}
	}
	if field.Optional {
		f.Type = f.Type.Elem()
	}
	field.Type = d.typeOf(f.Type, bound)
	return field
}

func containsRecursion(t schema.Type) bool {
	return slices.ContainsFunc(schema.Reachable(t), func(d schema.Declaration) bool {
		return layout.Recursive(d.(schema.Type))
	})
}
