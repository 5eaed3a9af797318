package adapters

import (
	"reflect"

	"github.com/ddsbus/ddsbus/adapters/internal/mpack"
	"github.com/ddsbus/ddsbus/wrapper"
)

// Msgpack returns a codec that writes the bytes of msgpack.Marshal(msg), from
// github.com/vmihailenco/msgpack/v5, and reads as msgpack.Unmarshal does, with its errors and partial
// results. It differs from Unmarshal in these ways:
//
//   - A number that overflows its Go type is an error, and nothing is decoded.
//   - It reads what msgpack-cxx writes: a double into a float32, an integer above 1<<63 into a float,
//     and MSGPACK_BASE into an embedded struct.
//   - It stops at a length far beyond what the payload holds, as if the payload ended there, and it
//     refuses nesting deeper than 1000 levels.
//
// Call msgpack.Register and msgpack.RegisterExt before the first message is sent or received.
func Msgpack(opts ...MsgpackOption) wrapper.Codec {
	var c msgpackCodec
	for _, opt := range opts {
		c = opt(c)
	}
	return c
}

// A MsgpackOption is a setting of [Msgpack].
type MsgpackOption func(msgpackCodec) msgpackCodec

// WithArrayForm writes what a C++ struct with MSGPACK_DEFINE can read: each struct as an array of
// its fields, and nil slices and maps as empty ones. An embedded struct's fields are written in its
// place; tag it `msgpack:",noinline"` to write it as MSGPACK_BASE does.
//
// Reading accepts both forms without this option. With it, as in C++, elements beyond a struct's last
// field are ignored, and fields beyond the last element are left as they are.
func WithArrayForm() MsgpackOption {
	return func(msgpackCodec) msgpackCodec { return msgpackCodec{form: mpack.ArrayForm} }
}

type msgpackCodec struct{ form mpack.Form }

func (msgpackCodec) Name() string { return "msgpack" }

func (c msgpackCodec) Check(t reflect.Type) error { return checkIsData(c, t) }

func (c msgpackCodec) Append(dst []byte, msg any) ([]byte, error) {
	return mpack.Append(dst, msg, c.form)
}

func (c msgpackCodec) Decode(data []byte, msg any) error { return mpack.Decode(data, msg, c.form) }
