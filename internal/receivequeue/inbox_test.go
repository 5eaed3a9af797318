package receivequeue

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/testenv/property"
	"github.com/ddsbus/ddsbus/internal/wire"
)

func TestBatchesChangeNothingThatAHandlerSees(t *testing.T) {
	batchedCost := 0
	property.Check(t, func(t *rapid.T) {
		messages := make([]message, rapid.IntRange(1, 300).Draw(t, "count"))
		for serial := range messages {
			messages[serial] = message{
				endpoint: rapid.SampledFrom([]uint32{1, 1, 1, 1, 1, 2, 3}).Draw(t, "endpoint"),
				topic:    rapid.SampledFrom([]string{"a", "a", "b", "unsubscribed"}).Draw(t, "topic"),
				payload:  fmt.Sprint(serial, strings.Repeat(".", rapid.SampledFrom([]int{0, 1, 20, 130, 500}).Draw(t, "padding"))),
			}
		}
		packets := formatPackets(rapid.SampledFrom([]wire.PacketKind{wire.PacketMessages, wire.PacketLossless}).Draw(t, "kind"), 400, messages...)
		depth, backlog := rapid.IntRange(1, 4).Draw(t, "depth"), rapid.IntRange(16<<10, 32<<10).Draw(t, "backlog")
		with, without, keepsMessages := newTestInbox(t, depth, backlog), newTestInbox(t, depth, backlog), rapid.Bool().Draw(t, "keeps")
		for endpoint, m := range without.members {
			m.config.MaxSize = wire.MaxPacketSize - 1
			m.config.KeepsMessages, with.members[endpoint].config.KeepsMessages = keepsMessages, keepsMessages
		}
		with.receive(t, packets)
		without.receive(t, packets)
		batchedCost += with.members[1].backlog.batchedCost
		require.Zero(t, without.members[1].backlog.batchedCost)
		runQueue(with.dispatcher)
		runQueue(without.dispatcher)

		require.Equal(t, without.handled, with.handled)
		require.EqualValues(t, len(messages), with.getOnlyStream().count)
		for endpoint, m := range with.members {
			require.Equal(t, getDroppedCount(without.members[endpoint].Consumer), getDroppedCount(m.Consumer))
			require.Zero(t, m.backlog.getTotal())
		}
	})
	require.Positive(t, batchedCost)
}

func TestFullBacklogDropsTheOldestOfABatch(t *testing.T) {
	const size, depth, backlog = 36, 3, 20_000
	messages := make([]message, 1000)
	for serial := range messages {
		messages[serial] = message{1, "a", fmt.Sprintf("%0*d", size, serial)}
	}
	in := newTestInbox(t, depth, backlog)
	in.receive(t, formatPackets(wire.PacketMessages, 1000, messages...))
	runQueue(in.dispatcher)
	require.Equal(t, messages[len(messages)-depth-backlog/(size+MessageOverhead):], in.handled)
}

func TestWhateverPacketsAreShedTheRestArrivesWhole(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var sent []message
		for serial, size := range rapid.SliceOfN(rapid.IntRange(0, 300), 1, 30).Draw(t, "sizes") {
			sent = append(sent, message{1, "a", strings.Repeat(fmt.Sprintf("%02d", serial), size)})
		}
		packets, in := formatPackets(wire.PacketMessages, 200, sent...), newTestInbox(t, 1, qos.DefaultBacklog)
		from := rapid.IntRange(0, len(packets)).Draw(t, "from")
		to := rapid.IntRange(from, len(packets)).Draw(t, "to")
		in.receive(t, slices.Delete(packets, from, to))
		runQueue(in.dispatcher)
		if require.Subset(t, sent, in.handled); from == to {
			require.Equal(t, sent, in.handled)
		}
	})
}

func TestFragmentCannotClaimMuchMoreThanItBrings(t *testing.T) {
	var r reassemblyBuffer
	require.Nil(t, r.add(wire.Fragment{Serial: 1, Total: qos.DefaultMaxSize}, nil, []byte("abcd")))
	require.LessOrEqual(t, cap(r.bytes), 4*maxReservationFactor)
}

func FuzzPacket(f *testing.F) {
	var samples [][]byte
	for _, packet := range formatPackets(wire.PacketMessages, 200, message{1, "a", ""}, message{1, "a", "0123456789"}, message{1, "a", strings.Repeat("x", 500)}) {
		sample := append(packet.AppendHeader(nil), packet.Body...)
		wire.SealPacket(sample)
		if samples = append(samples, sample); len(samples) > 1 {
			f.Add(samples[len(samples)-2], sample)
		}
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		in := newTestInbox(t, 1, qos.DefaultBacklog)
		for index, sample := range [][]byte{first, second} {
			if packet, err := wire.ParsePacket(sample); err == nil {
				_ = in.table.DeliverPacket(in.sender.Peer, packet, int64(index+1))
			}
		}
		runQueue(in.dispatcher)
		size := 0
		for _, m := range in.handled {
			size += len(m.payload)
		}
		require.LessOrEqual(t, size, len(first)+len(second))
	})
}

func listTopics(prefix string, count int) []string {
	topics := make([]string, count)
	for i := range topics {
		topics[i] = fmt.Sprint(prefix, i)
	}
	return topics
}

func TestUnsubscribingDiscardsQueuedMessagesOfManyTopics(t *testing.T) {
	in := newTestInbox(t, 1, qos.DefaultBacklog)
	in.members[1].Subscribe("many/", true)
	in.send(t, listTopics("many/", 2*minPrunedCount)...)
	in.members[1].Unsubscribe("many/", true)
	runQueue(in.dispatcher)
	require.Empty(t, in.handled)
}

func TestUnsubscribingDiscardsTheRestOfARunAmongManyTopics(t *testing.T) {
	in, handledCount := newTestInbox(t, 1, qos.DefaultBacklog), 0
	c := in.members[1]
	c.Subscribe("many/", true)
	c.Handle = func(string, []byte) {
		if handledCount++; handledCount == 1 {
			in.send(t, listTopics("many/more", 2*minPrunedCount)...)
			c.Unsubscribe("many/", true)
		}
	}
	in.send(t, "many/x", "many/y", "many/x", "many/y", "many/z")
	runQueue(in.dispatcher)
	require.Equal(t, 1, handledCount)
}

func TestEndedSubscriptionsAreForgotten(t *testing.T) {
	in := newTestInbox(t, 1, qos.DefaultBacklog)
	c := in.members[1]
	in.send(t, "a")
	for _, topic := range listTopics("brief", 100) {
		c.Subscribe(topic, false)
		in.send(t, topic)
		runQueue(in.dispatcher)
		c.Unsubscribe(topic, false)
	}
	chainLength := 0
	for q := c.queues.byKey["a"]; q != nil && chainLength < 100; q = q.successor {
		chainLength++
	}
	require.LessOrEqual(t, chainLength, 2)
}

func TestLongTopicsTakeNoMemoryBeyondTheBacklog(t *testing.T) {
	in := newTestInbox(t, 1, qos.DefaultBacklog)
	in.members[1].Subscribe("long/", true)
	in.send(t, slices.Repeat(listTopics("long/"+strings.Repeat("x", 1000), 2), 500)...)
	keptBytes := 0
	for i := range in.dispatcher.queue.Len() {
		keptBytes += len(in.dispatcher.queue.At(i).data)
	}
	require.Less(t, keptBytes, 2*in.members[1].backlog.getTotal())
}
