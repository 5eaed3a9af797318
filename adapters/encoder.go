package adapters

import (
	"fmt"
	"reflect"

	"github.com/ddsbus/ddsbus/wrapper"
)

// Unchecked returns a codec that never refuses a message. Where c fails to encode one, it sends what
// the library's Marshal returned beside its error: for JSON and msgpack, an empty payload.
//
// migrate-lint writes it for code that ignored that error, such as data, _ := json.Marshal(v) of a
// value that may be NaN. Remove it to get the error from PubMsg, and to send nothing.
func Unchecked(c wrapper.Codec) wrapper.Codec {
	return encoderCodec{c, func(dst []byte, msg any) ([]byte, error) {
		if data, err := c.Append(dst, msg); err == nil || len(data) > len(dst) {
			return data, nil
		}
		return dst, nil
	}}
}

// EncodeWith returns c with encode in place of its own encoding. It suits a function that writes
// c's format and handles failures in its own way. A message that is not a T is an error.
func EncodeWith[T any, B ~string | ~[]byte](c wrapper.Codec, encode func(T) (B, error)) wrapper.Codec {
	return encoderCodec{c, func(dst []byte, msg any) ([]byte, error) {
		value := reflect.ValueOf(msg).Elem().Interface()
		typed, ok := value.(T)
		if !ok && value != nil {
			return dst, fmt.Errorf("the encoding function takes %v, and the message has type %T", reflect.TypeFor[T](), value)
		}
		data, err := encode(typed)
		return append(dst, data...), err
	}}
}

// MustEncodeWith is EncodeWith for a function that returns no error, such as one that panics or logs.
func MustEncodeWith[T any, B ~string | ~[]byte](c wrapper.Codec, encode func(T) B) wrapper.Codec {
	return EncodeWith(c, func(value T) (B, error) { return encode(value), nil })
}

// An encoderCodec is another codec with its own Append.
type encoderCodec struct {
	wrapper.Codec
	append func(dst []byte, msg any) ([]byte, error)
}

func (c encoderCodec) Append(dst []byte, msg any) ([]byte, error) { return c.append(dst, msg) }

func (c encoderCodec) DescribeType(msg any) (name, schema string) {
	if describer, ok := c.Codec.(wrapper.TypeDescriber); ok {
		return describer.DescribeType(msg)
	}
	return "", ""
}
