package dynamic

import (
	"fmt"
	"reflect"

	"github.com/ddsbus/ddsbus/wrapper"
)

// Msgpack returns a codec that puts the type's messages on the legacy wire, as adapters.Msgpack does
// those of the generated type. It is for [wrapper.WithCodec], on endpoints of [Message].
func (t *Type) Msgpack() wrapper.Codec {
	return legacyCodec{"msgpack", t, Message.AppendMsgpack, t.FromMsgpack}
}

// JSON is like [Type.Msgpack], for adapters.JSON. Unlike [Message.AppendJSON], it writes enums as
// numbers and long doubles as bytes, which is how the generated type reads them.
func (t *Type) JSON() wrapper.Codec {
	return legacyCodec{"json", t, Message.appendGoJSON, t.FromJSON}
}

type legacyCodec struct {
	name   string
	typ    *Type
	encode func(Message, []byte) []byte
	decode func([]byte) (Message, error)
}

func (c legacyCodec) Name() string { return c.name }

func (c legacyCodec) Check(t reflect.Type) error {
	if t != reflect.TypeFor[Message]() {
		return fmt.Errorf("%w: the codec of %v carries dynamic.Message, not %v", ErrWrongType, c.typ, t)
	}
	return nil
}

func (c legacyCodec) Append(dst []byte, msg any) ([]byte, error) {
	m, _ := msg.(*Message)
	v, err := c.typ.valueOf(m)
	if err != nil {
		return dst, err
	}
	return c.encode(Message{c.typ, v}, dst), nil
}

func (c legacyCodec) Decode(data []byte, msg any) (err error) {
	m, ok := msg.(*Message)
	if !ok {
		return fmt.Errorf("%w: cannot decode into a %T", ErrWrongType, msg)
	}
	*m, err = c.decode(data)
	return err
}
