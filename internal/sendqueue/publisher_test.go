package sendqueue

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ddsbus/ddsbus/internal/collection"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/peer/peertest"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/testenv/property"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A testBus is a durable legacy publisher, and the discovery cache that its subscribers appear in.
type testBus struct {
	*Publisher
	table *Table
	// betweenSteps is called between the steps of losing or finding a peer.
	betweenSteps func()
}

func newTestBus(durability qos.Durability) *testBus {
	b := &testBus{betweenSteps: func() {}}
	b.table = NewTable(discovery.NewCache(peertest.NewLocal(), b), nil)
	b.Publisher = b.table.NewOutbox(1).NewPublisher(newSender(), qos.QoS{Depth: 1, Durability: durability}, func(*discovery.Advert) bool { return true })
	b.AddTopic("topic")
	return b
}

func (b *testBus) OnPeerLost(p *peer.Peer) {
	b.betweenSteps()
	b.table.SuspendPeer(p)
	b.betweenSteps()
}

func (b *testBus) OnPeersForgotten() {
	b.betweenSteps()
	b.table.ForgetPeers()
}

func (b *testBus) OnPeerComplete(p *peer.Peer, isBack bool) {
	if b.betweenSteps(); isBack {
		b.table.ResumePeer(p)
	}
}

func (*testBus) OnPeerRemoved(*peer.Peer) {}
func (*testBus) OnPeerExited(*peer.Peer)  {}
func (*testBus) OnPauseEnded()            {}
func (*testBus) Announce()                {}

// An advertWriter passes a peer's adverts to the cache.
type advertWriter struct {
	peer.Writer
	bus  *testBus
	from *peer.Peer
}

func (w advertWriter) Write(data []byte, samples []cyclone.Sample) (int, error) {
	for _, s := range samples {
		if len(data) > 24 || w.bus.cache.ListAdverts(w.from.Prefix) != nil { // not the empty first write
			_ = w.bus.cache.ReceiveAdvert(w.from, data[s.Offset:][:s.Size])
			w.bus.betweenSteps()
		}
	}
	return len(samples), nil
}

// subscribe has a peer appear at an address, with a subscription to "topic".
func (b *testBus) subscribe(id int, address string) (_ receiverKey, unsubscribe func()) {
	guid, userData := cyclone.GUID{byte(id), byte(id >> 8)}, wire.NewUserData().With(wire.KeyAddresses, address)
	b.cache.Found(&cyclone.Entity{Kind: cyclone.KindParticipant, Handle: cyclone.Handle(id), GUID: guid, QoS: cyclone.QoS{UserData: string(userData)}})
	advertiser := discovery.NewAdvertiser(advertWriter{bus: b, from: b.cache.GetPeer(guid.Prefix())})
	return receiverKey{peer: guid.Prefix()},
		advertiser.Advertise(&discovery.Advert{Role: discovery.RoleSubscriber, Wire: discovery.LegacyWire, Topic: "topic", QoS: b.qos})
}

func (b *testBus) losePeer(id int) { b.cache.Lost(cyclone.KindParticipant, cyclone.Handle(id)) }

func (b *testBus) publish(t require.TestingT) {
	require.NoError(t, b.Publish(context.Background(), "topic", nil))
}

func (b *testBus) close() {
	b.outbox.Close()
	b.cache.Close()
}

// A subscriber's gap is its stream's total less what arrived. A peer is lost in several steps, and
// between any two a message may be sent, or another subscriber may come or go.
func TestEachMessageIsCountedOnceAcrossPartitions(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		b := newTestBus(rapid.SampledFrom([]qos.Durability{qos.Volatile, qos.TransientLocal}).Draw(t, "durability"))
		defer b.close()
		b.subscribe(1, "")
		b.publish(t)
		b.betweenSteps = func() {
			for range rapid.IntRange(0, 2).Draw(t, "messages") {
				if rapid.Bool().Draw(t, "other news") {
					b.generation, b.routes["topic"].generation = 0, 0
				}
				b.publish(t)
			}
		}
		for range rapid.IntRange(1, 3).Draw(t, "partitions") {
			b.losePeer(1)
			b.subscribe(1, "")
		}
		b.publish(t)
		sentCount, _ := b.TakeSentCounts()
		require.Equal(t, sentCount, b.routes["topic"].targets[0].stream.total)
	})
}

func TestFlushWaitsForTheOffsetOfAReturningSubscriber(t *testing.T) {
	b := newTestBus(qos.TransientLocal)
	defer b.close()
	b.subscribe(1, "")
	b.losePeer(1)
	b.publish(t)
	b.subscribe(1, "")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, b.outbox.Flush(ctx, b.sender), context.Canceled, "the subscriber lacks a durable message")
}

func TestOnlyTheLastRunOfACrashingSubscriberIsCountedFor(t *testing.T) {
	b := newTestBus(qos.TransientLocal)
	defer b.close()
	countTargets := func() int {
		b.publish(t)
		return len(b.routes["topic"].targets)
	}
	for id := 1; id <= 10; id++ {
		b.subscribe(id, "one host")
		b.losePeer(id)
		assert.Equal(t, 1, countTargets())
	}
	assert.Len(t, b.outbox.disconnected, 1)

	b.subscribe(20, "another host")
	b.subscribe(21, "another host")
	b.losePeer(20)
	b.losePeer(21)
	assert.Equal(t, 3, countTargets(), "those that ran side by side may both be back")
}

func TestPeerThatUnsubscribesDisplacesNoDisconnectedOne(t *testing.T) {
	b := newTestBus(qos.TransientLocal)
	defer b.close()
	visit := func(id int) (receiverKey, func()) {
		defer b.publish(t)
		return b.subscribe(id, fmt.Sprint("host", id))
	}
	for id := range collection.RecentLimit + 1 {
		visit(id + 1)
		b.losePeer(id + 1)
	}
	oldest := b.outbox.disconnected[receiverKey{peer: cyclone.Prefix{2}}]
	_, unsubscribe := visit(2 * collection.RecentLimit)
	unsubscribe()
	b.losePeer(2 * collection.RecentLimit)
	assert.Len(t, b.outbox.disconnected, collection.RecentLimit)
	key, _ := visit(2)
	assert.Same(t, oldest, b.outbox.streams[key])
}

func TestMessagesSurvivePackingAndFragmenting(t *testing.T) {
	type message struct {
		endpoint       uint32
		topic, payload string
	}
	generateBytes := func(maxRepeatCount int) *rapid.Generator[string] {
		return rapid.Custom(func(t *rapid.T) string {
			return strings.Repeat(string(rapid.SliceOfN(rapid.Byte(), 0, 3).Draw(t, "unit")), rapid.IntRange(0, maxRepeatCount).Draw(t, "repeats"))
		})
	}
	property.Check(t, func(t *rapid.T) {
		s, sender := NewTable(nil, nil).NewOutbox(1).newStream(9), newSender()
		s.batchSize = rapid.IntRange(200, 600).Draw(t, "batch size")
		var sent, received []message
		for range rapid.IntRange(1, 30).Draw(t, "count") {
			m := message{rapid.Uint32Range(1, 3).Draw(t, "endpoint"), generateBytes(100).Draw(t, "topic"), generateBytes(700).Draw(t, "payload")}
			headSize := min(len(m.payload), rapid.SampledFrom([]int{0, wire.CallHeaderSize}).Draw(t, "head size"))
			s.enqueue(&Message{Head: []byte(m.payload[:headSize]), Body: []byte(m.payload[headSize:]), Sender: sender, Endpoint: m.endpoint, topic: m.topic})
			sent = append(sent, m)
		}
		for i := range s.batches.Len() {
			b := *s.batches.At(i)
			s.prepareWrite(b)
			packet, err := wire.ParsePacket(b.bytes)
			require.NoError(t, err)
			for frames := wire.NewFrameReader(packet.Body); frames.Next(); {
				if frames.Flags&wire.FrameIsFragment == 0 || frames.Fragment.Offset == 0 {
					received = append(received, message{frames.Endpoint, string(frames.Topic), ""})
				} else {
					require.EqualValues(t, len(received), frames.Fragment.Serial)
					require.Len(t, received[len(received)-1].payload, int(frames.Fragment.Offset))
				}
				received[len(received)-1].payload += string(frames.Payload)
			}
		}
		require.Equal(t, sent, received)
		require.Equal(t, len(sent), s.queuedCount)
	})
}
