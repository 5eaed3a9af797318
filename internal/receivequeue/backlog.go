package receivequeue

import (
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/qos"
)

// MessageOverhead is what a queued message costs beyond its bytes.
const MessageOverhead = 64

// A backlog counts a consumer's queued messages. The newest Depth of each topic queue are protected:
// they are counted apart, and have a bound of their own.
type backlog struct {
	cost, count       int
	batchedCost       int // of batches, with their newest messages too
	maxCost, maxCount int
	// sweepAt is the cost at which the queue is next swept. Sweeps that drop little are spaced out.
	sweepAt int

	protectedCost    int
	protectedSweepAt int
	newestQueue      *topicQueue // of the last message queued
	largestQueue     *topicQueue // by protected cost; it may be stale once it shrinks
}

func (b *backlog) getTotal() int { return b.cost + b.batchedCost }

func (b *backlog) isOver() bool {
	return b.getTotal() > b.maxCost || b.maxCount > 0 && b.count > b.maxCount
}

// getPressure returns how full the backlog is, on the scale of maxCost.
func (b *backlog) getPressure() int { return max(b.getTotal(), b.getBoundedProtected()/2) }

// getMaxProtected returns the bound of getBoundedProtected.
func (b *backlog) getMaxProtected() int { return max(b.maxCost, qos.DefaultBacklog) }

// getBoundedProtected returns the protected cost outside the newest and the largest topic queue. These
// are exempt, so that one topic keeps Depth messages of any size, and the newest is never dropped.
func (b *backlog) getBoundedProtected() int {
	switch b.newestQueue {
	case nil:
		return 0
	case b.largestQueue:
		return b.protectedCost - b.newestQueue.protectedCost
	}
	return b.protectedCost - b.newestQueue.protectedCost - b.largestQueue.protectedCost
}

func (b *backlog) updateLargestQueue(q *topicQueue) {
	if b.largestQueue == nil || q.protectedCost > b.largestQueue.protectedCost {
		b.largestQueue = q
	}
}

// countPushed counts a message against its backlog. It may drop older ones, so e is then invalid.
func (d *Dispatcher) countPushed(e *delivery) {
	c, isLossless := e.queue.consumer, e.isLossless
	e.queue.add(e.cost())
	b := &c.backlog
	if !b.isOver() && b.getBoundedProtected() <= b.getMaxProtected() {
		return
	}
	if d.unpackBatches(c); isLossless {
		return
	}
	if b.isOver() && b.cost >= b.sweepAt {
		d.trim(c)
	}
	if b.getBoundedProtected() > b.getMaxProtected() && b.protectedCost >= b.protectedSweepAt {
		d.trimProtected(c)
	}
}

// uncount is called for a delivery that is leaving the queue.
func (e *delivery) uncount() {
	if e.batch != nil {
		e.queue.consumer.backlog.batchedCost -= e.batch.cost
	} else if e.queue.costs != nil {
		e.queue.remove(e.cost())
	}
}

// isSurplus reports whether e is to be dropped to make room.
func (e *delivery) isSurplus() bool {
	return e.queue.count > len(e.queue.costs) && !e.isLossless && e.queue.consumer.backlog.isOver()
}

func (d *Dispatcher) dropSurplus(e *delivery) {
	if c := e.queue.consumer; c.backlog.maxCost > 0 {
		c.reportDrop(problem.BacklogFull, e.queue.topic)
	} else {
		c.reportDrop(problem.DepthExceeded, e.queue.topic)
	}
	d.discard(e)
}

// trim drops the oldest messages of a consumer whose backlog is over its bound.
func (d *Dispatcher) trim(c *Consumer) {
	keptCount := d.queue.Sweep(c.backlog.isOver, func(e *delivery) bool {
		isDropped := e.queue.consumer == c && e.isSurplus()
		if isDropped {
			d.dropSurplus(e)
		}
		return isDropped
	})
	c.backlog.sweepAt = c.backlog.cost + keptCount*MessageOverhead
}

// trimProtected drops the oldest messages of a consumer whose protected messages are over their
// bound. The last message of a topic queue goes only after all others, and the exempt queues lose none.
// It frees an eighth of the bound, so that a sweep of the whole queue is rare.
func (d *Dispatcher) trimProtected(c *Consumer) {
	b := &c.backlog
	for i := range d.queue.Len() {
		if q := d.queue.At(i).queue; q.consumer == c {
			b.updateLargestQueue(q)
		}
	}
	target := b.getMaxProtected() - b.getMaxProtected()/8
	isOver := func() bool { return b.getBoundedProtected() > target }
	for _, keptCount := range []int{1, 0} {
		d.queue.Sweep(isOver, func(e *delivery) bool {
			if q := e.queue; q.consumer != c || q == b.newestQueue || q == b.largestQueue || q.count <= keptCount || e.isLossless {
				return false
			}
			c.reportDrop(problem.BacklogFull, e.queue.topic)
			d.discard(e)
			return true
		})
	}
	if b.protectedSweepAt = 0; isOver() { // with lossless messages
		b.protectedSweepAt = b.protectedCost + d.queue.Len()*MessageOverhead
	}
}
