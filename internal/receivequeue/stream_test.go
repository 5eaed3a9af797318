package receivequeue

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/peer/peertest"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/wire"
)

func newCredit(stamp int64, count uint64) wire.Control {
	return wire.Control{Kind: wire.ControlCredit, Stream: 1, Inbox: 2, Stamp: stamp, Count: count}
}

func newStream(t interface{ Cleanup(func()) }) (*Stream, peertest.Remote) {
	sender := peertest.NewRemote(t, "")
	s, _ := NewTable(nil, wire.MaxWindow).addStream(sender.Peer, 1, 2, NewDispatcher())
	return s, sender
}

// Polls travel on the peer connection and native samples on their topic, so either may come first.
func TestPollIsAnsweredInEitherOrder(t *testing.T) {
	poll := func(s *Stream) { s.handleControl(wire.Control{Kind: wire.ControlPoll, Stamp: 7}) }
	sample := func(s *Stream) { s.countSample(7, 8) }
	for _, steps := range [][]func(*Stream){{poll, sample}, {sample, poll}} {
		s, sender := newStream(t)
		for _, step := range steps {
			step(s)
		}
		assert.Equal(t, []wire.Control{newCredit(7, 0)}, sender.ListControls())
	}
}

func TestFirstSampleIsCreditedAfterAnEarlyPoll(t *testing.T) {
	s, sender := newStream(t)
	s.handleControl(wire.Control{Kind: wire.ControlPoll})
	s.countSample(7, 8)
	assert.Equal(t, []wire.Control{newCredit(0, 0), newCredit(7, 0)}, sender.ListControls())
}

func TestBusyReceiverKeepsAnswering(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, sender := newStream(t)
		s.stamp = 7
		stop := s.table.creditPeriodically()
		time.Sleep(wire.StallTimeout + time.Millisecond)
		stop()
		assert.Equal(t, slices.Repeat([]wire.Control{newCredit(7, 0)}, wire.PollsPerStallTimeout), sender.ListControls())
	})
}

func TestLossIsCountedOnceHoweverOftenItsControlArrives(t *testing.T) {
	s, _ := newStream(t)
	s.consumer = newConsumer(s.dispatcher, 1, 0)
	for _, lostCount := range []uint64{2, 2, 5, 2} {
		s.handleControl(wire.Control{Kind: wire.ControlLost, Count: lostCount})
	}
	assert.Equal(t, 5, getDroppedCount(s.consumer))
}

var onePacket = formatPackets(wire.PacketMessages, 100, message{1, "a", "."})

// Cyclone reports a lost peer on another thread than the one that delivers its packets.
func TestPacketFromAPeerJustLostLeavesItsStreamWorking(t *testing.T) {
	in := newTestInbox(t, 1, qos.DefaultBacklog)
	in.receive(t, onePacket)
	removed := in.getOnlyStream()
	in.table.removeStream(removed, true)
	in.lastStamp++
	require.NoError(t, in.deliver(removed, &onePacket[0], in.lastStamp))
	in.receive(t, onePacket)
	in.sender = peertest.NewRemote(t, "")
	in.receive(t, onePacket)
	assert.Equal(t, []wire.Control{newCredit(4, 4)}, in.sender.ListControls())
}

func TestPeerThatIsBackGetsItsCreditsAgain(t *testing.T) {
	poll := func(table *Table, back *peer.Peer) {
		table.HandleControl(back, wire.Control{Kind: wire.ControlPoll, Stream: 1, Inbox: 2})
	}
	for name, c := range map[string]struct {
		isRemoved bool
		onReturn  func(*Table, *peer.Peer)
	}{"poll": {true, poll}, "poll after a late packet": {false, poll}, "discovery": {true, (*Table).CreditReturnedPeer}} {
		in := newTestInbox(t, 1, qos.DefaultBacklog)
		if in.receive(t, onePacket); c.isRemoved {
			in.table.removeStream(in.getOnlyStream(), true)
		}
		back := peertest.NewRemote(t, "")
		c.onReturn(in.table, back.Peer)
		assert.Equal(t, []wire.Control{newCredit(1, 1)}, back.ListControls(), name)
	}
}

func TestOnlyTheStartOfAResendMayFollowAGap(t *testing.T) {
	in := newTestInbox(t, 1, qos.DefaultBacklog)
	in.sender = peertest.NewRemote(t, peertest.HostUserData.WithNumber(wire.KeyPID, 1))
	deliver := func(kind wire.PacketKind, sequenceNumber int64) {
		packet := formatPackets(wire.PacketLossless, 100, message{1, "a", fmt.Sprint(sequenceNumber)})[0]
		if kind != wire.PacketLossless {
			packet.Kind, packet.Body = kind, append(packet.AppendHeader(nil), packet.Body...)
			wire.SealPacket(packet.Body)
		}
		require.NoError(t, in.table.DeliverPacket(in.sender.Peer, packet, sequenceNumber*(wire.SequenceModulus+1)))
	}
	deliver(wire.PacketLossless, 2)
	deliver(wire.PacketLossless, 3)
	require.Len(t, in.sender.ListControls(wire.ControlResend), 1)
	deliver(wire.PacketResendStart, 2)
	deliver(wire.PacketResent, 4)
	require.Len(t, in.sender.ListControls(wire.ControlResend), 2)
	deliver(wire.PacketResendStart, 3)
	deliver(wire.PacketResent, 4)
	deliver(wire.PacketLossless, 5)
	runQueue(in.dispatcher)
	require.Equal(t, []message{{1, "a", "2"}, {1, "a", "3"}, {1, "a", "4"}, {1, "a", "5"}}, in.handled)
}

func TestAnotherHostsClockDoesNotMoveASendTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		now, hourAgo, inAnHour := monotime.Now(), time.Now().Add(-time.Hour).UnixNano(), time.Now().Add(time.Hour).UnixNano()
		remote, local := &Stream{}, &Stream{sameClock: true}
		require.Equal(t, now, remote.EstimateSendTime(hourAgo))
		require.Equal(t, now, remote.EstimateSendTime(inAnHour))
		require.Equal(t, now-time.Hour, local.EstimateSendTime(hourAgo))
		require.Equal(t, now, local.EstimateSendTime(inAnHour), "the clock was set back")
	})
}
