package shm

// This file holds payloads for a receiver that has stopped reading. They get no entries yet, so the
// sender can still drop the oldest of them.

// A payloadRef is what an entry says.
type payloadRef struct {
	block        *Block
	offset, size int
	stamp        int64
}

// A Retention bounds a receiver's deferred payloads: the newest Count are kept, and more up to Size bytes.
type Retention struct{ Count, Size int }

// Defer is Share, but adds the entry only with the next Share or ShareDeferred, or when the pool gives up
// the segment. Until then, newer payloads beyond keep displace it.
func (b *Block) Defer(to StreamKey, payload []byte, stamp int64, keep Retention) {
	s := b.segment
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	a := s.findReadyAttachment(to)
	if a == nil {
		return
	}
	*a.deferred.Push() = a.pinPayload(b, payload, stamp)
	a.deferredSize += b.size
	for a.deferred.Len() > keep.Count && a.deferredSize > keep.Size {
		a.unpin(a.popDeferred().block)
	}
	if s != s.pool.segment {
		a.shareDeferred()
	}
}

// ShareDeferred adds the entries of a receiver's deferred payloads.
func (p *Pool) ShareDeferred(to StreamKey) { p.updateAttachment(to, (*attachment).shareDeferred) }

// DropDeferred forgets a receiver's deferred payloads.
func (p *Pool) DropDeferred(to StreamKey) { p.updateAttachment(to, (*attachment).dropDeferred) }

func (p *Pool) updateAttachment(to StreamKey, update func(*attachment)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.segment != nil && p.segment.attachments[to] != nil {
		update(p.segment.attachments[to])
	}
}

func (a *attachment) popDeferred() payloadRef {
	oldest := *a.deferred.At(0)
	a.deferred.Pop()
	a.deferredSize -= oldest.block.size
	return oldest
}

func (a *attachment) shareDeferred() {
	for a.deferred.Len() > 0 {
		a.addEntry(a.popDeferred())
	}
}

func (a *attachment) dropDeferred() {
	for a.deferred.Len() > 0 {
		a.unpin(a.popDeferred().block)
	}
}
