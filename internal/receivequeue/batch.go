package receivequeue

import (
	"sync"

	"github.com/ddsbus/ddsbus/internal/bufferpool"
	"github.com/ddsbus/ddsbus/internal/collection"
	"github.com/ddsbus/ddsbus/internal/wire"
)

const (
	// A batch holds up to bufferpool.ArenaSize bytes, or minBatchCapacity messages the size of its first.
	// One message that a handler keeps may keep them all.
	minBatchCapacity = 16
	// A longer topic ends a batch, which would hold it without counting it.
	maxBatchedTopicSize = 2 * MessageOverhead
)

// A batch is consecutive messages of one packet for one consumer, which are copied, queued and taken as
// a single delivery. That saves most of what a small message costs. They are not counted in their
// topic queues, so batches are only for a backlog with room to spare, and are unpacked when it fills.
type batch struct {
	items        []batchItem
	cost         int
	startedCount int
}

// A batchItem is a message within its delivery's data.
type batchItem struct {
	queue      *topicQueue
	start, end int32
}

var batchPool = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) release() {
	clear(b.items)
	*b = batch{items: b.items[:0]}
	batchPool.Put(b)
}

func (c *Consumer) hasRoomForBatch() bool {
	return c.takesBatch && c.config.MaxSize >= wire.MaxPacketSize && c.backlog.getTotal() < c.backlog.maxCost/2
}

// pushBatch queues the current frame, which is for q, with the plain frames that follow it. It
// returns the queue of the last one, and how many followed.
func (d *Dispatcher) pushBatch(frames *wire.FrameReader, q *topicQueue, from *Stream, stamp int64) (_ *topicQueue, followingCount int) {
	c, b, end := q.consumer, batchPool.Get().(*batch), len(frames.Payload)
	data := frames.PeekFromPayload(max(end, min(max(bufferpool.ArenaSize, minBatchCapacity*end), wire.MaxPacketSize)))
	items, size := b.items, end
	items = append(items, batchItem{q, 0, int32(end)})
	for {
		topic, start, next := wire.ParsePlainFrame(data, end)
		if next == 0 {
			break
		}
		if topic != nil {
			// Adding a topic queue may prune those of the items so far, which are not yet counted anywhere.
			known := c.findQueue(topic, false)
			if known == nil || len(topic) > maxBatchedTopicSize {
				break
			}
			frames.Topic, q = topic, known
		}
		items = append(items, batchItem{q, int32(start), int32(next)})
		size, end = size+next-start, next
	}
	frames.Skip(end - len(frames.Payload))
	b.items, b.cost = items, size+len(items)*MessageOverhead
	e := d.push(&c.tasks, d.arrivedAt)
	e.batch, e.isLossless, e.stream, e.stamp = b, from.isLossless, from, stamp
	d.copyData(e, data[:end])
	c.backlog.batchedCost += b.cost
	return q, len(items) - 1
}

// unpackBatches turns a consumer's batches into messages that its topic queues count.
func (d *Dispatcher) unpackBatches(c *Consumer) {
	if c.backlog.batchedCost == 0 {
		return
	}
	// A topic queue counts its messages in order, so those that it has already are counted again.
	old := d.queue
	for i := range old.Len() {
		if e := old.At(i); e.queue.consumer == c {
			e.uncount()
		}
	}
	d.queue = collection.Queue[delivery]{}
	requeue := func(e delivery) {
		if e.queue.consumer == c && e.queue.costs != nil {
			if e.stream != nil { // it is a message, and its subqueue may have been removed
				e.queue = e.queue.root.selectQueue(e.stream, e.isLossless)
			}
			e.queue.add(e.cost())
		}
		*d.queue.Push() = e
	}
	for i := range old.Len() {
		e := old.At(i)
		if e.queue.consumer != c || e.batch == nil {
			requeue(*e)
			continue
		}
		for _, m := range e.batch.items {
			message := *e
			message.queue, message.data, message.batch = m.queue, e.data[m.start:m.end:m.end], nil
			requeue(message)
		}
		if e.buffer != nil {
			e.buffer.RefCount += len(e.batch.items)
		}
		d.releaseData(e)
	}
}
