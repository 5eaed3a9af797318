package gengo

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ddsbus/ddsbus/internal/schema"
)

// goPrimitives has each primitive's Go type, and the name of its Encoder and Decoder methods.
var goPrimitives = map[schema.Primitive]struct{ typ, method string }{
	schema.Bool: {"bool", "Bool"}, schema.Octet: {"byte", "Uint8"},
	schema.Char: {"byte", "Uint8"}, schema.WChar: {"uint16", "Uint16"},
	schema.Int8: {"int8", "Int8"}, schema.Uint8: {"uint8", "Uint8"},
	schema.Int16: {"int16", "Int16"}, schema.Uint16: {"uint16", "Uint16"},
	schema.Int32: {"int32", "Int32"}, schema.Uint32: {"uint32", "Uint32"},
	schema.Int64: {"int64", "Int64"}, schema.Uint64: {"uint64", "Uint64"},
	schema.Float32: {"float32", "Float32"}, schema.Float64: {"float64", "Float64"},
	schema.LongDouble: {"cdr.LongDouble", "LongDouble"},
}

var stringMethods = [...]string{schema.Narrow: "String", schema.Wide: "WString", schema.ROSWide: "ROSWString"}

func (f *file) typeName(t schema.Type) string {
	switch t := t.(type) {
	case schema.Primitive:
		if t == schema.LongDouble {
			return f.cdr("LongDouble")
		}
		return goPrimitives[t].typ
	case schema.String:
		return "string"
	case schema.Array:
		return fmt.Sprintf("[%d]%s", t.Len, f.typeName(t.Elem))
	case schema.Sequence:
		return "[]" + f.typeName(t.Elem)
	case schema.Map:
		return fmt.Sprintf("map[%s]%s", f.typeName(t.Key), f.typeName(t.Elem))
	}
	d := t.(schema.Declaration)
	if f.provided[d] {
		return f.use(rosmsgsPath, d.Declared().Name)
	}
	return f.qualified(d, d)
}

// literal returns the Go expression for a value of type t.
func (f *file) literal(t schema.Type, value schema.Value) string {
	switch v := value.(type) {
	case string:
		return strconv.Quote(v)
	case float64:
		return f.floatLiteral(schema.Underlying(t).(schema.Primitive), v)
	case *schema.Enumerator:
		return f.qualified(schema.Underlying(t).(*schema.Enum), v)
	case []schema.Value:
		elems := make([]string, len(v))
		for i, elem := range v {
			elems[i] = f.literal(schema.Elem(t), elem)
		}
		return f.typeName(t) + "{" + strings.Join(elems, ", ") + "}"
	case uint64:
		if schema.Underlying(t) == schema.Char && ' ' <= v && v <= '~' {
			return strconv.QuoteRune(rune(v))
		}
	}
	return fmt.Sprint(value)
}

func (f *file) floatLiteral(p schema.Primitive, v float64) string {
	if p == schema.Float32 {
		v = float64(float32(v))
	}
	var text string
	switch {
	case math.IsNaN(v):
		text = f.use("math", "NaN()")
	case math.IsInf(v, 0):
		text = f.use("math", fmt.Sprintf("Inf(%d)", int(math.Copysign(1, v))))
	case !isConstant(v):
		text = f.use("math", "Copysign(0, -1)")
	default:
		text = strconv.FormatFloat(v, 'g', -1, 8*min(p.Size(), 8))
	}
	switch {
	case p == schema.LongDouble:
		return f.cdr("LongDoubleOf(" + text + ")")
	case p == schema.Float32 && !isConstant(v):
		return "float32(" + text + ")"
	}
	return text
}

// isConstant reports whether Go has a constant for the value. It has none for NaN, infinity or -0.
func isConstant(value schema.Value) bool {
	v, isFloat := value.(float64)
	return !isFloat || !math.IsNaN(v) && !math.IsInf(v, 0) && (v != 0 || !math.Signbit(v))
}

// isZero reports whether value is the zero value of its Go type.
func isZero(t schema.Type, value schema.Value) bool {
	switch v := value.(type) {
	case string:
		return v == ""
	case float64:
		return math.Float64bits(v) == 0
	case []schema.Value:
		if array, ok := schema.Underlying(t).(schema.Array); ok {
			return !slices.ContainsFunc(v, func(elem schema.Value) bool { return !isZero(array.Elem, elem) })
		}
		return len(v) == 0
	}
	return schema.Ordinal(value) == 0
}

func (f *file) constant(c *schema.Const) {
	keyword, spec := f.constantSpec(c)
	f.printf("%s%s %s\n\n", f.doc(c, "constant"), keyword, spec)
}

// constantSpec returns the keyword that declares c, and the rest of the declaration.
func (f *file) constantSpec(c *schema.Const) (keyword, spec string) {
	value := f.literal(c.Type, c.Value)
	if !isConstant(c.Value) || schema.Underlying(c.Type) == schema.LongDouble {
		return "var", f.names[c] + " = " + value
	}
	return "const", f.names[c] + " " + f.typeName(c.Type) + " = " + value
}

// constants declares those of a ROS 2 message.
func (f *file) constants(s *schema.Struct) {
	groups := map[string][]string{}
	for _, c := range s.Constants {
		keyword, spec := f.constantSpec(c)
		groups[keyword] = append(groups[keyword], comment(c.Doc)+spec+"\n")
	}
	for _, keyword := range []string{"const", "var"} {
		if specs := groups[keyword]; specs != nil {
			f.printf("// Constants of [%s].\n%s (\n%s)\n\n", f.names[s], keyword, strings.Join(specs, ""))
		}
	}
}
