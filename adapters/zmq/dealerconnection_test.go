package zmq

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// parseInChunks returns what a dealerConnection makes of stream, up to its first error.
func parseInChunks(stream []byte, chunkSize int) (messages [][]string, responses string, _ error) {
	var connection dealerConnection
	for chunk := range slices.Chunk(stream, chunkSize) {
		response, err := connection.parse(chunk, func(frames [][]byte) {
			var message []string
			for _, frame := range frames {
				message = append(message, string(frame))
			}
			messages = append(messages, message)
		})
		if err != nil {
			return messages, responses, err
		}
		responses += string(response)
	}
	return messages, responses, nil
}

func TestDealerConnectionParsesChunksOfAnySize(t *testing.T) {
	longFrame := make([]byte, 256)
	stream := slices.Concat(encodeHandshake(), []byte("\x01\x02id\x01\x00\x00\x05reply\x04\x09\x04PING\x00\x0aab"), encodeMessage(longFrame))
	for chunkSize := 1; chunkSize <= len(stream); chunkSize++ {
		messages, responses, err := parseInChunks(stream, chunkSize)
		require.NoError(t, err)
		require.Equal(t, [][]string{{"id", "", "reply"}, {string(longFrame)}}, messages)
		require.Equal(t, "\x04\x07\x04PONGab", responses)
	}
}

func TestDealerConnectionRefusesBadInput(t *testing.T) {
	_, _, err := parseInChunks(make([]byte, 2*greetingSize), 1)
	require.ErrorIs(t, err, errNotZMTP)
	_, _, err = parseInChunks(append(encodeHandshake(), "\x02\xff\x00\x00\x00\x00\x00\x00\x00"...), 1)
	require.ErrorContains(t, err, "the limit is")
}

func TestDealerConnectionDistinguishesInvalidFromIncompleteHandshakes(t *testing.T) {
	for name, stream := range map[string][]byte{
		"invalid greeting of full size": make([]byte, greetingSize),
		"invalid first byte":            []byte("GET"),
		"ZMTP 2":                        append(newGreeting()[:signatureSize], 1),
		"READY without a socket type":   appendFrame(newGreeting(), commandFlag, []byte("\x05READY")),
		"oversized READY":               append(newGreeting(), "\x06\x00\x00\x00\x00\x01\x00\x00\x00"...),
	} {
		_, _, err := parseInChunks(stream, len(stream))
		require.ErrorIs(t, err, errNotZMTP, name)
	}
	handshake := encodeHandshake()
	for size := range handshake {
		_, err := readSocketType(bytes.NewReader(handshake[:size]))
		require.ErrorIs(t, err, errIncompleteHandshake, "%d bytes", size)
	}
}

// FuzzDealerConnection checks that the chunk size has no effect, on data as a handshake and after one.
func FuzzDealerConnection(f *testing.F) {
	f.Add([]byte("\x01\x02id\x02\x00\x00\x00\x00\x00\x00\x00\x01x\x04\x05\x04PING"))
	f.Add(append(encodeHandshake(), "\x00\x05reply"...))
	f.Add(appendFrame(newGreeting(), commandFlag, []byte("\x05READY\x0bSocket-Type\x00\x00\x00\x03PUB")))
	f.Add(make([]byte, greetingSize))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, prefix := range [][]byte{nil, newGreeting(), encodeHandshake()} {
			stream := slices.Concat(prefix, data)
			expected, _, expectedErr := parseInChunks(stream, len(stream)+1)
			actual, _, err := parseInChunks(stream, 1)
			require.Equal(t, expected, actual)
			require.Equal(t, expectedErr, err)
		}
	})
}
