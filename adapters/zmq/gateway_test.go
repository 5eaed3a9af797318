package zmq_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters/zmq"
	"github.com/ddsbus/ddsbus/ddsbustest"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestStartContextBoundsOnlyTheCall(t *testing.T) {
	node, route := ddsbustest.NewNode(t), zmq.Route{Socket: zmq.Sub, Bind: newEndpoint(), Topics: []string{"in"}}
	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := zmq.StartContext(canceled, node, route)
	require.ErrorIs(t, err, wrapper.Canceled)

	ctx, cancel := context.WithCancel(t.Context())
	gateway, err := zmq.StartContext(ctx, node, route)
	cancel()
	require.NoError(t, err)
	defer gateway.Stop()
	startPeer(t, "XPUB", "connect", route.Bind)
	waitForStats(t, gateway, zmq.RouteStats{Peers: 1})
	require.NoError(t, gateway.Err())
}

func TestGatewayLogsToItsNode(t *testing.T) {
	log, logger := testenv.NewLog(t)
	route := zmq.Route{Socket: zmq.Sub, Bind: newEndpoint(), Topics: []string{"in"}}
	startGateway(t, ddsbustest.New(t).Node("gateway", wrapper.WithLogger(logger)), route)
	startPeer(t, "XPUB", "connect", route.Bind)
	log.Expect("ZeroMQ peers have changed")
	startPeer(t, "REQ", "connect", route.Bind)
	log.Expect("failed the ZeroMQ handshake")
}
