package bus

import (
	"context"
	"unsafe"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/sendqueue"
	"github.com/ddsbus/ddsbus/internal/shm"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A LoanedSample is where to encode a large message, so that it is not copied again. It is in shared memory, or
// else in the memory of a DDS sample.
type LoanedSample struct {
	room   []byte
	block  *shm.Block
	memory cyclone.LoanedSample
	of     *publishing
}

func (p *publishing) recordSize(size int) {
	if size > wire.MaxPacketSize {
		p.largeSize.Store(int64(size))
	} else if p.largeSize.Load() != 0 {
		p.largeSize.Store(0)
	}
}

// LoanSample returns one only if the last message was large, as the next is then likely to be. The caller
// must release it.
func (p *Publisher) LoanSample() (_ LoanedSample, ok bool) {
	now := p.current.Load()
	if now == nil {
		return LoanedSample{}, false
	}
	size := int(now.largeSize.Load())
	if size == 0 {
		return LoanedSample{}, false
	}
	size += size / 8
	if l, ok := now.loanBlock(size); ok || now.native == nil {
		return l, ok
	}
	memory, ok := now.native.dds.LoanSample(size)
	if !ok {
		return LoanedSample{}, false
	}
	return LoanedSample{room: memory.Bytes(), memory: memory, of: now}, true
}

// LoanSharedSample returns a loaned sample in shared memory, unless a message of that size would not go through it. The
// caller must release it.
func (p *Publisher) LoanSharedSample(size int) (_ LoanedSample, ok bool) {
	if now, err := p.connected(); err == nil && size >= wire.MinSharedSize {
		return now.loanBlock(size)
	}
	return LoanedSample{}, false
}

// CheckSize returns the error for a message of that size, if the publisher would refuse it or is not connected.
func (p *Publisher) CheckSize(size int) error {
	now, err := p.connected()
	if err != nil {
		return err
	}
	return now.config.checkSize(size)
}

// loanBlock fails unless a subscriber can read the message in shared memory.
func (p *publishing) loanBlock(size int) (_ LoanedSample, ok bool) {
	var (
		block  *shm.Block
		offset int
	)
	switch size += sendqueue.MaxPadding; {
	case p.native != nil:
		block, offset = p.native.stream.Allocate(sendqueue.SampleOffset+size), sendqueue.SampleOffset
	case p.legacy != nil:
		block = p.legacy.queue.Allocate(p.topic, size)
	}
	if block == nil {
		return LoanedSample{}, false
	}
	return LoanedSample{room: block.Bytes()[offset:offset], block: block, of: p}, true
}

// Bytes returns an empty slice to append the message to. It is valid until Release.
func (l LoanedSample) Bytes() []byte { return l.room }

// Publish is the publisher's. A message that has outgrown the loaned sample, or would waste it, is copied.
func (l LoanedSample) Publish(ctx context.Context, payload []byte, key [16]byte) error {
	m, p := sendqueue.Message{Body: payload, Key: key}, l.of
	switch {
	case len(payload) < wire.MinSharedSize || len(payload) <= cap(l.room)/2:
	case l.block.Contains(payload) && cap(payload)-len(payload) >= sendqueue.MaxPadding:
		m.Block = l.block
	case unsafe.SliceData(payload) == unsafe.SliceData(l.room):
		m.LoanedSample = l.memory
	}
	p.recordSize(len(payload))
	err := p.config.checkSize(len(payload))
	switch {
	case err != nil:
	case p.native != nil:
		err = p.native.send(ctx, &m)
	default:
		err = p.legacy.queue.PublishFrom(ctx, p.topic, payload, m.Block)
	}
	return p.published(p.topic, err)
}

// Release ends the use of the loaned sample.
func (l LoanedSample) Release() {
	l.block.Release()
	l.memory.Release()
}
