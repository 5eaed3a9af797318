package payload

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/internal/gotype"
	"github.com/ddsbus/ddsbus/wrapper"
)

// A Schema reads and writes the messages of one format and type. A Format is one that needs no type.
type Schema interface {
	// Decode returns the message in data, which it may keep.
	Decode(data []byte) (Value, error)
	// Encode returns the bytes of a message that a user wrote.
	Encode(values string) ([]byte, error)
}

// ErrNoSchema is a type whose codec is not one that ParseSchema knows.
var ErrNoSchema = errors.New("the codec is unknown")

// goCodecs are the codecs whose payloads can be read only with the Go type.
var goCodecs = map[string]wrapper.Codec{
	gotype.Gob: adapters.Gob(), "binary-le": adapters.Binary(binary.LittleEndian), "binary-be": adapters.Binary(binary.BigEndian),
}

// ParseSchema returns the schema that an endpoint with the protobuf, gob or binary codec advertises.
func ParseSchema(t wrapper.MessageType) (Schema, error) {
	if t.Codec == "protobuf" {
		return parseProtobufSchema(t.Name, t.Schema)
	}
	codec := goCodecs[t.Codec]
	if codec == nil {
		return nil, ErrNoSchema
	}
	described, err := gotype.Parse(t.GoType)
	if err == nil {
		err = described.CheckMarshalers(t.Codec)
	}
	if err != nil {
		return nil, err
	}
	built, err := described.Build(gotype.Untagged)
	return goSchema{codec, built}, err
}

// A goSchema converts through a value of a Go type.
type goSchema struct {
	codec  wrapper.Codec
	goType reflect.Type
}

func (s goSchema) Decode(data []byte) (_ Value, err error) {
	defer func() {
		if value := recover(); value != nil { // the libraries panic on some types, and this one is a peer's
			err = fmt.Errorf("%s: %v", s.codec.Name(), value)
		}
	}()
	value := reflect.New(s.goType).Interface()
	if err := s.codec.Decode(data, value); err != nil {
		return Value{}, err
	}
	// Unlike JSON, msgpack has every number.
	if data, err = adapters.Msgpack().Append(nil, value); err != nil {
		return Value{}, err
	}
	root, err := readMsgpack(data)
	return Value{root: root, hasSchema: true}, err
}

func (s goSchema) Encode(values string) ([]byte, error) {
	document, err := readDocument(values)
	if err != nil {
		return nil, err
	}
	value := reflect.New(s.goType)
	if err := assignNode(value.Elem(), document); err != nil {
		return nil, err
	}
	return s.codec.Append(nil, value.Interface())
}
