package zmq

import (
	"sync"
	"time"
)

// A messageQueue is full at either limit.
const (
	maxQueuedMessages = 1024
	maxQueuedBytes    = 256 << 10
)

// A busMessage is a message from the bus on its way to a socket.
type busMessage struct {
	topic       string
	payload     []byte
	receiveTime time.Time
}

// A messageQueue passes messages from a subscriber's handler to the goroutine that owns a socket.
// Unlike a mailbox it is bounded, so the subscriber's backlog takes what the socket cannot.
type messageQueue struct {
	consumer *poller

	mutex     sync.Mutex
	hasRoom   sync.Cond
	messages  []busMessage
	byteCount int
	isClosed  bool
}

func newMessageQueue(consumer *poller) *messageQueue {
	q := &messageQueue{consumer: consumer}
	q.hasRoom.L = &q.mutex
	return q
}

// put waits while the queue is full. Once the queue is closed, it discards message and returns false.
func (q *messageQueue) put(message busMessage) (isQueued bool) {
	q.mutex.Lock()
	for !q.isClosed && (len(q.messages) >= maxQueuedMessages || q.byteCount >= maxQueuedBytes) {
		q.hasRoom.Wait()
	}
	wasEmpty := len(q.messages) == 0
	if isQueued = !q.isClosed; isQueued {
		q.messages = append(q.messages, message)
		q.byteCount += len(message.payload)
	}
	q.mutex.Unlock()
	if wasEmpty {
		q.consumer.wake()
	}
	return isQueued
}

// takeAll returns the queued messages, and reuses the memory of its previous result.
func (q *messageQueue) takeAll(previous []busMessage) (messages []busMessage) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	messages, q.messages, q.byteCount = q.messages, previous[:0], 0
	q.hasRoom.Signal()
	return messages
}

func (q *messageQueue) close() {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.isClosed = true
	q.hasRoom.Signal()
}
