package sendqueue

import (
	"slices"

	"github.com/ddsbus/ddsbus/internal/collection"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/shm"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A packetStream writes messages as the frames of packets, to one inbox. While it is open it has one receiver.
type packetStream struct {
	stream
	outbox            *Outbox
	inbox             uint32
	hasLosslessTarget bool      // it never goes back to false
	resumeTotal       uint64    // the total when its receiver last came back
	callPool          *shm.Pool // nil until its first large request or reply
}

func (o *Outbox) newStream(inbox uint32) *packetStream {
	s := &packetStream{outbox: o, inbox: inbox}
	s.init(o.table, o.monitor, s)
	s.tracksLagging, s.budget = true, &o.table.budget
	return s
}

// enqueue adds m to the queue, however full that is.
func (s *packetStream) enqueue(m *Message) {
	size, overhead := m.size(), len(m.topic)+wire.MaxFrameOverhead
	if wire.PacketHeaderSize+overhead+size > s.batchSize {
		if m.Block == nil || !s.enqueueShared(m) {
			s.countMessage(s.enqueueFragments(m), m)
		}
		return
	}
	b := s.getBatch(m, overhead+size)
	if len(b.bytes) == 0 {
		s.startPacket(b)
	}
	start := len(b.bytes)
	b.bytes = b.frames.AppendHeader(b.bytes, m.Endpoint, m.topic, nil, size)
	b.appendPayload(m.Head, m.Body)
	s.countBytes(b, len(b.bytes)-start)
	s.countMessage(b, m)
}

func (s *packetStream) startPacket(b *batch) {
	header := wire.Packet{Kind: wire.PacketMessages, Sender: uint16(s.outbox.id), Stream: s.id, Inbox: s.inbox, Lifespan: b.sender.Lifespan}
	if b.isLossless {
		header.Kind = wire.PacketLossless
	}
	b.bytes, b.samples = header.AppendHeader(b.bytes), append(b.samples, cyclone.Sample{})
}

// enqueueFragments splits a large message, so that it is sent within the receiver's window and blocks
// nothing else on the connection. It returns the batch of the last fragment.
func (s *packetStream) enqueueFragments(m *Message) (b *batch) {
	head, body, topic := m.Head, m.Body, m.topic
	fragment := wire.Fragment{Serial: s.total + 1, Total: uint64(m.size())}
	for isLast := false; !isLast; head, topic = nil, "" {
		overhead := len(topic) + wire.MaxFrameOverhead + len(head)
		size := min(len(body), max(s.batchSize-wire.PacketHeaderSize-overhead, s.batchSize/2))
		copied := body[:size]
		if m.isBorrowed {
			b = s.addBatch(m, 0)
			b.borrowed, b.isSealed, copied = copied, true, nil
		} else {
			b = s.getBatch(m, overhead+size)
		}
		if len(b.bytes) == 0 {
			s.startPacket(b)
		}
		b.bytes = b.frames.AppendHeader(b.bytes, m.Endpoint, topic, &fragment, len(head)+size)
		b.appendPayload(head, copied)
		b.total = s.total
		s.countBytes(b, overhead+size)
		fragment.Offset += uint64(len(head) + size)
		body, isLast = body[size:], size == len(body)
	}
	return b
}

// copyBorrowed copies a fragment out of its publisher's memory. Done just before the write, that
// leaves it in the CPU cache.
func (b *batch) copyBorrowed() {
	if b.borrowed != nil {
		b.moveToBuffer(len(b.borrowed))
		b.bytes, b.borrowed = append(b.bytes, b.borrowed...), nil
	}
}

// returnBorrowed copies the fragments that are still in their publisher's memory. One that is faster
// than the transport would only wait at its next message, so it waits here, while they are written.
func (s *packetStream) returnBorrowed(isFasterThanTransport bool) {
	if isFasterThanTransport {
		s.throttle()
	}
	for i := range s.batches.Len() {
		(*s.batches.At(i)).copyBorrowed()
	}
}

// isBusy reports whether the transport is still sending earlier messages.
func (s *packetStream) isBusy() bool {
	return s.batches.Len() > 0 || slices.ContainsFunc(s.receivers, func(r *receiver) bool {
		return !r.isLagging && s.last.cost-r.credited.cost > r.peer.Window/2
	})
}

func (*packetStream) prepareWrite(b *batch) bool {
	b.copyBorrowed()
	wire.SealPacket(b.bytes)
	b.samples[0].Size = uint32(len(b.bytes))
	return true
}

// Its descriptors travel in frames, so it announces none.
func (*packetStream) announce(*batch)            {}
func (*packetStream) announceDeferred(*receiver) {}

func (s *packetStream) onInboxClosed(r *receiver) bool {
	s.receivers, s.isUnneeded = nil, true
	s.outbox.closeStream(r.getKey(), s)
	return true
}

// abandon closes the stream, and keeps it in case its receiver comes back.
func (s *packetStream) abandon(r *receiver) {
	s.outbox.closeStream(r.getKey(), s)
	s.rememberReceiver(r)
	s.outbox.disconnected[r.getKey()] = s
}

// rewind queues the durable messages that r has missed ahead of the rest.
func (s *packetStream) rewind(r *receiver, stamp int64) bool {
	if s.inWrite != nil {
		return false // the head of the queue must stay
	}
	s.markUnblocked()
	if replays := s.findMissedHistory(s.findOffset(stamp).total); len(replays) > 0 {
		// They were counted when they were first sent, so they take the last numbers of the gap.
		later, total := s.batches, s.total
		s.batches, s.total = collection.Queue[*batch]{}, s.resumeTotal-uint64(len(replays))
		s.last.total = min(s.last.total, s.total)
		for _, m := range replays {
			s.enqueue(m.newMessage())
			*m.number = s.total
		}
		s.getNewestBatch().isSealed, s.total = true, total
		for i := range later.Len() {
			*s.batches.Push() = *later.At(i)
		}
	}
	s.entries, s.floor, r.credited = collection.Queue[entry]{}, s.last, s.last
	return true
}
