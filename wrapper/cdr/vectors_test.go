package cdr_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/load"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/tests/gentest"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

var zeroOf = map[schema.Primitive]any{
	schema.Bool: false, schema.Octet: byte(0), schema.Float32: float32(0), schema.Float64: 0.0,
	schema.Int8: int8(0), schema.Int16: int16(0), schema.Int32: int32(0), schema.Int64: int64(0),
	schema.Uint8: uint8(0), schema.Uint16: uint16(0), schema.Uint32: uint32(0), schema.Uint64: uint64(0),
}

// plainTwin returns the Go type that a user would write for a ROS 2 type.
func plainTwin(t schema.Type) reflect.Type {
	switch t := t.(type) {
	case schema.Primitive:
		return reflect.TypeOf(zeroOf[t])
	case schema.Array:
		return reflect.ArrayOf(t.Len, plainTwin(t.Elem))
	case schema.Sequence:
		return reflect.SliceOf(plainTwin(t.Elem))
	case *schema.Struct:
		var fields []reflect.StructField
		for i, f := range t.Fields {
			tag := reflect.StructTag(fmt.Sprintf("json:%q", f.Name))
			fields = append(fields, reflect.StructField{Name: fmt.Sprint("F", i), Type: plainTwin(f.Type), Tag: tag})
		}
		return reflect.StructOf(fields)
	default:
		return reflect.TypeFor[string]()
	}
}

func TestRecordedVectors(t *testing.T) {
	set, err := load.Files([]string{testenv.Corpus(t, "ros2-interfaces")}, load.Options{})
	require.NoError(t, err)
	messages := map[string]*schema.Struct{}
	for d := range set.All() {
		if s, ok := d.(*schema.Struct); ok {
			messages[s.ROSName()] = s
		}
	}
	for _, v := range gentest.Vectors(t, testenv.Corpus(t, "ros2-wire")) {
		typ := plainTwin(messages[v.Type])
		codec, err := cdr.ForType(typ)
		require.NoError(t, err)
		if v.Type == "test_msgs/msg/WStrings" {
			assert.NotEqual(t, layout.Fingerprint(messages[v.Type]), codec.Info().Layout, "a Go string is no wstring")
			continue
		}
		assert.Equal(t, layout.Fingerprint(messages[v.Type]), codec.Info().Layout, v.Type)

		recorded := reflect.New(typ)
		require.NoError(t, json.Unmarshal(v.Value, recorded.Interface()), v.Type)
		for _, msg := range []any{recorded.Interface(), decodeAs(t, codec, typ, v.Cyclone), decodeAs(t, codec, typ, v.FastCDR)} {
			sample, err := codec.Append(nil, messageAt(reflect.ValueOf(msg)))
			require.NoError(t, err)
			assert.Equal(t, v.Cyclone, sample, v.Type)
		}
	}
}
