package sendqueue

import (
	"context"
	"errors"
	"time"

	"github.com/ddsbus/ddsbus/internal/collection"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// maxQueuedBytes is the size of a queue at which senders wait for it to drain.
const maxQueuedBytes = 256 << 10

// A Writer is where a stream writes: a DDS writer, or a peer connection.
type Writer interface {
	// Write does not block. It returns how many samples it had room for.
	Write(bytes []byte, samples []cyclone.Sample) (int, error)
	// WaitForAcks waits for a writer that was full.
	WaitForAcks(timeout time.Duration) bool
}

// A variant is what a topic stream and a packet stream do differently, for a batch or on a failure.
type variant interface {
	// prepareWrite is called before each attempt to write b. If it returns false, b has to wait for a credit.
	prepareWrite(b *batch) (isReady bool)
	// announce takes the place of the write, for a batch with isAnnounced.
	announce(b *batch)
	// announceDeferred is called when a receiver with hasDeferred answers.
	announceDeferred(r *receiver)
	// onInboxClosed handles wire.ControlGone. If it returns false, that counts as a credit for nothing.
	onInboxClosed(r *receiver) bool
	// rewind is given the last stamp of a receiver that is back from a partition. If it returns false,
	// the receiver is asked again.
	rewind(r *receiver, stamp int64) bool
	// abandon removes a receiver whose peer is lost.
	abandon(r *receiver)
}

// A stream is the queue that both variants share. Its monitor guards every field.
type stream struct {
	id           uint32
	monitor      *monitor
	table        *Table
	variant      variant
	writer       Writer
	stallTimeout time.Duration
	isStrict     bool // a stalled receiver is waited for without limit

	batchSize   int
	batches     collection.Queue[*batch]
	queuedBytes int
	// excessQueuedBytes accumulated beyond the limit during a stall. Senders go at half the transport's
	// rate until it is zero, rather than wait for all of it at once.
	excessQueuedBytes int
	queuedCount       int    // of messages
	total             uint64 // of messages ever sent
	creditTracker
	retained collection.Queue[*batch] // written, and not yet credited by a resumable receiver
	budgetShare

	isWriting       bool   // some goroutine is draining the queue
	inWrite         *batch // what that goroutine has passed to the writer
	isBlocked       bool   // the last attempt wrote nothing
	isShedding      bool   // it has been blocked too long, so keep-last senders do not wait
	isClosed        bool
	isUnneeded      bool // its receiver stopped, so what is left in the queue is no loss
	wroteLossless   bool // so a hold may last without limit
	wroteDescriptor bool // so the last sample is smaller than its cost

	connecting   []*receiver // those on this host whose handshake may not have completed
	acksTimedOut bool        // in waitForHandshakes, so some reader may be frozen

	waitingSenderCount int  // they write when there is room
	isLingering        bool // the newest batch is waiting to be filled
	lingerTimer        *time.Timer

	lifespan    time.Duration // of the DDS writer's samples, or 0
	lastWriteAt monotime.Time // set only with a lifespan

	blockedAt    monotime.Time
	lastCreditAt monotime.Time
	watchdog     *time.Timer
	departed     collection.Recent[receiverKey, *receiver]

	drainInBackground func() // a field, so that starting it allocates nothing
}

func (s *stream) init(table *Table, m *monitor, v variant) {
	s.id, s.table, s.monitor, s.variant = wire.NextID(), table, m, v
	s.batchSize, s.stallTimeout = wire.MaxPacketSize, wire.StallTimeout
	s.drainInBackground = func() {
		m.Lock()
		defer m.Unlock()
		s.drain(true)
	}
}

// isFull reports whether a sender should wait before it adds a message.
func (s *stream) isFull(isLossless bool) bool {
	return s.queuedBytes >= maxQueuedBytes+s.excessQueuedBytes && (isLossless || !s.isShedding) && !s.isClosed
}

// waitForRoom waits for one change in a stream that is full. The deadline starts as zero. If it returns
// false and no error, the message is to be queued regardless.
func (s *stream) waitForRoom(ctx context.Context, isLossless bool, deadline *monotime.Time) (shouldRetry bool, err error) {
	if cyclone.Delivering() {
		// The credits that would make room arrive on this very thread.
		if isLossless && s.queuedBytes > qos.DefaultBacklog {
			return false, status.Errorf(status.Timeout, "a keep-all subscriber is behind, and a callback on the receive thread cannot wait")
		}
		return false, nil
	}
	if ctx.Done() != nil {
		if err := status.CheckContext(ctx); err != nil {
			return false, err
		}
		defer context.AfterFunc(ctx, s.monitor.interrupt)()
	}
	if _, hasDeadline := ctx.Deadline(); isLossless && !hasDeadline {
		if *deadline == 0 {
			*deadline = monotime.Now() + qos.KeepAllTimeout
		} else if monotime.Now() >= *deadline {
			return false, status.Errorf(status.Timeout, "a subscriber made no room for %v", qos.KeepAllTimeout)
		}
	}
	s.waitAndWrite(*deadline)
	return true, nil
}

// waitAndWrite is the monitor's wait, for a sender. Once woken it writes, which saves starting a goroutine.
func (s *stream) waitAndWrite(deadline monotime.Time) {
	if s.isLingering {
		s.isLingering = false // the batch is waiting for messages that have no room
	} else {
		s.waitingSenderCount++
		s.monitor.wait(deadline)
		s.waitingSenderCount--
	}
	if s.isWriteDue() {
		s.startWriting(false)
	}
}

// throttle waits, after a message was added regardless, until the queue has room for another.
func (s *stream) throttle() {
	for s.isFull(false) && !cyclone.Delivering() {
		s.waitAndWrite(0)
	}
}

// isWriteDue reports whether there is a batch to write, and no goroutine writing it.
func (s *stream) isWriteDue() bool {
	n := s.batches.Len()
	return !s.isWriting && (n > 1 || n == 1 && !s.isLingering)
}

// isIdle reports whether a sender has to start the writing.
func (s *stream) isIdle() bool { return s.isWriteDue() && !s.isBlocked }

// startWriting drains the queue. Unless that is in the background, it releases the monitor meanwhile.
// An excess is always written in the background, or one sender would wait for all of it.
func (s *stream) startWriting(inBackground bool) {
	s.isWriting = true
	if inBackground || s.excessQueuedBytes > 0 {
		go s.drainInBackground()
	} else {
		s.drain(false)
	}
}

// A Pending is a stream that has been given a request, and has yet to be told to write it. The zero
// value is none.
type Pending struct{ stream *stream }

// Send writes what is queued, at once unless it is part of a burst. The caller holds no lock.
func (p Pending) Send(isBurst bool) {
	if s := p.stream; s != nil {
		s.monitor.Lock()
		defer s.monitor.Unlock()
		if s.isIdle() {
			s.startWriting(s.monitor.isBursting() || isBurst)
		}
	}
}

// sendReply writes the reply m, which has just been queued.
func (s *stream) sendReply(m *Message) {
	if s.isIdle() {
		s.startWriting(!m.IsFollowed && s.monitor.isBursting())
	}
}

// retry has another goroutine write, after an event that may have made room.
func (s *stream) retry() {
	if s.isWriteDue() && s.waitingSenderCount == 0 {
		s.startWriting(true)
	}
	s.monitor.notify()
}

// drain writes batches until there are none or there is no room. In the foreground it writes only
// those that it found, and never waits.
func (s *stream) drain(inBackground bool) {
	for remaining := s.batches.Len(); s.batches.Len() > 0 && !s.linger(); remaining-- {
		if !inBackground && remaining == 0 {
			s.startWriting(true)
			return
		}
		writer := s.writer
		admittedCount, writtenCount := s.writeOldestBatch()
		if admittedCount == 0 {
			s.markBlocked()
			break
		}
		if writtenCount < admittedCount {
			if !inBackground {
				s.startWriting(true)
				return
			}
			s.markBlocked()
			s.monitor.Unlock()
			writer.WaitForAcks(wire.StallTimeout)
			s.monitor.Lock()
		}
	}
	s.isWriting = false
	s.monitor.wroteAt = monotime.Now()
}

// writeOldestBatch offers the writer as much of that batch as the receivers have room for.
func (s *stream) writeOldestBatch() (admittedCount, writtenCount int) {
	b, before := *s.batches.At(0), s.last
	if !s.variant.prepareWrite(b) {
		return 0, 0
	}
	samples := s.admit(b)
	if len(samples) == 0 {
		return 0, 0
	}
	b.isSealed, s.inWrite, s.wroteLossless, s.wroteDescriptor = true, b, b.isLossless, b.sharedSize > 0
	if b.messageCount > 1 && !b.isUrgent {
		s.monitor.countPacked(b.queuedBytes)
	}
	writtenCount, err := s.write(b, samples)
	if s.inWrite = nil; s.lifespan > 0 && writtenCount > 0 {
		s.lastWriteAt = monotime.Now()
	}
	if writtenCount < len(samples) {
		if writtenCount > 0 {
			before.stamp, before.total = samples[writtenCount-1].Stamp, before.total+uint64(writtenCount)
		}
		s.retract(len(samples)-writtenCount, before)
		s.retractHistory()
	}

	freedBytes, isWriterClosed := 0, errors.Is(err, cyclone.ErrClosed)
	if b.writtenCount += writtenCount; b.writtenCount == len(b.samples) {
		freedBytes = b.queuedBytes
		s.uncount(b)
		if s.batches.Pop(); !s.retain(b) {
			b.release()
		}
	} else {
		// A batch of several samples has one message in each.
		b.messageCount, s.queuedCount = b.messageCount-writtenCount, s.queuedCount-writtenCount
		// A resumable stream whose connection has closed is about to be suspended or closed.
		if s.isClosed || err != nil && (!isWriterClosed || !s.hasResumableReceiver()) {
			if err != nil && !isWriterClosed {
				b.sender.Reporter.Report(problem.Write, "", err.Error())
			}
			s.drop(b)
			s.batches.Pop()
			writtenCount = len(samples)
		}
	}
	if writtenCount > 0 {
		s.markUnblocked()
		s.excessQueuedBytes = max(min(s.excessQueuedBytes-freedBytes/2, s.queuedBytes), 0)
		if !s.isFull(true) {
			s.monitor.notify()
		}
	}
	return len(samples), writtenCount
}

// write releases the monitor while the writer has the samples of b.
func (s *stream) write(b *batch, samples []cyclone.Sample) (writtenCount int, err error) {
	if b.isAnnounced {
		s.variant.announce(b)
		return len(samples), nil
	}
	writer := s.writer
	s.monitor.Unlock()
	defer s.monitor.Lock()
	return writer.Write(b.bytes, samples)
}

// isUnwritten reports whether any of the first total messages is still to be written.
func (s *stream) isUnwritten(total uint64) bool {
	return s.batches.Len() > 0 && (s.last.total < total || s.inWrite != nil)
}

// close drops the queue and forgets the receivers.
func (s *stream) close() {
	s.isClosed = true
	s.discardQueue()
	monotime.StopTimer(s.watchdog)
	monotime.StopTimer(s.lingerTimer)
	s.receivers, s.connecting = nil, nil
	s.releaseRetained()
	s.updateCharge()
	s.monitor.notify()
	s.table.update(func() { delete(s.table.streams, s.id) })
}
