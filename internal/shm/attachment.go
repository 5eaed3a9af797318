package shm

import (
	"context"
	"errors"
	"slices"

	"github.com/ddsbus/ddsbus/internal/collection"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/wakeup"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// maxPinnedSize bounds the blocks that one receiver keeps from being reused, but for its newest. It leaves
// room for a default backlog and depth of 8 MiB messages.
const maxPinnedSize = 192 << 20

// An attachment is the sender's end of a Mapping.
type attachment struct {
	id         uint32
	table      *table // nil unless the receiver has the mapping
	lastNumber uint64
	pins       []pin // the oldest first
	pinnedSize int   // with that of the deferred payloads

	deferred     collection.Queue[payloadRef] // empty while table is nil
	deferredSize int

	startedAt    monotime.Time
	handshakeEnd context.Context // ends when the receiver has the mapping, or that has failed
	endHandshake context.CancelFunc
}

// A pin is the sender's own record of an entry that it has not yet seen cleared.
type pin struct {
	number uint64
	block  *Block
}

// startAttachment adds an attachment, which stays for retryDelay after it has failed or ended.
func (s *segment) startAttachment(to StreamKey) {
	a := &attachment{id: wire.NextID(), startedAt: monotime.Now()}
	a.handshakeEnd, a.endHandshake = context.WithCancel(s.ctx)
	s.attachments[to] = a
	s.running.Go(func() {
		if err := s.runAttachment(a, to); err != nil {
			s.pool.transport.ReportFailure(err)
		}
		a.endHandshake()
		wakeup.WaitTimeout(s.ctx.Done(), retryDelay)
		s.pool.mu.Lock()
		defer s.pool.mu.Unlock()
		delete(s.attachments, to)
	})
}

// runAttachment returns when either end has finished with the segment. A DDS lease has no part in that,
// since a receiver that is frozen beyond it may still be reading.
func (s *segment) runAttachment(a *attachment, to StreamKey) error {
	file, memory, err := createMemory("ddsbus-table", tableSize, 0)
	if err != nil {
		return err
	}
	defer unmap(memory)
	if err := commit(file, memory, 0, tableSize); err != nil {
		return errors.Join(err, file.Close())
	}
	conn := s.pool.transport.Attach(s.ctx, to, Offer{AttachmentID: a.id, Segment: s.file, Table: file})
	if _ = file.Close(); conn == nil {
		return nil
	}
	defer conn.Close()
	defer context.AfterFunc(s.ctx, func() { _ = conn.Close() })()
	s.setTable(a, asTable(memory))
	a.endHandshake()
	_, _ = conn.Read(make([]byte, 1)) // every result means the same
	s.setTable(a, nil)
	return nil
}

func (s *segment) setTable(a *attachment, t *table) {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	a.table = t
	a.dropDeferred()
	a.collectCleared()
}

// findReadyAttachment returns nil unless the receiver has the mapping, and room for another entry.
func (s *segment) findReadyAttachment(to StreamKey) *attachment {
	a := s.attachments[to]
	if a == nil || a.table == nil {
		return nil
	}
	if a.isFull() {
		if a.collectCleared(); a.isFull() {
			return nil
		}
	}
	return a
}

func (a *attachment) isFull() bool {
	usedCount := uint64(a.deferred.Len())
	if len(a.pins) > 0 {
		usedCount += a.lastNumber + 1 - a.pins[0].number
	}
	return a.pinnedSize >= maxPinnedSize || usedCount >= EntryCount
}

// pinPayload keeps b, in which payload lies, from being reused until unpin.
func (a *attachment) pinPayload(b *Block, payload []byte, stamp int64) payloadRef {
	b.entryCount++
	a.pinnedSize += b.size
	return payloadRef{b, b.offset + int(b.getOffsetOf(payload)), len(payload), stamp}
}

func (a *attachment) unpin(b *Block) {
	b.entryCount--
	a.pinnedSize -= b.size
}

func (a *attachment) addEntry(p payloadRef) wire.Descriptor {
	a.lastNumber++
	e := a.table.getEntry(a.lastNumber)
	e.stamp, e.offset, e.size = p.stamp, uint32(p.offset), uint32(p.size)
	e.number.Store(a.lastNumber)
	a.pins = append(a.pins, pin{a.lastNumber, p.block})
	return wire.Descriptor{AttachmentID: a.id, EntryNumber: a.lastNumber}
}

// collectCleared removes the pins that the receiver no longer needs.
func (a *attachment) collectCleared() {
	a.pins = slices.DeleteFunc(a.pins, func(p pin) bool {
		isCleared := a.table == nil || !a.table.contains(p.number)
		if isCleared {
			a.unpin(p.block)
		}
		return isCleared
	})
}
