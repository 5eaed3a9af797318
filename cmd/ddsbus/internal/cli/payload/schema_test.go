package payload_test

import (
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/typepb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/adapters/protobuf"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/payload"
	"github.com/ddsbus/ddsbus/internal/gotype"
	"github.com/ddsbus/ddsbus/wrapper"
)

type Origin struct{ Site string }

type reading struct {
	Origin
	Serial string
	Level  float32
	Count  *uint8
	Offset int8
	Armed  bool
	ID     [2]byte
	Blob   []byte
	Gains  [2]float64
	Labels map[int]string
	Taken  time.Time
}

func parseGobSchema(t testing.TB) payload.Schema {
	schema, err := payload.ParseSchema(wrapper.MessageType{Codec: gotype.Gob, GoType: gotype.Describe(reflect.TypeFor[reading]())})
	require.NoError(t, err)
	return schema
}

func parseProtobufSchema(t testing.TB, message proto.Message) payload.Schema {
	name, descriptors := protobuf.Codec().(interface{ DescribeType(any) (string, string) }).DescribeType(message)
	schema, err := payload.ParseSchema(wrapper.MessageType{Codec: "protobuf", Name: name, Schema: descriptors})
	require.NoError(t, err)
	return schema
}

// republish returns what pub sends for the YAML that echo prints for data.
func republish(t *testing.T, schema payload.Schema, data []byte) []byte {
	t.Helper()
	value, err := schema.Decode(data)
	require.NoError(t, err)
	echoed := string(value.AppendShortYAML(nil, 0))
	assert.NotContains(t, echoed, "!f32", "the schema has the type")
	data, err = schema.Encode(echoed)
	require.NoError(t, err, echoed)
	return data
}

func TestEchoedGoValueCanBePublished(t *testing.T) {
	expected := reading{
		Origin{"\xcb\xd9"}, "007", 0.1, new(uint8(9)), -128, true, [2]byte{1, 2}, []byte{3}, [2]float64{math.Inf(-1), 1},
		map[int]string{-1: "on"}, time.Unix(1e9, 5).UTC(),
	}
	data, err := adapters.Gob().Append(nil, &expected)
	require.NoError(t, err)
	var actual reading
	require.NoError(t, adapters.Gob().Decode(republish(t, parseGobSchema(t), data), &actual))
	assert.Equal(t, expected, actual)
}

func TestEchoedProtobufCanBePublished(t *testing.T) {
	nested, err := structpb.NewStruct(map[string]any{"list": []any{math.Inf(1), "007", nil, map[string]any{"on": true}}})
	require.NoError(t, err)
	extended := &durationpb.Duration{Seconds: -3, Nanos: -1}
	extended.ProtoReflect().SetUnknown([]byte{0x78, 1})
	for _, expected := range []proto.Message{
		nested, extended, wrapperspb.Float(0.1), wrapperspb.Bytes([]byte{0xff}), wrapperspb.UInt64(math.MaxUint64),
		&typepb.Type{Oneofs: []string{"a"}, Syntax: 77, Fields: []*typepb.Field{{Kind: typepb.Field_TYPE_BOOL}}},
	} {
		data, err := proto.Marshal(expected)
		require.NoError(t, err)
		actual := expected.ProtoReflect().New().Interface()
		require.NoError(t, proto.Unmarshal(republish(t, parseProtobufSchema(t, expected), data), actual))
		assert.True(t, proto.Equal(expected, actual), "%v became %v", expected, actual)
	}
}

var gobErrors = map[string]string{
	"Offset: 128":     `"128" is not a value of the type int8`,
	"Count: -1":       `"-1" is not a value of the type uint8`,
	"Level: 1,5":      "write a number as 1.5",
	"Level: null":     `"null" is not a value of the type float32`,
	"Gains: [1]":      "needs exactly 2 elements, not 1",
	"ID: AQID":        "is not a value of the type array",
	"Serial: [a]":     "a list is not a value of the type string",
	"Level:1":         "put a space after the colon",
	"{Level：1, x: 2}": "U+FF1A",
	"Lvl: 1":          `"Lvl" is an unknown field`,
}

var protobufErrors = map[string]string{
	"{bool_value: on, number_value: 1}": "is the second field of the oneof kind",
	"null_value: NOTHING":               `"NOTHING" is not a value`,
	"list_value: {values: 1}":           "is not a value of the type list",
	"struct_value: {fields: [1]}":       "is not a value of the type map",
	"struct_value: 1":                   "is not a value of the type google.protobuf.Struct",
	"_unknown_fields: z":                "is not a value of the type hex",
}

func TestTypedValuesAreChecked(t *testing.T) {
	for values, expected := range gobErrors {
		_, err := parseGobSchema(t).Encode(values)
		assert.ErrorContains(t, err, expected, values)
	}
	for values, expected := range protobufErrors {
		_, err := parseProtobufSchema(t, &structpb.Value{}).Encode(values)
		assert.ErrorContains(t, err, expected, values)
	}
}

func FuzzTypedValues(f *testing.F) {
	for _, seeds := range []map[string]string{gobErrors, protobufErrors} {
		for values := range seeds {
			f.Add(values)
		}
	}
	f.Add("{Site: a, Count: 1, Blob: [1], Labels: {1: a}, Taken: 2020-01-01T00:00:00Z}")
	f.Add("struct_value: {fields: {a: {list_value: {values: [{null_value: 0}]}}}}")
	schemas := []payload.Schema{parseGobSchema(f), parseProtobufSchema(f, &structpb.Value{})}
	f.Fuzz(func(t *testing.T, values string) {
		for _, schema := range schemas {
			data, err := schema.Encode(values)
			if err != nil {
				continue
			}
			if _, err := schema.Decode(data); err != nil {
				require.Contains(t, values, "_unknown_fields", "only those bytes are not checked: %v", err)
			}
		}
	})
}
