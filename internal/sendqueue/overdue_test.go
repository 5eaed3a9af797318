package sendqueue

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/status"
)

func flushSkippingOverdue(s *TopicStream) error {
	ctx, cancel := context.WithTimeout(SkipOverdueReaders(context.Background()), time.Second)
	defer cancel()
	return s.Flush(ctx)
}

func TestFlushSkipsOnlyAnOverdueReaderUntilItCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := newTopicStream(t, cyclone.QoS{Reliable: true})
		stuck, other := addCreditedReceiver(&s.creditTracker, 1<<20), addCreditedReceiver(&s.creditTracker, 1<<20)
		publish := func(crediting ...*receiver) {
			runLocked(s, func() {
				admitMessages(s, 1)
				stuck.polledStamp, other.polledStamp = s.last.stamp, s.last.stamp // these peers have no connection
				for _, r := range crediting {
					r.credited = s.last
				}
			})
		}
		publish(other)
		assert.ErrorIs(t, flushSkippingOverdue(s), status.Timeout)
		publish(other)
		assert.NoError(t, flushSkippingOverdue(s))

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.ErrorIs(t, s.Flush(ctx), status.Timeout, "an ordinary Flush skips no reader")

		publish()
		assert.ErrorIs(t, flushSkippingOverdue(s), status.Timeout, "the other reader is still waited for")
		publish(stuck, other)
		publish(other)
		assert.ErrorIs(t, flushSkippingOverdue(s), status.Timeout, "the reader has caught up, so it is waited for again")
	})
}

// An ackWriter has a foreign reader, which acknowledges unless isStuck is set.
type ackWriter struct {
	countingWriter
	isStuck atomic.Bool
}

func (w *ackWriter) WaitForAcks(timeout time.Duration) bool {
	time.Sleep(timeout)
	return !w.isStuck.Load()
}

func TestFlushSkipsOverdueForeignReadersUntilTheyAcknowledge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := newTopicStream(t, cyclone.QoS{Reliable: true})
		writer := &ackWriter{}
		s.SetWriter(writer)
		s.foreignCount = 1
		for range 2 {
			writer.isStuck.Store(true)
			assert.ErrorIs(t, flushSkippingOverdue(s), status.Timeout)
			assert.NoError(t, flushSkippingOverdue(s))
			writer.isStuck.Store(false)
			time.Sleep(2 * ackPollInterval)
		}
	})
}
