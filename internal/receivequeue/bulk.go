package receivequeue

import (
	"sync"
	"sync/atomic"

	"github.com/ddsbus/ddsbus/internal/monotime"
)

// MaxReceiveBatchLength is the most messages that a ReceiveBatch has.
const MaxReceiveBatchLength = 256

// A ReceiveBatch is consecutive messages for a handler that has a high cost for each call, as that of
// the C++ API has. The handler does what the dispatcher otherwise would, for each message in order:
//
//  1. It returns if Stopped or the message's isUnsubscribed flag is set. It may also return for
//     reasons of its own. The remaining messages then go to the consumer's Handle.
//  2. It increments StartedCount, which counts the message as received.
//  3. It runs the user's callback.
type ReceiveBatch struct {
	Stopped      *atomic.Bool
	StartedCount atomic.Uint32

	handle func(*ReceiveBatch)
	count  func(messageCount, byteCount uint64)
	data   []byte

	mu           sync.Mutex // guards writes to items, and countedCount
	items        []batchItem
	countedCount uint32 // how many of the started messages have been passed to count
}

// SetBatchHandler has bursts of small messages passed to handle. Those that it has started are passed to
// count when it returns, or when collect is called. It must precede the first message.
func (c *Consumer) SetBatchHandler(handle func(*ReceiveBatch), count func(messageCount, byteCount uint64)) (collect func()) {
	b := &ReceiveBatch{Stopped: c.config.IsStopped, handle: handle, count: count}
	c.receiveBatch = b
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.countStarted()
	}
}

// Len returns the number of messages.
func (b *ReceiveBatch) Len() int { return len(b.items) }

// GetMessage returns the message at index. The results are valid until the handler returns.
func (b *ReceiveBatch) GetMessage(index int) (topic string, payload []byte, isUnsubscribed *atomic.Bool) {
	m := &b.items[index]
	return m.queue.topic, b.data[m.start:m.end], m.queue.isClosed
}

func (b *ReceiveBatch) countStarted() {
	startedCount, byteCount := b.StartedCount.Load(), uint64(0)
	for _, m := range b.items[b.countedCount:startedCount] {
		byteCount += uint64(m.end - m.start)
	}
	b.count(uint64(startedCount-b.countedCount), byteCount)
	b.countedCount = startedCount
}

// run passes the next messages of queued to the handler, and reports whether it started all.
func (b *ReceiveBatch) run(queued *batch, data []byte, w *stopwatch) bool {
	items := queued.items[queued.startedCount:min(queued.startedCount+MaxReceiveBatchLength, len(queued.items))]
	b.mu.Lock()
	b.items, b.data = items, data
	b.mu.Unlock()
	start := monotime.Now()
	defer func() { // the handler may panic
		b.mu.Lock()
		defer b.mu.Unlock()
		b.countStarted()
		startedCount := int(b.StartedCount.Swap(0))
		b.items, b.data, b.countedCount = nil, nil, 0
		queued.startedCount += startedCount
		w.elapsed, w.timedCount = w.elapsed+monotime.Now()-start, w.timedCount+startedCount
	}()
	b.handle(b)
	return int(b.StartedCount.Load()) == len(items)
}
