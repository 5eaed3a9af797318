package sendqueue

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/peer/peertest"
)

func TestMessagesAfterAReadersDiscoveryAreNotHistory(t *testing.T) {
	s, _ := newTopicStream(t, cyclone.QoS{Durable: true, KeepAll: true})
	s.ExpectReader(durableReader)
	require.Len(t, admitMessages(s, 20), 20)
	require.Zero(t, s.addCreditingReader(durableReader, peertest.NewRemote(t, "").Peer).historyEndStamp)
}

// A fullWriter calls itself in each write, and accepts no sample.
type fullWriter func()

func (w fullWriter) Write([]byte, []cyclone.Sample) (int, error) {
	w()
	return 0, nil
}

func (fullWriter) WaitForAcks(time.Duration) bool { return true }

func TestReaderThatJoinsDuringARefusedWriteDoesNotBlockTheStream(t *testing.T) {
	s, _ := newTopicStream(t, cyclone.QoS{Durable: true, KeepAll: true})
	var r *receiver
	s.SetWriter(fullWriter(func() {
		runLocked(s, func() { r = s.addCreditingReader(durableReader, peertest.NewRemote(t, "").Peer) })
	}))
	runLocked(s, func() {
		s.enqueue(&Message{})
		s.writeOldestBatch()
		require.Zero(t, r.historyEndStamp)
		require.Positive(t, s.getRoomOf(r))
	})
}
