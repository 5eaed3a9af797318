package receivequeue

import (
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/wire"
)

type streamKey struct {
	peer          cyclone.Prefix
	stream, inbox uint32
}

// progress is how much of a stream has arrived. The Streams before and after a partition share it.
type progress struct {
	stamp       int64  // of the last sample
	count       uint64 // messages that arrived whole
	lostCount   uint64 // messages that the sender has said will not
	endpoint    uint32 // the last one that it delivered to, on the legacy wire
	reassembly  reassemblyBuffer
	isSequenced bool // its stamps carry a sequence number, which is checked
	hasGap      bool // the last new sample was out of sequence
}

// A Stream is the receiving end of a sender's stream, or of a foreign writer. It sends the credits.
type Stream struct {
	key        streamKey
	table      *Table
	peer       *peer.Peer // nil for a writer that takes no credits
	sameClock  bool
	dispatcher *Dispatcher
	isClosed   atomic.Bool
	// publisher is set before the first delivery and never changes, so callbacks read it without the lock.
	publisher wire.PublisherID

	*progress
	consumer       *Consumer // the last one that it delivered to
	uncreditedCost int64
	polledStamp    int64  // what the sender is waiting to have credited
	promptCount    uint64 // each of this many first messages is credited at once
	hasCredited    bool
	isCreditDue    bool // the table's timer will send one
	isHeld         bool
	isLossless     bool
	lifespan       time.Duration

	// receiveResent takes a resent sample. It is nil unless the stream is native and resumable.
	receiveResent    func(packet wire.Packet, stamp int64) error
	resendStartStamp int64 // of the sample that began the last resend, which may follow a gap
	// endHistory takes the stamp of a ControlHistory. It is nil unless the stream has had a pendingHistory.
	endHistory func(stamp int64)
}

// Peer returns the sender's participant, or nil if the sender takes no credits.
func (s *Stream) Peer() *peer.Peer { return s.peer }

// IsClosed reports whether the stream has ended, or its sender has been lost.
func (s *Stream) IsClosed() bool { return s.isClosed.Load() }

// EstimateSendTime converts the sender's Unix time for a message that has just arrived. Another host's
// clock may have any offset, so there the time of arrival stands for it.
func (s *Stream) EstimateSendTime(stamp int64) monotime.Time {
	if !s.sameClock {
		return monotime.Now()
	}
	now := time.Now()
	return monotime.FromTime(now) - min(max(now.Sub(time.Unix(0, stamp)), 0), monotime.MaxTimeout)
}

// getExpiry returns when a message for c that has just arrived gets too old, or zero for never.
func (s *Stream) getExpiry(c *Consumer, stamp int64) monotime.Time {
	lifespan := c.config.QoS.Lifespan
	if lifespan == 0 || s.lifespan != 0 && s.lifespan < lifespan {
		lifespan = s.lifespan
	}
	if lifespan == 0 {
		return 0
	}
	return max(s.EstimateSendTime(stamp)+min(lifespan, monotime.MaxTimeout), 1)
}

// checkStamp reports whether a sample is new, as a writer that was partitioned may repeat some, and is the
// next in a sequenced stream. For the first that is out of sequence it requests a resend.
func (s *Stream) checkStamp(stamp int64) bool {
	if s.peer == nil || stamp <= s.stamp || !s.isSequenced {
		return s.peer == nil || stamp > s.stamp
	}
	hadGap := s.hasGap
	if s.hasGap = (stamp-s.stamp)%wire.SequenceModulus != 1 && stamp != s.resendStartStamp; s.hasGap && !hadGap {
		s.sendCredit()
	}
	return !s.hasGap
}

// countSample counts a sample whose messages have been queued, and sends a credit if one is due.
func (s *Stream) countSample(stamp int64, size int) {
	if s.peer == nil {
		return
	}
	s.stamp = stamp
	s.uncreditedCost += int64(size) + wire.SampleOverhead
	switch {
	case !s.isHeld && s.needsHold():
		s.dispatcher.hold(s)
		s.sendCredit()
	case s.promptCount > 0 && s.count <= s.promptCount && !s.isSequenced, s.polledStamp != 0 && stamp >= s.polledStamp:
		s.sendCredit()
	case !s.hasCredited && s.uncreditedCost < wire.InitialWindow/4 && !s.peer.HasConnection():
		// Every participant on the bus has to discover a connection, so a few samples are not worth one.
	case s.uncreditedCost >= s.table.window/4, !s.hasCredited:
		s.sendCredit()
	case !s.isCreditDue:
		s.isCreditDue = true
		s.table.scheduleCredit(s)
	}
}

func (s *Stream) sendCredit() {
	kind := wire.ControlCredit
	if s.hasGap {
		kind = wire.ControlResend
	} else if s.isHeld {
		kind = wire.ControlHold
	}
	if s.stamp >= s.polledStamp {
		s.polledStamp = 0
	}
	s.uncreditedCost, s.hasCredited = 0, s.stamp != 0
	s.peer.Post(wire.Control{Kind: kind, Stream: s.key.stream, Inbox: s.key.inbox, Stamp: s.stamp, Count: s.count})
}

func (s *Stream) handleControl(c wire.Control) {
	s.dispatcher.mu.Lock()
	defer s.dispatcher.mu.Unlock()
	switch {
	case c.Kind == wire.ControlPoll && s.stamp >= c.Stamp:
		s.sendCredit()
	case c.Kind == wire.ControlPoll:
		s.polledStamp = c.Stamp
	case c.Kind == wire.ControlLost && c.Count > s.lostCount && s.consumer != nil:
		s.consumer.config.Owner.ReportDrop(problem.Gap, int(c.Count-s.lostCount), "", "")
		s.lostCount = c.Count
	case c.Kind == wire.ControlHistory && s.endHistory != nil:
		s.endHistory(c.Stamp)
	case c.Kind == wire.ControlCheck:
		s.isSequenced = true
		s.peer.Post(wire.Control{Kind: wire.ControlChecking, Stream: c.Stream, Inbox: c.Inbox})
	}
}
