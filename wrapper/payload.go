package wrapper

import (
	"unsafe"
)

// A Payload is a message of the legacy wire whose type the program chooses after seeing its topic or
// its content. It is the message's bytes, which never change, and the codec of the subscription or
// endpoint that received it. It may be kept and shared.
//
// A Payload can be the type of any message, request or reply on that wire. Sending one sends its
// bytes as they are, whatever the codec.
type Payload struct {
	data  string
	codec Codec
}

// NewPayload returns the Payload that an endpoint with that codec would make of data.
func NewPayload(data string, codec Codec) Payload { return Payload{data, codec} }

// Decode decodes the payload into target, a pointer, as the Unmarshal function of the codec's library
// does. It returns that function's own error, and counts and logs nothing. A zero Payload has no
// codec, and returns InvalidArgument.
func (p Payload) Decode(target any) error { return p.DecodeWithCodec(target, p.codec) }

// DecodeWithCodec decodes the payload into target, a pointer, with codec in place of its own. It returns
// the codec's own error, or InvalidArgument if codec is nil.
func (p Payload) DecodeWithCodec(target any, codec Codec) error {
	if codec == nil {
		return errNilCodec
	}
	if payload, ok := target.(*Payload); ok && payload != nil {
		*payload = Payload{p.data, codec}
		return nil
	}
	return codec.Decode(lendBytes(p.data), target)
}

// String returns the payload's bytes, without copying them.
func (p Payload) String() string { return p.data }

// Bytes returns a copy of the payload's bytes.
func (p Payload) Bytes() []byte { return []byte(p.data) }

// Len returns the payload's length in bytes.
func (p Payload) Len() int { return len(p.data) }

// DecodeWith returns a function that decodes a Payload with codec and passes the result to handle,
// so that handlers of different types fit one table. If the payload does not decode, the function
// returns the codec's own error and does not call handle.
func DecodeWith[T any](codec Codec, handle func(T) error) func(Payload) error {
	return func(p Payload) error {
		var msg T
		if err := p.DecodeWithCodec(&msg, codec); err != nil {
			return err
		}
		return handle(msg)
	}
}

// Encode returns the bytes that an endpoint would send for msg with codec, or the error that it would
// return. A mock or a decorator of an endpoint can use it to behave as the endpoint does.
func Encode[T any](codec Codec, msg T) (payload string, err error) {
	err = sendEncoded(codec, &msg, func(data []byte) error {
		payload = string(data)
		return nil
	})
	return payload, err
}

var errNilCodec = newError(InvalidArgument, "the codec is nil")

// setPayloadCodec does nothing unless T is Payload.
func setPayloadCodec[T any](msg *T, codec Codec) {
	if payload, ok := any(msg).(*Payload); ok {
		payload.codec = codec
	}
}

// lendBytes returns the memory of s, which must only be read.
func lendBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// adoptString makes a string of bytes that nothing will change.
func adoptString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
