package msgpackscan_test

import (
	"bytes"
	"io"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/ddsbus/ddsbus/internal/msgpackscan"
)

func TestReadTokenReadsWhatTheLibraryWrites(t *testing.T) {
	data, err := msgpack.Marshal([]any{nil, true, int16(-300), uint64(math.MaxUint64), float32(0.5), 0.1, "a", []byte{7}, map[int]int{}})
	require.NoError(t, err)
	readToken := func(family msgpackscan.Family) *msgpackscan.Token {
		token, rest, err := msgpackscan.ReadToken(data)
		require.NoError(t, err)
		require.Equal(t, family, token.Family)
		data = rest
		return &token
	}
	assert.EqualValues(t, 9, readToken(msgpackscan.Array).N)
	readToken(msgpackscan.Null)
	assert.EqualValues(t, 1, readToken(msgpackscan.Boolean).N)
	assert.EqualValues(t, -300, int64(readToken(msgpackscan.Integer).N))
	assert.True(t, readToken(msgpackscan.Integer).IsUint64())
	assert.Equal(t, 0.5, readToken(msgpackscan.Float32).GetFloat())
	assert.Equal(t, 0.1, readToken(msgpackscan.Float64).GetFloat())
	assert.Equal(t, []byte("a"), readToken(msgpackscan.Blob).Data)
	assert.True(t, readToken(msgpackscan.Blob).IsBinary())
	assert.Zero(t, readToken(msgpackscan.Map).N)
	_, _, err = msgpackscan.ReadToken(data)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func FuzzReadTokenStaysWithinItsInput(f *testing.F) {
	for _, seed := range []string{"\xc1", "\xdd\xff\xff\xff\xff", "\xd4\x07", "\xd4\x07\x01", "\xa2a", "\xcb\x00", "\x81\x01\x02"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		token, rest, err := msgpackscan.ReadToken(input)
		if err != nil {
			return
		}
		require.Less(t, len(token.Data)+len(rest), len(input))
		require.True(t, bytes.HasSuffix(input, rest))
		if token.Family == msgpackscan.Array || token.Family == msgpackscan.Map {
			require.LessOrEqual(t, token.N, uint64(len(rest)))
		}
	})
}
