package main

// #include <stdlib.h>
// #include "glue.h"
import "C"

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/internal/bus"
)

const (
	// A burst begins after burstStreak calls, each within burstGap of the return of the one before.
	// The rate of calls would not do, as it depends on the cost that the batch is there to save.
	burstStreak = 16
	burstGap    = 10 * time.Microsecond
	// It ends when the messages between two flushes were sparseGap apart on average.
	sparseGap = 20 * time.Microsecond
	// The time between flushes doubles, so the last message of a short burst waits only briefly.
	minFlushInterval = 50 * time.Microsecond
	maxFlushInterval = 800 * time.Microsecond
)

// A publishBatch saves the crossing from C into Go, which costs many times as much as publishing
// a small message. During a burst the batch is open: batch.c appends messages to a buffer, and calls
// Go only for one that does not fit. Otherwise it is closed, and each message is published at once.
//
// C reports a batched message as sent, so draining never waits or fails. Instead the batch opens only
// while the publisher has room, and a message that finds it closed waits as any other does.
//
// All methods but publish do nothing on a nil batch.
type publishBatch struct {
	handle    *C.datacenter_api
	publisher datacenter.IPubApi
	core      *bus.Publisher

	mutex        sync.Mutex
	suspensions  int // while positive, the batch is empty and stays closed
	streak       int
	bursting     bool
	hasFlusher   bool
	messageCount int // drained since the flusher last looked
	topic        string
	payloads     [][]byte
}

func newPublishBatch(handle *C.datacenter_api, publisher datacenter.IPubApi) *publishBatch {
	return &publishBatch{handle: handle, publisher: publisher, core: publisher.(interface{ GetCore() *bus.Publisher }).GetCore()}
}

func (b *publishBatch) getState() *uint64 { return (*uint64)(unsafe.Pointer(&b.handle.batch_state)) }

// publish sends a message after those of the batch. gap is the time since its thread's last call of publish.
func (b *publishBatch) publish(topic, message string, gap time.Duration) bool {
	b.mutex.Lock()
	b.closeAndDrain()
	b.mutex.Unlock()
	ok := b.publisher.PubMsg(topic, message) // without the mutex, as it may wait for one topic
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if ok && !b.bursting {
		b.detectBurst(gap)
	}
	b.reopen()
	return ok
}

func (b *publishBatch) detectBurst(gap time.Duration) {
	if b.streak++; gap > burstGap {
		b.streak = 0
	}
	if b.streak < burstStreak || b.suspensions > 0 {
		return
	}
	b.bursting, b.streak = true, 0
	if b.handle.batch == nil {
		b.handle.batch = (*C.char)(C.malloc(C.GLUE_BATCH_CAPACITY))
	}
	if !b.hasFlusher {
		b.hasFlusher = true
		go b.flushDuringBurst()
	}
}

func (b *publishBatch) flushDuringBurst() {
	for interval, bursting := minFlushInterval, true; bursting; interval = min(2*interval, maxFlushInterval) {
		// An idle runtime rounds time.Sleep up to a millisecond. An interrupted sleep only flushes early.
		_ = unix.Nanosleep(new(unix.NsecToTimespec(interval.Nanoseconds())), nil)
		b.mutex.Lock()
		b.closeAndDrain()
		bursting = b.bursting && time.Duration(b.messageCount)*sparseGap > interval
		b.bursting, b.hasFlusher, b.messageCount = bursting, bursting, 0
		b.reopen()
		b.mutex.Unlock()
	}
}

// closeAndDrain publishes the batch's messages. A thread that is appending one finds it closed.
func (b *publishBatch) closeAndDrain() {
	if !b.bursting {
		return
	}
	size := uint32(atomic.AndUint64(b.getState(), C.GLUE_BATCH_WRITING))
	for records := unsafe.Slice((*byte)(unsafe.Pointer(b.handle.batch)), size); len(records) > 0; {
		records = b.parseRecords(records)
		b.messageCount += len(b.payloads)
		if err := b.core.PublishBatch(b.topic, b.payloads); err != nil {
			slog.Error("ddsbus: batched messages were not sent", "endpoint", b.publisher.ServerName(), "cause", err)
		}
	}
}

// parseRecords sets b.topic and b.payloads from the first records that share a topic, and returns the rest.
func (b *publishBatch) parseRecords(records []byte) []byte {
	payloads := b.payloads[:0]
	for len(records) > 0 {
		header := (*C.glue_batch_header)(unsafe.Pointer(&records[0]))
		topicEnd := C.sizeof_glue_batch_header + int(header.topic_size)
		if topic := records[C.sizeof_glue_batch_header:topicEnd]; string(topic) != b.topic {
			if len(payloads) > 0 {
				break
			}
			b.topic = string(topic)
		}
		messageEnd := topicEnd + int(header.message_size)
		payloads, records = append(payloads, records[topicEnd:messageEnd]), records[messageEnd:]
	}
	b.payloads = payloads
	return records
}

// reopen leaves the batch closed if a thread is still writing to it. That thread then calls publish.
func (b *publishBatch) reopen() {
	if b.bursting && b.core.HasRoom() {
		atomic.CompareAndSwapUint64(b.getState(), 0, C.GLUE_BATCH_OPEN)
	}
}

// flush publishes the batch's messages.
func (b *publishBatch) flush() {
	if b == nil {
		return
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.closeAndDrain()
	b.reopen()
}

// suspend empties the batch and keeps it closed until resume, since a stopped publisher refuses messages.
func (b *publishBatch) suspend() {
	if b == nil {
		return
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.closeAndDrain()
	b.bursting = false
	b.suspensions++
}

func (b *publishBatch) resume() {
	if b == nil {
		return
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.suspensions--
}

// free ends the batch's use of the handle.
func (b *publishBatch) free() {
	if b == nil {
		return
	}
	b.suspend()
	// A thread may still be writing through a raw pointer, and may have been interrupted by our caller.
	if atomic.LoadUint64(b.getState()) == 0 {
		C.free(unsafe.Pointer(b.handle.batch))
	}
}
