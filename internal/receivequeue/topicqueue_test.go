package receivequeue

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/testenv/property"
	"github.com/ddsbus/ddsbus/internal/wire"
)

func newDurableConsumer(depth int) *Consumer {
	c := newConsumer(newStalledDispatcher(), depth, 0)
	c.config.QoS.Durability = qos.TransientLocal
	return c
}

func pushFrom(publisherIndex int, q *topicQueue, data []byte) {
	d, from := q.consumer.dispatcher, &Stream{publisher: wire.PublisherID{1, byte(publisherIndex), byte(publisherIndex >> 8)}}
	e := d.pushMessage(q, from, 0, 0)
	e.data = data
	d.countPushed(e)
}

func TestDurableConsumerKeepsDepthMessagesOfEachPublisher(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		depth := rapid.IntRange(1, 3).Draw(t, "depth")
		c := newDurableConsumer(depth)
		q := c.newTopicQueue("a")
		var handled []byte
		c.Handle = func(_ string, data []byte) { handled = append(handled, data[0]) }

		for range 3 {
			publishers := rapid.SliceOfN(rapid.IntRange(0, 4), 0, 30).Draw(t, "publishers")
			for serial, publisherIndex := range publishers {
				pushFrom(publisherIndex, q, []byte{byte(serial)})
			}
			var expected []byte
			countByPublisher := map[int]int{}
			for serial, publisherIndex := range slices.Backward(publishers) {
				if countByPublisher[publisherIndex]++; countByPublisher[publisherIndex] <= depth {
					expected = slices.Insert(expected, 0, byte(serial))
				}
			}
			handled = nil
			runQueue(c.dispatcher)
			require.Equal(t, expected, handled)
			require.Zero(t, c.GetBacklogBytes())
			require.Nil(t, q.byPublisher)
		}
	})
}

func TestVolatileConsumerKeepsDepthMessagesOfAllPublishers(t *testing.T) {
	c := newConsumer(newStalledDispatcher(), 1, 0)
	var handled []byte
	c.Handle = func(_ string, data []byte) { handled = append(handled, data...) }
	q := c.newTopicQueue("a")
	for publisherIndex := range 3 {
		pushFrom(publisherIndex, q, []byte{byte(publisherIndex)})
	}
	runQueue(c.dispatcher)
	assert.Equal(t, []byte{2}, handled)
}

func TestMessagesOfNewDurablePublishersAreBounded(t *testing.T) {
	const size = 32 << 10
	c, data := newDurableConsumer(1), make([]byte, size)
	q := c.newTopicQueue("a")
	for publisherIndex := range 3 * qos.DefaultBacklog / size {
		pushFrom(publisherIndex, q, data)
	}
	assert.InEpsilon(t, qos.DefaultBacklog, c.GetBacklogBytes(), 0.13)
	assert.InDelta(t, c.dispatcher.queue.Len(), len(q.byPublisher), 1, "a subqueue ends with its last message")
}

func TestOneDurablePublisherNeedsNoSubqueue(t *testing.T) {
	q := newDurableConsumer(2).newTopicQueue("a")
	for range 5 {
		pushFrom(0, q, nil)
	}
	assert.Nil(t, q.byPublisher)
}

func TestUnpackedBatchesKeepEachDurablePublishersMessage(t *testing.T) {
	const publisherCount, messageCount = 3, 40
	in := newTestInbox(t, 1, 4000)
	c := in.members[1].Consumer
	c.config.QoS.Durability = qos.TransientLocal
	for publisherIndex := range publisherCount {
		var messages []message
		for serial := range messageCount {
			messages = append(messages, message{1, "a", fmt.Sprint(publisherIndex, serial)})
		}
		packets := formatPackets(wire.PacketMessages, wire.MaxPacketSize, messages...)
		packets[0].Stream, packets[0].Sender = uint32(1+publisherIndex), uint16(publisherIndex)
		in.receive(t, packets)
	}
	runQueue(in.dispatcher)
	assert.Positive(t, getDroppedCount(c))
	for publisherIndex := range publisherCount {
		assert.Contains(t, in.handled, message{1, "a", fmt.Sprint(publisherIndex, messageCount-1)})
	}
	assert.Zero(t, c.GetBacklogBytes())
}
