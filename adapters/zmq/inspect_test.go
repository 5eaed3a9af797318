package zmq_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters/zmq"
	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/testenv"
)

// inspectMessages runs Inspect against a publisher that sends messages.
func inspectMessages(t *testing.T, endpoint string, bind bool, messages ...string) (string, error) {
	peerMode := "bind"
	if bind {
		peerMode = "connect"
	}
	publisher := startPeer(t, "XPUB", peerMode, endpoint)
	var output strings.Builder
	ctx, result := newContext(t, time.Minute), make(chan error, 1)
	go func() {
		result <- zmq.Inspect(ctx, &output, endpoint, zmq.InspectOptions{Bind: bind, MessageCount: len(messages)})
	}()
	publisher.Expect("%01")
	for _, message := range messages {
		publisher.Send("send", message)
	}
	err := testenv.Receive(t, result)
	require.True(t, quote.Printable(strings.ReplaceAll(output.String(), "\n", "")), "%q", output.String())
	return output.String(), err
}

func TestInspectProposesAValidRouteFile(t *testing.T) {
	t.Parallel()
	placeholder := []string{"rename/me"}
	for _, test := range []struct {
		messages []string
		framing  zmq.Framing
		topics   []string
	}{
		{[]string{"b|1", "a/x|%92", "b|"}, zmq.MultipartFraming{}, []string{"a/x", "b"}},
		{[]string{"robot/pose 1 2", "robot/imu %92"}, zmq.PrefixFraming{Separator: " "}, []string{"robot/imu", "robot/pose"}},
		{[]string{"pose%00 1"}, zmq.PrefixFraming{Separator: "\x00"}, []string{"pose"}},
		{[]string{`{"x": 1}`, "%92%01 %02"}, zmq.PayloadFraming{Topic: placeholder[0]}, placeholder},
		{[]string{"pose 1", "pose:1"}, zmq.PayloadFraming{Topic: placeholder[0]}, placeholder},
		{
			[]string{`%1B[2J|1`, `a"], bind: "x%0A|1`, "%FF|1", "%E2%80%AEb|1", "c/*|1"},
			zmq.MultipartFraming{}, []string{"\x1b[2J", "a\"], bind: \"x\n", "c/", "\u202eb", "\xff"},
		},
	} {
		endpoint := newEndpoint()
		output, err := inspectMessages(t, endpoint, false, test.messages...)
		require.NoError(t, err)
		routes, err := zmq.ParseRoutes("", []byte(output))
		require.NoError(t, err, output)
		assert.Equal(t, []zmq.Route{{Socket: zmq.Sub, Connect: endpoint, Topics: test.topics, Framing: test.framing}}, routes)
	}
}

func TestInspectPrintsFramesThatFitNoFraming(t *testing.T) {
	t.Parallel()
	output, err := inspectMessages(t, newEndpoint(), true, "pose|%01|"+strings.Repeat("x", 100))
	assert.ErrorContains(t, err, "messages have 3 frames")
	assert.Equal(t, `# message 1: ["pose"] ["\x01"] ["`+strings.Repeat("x", 60)+`"... (100 bytes)]`+"\n", output)
}

func TestInspectRecognizesOtherSockets(t *testing.T) {
	t.Parallel()
	options := zmq.InspectOptions{MessageCount: 1}
	for peerType, expected := range map[string]zmq.SocketType{"REP": zmq.Req, "ROUTER": zmq.Req, "SUB": zmq.Pub, "REQ": zmq.Rep} {
		var output strings.Builder
		endpoint := newEndpoint()
		peer := startPeer(t, peerType, "bind", endpoint)
		require.NoError(t, zmq.Inspect(newContext(t, time.Minute), &output, endpoint, options))
		routes, err := zmq.ParseRoutes("", []byte(output.String()))
		require.NoError(t, err)
		assert.Equal(t, expected, routes[0].Socket)
		assert.Empty(t, peer.Finish(), "messages that the peer received")
	}
	err := zmq.Inspect(newContext(t, 100*time.Millisecond), new(strings.Builder), newEndpoint(), options)
	assert.ErrorContains(t, err, "nothing accepts connections")
}
