package receivequeue

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/peer/peertest"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A dropCounter is an Owner that only counts dropped messages.
type dropCounter struct{ droppedCount atomic.Int64 }

func (c *dropCounter) ReportDrop(_ problem.Kind, count int, _, _ string) {
	c.droppedCount.Add(int64(count))
}
func (*dropCounter) Report(problem.Kind, string, string) {}
func (*dropCounter) OnArrival()                          {}
func (*dropCounter) OnMismatchedSample()                 {}
func (*dropCounter) OnPanic(string, any)                 {}

func getDroppedCount(c *Consumer) int { return int(c.config.Owner.(*dropCounter).droppedCount.Load()) }

// newStalledDispatcher returns one whose callbacks run only in runQueue.
func newStalledDispatcher() *Dispatcher {
	d := NewDispatcher()
	d.hasGoroutine = true
	return d
}

func runQueue(d *Dispatcher) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for d.queue.Len() > 0 {
		d.startRun(false)
	}
}

func newConsumer(d *Dispatcher, depth, backlog int) *Consumer {
	c := d.NewConsumer(Config{Owner: new(dropCounter), IsStopped: new(atomic.Bool), QoS: qos.QoS{Depth: depth, Backlog: backlog}, MaxSize: qos.DefaultMaxSize})
	c.Start()
	return c
}

type message struct {
	endpoint       uint32
	topic, payload string
}

// formatPackets returns packets of stream 1 for inbox 2, with at most about maxSize bytes in each frame and packet.
func formatPackets(kind wire.PacketKind, maxSize int, messages ...message) (packets []wire.Packet) {
	var frames wire.FrameWriter
	appendFrame := func(m message, fragment *wire.Fragment, payload string) {
		if len(packets) == 0 || len(packets[len(packets)-1].Body)+len(payload) > maxSize {
			packets, frames = append(packets, wire.Packet{Kind: kind, Stream: 1, Inbox: 2}), wire.FrameWriter{}
		}
		body := &packets[len(packets)-1].Body
		*body = append(frames.AppendHeader(*body, m.endpoint, m.topic, fragment, len(payload)), payload...)
	}
	for serial, m := range messages {
		if len(m.payload) <= maxSize {
			appendFrame(m, nil, m.payload)
			continue
		}
		for offset := 0; offset < len(m.payload); offset += maxSize {
			fragment := wire.Fragment{Serial: uint64(serial), Total: uint64(len(m.payload)), Offset: uint64(offset)}
			appendFrame(m, &fragment, m.payload[offset:min(offset+maxSize, len(m.payload))])
		}
	}
	return packets
}

// A testInbox has two subscribers, endpoints 1 and 2, of the topics "a" and "b". Their handlers run only in runQueue.
type testInbox struct {
	*Inbox
	sender    peertest.Remote
	lastStamp int64
	handled   []message
}

func newTestInbox(t interface{ Cleanup(func()) }, depth, backlog int) *testInbox {
	in := &testInbox{Inbox: NewTable(nil, wire.MaxWindow).NewInbox(2, newStalledDispatcher()), sender: peertest.NewRemote(t, "")}
	for endpoint := uint32(1); endpoint <= 2; endpoint++ {
		c := newConsumer(in.dispatcher, depth, backlog)
		c.takesBatch = true
		c.Subscribe("a", false)
		c.Subscribe("b", false)
		c.Handle = func(topic string, data []byte) {
			if in.handled = append(in.handled, message{endpoint, topic, string(data)}); len(data)%7 == 0 {
				panic("the messages after this one must still arrive")
			}
		}
		in.Add(endpoint, c, nil)
	}
	return in
}

func (in *testInbox) receive(t require.TestingT, packets []wire.Packet) {
	for _, packet := range packets {
		in.lastStamp++
		require.NoError(t, in.table.DeliverPacket(in.sender.Peer, packet, in.lastStamp))
	}
}

// send delivers a small message on each topic to the first subscriber, packed together.
func (in *testInbox) send(t *testing.T, topics ...string) {
	var messages []message
	for _, topic := range topics {
		messages = append(messages, message{1, topic, "."})
	}
	in.receive(t, formatPackets(wire.PacketMessages, wire.MaxPacketSize, messages...))
}

func (in *testInbox) getOnlyStream() *Stream {
	s, _ := in.table.find(streamKey{stream: 1, inbox: 2})
	return s
}
