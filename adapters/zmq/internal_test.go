package zmq

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzReadSocketType(f *testing.F) {
	greeting := "\xff" + strings.Repeat("\x00", 8) + "\x7f\x03\x01NULL" + strings.Repeat("\x00", 48)
	f.Add(greeting + "\x04\x19\x05READY\x0bSocket-Type\x00\x00\x00\x03REP")
	f.Add(greeting + "\x06\xff\xff\xff\xff\xff\xff\xff\xff")
	f.Fuzz(func(t *testing.T, data string) {
		if socketType, err := readSocketType(strings.NewReader(data)); err == nil {
			require.Contains(t, data[greetingSize:], socketType)
		}
	})
}

// FuzzFramings checks the contract of Framing on each message that can be encoded.
func FuzzFramings(f *testing.F) {
	f.Add("robot/arm/joints", "1/2 3", " ", 9)
	f.Add("a:", "b", "::", 3)
	f.Add("a", "b/c", "::", 6)
	f.Fuzz(func(t *testing.T, topic, payload, separator string, filterSize int) {
		for _, framing := range []Framing{MultipartFraming{}, PrefixFraming{separator}, PayloadFraming{topic}} {
			route := Route{Socket: Pub, Bind: "ipc://a", Topics: []string{topic}, Framing: framing}
			frames, err := framing.Encode(nil, topic, []byte(payload))
			if err != nil || route.validate(nil) != nil {
				continue
			}
			decodedTopic, decodedPayload, err := framing.Decode(frames)
			require.NoError(t, err)
			require.Equal(t, [2]string{topic, payload}, [2]string{decodedTopic, string(decodedPayload)})
			for _, subscription := range []string{topic, parentSubtree(topic), ""} {
				require.True(t, bytes.HasPrefix(frames[0], []byte(framing.Filter(subscription))))
			}
			filter := string(frames[0][:min(max(filterSize, 0), len(frames[0]))])
			require.True(t, contains(framing.Subscription(filter), topic), "%#v, filter %q", framing, filter)
		}
	})
}

func FuzzInferredFramingIsValid(f *testing.F) {
	f.Add("pose 1", "imu 2", false)
	f.Add("a/*", "\xff", true)
	f.Fuzz(func(t *testing.T, first, second string, multipart bool) {
		frameCount := 1
		if multipart {
			frameCount = 2
		}
		if framing, topics, err := inferFraming([]sample{{frameCount, []byte(first)}, {frameCount, []byte(second)}}); err == nil {
			route := Route{Socket: Sub, Bind: "ipc://a", Topics: topics, Framing: framing}
			routes, err := ParseRoutes("", []byte("routes:\n  - "+route.String()))
			require.NoError(t, err)
			require.Equal(t, []Route{route}, routes)
		}
	})
}
