package receivequeue

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/testenv/property"
)

// The model keeps the newest Depth messages of each topic, and of the rest the newest that fit.
func TestBacklogKeepsDepthPlusWhatFits(t *testing.T) {
	type message struct{ topicIndex, serial, size int }
	property.Check(t, func(t *rapid.T) {
		depth, limit := rapid.IntRange(1, 4).Draw(t, "depth"), rapid.IntRange(0, 2000).Draw(t, "backlog")
		d := newStalledDispatcher()
		c := newConsumer(d, depth, limit)
		var handled []int
		c.Handle = func(_ string, data []byte) { handled = append(handled, int(data[0])) }
		queues := []*topicQueue{c.newTopicQueue("a"), c.newTopicQueue("b"), c.newTopicQueue("c")}

		var model []message
		isUnprotected := func(i int) bool {
			newer := slices.DeleteFunc(slices.Clone(model[i+1:]), func(m message) bool { return m.topicIndex != model[i].topicIndex })
			return len(newer) >= depth
		}
		count := rapid.IntRange(1, 60).Draw(t, "count")
		for serial := range count {
			m := message{rapid.IntRange(0, 2).Draw(t, "topic"), serial, rapid.IntRange(1, 300).Draw(t, "size")}
			data := make([]byte, m.size)
			data[0] = byte(serial)
			e := d.push(queues[m.topicIndex], monotime.Now())
			d.copyData(e, data)
			d.countPushed(e)
			model = append(model, m)
		}
		var expected []int
		room := limit
		for i, m := range slices.Backward(model) {
			if isUnprotected(i) {
				if room -= m.size + MessageOverhead; room < 0 {
					continue
				}
			}
			expected = slices.Insert(expected, 0, m.serial)
		}

		runQueue(d)
		require.True(t, slices.IsSorted(handled))
		require.Equal(t, count, len(handled)+getDroppedCount(c))
		require.Zero(t, c.GetBacklogBytes())
		keptCost := 0
		for i, m := range model {
			if !isUnprotected(i) {
				require.Contains(t, handled, m.serial, "one of the newest Depth")
			} else if slices.Contains(handled, m.serial) {
				keptCost += m.size + MessageOverhead
			}
		}
		require.LessOrEqual(t, keptCost, limit)
		// A message that passes Depth late may outlast a newer one that was dropped before then.
		if !slices.ContainsFunc(model, func(m message) bool { return m.topicIndex != model[0].topicIndex }) {
			require.Equal(t, expected, handled)
		}
	})
}

// newBlockedConsumer returns a consumer whose handler takes nothing, and a way to give it a new topic.
func newBlockedConsumer() (c *Consumer, addTopic func(messageCount, size int) *topicQueue) {
	d, payload := newStalledDispatcher(), make([]byte, 100<<20)
	c = newConsumer(d, qos.DefaultDepth, qos.DefaultBacklog)
	return c, func(messageCount, size int) *topicQueue {
		q := c.newTopicQueue("topic")
		for range messageCount {
			e := d.push(q, monotime.Now())
			e.data = payload[:size]
			d.countPushed(e)
		}
		return q
	}
}

func TestNewTopicsAreBoundedAndDropTheOldest(t *testing.T) {
	for _, size := range []int{0, 32 << 10} {
		c, addTopic := newBlockedConsumer()
		var queues []*topicQueue
		for range 3 * qos.DefaultBacklog / (size + 400) {
			queues = append(queues, addTopic(1, size))
		}
		require.InEpsilon(t, qos.DefaultBacklog, c.backlog.protectedCost, 0.13)
		require.Equal(t, len(queues), getDroppedCount(c)+c.dispatcher.queue.Len())
		require.False(t, slices.ContainsFunc(queues[getDroppedCount(c)+1:], (*topicQueue).isEmpty), "the newest remain")
	}
}

func TestLastMessageOfATopicOutlastsSupersededOnes(t *testing.T) {
	c, addTopic := newBlockedConsumer()
	queues := []*topicQueue{addTopic(1, 10)}
	for range 20 {
		queues = append(queues, addTopic(qos.DefaultDepth, 1<<20))
	}
	require.Positive(t, getDroppedCount(c))
	require.False(t, slices.ContainsFunc(queues, (*topicQueue).isEmpty))
}

func TestOneTopicKeepsDepthMessagesOfAnySize(t *testing.T) {
	c, addTopic := newBlockedConsumer()
	addTopic(qos.DefaultDepth, 100<<20)
	addTopic(1, 10)
	addTopic(1, 100<<20)
	require.Zero(t, getDroppedCount(c))
}
