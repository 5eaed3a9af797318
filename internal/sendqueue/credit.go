package sendqueue

import (
	"math"
	"slices"
	"sort"

	"github.com/ddsbus/ddsbus/internal/collection"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// An offset is a position in a stream: just after one sample.
type offset struct {
	stamp int64
	cost  int64  // of all samples so far
	total uint64 // messages so far, counting those dropped before they were written
}

// A creditTracker records what a stream has written and how much of it each receiver has credited.
// From that it decides how much more may be written, and which samples Cyclone may overwrite.
type creditTracker struct {
	receivers        []*receiver
	foreignCount     int // reliable readers that send no credits
	bestEffortCount  int
	entries          collection.Queue[entry]
	floor            offset // just before the first entry
	last             offset
	lastChange       cyclone.Change // of the last sample
	lastMessageStamp int64          // of the last sample that is no key sample
	isSequenced      bool           // its stamps carry a sequence number: see resend.go
	// tracksLagging keeps the entries that a lagging receiver has not credited, without limit.
	tracksLagging bool
	writerHistory
}

// An entry is a sample that has been written, and may still be needed.
type entry struct {
	offset
	pages *pageSet
	page  uint32
}

func (t *creditTracker) getRoomOf(r *receiver) int64 {
	isHistoryFull := t.hasSinglePage() && t.entries.Len() >= t.depth && r.credited.stamp < t.entries.At(0).stamp
	if r.isHeld || r.isReturning && r.needsRewind || isHistoryFull || r.isInterrupted() || t.getHistoryRoom(r) == 0 {
		return 0
	}
	window := r.peer.Window
	if !r.hasCredited {
		window = min(window, wire.InitialWindow)
	}
	if room := window + r.slack - (t.last.cost - r.credited.cost); room > 0 || !r.needsProbe {
		return room
	}
	return 1
}

// getRoom returns the cost that may be written now. Any room at all admits a sample of any size.
func (t *creditTracker) getRoom() int64 {
	if t.depth == 0 && t.expectsReader() {
		return 0 // a keep-all writer would overwrite part of the history that Cyclone is offering the reader
	}
	hasActiveReader := t.hasActiveReader()
	if len(t.receivers) > 0 && !hasActiveReader && !slices.ContainsFunc(t.receivers, func(r *receiver) bool { return r.needsProbe }) {
		return 0 // the queue holds more than Cyclone's history does
	}
	room := int64(math.MaxInt64)
	for _, r := range t.receivers {
		if !r.isLagging || r.needsProbe && !hasActiveReader {
			room = min(room, t.getRoomOf(r))
		}
	}
	return room
}

// hasActiveReader reports whether any reader is not lagging.
func (t *creditTracker) hasActiveReader() bool {
	return t.foreignCount+t.bestEffortCount > 0 || slices.ContainsFunc(t.receivers, func(r *receiver) bool { return !r.isLagging })
}

// admit stamps and records as many of b's unwritten samples as there is room for.
func (t *creditTracker) admit(b *batch) []cyclone.Sample {
	t.releaseEntries()
	samples, room := b.samples[b.writtenCount:], t.getRoom()
	isTracked := len(t.receivers) > 0 || t.foreignCount > 0 && !t.isDurable || t.hasSinglePage()
	if t.hasSinglePage() {
		samples = samples[:min(len(samples), max(t.depth-t.entries.Len(), 0))]
	}
	for _, r := range t.receivers {
		if !r.isLagging {
			samples = samples[:min(len(samples), t.getHistoryRoom(r))]
		}
	}
	createdAt, remaining := b.createdAt.UnixNano(), uint64(len(b.samples)-b.writtenCount)
	for i := range samples {
		if room <= 0 {
			return samples[:i]
		}
		s := &samples[i]
		cost := int64(s.Size) + int64(b.sharedSize) + wire.SampleOverhead
		room -= cost
		remaining--
		t.last = offset{stamp: t.getNextStamp(createdAt), cost: t.last.cost + cost, total: b.total - remaining}
		s.Stamp = t.last.stamp
		if t.lastChange = s.Change; s.Change == 0 {
			t.lastMessageStamp = s.Stamp
		}
		if isTracked {
			e := t.entries.Push()
			e.offset = t.last
			if t.depth > 0 && !t.isDurable {
				e.pages = t.getPages(s.Key)
				e.page = e.pages.takePage(t.depth)
				s.Page = e.page
			}
		} else {
			t.floor = t.last
		}
		if s.Key != ([16]byte{}) {
			t.assignInstance(s, t.floor.stamp, b.sender.Lifespan)
		}
	}
	return samples
}

// retract undoes the admission of the last count samples, which a keep-all writer had no room for.
func (t *creditTracker) retract(count int, before offset) {
	for range min(count, t.entries.Len()) {
		t.entries.PopNewest()
	}
	if t.last = before; t.entries.Len() > 0 {
		t.last = t.entries.At(t.entries.Len() - 1).offset
	} else {
		t.floor = before
	}
}

// releaseEntries forgets the samples that no reader needs any more.
func (t *creditTracker) releaseEntries() {
	// Samples after required are kept, and those after optional within the backlog.
	required, optional := t.last.stamp, t.last.stamp
	if t.expectsReader() {
		required = t.readerFoundAt.stamp
	}
	// With no other reader to serve, a lagging one keeps its samples in the history. Otherwise its
	// next credit would let the stream overwrite those that Cyclone has yet to retransmit.
	keepsHistory := t.hasSinglePage() && !t.hasActiveReader()
	for _, r := range t.receivers {
		if !r.isLagging || t.tracksLagging || keepsHistory && r.mayCatchUp() {
			required = min(required, r.credited.stamp)
		} else {
			optional = min(optional, r.credited.stamp)
		}
	}
	for ; t.entries.Len() > 0 && t.entries.At(0).stamp <= required; t.entries.Pop() {
		e := t.entries.At(0)
		if e.pages != nil {
			laterCost := t.last.cost - e.cost
			if e.stamp > optional && laterCost < t.backlog && t.entries.Len() < maxOptionalSamples ||
				t.foreignCount > 0 && laterCost < foreignHistoryCost && t.last.stamp-e.stamp < int64(foreignHistoryAge) {
				return
			}
			t.returnPage(e.pages, e.page)
		}
		t.floor = e.offset
	}
}

// mayCatchUp reports whether r can be expected to get the uncredited samples of a durable writer. A
// volatile reader that has lost and rediscovered the writer may have skipped them.
func (r *receiver) mayCatchUp() bool {
	return r.getsHistory || r.noProgressSince == 0 || monotime.Now()-r.noProgressSince < wire.MaxStall
}

// findOffset returns the offset of a receiver whose last sample has the stamp.
func (t *creditTracker) findOffset(stamp int64) offset {
	if n := sort.Search(t.entries.Len(), func(i int) bool { return t.entries.At(i).stamp > stamp }); n > 0 {
		return t.entries.At(n - 1).offset
	}
	return t.floor
}

// applyCredit records that r has count messages, up to stamp. It returns how many more it has missed.
func (t *creditTracker) applyCredit(r *receiver, stamp int64, count uint64) (lostCount uint64) {
	if stamp <= r.joinStamp && !r.hasRejoined && count > r.historyCount {
		// Otherwise a late joiner's history would hide as many of the messages that it misses.
		r.excludedCount, r.historyCount = r.excludedCount-min(r.excludedCount, count-r.historyCount), count
	}
	if stamp > r.credited.stamp {
		r.noProgressSince = 0
	} else if r.isLagging && r.noProgressSince == 0 {
		r.noProgressSince = monotime.Now()
	}
	at := t.findOffset(stamp)
	if at.stamp > r.credited.stamp {
		r.slack = max(r.slack-(at.cost-r.credited.cost)/2, 0)
		r.credited.cost = at.cost
		if at.stamp <= stamp {
			r.credited = at
		}
	}
	if r.isLagging {
		r.isLagging = false
		r.slack = max(t.last.cost-r.credited.cost-r.peer.Window+1, 0)
	}
	if r.credited.stamp == t.last.stamp {
		r.slack = 0
	}
	joinTotal := r.joinTotal
	if count > 0 {
		r.joinTotal = 0
	}
	if at.stamp != stamp {
		return 0
	}
	// It is also sent what was queued for others when it joined, but that is no loss ahead of its first message.
	r.excludedCount = max(r.excludedCount, min(at.total-min(count, at.total), joinTotal))
	return r.account(at.total, count)
}

// account records that of the stream's first total messages, count are all that r will get. It returns
// how many more it has missed.
func (r *receiver) account(total, count uint64) (lostCount uint64) {
	if total < r.accountedTotal {
		return 0
	}
	// It may have more than was written since it joined: a durable topic's history.
	r.excludedCount = min(r.excludedCount, total-min(count+r.lostCount, total))
	lostCount = total - r.excludedCount - min(count+r.lostCount, total-r.excludedCount)
	r.lostCount, r.accountedTotal = r.lostCount+lostCount, total
	return lostCount
}
