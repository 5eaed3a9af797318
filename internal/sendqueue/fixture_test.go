package sendqueue

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/peer/peertest"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A countingWriter reports how many samples each write had.
type countingWriter chan int

func (w countingWriter) Write(_ []byte, samples []cyclone.Sample) (int, error) {
	w <- len(samples)
	return len(samples), nil
}

func (countingWriter) WaitForAcks(time.Duration) bool { return true }

type ignoringReporter struct{}

func (ignoringReporter) Report(problem.Kind, string, string)          {}
func (ignoringReporter) ReportDrop(problem.Kind, int, string, string) {}

func newSender() *Sender {
	return &Sender{Reporter: ignoringReporter{}, IsStopped: new(atomic.Bool), Depth: 1}
}

func newTopicStream(t *testing.T, writerQoS cyclone.QoS) (*TopicStream, countingWriter) {
	table, written := NewTable(discovery.NewCache(peertest.NewLocal(), nil), nil), make(countingWriter, 8)
	s := table.NewTopicStream(newSender(), writerQoS, writerQoS.KeepAll, wire.StallTimeout)
	s.SetWriter(written)
	t.Cleanup(s.Close)
	return s, written
}

// runLocked runs edit under s's monitor.
func runLocked(s *TopicStream, edit func()) {
	s.monitor.Lock()
	defer s.monitor.Unlock()
	edit()
}

// newBatch returns the next count samples for t to admit.
func newBatch(t *creditTracker, count int, size uint32) *batch {
	return &batch{createdAt: time.Unix(1, 0), total: t.last.total + uint64(count), samples: slices.Repeat([]cyclone.Sample{{Size: size}}, count)}
}

// admitMessages stands in for publishing count messages, and returns the samples that have room.
func admitMessages(s *TopicStream, count int) []cyclone.Sample {
	samples := s.admit(newBatch(&s.creditTracker, count, 8))
	s.total += uint64(len(samples))
	return samples
}

func addCreditedReceiver(t *creditTracker, window int64) *receiver {
	r := &receiver{peer: &peer.Peer{Window: window}, hasCredited: true}
	t.receivers = append(t.receivers, r)
	return r
}

func newCredit(stamp int64, count uint64) wire.Control {
	return wire.Control{Kind: wire.ControlCredit, Stamp: stamp, Count: count}
}

var durableReader = &cyclone.Entity{Kind: cyclone.KindReader, QoS: cyclone.QoS{Reliable: true, Durable: true}}
