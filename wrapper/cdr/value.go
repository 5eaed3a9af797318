package cdr

import (
	"fmt"
	"reflect"
)

// A ValueCodec is the [Codec] of a plain struct whose type is known only at run time. Its methods take
// a pointer to such a struct.
type ValueCodec struct{ codec Codec[struct{}] }

// NewValueCodec is [For] with a reflect.Type, which must be a plain struct.
func NewValueCodec(t reflect.Type) (*ValueCodec, error) {
	if generatedType(t) != nil {
		return nil, fmt.Errorf("%v: %w: a generated type has its own methods", t, ErrUnsupported)
	}
	c := &ValueCodec{Codec[struct{}]{message: t}}
	if err := c.codec.prepare(); err != nil {
		return nil, err
	}
	return c, nil
}

// Info describes the type to other endpoints.
func (c *ValueCodec) Info() TypeInfo { return c.codec.info }

// Append appends the sample of the message that msg points to, with the errors of [Codec.Append].
func (c *ValueCodec) Append(dst []byte, msg any) ([]byte, error) {
	p, err := c.getAddress(msg)
	if err != nil {
		return dst, err
	}
	return c.codec.Append(dst, p)
}

// Decode fills the message that msg points to from sample, with the errors of [Codec.Decode].
func (c *ValueCodec) Decode(sample []byte, msg any) error {
	p, err := c.getAddress(msg)
	if err != nil {
		return err
	}
	return c.codec.Decode(sample, p)
}

func (c *ValueCodec) getAddress(msg any) (*struct{}, error) {
	v := reflect.ValueOf(msg)
	if v.Kind() != reflect.Pointer || v.IsNil() || v.Type().Elem() != c.codec.message {
		return nil, fmt.Errorf("%w: msg is a %T, and must be a *%v that is not nil", ErrValue, msg, c.codec.message)
	}
	return (*struct{})(v.UnsafePointer()), nil
}
