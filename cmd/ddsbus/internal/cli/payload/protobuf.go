package payload

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

// A protobufSchema is the descriptor of a message.
type protobufSchema struct {
	descriptor protoreflect.MessageDescriptor
}

// parseProtobufSchema finds a message in a FileDescriptorSet, which is given in base64.
func parseProtobufSchema(name, schema string) (Schema, error) {
	data, err := base64.StdEncoding.DecodeString(schema)
	if err != nil {
		return nil, err
	}
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(data, &set); err != nil {
		return nil, err
	}
	files, err := protodesc.FileOptions{AllowUnresolvable: true}.NewFiles(&set)
	if err != nil {
		return nil, err
	}
	found, _ := files.FindDescriptorByName(protoreflect.FullName(name))
	descriptor, ok := found.(protoreflect.MessageDescriptor)
	if !ok {
		return nil, fmt.Errorf("the schema has no message %.100q", name)
	}
	return protobufSchema{descriptor}, nil
}

func (s protobufSchema) Decode(data []byte) (Value, error) {
	message := dynamicpb.NewMessage(s.descriptor)
	if err := (proto.UnmarshalOptions{AllowPartial: true, RecursionLimit: maxDepth / 2}).Unmarshal(data, message); err != nil {
		return Value{}, err
	}
	return Value{root: convertMessage(message), hasSchema: true}, nil
}

func (s protobufSchema) Encode(values string) ([]byte, error) {
	document, err := readDocument(values)
	if err != nil {
		return nil, err
	}
	message := dynamicpb.NewMessage(s.descriptor)
	if err := assignMessage(message, document); err != nil {
		return nil, err
	}
	return proto.Marshal(message)
}

const unknownFieldsKey = "_unknown_fields"

// convertMessage leaves out the fields that can be unset and are. It shows the bytes of unknown fields.
func convertMessage(message protoreflect.Message) object {
	members, fields := object{}, message.Descriptor().Fields()
	for i := range fields.Len() {
		if field := fields.Get(i); message.Has(field) || !field.HasPresence() {
			members = append(members, member{string(field.Name()), convertField(field, message.Get(field))})
		}
	}
	if unknown := message.GetUnknown(); len(unknown) > 0 {
		members = append(members, member{unknownFieldsKey, fmt.Sprintf("%x", []byte(unknown))})
	}
	return members
}

func convertField(field protoreflect.FieldDescriptor, value protoreflect.Value) any {
	switch {
	case field.IsMap():
		entries := object{}
		for key, elem := range value.Map().Range {
			entries = append(entries, member{convertElement(field.MapKey(), key.Value()), convertElement(field.MapValue(), elem)})
		}
		slices.SortFunc(entries, func(a, b member) int { return cmp.Compare(fmt.Sprint(a.key), fmt.Sprint(b.key)) })
		return entries
	case field.IsList():
		elems := make([]any, value.List().Len())
		for i := range elems {
			elems[i] = convertElement(field, value.List().Get(i))
		}
		return elems
	}
	return convertElement(field, value)
}

func convertElement(field protoreflect.FieldDescriptor, value protoreflect.Value) any {
	switch v := value.Interface().(type) {
	case protoreflect.Message:
		return convertMessage(v)
	case protoreflect.EnumNumber:
		if named := field.Enum().Values().ByNumber(v); named != nil {
			return string(named.Name())
		}
		return int64(v)
	case int32:
		return int64(v)
	case uint32:
		return uint64(v)
	default:
		return v
	}
}
