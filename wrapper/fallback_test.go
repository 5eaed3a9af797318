package wrapper_test

import (
	"context"
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/wrapper"
)

func connectUnderTestName[E wrapper.Endpoint](t *testing.T, endpoint E) E {
	t.Helper()
	t.Cleanup(endpoint.Release)
	require.NoError(t, endpoint.Connect(t.Name()))
	return endpoint
}

func TestFallbackAnswersUndecodableRequests(t *testing.T) {
	server := connectUnderTestName(t, wrapper.CreateServerWithFallback(t.Name(),
		func(_ context.Context, n int) (string, error) { return "good", nil },
		func(_ context.Context, payload []byte, err error) (string, error) {
			if string(payload) == "hush" {
				return "", wrapper.ErrNoReply
			}
			return string(payload) + ": " + err.Error(), nil
		}, wrapper.WithCodec(adapters.JSON()), wrapper.WithReplyCodec(adapters.Raw())))
	client := connectUnderTestName(t, wrapper.CreateClient[string, string](t.Name()+" client", wrapper.WithCodec(adapters.Raw())))

	for request, want := range map[string]string{"1": "good", "[": "[: unexpected end of JSON input"} {
		reply, err := client.Request(t.Context(), request)
		require.NoError(t, err)
		assert.Equal(t, want, reply)
	}
	assert.Equal(t, uint64(1), server.Stats().DecodeErrors)

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := client.Request(ctx, "hush")
	assert.ErrorIs(t, err, wrapper.Timeout)
}

func TestCausesAreTheCodecsOwnErrors(t *testing.T) {
	codec := wrapper.WithCodec(adapters.JSON())
	connectUnderTestName(t, wrapper.CreateServer(t.Name(), func(context.Context, int) (string, error) { return "text", nil }, codec))
	client := connectUnderTestName(t, wrapper.CreateClient[float64, int](t.Name()+" client", codec))

	_, err := client.Request(t.Context(), math.NaN())
	_, want := json.Marshal(math.NaN())
	assert.EqualError(t, wrapper.EncodeCause(err), want.Error())
	assert.NoError(t, wrapper.DecodeCause(err))

	_, err = client.Request(t.Context(), 1)
	assert.Equal(t, json.Unmarshal([]byte(`"text"`), new(int)), wrapper.DecodeCause(err))
	assert.NoError(t, wrapper.EncodeCause(err))

	_, err = client.Request(t.Context(), 0.5)
	assert.ErrorIs(t, err, wrapper.DecodeError)
	assert.NoError(t, wrapper.DecodeCause(err), "it is the server that could not decode")
	assert.NoError(t, wrapper.DecodeCause(nil))
}

func TestLenientKeepsWhatWasDecoded(t *testing.T) {
	var got struct{ A, B int }
	require.NoError(t, wrapper.Lenient(adapters.JSON()).Decode([]byte(`{"A":"text","B":2}`), &got))
	assert.Equal(t, struct{ A, B int }{B: 2}, got)
}
