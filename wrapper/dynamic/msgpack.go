package dynamic

import (
	"bytes"
	"cmp"
	"fmt"
	"math"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/ddsbus/ddsbus/internal/msgpackscan"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// FromMsgpack returns the message in data, as adapters.Msgpack writes a generated type: with structs
// as maps or as arrays. Fields that it leaves out have their defaults, and an unknown field is an
// error. The message shares no memory with data.
func (t *Type) FromMsgpack(data []byte) (Message, error) {
	return t.from(&msgpackSource{size: len(data), rest: data})
}

type msgpackSource struct {
	size int // of the whole input
	rest []byte
}

func (s *msgpackSource) next(*node) (token, error) {
	t, rest, err := msgpackscan.ReadToken(s.rest)
	if t.Family == msgpackscan.Extension {
		err = fmt.Errorf("unexpected extension of type %d", int8(t.Data[0]))
	}
	if err != nil {
		return token{}, fmt.Errorf("%w: msgpack at byte %d: %w", cdr.ErrEncoding, s.size-len(s.rest), err)
	}
	s.rest = rest
	switch t.Family {
	case msgpackscan.Null:
		return token{kind: tokenNull}, nil
	case msgpackscan.Boolean:
		return numberToken(tokenBool, t.N), nil
	case msgpackscan.Float32, msgpackscan.Float64:
		return floatToken(t.GetFloat()), nil
	case msgpackscan.Array:
		return token{kind: tokenList, count: int(t.N)}, nil
	case msgpackscan.Map:
		return token{kind: tokenMap, count: int(t.N)}, nil
	case msgpackscan.Blob:
		if t.IsBinary() {
			return token{kind: tokenBytes, text: memoryValue(t.Data).text()}, nil
		}
		return token{kind: tokenText, text: memoryValue(t.Data).text()}, nil
	}
	if t.IsUint64() {
		return numberToken(tokenUint, t.N), nil
	}
	return numberToken(tokenInt, t.N), nil
}

// MarshalMsgpack returns what [Message.AppendMsgpack] appends.
func (m Message) MarshalMsgpack() ([]byte, error) { return m.AppendMsgpack(nil), nil }

// AppendMsgpack appends the bytes that adapters.Msgpack writes for the generated type.
func (m Message) AppendMsgpack(dst []byte) []byte {
	buffer, e := bytes.NewBuffer(dst), msgpack.GetEncoder()
	defer msgpack.PutEncoder(e)
	e.Reset(buffer)
	_ = m.node().writeMsgpack(e, m.value) // a bytes.Buffer takes every write
	return buffer.Bytes()
}

func (n *node) writeMsgpack(e *msgpack.Encoder, v value) error {
	switch {
	case n.kind == kindScalar:
		return n.writeMsgpackScalar(e, v)
	case n.kind == kindString:
		return e.EncodeString(v.text())
	case n.kind == kindLongDouble:
		return e.EncodeBytes(v.memory())
	case n.isAggregate():
		return n.writeMsgpackFields(e, v)
	case n.length(v) == 0:
		return e.EncodeNil() // as for a nil slice or map
	}
	return n.writeMsgpackElements(e, v)
}

func (n *node) writeMsgpackElements(e *msgpack.Encoder, v value) error {
	switch {
	case n.kind == kindMap:
		err := e.EncodeMapLen(n.length(v))
		for i := 0; i < n.length(v) && err == nil; i++ {
			key, elem := entry(v, i)
			err = cmp.Or(n.key.writeMsgpack(e, key), n.elem.writeMsgpack(e, elem))
		}
		return err
	case n.elem.isByte():
		return e.EncodeBytes(n.bytes(v))
	}
	err := e.EncodeArrayLen(n.length(v))
	for elem := range n.elements(v) {
		err = cmp.Or(err, n.elem.writeMsgpack(e, elem))
	}
	return err
}

// bytes returns the elements of a list of bytes.
func (n *node) bytes(v value) []byte {
	if n.packed && !v.isEmpty() {
		return v.memory()
	}
	data := make([]byte, n.length(v))
	for i := range data {
		data[i] = byte(n.at(v, i).bits)
	}
	return data
}

func (n *node) writeMsgpackFields(e *msgpack.Encoder, v value) error {
	count := 0
	for range n.members(v) {
		count++
	}
	err := e.EncodeMapLen(count)
	for f, v := range n.members(v) {
		if err = cmp.Or(err, e.EncodeString(f.Name)); f.boxed && f.node.elem != nil {
			err = cmp.Or(err, f.node.writeMsgpackElements(e, v)) // nil would say that it is unset
		} else {
			err = cmp.Or(err, f.node.writeMsgpack(e, v))
		}
	}
	return err
}

func (n *node) writeMsgpackScalar(e *msgpack.Encoder, v value) error {
	switch n.primitive {
	case schema.Bool:
		return e.EncodeBool(v.bits != 0)
	case schema.Float32:
		return e.EncodeFloat32(math.Float32frombits(uint32(v.bits)))
	case schema.Float64:
		return e.EncodeFloat64(math.Float64frombits(v.bits))
	case schema.Int8:
		return e.EncodeInt8(int8(v.bits))
	case schema.Int16:
		return e.EncodeInt16(int16(v.bits))
	case schema.Int32:
		return e.EncodeInt32(int32(v.bits))
	case schema.Int64:
		return e.EncodeInt64(int64(v.bits))
	case schema.Uint16, schema.WChar:
		return e.EncodeUint16(uint16(v.bits))
	case schema.Uint32:
		return e.EncodeUint32(uint32(v.bits))
	case schema.Uint64:
		return e.EncodeUint64(v.bits)
	}
	return e.EncodeUint8(uint8(v.bits))
}
