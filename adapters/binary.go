package adapters

import (
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"

	"github.com/ddsbus/ddsbus/wrapper"
)

// Binary returns a codec that writes with [binary.Write] and reads with [binary.Read], in that byte
// order. So it carries types of a fixed size, and ignores bytes that follow the value.
func Binary(order binary.ByteOrder) wrapper.Codec {
	switch order {
	case binary.LittleEndian:
		return littleEndianCodec
	case binary.BigEndian:
		return bigEndianCodec
	case binary.NativeEndian:
		return nativeEndianCodec
	}
	return &binaryCodec{order}
}

var (
	littleEndianCodec = &binaryCodec{binary.LittleEndian}
	bigEndianCodec    = &binaryCodec{binary.BigEndian}
	nativeEndianCodec = &binaryCodec{binary.NativeEndian}
)

type binaryCodec struct{ order binary.ByteOrder }

// Name includes the byte order, so that two ends that differ in it report a codec mismatch.
func (c *binaryCodec) Name() string {
	if c.order != nil && c.order.Uint16([]byte{0, 1}) == 1 {
		return "binary-be"
	}
	return "binary-le"
}

func (c *binaryCodec) Check(reflect.Type) error {
	if c.order == nil {
		return errors.New("the byte order given to adapters.Binary is nil")
	}
	return nil
}

func (c *binaryCodec) Append(dst []byte, msg any) ([]byte, error) {
	buffer := bytes.NewBuffer(dst)
	if err := binary.Write(buffer, c.order, dereference(msg)); err != nil {
		return dst, err
	}
	return buffer.Bytes(), nil
}

func (c *binaryCodec) Decode(data []byte, msg any) error {
	return binary.Read(bytes.NewReader(data), c.order, msg)
}
