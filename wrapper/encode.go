package wrapper

import (
	"cmp"
	"reflect"
	"sync"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/gotype"
)

// This file applies a Codec to a type that is known only at the call.

func isVerbatim(codec Codec) bool {
	_, ok := codec.(verbatimCodec)
	return ok
}

func newEncodeError[T any](cause error) error {
	return newError(EncodeError, "%v: %w", reflect.TypeFor[T](), cause)
}

// getVerbatimBytes returns the memory of a message that is its own encoding. It must only be read.
func getVerbatimBytes[T any](codec Codec, msg *T) (data []byte, ok bool) {
	switch m := any(*msg).(type) {
	case Payload:
		return lendBytes(m.data), true
	case *Payload:
		if m != nil {
			return lendBytes(m.data), true
		}
	case string:
		return lendBytes(m), isVerbatim(codec)
	case []byte:
		return m, isVerbatim(codec)
	}
	return nil, false
}

// decodeOwned decodes bytes that the core has given away, so msg may keep them.
func decodeOwned[T any](codec Codec, data []byte, msg *T) error {
	switch m := any(msg).(type) {
	case *Payload:
		*m = Payload{adoptString(data), codec}
		return nil
	case *string:
		if isVerbatim(codec) {
			*m = adoptString(data)
			return nil
		}
	case *[]byte:
		if isVerbatim(codec) && len(data) > 0 { // Decode makes an empty slice that is not nil
			*m = data
			return nil
		}
	}
	return codec.Decode(data, msg)
}

// describeMessage returns what an endpoint advertises of msg. A Payload may hold anything, so it has
// no codec. An interface has the type of its value.
func describeMessage[T any](codec Codec, typeName string, msg *T) discovery.Type {
	t := reflect.TypeFor[T]()
	if dynamic := reflect.TypeOf(*msg); dynamic != nil {
		t = dynamic
	}
	if t == reflect.TypeFor[Payload]() || t == reflect.TypeFor[*Payload]() {
		return discovery.Type{Name: typeName}
	}
	var name, schema string
	if describer, ok := codec.(TypeDescriber); ok {
		described := *msg // so that msg does not escape
		name, schema = describer.DescribeType(&described)
	}
	kind := discovery.Type{Name: cmp.Or(typeName, name, t.String()), Codec: codec.Name(), Schema: schema}
	if name == "" && !isVerbatim(codec) {
		kind.GoType = gotype.Describe(t)
	}
	return kind
}

// An encodeBuffer is where a message is encoded. It holds a variable of each type that it has been
// used for, because a pointer to the caller's copy would move that to the heap.
type encodeBuffer struct {
	bytes     []byte
	last      any // the variable that was used last
	variables map[reflect.Type]any
}

var encodeBuffers = sync.Pool{New: func() any { return &encodeBuffer{variables: map[reflect.Type]any{}} }}

func (b *encodeBuffer) getVariable[T any]() *T {
	variable, ok := b.last.(*T)
	if !ok {
		if variable, ok = b.variables[reflect.TypeFor[T]()].(*T); !ok {
			variable = new(T)
			b.variables[reflect.TypeFor[T]()] = variable
		}
		b.last = variable
	}
	return variable
}

// sendEncoded encodes msg and passes it to send, which must not keep the bytes.
func sendEncoded[T any](codec Codec, msg *T, send func(payload []byte) error) error {
	if data, ok := getVerbatimBytes(codec, msg); ok {
		return send(data)
	}
	return encodeAndSend(codec, msg, send)
}

// encodeAndSend is sendEncoded for a message that is not its own encoding.
func encodeAndSend[T any](codec Codec, msg *T, send func(payload []byte) error) error {
	if codec == nil {
		return errNilCodec
	}
	buffer := encodeBuffers.Get().(*encodeBuffer)
	variable := buffer.getVariable[T]()
	*variable = *msg
	data, err := codec.Append(buffer.bytes[:0], variable)
	var zero T
	*variable = zero
	if err != nil {
		err = newEncodeError[T](err)
	} else {
		buffer.bytes = data
		err = send(data)
	}
	encodeBuffers.Put(buffer)
	return err
}
