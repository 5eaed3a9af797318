package sendqueue

import (
	"cmp"
	"slices"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// This file makes an idle publisher's first messages independent of its process, which may exit as
// soon as PubMsg returns. They are in the socket buffer of each receiver on this host by then.
//
// Cyclone discards the samples that reach a reader before the writer's first heartbeat, and relies
// on retransmission. So the handshake with a new receiver has to complete too.

const (
	// writeThroughCount messages of at most writeThroughSize bytes are written before PubMsg returns.
	writeThroughCount = 16
	writeThroughSize  = 4 << 10
	// Only a publisher that has been idle for handshakeIdleTime waits for a handshake. A new subscriber
	// then adds no jitter to a stream, and Cyclone requests an acknowledgement with the first sample.
	handshakeIdleTime = 100 * time.Millisecond
	// handshakeTimeout applies to a process that is known to be running, and may only be short of CPU time.
	handshakeTimeout = time.Second
)

// A writeThroughQuota counts the messages that are still to be written through since the last idle period.
type writeThroughQuota struct {
	messageCount   int
	handshakeCount int // how many of the next messages may wait for a handshake
}

func (q *writeThroughQuota) refill(idleTime time.Duration) {
	if idleTime >= lingerTime {
		q.messageCount = writeThroughCount
	}
	if idleTime >= handshakeIdleTime {
		q.handshakeCount = writeThroughCount
	}
}

// consume counts one message. It reports whether to call writeThrough, and with which argument.
func (q *writeThroughQuota) consume(size int) (waitForWrite, waitForHandshake bool) {
	if q.messageCount == 0 {
		return false, false
	}
	q.messageCount--
	waitForHandshake = q.handshakeCount > 0
	q.handshakeCount = max(q.handshakeCount-1, 0)
	return size <= writeThroughSize && !cyclone.Delivering(), waitForHandshake
}

// isHandshakePending reports whether a receiver on this host may not have completed its handshake.
func (s *stream) isHandshakePending() bool {
	s.connecting = slices.DeleteFunc(s.connecting, func(r *receiver) bool { return r.hasCredited })
	return len(s.connecting) > 0
}

// getHandshakeDeadline returns when a wait that began at start ends.
func (s *stream) getHandshakeDeadline(start monotime.Time) monotime.Time {
	isRunning := func(r *receiver) bool { return r.peer.IsRunning() }
	if monotime.Now() >= start+s.stallTimeout && s.isHandshakePending() && slices.ContainsFunc(s.connecting, isRunning) {
		return start + handshakeTimeout
	}
	return start + s.stallTimeout
}

// writeThrough waits until the queue has been written, unless a receiver is out of credit. It returns
// when the wait began, or zero if there was none.
func (s *stream) writeThrough(waitForHandshake bool) (start monotime.Time) {
	for total := s.total; s.isUnwritten(total); {
		if s.excessQueuedBytes > 0 || s.isBlocked && (!waitForHandshake || !s.isHandshakePending()) {
			break
		}
		if start == 0 {
			if start = monotime.Now(); s.isBlocked {
				start = s.blockedAt // so that a stalled receiver delays the publisher only once
			}
		}
		deadline := s.getHandshakeDeadline(start)
		if monotime.Now() >= deadline {
			break
		}
		s.monitor.wait(deadline)
	}
	return start
}

// waitForHandshakes waits until the new readers on this host have the samples that were written. A
// peer connection has no need of it, as it opens only after its handshake. start is the
// result of writeThrough, so that both waits have one limit.
func (s *TopicStream) waitForHandshakes(start monotime.Time) {
	// The publisher has waited for a lagging reader already.
	s.connecting = slices.DeleteFunc(s.connecting, func(r *receiver) bool { return r.isLagging && !r.peer.IsRunning() })
	if !s.isHandshakePending() {
		return
	}
	awaited := slices.Clone(s.connecting) // one that matches meanwhile is left for the next message
	isAwaited := func(r *receiver) bool { return slices.Contains(awaited, r) }
	pollAwaited := func() {
		for _, r := range awaited {
			s.postControl(r, wire.ControlPoll, s.last.stamp, 0)
		}
	}
	// A credit needs a connection in each direction, which every participant has to discover. DDS
	// acknowledgements are free, but can be awaited only for all readers at once.
	usesCredits := s.acksTimedOut || s.foreignCount > 0 ||
		slices.ContainsFunc(s.receivers, func(r *receiver) bool { return r.isLagging || !r.peer.SameHost })
	if usesCredits {
		pollAwaited()
	}
	start = cmp.Or(start, monotime.Now())
	for isDone := false; !isDone && !s.isClosed; {
		switch deadline, now := s.getHandshakeDeadline(start), monotime.Now(); {
		case now >= deadline:
			s.acksTimedOut, isDone = true, true
		case usesCredits:
			s.monitor.wait(deadline)
			isDone = !s.isHandshakePending() || !slices.ContainsFunc(s.connecting, isAwaited)
		case now >= start+s.stallTimeout: // the missing acknowledgement may be that of another, frozen reader
			usesCredits = true
			pollAwaited()
		default:
			s.monitor.Unlock()
			isDone = s.writer.WaitForAcks(min(deadline-now, s.getPollInterval()))
			s.monitor.Lock()
		}
	}
	s.connecting = slices.DeleteFunc(s.connecting, isAwaited)
}
