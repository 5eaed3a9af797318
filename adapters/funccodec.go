package adapters

import (
	"bytes"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/ddsbus/ddsbus/wrapper"
)

// NewCodec returns a codec that calls a library's two functions, such as xml.Marshal and
// xml.Unmarshal. marshal is given the message, and unmarshal a copy of the payload and a pointer. Both
// are called from many goroutines. Either may be nil, for a codec that works in one direction.
//
// Tools show name, and two ends whose codecs have different names report a mismatch.
func NewCodec(name string, marshal func(msg any) ([]byte, error), unmarshal func(data []byte, target any) error) wrapper.Codec {
	return funcCodecs.get(newFuncKey(name, marshal, unmarshal), func() wrapper.Codec {
		return &funcCodec{name: name, marshal: marshal, unmarshal: unmarshal}
	})
}

// NewTypedCodec is NewCodec for functions of one type. The codec carries only messages of type T.
func NewTypedCodec[T any](name string, marshal func(T) ([]byte, error), unmarshal func([]byte) (T, error)) wrapper.Codec {
	return funcCodecs.get(newFuncKey(name, marshal, unmarshal), func() wrapper.Codec {
		c := &funcCodec{name: name, messageType: reflect.TypeFor[T]()}
		if marshal != nil {
			c.marshal = func(msg any) ([]byte, error) {
				typed, ok := msg.(T)
				if !ok {
					return nil, fmt.Errorf("%s encodes %v, not %T", name, c.messageType, msg)
				}
				return marshal(typed)
			}
		}
		if unmarshal != nil {
			c.unmarshal = func(data []byte, target any) (err error) {
				typed, _ := target.(*T)
				if typed == nil {
					return fmt.Errorf("%s decodes into a *%v that is not nil, and the target is a %T", name, c.messageType, target)
				}
				*typed, err = unmarshal(data)
				return err
			}
		}
		return c
	})
}

var funcCodecs codecCache[funcKey]

// A funcKey identifies a constructor's arguments. Go cannot compare functions, so it has the addresses
// of their closures, which it also keeps from being reused.
type funcKey struct {
	name               string
	marshalType        reflect.Type
	marshal, unmarshal unsafe.Pointer
}

func newFuncKey[M, U any](name string, marshal M, unmarshal U) funcKey {
	return funcKey{name, reflect.TypeFor[M](), *(*unsafe.Pointer)(unsafe.Pointer(&marshal)), *(*unsafe.Pointer)(unsafe.Pointer(&unmarshal))}
}

type funcCodec struct {
	name        string
	messageType reflect.Type // nil for any type
	marshal     func(any) ([]byte, error)
	unmarshal   func([]byte, any) error
}

func (c *funcCodec) Name() string { return c.name }

func (c *funcCodec) Check(t reflect.Type) error {
	if c.messageType != nil && !t.AssignableTo(c.messageType) && t.Kind() != reflect.Interface {
		return fmt.Errorf("%s carries %v, not %v", c.name, c.messageType, t)
	}
	return nil
}

func (c *funcCodec) Append(dst []byte, msg any) ([]byte, error) {
	if c.marshal == nil {
		return dst, fmt.Errorf("%s has no marshal function", c.name)
	}
	data, err := c.marshal(dereference(msg))
	if err != nil {
		return dst, err
	}
	return append(dst, data...), nil
}

func (c *funcCodec) Decode(data []byte, msg any) error {
	if c.unmarshal == nil {
		return fmt.Errorf("%s has no unmarshal function", c.name)
	}
	return c.unmarshal(bytes.Clone(data), msg) // it may keep or change its argument
}
