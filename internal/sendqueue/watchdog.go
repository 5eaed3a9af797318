package sendqueue

import (
	"slices"
	"time"

	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// This file decides how long a stream that can write nothing keeps its senders waiting.
//
// A receiver that answers polls is alive, and the transport is what is slow, so it is waited for.
// One that is silent is frozen, dead or partitioned, and is marked as lagging. The stream then serves
// the others or, if there are none, queues up to its backlog and lets senders continue.

// probeInterval is how often lagging receivers are polled.
const probeInterval = time.Second

func (s *stream) getPollInterval() time.Duration { return s.stallTimeout / wire.PollsPerStallTimeout }

// markBlocked records that nothing can be written, and starts the watchdog.
func (s *stream) markBlocked() {
	if s.isBlocked {
		return
	}
	s.isBlocked, s.blockedAt = true, monotime.Now()
	if s.watchdog == nil { // ResetTimer would allocate the method value each time
		s.watchdog = time.AfterFunc(s.getPollInterval(), s.checkReceivers)
	} else {
		s.watchdog.Reset(s.getPollInterval())
	}
}

func (s *stream) markUnblocked() {
	if s.isShedding {
		s.excessQueuedBytes = s.queuedBytes
	}
	for _, r := range s.receivers {
		r.needsProbe = false
	}
	s.isBlocked, s.isShedding = false, false
	s.updateCharge()
}

// getSilenceTimeout is the stall timeout, plus the time that a receiver needs to take in a large sample.
func (s *stream) getSilenceTimeout() time.Duration {
	const timePerByte = 3 * time.Nanosecond
	if s.wroteDescriptor {
		return s.stallTimeout
	}
	var newestCost int64
	if n := s.entries.Len(); n > 1 {
		newestCost = s.last.cost - s.entries.At(n-2).cost
	} else if n == 1 {
		newestCost = s.last.cost - s.floor.cost
	}
	return s.stallTimeout + time.Duration(newestCost)*timePerByte
}

// getStallDeadline returns until when r may block the stream.
func (s *stream) getStallDeadline(r *receiver) monotime.Time {
	// A first credit needs a connection. Where a lagging receiver loses messages at once, that is
	// worth a longer wait, as long as no sender is waiting too.
	if !r.hasCredited && s.hasSinglePage() && s.queuedBytes < maxQueuedBytes {
		return s.blockedAt + probeInterval
	}
	return min(max(s.blockedAt, r.aliveAt)+s.getSilenceTimeout(), s.blockedAt+wire.MaxStall)
}

func (s *stream) checkReceivers() {
	s.monitor.Lock()
	defer s.monitor.Unlock()
	if s.removeAbandoned(); slices.ContainsFunc(s.receivers, (*receiver).isInterrupted) {
		s.markBlocked() // a write that was under way, or another receiver's resumption, may have unblocked it
	}
	if !s.isBlocked || s.isClosed {
		return
	}
	if b := s.getNewestBatch(); b != nil && s.chargedBytes > 0 {
		s.shed(b.sender, 1) // its share shrinks as other receivers fall silent
	}
	// If the writer is what is full, any receiver may be the cause, and so may a foreign reader.
	now, delay, isWriterFull := monotime.Now(), probeInterval, s.getRoom() > 0
	waitUntil := func(deadline monotime.Time) (isWaiting bool) {
		if deadline > now && !s.isShedding {
			delay = min(delay, deadline-now, s.getPollInterval())
		}
		return deadline > now
	}
	waitUntil(s.blockedAt + s.stallTimeout)
	for _, r := range s.receivers {
		if !r.isLagging && !isWriterFull && s.getRoomOf(r) > 0 {
			continue
		}
		if !s.isStrict || now-s.lastCreditAt > s.stallTimeout {
			r.verifyResend()
			s.poll(r)
		}
		if !r.isLagging && !s.isStrict && !waitUntil(s.getStallDeadline(r)) {
			r.isLagging = true
		}
	}
	s.releaseEntries()
	if delay == probeInterval && (isWriterFull || s.getRoom() <= 0) {
		s.isShedding = true
	}
	s.watchdog.Reset(delay)
	s.retry()
}
