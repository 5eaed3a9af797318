package payload

import (
	"bytes"
	"cmp"
	"errors"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/ddsbus/ddsbus/internal/msgpackscan"
)

var errTrailing = errors.New("more follows the first value")

func readMsgpack(data []byte) (any, error) {
	r := msgpackReader{data}
	root, err := r.readValue(0)
	if err == nil && len(r.rest) > 0 {
		err = errTrailing
	}
	return root, err
}

type msgpackReader struct{ rest []byte }

func (r *msgpackReader) readValue(depth int) (any, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	start := r.rest
	t, rest, err := msgpackscan.ReadToken(start)
	r.rest = rest
	switch t.Family {
	case msgpackscan.Boolean:
		return t.N != 0, nil
	case msgpackscan.Integer:
		if t.IsUint64() {
			return t.N, nil
		}
		return int64(t.N), nil
	case msgpackscan.Float32:
		return float32(t.GetFloat()), nil
	case msgpackscan.Float64:
		return t.GetFloat(), nil
	case msgpackscan.Blob:
		if t.IsBinary() {
			return t.Data, nil
		}
		return string(t.Data), nil
	case msgpackscan.Extension:
		return convertExtension(int8(t.Data[0]), t.Data[1:], start)
	case msgpackscan.Array:
		return r.readValues(t.N, depth+1)
	case msgpackscan.Map:
		return r.readMembers(t.N, depth+1)
	}
	return nil, err
}

// readMembers is like readValues, for a map.
func (r *msgpackReader) readMembers(count uint64, depth int) (object, error) {
	members := make(object, 0, min(count, 16))
	for range count {
		key, err := r.readValue(depth)
		if err != nil {
			return nil, err
		}
		value, err := r.readValue(depth)
		if err != nil {
			return nil, err
		}
		members = append(members, member{key, value})
	}
	return members, nil
}

// readValues reserves little memory, since each level of a payload may claim all of its bytes.
func (r *msgpackReader) readValues(count uint64, depth int) ([]any, error) {
	items := make([]any, 0, min(count, 16))
	for range count {
		item, err := r.readValue(depth)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

// convertExtension takes an extension's type and data, and the input from the start of its encoding.
func convertExtension(extensionType int8, data, encoding []byte) (any, error) {
	const timestampType, maxTimestampSize = -1, 12
	if extensionType != timestampType || len(data) > maxTimestampSize {
		return extension{extensionType, data}, nil
	}
	var timestamp time.Time
	err := msgpack.Unmarshal(encoding, &timestamp)
	if year := timestamp.UTC().Year(); year < 0 || year > 9999 { // RFC 3339 has no form for it
		return extension{extensionType, data}, err
	}
	return timestamp, err
}

func writeMsgpack(root any) ([]byte, error) {
	var data bytes.Buffer
	e := msgpack.NewEncoder(&data)
	e.UseCompactInts(true)
	err := e.Encode(root)
	return data.Bytes(), err
}

// EncodeMsgpack implements msgpack.CustomEncoder.
func (o object) EncodeMsgpack(e *msgpack.Encoder) error {
	err := e.EncodeMapLen(len(o))
	for _, m := range o {
		err = cmp.Or(err, e.EncodeMulti(m.key, m.value))
	}
	return err
}

// EncodeMsgpack implements msgpack.CustomEncoder.
func (x extension) EncodeMsgpack(e *msgpack.Encoder) error {
	if err := e.EncodeExtHeader(x.kind, len(x.data)); err != nil {
		return err
	}
	_, err := e.Writer().Write(x.data)
	return err
}
