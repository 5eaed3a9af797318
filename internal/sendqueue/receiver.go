package sendqueue

import (
	"slices"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/wire"
)

type receiverKey struct {
	peer  cyclone.Prefix
	inbox uint32
}

// A receiver is a ddsbus reader or inbox that a stream writes to, and that sends credits.
type receiver struct {
	peer     *peer.Peer
	inbox    uint32
	credited offset
	// slack widens the window of a receiver that has fallen behind, and shrinks as it catches up.
	slack int64

	excludedCount   uint64 // the messages that were not meant for it
	lostCount       uint64 // those that it has been told that it missed
	accountedTotal  uint64 // the stream's total when that was last computed, or when it joined
	joinTotal       uint64 // the stream's total when it first joined, until it has credited a message
	historyCount    uint64 // the messages that it got from before joinStamp
	joinStamp       int64  // the last stamp when it joined; credited is before that while history is in flight
	historyEndStamp int64  // at most joinStamp
	overdueTotal    uint64 // what a flush with SkipOverdueReaders timed out waiting for it to credit
	polledStamp     int64  // what it was last asked to credit

	aliveAt monotime.Time // when it last showed that it is running
	// noProgressSince is when it first answered, while lagging, without a new sample. Progress resets it to 0.
	noProgressSince monotime.Time

	hasCredited    bool
	isHeld         bool
	isLagging      bool // it stopped answering, so the stream does not wait for it
	hasDeferred    bool // shared samples are waiting for it to answer
	isUnresponsive bool // a Stop waited for it in vain, so the next does not
	isDraining     bool // a Stop is writing the rest of the queue, in spite of a hold
	needsProbe     bool // one sample may be written beyond its window
	getsHistory    bool // it is a durable native reader, which gets the last Depth samples even after a partition
	defersHistory  bool // it queues and credits nothing until it knows historyEndStamp

	ignoresKeys  bool   // see keysamples.go
	ignoredCount uint64 // the key samples among those that it has missed

	hasRejoined bool   // so the messages from before joinStamp were meant for it
	isReturning bool   // it is back from a partition, and has yet to report its offset
	needsRewind bool   // and nothing may be written until then
	pingID      uint64 // until it has answered this ping, its credits may be from before the partition
	resumption
}

func (r *receiver) getKey() receiverKey { return receiverKey{r.peer.Prefix, r.inbox} }

func (s *stream) postControl(r *receiver, kind wire.ControlKind, stamp int64, count uint64) {
	r.peer.Post(wire.Control{Kind: kind, Stream: s.id, Inbox: r.inbox, Stamp: stamp, Count: count})
}

// postLostCount sends the total, since a partition may lose the control or have it sent twice.
func (s *stream) postLostCount(r *receiver) {
	s.postControl(r, wire.ControlLost, 0, r.lostCount-min(r.lostCount, r.ignoredCount))
}

func (s *stream) postHistoryEnd(r *receiver) {
	if r.defersHistory {
		s.postControl(r, wire.ControlHistory, r.historyEndStamp, 0)
	}
}

// retractHistory follows a retraction. A durable reader that joined during the write would otherwise
// have to credit a sample that cannot be written before it does.
func (s *stream) retractHistory() {
	for _, r := range s.receivers {
		if r.getsHistory && r.joinStamp > s.last.stamp {
			r.joinStamp, r.historyEndStamp = s.last.stamp, min(r.historyEndStamp, s.last.stamp)
			if r.credited.stamp > s.last.stamp {
				r.credited = s.last
			}
			s.postHistoryEnd(r)
		}
	}
}

// poll asks a receiver to answer at once.
func (s *stream) poll(r *receiver) {
	if r.pingID != 0 {
		s.postControl(r, wire.ControlPing, 0, r.pingID)
	}
	s.postControl(r, wire.ControlPoll, 0, 0)
}

// pollForLast asks a receiver to credit the last sample on its arrival, unless it has yet to answer such a poll.
func (s *stream) pollForLast(r *receiver) {
	if r.credited.stamp < s.last.stamp && r.polledStamp <= r.credited.stamp {
		r.polledStamp = s.getLastVisibleStamp(r)
		s.postControl(r, wire.ControlPoll, r.polledStamp, 0)
	}
}

func (s *stream) findReceiver(p *peer.Peer, inbox uint32) *receiver {
	for _, r := range s.receivers {
		if r.peer == p && r.inbox == inbox {
			return r
		}
	}
	return nil
}

// addReceiver adds one that gets what is written from now on. If it is back from a partition, it
// continues the counts of previous. Only it knows which of the last messages arrived, so it is asked.
func (s *stream) addReceiver(p *peer.Peer, inbox uint32) (r, previous *receiver) {
	s.prepareForNewReader(p.SameClock)
	r = &receiver{
		peer: p, inbox: inbox, credited: s.last, joinStamp: s.last.stamp,
		excludedCount: s.total - s.countUnadmitted(), accountedTotal: s.total, joinTotal: s.total,
	}
	if previous, r.hasRejoined = s.departed.Take(r.getKey()); r.hasRejoined {
		r.excludedCount, r.lostCount, r.accountedTotal = previous.excludedCount, previous.lostCount, previous.accountedTotal
		r.ignoredCount = previous.ignoredCount
		r.joinTotal, r.isReturning, r.pingID = previous.joinTotal, true, uint64(wire.NextID())
		s.poll(r)
	} else if p.SameHost && !p.IsSelf() {
		s.connecting = append(s.connecting, r)
	}
	s.receivers = append(s.receivers, r)
	s.retry()
	return r, previous
}

// rememberReceiver keeps what addReceiver needs for r's return, without the peer and its connection.
func (s *stream) rememberReceiver(r *receiver) {
	s.departed.Put(r.getKey(), &receiver{
		credited: r.credited, excludedCount: r.excludedCount, lostCount: r.lostCount, accountedTotal: r.accountedTotal, joinTotal: r.joinTotal,
		ignoredCount: r.ignoredCount,
	})
}

// prepareForNewReader limits what a new reader gets of the messages that are queued for others. One
// with the same clock skips them by their stamps. For any other, what has accumulated during a long
// stall is discarded, as the receivers that it was for are most likely dead.
func (s *stream) prepareForNewReader(skipsOldMessages bool) {
	if b := s.getNewestBatch(); b != nil {
		b.isSealed, s.isLingering = true, false
	}
	if !skipsOldMessages && s.isShedding && monotime.Now()-s.blockedAt > wire.MaxStall && !s.isStrict && !s.isDurable {
		s.discardQueue()
		s.isBlocked, s.isShedding, s.excessQueuedBytes = false, false, 0
	}
}

func removeReceiver(from []*receiver, r *receiver) []*receiver {
	return slices.DeleteFunc(from, func(other *receiver) bool { return other == r })
}

func (s *stream) handleControl(from *peer.Peer, c wire.Control) {
	s.monitor.Lock()
	defer s.monitor.Unlock()
	switch r := s.findReceiver(from, c.Inbox); {
	case r == nil:
	case c.Kind == wire.ControlPong:
		if c.Count == r.pingID {
			r.pingID = 0
		}
	case c.Kind == wire.ControlChecking:
		r.historyDepth = 0
		s.retry()
	case c.Kind != wire.ControlGone || !s.variant.onInboxClosed(r):
		s.handleCredit(r, c)
	}
}

func (s *stream) handleCredit(r *receiver, c wire.Control) {
	s.lastCreditAt = monotime.Now()
	if r.lostCount > 0 && (s.lastCreditAt-r.aliveAt >= wire.CreditDelay || !r.hasCredited && c.Stamp != 0) {
		s.postLostCount(r) // its silence may have been a partition, which lost the last one
	}
	r.isHeld, r.isUnresponsive = c.Kind == wire.ControlHold && !r.isDraining, false
	if !r.isHeld || !s.wroteLossless {
		r.aliveAt = s.lastCreditAt
	}
	if r.hasDeferred {
		s.variant.announceDeferred(r)
	}
	hasOffset := c.Kind != wire.ControlGone
	if r.isReturning && !r.isInterrupted() && r.pingID == 0 && hasOffset && s.variant.rewind(r, c.Stamp) {
		r.isReturning = false
		// The credit for a later sample would show the gap, but there may never be one.
		if !s.isDurable && s.batches.Len() == 0 && r.credited.stamp == s.last.stamp && r.account(s.total, c.Count) > 0 {
			s.postLostCount(r)
		}
	}
	if r.isInterrupted() && hasOffset || r.state == resumable && !r.isReturning && c.Kind == wire.ControlResend {
		defer s.advanceResumption(r)
	}
	if !r.isHeld {
		s.skipExpired(r)
		s.skipIgnoredKeys(r)
	}
	// A receiver that has lost and found this participant skips what was in flight. If that was its whole
	// window, only a further sample can reveal the gap.
	if !r.isHeld && c.Stamp <= r.credited.stamp && s.isBlocked && s.lastCreditAt-s.blockedAt >= wire.MaxStall {
		r.needsProbe = true
		s.retry()
	}
	if c.Stamp == 0 {
		s.postHistoryEnd(r)
		// Nothing has reached it yet. If nothing is in flight either, no credit would end its lagging.
		if r.credited.cost == s.last.cost {
			r.isLagging = false
			s.releaseRetained()
			s.retry()
		}
		return
	}

	if !r.hasCredited {
		r.hasCredited, r.polledStamp = true, 0 // it has forgotten a poll that came before the first sample
	}
	if s.applyCredit(r, c.Stamp, c.Count) > 0 {
		s.postLostCount(r)
	}
	s.requestChecking(r)
	s.releaseEntries()
	s.releaseRetained()
	if s.entries.Len() == 0 && s.batches.Len() == 0 && s.lastCreditAt-s.monitor.wroteAt > wire.CreditDelay/2 {
		s.entries.Shrink()
		s.batches.Shrink()
		s.retained.Shrink()
	}
	s.retry()
}
