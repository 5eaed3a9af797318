package receivequeue

import (
	"slices"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/bufferpool"
	"github.com/ddsbus/ddsbus/internal/collection"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/shm"
	"github.com/ddsbus/ddsbus/internal/wakeup"
)

const (
	// Borrowed messages of up to maxSlabMessageSize share buffers of at least minSlabSize.
	maxSlabMessageSize = 8 << 10
	minSlabSize        = 16 << 10
	// maxLag is how long a message may wait before that is logged.
	maxLag = time.Second
)

// A Dispatcher is the queue of an endpoint or a group, and the goroutine that runs its callbacks.
type Dispatcher struct {
	mu            sync.Mutex
	queue         collection.Queue[delivery]
	consumerCount int
	arrivedAt     monotime.Time // of the latest sample
	slab          *bufferpool.Buffer
	arena         bufferpool.Arena

	hasGoroutine bool
	isParked     bool
	wake         chan struct{}
	spinner      wakeup.Spinner
	peakAt       monotime.Time // when the queue last needed a large ring
	shrinkTimer  *time.Timer

	isBusy bool // some goroutine is running run
	run    run

	isWatchingLag bool
	lagTimer      *time.Timer
	flood         floodGauge

	speed     handlerSpeed
	held      []*Stream
	holdTimer *time.Timer
}

// NewDispatcher returns a dispatcher, which has a goroutine only while it has work or consumers.
func NewDispatcher() *Dispatcher { return &Dispatcher{wake: make(chan struct{}, 1)} }

// A delivery is a queued message, a batch of messages, or a task.
type delivery struct {
	queue      *topicQueue
	data       []byte
	buffer     *bufferpool.Buffer // holds data, unless the handler may keep it
	view       *shm.View          // holds it instead
	task       Task               // runs in place of the handler
	batch      *batch             // says where in data its messages are
	stream     *Stream            // nil unless it is a message
	stamp      int64
	arrivedAt  monotime.Time
	expiresAt  monotime.Time
	isLossless bool
	state      InstanceState
	// isCompletion marks a task that runs even after Close. It already counts as active.
	isCompletion bool
}

func (e *delivery) cost() int { return len(e.data) + MessageOverhead }

// push queues a delivery, for the caller to fill.
func (d *Dispatcher) push(q *topicQueue, arrivedAt monotime.Time) *delivery {
	if d.queue.Len() == 0 && !d.isBusy {
		d.speed = handlerSpeed{intervalStart: arrivedAt}
	}
	e := d.queue.Push()
	e.queue, e.arrivedAt = q, arrivedAt
	return e
}

// pushMessage queues a message of the sample that from is delivering, for the caller to pass to countPushed.
func (d *Dispatcher) pushMessage(q *topicQueue, from *Stream, stamp int64, expiresAt monotime.Time) *delivery {
	e := d.push(q.selectQueue(from, from.isLossless), d.arrivedAt)
	e.isLossless, e.expiresAt, e.stream, e.stamp = from.isLossless, expiresAt, from, stamp
	return e
}

// copyData sets e's data to a copy of data.
func (d *Dispatcher) copyData(e *delivery, data []byte) {
	if e.queue.consumer.config.KeepsMessages {
		e.data = d.arena.Clone(data)
		return
	}
	if len(data) > maxSlabMessageSize {
		e.buffer = bufferpool.Get(len(data))
	} else {
		if d.slab == nil || len(d.slab.Bytes)+len(data) > cap(d.slab.Bytes) {
			d.slab = bufferpool.Get(max(minSlabSize, 8*len(data)))
		}
		e.buffer = d.slab
	}
	start := len(e.buffer.Bytes)
	e.buffer.Bytes = append(e.buffer.Bytes, data...)
	e.buffer.RefCount++
	e.data = slices.Clip(e.buffer.Bytes[start:])
}

func (d *Dispatcher) releaseData(e *delivery) {
	if e.batch != nil {
		e.batch.release()
	}
	if e.view != nil {
		e.view.Release()
	}
	if e.buffer == nil {
		return
	}
	if e.buffer.RefCount--; e.buffer.RefCount == 0 {
		if e.buffer == d.slab {
			d.slab = nil
		}
		e.buffer.Release()
	}
}

// discard is called for a delivery that leaves the queue without being run.
func (d *Dispatcher) discard(e *delivery) {
	e.uncount()
	d.releaseData(e)
}

// dispatch has what has been pushed run. It releases the lock while inline callbacks run.
func (d *Dispatcher) dispatch(isOnReceiveThread bool) {
	for isOnReceiveThread && !d.isBusy && d.queue.Len() > 0 && d.queue.At(0).queue.consumer.isInline.Load() {
		d.startRun(true)
	}
	if d.queue.Len() == 0 {
		return
	}
	if !d.isWatchingLag && (d.isBusy || d.queue.Len() > 1 || d.queue.At(0).batch != nil) {
		d.watchLag(d.arrivedAt)
	}
	d.signal()
}

// watchLag logs a delivery that has waited too long, and checks again for as long as any waits.
func (d *Dispatcher) watchLag(now monotime.Time) {
	var waiting *delivery
	if n := len(d.run.deliveries); n > 0 && d.run.messageCount > 1 {
		waiting = &d.run.deliveries[n-1]
	} else if d.queue.Len() > 0 {
		waiting = d.queue.At(0)
	}
	if d.isWatchingLag = waiting != nil; !d.isWatchingLag {
		return
	}
	delay, q := waiting.arrivedAt+maxLag-now, waiting.queue
	if delay <= 0 {
		if waiting.batch != nil {
			q = waiting.batch.items[0].queue
		}
		q.consumer.config.Owner.Report(problem.HandlerLag, q.topic, "")
		delay = problem.LogInterval
	}
	monotime.ResetTimer(&d.lagTimer, delay, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.watchLag(monotime.Now())
	})
}

func (d *Dispatcher) signal() {
	switch {
	case d.isParked:
		d.isParked = false
		wakeup.Signal(d.wake)
	case !d.hasGoroutine && d.queue.Len() > 0:
		d.hasGoroutine = true
		go d.serve(false)
	}
}

// serve is the dispatcher's goroutine. If a callback ends it with runtime.Goexit, as a failed test
// assertion does, another continues its run.
func (d *Dispatcher) serve(continuesRun bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	defer func() {
		if d.hasGoroutine {
			go d.serve(true)
		}
	}()
	if continuesRun {
		d.finishRun()
	}
	for d.consumerCount > 0 || d.queue.Len() > 0 {
		if d.queue.Len() > 0 && !d.isBusy {
			d.startRun(false)
		} else {
			d.park()
		}
	}
	d.hasGoroutine = false
	d.queue.Shrink()
}

func (d *Dispatcher) park() {
	// After more messages than this at once, the processor is better left to their sender.
	const maxCountBeforeSpin = 8
	if d.queue.IsLarge() && monotime.Now()-d.peakAt > time.Second {
		d.queue.Shrink()
	}
	isLarge := d.queue.IsLarge()
	if d.isParked = true; d.run.messageCount > maxCountBeforeSpin {
		d.spinner.Reset()
	}
	d.mu.Unlock()
	defer d.mu.Lock()
	start := d.spinner.Spin(d.wake)
	var shrink <-chan time.Time
	if isLarge && len(d.wake) == 0 {
		if d.shrinkTimer == nil {
			d.shrinkTimer = time.NewTimer(0)
		}
		d.shrinkTimer.Reset(2 * time.Second)
		shrink = d.shrinkTimer.C
	}
	select {
	case <-d.wake:
	case <-shrink:
	}
	d.spinner.RecordWait(start)
}
