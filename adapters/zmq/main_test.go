package zmq_test

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/adapters/zmq"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestMain(m *testing.M) { testenv.Main(m, nil) }

var rawCodec = wrapper.WithCodec(adapters.Raw())

// startPeer starts testdata/peer.c. mode is "bind" or "connect".
func startPeer(t *testing.T, socketType, mode, endpoint string, identity ...string) *testenv.Process {
	t.Helper()
	program := testenv.BuildC(t, "testdata/peer.c", testenv.PkgConfig(t, "libzmq")...)
	peer := testenv.OwnBus(t).Exec(program, append([]string{socketType, mode, endpoint}, identity...)...)
	peer.Expect("ready")
	return peer
}

func newEndpoint() string { return "ipc://@ddsbus-test-" + rand.Text() }

func newFileEndpoint(t *testing.T) string {
	directory, err := os.MkdirTemp("", "zmq") // t.TempDir may be too long for a socket's path
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(directory) })
	return "ipc://" + filepath.Join(directory, "socket")
}

func newTCPEndpoint(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return "tcp://" + listener.Addr().String()
}

// forEachTransport runs test over tcp and ipc, with the gateway binding and connecting. route has only
// its address set, and peerMode is the opposite mode.
func forEachTransport(t *testing.T, test func(t *testing.T, route zmq.Route, peerMode, endpoint string)) {
	for name, create := range map[string]func(*testing.T) string{"tcp": newTCPEndpoint, "ipc": newFileEndpoint} {
		t.Run(name+"/bind", func(t *testing.T) {
			t.Parallel()
			endpoint := create(t)
			test(t, zmq.Route{Bind: endpoint}, "connect", endpoint)
		})
		t.Run(name+"/connect", func(t *testing.T) {
			t.Parallel()
			endpoint := create(t)
			test(t, zmq.Route{Connect: endpoint}, "bind", endpoint)
		})
	}
}

func startGateway(t *testing.T, node *wrapper.Node, routes ...zmq.Route) *zmq.Gateway {
	t.Helper()
	gateway, err := zmq.Start(node, routes...)
	require.NoError(t, err)
	t.Cleanup(func() {
		gateway.Stop()
		require.NoError(t, gateway.Err())
	})
	return gateway
}

func waitUntil(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, 2*time.Millisecond)
}

func waitForStats(t *testing.T, gateway *zmq.Gateway, expected ...zmq.RouteStats) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline) && !slices.Equal(gateway.Stats(), expected); {
		time.Sleep(2 * time.Millisecond)
	}
	require.Equal(t, expected, gateway.Stats())
}

// waitForSubscriptions waits until the gateways' subscriptions on the bus are exactly the expected ones.
func waitForSubscriptions(t *testing.T, node *wrapper.Node, expected ...string) {
	t.Helper()
	var actual []string
	err := node.WatchGraph(newContext(t, time.Minute), func(graph wrapper.Graph) bool {
		actual = nil
		for _, e := range graph.Endpoints {
			if e.Gateway && e.Role == wrapper.RoleSubscriber {
				actual = append(actual, e.Topic)
			}
		}
		return !slices.Equal(actual, expected)
	})
	require.NoError(t, err, "the subscriptions are %q, not %q", actual, expected)
}

// subscribe returns a subscriber, and its messages as "topic|payload".
func subscribe(t *testing.T, node *wrapper.Node, subscription string) (*wrapper.MultiSubscriber, <-chan string) {
	t.Helper()
	messages := make(chan string, 100)
	subscriber, err := wrapper.NewMultiSubscriber(node, "subscriber", rawCodec)
	require.NoError(t, err)
	require.NoError(t, subscriber.Subscribe(subscription, func(payload string, info wrapper.MessageInfo) {
		messages <- info.Topic + "|" + payload
	}))
	return subscriber, messages
}

func newPublisher(t *testing.T, node *wrapper.Node, options ...wrapper.Option) *wrapper.MultiPublisher {
	t.Helper()
	publisher, err := wrapper.NewMultiPublisher(node, "publisher", append(options, rawCodec)...)
	require.NoError(t, err)
	return publisher
}

func expectMessages(t *testing.T, messages <-chan string, expected ...string) {
	t.Helper()
	for _, message := range expected {
		require.Equal(t, message, testenv.Receive(t, messages))
	}
}

func newContext(t *testing.T, timeout time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	t.Cleanup(cancel)
	return ctx
}
