package bus

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/peer/peertest"
	"github.com/ddsbus/ddsbus/internal/receivequeue"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// newOfflineServer returns a native server without DDS, and the deadlines of the requests that it runs.
func newOfflineServer(t *testing.T) (_ *nativeServer, runQueue func() []monotime.Time) {
	e := &Endpoint{}
	e.init(NewConfig(discovery.RoleServer, discovery.TypedLayer, discovery.NativeWire, "server"), nil)
	s, err := newSession(e, "service")
	require.NoError(t, err)
	s.consumer = e.group.dispatcher.NewConsumer(receivequeue.Config{Owner: s, IsStopped: &s.stopped, QoS: s.config.QoS})
	s.consumer.Start()
	t.Cleanup(func() {
		s.markStopped()
		s.consumer.Close()
	})
	var deadlines []monotime.Time
	v := &serving{session: s, handle: func(r *Request) { deadlines = append(deadlines, r.deadline-r.sentAt) }}
	return &nativeServer{serving: v, timeouts: map[clientKey]*timeoutReceiver{}}, func() []monotime.Time {
		s.consumer.Post(func() {}) // which dispatches
		synctest.Wait()
		return deadlines
	}
}

func addRequest(to *timeoutReceiver, from *peer.Peer, seq uint64) {
	to.server.requestMu.Lock()
	defer to.server.unlockRequests()
	c := &caller{server: to.server.serving, peer: from, client: 7, inbox: 8}
	to.addRequest(&Request{caller: c, header: wire.NativeHeader{Seq: seq}, sentAt: monotime.Now()})
}

func TestRequestWaitsInOrderForAMissingTimeoutAndAsksForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, runQueue := newOfflineServer(t)
		receiver, client := &timeoutReceiver{server: server}, peertest.NewRemote(t, "")
		receiver.addRecord(timeoutRecord{1, 1, 10 * time.Second})
		receiver.addRecord(timeoutRecord{3, 9, 30 * time.Second})
		for seq := range uint64(4) {
			addRequest(receiver, client.Peer, seq+1)
		}
		require.Equal(t, []time.Duration{10 * time.Second}, runQueue())
		time.Sleep(timeoutQueryInterval)
		synctest.Wait()
		require.Equal(t, []wire.Control{{Kind: wire.ControlTimeoutQuery, Stream: 7, Inbox: 8, Count: 2}}, client.ListControls())
		receiver.addRecord(timeoutRecord{2, 2, 20 * time.Second})
		require.Equal(t, []time.Duration{10 * time.Second, 20 * time.Second, 30 * time.Second, 30 * time.Second}, runQueue())
	})
}

func TestRequestFromBeforeAReconnectionBlocksNoLaterOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, runQueue := newOfflineServer(t)
		writer := &cyclone.Entity{QoS: cyclone.QoS{UserData: string(wire.NewUserData().With(wire.KeyDeadlines, "1"))}}
		lost := peertest.NewRemote(t, "")
		lost.MarkLost()
		addRequest(server.getTimeoutReceiver(writer), lost.Peer, 1)
		server.onRequestWriter(writer, false)
		server.onRequestWriter(writer, true)
		server.getTimeoutReceiver(writer).addRecord(timeoutRecord{2, 2, time.Minute})
		addRequest(server.getTimeoutReceiver(writer), peertest.NewRemote(t, "").Peer, 2)
		require.Equal(t, []time.Duration{time.Minute}, runQueue())
		require.EqualValues(t, 1, server.stats.dropped.Load())
	})
}

func TestCallsRecoverFromALostTimeoutRange(t *testing.T) {
	node, err := NewNode(t.Context(), "test", NodeSettings{Private: t.Name()})
	require.NoError(t, err)
	defer node.Close()
	newConfig := func(role discovery.Role) Config {
		config := NewConfig(role, discovery.TypedLayer, discovery.NativeWire, "echo")
		config.Node, config.Type.Name, config.ReplyType.Name = node, "Empty", "Empty"
		return config
	}
	var lostRangeCount atomic.Int32
	require.NoError(t, NewServer(newConfig(discovery.RoleServer), func(r *Request) {
		v, records := r.caller.server, &r.caller.timeouts.records
		v.requestMu.Lock()
		if records.Len() > 0 && records.At(0).last > r.header.Seq {
			records.Pop()
			lostRangeCount.Add(1)
		}
		v.requestMu.Unlock()
		assert.InDelta(t, time.Minute, r.deadline-r.sentAt, float64(10*time.Second))
		assert.NoError(t, r.Reply(r.Data))
	}).Connect("echo"))
	client := NewClient(newConfig(discovery.RoleClient))
	require.NoError(t, client.Connect("echo"))
	for callCount := 0; lostRangeCount.Load() < 3; callCount++ {
		require.Less(t, callCount, 100_000)
		_, err := client.Call(t.Context(), time.Minute, wire.CDRHeader[:])
		require.NoError(t, err)
	}
}
