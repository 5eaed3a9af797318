package shm

import (
	"context"
	"io"
	"os"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/wire"
)

const (
	// usagePeriod is how often a pool checks that it still needs the memory of its segment.
	usagePeriod = 5 * time.Second
	// A segment that is in use is replaced only to free more than minExcessSize.
	minExcessSize = 32 << 20
	// retryDelay is how long after a failure the next attempt to set up shared memory is made.
	retryDelay = time.Second
	// AttachTimeout is how long after its start an attachment is waited for. Its receiver may be frozen.
	AttachTimeout = wire.StallTimeout / 2
)

// A StreamKey names one receiver of one stream. Peer is the participant at the other end.
type StreamKey struct {
	Peer          cyclone.Prefix
	Stream, Inbox uint32
}

// An Offer is what a receiver needs for a Mapping.
type Offer struct {
	AttachmentID   uint32
	Segment, Table *os.File
}

// A Transport reaches the receivers of a participant's pools.
type Transport interface {
	// Attach returns a connection once the receiver has mapped the offer, or nil if that fails or ctx ends.
	// A read of the connection returns when the receiver no longer uses the mapping.
	Attach(ctx context.Context, to StreamKey, offer Offer) io.ReadCloser
	// ReportFailure is told why shared memory could not be set up. It must not block.
	ReportFailure(error)
}

// A Pool allocates the payloads of one sender. Each receiver that is attached can read all of them.
type Pool struct {
	transport Transport

	mu       sync.Mutex
	segment  *segment // nil while the pool is idle
	timer    *time.Timer
	retryAt  monotime.Time
	isClosed bool
}

// NewPool returns a pool, which holds no resource before the first call of Prepare.
func NewPool(transport Transport) *Pool { return &Pool{transport: transport} }

// Prepare reports whether a receiver can be sent a block. If it is not attached, that is started in the
// background.
func (p *Pool) Prepare(to StreamKey) (isReady bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.segment == nil && !p.isClosed && monotime.Now() >= p.retryAt {
		var err error
		if p.segment, err = newSegment(p); err != nil {
			p.retryAt = monotime.Now() + retryDelay
			p.transport.ReportFailure(err)
		} else {
			monotime.ResetTimer(&p.timer, usagePeriod, p.checkUsage)
		}
	}
	if p.segment == nil {
		return false
	}
	if p.segment.attachments[to] == nil {
		p.segment.startAttachment(to)
	}
	return p.segment.findReadyAttachment(to) != nil
}

// WaitForAttachments waits until those that Prepare has started have succeeded, failed or timed out, or ctx ends.
func (p *Pool) WaitForAttachments(ctx context.Context) {
	for ctx.Err() == nil {
		a, timeout := p.findStartingAttachment()
		if a == nil {
			return
		}
		select {
		case <-a.handshakeEnd.Done():
		case <-time.After(timeout):
		case <-ctx.Done():
		}
	}
}

func (p *Pool) findStartingAttachment() (_ *attachment, timeout time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.segment != nil {
		for _, a := range p.segment.attachments {
			if timeout = a.startedAt + AttachTimeout - monotime.Now(); timeout > 0 && a.handshakeEnd.Err() == nil {
				return a, timeout
			}
		}
	}
	return nil, 0
}

// Allocate returns a block of at least size bytes, or nil if there is no room. The caller must release it.
func (p *Pool) Allocate(size int) *Block {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.segment == nil {
		return nil
	}
	return p.segment.allocate(size)
}

// Close gives up the segment. Its blocks stay valid until they are released.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isClosed = true
	monotime.StopTimer(p.timer)
	p.retireSegment()
}

// checkUsage retires a segment that is idle or far too large. Its seals rule out freeing a part of it.
func (p *Pool) checkUsage() {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch s := p.segment; {
	case s == nil:
	case s.peakSize == 0 || s.committedSize > 4*s.peakSize+minExcessSize:
		p.retireSegment()
	default:
		s.peakSize = 0
		p.timer.Reset(usagePeriod)
	}
}

func (p *Pool) retireSegment() {
	if p.segment != nil {
		for _, a := range p.segment.attachments {
			a.shareDeferred()
		}
		p.segment.release()
		p.segment = nil
	}
}
