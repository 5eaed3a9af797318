package receivequeue

import (
	"strings"

	"github.com/ddsbus/ddsbus/internal/collection"
)

// subscriptions are a consumer's topics on the legacy wire.
type subscriptions struct {
	topics    collection.PrefixIndex[subscription]
	queues    topicQueueSet[string]
	lastQueue *topicQueue
}

type subscription struct {
	topic     string
	isSubtree bool
}

// Subscribe has the consumer take the frames of topic or, for a subtree, of every topic that starts with it.
func (c *Consumer) Subscribe(topic string, isSubtree bool) {
	c.dispatcher.mu.Lock()
	defer c.dispatcher.mu.Unlock()
	c.topics.Add(topic, subscription{topic, isSubtree})
}

// Unsubscribe undoes Subscribe, and discards the messages that were queued for that subscription alone.
func (c *Consumer) Unsubscribe(topic string, isSubtree bool) {
	c.dispatcher.mu.Lock()
	defer c.dispatcher.mu.Unlock()
	c.topics.Remove(topic, subscription{topic, isSubtree})
	for name, q := range c.queues.byKey {
		if strings.HasPrefix(name, topic) && !c.covers(name) {
			q.isClosed.Store(true)
			q.successor = nil // or closed queues would form an unbounded chain
			delete(c.queues.byKey, name)
		}
	}
	c.lastQueue = nil
}

// IsSubscribed reports whether a subscription covers topic.
func (c *Consumer) IsSubscribed(topic string) bool {
	c.dispatcher.mu.Lock()
	defer c.dispatcher.mu.Unlock()
	return c.covers(topic)
}

func (s *subscriptions) covers(topic string) bool {
	for candidate := range s.topics.Related(topic, false) {
		if candidate.isSubtree || candidate.topic == topic {
			return true
		}
	}
	return false
}

// findQueue returns a topic's queue, or nil if it is not subscribed or, without mayAdd, has none yet.
// It first predicts that topics come in the same order as before.
func (c *Consumer) findQueue(topic []byte, mayAdd bool) *topicQueue {
	if c.lastQueue != nil {
		if next := c.lastQueue.successor; next != nil && next.topic == string(topic) && !next.isClosed.Load() {
			c.lastQueue = next
			return next
		}
	}
	next := c.queues.byKey[string(topic)]
	if next == nil {
		name := string(topic)
		if !mayAdd || !c.covers(name) {
			return nil
		}
		next = c.queues.add(name, c.newTopicQueue(name))
	}
	if c.lastQueue != nil {
		c.lastQueue.successor = next
	}
	c.lastQueue = next
	return next
}
