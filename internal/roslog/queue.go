package roslog

import (
	"fmt"
	"sync"

	"github.com/ddsbus/ddsbus/internal/collection"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/rcl"
)

const (
	// maxQueuedSize bounds a Queue, except that the newest message is always kept.
	maxQueuedSize = 8 << 20
	// messageOverhead is what a queued message costs beyond its text. Its other strings are shared.
	messageOverhead = 128
)

// A Queue passes messages to a publish function in order, on a goroutine that runs only while there are any.
// So logging never waits for the network, and whatever publish logs is queued too, and cannot recurse.
// Its methods are safe to call from any goroutine.
type Queue struct {
	publish func(rcl.Log) error
	drained chan struct{}

	mu           sync.Mutex
	messages     collection.Queue[rcl.Log]
	size         int
	droppedCount int // since the last notice
	isRunning    bool
	isClosed     bool
}

// NewQueue returns an empty queue.
func NewQueue(publish func(rcl.Log) error) *Queue {
	return &Queue{publish: publish, drained: make(chan struct{})}
}

// Push queues a message, and drops the oldest if the queue is full. After Close it does nothing.
func (q *Queue) Push(message rcl.Log) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.isClosed {
		return
	}
	*q.messages.Push() = message
	for q.size += len(message.Msg) + messageOverhead; q.size > maxQueuedSize && q.messages.Len() > 1; q.droppedCount++ {
		q.pop()
	}
	if !q.isRunning {
		q.isRunning = true
		go q.run()
	}
}

func (q *Queue) pop() rcl.Log {
	message := *q.messages.At(0)
	q.messages.Pop()
	q.size -= len(message.Msg) + messageOverhead
	return message
}

func (q *Queue) run() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.messages.Len() > 0 {
		message, droppedCount := q.pop(), q.droppedCount
		q.droppedCount = 0
		q.mu.Unlock()
		failedCount := q.publishAfterNotice(message, droppedCount)
		q.mu.Lock()
		q.droppedCount += failedCount
	}
	q.messages.Shrink()
	if q.isRunning = false; q.isClosed {
		close(q.drained)
	}
}

// publishAfterNotice reports droppedCount on /rosout itself, since logging it would add to a full queue.
// It returns the number of lost messages that are still to be reported.
func (q *Queue) publishAfterNotice(message rcl.Log, droppedCount int) (unreportedCount int) {
	if droppedCount > 0 {
		text := fmt.Sprintf("ddsbus: %d log messages were dropped before they reached /rosout", droppedCount)
		if q.publish(rcl.Log{Stamp: message.Stamp, Level: rcl.Log_WARN, Name: message.Name, Msg: text}) != nil {
			unreportedCount = droppedCount
		}
	}
	if q.publish(message) != nil {
		unreportedCount++
	}
	return unreportedCount
}

// Close refuses further messages, and returns a channel that is closed once the queued ones have been published.
// It may be repeated.
func (q *Queue) Close() (drained <-chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.isClosed && !q.isRunning {
		close(q.drained)
	}
	q.isClosed = true
	return q.drained
}
