package sendqueue

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/internal/bufferpool"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/shm"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A Sender is what a sending endpoint's settings mean to the streams that it sends on.
type Sender struct {
	Reporter  problem.Reporter
	IsStopped *atomic.Bool
	Lifespan  time.Duration
	// A queue that is shedding keeps Depth messages, and more up to Backlog bytes and, unless it is 0,
	// MaxQueued messages.
	Depth, Backlog, MaxQueued int
	// NeverWaits says that it adds to a full queue, so the backlog alone is the bound.
	NeverWaits bool
	// IsUrgent says that a caller is waiting for each message.
	IsUrgent bool
	// IsBackground says that the program did not ask for these messages, so a silent receiver must not delay its
	// start or its exit. It applies to a TopicStream.
	IsBackground bool
}

// A Message is Head followed by Body. A stream copies both, unless they lie in LoanedSample or Block.
type Message struct {
	Head, Body   []byte
	Sender       *Sender
	IsFollowed   bool                 // its sender is about to send another
	Endpoint     uint32               // on the legacy wire
	Key          [16]byte             // on the native wire
	LoanedSample cyclone.LoanedSample // on the native wire
	Change       cyclone.Change       // of a key sample or a headerless reply, on the native wire
	Block        *shm.Block           // only with a Body of at least wire.MinSharedSize, and no Head

	topic      string // on the legacy wire
	isLossless bool
	isBorrowed bool // Body stays valid until copyBorrowed is called
}

func (m *Message) size() int { return len(m.Head) + len(m.Body) }

// A batch is a run of queued messages that is written in one call: one packet of frames on the
// legacy wire, and one sample for each message on the native wire.
type batch struct {
	bytes        []byte
	buffer       *bufferpool.Buffer   // holds bytes, until the batch is compacted
	loan         cyclone.LoanedSample // holds them instead
	borrowed     []byte               // follows bytes, and is still in its sender's memory
	samples      []cyclone.Sample
	writtenCount int    // of samples
	messageCount int    // of the unwritten messages that end in this batch
	total        uint64 // the stream's count of messages, as of the last one here
	queuedBytes  int
	createdAt    time.Time
	sender       *Sender // of its first message
	isLossless   bool
	isSealed     bool // it takes no more messages
	isUrgent     bool // it does not wait for a flood to fill it
	isFollowed   bool // the sender of its last message is about to send another
	frames       wire.FrameWriter
	sharedPayload
}

var batchPool = sync.Pool{New: func() any { return new(batch) }}

// isSparse reports whether b uses little of its buffer.
func (b *batch) isSparse() bool { return b.buffer != nil && len(b.bytes) < cap(b.bytes)/4 }

// moveToBuffer copies b's bytes to a buffer with room for extra more.
func (b *batch) moveToBuffer(extra int) {
	previous := b.buffer
	b.buffer = bufferpool.Get(len(b.bytes) + extra)
	b.bytes = append(b.buffer.Bytes, b.bytes...)
	previous.Release()
}

func (b *batch) release() {
	b.loan.Release()
	b.releaseBlock()
	if b.buffer != nil {
		b.buffer.Release()
	}
	*b = batch{samples: b.samples}
	batchPool.Put(b)
}

func (b *batch) appendPayload(head, body []byte) {
	if len(head) > 0 {
		b.bytes = append(b.bytes, head...)
	}
	b.bytes = append(b.bytes, body...)
}

func (s *stream) getNewestBatch() *batch {
	if n := s.batches.Len(); n > 0 {
		return *s.batches.At(n - 1)
	}
	return nil
}

// getBatch returns the newest batch, or a new one if size more bytes of m do not belong there.
func (s *stream) getBatch(m *Message, size int) *batch {
	if b := s.getNewestBatch(); b != nil {
		isAlike := b.isLossless == m.isLossless && b.sender.Lifespan == m.Sender.Lifespan
		if isAlike && !b.isSealed && len(b.bytes)+size <= s.batchSize && (!s.isBlocked || s.mayGrowWhileBlocked(b, m.Sender)) {
			return b
		}
	}
	return s.addBatch(m, max(size+wire.PacketHeaderSize, s.batchSize))
}

// mayGrowWhileBlocked limits a batch that has to wait, as its messages share its age and are dropped together.
func (s *stream) mayGrowWhileBlocked(b *batch, sender *Sender) bool {
	return time.Since(b.createdAt) < time.Millisecond && (sender.MaxQueued == 0 || !s.isShedding || b.messageCount < sender.MaxQueued/4)
}

// addBatch seals the newest batch, and starts an empty one with room for size bytes.
func (s *stream) addBatch(m *Message, size int) *batch {
	if b := s.getNewestBatch(); b != nil {
		if !b.isSealed && b.isSparse() {
			b.bytes, b.samples = slices.Clone(b.bytes), slices.Clone(b.samples)
			b.buffer.Release()
			b.buffer = nil
		}
		b.isSealed = true
		s.shed(m.Sender, 0) // m is about to be added
	}
	b, buffer := batchPool.Get().(*batch), bufferpool.Get(size)
	*b = batch{
		bytes: buffer.Bytes, buffer: buffer, samples: b.samples[:0],
		createdAt: time.Now(), sender: m.Sender, isLossless: m.isLossless,
	}
	*s.batches.Push(), s.isLingering = b, false
	return b
}

func (s *stream) countBytes(b *batch, size int) {
	b.queuedBytes += size
	s.queuedBytes += size
}

// countMessage counts m, which ends in b.
func (s *stream) countMessage(b *batch, m *Message) {
	s.total++
	s.queuedCount++
	b.messageCount++
	b.total = s.total
	if m.Sender.IsUrgent || m.size() > s.batchSize/4 {
		b.isUrgent, b.isFollowed = true, m.IsFollowed
		s.isLingering = s.isLingering && m.IsFollowed
	}
}

// uncount is called for a batch that is leaving the queue.
func (s *stream) uncount(b *batch) {
	s.queuedBytes -= b.queuedBytes
	s.queuedCount -= b.messageCount
}

// countUnadmitted counts the queued messages that have not been offered to the writer.
func (s *stream) countUnadmitted() (count uint64) {
	for i := range s.batches.Len() {
		b := *s.batches.At(i)
		count += min(uint64(b.messageCount), b.total-min(s.last.total, b.total))
	}
	return count
}
