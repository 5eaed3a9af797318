package receivequeue

import (
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/qos"
)

// An Owner is the endpoint that a Consumer belongs to.
type Owner interface {
	problem.Reporter
	// OnArrival is called, under the dispatcher's lock, when messages for it arrive.
	OnArrival()
	// OnMismatchedSample is called, under that lock, for a sample of a mismatched writer.
	OnMismatchedSample()
	// OnPanic is called on the stack of a callback that has panicked.
	OnPanic(topic string, value any)
}

// A Config has the settings of a Consumer.
type Config struct {
	Owner     Owner
	IsStopped *atomic.Bool
	QoS       qos.QoS
	// MaxQueued bounds the backlog in messages too, unless it is 0.
	MaxQueued int
	MaxSize   int
	// KeepsMessages says that the handler keeps the bytes it is given. Otherwise it only borrows them.
	KeepsMessages bool
	// IsInline runs callbacks on Cyclone's receive thread.
	IsInline bool
}

// A Consumer is one connected endpoint's share of a Dispatcher: its backlog and its callbacks.
type Consumer struct {
	// Handle takes a subscriber's messages. It is set before the first can arrive.
	Handle func(topic string, data []byte)

	config       Config
	dispatcher   *Dispatcher
	createdAt    time.Time
	takesBatch   bool // several of its messages may be taken from the queue at once
	isInline     atomic.Bool
	activeCount  atomic.Int64 // callbacks running or due, plus one until it is closed
	started      chan struct{}
	idle         chan struct{}
	receiveBatch *ReceiveBatch // nil unless it has a batch handler

	// The dispatcher's lock guards these.
	backlog backlog
	tasks   topicQueue // of callbacks that are not counted
	calls   *topicQueue
	subscriptions
}

// NewConsumer returns a consumer whose callbacks wait for Start.
func (d *Dispatcher) NewConsumer(config Config) *Consumer {
	c := &Consumer{
		config: config, dispatcher: d, createdAt: time.Now(),
		takesBatch: config.QoS.Backlog >= minBatchedBacklog && config.MaxQueued == 0,
		started:    make(chan struct{}), idle: make(chan struct{}),
		backlog: backlog{maxCost: config.QoS.Backlog, maxCount: config.MaxQueued},
	}
	c.activeCount.Store(1)
	c.tasks.consumer = c
	d.mu.Lock()
	defer d.mu.Unlock()
	d.consumerCount++
	return c
}

// Start lets the callbacks run.
func (c *Consumer) Start() {
	close(c.started)
	c.isInline.Store(c.config.IsInline)
}

// Started returns a channel that Start closes.
func (c *Consumer) Started() <-chan struct{} { return c.started }

// Close discards what a stopped consumer has not handled, but for completions.
func (c *Consumer) Close() {
	c.Leave()
	d := c.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	d.consumerCount--
	d.queue.Sweep(func() bool { return true }, func(e *delivery) bool {
		isDiscarded := e.queue.consumer == c && !e.isCompletion
		if isDiscarded {
			d.discard(e)
		}
		return isDiscarded
	})
	d.releaseHolds()
	d.signal()
}

// Enter begins a callback, unless the consumer is already idle. If it returns true, Leave must follow.
func (c *Consumer) Enter() bool {
	for n := c.activeCount.Load(); n > 0; n = c.activeCount.Load() {
		if c.activeCount.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

// Leave ends a callback.
func (c *Consumer) Leave() {
	if c.activeCount.Add(-1) == 0 {
		close(c.idle)
	}
}

// Idle returns a channel that is closed once the consumer is closed and its last callback has returned.
func (c *Consumer) Idle() <-chan struct{} { return c.idle }

// A Task is a callback that runs in order with a consumer's messages.
type Task interface{ Run() }

type taskFunc func()

func (f taskFunc) Run() { f() }

// Post queues run, unless the consumer has stopped.
func (c *Consumer) Post(run func()) {
	d := c.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	if !c.config.IsStopped.Load() {
		d.push(&c.tasks, monotime.Now()).task = taskFunc(run)
		d.signal()
	}
}

// PostCompletion queues a task that runs even after Close, and that Enter has been called for. Within a
// call of a Service, isInService leaves it to be dispatched with the rest of the sample.
func (c *Consumer) PostCompletion(task Task, isInService bool) {
	d := c.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	arrivedAt := d.arrivedAt
	if !isInService {
		arrivedAt = monotime.Now()
		defer d.signal()
	}
	e := d.push(&c.tasks, arrivedAt)
	e.task, e.isCompletion = task, true
}

// Admit queues a request with that payload, unless the backlog is full. Only a Service calls it.
func (c *Consumer) Admit(request Task, payload []byte) (hasRoom bool) {
	d := c.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	if c.config.IsStopped.Load() {
		return true
	}
	if c.backlog.isOver() {
		return false
	}
	if c.calls == nil {
		c.calls = c.newTopicQueue("")
	}
	e := d.push(c.calls, d.arrivedAt)
	e.data, e.task, e.isLossless = payload, request, true
	d.countPushed(e)
	return true
}

// GetBacklogBytes returns what is held for the handler, with the overhead of each message, topic and key.
func (c *Consumer) GetBacklogBytes() int {
	c.dispatcher.mu.Lock()
	defer c.dispatcher.mu.Unlock()
	return c.backlog.getTotal() + c.backlog.protectedCost
}

func (c *Consumer) reportDrop(kind problem.Kind, topic string) {
	c.config.Owner.ReportDrop(kind, 1, topic, "")
}

func (c *Consumer) refuseTooLarge(topic string, size int) {
	c.config.Owner.ReportDrop(problem.TooLarge, 1, topic, qos.CheckSize(size, c.config.MaxSize).Error())
}
