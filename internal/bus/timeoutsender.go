package bus

import (
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/sendqueue"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// This file and timeoutreceiver.go carry the deadlines of native calls. A sample has no room for one,
// so the client sends each ddsbus server a control with the call's timeout, which counts from the
// sample's stamp. docs/wire.md specifies the controls.

const (
	// A control is a packet of its own, so after timeoutStreak calls with equal timeouts, one control
	// covers the next wire.TimeoutRangeSize.
	timeoutStreak = 32
	// timeoutTolerance is how much earlier than the caller's the deadline of a call in a range may be.
	timeoutTolerance = 200 * time.Microsecond
	// maxQueuedControlBytes bounds the timeouts that wait for a frozen server. It asks for the rest.
	maxQueuedControlBytes = 1 << 20
)

// A timeoutRecord gives the timeout of the calls from first to last.
type timeoutRecord struct {
	first, last uint64
	timeout     time.Duration
}

// A timeoutPlanner decides which records a client sends. The zero value is ready to use.
type timeoutPlanner struct {
	record   timeoutRecord // the last one
	previous time.Duration // the last call's timeout
	streak   int
}

// planCall returns the number for the call after lastSeq. If that is record.first, the record is new.
// A record cannot be withdrawn, so a call that does not fit its range skips the rest of the numbers.
func (p *timeoutPlanner) planCall(lastSeq uint64, timeout time.Duration) (seq uint64) {
	if p.streak++; (timeout - p.previous).Abs() > timeoutTolerance/2 {
		p.streak = 0
	}
	p.previous = timeout
	if r := &p.record; lastSeq < r.last && r.timeout <= timeout && timeout-r.timeout <= timeoutTolerance {
		return lastSeq + 1
	}
	seq = max(lastSeq, p.record.last) + 1
	p.record = timeoutRecord{seq, seq, timeout}
	if p.streak >= timeoutStreak {
		p.record = timeoutRecord{seq, seq + wire.TimeoutRangeSize - 1, timeout - timeoutTolerance/2}
	}
	return seq
}

// endRange makes the next call send a record, for a server that lacks the last one.
func (p *timeoutPlanner) endRange() { p.record.timeout, p.streak = 1<<63-1, 0 }

// A timeoutTarget is the inbox of a server that takes timeouts.
type timeoutTarget struct {
	peer  *peer.Peer
	inbox uint32
}

func (n *nativeClient) nextSeq(c *call) uint64 {
	if len(n.timeoutTargets) == 0 {
		n.planner.endRange()
		return max(n.seq, n.planner.record.last) + 1
	}
	return n.planner.planCall(n.seq, c.timeout)
}

// postWithTimeout queues a request, and sends its timeout ahead of it unless a range covers that.
func (n *nativeClient) postWithTimeout(c *call, m *sendqueue.Message, sentAt time.Time) sendqueue.Pending {
	pending, stampedAt := n.requests.stream.Post(m, sentAt)
	c.timeout += sentAt.Sub(stampedAt)
	switch r := n.planner.record; {
	case r.first != c.seq:
	case r.last == c.seq:
		n.sendTimeout(nil, wire.ControlTimeout, c.seq, c.timeout)
	default:
		n.sendTimeout(nil, wire.ControlTimeoutRange, c.seq, r.timeout)
	}
	return pending
}

// sendTimeout sends a control to the servers in one peer, or to all if that is nil.
func (n *nativeClient) sendTimeout(to *peer.Peer, kind wire.ControlKind, seq uint64, timeout time.Duration) {
	for _, target := range n.timeoutTargets {
		if to != nil && to.Prefix != target.peer.Prefix {
			continue
		}
		if target.peer.Connect().CountQueuedControlBytes() < maxQueuedControlBytes {
			target.peer.Post(wire.Control{Kind: kind, Stream: n.id, Inbox: target.inbox, Stamp: int64(timeout), Count: seq})
		}
	}
}

// answerTimeoutQuery answers with a timeout of 0 for a call that has ended.
func (n *nativeClient) answerTimeoutQuery(from *peer.Peer, query wire.Control) {
	if query.Kind != wire.ControlTimeoutQuery || query.Stream != n.id {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	var timeout time.Duration
	if c := n.sent[query.Count]; c != nil {
		timeout = c.timeout
	} else if n.closed {
		return // Stop sends the queued requests, and their timeouts are on the way
	}
	n.planner.endRange()
	n.sendTimeout(from, wire.ControlTimeout, query.Count, timeout)
}

// flushAtStop also waits for the timeouts of unanswered requests, without which they would not run.
func (n *nativeClient) flushAtStop() {
	var flushes sync.WaitGroup
	n.mu.Lock()
	for _, target := range n.timeoutTargets {
		if n.unansweredAtClose && !target.peer.IsSelf() && !target.peer.IsLost() {
			flushes.Go(func() { target.peer.Connect().FlushControls(sendqueue.StopSilenceTimeout) })
		}
	}
	n.mu.Unlock()
	n.requests.flushAtStop()
	flushes.Wait()
}
