package adapters

import (
	"bytes"
	"encoding/json/v2"
	"reflect"

	"github.com/ddsbus/ddsbus/wrapper"
)

// JSONv2 returns a codec that writes the bytes of [json.Marshal](msg, opts...) and reads with
// [json.Unmarshal], from encoding/json/v2.
func JSONv2(opts ...json.Options) wrapper.Codec {
	newCodec := func() wrapper.Codec { return &jsonV2Codec{json.JoinOptions(opts...)} }
	var key [4]json.Options
	if copy(key[:], opts) < len(opts) {
		return newCodec()
	}
	return jsonV2Codecs.get(key, newCodec)
}

var jsonV2Codecs codecCache[[4]json.Options]

type jsonV2Codec struct{ options json.Options }

// Name is the format's, which both versions of the package read.
func (*jsonV2Codec) Name() string { return "json" }

// Check accepts every type, because the options may bring a marshaler for it.
func (*jsonV2Codec) Check(reflect.Type) error { return nil }

func (c *jsonV2Codec) Append(dst []byte, msg any) ([]byte, error) {
	data, err := json.Marshal(dereference(msg), c.options)
	if err != nil {
		return dst, err
	}
	return append(dst, data...), nil
}

func (c *jsonV2Codec) Decode(data []byte, msg any) error {
	return json.Unmarshal(bytes.Clone(data), msg, c.options) // an UnmarshalJSON method may keep its argument
}
