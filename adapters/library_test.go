package adapters_test

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"encoding/xml"
	"fmt"
	"reflect"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/wrapper"
)

// A library is a codec and the calls that it replaces.
type library struct {
	newCodec  func() wrapper.Codec
	marshal   func(any) ([]byte, error)
	unmarshal func([]byte, any) error
}

func newBinaryLibrary(order binary.ByteOrder) library {
	return library{
		func() wrapper.Codec { return adapters.Binary(order) },
		func(msg any) ([]byte, error) {
			var buffer bytes.Buffer
			err := binary.Write(&buffer, order, msg)
			return buffer.Bytes(), err
		},
		func(data []byte, target any) error { return binary.Read(bytes.NewReader(data), order, target) },
	}
}

var libraries = map[string]library{
	"json":    {adapters.JSON, json.Marshal, json.Unmarshal},
	"msgpack": {func() wrapper.Codec { return adapters.Msgpack() }, msgpack.Marshal, msgpack.Unmarshal},
	"xml":     {func() wrapper.Codec { return adapters.NewCodec("xml", xml.Marshal, xml.Unmarshal) }, xml.Marshal, xml.Unmarshal},
	"little":  newBinaryLibrary(binary.LittleEndian),
	"big":     newBinaryLibrary(binary.BigEndian),
	"json/v2": {
		func() wrapper.Codec { return adapters.JSONv2(jsonv2.StringifyNumbers(true)) },
		func(msg any) ([]byte, error) { return jsonv2.Marshal(msg, jsonv2.StringifyNumbers(true)) },
		func(data []byte, target any) error {
			return jsonv2.Unmarshal(data, target, jsonv2.StringifyNumbers(true))
		},
	},
	"gob": {
		adapters.Gob,
		func(msg any) ([]byte, error) {
			var buffer bytes.Buffer
			err := gob.NewEncoder(&buffer).Encode(msg)
			return buffer.Bytes(), err
		},
		func(data []byte, target any) error { return gob.NewDecoder(bytes.NewReader(data)).Decode(target) },
	},
}

type wheelSpeeds struct {
	Left, Right float32
	Brake       bool
}

type leftSpeed struct{ Left float32 }

type speedHistory struct {
	Last    *wheelSpeeds
	Samples []leftSpeed
}

func TestCodecsMatchTheirLibrariesOnAnyTarget(t *testing.T) {
	messages := []any{
		wheelSpeeds{1, 0, true}, &wheelSpeeds{Right: 2}, leftSpeed{3}, []int16{1, 2}, "text", make(chan int),
		speedHistory{Samples: []leftSpeed{{4}}}, speedHistory{Last: &wheelSpeeds{Left: 5}},
	}
	newTargets := func() []any {
		return []any{
			new(wheelSpeeds), &wheelSpeeds{7, 8, true}, new(int16), wheelSpeeds{}, new(speedHistory),
			&speedHistory{&wheelSpeeds{Right: 9}, []leftSpeed{{1}, {2}}},
		}
	}
	for name, lib := range libraries {
		t.Run(name, func(t *testing.T) {
			for _, msg := range messages {
				expected, expectedErr := lib.marshal(msg)
				typed := reflect.New(reflect.TypeOf(msg))
				typed.Elem().Set(reflect.ValueOf(msg))
				for _, pointer := range []any{&msg, typed.Interface()} {
					data, err := lib.newCodec().Append([]byte("prefix"), pointer)
					if assert.Equal(t, expectedErr, err); err == nil {
						assert.Equal(t, "prefix"+string(expected), string(data))
					}
				}
				for _, data := range [][]byte{expected, expected[:len(expected)/2], nil} {
					expectedTargets, targets := newTargets(), newTargets()
					for i := range targets {
						err := wrapper.NewPayload(string(data), lib.newCodec()).Decode(targets[i])
						assert.Equal(t, fmt.Sprint(lib.unmarshal(data, expectedTargets[i])), fmt.Sprint(err), "%q", data)
						assert.Equal(t, expectedTargets[i], targets[i], "%q", data)
					}
				}
			}
		})
	}
}

func TestDecodeRefusesANilTarget(t *testing.T) {
	for _, target := range []any{nil, (*leftSpeed)(nil)} {
		assert.Equal(t, msgpack.Unmarshal([]byte{1}, target), adapters.Msgpack().Decode([]byte{1}, target))
		assert.ErrorContains(t, adapters.Raw().Decode([]byte{1}, target), "a pointer that is not nil")
	}
}

func formatInteger(n int) ([]byte, error)   { return strconv.AppendInt(nil, int64(n), 10), nil }
func parseInteger(data []byte) (int, error) { return strconv.Atoi(string(data)) }

var constructedCodec wrapper.Codec

func TestConstructingACodecDoesNotAllocate(t *testing.T) {
	for name, lib := range libraries {
		assert.Zero(t, testing.AllocsPerRun(10, func() { constructedCodec = lib.newCodec() }), name)
	}
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		constructedCodec = adapters.Msgpack(adapters.WithArrayForm())
		constructedCodec = adapters.JSONv2()
		constructedCodec = adapters.NewTypedCodec("decimal", formatInteger, parseInteger)
	}))
}

func TestNewCodecTellsClosuresApart(t *testing.T) {
	for i := range 100 {
		codec := adapters.NewCodec("constant", func(any) ([]byte, error) { return formatInteger(i) }, nil)
		data, err := codec.Append(nil, new(int))
		require.NoError(t, err)
		require.Equal(t, strconv.Itoa(i), string(data))
		require.EqualError(t, codec.Decode(nil, new(int)), "constant has no unmarshal function")
	}
}

func TestTypedCodecCarriesOneType(t *testing.T) {
	codec := adapters.NewTypedCodec("decimal", formatInteger, parseInteger)
	data, err := codec.Append(nil, new(42))
	require.NoError(t, err)
	var decoded int
	require.NoError(t, codec.Decode(data, &decoded))
	assert.Equal(t, 42, decoded)
	assert.ErrorIs(t, codec.Decode([]byte("x"), &decoded), strconv.ErrSyntax)

	_, err = codec.Append(nil, new("42"))
	assert.EqualError(t, err, "decimal encodes int, not string")
	assert.ErrorContains(t, codec.Decode(data, new(string)), "the target is a *string")
	assert.EqualError(t, codec.Check(reflect.TypeFor[string]()), "decimal carries int, not string")
}
