package adapters_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

const patience = time.Minute

type Tick struct {
	Seq  int32
	Text string
}

func TestMain(m *testing.M) { testenv.Main(m, testenv.Roles{"bridge": runBridge, "sink": runSink}) }

// runBridge bridges the topic "ticks" and the service "double". It answers each line with whether
// both bridges are active.
func runBridge([]string) error {
	node, err := wrapper.NewNode("bridge")
	if err != nil {
		return err
	}
	defer node.Close()
	topic, err := adapters.BridgeTopic[Tick](node, "ticks", adapters.Msgpack())
	if err != nil {
		return err
	}
	defer topic.Stop()
	service, err := adapters.BridgeService[Tick, Tick](node, "double", adapters.Msgpack())
	if err != nil {
		return err
	}
	defer service.Stop()
	for range testenv.Input() {
		fmt.Println(topic.Active() && service.Active())
	}
	return nil
}

// A wire is the options that put an endpoint on it.
type wire []wrapper.Option

var legacyWire, nativeWire = wire{wrapper.WithCodec(adapters.Msgpack())}, wire{}

// A crossing is a node on a bus of its own, and a direction to test.
type crossing struct {
	*testing.T
	bus      *testenv.Bus
	node     *wrapper.Node
	from, to wire
}

func newCrossing(t *testing.T, from, to wire) crossing {
	t.Parallel()
	c := crossing{T: t, bus: testenv.NewBus(t), from: from, to: to}
	c.node = c.newNode("test")
	return c
}

func bothWays(t *testing.T, test func(c crossing)) {
	t.Parallel()
	t.Run("to native", func(t *testing.T) { test(newCrossing(t, legacyWire, nativeWire)) })
	t.Run("to legacy", func(t *testing.T) { test(newCrossing(t, nativeWire, legacyWire)) })
}

func (c crossing) newNode(name string) *wrapper.Node {
	node, err := wrapper.NewNode(name, wrapper.WithDomain(c.bus.Domain))
	require.NoError(c, err)
	c.Cleanup(func() { node.Close() })
	return node
}

func (c crossing) ctx() context.Context {
	ctx, cancel := context.WithTimeout(c.Context(), patience)
	c.Cleanup(cancel)
	return ctx
}

func (c crossing) await(what string, reached func() bool) {
	c.Helper()
	require.Eventually(c, reached, patience, 2*time.Millisecond, what)
}

// startBridge runs runBridge, and returns once it relays or stands by.
func (c crossing) startBridge(active bool) *testenv.Process {
	p := c.bus.Start("bridge")
	p.Send()
	p.Expect(fmt.Sprint(active))
	return p
}

func (c crossing) bridge(opts ...adapters.BridgeOption) *adapters.Bridge {
	b, err := adapters.BridgeTopic[Tick](c.node, "ticks", adapters.Msgpack(), opts...)
	require.NoError(c, err)
	c.Cleanup(b.Stop)
	return b
}

type ticker struct {
	*wrapper.Publisher[Tick]
	c   crossing
	seq int32
}

func (c crossing) publisher(on wire, opts ...wrapper.Option) *ticker {
	pub, err := wrapper.NewPublisher[Tick](c.node, "ticks", slices.Concat(on, opts)...)
	require.NoError(c, err)
	return &ticker{Publisher: pub, c: c}
}

func (t *ticker) waitFor(subscribers int) *ticker {
	require.NoError(t.c, t.WaitForSubscribers(t.c.ctx(), subscribers))
	return t
}

func (t *ticker) tick(count int) {
	for range count {
		t.seq++
		require.NoError(t.c, t.PubMsg(Tick{Seq: t.seq}))
	}
}

type listener struct {
	*wrapper.Subscriber[Tick]
	c    crossing
	mu   sync.Mutex
	seqs []int32
}

func (c crossing) listen(on wire, opts ...wrapper.Option) *listener {
	l := &listener{c: c}
	var err error
	l.Subscriber, err = wrapper.NewSubscriber(c.node, "ticks", func(t Tick) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.seqs = append(l.seqs, t.Seq)
	}, slices.Concat(on, opts)...)
	require.NoError(c, err)
	return l
}

// expect waits for tick last, and checks that what came is the ticks from first to last.
func (l *listener) expect(first, last int32) {
	l.c.Helper()
	var got []int32
	l.c.await(fmt.Sprint("tick ", last), func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		got = l.seqs
		return slices.Contains(got[max(len(got)-100, 0):], last)
	})
	for i, seq := range got {
		if seq != first+int32(i) {
			l.c.Fatalf("message %d is tick %d, after %v", i, seq, got[max(i-5, 0):i])
		}
	}
}

func TestBridgeRelaysABurstOnceAndInOrder(t *testing.T) {
	const burst = 30_000
	bothWays(t, func(c crossing) {
		near, far := c.listen(c.from), c.listen(c.to)
		c.startBridge(true)
		pub := c.publisher(c.from).waitFor(2)
		pub.tick(burst)
		far.expect(1, burst)

		// An echo of the burst would come before this answer from the other side.
		back := c.publisher(c.to).waitFor(2)
		back.seq = burst
		back.tick(10)
		near.expect(1, burst+10)
		far.expect(1, burst+10)
	})
}

func TestBridgeRelaysAOneShotPublisher(t *testing.T) {
	bothWays(t, func(c crossing) {
		b, far := c.bridge(), c.listen(c.to)
		for i := range int32(10) {
			pub := c.publisher(c.from)
			pub.seq = 3 * i
			pub.tick(3)
			pub.Stop()
			far.expect(1, pub.seq)
		}
		c.await("the counts", func() bool { return b.Stats().ToNative+b.Stats().ToLegacy == 30 })
		assert.Zero(c, b.Stats().Failed)
		assert.Zero(c, far.Stats().Mismatches, "a bridged topic is no wire mismatch")
	})
}

func TestBridgeKeepsDurability(t *testing.T) {
	for name, bridgeFirst := range map[string]bool{"bridge first": true, "publisher first": false} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(c crossing) {
				early, oldest := c.listen(c.to, wrapper.WithDurability()), int32(4)
				if bridgeFirst {
					c.bridge()
					oldest = 1
				}
				pub := c.publisher(c.from, wrapper.WithDurability(), wrapper.WithDepth(5))
				pub.tick(8)
				if !bridgeFirst {
					c.bridge()
				}
				early.expect(oldest, 8)

				late, volatile := c.listen(c.to, wrapper.WithDurability()), c.listen(c.to)
				late.expect(4, 8)
				pub.tick(1)
				late.expect(4, 9)
				volatile.expect(9, 9)
			})
		})
	}
}

func TestBridgeGetsAForeignPublishersHistory(t *testing.T) {
	c := newCrossing(t, nativeWire, legacyWire)
	latch := testenv.BuildCyclone(t, "testdata/latch.c", "testdata/tick.idl")
	b, early := c.bridge(), c.listen(c.to)
	c.bus.WithEnv(testenv.CycloneOnLoopback).Exec(latch, fmt.Sprint(c.bus.Domain))
	early.expect(1, 3)
	c.listen(c.to, wrapper.WithDurability()).expect(1, 3)
	b.Stop()
	assert.EqualValues(t, 3, b.Stats().ToLegacy)
}

func TestHistoryOutlivesABridge(t *testing.T) {
	bothWays(t, func(c crossing) {
		leader, survivor := c.bridge(), c.bridge()
		c.publisher(c.from, wrapper.WithDurability(), wrapper.WithDepth(2)).tick(3)
		leader.Stop()
		c.await("the history", func() bool { return survivor.Stats().ToNative+survivor.Stats().ToLegacy == 2 })
		c.listen(c.to, wrapper.WithDurability()).expect(2, 3)
	})
}

func TestNextBridgeDeliversTheDurableStateThatWasMissed(t *testing.T) {
	bothWays(t, func(c crossing) {
		leader, far := c.bridge(), c.listen(c.to, wrapper.WithDurability())
		pub := c.publisher(c.from, wrapper.WithDurability(), wrapper.WithDepth(1))
		pub.tick(1)
		far.expect(1, 1)
		leader.Stop()
		pub.tick(1)
		c.bridge()
		far.expect(1, 2)
	})
}

func TestBridgeKeepsNoHistoryOfAVolatilePublisher(t *testing.T) {
	c := newCrossing(t, nativeWire, legacyWire)
	c.bridge()
	early, pub := c.listen(c.to), c.publisher(c.from)
	pub.tick(3)
	early.expect(1, 3)
	late := c.listen(c.to, wrapper.WithDurability())
	pub.tick(1)
	late.expect(4, 4)
}

func TestBridgeFollowsWeakerPublishers(t *testing.T) {
	c := newCrossing(t, nativeWire, legacyWire)
	far := c.listen(c.to)
	c.publisher(c.from, wrapper.WithDurability()).tick(2)
	c.bridge()
	far.expect(1, 2)
	for i, weaker := range []wrapper.Option{wrapper.WithDepth(10), wrapper.WithReliability(false)} {
		pub := c.publisher(c.from, weaker).waitFor(1)
		pub.seq = 2 + int32(i)
		pub.tick(1)
		far.expect(1, pub.seq)
	}
}

func TestBridgePassesKeepAllBack(t *testing.T) {
	bothWays(t, func(c crossing) {
		c.bridge(adapters.WithLegacyOptions(wrapper.WithBacklog(1<<20)), adapters.WithNativeOptions(wrapper.WithBacklog(1<<20)))
		far := c.listen(c.to, wrapper.WithKeepAll(), wrapper.WithBacklog(1<<20))
		pub := c.publisher(c.from, wrapper.WithKeepAll())

		far.mu.Lock() // blocks the handler
		var err error
		for text := strings.Repeat("x", 64<<10); err == nil && pub.seq < 2000; {
			if err = pub.PubMsg(Tick{pub.seq + 1, text}); err == nil {
				pub.seq++
			}
		}
		far.mu.Unlock()
		require.ErrorIs(c, err, wrapper.Timeout)
		far.expect(1, pub.seq)
	})
}

func TestSurvivingBridgeTakesOver(t *testing.T) {
	bothWays(t, func(c crossing) {
		leader := c.startBridge(true)
		second, third := c.bridge(), c.bridge()
		far, pub := c.listen(c.to), c.publisher(c.from).waitFor(1)
		pub.tick(100)
		far.expect(1, 100)
		assert.False(c, second.Active())

		leader.Finish()
		c.await("the second bridge", second.Active)
		pub.tick(100)
		far.expect(1, 200)
		assert.Zero(c, third.Stats())

		second.Stop()
		c.await("the third bridge", third.Active)
		pub.tick(100)
		far.expect(1, 300)
	})
}

func TestBridgeTakesOverFromAKilledOne(t *testing.T) {
	c := newCrossing(t, legacyWire, nativeWire)
	leader := c.startBridge(true)
	survivor := c.bridge()
	leader.Kill()
	c.await("the survivor", survivor.Active)
	far := c.listen(c.to)
	c.publisher(c.from).tick(10)
	far.expect(1, 10)
}

func TestBridgesThatStartTogetherElectOne(t *testing.T) {
	c := newCrossing(t, legacyWire, nativeWire)
	bridges := make([]*adapters.Bridge, 4)
	var starting sync.WaitGroup
	for i := range bridges {
		starting.Go(func() { bridges[i] = c.bridge() })
	}
	starting.Wait()
	far := c.listen(c.to)
	c.publisher(c.from).tick(100)
	far.expect(1, 100)
	assert.Len(t, slices.DeleteFunc(bridges, func(b *adapters.Bridge) bool { return !b.Active() }), 1)
}

func TestBridgesToOtherNamesAndPartitionsAreNoRivals(t *testing.T) {
	c := newCrossing(t, legacyWire, nativeWire)
	c.bridge()
	c.bridge(adapters.WithNativeName("tocks"))
	c.bridge(adapters.WithNativeOptions(wrapper.WithPartition("lab")))
	plain, lab := c.listen(c.to), c.listen(c.to, wrapper.WithPartition("lab"))
	tocks, err := wrapper.NewSubscriber(c.node, "tocks", func(Tick) {})
	require.NoError(t, err)
	c.publisher(c.from).tick(5)
	plain.expect(1, 5)
	lab.expect(1, 5)
	c.await("the renamed topic", func() bool { return tocks.Stats().Received == 5 })
}

func TestBridgeCarriesARunTimeType(t *testing.T) {
	bothWays(t, func(c crossing) {
		typ, err := dynamic.TypeOf[Tick]()
		require.NoError(c, err)
		b, err := adapters.BridgeTopic[dynamic.Message](c.node, "ticks", typ.Msgpack(),
			adapters.WithNativeOptions(wrapper.WithEncoding[dynamic.Message](typ)))
		require.NoError(c, err)
		defer b.Stop()
		far := c.listen(c.to)
		c.publisher(c.from).tick(5)
		far.expect(1, 5)
	})
}

func TestBridgeToROS2(t *testing.T) {
	if !testenv.Isolate(t, testenv.Multicast) {
		return
	}
	c := newCrossing(t, legacyWire, nativeWire)
	ros, err := wrapper.NewNode("bridge", wrapper.WithRos2(), wrapper.WithRos2Namespace("/robot"))
	require.NoError(t, err)
	defer ros.Close()
	named := wrapper.WithTypeName("clock_msgs::msg::dds_::Tick_")
	latched, err := wrapper.NewPublisher[Tick](ros, "/robot/ticks", named, wrapper.WithDurability())
	require.NoError(t, err)
	require.NoError(t, latched.PubMsg(Tick{Seq: 1}))
	heard, err := wrapper.NewSubscriber(ros, "/robot/ticks", func(Tick) {}, named)
	require.NoError(t, err)

	c.bridge(adapters.WithNativeNode(ros), adapters.WithNativeOptions(named))
	c.listen(legacyWire, wrapper.WithDurability()).expect(1, 1)
	c.publisher(legacyWire).tick(3)
	c.await("ROS 2 to hear", func() bool { return heard.Stats().Received == 3 })
}

func TestBridgeCountsWhatItCannotPassOn(t *testing.T) {
	c := newCrossing(t, legacyWire, nativeWire)
	b, far := c.bridge(adapters.WithNativeOptions(wrapper.WithMaxMessageSize(100))), c.listen(c.to)
	raw, err := wrapper.NewPublisher[string](c.node, "ticks", wrapper.WithCodec(adapters.Raw()))
	require.NoError(t, err)
	require.NoError(t, raw.PubMsg("\xc1"))
	pub := c.publisher(c.from)
	require.NoError(t, pub.PubMsg(Tick{Seq: 7, Text: strings.Repeat("x", 100)}))
	pub.tick(1)
	far.expect(1, 1)
	c.await("the counts", func() bool { return b.Stats() == adapters.BridgeStats{ToNative: 1, Failed: 2} })
}

func TestBridgeRefusesWhatCannotWork(t *testing.T) {
	c := newCrossing(t, nil, nil)
	msgpack := adapters.Msgpack()
	errOf := func(_ *adapters.Bridge, err error) error { return err }
	for cause, err := range map[string]error{
		"nil":       errOf(adapters.BridgeTopic[Tick](nil, "ticks", msgpack)),
		"given nil": errOf(adapters.BridgeTopic[Tick](c.node, "ticks", nil)),
		"empty":     errOf(adapters.BridgeTopic[Tick](c.node, "", msgpack)),
		"'.'":       errOf(adapters.BridgeTopic[Tick](c.node, "robot.ticks", msgpack)),
		"raw":       errOf(adapters.BridgeService[Tick, Tick](c.node, "ticks", adapters.Raw())),
		"Anything":  errOf(adapters.BridgeTopic[struct{ Anything any }](c.node, "ticks", msgpack)),
		"WithCodec": errOf(adapters.BridgeTopic[Tick](c.node, "ticks", msgpack, adapters.WithNativeOptions(legacyWire...))),
	} {
		assert.ErrorIs(t, err, wrapper.InvalidArgument, cause)
		assert.ErrorContains(t, err, cause)
	}
	graph, err := c.node.Graph(c.ctx())
	require.NoError(t, err)
	assert.Empty(t, graph.Endpoints)
}

func TestBridgeEnds(t *testing.T) {
	c := newCrossing(t, nil, nil)
	stopped, closed := c.bridge(), c.bridge()
	stopped.Stop()
	stopped.Stop()
	assert.NoError(t, stopped.Err())
	assert.False(t, stopped.Active())
	assert.NoError(t, closed.Err())

	c.node.Close()
	<-closed.Done()
	assert.ErrorIs(t, closed.Err(), wrapper.NotConnected)
}

func TestStoppedBridgeLeaksNothing(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	c := crossing{T: t, bus: testenv.NewBus(t)}
	c.node = c.newNode("test")
	defer c.node.Close()
	b, far := c.bridge(), c.listen(nativeWire)
	c.publisher(legacyWire).tick(1)
	far.expect(1, 1)
	b.Stop()
	graph, err := c.node.Graph(c.ctx())
	require.NoError(t, err)
	assert.Len(t, graph.Endpoints, 2, "the test's own")
}

func TestBridgeLogsToItsNode(t *testing.T) {
	t.Parallel()
	log, logger := testenv.NewLog(t)
	node, err := wrapper.NewNode("test", wrapper.WithPrivateBus(t.Name()), wrapper.WithLogger(logger))
	require.NoError(t, err)
	defer node.Close()
	b, err := adapters.BridgeTopic[Tick](node, "ticks", adapters.Msgpack(), adapters.WithNativeOptions(wrapper.WithMaxMessageSize(64)))
	require.NoError(t, err)
	defer b.Stop()
	pub, err := wrapper.NewPublisher[Tick](node, "ticks", legacyWire...)
	require.NoError(t, err)
	require.NoError(t, pub.PubMsg(Tick{Text: strings.Repeat("x", 100)}))
	log.Expect("a bridge cannot pass a message on")
}

func TestBridgeRelaysTheOwner(t *testing.T) {
	c := newCrossing(t, nativeWire, legacyWire)
	c.bridge()
	l := c.listen(c.to, wrapper.WithDurability())
	owner := c.publisher(c.from, wrapper.WithExclusiveOwnership(2), wrapper.WithDurability())
	owner.tick(2)
	l.expect(1, 2)

	standby := c.publisher(c.from, wrapper.WithExclusiveOwnership(1), wrapper.WithDurability()).waitFor(1)
	standby.tick(1)
	require.NoError(t, standby.Flush(c.ctx()))
	owner.tick(1)
	l.expect(1, 3)

	owner.Stop()
	standby.seq = owner.seq
	standby.tick(1)
	l.expect(1, 4)
}

func TestBridgePublishesWithTheGivenOwnership(t *testing.T) {
	c := newCrossing(t, legacyWire, nativeWire)
	c.bridge(adapters.WithNativeOptions(wrapper.WithExclusiveOwnership(1)))
	l := c.listen(c.to, wrapper.WithExclusiveOwnership(0))
	c.publisher(c.from).waitFor(1).tick(3)
	l.expect(1, 3)
}
