package sendqueue

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/ddsbus/ddsbus/internal/monotime"
)

const (
	// StopTimeout is how long Stop waits for acknowledgements at most.
	StopTimeout = 5 * time.Second
	// StopSilenceTimeout is how long it waits for receivers that send nothing at all.
	StopSilenceTimeout = 2 * time.Second
)

// A flush waits for streams that share a monitor to deliver what they have been sent.
type flush struct {
	monitor *monitor
	totals  map[*stream]uint64
	// skipsOverdue is set by SkipOverdueReaders.
	skipsOverdue bool
}

// add includes what s has been sent so far. The caller holds the monitor.
func (f *flush) add(s *stream) {
	if f.totals == nil {
		f.totals = map[*stream]uint64{}
	}
	f.totals[s] = s.total
	s.stopLingering()
}

// checkDelivered reports whether every receiver has the first total messages, and polls those that may.
func (s *stream) checkDelivered(total uint64, isStopping, skipsOverdue bool) bool {
	// What was dropped or skipped after the last write will never be credited, unless a rewind repeats it.
	if s.batches.Len() == 0 && !slices.ContainsFunc(s.receivers, func(r *receiver) bool { return r.isReturning && r.needsRewind }) {
		total = min(total, s.last.total)
	}
	isDelivered := s.isClosed || len(s.receivers) > 0 || s.last.total >= total && s.inWrite == nil
	for _, r := range s.receivers {
		s.skipIgnoredKeys(r)
		if s.skipExpired(r); r.credited.total >= total || isStopping && r.isUnresponsive || skipsOverdue && r.credited.total < r.overdueTotal {
			continue
		}
		if isDelivered = false; s.lifespan > 0 && monotime.Now() < s.getSkipTime() {
			s.monitor.setAlarm(s.getSkipTime())
		}
		s.pollForLast(r)
	}
	return isDelivered
}

func (f *flush) checkDone(isStopping bool) bool {
	maps.DeleteFunc(f.totals, func(s *stream, total uint64) bool { return s.checkDelivered(total, isStopping, f.skipsOverdue) })
	return len(f.totals) == 0
}

// wait returns once all is delivered, ctx ends or the sender stops.
func (f *flush) wait(ctx context.Context, sender *Sender) error {
	return f.monitor.waitUntil(ctx, sender, func() bool { return f.checkDone(false) })
}

// waitAtStop is a bounded wait for a sender that has stopped. It reports whether all was delivered.
func (f *flush) waitAtStop() bool {
	f.monitor.Lock()
	defer f.monitor.Unlock()
	f.monitor.notify() // the calls that are waiting for that sender end
	// The queue is short, so a subscriber that has sent a hold can take it all the same.
	var draining []*receiver
	for s := range f.totals {
		for _, r := range s.receivers {
			r.isHeld, r.isLagging, r.isDraining = false, r.isLagging && !r.isHeld, true
			draining = append(draining, r)
		}
		s.retry()
	}
	defer func() {
		for _, r := range draining {
			r.isDraining = false
		}
	}()
	start := monotime.Now()
	if f.waitUntilSilent(start) {
		return true
	}
	// A keep-all stream may have queued messages for the other receivers behind a paused one.
	hasQueue := false
	for s, total := range f.totals {
		isBlocked := s.isStrict && s.batches.Len() > 0
		for _, r := range s.receivers {
			r.isUnresponsive = r.credited.total < total && (!isBlocked || s.getRoomOf(r) <= 0)
			r.isLagging = r.isLagging || isBlocked && r.isUnresponsive
		}
		hasQueue = hasQueue || isBlocked
		s.retry()
	}
	if hasQueue {
		f.waitUntilSilent(start)
	}
	return false
}

// waitUntilSilent waits for delivery within the limits of a Stop that began at start.
func (f *flush) waitUntilSilent(start monotime.Time) (isDelivered bool) {
	for waitStart := monotime.Now(); !f.checkDone(true); {
		activeAt := waitStart
		for s := range f.totals {
			if activeAt = max(activeAt, s.lastCreditAt); s.isRediscovering() {
				activeAt = monotime.Now()
			}
		}
		deadline := min(start+StopTimeout, activeAt+StopSilenceTimeout)
		if monotime.Now() >= deadline {
			return false
		}
		f.monitor.wait(deadline)
	}
	return true
}
