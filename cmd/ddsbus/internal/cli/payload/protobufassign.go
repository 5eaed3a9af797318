package payload

import (
	"cmp"
	"encoding/hex"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/ddsbus/ddsbus/internal/textformat"
)

// assignMessage is the inverse of convertMessage. protojson is not, since it has other forms for
// well-known types such as Timestamp.
func assignMessage(message protoreflect.Message, n *yaml.Node) error {
	if n.Kind != yaml.MappingNode {
		return newMismatchError(n, string(message.Descriptor().FullName()))
	}
	fields := message.Descriptor().Fields()
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		field := cmp.Or(fields.ByName(protoreflect.Name(key.Value)), fields.ByJSONName(key.Value))
		switch {
		case field == nil && key.Value == unknownFieldsKey:
			data, err := hex.DecodeString(value.Value)
			if err != nil {
				return newMismatchError(value, string(Hex))
			}
			message.SetUnknown(data)
		case field == nil:
			return newUnknownFieldError(key)
		case textformat.IsYAMLNull(value):
		case field.ContainingOneof() != nil && message.WhichOneof(field.ContainingOneof()) != nil:
			return newValueError(key, "is the second field of the oneof %s", field.ContainingOneof().Name())
		default:
			assigned, err := readField(field, message.NewField(field), value)
			if err != nil {
				return err
			}
			message.Set(field, assigned)
		}
	}
	return nil
}

// readField returns n as the value of field. empty is a new value of that field.
func readField(field protoreflect.FieldDescriptor, empty protoreflect.Value, n *yaml.Node) (protoreflect.Value, error) {
	switch {
	case field.IsMap() && n.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(n.Content, 2) {
			key, keyErr := readElement(field.MapKey(), field.MapKey().Default(), pair[0])
			elem, elemErr := readElement(field.MapValue(), empty.Map().NewValue(), pair[1])
			if err := cmp.Or(keyErr, elemErr); err != nil {
				return empty, err
			}
			empty.Map().Set(key.MapKey(), elem)
		}
	case field.IsMap():
		return empty, newMismatchError(n, "map")
	case field.IsList() && n.Kind == yaml.SequenceNode:
		for _, child := range n.Content {
			elem, err := readElement(field, empty.List().NewElement(), child)
			if err != nil {
				return empty, err
			}
			empty.List().Append(elem)
		}
	case field.IsList():
		return empty, newMismatchError(n, "list")
	default:
		return readElement(field, empty, n)
	}
	return empty, nil
}

func readElement(field protoreflect.FieldDescriptor, empty protoreflect.Value, n *yaml.Node) (protoreflect.Value, error) {
	if field.Message() != nil {
		return empty, assignMessage(empty.Message(), n)
	}
	if field.Enum() != nil {
		if named := field.Enum().Values().ByName(protoreflect.Name(n.Value)); named != nil {
			return protoreflect.ValueOfEnum(named.Number()), nil
		}
	}
	scalar := reflect.New(reflect.TypeOf(empty.Interface())).Elem()
	if err := assignNode(scalar, n); err != nil {
		return empty, err
	}
	return protoreflect.ValueOf(scalar.Interface()), nil
}
