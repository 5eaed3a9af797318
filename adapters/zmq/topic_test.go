package zmq_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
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

// An XPUB peer prints a subscription as %01 and its filter, and the end of one as %00 and its filter.

func TestSubRouteForwardsSubscribedTopicsAcrossRestarts(t *testing.T) {
	t.Parallel()
	forEachTransport(t, func(t *testing.T, route zmq.Route, peerMode, endpoint string) {
		node := ddsbustest.NewNode(t)
		route.Socket, route.Topics = zmq.Sub, []string{"robot/", "pose"}
		gateway := startGateway(t, node, route)
		subscriber, _ := subscribe(t, node, "robot/arm/")
		publisher := startPeer(t, "XPUB", peerMode, endpoint)
		publisher.Expect("%01robot/arm/")
		subscriber.Stop()
		publisher.Expect("%00robot/arm/")

		_, messages := subscribe(t, node, "")
		publisher.Expect("%01pose", "%01robot/")
		for _, message := range []string{"robot/a|1", "pose2|outside", "other|outside", "pose|", "robot/%FF|%00"} {
			publisher.Send("send", message)
		}
		expectMessages(t, messages, "robot/a|1", "pose|", "robot/\xff|\x00")
		waitForStats(t, gateway, zmq.RouteStats{Forwarded: 3, Peers: 1})

		publisher.Kill()
		publisher = startPeer(t, "XPUB", peerMode, endpoint)
		publisher.Expect("%01pose", "%01robot/")
		publisher.Send("send pose|after the publisher's restart")
		expectMessages(t, messages, "pose|after the publisher's restart")

		gateway.Stop()
		publisher.Expect("%00pose", "%00robot/")
		startGateway(t, node, route)
		publisher.Expect("%01pose", "%01robot/")
		publisher.Send("send pose|after the gateway's restart")
		expectMessages(t, messages, "pose|after the gateway's restart")
	})
}

func TestPubRouteForwardsSubscribedTopicsAcrossRestarts(t *testing.T) {
	t.Parallel()
	forEachTransport(t, func(t *testing.T, route zmq.Route, peerMode, endpoint string) {
		node := ddsbustest.NewNode(t)
		subscriber := startPeer(t, "SUB", peerMode, endpoint)
		subscriber.Send("subscribe robot/arm/jo")
		route.Socket, route.Topics = zmq.Pub, []string{"robot/", "pose"}
		gateway := startGateway(t, node, route)
		waitForSubscriptions(t, node, "robot/arm/")
		publisher := newPublisher(t, node)
		require.NoError(t, errors.Join(publisher.PubMsg("robot/arm/grip", "unsubscribed"), publisher.PubMsg("robot/arm/joints", "1")))
		subscriber.Expect("robot/arm/joints|1")
		subscriber.Send("unsubscribe robot/arm/jo")
		waitForSubscriptions(t, node)

		subscriber.Send("subscribe", "")
		waitForSubscriptions(t, node, "pose", "robot/")
		require.NoError(t, errors.Join(publisher.PubMsg("other", "outside"), publisher.PubMsg("pose", ""), publisher.PubMsg("robot/\xff", "\x00")))
		subscriber.Expect("pose|", "robot/%FF|%00")
		waitForStats(t, gateway, zmq.RouteStats{Forwarded: 3, Peers: 1})

		subscriber.Kill()
		waitForSubscriptions(t, node)
		subscriber = startPeer(t, "SUB", peerMode, endpoint)
		subscriber.Send("subscribe po")
		waitForSubscriptions(t, node, "pose")
		require.NoError(t, publisher.PubMsg("pose", "after the restart"))
		subscriber.Expect("pose|after the restart")
	})
}

func TestPubRouteAcceptsAFilterLongerThanATopic(t *testing.T) {
	t.Parallel()
	node, endpoint := ddsbustest.NewNode(t), newEndpoint()
	startGateway(t, node, zmq.Route{Socket: zmq.Pub, Bind: endpoint, Topics: []string{"robot/"}})
	subscriber := startPeer(t, "SUB", "connect", endpoint)
	subscriber.Send("subscribe robot/arm/" + strings.Repeat("x", 1<<20) + "/")
	waitForSubscriptions(t, node, "robot/arm/")
}

// versionedFraming has a version frame between the topic and the payload.
type versionedFraming struct{ zmq.MultipartFraming }

func (versionedFraming) Decode(frames [][]byte) (string, []byte, error) {
	if len(frames) != 3 || string(frames[1]) != "v1" {
		return "", nil, errors.New("the version frame is missing")
	}
	return string(frames[0]), frames[2], nil
}

func (versionedFraming) Encode(frames [][]byte, topic string, payload []byte) ([][]byte, error) {
	return append(frames, []byte(topic), []byte("v1"), payload), nil
}

func TestFramingsWorkInBothDirections(t *testing.T) {
	log := testenv.CaptureLog(t)
	for _, test := range []struct {
		framing                    zmq.Framing
		filter, message, malformed string
	}{
		{zmq.MultipartFraming{}, "pose", "pose|a b", "pose a b"},
		{zmq.PrefixFraming{Separator: " "}, "pose ", "pose a b", "pose |a b"},
		{zmq.PrefixFraming{Separator: "::"}, "pose::", "pose::a b", "pose::a|b"},
		{zmq.PayloadFraming{Topic: "pose"}, "", "a b", "a|b"},
		{versionedFraming{}, "pose", "pose|v1|a b", "pose|v2|a b"},
	} {
		node := ddsbustest.NewNode(t)
		inbound := zmq.Route{Socket: zmq.Sub, Bind: newEndpoint(), Topics: []string{"pose"}, Framing: test.framing}
		outbound := zmq.Route{Socket: zmq.Pub, Bind: newEndpoint(), Topics: []string{"pose"}, Framing: test.framing}
		gateway := startGateway(t, node, inbound, outbound)
		_, messages := subscribe(t, node, "pose")
		publisher, subscriber := startPeer(t, "XPUB", "connect", inbound.Bind), startPeer(t, "SUB", "connect", outbound.Bind)
		for publisher.Line() != "%01"+test.filter { // the other subscription is the probe for a proxy
		}
		subscriber.Send("subscribe", test.filter)
		waitForSubscriptions(t, node, "pose")

		publisher.Send("send", test.malformed)
		publisher.Send("send", test.message+strings.Repeat("|", 100))
		publisher.Send("send", test.message)
		expectMessages(t, messages, "pose|a b")
		log.Expect(fmt.Sprintf(`malformed messages" route=%q count=1`, inbound.Name()))

		// An echo of the first message would reach either end before these.
		local := newPublisher(t, node)
		require.NoError(t, errors.Join(local.PubMsg("pose", "c"), local.PubMsg("pose", "a b")))
		subscriber.Expect(strings.Replace(test.message, "a b", "c", 1), test.message)
		expectMessages(t, messages, "pose|c", "pose|a b")
		waitForStats(t, gateway, zmq.RouteStats{Forwarded: 1, Malformed: 2, Peers: 1}, zmq.RouteStats{Forwarded: 2, Peers: 1})
	}
}

func TestTopicThatContainsTheSeparatorIsDropped(t *testing.T) {
	t.Parallel()
	node, endpoint := ddsbustest.NewNode(t), newEndpoint()
	gateway := startGateway(t, node, zmq.Route{Socket: zmq.Pub, Bind: endpoint, Topics: []string{""}, Framing: zmq.PrefixFraming{Separator: " "}})
	subscriber := startPeer(t, "SUB", "connect", endpoint)
	subscriber.Send("subscribe", "")
	waitForSubscriptions(t, node, "")
	publisher := newPublisher(t, node)
	require.NoError(t, errors.Join(publisher.PubMsg("left arm", "1"), publisher.PubMsg("left", "2")))
	subscriber.Expect("left 2")
	waitForStats(t, gateway, zmq.RouteStats{Forwarded: 1, Dropped: 1, Peers: 1})
}

func TestNothingEchoesThroughAProxy(t *testing.T) {
	t.Parallel()
	node, frontend, backend := ddsbustest.NewNode(t), newEndpoint(), newEndpoint()
	testenv.OwnBus(t).Exec(testenv.BuildC(t, "testdata/proxy.c", testenv.PkgConfig(t, "libzmq")...), frontend, backend)
	_, messages := subscribe(t, node, "robot/")
	gateway := startGateway(t, node,
		zmq.Route{Socket: zmq.Sub, Connect: backend, Topics: []string{"robot/"}},
		zmq.Route{Socket: zmq.Pub, Connect: frontend, Topics: []string{"robot/"}})
	waitForSubscriptions(t, node, "robot/") // the sub route's own, returned by the proxy
	remotePublisher, remoteSubscriber := startPeer(t, "XPUB", "connect", frontend), startPeer(t, "SUB", "connect", backend)
	remotePublisher.SkipTo("%01robot/")
	remoteSubscriber.Send("subscribe robot/pose")
	remotePublisher.SkipTo("%01robot/pose")

	publisher := newPublisher(t, node)
	require.NoError(t, errors.Join(publisher.PubMsg("robot/pose", "same"), publisher.PubMsg("robot/pose", "same")))
	remoteSubscriber.Expect("robot/pose|same", "robot/pose|same")
	remotePublisher.Send("send robot/pose|same")
	remotePublisher.Send("send robot/pose|last")
	expectMessages(t, messages, "robot/pose|same", "robot/pose|same", "robot/pose|same", "robot/pose|last")
	remoteSubscriber.Expect("robot/pose|same", "robot/pose|last")
	waitForStats(t, gateway, zmq.RouteStats{Forwarded: 2, Peers: 1}, zmq.RouteStats{Forwarded: 2, Peers: 1})
}

func TestSecondGatewayStandsByForSharedTopics(t *testing.T) {
	t.Parallel()
	node, source, sink := ddsbustest.NewNode(t), newEndpoint(), newEndpoint()
	remotePublisher, remoteSubscriber := startPeer(t, "XPUB", "bind", source), startPeer(t, "SUB", "bind", sink)
	remoteSubscriber.Send("subscribe out/")
	_, messages := subscribe(t, node, "in/")
	older := startGateway(t, node,
		zmq.Route{Socket: zmq.Sub, Connect: source, Topics: []string{"in/a"}}, zmq.Route{Socket: zmq.Pub, Connect: sink, Topics: []string{"out/a"}})
	remotePublisher.Expect("%01in/a")
	newer := startGateway(t, node,
		zmq.Route{Socket: zmq.Sub, Connect: source, Topics: []string{"in/"}}, zmq.Route{Socket: zmq.Pub, Connect: sink, Topics: []string{"out/"}})
	remotePublisher.Expect("%01in/")
	waitForSubscriptions(t, node, "out/", "out/a")

	publisher := newPublisher(t, node)
	exchange := func(suffix string) {
		remotePublisher.Send("send in/" + suffix + "|1")
		expectMessages(t, messages, "in/"+suffix+"|1")
		require.NoError(t, publisher.PubMsg("out/"+suffix, "2"))
		remoteSubscriber.Expect("out/" + suffix + "|2")
	}
	exchange("a")
	exchange("b")
	once := zmq.RouteStats{Forwarded: 1, Peers: 1}
	waitForStats(t, older, once, once)
	waitForStats(t, newer, once, once)

	older.Stop()
	waitUntil(t, func() bool {
		stats := newer.Stats()
		remotePublisher.Send("send in/a|3")
		assert.NoError(t, publisher.PubMsg("out/a", "4"))
		return stats[0].Forwarded > 1 && stats[1].Forwarded > 1
	})
	expectMessages(t, messages, "in/a|3")
	remoteSubscriber.Expect("out/a|4")
}

func TestGatewaysDoNotForwardEachOthersMessages(t *testing.T) {
	t.Parallel()
	node, source, sink := ddsbustest.NewNode(t), newEndpoint(), newEndpoint()
	startGateway(t, node, zmq.Route{Socket: zmq.Sub, Bind: source, Topics: []string{"pose"}})
	startGateway(t, node, zmq.Route{Socket: zmq.Pub, Bind: sink, Topics: []string{"pose"}})
	remotePublisher, remoteSubscriber := startPeer(t, "XPUB", "connect", source), startPeer(t, "SUB", "connect", sink)
	remoteSubscriber.Send("subscribe pose")
	waitForSubscriptions(t, node, "pose")
	_, messages := subscribe(t, node, "pose")
	remotePublisher.Expect("%01pose")
	remotePublisher.Send("send pose|from ZeroMQ")
	expectMessages(t, messages, "pose|from ZeroMQ")
	require.NoError(t, newPublisher(t, node).PubMsg("pose", "from the bus"))
	remoteSubscriber.Expect("pose|from the bus")
}

func TestBridgeJoinsAGatewayToTheNativeWire(t *testing.T) {
	t.Parallel()
	type Reading struct{ Value int32 }
	node, source, sink := ddsbustest.NewNode(t), newEndpoint(), newEndpoint()
	gateway := startGateway(t, node,
		zmq.Route{Socket: zmq.Sub, Bind: source, Topics: []string{"level"}}, zmq.Route{Socket: zmq.Pub, Bind: sink, Topics: []string{"level"}})
	bridge, err := adapters.BridgeTopic[Reading](node, "level", adapters.JSON())
	require.NoError(t, err)
	defer bridge.Stop()
	readings := make(chan Reading, 10)
	_, err = wrapper.NewSubscriber(node, "level", func(r Reading) { readings <- r })
	require.NoError(t, err)
	remotePublisher, remoteSubscriber := startPeer(t, "XPUB", "connect", source), startPeer(t, "SUB", "connect", sink)
	remotePublisher.SkipTo("%01level")
	remoteSubscriber.Send("subscribe level")
	waitForSubscriptions(t, node, "level")

	remotePublisher.Send(`send level|{"Value":1}`)
	assert.Equal(t, Reading{1}, testenv.Receive(t, readings))
	publisher, err := wrapper.NewPublisher[Reading](node, "level")
	require.NoError(t, err)
	require.NoError(t, publisher.PubMsg(Reading{2}))
	remoteSubscriber.Expect(`level|{"Value":2}`)
	assert.Equal(t, Reading{2}, testenv.Receive(t, readings))
	once := zmq.RouteStats{Forwarded: 1, Peers: 1}
	waitForStats(t, gateway, once, once)
}

func publishNumbered(t *testing.T, publisher *wrapper.MultiPublisher, topic string, count, size int) {
	payload := make([]byte, size)
	for number := range uint64(count) {
		binary.NativeEndian.PutUint64(payload, number)
		require.NoError(t, publisher.PubMsg(topic, payload))
	}
}

func TestFloodsArriveCompleteAndInOrder(t *testing.T) {
	t.Parallel()
	for size, count := range map[int]int{64: 30_000, 1 << 20: 10} {
		node, source, sink := ddsbustest.NewNode(t), newTCPEndpoint(t), newEndpoint()
		gateway := startGateway(t, node,
			zmq.Route{Socket: zmq.Sub, Bind: source, Topics: []string{"in"}}, zmq.Route{Socket: zmq.Pub, Bind: sink, Topics: []string{"out"}})
		numbers := make(chan uint64, count)
		_, err := wrapper.NewSubscriber(node, "in", func(payload []byte) { numbers <- binary.NativeEndian.Uint64(payload) }, rawCodec)
		require.NoError(t, err)
		remotePublisher, remoteSubscriber := startPeer(t, "XPUB", "connect", source), startPeer(t, "SUB", "connect", sink)
		remotePublisher.Expect("%01in")
		remoteSubscriber.Send("count", count)
		remoteSubscriber.Send("subscribe out")
		waitForSubscriptions(t, node, "out")

		remotePublisher.Send("flood in", count, size)
		publishNumbered(t, newPublisher(t, node), "out", count, size)
		remoteSubscriber.Expect("counted")
		for expected := range uint64(count) {
			require.Equal(t, expected, testenv.Receive(t, numbers))
		}
		complete := zmq.RouteStats{Forwarded: uint64(count), Peers: 1}
		waitForStats(t, gateway, complete, complete)
	}
}

func TestDropsForAFrozenSubscriberAreCountedAndLogged(t *testing.T) {
	const count = 5000
	log, node := testenv.CaptureLog(t), ddsbustest.NewNode(t)
	route := zmq.Route{Socket: zmq.Pub, Bind: newEndpoint(), Topics: []string{"out"}}
	gateway := startGateway(t, node, route)
	subscriber := startPeer(t, "SUB", "connect", route.Bind)
	subscriber.Send("subscribe out")
	waitForSubscriptions(t, node, "out")
	subscriber.Signal(syscall.SIGSTOP)

	publisher := newPublisher(t, node, wrapper.WithKeepAll())
	for range count {
		require.NoError(t, publisher.PubMsg("out", strings.Repeat("x", 500)))
	}
	var stats zmq.RouteStats
	waitUntil(t, func() bool {
		stats = gateway.Stats()[0]
		return stats.Forwarded+stats.Dropped == count
	})
	assert.Positive(t, stats.Dropped)
	subscriber.Signal(syscall.SIGCONT)
	for range stats.Forwarded {
		subscriber.Line()
	}
	require.NoError(t, publisher.PubMsg("out", "last"))
	subscriber.Expect("out|last")
	gateway.Stop()
	assert.Regexp(t, fmt.Sprintf(`for a ZeroMQ subscriber" route=%q count=\d+ total=%d `, route.Name(), stats.Dropped), log.String())
}

func TestFrozenSubscriberCostsAnotherNothing(t *testing.T) {
	t.Parallel()
	const count = 5000
	node, endpoint := ddsbustest.NewNode(t), newEndpoint()
	gateway := startGateway(t, node, zmq.Route{Socket: zmq.Pub, Bind: endpoint, Topics: []string{""}})
	frozen, healthy := startPeer(t, "SUB", "connect", endpoint), startPeer(t, "SUB", "connect", endpoint)
	frozen.Send("subscribe a/")
	healthy.Send("count", count)
	healthy.Send("subscribe a/b/")
	waitForSubscriptions(t, node, "a/", "a/b/")
	frozen.Signal(syscall.SIGSTOP)
	publishNumbered(t, newPublisher(t, node), "a/b/c", count, 500)
	healthy.Expect("counted")
	assert.Positive(t, gateway.Stats()[0].Dropped)
}

func TestRouteReconnectsAfterAPeerOfTheWrongType(t *testing.T) {
	log, node := testenv.CaptureLog(t), ddsbustest.NewNode(t)
	route := zmq.Route{Socket: zmq.Sub, Connect: newEndpoint(), Topics: []string{"pose"}}
	server := startPeer(t, "REP", "bind", route.Connect)
	gateway := startGateway(t, node, route)
	subscribe(t, node, "pose")
	log.Expect(fmt.Sprintf(`failed the ZeroMQ handshake" route=%q`, route.Name()))
	server.Kill()
	startPeer(t, "XPUB", "bind", route.Connect).Expect("%01pose")
	waitForStats(t, gateway, zmq.RouteStats{Peers: 1})
}

func TestBindLeavesAnOccupiedPathAlone(t *testing.T) {
	t.Parallel()
	node := ddsbustest.NewNode(t)
	route := zmq.Route{Socket: zmq.Pub, Bind: newFileEndpoint(t), Topics: []string{"pose"}}
	path := strings.TrimPrefix(route.Bind, "ipc://")
	require.NoError(t, os.WriteFile(path, []byte("data"), 0o600))
	_, err := zmq.Start(node, route)
	assert.EqualError(t, err, route.Name()+": the path exists and is not a socket")
	require.NoError(t, os.Remove(path))

	owner := startPeer(t, "PUB", "bind", route.Bind)
	_, err = zmq.Start(node, route)
	assert.ErrorIs(t, err, syscall.EADDRINUSE)
	owner.Kill()
	startGateway(t, node, route)
}

func TestFailedStartReleasesEarlierRoutes(t *testing.T) {
	t.Parallel()
	node := ddsbustest.NewNode(t)
	occupied := zmq.Route{Socket: zmq.Rep, Bind: newTCPEndpoint(t), Service: "map"}
	startPeer(t, "REP", "bind", occupied.Bind)
	available := zmq.Route{Socket: zmq.Pub, Bind: newEndpoint(), Topics: []string{"pose"}}
	_, err := zmq.Start(node, available, occupied, zmq.Route{Socket: zmq.Sub, Bind: newEndpoint(), Topics: []string{"pose"}})
	assert.EqualError(t, err, occupied.Name()+": address already in use")
	_, err = zmq.Start(node, zmq.Route{Socket: zmq.Pub})
	assert.ErrorIs(t, err, wrapper.InvalidArgument)

	gateway, err := zmq.Start(node, available)
	require.NoError(t, err)
	node.Close()
	select {
	case <-gateway.Done():
	case <-time.After(time.Minute):
	}
	assert.ErrorIs(t, gateway.Err(), wrapper.NotConnected)
}
