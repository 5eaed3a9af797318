package zmq_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/adapters/zmq"
	"github.com/ddsbus/ddsbus/ddsbustest"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

type callResult struct {
	reply string
	err   error
}

func newClient(t *testing.T, node *wrapper.Node) *wrapper.Client[string, string] {
	client, err := wrapper.NewClient[string, string](node, "plan", rawCodec)
	require.NoError(t, err)
	return client
}

func startCall(t *testing.T, client *wrapper.Client[string, string], request string, timeout time.Duration) <-chan callResult {
	result := make(chan callResult, 1)
	require.NoError(t, client.AsyncRequest(newContext(t, timeout), request, func(reply string, err error) { result <- callResult{reply, err} }))
	return result
}

func startServer(t *testing.T, node *wrapper.Node) {
	_, err := wrapper.NewServer(node, "map", func(_ context.Context, request string) (string, error) {
		switch request {
		case "fail":
			return "", errors.New("no such map")
		case "ignore":
			return "", wrapper.ErrNoReply
		}
		return strings.ToUpper(request), nil
	}, rawCodec)
	require.NoError(t, err)
}

func TestReqRouteKeepsOrderAndSurvivesItsServer(t *testing.T) {
	t.Parallel()
	forEachTransport(t, func(t *testing.T, route zmq.Route, peerMode, endpoint string) {
		const callCount = 1500 // more than the socket's high-water mark
		node := ddsbustest.NewNode(t)
		route.Socket, route.Service = zmq.Req, "plan"
		gateway, client := startGateway(t, node, route), newClient(t, node)
		var results []<-chan callResult
		for i := range callCount {
			results = append(results, startCall(t, client, strconv.Itoa(i), time.Minute))
		}
		server := startPeer(t, "REP", peerMode, endpoint)
		server.Expect("0")
		server.Send("echo")
		server.Send("send 0")
		for i, result := range results {
			require.Equal(t, callResult{reply: strconv.Itoa(i)}, testenv.Receive(t, result))
			if i > 0 {
				server.Expect(strconv.Itoa(i))
			}
		}
		waitForStats(t, gateway, zmq.RouteStats{Forwarded: callCount, Peers: 1})

		server.Kill()
		waitUntil(t, func() bool { return !isMatched(client) })
		unanswered := startCall(t, client, "unanswered", time.Hour)
		server = startPeer(t, "REP", peerMode, endpoint)
		server.Expect("unanswered")
		server.Kill()
		assert.ErrorIs(t, testenv.Receive(t, unanswered).err, wrapper.NotConnected)

		waitUntil(t, func() bool { return !isMatched(client) })
		last := startCall(t, client, "", time.Minute)
		server = startPeer(t, "REP", peerMode, endpoint)
		server.Expect("")
		server.Send("send the last reply")
		server.Finish()
		assert.Equal(t, callResult{reply: "the last reply"}, testenv.Receive(t, last))
	})
}

// isMatched reports whether client would send a call now. The graph loses a server before the client does.
func isMatched(client *wrapper.Client[string, string]) bool {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return client.WaitForServer(ctx) == nil
}

func hasServer(t *testing.T, node *wrapper.Node) bool {
	graph, err := node.Graph(t.Context())
	assert.NoError(t, err)
	return slices.ContainsFunc(graph.Endpoints, func(e wrapper.EndpointInfo) bool { return e.Role == wrapper.RoleServer })
}

func TestReqRouteMatchesRepliesInAnyOrder(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		socketType, peerMode string
		frameCount           int
	}{
		{"ROUTER", "bind", 3}, // as from a REQ client
		{"ROUTER", "connect", 4},
		{"DEALER", "bind", 3},
	} {
		t.Run(test.socketType+"/"+test.peerMode, func(t *testing.T) {
			t.Parallel()
			const callCount = 50
			node, endpoint := ddsbustest.NewNode(t), newEndpoint()
			route := zmq.Route{Socket: zmq.Req, Connect: endpoint, Service: "plan"}
			if test.peerMode == "connect" {
				route.Bind, route.Connect = endpoint, ""
			}
			server := startPeer(t, test.socketType, test.peerMode, endpoint)
			gateway, client := startGateway(t, node, route), newClient(t, node)
			var results []<-chan callResult
			var requests []string
			for i := range callCount {
				results = append(results, startCall(t, client, strconv.Itoa(i), time.Minute))
			}
			for range callCount {
				requests = append(requests, server.Line())
			}
			for _, request := range slices.Backward(requests) {
				require.Len(t, strings.Split(request, "|"), test.frameCount)
				server.Send("send", request+" done")
			}
			for i, result := range results {
				require.Equal(t, callResult{reply: fmt.Sprint(i, " done")}, testenv.Receive(t, result))
			}

			malformed := startCall(t, client, "one", time.Minute)
			server.Send("send", server.Line()+"|two")
			assert.ErrorContains(t, testenv.Receive(t, malformed).err, "reply has 2 frames")

			expired := startCall(t, client, "late", 2*time.Second)
			lateReply := server.Line()
			assert.ErrorIs(t, testenv.Receive(t, expired).err, wrapper.Timeout)
			waitForStats(t, gateway, zmq.RouteStats{Forwarded: callCount, Dropped: 2, Malformed: 1, Peers: 1})
			next := startCall(t, client, "next", time.Minute)
			nextReply := server.Line()
			server.Send("send", lateReply)
			server.Send("send", nextReply)
			assert.Equal(t, callResult{reply: "next"}, testenv.Receive(t, next))
		})
	}
}

func TestUnansweredCallsToARouterBlockNoLaterOne(t *testing.T) {
	t.Parallel()
	const ignoredCount = 256 + 80 // at one eviction a second, the later call would reach its deadline
	node, endpoint := ddsbustest.NewNode(t), newEndpoint()
	server := startPeer(t, "ROUTER", "bind", endpoint)
	startGateway(t, node, zmq.Route{Socket: zmq.Req, Connect: endpoint, Service: "plan"})
	client := newClient(t, node)
	oldest := startCall(t, client, "ignored", time.Hour)
	for range ignoredCount - 1 {
		startCall(t, client, "ignored", time.Hour)
	}
	later := startCall(t, client, "later", time.Minute)
	server.Send("send", server.SkipTo("later"))
	assert.Equal(t, callResult{reply: "later"}, testenv.Receive(t, later))
	assert.ErrorIs(t, testenv.Receive(t, oldest).err, wrapper.Overloaded)
}

func TestSilentServerGetsNoLaterCalls(t *testing.T) {
	t.Parallel()
	node, endpoint := ddsbustest.NewNode(t), newEndpoint()
	gateway, client := startGateway(t, node, zmq.Route{Socket: zmq.Req, Bind: endpoint, Service: "plan"}), newClient(t, node)
	silent := startPeer(t, "REP", "connect", endpoint)
	waitUntil(t, func() bool { return hasServer(t, node) })
	expired := startCall(t, client, "unanswered", 2*time.Second)
	silent.Expect("unanswered")
	startPeer(t, "REP", "connect", endpoint).Send("echo")
	assert.ErrorIs(t, testenv.Receive(t, expired).err, wrapper.Timeout)
	waitForStats(t, gateway, zmq.RouteStats{Dropped: 1, Peers: 2})
	for _, size := range []int{0, 1, 255, 256, 100_000} {
		request := strings.Repeat("x", size)
		require.Equal(t, callResult{reply: request}, testenv.Receive(t, startCall(t, client, request, time.Minute)))
	}

	silent.Send("send late")
	waitUntil(t, func() bool { // until a call goes to the server that has answered again
		select {
		case <-startCall(t, client, "in turn", time.Hour):
		case <-time.After(time.Second):
		}
		return strings.Contains(silent.Stdout(), "in turn")
	})
	silent.Kill()
	waitUntil(t, func() bool { stats := gateway.Stats()[0]; return stats.Dropped > 1 && stats.Peers == 1 })
	assert.Equal(t, callResult{reply: "last"}, testenv.Receive(t, startCall(t, client, "last", time.Minute)))
}

func TestBoundReqRouteRefusesAPeerOfTheWrongType(t *testing.T) {
	log, node := testenv.CaptureLog(t), ddsbustest.NewNode(t)
	route := zmq.Route{Socket: zmq.Req, Bind: newEndpoint(), Service: "plan"}
	gateway := startGateway(t, node, route)
	startPeer(t, "REQ", "connect", route.Bind)
	log.Expect(fmt.Sprintf(`failed the ZeroMQ handshake" route=%q`, route.Name()))
	waitForStats(t, gateway, zmq.RouteStats{})
}

func TestRepRouteServesAClientThatStartsFirst(t *testing.T) {
	t.Parallel()
	forEachTransport(t, func(t *testing.T, route zmq.Route, peerMode, endpoint string) {
		node := ddsbustest.NewNode(t)
		client := startPeer(t, "REQ", peerMode, endpoint)
		client.Send("send first")
		route.Socket, route.Service = zmq.Rep, "map"
		gateway := startGateway(t, node, route)
		startServer(t, node)
		client.Expect("FIRST")
		client.Send("send", "")
		client.Expect("")
		client.Send("send ignore")
		client.Finish()

		client = startPeer(t, "REQ", peerMode, endpoint)
		client.Send("send restarted")
		client.Expect("RESTARTED")
		waitForStats(t, gateway, zmq.RouteStats{Forwarded: 3, Peers: 1})
	})
}

// startDeferringServer returns the responder of each call of "map".
func startDeferringServer(t *testing.T, node *wrapper.Node) <-chan *wrapper.Responder[string] {
	responders := make(chan *wrapper.Responder[string], 2)
	_, err := wrapper.NewServer(node, "map", func(ctx context.Context, _ string) (string, error) {
		responders <- wrapper.DeferReply[string](ctx)
		return "", wrapper.ErrNoReply
	}, rawCodec)
	require.NoError(t, err)
	return responders
}

func TestRepRouteGivesNoClientTheReplyOfItsPredecessor(t *testing.T) {
	t.Parallel()
	forEachTransport(t, func(t *testing.T, route zmq.Route, peerMode, endpoint string) {
		node := ddsbustest.NewNode(t)
		responders := startDeferringServer(t, node)
		route.Socket, route.Service = zmq.Rep, "map"
		gateway := startGateway(t, node, route)
		for round, identity := range [][]string{nil, {"fixed"}} {
			count := uint64(round)
			client := startPeer(t, "REQ", peerMode, endpoint, identity...)
			client.Send("send first")
			first := testenv.Receive(t, responders)
			waitForStats(t, gateway, zmq.RouteStats{Forwarded: count, Dropped: count, Peers: 1})
			client.Kill()
			waitForStats(t, gateway, zmq.RouteStats{Forwarded: count, Dropped: count})
			client = startPeer(t, "REQ", peerMode, endpoint, identity...)
			client.Send("send second")
			second := testenv.Receive(t, responders)
			require.NoError(t, errors.Join(first.Reply("first reply"), second.Reply("second reply")))
			client.Expect("second reply")
			waitForStats(t, gateway, zmq.RouteStats{Forwarded: count + 1, Dropped: count + 1, Peers: 1})
			client.Kill()
			waitForStats(t, gateway, zmq.RouteStats{Forwarded: count + 1, Dropped: count + 1})
		}
	})
}

func TestRepRouteTellsApartTheConnectionsOfOneIdentity(t *testing.T) {
	t.Parallel()
	node, endpoint := ddsbustest.NewNode(t), newTCPEndpoint(t)
	responders := startDeferringServer(t, node)
	gateway := startGateway(t, node, zmq.Route{Socket: zmq.Rep, Bind: endpoint, Service: "map"})
	killed := startPeer(t, "DEALER", "connect", endpoint, "fixed")
	killed.Send("send request")
	forKilled := testenv.Receive(t, responders)
	waitForStats(t, gateway, zmq.RouteStats{Peers: 1})
	killed.Kill()
	waitForStats(t, gateway, zmq.RouteStats{})

	frozen := startPeer(t, "DEALER", "connect", endpoint, "fixed")
	waitForStats(t, gateway, zmq.RouteStats{Peers: 1})
	require.NoError(t, forKilled.Reply("before the successor's first request"))
	waitForStats(t, gateway, zmq.RouteStats{Dropped: 1, Peers: 1})
	frozen.Send("send request")
	forFrozen := testenv.Receive(t, responders)
	frozen.Signal(syscall.SIGSTOP)

	last := startPeer(t, "DEALER", "connect", endpoint, "fixed")
	last.Send("send request")
	forLast := testenv.Receive(t, responders)
	require.NoError(t, errors.Join(forFrozen.Reply("while the predecessor is connected"), forLast.Reply("expected")))
	last.Expect("expected")
}

func TestRepRouteReturnsEachDealersEnvelope(t *testing.T) {
	const callCount = 2000
	log, node := testenv.CaptureLog(t), ddsbustest.NewNode(t)
	route := zmq.Route{Socket: zmq.Rep, Bind: newEndpoint(), Service: "map"}
	gateway := startGateway(t, node, route)
	startServer(t, node)
	first, second := startPeer(t, "DEALER", "connect", route.Bind), startPeer(t, "DEALER", "connect", route.Bind)
	for _, request := range []string{"ignore", "fail", "|two|frames", "two|frames", "bare", "|delimited", "a|b||routed"} {
		first.Send("send", request)
	}
	first.Expect("BARE", "|DELIMITED", "a|b||ROUTED")
	for i := range callCount {
		first.Send("send", fmt.Sprintf("%d||a%d", i, i))
		second.Send("send", fmt.Sprintf("%d||b%d", i, i))
	}
	for i := range callCount {
		first.Expect(fmt.Sprintf("%d||A%d", i, i))
		second.Expect(fmt.Sprintf("%d||B%d", i, i))
	}
	waitForStats(t, gateway, zmq.RouteStats{Forwarded: 2*callCount + 3, Dropped: 1, Malformed: 2, Peers: 2})
	assert.Regexp(t, fmt.Sprintf(`dropped calls" route=%q .*no such map`, route.Name()), log.String())
}

func TestRepRouteAppliesItsTimeout(t *testing.T) {
	t.Parallel()
	route := zmq.Route{Socket: zmq.Rep, Bind: newEndpoint(), Service: "absent", Timeout: time.Millisecond}
	gateway := startGateway(t, ddsbustest.NewNode(t), route)
	startPeer(t, "REQ", "connect", route.Bind).Send("send request")
	waitForStats(t, gateway, zmq.RouteStats{Dropped: 1, Peers: 1})
}

func TestBridgeJoinsAGatewaysServicesToTheNativeWire(t *testing.T) {
	t.Parallel()
	type Query struct{ Value int32 }
	node, serverEndpoint, clientEndpoint := ddsbustest.NewNode(t), newEndpoint(), newEndpoint()
	startGateway(t, node,
		zmq.Route{Socket: zmq.Req, Connect: serverEndpoint, Service: "plan"}, zmq.Route{Socket: zmq.Rep, Bind: clientEndpoint, Service: "map"})
	for _, service := range []string{"plan", "map"} {
		bridge, err := adapters.BridgeService[Query, Query](node, service, adapters.JSON())
		require.NoError(t, err)
		defer bridge.Stop()
	}

	_, err := wrapper.NewServer(node, "map", func(_ context.Context, q Query) (Query, error) { return Query{q.Value + 1}, nil })
	require.NoError(t, err)
	remoteClient := startPeer(t, "REQ", "connect", clientEndpoint)
	remoteClient.Send(`send {"Value":1}`)
	remoteClient.Expect(`{"Value":2}`)

	startPeer(t, "REP", "bind", serverEndpoint).Send("echo")
	client, err := wrapper.NewClient[Query, Query](node, "plan")
	require.NoError(t, err)
	reply, err := client.Request(newContext(t, time.Minute), Query{3})
	require.NoError(t, err)
	assert.Equal(t, Query{3}, reply)
}
