package adapters

import (
	"bytes"
	"encoding/gob"
	"reflect"

	"github.com/ddsbus/ddsbus/wrapper"
)

// Gob returns a codec that uses a new [gob.Encoder] or [gob.Decoder] for each message, so every
// payload carries its type's description.
func Gob() wrapper.Codec { return gobCodec{} }

type gobCodec struct{}

func (gobCodec) Name() string             { return "gob" }
func (gobCodec) Check(reflect.Type) error { return nil }

func (gobCodec) Append(dst []byte, msg any) ([]byte, error) {
	buffer := bytes.NewBuffer(dst)
	if err := gob.NewEncoder(buffer).Encode(dereference(msg)); err != nil {
		return dst, err
	}
	return buffer.Bytes(), nil
}

func (gobCodec) Decode(data []byte, msg any) error {
	return gob.NewDecoder(bytes.NewReader(data)).Decode(msg)
}
