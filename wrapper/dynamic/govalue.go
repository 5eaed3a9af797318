package dynamic

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// FromMap returns a message with the given fields, whose values are those that [Message.Set] takes.
// The other fields have their defaults.
func (t *Type) FromMap(fields map[string]any) (Message, error) { return t.from(newGoSource(fields)) }

var goTypes = [...]reflect.Type{
	schema.Bool: reflect.TypeFor[bool](), schema.Octet: reflect.TypeFor[byte](),
	schema.Char: reflect.TypeFor[byte](), schema.WChar: reflect.TypeFor[uint16](),
	schema.Int8: reflect.TypeFor[int8](), schema.Uint8: reflect.TypeFor[uint8](),
	schema.Int16: reflect.TypeFor[int16](), schema.Uint16: reflect.TypeFor[uint16](),
	schema.Int32: reflect.TypeFor[int32](), schema.Uint32: reflect.TypeFor[uint32](),
	schema.Int64: reflect.TypeFor[int64](), schema.Uint64: reflect.TypeFor[uint64](),
	schema.Float32: reflect.TypeFor[float32](), schema.Float64: reflect.TypeFor[float64](),
	schema.LongDouble: reflect.TypeFor[float64](),
}

// export returns v as [Message.Get] does.
func (n *node) export(v value) any {
	switch {
	case n.isAggregate():
		return Message{n.public, v}
	case n.kind == kindString:
		return v.text()
	case n.kind == kindMap:
		entries := make(map[any]any, n.length(v))
		for i := range n.length(v) {
			key, elem := entry(v, i)
			entries[n.key.export(key)] = n.elem.export(elem)
		}
		return entries
	case n.hasNumbers():
		numbers := reflect.MakeSlice(reflect.SliceOf(goTypes[n.elem.primitive]), n.length(v), n.length(v))
		copy(memoryOf(numbers), v.memory())
		return numbers.Interface()
	case n.isList():
		elems := make([]any, n.length(v))
		for i := range elems {
			elems[i] = n.elem.export(n.at(v, i))
		}
		return elems
	case n.names != nil:
		return n.names[v.bits]
	case n.primitive == schema.Bool:
		return v.bits != 0
	case n.primitive.IsFloat():
		return reflect.ValueOf(n.float(v)).Convert(goTypes[n.primitive]).Interface()
	}
	return reflect.ValueOf(v.bits).Convert(goTypes[n.primitive]).Interface()
}

// memoryOf returns the bytes of a slice of numbers.
func memoryOf(numbers reflect.Value) []byte {
	return unsafe.Slice((*byte)(numbers.UnsafePointer()), numbers.Len()*int(numbers.Type().Elem().Size()))
}

// A goSource yields a Go value.
type goSource struct {
	pending []reflect.Value // last first
}

func newGoSource(v any) *goSource { return &goSource{[]reflect.Value{reflect.ValueOf(v)}} }

func isNil(v any) bool { return !indirect(reflect.ValueOf(v)).IsValid() }

func indirect(v reflect.Value) reflect.Value {
	for i := 0; i < cdr.MaxDepth && (v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface); i++ {
		v = v.Elem()
	}
	return v
}

func (s *goSource) next(wanted *node) (token, error) {
	v := indirect(pop(&s.pending))
	switch kind := v.Kind(); {
	case !v.IsValid():
		return token{kind: tokenNull}, nil
	case kind == reflect.Bool:
		return boolToken(v.Bool()), nil
	case v.CanInt():
		return numberToken(tokenInt, uint64(v.Int())), nil
	case v.CanUint():
		return numberToken(tokenUint, v.Uint()), nil
	case v.CanFloat():
		return floatToken(v.Float()), nil
	case kind == reflect.String:
		return token{kind: tokenText, text: v.String()}, nil
	case kind == reflect.Slice && wanted.hasNumbers() && v.Type().Elem() == goTypes[wanted.elem.primitive]:
		return readyToken(memoryValue(slices.Clone(memoryOf(v)))), wanted.checkLength(v.Len())
	case kind == reflect.Slice, kind == reflect.Array:
		for i := v.Len() - 1; i >= 0; i-- {
			s.pending = append(s.pending, v.Index(i))
		}
		return token{kind: tokenList, count: v.Len()}, nil
	case kind == reflect.Map:
		for key, elem := range v.Seq2() {
			s.pending = append(s.pending, elem, key)
		}
		return token{kind: tokenMap, count: v.Len()}, nil
	case v.Type() == reflect.TypeFor[Message]() && wanted.isAggregate():
		msg := v.Interface().(Message)
		held, err := wanted.public.valueOf(&msg)
		return readyToken(held), err
	}
	return token{}, fmt.Errorf("%w: a %v is no value of %v", cdr.ErrValue, v.Type(), wanted.schema)
}

func pop[T any](stack *[]T) T {
	last := len(*stack) - 1
	top := (*stack)[last]
	*stack = (*stack)[:last]
	return top
}
