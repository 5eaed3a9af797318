package adapters_test

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestUncheckedSendsAnEmptyPayloadForAnUnencodableMessage(t *testing.T) {
	_, err := wrapper.Encode(adapters.JSON(), math.NaN())
	require.ErrorContains(t, wrapper.EncodeCause(err), "NaN")

	for value, expected := range map[float64]string{math.NaN(): "", 1.5: "1.5"} {
		payload, err := wrapper.Encode(adapters.Unchecked(adapters.JSON()), value)
		require.NoError(t, err)
		assert.Equal(t, expected, payload)
	}
}

func TestEncodeWithReplacesOnlyTheEncoding(t *testing.T) {
	errNegative := errors.New("negative")
	codec := adapters.EncodeWith(adapters.JSON(), func(count int) (string, error) {
		if count < 0 {
			return "", errNegative
		}
		return strconv.Itoa(count) + " ", nil
	})

	payload, err := wrapper.Encode(codec, 7)
	require.NoError(t, err)
	assert.Equal(t, "7 ", payload)
	var count int
	require.NoError(t, wrapper.NewPayload(payload, codec).Decode(&count))
	assert.Equal(t, 7, count)

	_, err = wrapper.Encode(codec, -1)
	assert.Equal(t, errNegative, wrapper.EncodeCause(err))
	_, err = wrapper.Encode(codec, "seven")
	assert.ErrorContains(t, err, "takes int, and the message has type string")
}

func TestMustEncodeWithPassesTheDynamicValueAsAny(t *testing.T) {
	codec := adapters.MustEncodeWith(adapters.JSON(), func(value any) []byte { return fmt.Appendf(nil, "%T", value) })
	for expected, message := range map[string]any{"int": 1, "<nil>": nil} {
		payload, err := wrapper.Encode(codec, message)
		require.NoError(t, err)
		assert.Equal(t, expected, payload)
	}
}
