package sendqueue

import (
	"context"

	"github.com/ddsbus/ddsbus/internal/bufferpool"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/shm"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// This file sends large messages of the legacy wire through shared memory. A frame carries a descriptor in
// place of the payload, and costs as much as that would in the queue and in the window.

// minAwaitedSize is the size from which a published message waits for its receivers to attach. A smaller
// one is sooner copied through DDS.
const minAwaitedSize = 1 << 20

// A sharedPayload is the part of a batch that lies in shared memory. The zero value is none.
type sharedPayload struct {
	block *shm.Block
	// On the legacy wire:
	sharedSize int
	receiver   shm.StreamKey
	descriptor wire.Descriptor
	// On the native wire:
	isAnnounced   bool          // so it is not passed to the DDS writer
	orderDeadline monotime.Time // until when it waits for the credits of earlier samples
}

func (b *batch) releaseBlock() {
	if b.sharedSize > 0 && b.writtenCount == 0 {
		b.block.Revoke(b.receiver, b.descriptor)
	}
	b.block.Release()
}

// copyToBlock returns a block that holds m from offset on, with room for padding, or nil if pool has no room.
func (m *Message) copyToBlock(pool *shm.Pool, offset int) (_ *shm.Block, payload []byte) {
	block := pool.Allocate(offset + m.size() + MaxPadding)
	if block == nil {
		return nil, nil
	}
	payload = block.Bytes()[offset:][:m.size()]
	bufferpool.Copy(payload[copy(payload, m.Head):], m.Body)
	return block, payload
}

func (s *packetStream) getStreamKey() shm.StreamKey {
	return shm.StreamKey{Peer: s.receivers[0].peer.Prefix, Stream: s.id, Inbox: s.inbox}
}

// prepareSharing reports whether the stream can be sent a block of pool, which it attaches if need be.
func (s *packetStream) prepareSharing(pool *shm.Pool) bool {
	return !s.isClosed && s.receivers[0].peer.SharesMemory && !s.receivers[0].peer.IsLost() && pool.Prepare(s.getStreamKey())
}

// enqueueShared queues a descriptor of m, whose Body lies in its Block, unless the receiver cannot take one.
func (s *packetStream) enqueueShared(m *Message) bool {
	key := s.getStreamKey()
	descriptor, ok := m.Block.Share(key, m.Body, 0)
	if !ok {
		return false
	}
	b := s.addBatch(m, wire.PacketHeaderSize+len(m.topic)+wire.MaxFrameOverhead+wire.DescriptorSize)
	s.startPacket(b)
	b.bytes, b.isSealed = b.frames.AppendSharedFrame(b.bytes, m.Endpoint, m.topic, descriptor), true
	b.sharedPayload = sharedPayload{block: m.Block.Retain(), sharedSize: len(m.Body), receiver: key, descriptor: descriptor}
	s.countBytes(b, len(b.bytes)+b.sharedSize)
	s.countMessage(b, m)
	return true
}

// enqueueCall queues a request or a reply. The stream has its own pool for those, as they are for its
// receiver alone.
func (s *packetStream) enqueueCall(m *Message) {
	if m.size() >= wire.MinSharedSize {
		if s.callPool == nil {
			s.callPool = shm.NewPool(s.table.transport)
		}
		if s.prepareSharing(s.callPool) {
			if block, payload := m.copyToBlock(s.callPool, 0); block != nil {
				defer block.Release()
				m.Head, m.Body, m.Block = nil, payload, block
			}
		}
	}
	s.enqueue(m)
}

// prepareSharing reports whether any target of r can be sent a block.
func (p *Publisher) prepareSharing(r *route) (hasReadyTarget bool) {
	for _, t := range r.targets {
		hasReadyTarget = t.stream.prepareSharing(p.pool) || hasReadyTarget
	}
	return hasReadyTarget
}

// moveToBlock has m's Body lie in a block, if that is of use to a target of r. The caller must release the
// result, which is nil unless a block was allocated.
func (p *Publisher) moveToBlock(r *route, m *Message) (allocated *shm.Block) {
	if p.prepareSharing(r) && m.Block == nil {
		if block, payload := m.copyToBlock(p.pool, 0); block != nil {
			m.Body, m.Block, allocated = payload, block, block
		}
	}
	return allocated
}

// waitForAttachments precedes a message of topic, so that even the first is written only once.
func (p *Publisher) waitForAttachments(ctx context.Context, topic string) {
	if cyclone.Delivering() { // the confirmations would arrive on this very thread
		return
	}
	p.outbox.monitor.Lock()
	if r, err := p.waitForRoute(ctx, topic, false); err == nil {
		p.prepareSharing(r)
	}
	p.outbox.monitor.Unlock()
	p.pool.WaitForAttachments(ctx)
}

// Allocate returns a block in which to write a message of topic, or nil if no subscriber could read it
// there. The caller must release it.
func (p *Publisher) Allocate(topic string, size int) *shm.Block {
	if size >= minAwaitedSize {
		p.waitForAttachments(context.Background(), topic)
	}
	p.outbox.monitor.Lock()
	r := p.routes[topic]
	canShare := r != nil && p.prepareSharing(r)
	if p.outbox.monitor.Unlock(); !canShare { // new pages would keep credits waiting for the monitor
		return nil
	}
	return p.pool.Allocate(size)
}
