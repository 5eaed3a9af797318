package zmq

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/pebbe/zmq4"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/ddsbustest"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// openGateway returns a gateway whose route binds a new address. Its goroutines have not started.
func openGateway(t *testing.T, route Route) (*Gateway, *runningRoute) {
	t.Helper()
	zmqContext, err := zmq4.NewContext()
	require.NoError(t, err)
	g := &Gateway{node: ddsbustest.NewNode(t), zmqContext: zmqContext, rank: newRank(), done: make(chan struct{})}
	route.Bind = "ipc://@ddsbus-test-" + rand.Text()
	require.NoError(t, g.open(t.Context(), []Route{route}))
	return g, g.routes[0]
}

func TestBoundReqRouteClosesAConnectionAtItsHandshakeDeadline(t *testing.T) {
	log := testenv.CaptureLog(t)
	g, route := openGateway(t, Route{Socket: Req, Service: "plan"})
	balancer := route.forwarder.(*reqForwarder).balancer
	balancer.handshakeTimeout = 500 * time.Millisecond
	ctx, cancel := context.WithCancelCause(context.Background())
	g.cancel = cancel
	go g.run(ctx)
	t.Cleanup(g.Stop)

	var connections []net.Conn
	for _, data := range [][]byte{encodeHandshake(), nil, newGreeting()[:greetingSize-1], newGreeting()} {
		connection, err := net.Dial(route.address.network, route.address.target)
		require.NoError(t, err)
		defer connection.Close()
		require.NoError(t, connection.SetDeadline(time.Now().Add(time.Minute)))
		_, err = connection.Write(data)
		require.NoError(t, err)
		connections = append(connections, connection)
	}
	for _, connection := range connections[1:] {
		_, err := io.ReadAll(connection)
		require.NoError(t, err)
	}
	require.Equal(t, 1, g.Stats()[0].Peers, "the connection that completed its handshake stays open")
	g.Stop()
	require.Len(t, balancer.connections, 1)
	require.Empty(t, balancer.handshaking)
	log.Expect(`total=3 cause="timeout after 500ms`)
}

// openPubRoute returns a pub route that only runs when the test calls it, a SUB socket that is
// subscribed to it, and a function that closes the gateway.
func openPubRoute(t *testing.T) (_ *pubForwarder, peer *zmq4.Socket, closeGateway func()) {
	t.Helper()
	g, route := openGateway(t, Route{Socket: Pub, Topics: []string{"out"}})
	closeGateway = sync.OnceFunc(g.close)
	t.Cleanup(closeGateway)
	peer, err := zmq4.NewSocket(zmq4.SUB)
	require.NoError(t, err)
	t.Cleanup(func() { peer.Close() })
	require.NoError(t, peer.SetRcvtimeo(time.Minute))
	require.NoError(t, peer.SetSubscribe("out"))
	require.NoError(t, peer.Connect(route.Bind))
	f := route.forwarder.(*pubForwarder)
	for deadline := time.Now().Add(time.Minute); len(f.subscriptions) == 0; time.Sleep(time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "timeout waiting for the subscription")
		f.poller.wake()
		require.NoError(t, f.step(t.Context()))
	}
	return f, peer, closeGateway
}

func TestPubRouteSendsQueuedMessagesAtClose(t *testing.T) {
	f, peer, closeGateway := openPubRoute(t)
	f.queue.put(busMessage{topic: "out", payload: []byte("0")})
	f.encodeBatch()
	f.queue.put(busMessage{topic: "out", payload: []byte("1")})
	closeGateway()
	require.Equal(t, RouteStats{Forwarded: 2}, f.getStats())
	for i := range 2 {
		frames, err := peer.RecvMessage(0)
		require.NoError(t, err)
		require.Equal(t, []string{"out", strconv.Itoa(i)}, frames)
	}
}

func TestPubRouteCountsWhatItCannotSendAtClose(t *testing.T) {
	const messageCount = 5000 // more than the messageQueue holds
	log := testenv.CaptureLog(t)
	f, _, closeGateway := openPubRoute(t)
	payload := make([]byte, 4096)
	for { // until the queues to the peer, which does not read, are full
		_, err := f.socket.SendMessage("out", payload)
		if wouldBlock(err) {
			break
		}
		require.NoError(t, err)
	}
	publisher, err := wrapper.NewMultiPublisher(f.gateway.node, "publisher", wrapper.WithCodec(adapters.Raw()), wrapper.WithKeepAll())
	require.NoError(t, err)
	for range messageCount {
		require.NoError(t, publisher.PubMsg("out", toPayload(payload)))
	}
	publisher.Stop()
	closeGateway()
	stats := f.getStats()
	require.EqualValues(t, messageCount, stats.Forwarded+stats.Dropped)
	log.Expect(fmt.Sprintf(`when it stopped" route=%q count=%d total=%d `, f.routeName, stats.Dropped-1, stats.Dropped))
}
