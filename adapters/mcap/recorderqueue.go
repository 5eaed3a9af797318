package mcap

import (
	"maps"
	"slices"
	"sync"

	"github.com/ddsbus/ddsbus/wrapper"
)

// A recordQueue holds message records between the handlers, which must never wait, and the goroutine that
// writes them. A large message is copied once, to the buffer that becomes its chunk.
type recordQueue struct {
	maxSize int
	ready   chan struct{} // has a value if sealed may have a buffer

	mu         sync.Mutex
	open       []byte   // the buffer that small messages are added to, or nil
	sealed     [][]byte // in the order of writing
	free       [][]byte // the most recently used last
	usedSize   int      // the capacity of the buffers that are not free
	freeSize   int
	lostCounts map[string]uint64 // by topic
}

// A recordSource is one publisher's messages on one topic. The queue's lock guards it.
type recordSource struct {
	topic      string
	isResolved bool   // channelID is final
	channelID  uint16 // 0 if it can have no channel
	pending    []byte // its records until it is resolved
}

// minLargeRecordSize is the size from which a message is a chunk of its own.
const minLargeRecordSize = targetChunkSize / 2

func newRecordQueue(maxSize int) *recordQueue {
	return &recordQueue{maxSize: maxSize, ready: make(chan struct{}, 1), lostCounts: map[string]uint64{}}
}

// push queues a message, or counts it as lost if there is no room.
func (q *recordQueue) push(source *recordSource, data []byte, info *wrapper.MessageInfo) {
	size := messageHeaderSize + len(data)
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case !source.isResolved && q.usedSize < q.maxSize/2:
		q.usedSize -= cap(source.pending)
		source.pending = appendMessageRecord(source.pending, 0, info.SourceTime, info.ReceiveTime, data)
		q.usedSize += cap(source.pending)
	case source.channelID == 0:
		q.lostCounts[source.topic]++
	case size < minLargeRecordSize && q.makeRoom(size):
		q.open = appendMessageRecord(q.open, source.channelID, info.SourceTime, info.ReceiveTime, data)
	case size >= minLargeRecordSize && q.usedSize < q.maxSize-q.maxSize/8: // the rest is for small messages
		q.pushLarge(source.channelID, data, info)
	default:
		q.lostCounts[source.topic]++
	}
}

// makeRoom reports whether the open buffer, or a new one, takes size more bytes.
func (q *recordQueue) makeRoom(size int) bool {
	if len(q.open)+size > targetChunkSize {
		q.sealOpenBuffer()
	}
	if q.open == nil && q.usedSize < q.maxSize {
		q.open = q.takeBuffer(targetChunkSize)
	}
	return q.open != nil
}

// pushLarge releases the lock while it copies.
func (q *recordQueue) pushLarge(channelID uint16, data []byte, info *wrapper.MessageInfo) {
	buffer := q.takeBuffer(messageHeaderSize + len(data))
	q.mu.Unlock()
	buffer = appendMessageRecord(buffer, channelID, info.SourceTime, info.ReceiveTime, data)
	q.mu.Lock()
	q.sealOpenBuffer() // it may have earlier messages of this publisher
	q.seal(buffer)
}

func (q *recordQueue) takeBuffer(size int) []byte {
	// Rounded up, so that it also fits the next message of a topic whose sizes vary.
	const granularity = 64 << 10
	capacity := (size + granularity - 1) / granularity * granularity
	for i, buffer := range slices.Backward(q.free) {
		if capacity <= cap(buffer) && cap(buffer) <= 2*capacity {
			q.free, q.freeSize, q.usedSize = slices.Delete(q.free, i, i+1), q.freeSize-cap(buffer), q.usedSize+cap(buffer)
			return buffer
		}
	}
	for q.usedSize += capacity; len(q.free) > 0 && q.usedSize+q.freeSize > q.maxSize; {
		q.discardFreeBuffer()
	}
	return make([]byte, 0, capacity)
}

func (q *recordQueue) discardFreeBuffer() {
	q.freeSize -= cap(q.free[0])
	q.free = slices.Delete(q.free, 0, 1)
}

func (q *recordQueue) sealOpenBuffer() {
	switch {
	case len(q.open) >= targetChunkSize/2:
		q.seal(q.open)
		q.open = nil
	case len(q.open) > 0: // between large messages, nearly empty buffers would fill the queue
		q.seal(append(q.takeBuffer(len(q.open)), q.open...))
		q.open = q.open[:0]
	}
}

func (q *recordQueue) seal(buffer []byte) {
	q.sealed = append(q.sealed, buffer)
	q.signalReady()
}

func (q *recordQueue) signalReady() {
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

// resolve gives source its channel, and queues its pending records. With channel 0 its messages are lost.
func (q *recordQueue) resolve(source *recordSource, channelID uint16) {
	q.mu.Lock()
	defer q.mu.Unlock()
	pending := source.pending
	source.isResolved, source.channelID, source.pending = true, channelID, nil
	if channelID == 0 || pending == nil {
		visitMessageRecords(pending, func(uint16, []byte) { q.lostCounts[source.topic]++ })
		q.usedSize -= cap(pending)
		return
	}
	visitMessageRecords(pending, func(_ uint16, record []byte) { setChannelID(record, channelID) })
	q.seal(pending)
}

// flush makes the open buffer ready, if the writer would otherwise be idle. It also frees half of the
// buffers that a past peak has left.
func (q *recordQueue) flush() {
	const minFreeCount = 4
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.sealed) == 0 {
		q.sealOpenBuffer()
	}
	for range (len(q.free) - minFreeCount + 1) / 2 {
		q.discardFreeBuffer()
	}
}

// pop returns the next records to write, or nil. They must be passed to release.
func (q *recordQueue) pop() []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.sealed) == 0 {
		return nil
	}
	buffer := q.sealed[0]
	if q.sealed = slices.Delete(q.sealed, 0, 1); len(q.sealed) > 0 {
		q.signalReady()
	}
	return buffer
}

func (q *recordQueue) release(buffer []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.free, q.freeSize, q.usedSize = append(q.free, buffer[:0]), q.freeSize+cap(buffer), q.usedSize-cap(buffer)
}

func (q *recordQueue) countLost(topic string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lostCounts[topic]++
}

func (q *recordQueue) getLostCounts() map[string]uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	return maps.Clone(q.lostCounts)
}
