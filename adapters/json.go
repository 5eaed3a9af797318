package adapters

import (
	"bytes"
	"encoding/json"
	"reflect"

	"github.com/ddsbus/ddsbus/wrapper"
)

// JSON returns a codec that writes the bytes of [json.Marshal](msg) and reads with [json.Unmarshal].
func JSON() wrapper.Codec { return jsonCodec{} }

type jsonCodec struct{}

func (jsonCodec) Name() string { return "json" }

func (c jsonCodec) Check(t reflect.Type) error { return checkIsData(c, t) }

func (jsonCodec) Append(dst []byte, msg any) ([]byte, error) {
	data, err := json.Marshal(dereference(msg))
	return append(dst, data...), err
}

func (jsonCodec) Decode(data []byte, msg any) error {
	// An UnmarshalJSON method that keeps its argument was harmless under the legacy API.
	return json.Unmarshal(bytes.Clone(data), msg)
}
