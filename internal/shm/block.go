package shm

import (
	"unsafe"

	"github.com/ddsbus/ddsbus/internal/wire"
)

// A Block is the memory of one payload, which must not change once it has been shared. It starts at a page boundary.
type Block struct {
	segment      *segment
	offset, size int
	holderCount  int // in this process
	entryCount   int // that refer to it, in all attachments, with those that are deferred
}

func (b *Block) isFree() bool { return b.holderCount == 0 && b.entryCount == 0 }

// Bytes returns the block's memory, which has arbitrary content. It is valid while the caller holds the block.
func (b *Block) Bytes() []byte { return b.segment.memory[b.offset:][:b.size:b.size] }

// Contains reports whether payload lies in b, which may be nil.
func (b *Block) Contains(payload []byte) bool {
	return b != nil && len(payload) <= b.size && b.getOffsetOf(payload) <= uintptr(b.size-len(payload))
}

func (b *Block) getOffsetOf(payload []byte) uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(payload))) - uintptr(unsafe.Pointer(unsafe.SliceData(b.Bytes())))
}

// Retain returns b with one more holder, who must release it too.
func (b *Block) Retain() *Block {
	b.segment.pool.mu.Lock()
	defer b.segment.pool.mu.Unlock()
	b.holderCount++
	b.segment.holderCount++
	return b
}

// Release ends one holder's use. It does nothing to a nil block.
func (b *Block) Release() {
	if b != nil {
		b.segment.pool.mu.Lock()
		defer b.segment.pool.mu.Unlock()
		b.holderCount--
		b.segment.release()
	}
}

// CanShare reports whether Share would succeed. Only a call of Share or Defer, or the end of the receiver's
// mapping, makes that false again.
func (b *Block) CanShare(to StreamKey) bool {
	b.segment.pool.mu.Lock()
	defer b.segment.pool.mu.Unlock()
	return b.segment.findReadyAttachment(to) != nil
}

// Share adds an entry for payload, which lies in b, to a receiver's table. That keeps the memory from being
// reused. It fails if the receiver is not attached, or has too much that it has not cleared.
func (b *Block) Share(to StreamKey, payload []byte, stamp int64) (_ wire.Descriptor, ok bool) {
	b.segment.pool.mu.Lock()
	defer b.segment.pool.mu.Unlock()
	a := b.segment.findReadyAttachment(to)
	if a == nil {
		return wire.Descriptor{}, false
	}
	a.shareDeferred()
	return a.addEntry(a.pinPayload(b, payload, stamp)), true
}

// Revoke undoes the Share that returned d, which must not have been sent.
func (b *Block) Revoke(to StreamKey, d wire.Descriptor) {
	b.segment.pool.mu.Lock()
	defer b.segment.pool.mu.Unlock()
	if a := b.segment.attachments[to]; a != nil && a.id == d.AttachmentID && a.table != nil {
		a.table.clear(d.EntryNumber)
	}
}
