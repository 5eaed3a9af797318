// Package protobuf has the codec for Protocol Buffers. It is apart from package adapters so that only
// programs that use it link google.golang.org/protobuf.
package protobuf

import (
	"encoding/base64"
	"fmt"
	"reflect"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/ddsbus/ddsbus/wrapper"
)

// Codec returns a codec that writes the bytes of [proto.Marshal] and reads with [proto.Unmarshal].
//
// A message type is a generated pointer such as *pb.Pose, for which decoding allocates each message.
// A publisher's may also be proto.Message. The target of Payload.Decode or Call may be a *pb.Pose too.
// Endpoints advertise the message's descriptor, from which "ddsbus topic echo" takes the field names.
func Codec() wrapper.Codec { return codec{} }

type codec struct{}

var messageInterface = reflect.TypeFor[proto.Message]()

func (codec) Name() string { return "protobuf" }

func (codec) Check(t reflect.Type) error {
	if t.Kind() == reflect.Interface || t.Implements(messageInterface) || reflect.PointerTo(t).Implements(messageInterface) {
		return nil
	}
	return fmt.Errorf("protobuf carries types that implement proto.Message, not %v", t)
}

func (codec) Append(dst []byte, msg any) ([]byte, error) {
	message, err := getMessage(msg)
	if err != nil {
		return dst, err
	}
	return proto.MarshalOptions{}.MarshalAppend(dst, message)
}

func (codec) Decode(data []byte, msg any) error {
	target := reflect.ValueOf(msg)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("protobuf decodes into a pointer that is not nil, and the target is a %T", msg)
	}
	if variable := target.Elem(); variable.Kind() == reflect.Pointer && variable.IsNil() {
		variable.Set(reflect.New(variable.Type().Elem()))
	}
	message, err := getMessage(msg)
	if err != nil {
		return err
	}
	if message == nil || !message.ProtoReflect().IsValid() {
		return fmt.Errorf("protobuf cannot decode into a nil %v: use a generated type, such as *pb.Pose", target.Type().Elem())
	}
	return proto.Unmarshal(data, message)
}

// getMessage returns msg if that is a message, and otherwise what msg points to, which may be nil.
func getMessage(msg any) (proto.Message, error) {
	if message, ok := msg.(proto.Message); ok {
		return message, nil
	}
	value := reflect.ValueOf(msg).Elem().Interface()
	message, ok := value.(proto.Message)
	if !ok && value != nil {
		return nil, fmt.Errorf("protobuf carries types that implement proto.Message, not %T", value)
	}
	return message, nil
}

// maxSchemaSize bounds a descriptor set, so that a service's two fit in one advert.
const maxSchemaSize = 1 << 20

// DescribeType implements wrapper.TypeDescriber. The schema is a FileDescriptorSet in base64.
func (codec) DescribeType(msg any) (name, schema string) {
	message, _ := getMessage(msg)
	if message == nil {
		return "", ""
	}
	descriptor := message.ProtoReflect().Descriptor()
	if descriptor == nil {
		return "", ""
	}
	var set descriptorpb.FileDescriptorSet
	addFile(&set, descriptor.ParentFile(), map[string]bool{})
	data, err := proto.Marshal(&set)
	if err != nil || len(data) > maxSchemaSize {
		data = nil
	}
	return string(descriptor.FullName()), base64.StdEncoding.EncodeToString(data)
}

// addFile adds file to set, after the files that it imports.
func addFile(set *descriptorpb.FileDescriptorSet, file protoreflect.FileDescriptor, added map[string]bool) {
	if file == nil || file.IsPlaceholder() || added[file.Path()] {
		return
	}
	added[file.Path()] = true
	for i := range file.Imports().Len() {
		addFile(set, file.Imports().Get(i).FileDescriptor, added)
	}
	described := protodesc.ToFileDescriptorProto(file)
	described.SourceCodeInfo = nil
	set.File = append(set.File, described)
}
