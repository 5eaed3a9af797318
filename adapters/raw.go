package adapters

import (
	"fmt"
	"reflect"

	"github.com/ddsbus/ddsbus/wrapper"
)

// Raw returns a codec for messages that are their own payload: string, []byte, and types
// defined from them.
func Raw() wrapper.Codec { return rawCodec{} }

type rawCodec struct{}

func (rawCodec) Name() string { return "raw" }

// Verbatim lets an endpoint bypass Append and Decode.
func (rawCodec) Verbatim() {}

func (rawCodec) Check(t reflect.Type) error {
	if t.Kind() == reflect.String || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 {
		return nil
	}
	return fmt.Errorf("raw carries string and []byte, not %v", t)
}

func (c rawCodec) Append(dst []byte, msg any) ([]byte, error) {
	v := reflect.ValueOf(msg).Elem()
	if v.Kind() == reflect.Interface && !v.IsNil() {
		v = v.Elem()
	}
	if err := c.Check(v.Type()); err != nil {
		return dst, err
	}
	if v.Kind() == reflect.String {
		return append(dst, v.String()...), nil
	}
	return append(dst, v.Bytes()...), nil
}

func (c rawCodec) Decode(data []byte, msg any) error {
	v := reflect.ValueOf(msg)
	if v.Kind() != reflect.Pointer || v.IsNil() {
		return fmt.Errorf("raw decodes into a pointer that is not nil, and the target is %T(%[1]v)", msg)
	}
	v = v.Elem()
	if err := c.Check(v.Type()); err != nil {
		return err
	}
	if v.Kind() == reflect.String {
		v.SetString(string(data))
	} else {
		v.SetBytes(append([]byte{}, data...)) // never nil, like []byte(payload)
	}
	return nil
}
