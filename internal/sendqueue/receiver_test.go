package sendqueue

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/peer/peertest"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// loseReceiver removes r as if its peer were partitioned.
func loseReceiver(s *TopicStream, r *receiver) {
	r.peer.MarkLost()
	s.abandon(r)
}

// A connection repeats what it could not deliver, so answers from before a partition may follow it.
func TestOnlyACreditAfterThePongRevealsAGap(t *testing.T) {
	s, _ := newTopicStream(t, cyclone.QoS{KeepAll: true})
	join := func() (p peertest.Remote, r *receiver, pong wire.Control) {
		p = peertest.NewRemote(t, "")
		r, _ = s.addReceiver(p.Peer, 0)
		return p, r, wire.Control{Kind: wire.ControlPong, Count: r.pingID}
	}
	_, r, _ := join()
	loseReceiver(s, r)
	_, r, earlierPong := join()
	stamp := admitMessages(s, 3)[2].Stamp
	loseReceiver(s, r)
	s.total = 5

	back, _, pong := join()
	s.handleControl(back.Peer, earlierPong)
	s.handleControl(back.Peer, newCredit(0, 0))
	assert.Empty(t, back.ListControls(wire.ControlLost))
	s.handleControl(back.Peer, pong)
	for range 2 {
		s.handleControl(back.Peer, newCredit(stamp, 3))
	}
	assert.Equal(t, []wire.Control{{Kind: wire.ControlLost, Stream: s.id, Count: 2}}, back.ListControls(wire.ControlLost))
}

func TestLostCountIsRepeatedAfterAPartition(t *testing.T) {
	s, _ := newTopicStream(t, cyclone.QoS{KeepAll: true})
	for _, receivedCount := range []uint64{1, 4} {
		p := peertest.NewRemote(t, "")
		r, _ := s.addReceiver(p.Peer, 0)
		s.handleControl(p.Peer, newCredit(admitMessages(s, 3)[2].Stamp, receivedCount))
		assert.Equal(t, []wire.Control{{Kind: wire.ControlLost, Stream: s.id, Count: 2}}, p.ListControls(wire.ControlLost))
		loseReceiver(s, r)
	}
}

// newLocalProcess returns a peer that is a running process on this host.
func newLocalProcess(t *testing.T) peertest.Remote {
	return peertest.NewRemote(t, peertest.HostUserData.WithNumber(wire.KeyPID, 1))
}

func TestResumingReceiverIsPolledAfterTheStreamUnblocks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := newTopicStream(t, cyclone.QoS{KeepAll: true})
		p := newLocalProcess(t)
		runLocked(s, func() {
			r, _ := s.addReceiver(p.Peer, 1)
			r.state = resuming
			s.markBlocked()
			s.markUnblocked() // as when a write completes, or another receiver has resumed
		})
		time.Sleep(wire.StallTimeout)
		require.NotEmpty(t, p.ListControls(wire.ControlPoll))
	})
}

func TestResendThatIsNotCreditedIsRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := newTopicStream(t, cyclone.QoS{KeepAll: true})
		p := newLocalProcess(t)
		runLocked(s, func() {
			r, _ := s.addReceiver(p.Peer, 0)
			s.makeResumable(r)
		})
		require.NoError(t, s.Publish(t.Context(), &Message{Body: wire.CDRHeader[:]}))
		countResends := func() int { // each ends with a poll for the last sample
			return len(slices.DeleteFunc(p.ListControls(wire.ControlPoll), func(c wire.Control) bool { return c.Stamp == 0 }))
		}
		before := countResends()
		s.handleControl(p.Peer, wire.Control{Kind: wire.ControlResend})
		time.Sleep(2 * probeInterval)
		require.Equal(t, before+1, countResends())
		s.handleControl(p.Peer, wire.Control{Kind: wire.ControlPong, Count: p.ListControls(wire.ControlPing)[0].Count})
		s.handleControl(p.Peer, newCredit(0, 0))
		synctest.Wait()
		require.Equal(t, before+2, countResends())
	})
}

// An unacknowledgedWriter is a DDS writer that has a frozen reader.
type unacknowledgedWriter struct{ Writer }

func (unacknowledgedWriter) WaitForAcks(timeout time.Duration) bool {
	time.Sleep(timeout)
	return false
}

func TestHandshakeUsesCreditsWhileAnotherReaderIsFrozen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, written := newTopicStream(t, cyclone.QoS{Depth: 1})
		s.SetWriter(unacknowledgedWriter{written})
		joiner, later := newLocalProcess(t), newLocalProcess(t)
		runLocked(s, func() { s.addReceiver(joiner.Peer, 0) })
		time.AfterFunc(wire.PollInterval, func() { runLocked(s, func() { s.addReceiver(later.Peer, 0) }) })
		require.NoError(t, s.Publish(t.Context(), &Message{}))
		require.Equal(t, []wire.Control{{Kind: wire.ControlPoll, Stream: s.id, Stamp: s.last.stamp}}, joiner.ListControls())
		require.Equal(t, s.receivers[1:], s.connecting, "the next message waits for the reader that matched meanwhile")
	})
}
