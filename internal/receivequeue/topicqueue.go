package receivequeue

import (
	"maps"
	"sync/atomic"

	"github.com/ddsbus/ddsbus/internal/wire"
)

// topicQueueOverhead is what a topic queue with messages costs beyond its topic and its ring of costs.
const topicQueueOverhead = 256

// A topicQueue counts the messages of one topic, or one key, that a consumer has in its dispatcher's queue.
type topicQueue struct {
	consumer      *Consumer
	topic         string
	count         int
	costs         []int // of the newest messages, in a ring of Depth
	nextIndex     int
	protectedCost int          // of the newest messages, and of the queue itself unless it is empty
	isClosed      *atomic.Bool // the topic was unsubscribed
	successor     *topicQueue  // the one that got a message after it the last time
	cache         TopicCache   // only the running callback uses it

	// A topic's or key's messages are counted in its root queue, or in one of that queue's subqueues.
	root        *topicQueue
	lossless    *topicQueue
	publisher   wire.PublisherID                 // of its messages, if the consumer is durable
	byPublisher map[wire.PublisherID]*topicQueue // has no empty queue
}

func (c *Consumer) newTopicQueue(topic string) *topicQueue {
	q := &topicQueue{consumer: c, topic: topic, costs: make([]int, c.config.QoS.Depth), isClosed: new(atomic.Bool)}
	q.root = q
	return q
}

func (q *topicQueue) newSubqueue() *topicQueue {
	return &topicQueue{consumer: q.consumer, topic: q.topic, costs: make([]int, len(q.costs)), isClosed: q.isClosed, root: q}
}

// selectQueue returns the queue that is to count a message for the root queue q. The caller must add it at once.
//
// Lossless messages are counted apart, because a queue's messages must leave it oldest first and only the
// others can be dropped. A durable consumer counts each publisher apart, because the histories of all of them
// arrive together, and one must not displace another.
func (q *topicQueue) selectQueue(from *Stream, isLossless bool) *topicQueue {
	switch {
	case isLossless:
		if q.lossless == nil {
			q.lossless = q.newSubqueue()
		}
		return q.lossless
	case q.consumer.config.QoS.IsDurable():
		return q.selectPublisherQueue(from.publisher)
	}
	return q
}

// selectPublisherQueue allocates only while messages of several publishers are queued.
func (q *topicQueue) selectPublisherQueue(publisher wire.PublisherID) *topicQueue {
	if subqueue := q.byPublisher[publisher]; subqueue != nil {
		return subqueue
	}
	if q.count == 0 || q.publisher == publisher {
		q.publisher = publisher
		return q
	}
	if q.byPublisher == nil {
		q.byPublisher = map[wire.PublisherID]*topicQueue{}
	}
	subqueue := q.newSubqueue()
	subqueue.publisher, q.byPublisher[publisher] = publisher, subqueue
	return subqueue
}

// removeSubqueue removes an empty queue from byPublisher, if it is there.
func (q *topicQueue) removeSubqueue(subqueue *topicQueue) {
	if q.byPublisher[subqueue.publisher] != subqueue {
		return
	}
	if delete(q.byPublisher, subqueue.publisher); len(q.byPublisher) == 0 {
		q.byPublisher = nil // a map never shrinks
	}
}

func (q *topicQueue) isEmpty() bool {
	return q.count == 0 && (q.lossless == nil || q.lossless.count == 0) && len(q.byPublisher) == 0
}

func (q *topicQueue) addProtected(cost int) {
	q.protectedCost += cost
	q.consumer.backlog.protectedCost += cost
}

// add counts a new message, which may end the protection of an older one.
func (q *topicQueue) add(cost int) {
	b, change := &q.consumer.backlog, cost
	switch {
	case q.count >= len(q.costs):
		b.cost += q.costs[q.nextIndex]
		b.count++
		change -= q.costs[q.nextIndex]
	case q.count == 0:
		change += topicQueueOverhead + len(q.topic) + 8*len(q.costs)
	}
	q.addProtected(change)
	b.newestQueue = q
	b.updateLargestQueue(q)
	q.costs[q.nextIndex] = cost
	if q.nextIndex++; q.nextIndex == len(q.costs) {
		q.nextIndex = 0
	}
	q.count++
}

// remove uncounts the oldest message.
func (q *topicQueue) remove(cost int) {
	switch {
	case q.count > len(q.costs):
		q.consumer.backlog.cost -= cost
		q.consumer.backlog.count--
	case q.count == 1:
		q.addProtected(-q.protectedCost)
		q.root.removeSubqueue(q)
	default:
		q.addProtected(-cost)
	}
	q.count--
}

// minPrunedCount is the size from which a topicQueueSet forgets its empty queues.
const minPrunedCount = 4096

// A topicQueueSet holds the queues of an unbounded number of topics or keys. The zero value is empty.
type topicQueueSet[K comparable] struct {
	byKey   map[K]*topicQueue
	pruneAt int
}

func (s *topicQueueSet[K]) add(key K, q *topicQueue) *topicQueue {
	if s.byKey == nil {
		s.byKey = map[K]*topicQueue{}
	}
	if len(s.byKey) >= max(s.pruneAt, minPrunedCount) {
		// A queue with messages still to be handled must stay, so that unsubscribing finds it.
		d, isInRun := q.consumer.dispatcher, map[*topicQueue]bool{}
		d.unpackBatches(q.consumer)
		for i := range d.run.deliveries {
			e := &d.run.deliveries[i]
			if isInRun[e.queue.root] = true; e.batch != nil {
				for _, m := range e.batch.items {
					isInRun[m.queue] = true
				}
			}
		}
		maps.DeleteFunc(s.byKey, func(_ K, q *topicQueue) bool {
			q.successor = nil
			return q.isEmpty() && !isInRun[q]
		})
		s.pruneAt = 2 * len(s.byKey)
	}
	s.byKey[key] = q
	return q
}
