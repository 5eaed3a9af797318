package protobuf_test

import (
	"os/exec"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/ddsbus/ddsbus/adapters/protobuf"
)

func TestAppendWritesTheBytesOfMarshal(t *testing.T) {
	for _, msg := range []proto.Message{&durationpb.Duration{Seconds: 3}, (*durationpb.Duration)(nil), nil, wrapperspb.String("\xff")} {
		expected, expectedErr := proto.Marshal(msg)
		data, err := protobuf.Codec().Append([]byte("prefix"), &msg)
		if assert.Equal(t, expectedErr, err); err == nil {
			assert.Equal(t, "prefix"+string(expected), string(data))
		}
	}
	_, err := protobuf.Codec().Append(nil, new(1))
	assert.EqualError(t, err, "protobuf carries types that implement proto.Message, not int")
}

func TestDecodeFillsEveryKindOfTarget(t *testing.T) {
	expected := &durationpb.Duration{Seconds: 3}
	data, err := protobuf.Codec().Append(nil, &expected)
	require.NoError(t, err)

	var allocated *durationpb.Duration
	used := &durationpb.Duration{Nanos: 1}
	var inInterface proto.Message = new(durationpb.Duration)
	for _, target := range []any{&allocated, used, &inInterface} {
		require.NoError(t, protobuf.Codec().Decode(data, target))
	}
	for _, decoded := range []proto.Message{allocated, used, inInterface} {
		assert.True(t, proto.Equal(expected, decoded), "%v", decoded)
	}

	assert.Equal(t, proto.Unmarshal(data[:1], used), protobuf.Codec().Decode(data[:1], used))
	for _, target := range []any{nil, (*durationpb.Duration)(nil), new(proto.Message), new(int), 1} {
		assert.ErrorContains(t, protobuf.Codec().Decode(data, target), "protobuf")
	}
}

func TestCheckRefusesOtherTypes(t *testing.T) {
	assert.NoError(t, protobuf.Codec().Check(reflect.TypeFor[*durationpb.Duration]()))
	assert.NoError(t, protobuf.Codec().Check(reflect.TypeFor[proto.Message]()))
	assert.Error(t, protobuf.Codec().Check(reflect.TypeFor[string]()))
}

func TestOtherPackagesDoNotLinkProtobuf(t *testing.T) {
	const module = "github.com/ddsbus/ddsbus/"
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", module+"wrapper", module+"adapters", module+"compat/datacenter").Output()
	require.NoError(t, err)
	assert.Contains(t, string(out), module+"internal/bus")
	assert.NotContains(t, string(out), "protobuf")
}
