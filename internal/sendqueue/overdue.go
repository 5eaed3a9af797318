package sendqueue

import (
	"context"
	"time"
)

// ackPollInterval bounds each wait for DDS acknowledgements, which nothing can interrupt.
const ackPollInterval = 10 * time.Millisecond

type skipOverdueKey struct{}

// SkipOverdueReaders returns a context for a TopicStream's Flush that a stuck reader delays only once.
// If such a Flush times out, later ones skip the readers that it was waiting for, until those have
// acknowledged its messages. They still wait for the other readers.
func SkipOverdueReaders(ctx context.Context) context.Context {
	return context.WithValue(ctx, skipOverdueKey{}, true)
}

// markOverdue follows a Flush of the first total messages that has timed out.
func (s *TopicStream) markOverdue(total uint64, hasForeignReader bool) {
	// Cyclone reports only whether every reader has acknowledged, so foreign readers are skipped together.
	if hasForeignReader && !s.areAcksOverdue.Swap(true) {
		go func() {
			for !s.writer.WaitForAcks(ackPollInterval) { // it returns true once the writer is closed
				continue
			}
			s.areAcksOverdue.Store(false)
		}()
	}
	s.monitor.Lock()
	defer s.monitor.Unlock()
	for _, r := range s.receivers {
		r.overdueTotal = max(r.overdueTotal, total)
	}
	s.monitor.notify()
}
