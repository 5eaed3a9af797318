package sendqueue

import (
	"sync/atomic"

	"github.com/ddsbus/ddsbus/internal/problem"
)

// shed drops the oldest batches of a queue that no sender waits for, down to the backlog. Beyond its
// share of the departedBudget it keeps only minCount messages, rather than Depth.
func (s *stream) shed(sender *Sender, minCount int) {
	if !s.isShedding && !sender.NeverWaits {
		return
	}
	keepCount, isDone := 0, false
	isOverLimit := func() bool {
		if s.exceedsShare(sender) {
			keepCount = minCount
			return true
		}
		keepCount = sender.Depth
		return s.queuedBytes > max(sender.Backlog, maxQueuedBytes) ||
			s.isShedding && sender.MaxQueued > 0 && s.queuedCount > sender.Depth+sender.MaxQueued
	}
	s.batches.Sweep(func() bool { return !isDone && isOverLimit() }, func(slot **batch) bool {
		b := *slot
		if b.isLossless || b == s.inWrite {
			return false
		}
		if isDone = s.queuedCount-max(b.messageCount, 1) < keepCount; !isDone {
			s.drop(b)
		}
		return !isDone
	})
}

// discardQueue drops every batch but one that is being written.
func (s *stream) discardQueue() {
	s.batches.Sweep(func() bool { return true }, func(slot **batch) bool {
		isDropped := *slot != s.inWrite
		if isDropped {
			s.drop(*slot)
		}
		return isDropped
	})
}

func (s *stream) drop(b *batch) {
	for _, r := range s.receivers {
		if b.total <= r.accountedTotal { // it was queued before r joined
			r.excludedCount += uint64(b.messageCount)
		}
	}
	if b.messageCount > 0 && !s.isUnneeded {
		b.sender.Reporter.ReportDrop(problem.StalledReceiver, b.messageCount, "", "")
	}
	s.uncount(b)
	b.release()
}

// departedLimit bounds the packet streams to receivers that may be dead. A process in another PID
// namespace looks the same dead as frozen or partitioned, and a crash loop leaves many such.
const departedLimit = 96 << 20

// A departedBudget is the sum of those streams in one participant.
type departedBudget struct{ queuedBytes, streamCount atomic.Int64 }

// A budgetShare is a stream's part in a departedBudget.
type budgetShare struct {
	budget       *departedBudget // nil for a topic stream
	chargedBytes int
}

func (s *stream) updateCharge() {
	charge := 0
	if s.isShedding && s.budget != nil && len(s.receivers) > 0 && s.receivers[0].peer.Process == nil {
		charge = s.queuedBytes
	}
	if charge != s.chargedBytes {
		s.budget.queuedBytes.Add(int64(charge - s.chargedBytes))
		s.budget.streamCount.Add(int64(min(charge, 1) - min(s.chargedBytes, 1)))
		s.chargedBytes = charge
	}
}

// exceedsShare reports whether the budget is exceeded, and this stream has more than an equal share of
// it. A lone stream never has, so that it keeps its whole backlog.
func (s *stream) exceedsShare(sender *Sender) bool {
	if s.updateCharge(); s.chargedBytes == 0 {
		return false
	}
	limit, streamCount := int64(max(departedLimit, sender.Backlog)), s.budget.streamCount.Load()
	return streamCount > 1 && s.budget.queuedBytes.Load() > limit && int64(s.chargedBytes) > limit/streamCount
}
