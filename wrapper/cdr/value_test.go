package cdr_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

func TestValueCodecMatchesTheGenericCodec(t *testing.T) {
	type labelled struct {
		Label string
		Count int32
	}
	generic, err := cdr.For[labelled]()
	require.NoError(t, err)
	codec, err := cdr.NewValueCodec(reflect.TypeFor[labelled]())
	require.NoError(t, err)
	assert.Equal(t, generic.Info(), codec.Info())

	msg := labelled{"a", 1}
	expected, err := generic.Append(nil, &msg)
	require.NoError(t, err)
	sample, err := codec.Append(nil, &msg)
	require.NoError(t, err)
	assert.Equal(t, expected, sample)
	var decoded labelled
	require.NoError(t, codec.Decode(sample, &decoded))
	assert.Equal(t, msg, decoded)

	for _, target := range []any{nil, msg, (*labelled)(nil), new(int)} {
		assert.ErrorIs(t, codec.Decode(sample, target), cdr.ErrValue)
	}
}
