package receivequeue

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A reassemblyBuffer joins the fragments of a large message on the legacy wire.
type reassemblyBuffer struct {
	serial      uint64
	topic       []byte
	bytes       []byte // nil while no message is incomplete
	largestSize uint64 // of the messages that have arrived whole
	updatedAt   monotime.Time
}

// Memory is reserved for at most maxReservationFactor times what a stream has been seen to send.
const maxReservationFactor = 8

// add returns the message once it is whole. One that has lost a fragment is dropped, and the sender
// finds that out from the count in the next credit.
func (r *reassemblyBuffer) add(f wire.Fragment, topic, payload []byte) (message []byte) {
	if r.updatedAt = monotime.Now(); f.Offset == 0 {
		r.serial, r.topic, r.bytes = f.Serial, append(r.topic[:0], topic...), []byte{}
	}
	size := uint64(len(r.bytes) + len(payload))
	if r.bytes == nil || f.Serial != r.serial || f.Offset != uint64(len(r.bytes)) || size > f.Total {
		r.bytes = nil
		return nil
	}
	if size > uint64(cap(r.bytes)) {
		r.bytes = append(make([]byte, 0, min(f.Total, max(size, r.largestSize)*maxReservationFactor)), r.bytes...)
	}
	if r.bytes = append(r.bytes, payload...); size == f.Total {
		message, r.bytes, r.largestSize = r.bytes, nil, max(r.largestSize, size)
	}
	return message
}

// addFragment takes the current frame, for an endpoint that may not exist. It returns the message once it is whole.
func (s *Stream) addFragment(m member, frame *wire.FrameReader) []byte {
	size, headerSize := int(min(frame.Fragment.Total, qos.LargestMaxSize+1<<10)), 0
	if m.service != nil {
		headerSize = m.service.HeaderSize
	}
	if m.Consumer != nil && size <= m.config.MaxSize+headerSize {
		if s.reassembly.updatedAt == 0 && s.peer.Process == nil {
			go s.table.TrimPartialMessages() // the sender may be a restart of one that died within a message
		}
		return s.reassembly.add(frame.Fragment, frame.Topic, frame.Payload)
	}
	if frame.Fragment.Offset == 0 {
		if s.count++; m.service != nil {
			s.dispatcher.callService(m.service, &Arrival{Stream: s, Data: frame.Payload[:min(len(frame.Payload), headerSize)], Size: size})
		} else if m.Consumer != nil {
			m.refuseTooLarge(string(frame.Topic), size)
		}
	}
	return nil
}

const (
	// maxPartialBytes bounds the partial messages of senders that may be dead. A process in another PID
	// namespace looks the same dead as frozen or partitioned, and a crash loop leaves many such.
	maxPartialBytes = 32 << 20
	// partialLifetime is how long one is kept for a lost sender. If that never noticed the partition, it
	// sends only the rest.
	partialLifetime = 5 * time.Minute
)

// partialMessages are the streams of lost senders that have an incomplete message.
type partialMessages struct {
	mu     sync.Mutex
	lostAt map[*Stream]monotime.Time
	timer  *time.Timer
}

func (t *Table) keepPartialMessage(s *Stream) {
	t.partials.mu.Lock()
	if t.partials.lostAt == nil {
		t.partials.lostAt = map[*Stream]monotime.Time{}
	}
	t.partials.lostAt[s] = monotime.Now()
	t.partials.mu.Unlock()
	t.TrimPartialMessages()
}

// TrimPartialMessages frees the partial messages of exited senders, and beyond maxPartialBytes the oldest
// of those whose senders are lost or silent. The newest is kept whatever its size.
func (t *Table) TrimPartialMessages() {
	type partialMessage struct {
		stream     *Stream
		size       int
		updatedAt  monotime.Time
		isLossless bool
	}
	inspect := func(s *Stream) partialMessage {
		s.dispatcher.mu.Lock()
		defer s.dispatcher.mu.Unlock()
		return partialMessage{s, cap(s.reassembly.bytes), s.reassembly.updatedAt, s.isLossless}
	}
	discard := func(m partialMessage) {
		m.stream.dispatcher.mu.Lock()
		defer m.stream.dispatcher.mu.Unlock()
		if m.stream.reassembly.updatedAt == m.updatedAt {
			m.stream.reassembly.bytes = nil
		}
		delete(t.partials.lostAt, m.stream)
	}

	t.partials.mu.Lock()
	defer t.partials.mu.Unlock()
	var candidates []partialMessage
	for s, lostAt := range t.partials.lostAt {
		switch m := inspect(s); {
		case m.size == 0 || m.updatedAt > lostAt:
			delete(t.partials.lostAt, s)
		case m.isLossless && t.cache.IsExpected(s.key.peer, ""): // its sender will resend only the rest
		case s.peer.HasExited() || monotime.Now()-lostAt > partialLifetime:
			discard(m)
		default:
			candidates = append(candidates, m)
		}
	}
	for _, s := range t.findStreams(func(s *Stream) bool { return s.peer.Process == nil }) {
		if m := inspect(s); m.size > 0 && !m.isLossless && monotime.Now()-m.updatedAt > wire.MaxStall {
			candidates = append(candidates, m)
		}
	}
	slices.SortFunc(candidates, func(a, b partialMessage) int { return cmp.Compare(b.updatedAt, a.updatedAt) })
	totalSize := 0
	for index, m := range candidates {
		if totalSize += m.size; index > 0 && totalSize > maxPartialBytes {
			discard(m)
		}
	}
	if len(t.partials.lostAt) > 0 {
		monotime.ResetTimer(&t.partials.timer, partialLifetime/10, t.TrimPartialMessages)
	}
}
