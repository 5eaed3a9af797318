package receivequeue

import (
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/internal/collection"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A dispatcher takes this much from its queue at a time, for consumers whose backlogs are too large
// for that to matter.
const (
	maxRunMessages    = 128
	maxRunBytes       = 64 << 10
	minBatchedBacklog = 8 << 20
)

// A run is the deliveries that have been taken from the queue together.
type run struct {
	deliveries   []delivery
	messageCount int
	byteCount    int
	// fastUntil is the time until which the handler is not taken for blocked, as a shared message is decoded.
	fastUntil atomic.Int64

	// Only the goroutine that runs them uses these.
	startedCount int
	stopwatch    stopwatch
	current      *delivery
	currentQueue *topicQueue
	origin       Origin // computed on demand, once for all the messages of a delivery
	hasOrigin    bool
	wallTime     time.Time // read once for each run, because the clock may be set while the process runs
}

// startRun takes deliveries from the queue and runs them. It releases the lock meanwhile.
func (d *Dispatcher) startRun(isInline bool) {
	now, r := monotime.Now(), &d.run
	if d.queue.Len() > collection.LargeQueueSize/2 {
		d.peakAt = now
	}
	r.messageCount, r.byteCount, r.startedCount, r.stopwatch = 0, 0, 0, stopwatch{}
	for ; d.queue.Len() > 0 && r.messageCount < maxRunMessages && r.byteCount < maxRunBytes; d.queue.Pop() {
		e := d.queue.At(0)
		if e.isSurplus() {
			d.dropSurplus(e)
			continue
		}
		c := e.queue.consumer
		if len(r.deliveries) > 0 && !c.takesBatch || isInline && !c.isInline.Load() {
			break
		}
		r.stopwatch.timesAll = r.stopwatch.timesAll || c.backlog.getPressure() > c.backlog.maxCost/8 // a hold is near
		e.uncount()
		c.backlog.sweepAt, c.backlog.protectedSweepAt = 0, 0
		r.deliveries, r.byteCount = append(r.deliveries, *e), r.byteCount+len(e.data)
		if r.messageCount++; e.batch != nil {
			r.messageCount += len(e.batch.items) - 1
		}
	}
	d.flood.add(r.byteCount, now)
	if len(d.held) > 0 {
		d.releaseHolds()
	}
	d.isBusy = true
	d.finishRun()
}

func (d *Dispatcher) finishRun() {
	r := &d.run
	d.runUnlocked()
	if d.queue.Len() > 0 {
		d.speed.countRun(r, monotime.Now())
	}
	d.isBusy = false
	for i := range r.deliveries {
		d.releaseData(&r.deliveries[i])
	}
	clear(r.deliveries)
	r.deliveries, r.current, r.currentQueue, r.wallTime = r.deliveries[:0], nil, nil, time.Time{}
}

func (d *Dispatcher) runUnlocked() {
	d.mu.Unlock()
	defer d.mu.Lock()
	for r := &d.run; r.startedCount < len(r.deliveries); {
		r.runCallbacks(r.deliveries[r.startedCount].queue.consumer)
	}
}

// runCallbacks runs the next deliveries that belong to c, up to one that panics.
func (r *run) runCallbacks(c *Consumer) {
	<-c.started
	if c.Enter() {
		defer c.Leave()
	}
	defer func() {
		if value := recover(); value != nil {
			c.config.Owner.OnPanic(r.currentQueue.topic, value)
		}
	}()
	for r.startedCount < len(r.deliveries) && r.deliveries[r.startedCount].queue.consumer == c {
		e := &r.deliveries[r.startedCount]
		r.current, r.currentQueue, r.hasOrigin = e, e.queue, false
		if e.batch != nil {
			r.handleBatch(c, e.batch, e.data) // after a panic this continues with its next item
		}
		r.startedCount++
		switch {
		case e.batch != nil:
		case e.isCompletion:
			runCompletion(c, e.task)
		case c.config.IsStopped.Load(), e.task == nil && e.queue.isClosed.Load():
		case e.expiresAt != 0 && monotime.Now() > e.expiresAt:
			c.reportDrop(problem.Expired, e.queue.topic)
		case e.task != nil:
			e.task.Run()
		case e.view != nil:
			r.handleShared(c, e)
		default:
			r.handleMessage(c, e.queue, e.data)
		}
	}
}

func runCompletion(c *Consumer, task Task) {
	defer c.Leave()
	task.Run()
}

func (r *run) handleBatch(c *Consumer, b *batch, data []byte) {
	for isInBulk := c.receiveBatch != nil; isInBulk && b.startedCount < len(b.items); {
		isInBulk = c.receiveBatch.run(b, data, &r.stopwatch)
	}
	for _, m := range b.items[b.startedCount:] {
		if b.startedCount++; !c.config.IsStopped.Load() && !m.queue.isClosed.Load() {
			r.handleMessage(c, m.queue, data[m.start:m.end:m.end])
		}
	}
}

func (r *run) handleMessage(c *Consumer, q *topicQueue, data []byte) {
	r.currentQueue = q
	c.Handle(q.topic, data)
	r.stopwatch.stop()
}

// OnDecoded is called by Handle between decoding and the user's callback, which is then timed.
func (c *Consumer) OnDecoded() {
	if r := &c.dispatcher.run; r.current.view != nil {
		r.fastUntil.Store(int64(monotime.Now() + maxMeasurementAge))
	}
	if w := &c.dispatcher.run.stopwatch; c.takesBatch && (w.timesAll || w.timedCount == 0) {
		w.startedAt = monotime.Now()
	}
}

// GetNextTask returns the task, or nil, that follows the running one. Only that one may call it.
func (c *Consumer) GetNextTask() Task {
	if r := &c.dispatcher.run; r.startedCount < len(r.deliveries) {
		return r.deliveries[r.startedCount].task
	}
	return nil
}

// A TopicCache is a value that Handle keeps for a topic.
type TopicCache struct {
	Value   any
	Version uint64
}

// GetTopicCache returns the cache of the running message's topic. Only Handle may call it.
func (c *Consumer) GetTopicCache() *TopicCache { return &c.dispatcher.run.currentQueue.cache }

// GetInstanceState returns the state that comes with the running message. Only Handle may call it.
func (c *Consumer) GetInstanceState() InstanceState { return c.dispatcher.run.current.state }

// GetExpiry returns when the running message gets too old, or zero for never. Only Handle may call it.
func (c *Consumer) GetExpiry() monotime.Time { return c.dispatcher.run.current.expiresAt }

// An Origin says where and when a message came from.
type Origin struct {
	Publisher               wire.PublisherID
	SourceTime, ReceiveTime time.Time
	State                   InstanceState
}

// GetOrigin returns the origin of the running message. Only Handle may call it, and use the result.
func (c *Consumer) GetOrigin() *Origin {
	r := &c.dispatcher.run
	if !r.hasOrigin {
		r.computeOrigin()
	}
	return &r.origin
}

func (r *run) computeOrigin() {
	if r.wallTime.IsZero() {
		r.wallTime = time.Now()
	}
	e := r.current
	r.origin = Origin{e.stream.publisher, time.Unix(0, e.stamp), r.wallTime.Add(e.arrivedAt - monotime.FromTime(r.wallTime)), e.state}
	r.hasOrigin = true
}
