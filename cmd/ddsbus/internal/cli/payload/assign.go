package payload

import (
	"reflect"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/ddsbus/ddsbus/internal/textformat"
)

// assignNode sets target, a zero value, to n. As on the native wire, the type says what a scalar means.
func assignNode(target reflect.Value, n *yaml.Node) error {
	t := target.Type()
	isList := t.Kind() == reflect.Slice || t.Kind() == reflect.Array
	switch {
	case textformat.IsYAMLNull(n) && slices.Contains(nullableKinds, t.Kind()):
		return nil
	case t.Kind() == reflect.Pointer:
		target.Set(reflect.New(t.Elem()))
		return assignNode(target.Elem(), n)
	case n.Kind == yaml.SequenceNode && isList:
		return assignList(target, n)
	case n.Kind == yaml.MappingNode && t.Kind() == reflect.Map:
		return assignMap(target, n)
	case n.Kind == yaml.MappingNode && t.Kind() == reflect.Struct:
		return assignStruct(target, n)
	case n.Kind == yaml.ScalarNode && assignScalar(target, n):
		return nil
	}
	if t.Name() == "" {
		return newMismatchError(n, t.Kind().String())
	}
	return newMismatchError(n, t.String())
}

var nullableKinds = []reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface, reflect.String}

func newMismatchError(n *yaml.Node, typeName string) error {
	return newValueError(n, "is not a value of the type %s%s", typeName, textformat.FormatTypoHint(n.Value))
}

func newUnknownFieldError(key *yaml.Node) error {
	return newValueError(key, "is an unknown field%s", textformat.FormatTypoHint(key.Value))
}

func assignList(target reflect.Value, n *yaml.Node) error {
	if target.Kind() == reflect.Slice {
		target.Set(reflect.MakeSlice(target.Type(), len(n.Content), len(n.Content)))
	} else if len(n.Content) != target.Len() {
		return newValueError(n, "needs exactly %d elements, not %d", target.Len(), len(n.Content))
	}
	for i, child := range n.Content {
		if err := assignNode(target.Index(i), child); err != nil {
			return err
		}
	}
	return nil
}

func assignMap(target reflect.Value, n *yaml.Node) error {
	target.Set(reflect.MakeMap(target.Type()))
	for pair := range slices.Chunk(n.Content, 2) {
		key, elem := reflect.New(target.Type().Key()).Elem(), reflect.New(target.Type().Elem()).Elem()
		if err := assignNode(key, pair[0]); err != nil {
			return err
		}
		if err := assignNode(elem, pair[1]); err != nil {
			return err
		}
		target.SetMapIndex(key, elem)
	}
	return nil
}

func assignStruct(target reflect.Value, n *yaml.Node) error {
	for pair := range slices.Chunk(n.Content, 2) {
		described, found := target.Type().FieldByName(pair[0].Value)
		if !found || !described.IsExported() {
			return newUnknownFieldError(pair[0])
		}
		field := target
		for _, index := range described.Index { // through embedded structs
			if field.Kind() == reflect.Pointer && field.IsNil() {
				field.Set(reflect.New(field.Type().Elem()))
			}
			field = reflect.Indirect(field).Field(index)
		}
		if err := assignNode(field, pair[1]); err != nil {
			return err
		}
	}
	return nil
}

// assignScalar reports whether n is a value of target's type.
func assignScalar(target reflect.Value, n *yaml.Node) bool {
	kind := target.Kind()
	switch {
	case target.Type() == reflect.TypeFor[time.Time]():
		instant, err := time.Parse(time.RFC3339Nano, n.Value)
		target.Set(reflect.ValueOf(instant))
		return err == nil
	case kind == reflect.String:
		text, err := readString(n)
		target.SetString(text)
		return err == nil
	case kind == reflect.Bool:
		value, ok := textformat.ParseBool(n.Value)
		target.SetBool(value)
		return ok
	case target.CanFloat():
		value, err := textformat.ParseFloat(n.Value, target.Type().Bits())
		target.SetFloat(value)
		return err == nil
	case target.CanInt():
		bits, isNegative, err := textformat.ParseInteger(n.Value)
		target.SetInt(int64(bits))
		return err == nil && isNegative == (int64(bits) < 0) && !target.OverflowInt(int64(bits))
	case target.CanUint():
		bits, isNegative, err := textformat.ParseInteger(n.Value)
		target.SetUint(bits)
		return err == nil && !isNegative && !target.OverflowUint(bits)
	case (kind == reflect.Slice || kind == reflect.Array) && target.Type().Elem().Kind() == reflect.Uint8:
		data, err := textformat.DecodeBase64(n) // JSON has no tag for it
		if kind == reflect.Slice {
			target.SetBytes(data)
		}
		copy(target.Bytes(), data)
		return err == nil && len(data) == target.Len()
	}
	return false
}

// readString returns the bytes of a scalar, which is !!binary if they are not UTF-8.
func readString(n *yaml.Node) (string, error) {
	if n.ShortTag() != "!!binary" {
		return n.Value, nil
	}
	data, err := textformat.DecodeBase64(n)
	return string(data), err
}
