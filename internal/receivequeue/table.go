package receivequeue

import (
	"slices"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/bufferpool"
	"github.com/ddsbus/ddsbus/internal/collection"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/wakeup"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// maxDepartedStreams is how many streams of lost peers keep their progress. One peer may have many.
const maxDepartedStreams = 1 << 16

// A Table holds a participant's inboxes and streams, and passes them packets, controls and peer events.
type Table struct {
	cache    *discovery.Cache
	window   int64
	partials partialMessages

	mu          sync.RWMutex
	inboxes     map[uint32]*Inbox
	readers     map[uint32]*Reader
	streams     map[streamKey]*Stream
	departed    collection.Recent[streamKey, *progress]
	creditsDue  []*Stream
	creditTimer *time.Timer
}

// NewTable returns an empty table for a participant that has announced that window.
func NewTable(cache *discovery.Cache, window int64) *Table {
	return &Table{cache: cache, window: window, inboxes: map[uint32]*Inbox{}, readers: map[uint32]*Reader{}, streams: map[streamKey]*Stream{}}
}

// find returns the stream with that key, and the inbox that it names. Either may be nil.
func (t *Table) find(key streamKey) (*Stream, *Inbox) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.streams[key], t.inboxes[key.inbox]
}

// DeliverPacket queues the messages of a packet, which may have been resent. It returns an error for a
// malformed one.
func (t *Table) DeliverPacket(from *peer.Peer, packet wire.Packet, stamp int64) error {
	s, inbox := t.find(streamKey{from.Prefix, packet.Stream, packet.Inbox})
	if inbox != nil && (s == nil || s.peer != from) {
		s = inbox.getStream(from, packet.Stream)
	}
	if packet.Kind == wire.PacketResendStart || packet.Kind == wire.PacketResent {
		var err error
		if s != nil {
			s.dispatcher.mu.Lock()
			if packet.Kind == wire.PacketResendStart {
				s.resendStartStamp = stamp
			}
			if s.receiveResent != nil {
				err = s.receiveResent(packet, stamp)
			}
			s.dispatcher.mu.Unlock()
		}
		if inbox == nil {
			return err
		}
		if packet, err = wire.ParsePacket(packet.Body); err != nil {
			return err
		}
	}
	if inbox == nil {
		from.Post(wire.Control{Kind: wire.ControlGone, Stream: packet.Stream, Inbox: packet.Inbox})
		return nil
	}
	return inbox.deliver(s, &packet, stamp)
}

// HandleControl acts on a sender's control.
func (t *Table) HandleControl(from *peer.Peer, c wire.Control) {
	key := streamKey{from.Prefix, c.Stream, c.Inbox}
	s, inbox := t.find(key)
	if inbox == nil {
		t.deliverShared(from, key, c)
	}
	switch c.Kind {
	case wire.ControlPing:
		c.Kind = wire.ControlPong
		from.Post(c)
	case wire.ControlPoll, wire.ControlLost, wire.ControlCheck, wire.ControlHistory:
		// A sender whose credits were lost may have no room for a packet that would reopen its stream.
		if inbox != nil && (s == nil || s.peer != from) && (c.Kind == wire.ControlLost || s != nil || t.hasDeparted(key)) {
			s = inbox.getStream(from, c.Stream)
		}
		if s != nil {
			s.handleControl(c)
		} else if c.Kind == wire.ControlPoll {
			answer := wire.Control{Kind: wire.ControlCredit, Stream: c.Stream, Inbox: c.Inbox}
			if inbox == nil {
				answer.Kind = wire.ControlGone
			}
			from.Post(answer)
		}
	case wire.ControlEnd:
		if s != nil {
			t.removeStream(s, false)
		}
	case wire.ControlTimeout, wire.ControlTimeoutRange, wire.ControlTimeoutQuery:
		if inbox != nil {
			inbox.deliverControl(from, c)
		}
	}
}

func (t *Table) hasDeparted(key streamKey) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.departed.Contains(key)
}

// addStream returns the stream of a peer, and whether it has just taken over the progress of an earlier one.
func (t *Table) addStream(from *peer.Peer, id, inbox uint32, d *Dispatcher) (s *Stream, isBack bool) {
	key := streamKey{from.Prefix, id, inbox}
	t.mu.Lock()
	old := t.streams[key]
	if old != nil && old.peer == from {
		t.mu.Unlock()
		return old, false
	}
	s = &Stream{key: key, table: t, peer: from, sameClock: from.SameClock, dispatcher: d}
	if s.progress, isBack = t.departed.Take(key); old != nil {
		s.progress, isBack = old.progress, true // its last packet came just as its peer was lost
		old.isClosed.Store(true)
	} else if !isBack {
		s.progress = new(progress)
	}
	t.streams[key] = s
	t.mu.Unlock()
	if isBack {
		from.Connect() // so that even a few samples are credited: only a credit reveals the gap
	}
	return s, isBack
}

func (t *Table) findStreams(accept func(*Stream) bool) (found []*Stream) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, s := range t.streams {
		if accept(s) {
			found = append(found, s)
		}
	}
	return found
}

// removeStream closes a stream. If its sender may come back, its progress is kept.
func (t *Table) removeStream(s *Stream, mayReturn bool) {
	d := s.dispatcher
	d.mu.Lock()
	d.held = slices.DeleteFunc(d.held, func(other *Stream) bool { return other == s })
	if !mayReturn && !s.IsClosed() {
		s.reassembly.bytes = nil // a service may still refer to s
	}
	hasPartialMessage := s.reassembly.bytes != nil
	d.mu.Unlock()

	t.mu.Lock()
	isCurrent := t.streams[s.key] == s
	if s.isClosed.Store(true); isCurrent {
		if delete(t.streams, s.key); mayReturn {
			t.departed.PutWithin(maxDepartedStreams, s.key, s.progress)
		}
	}
	t.mu.Unlock()
	if isCurrent && mayReturn && hasPartialMessage {
		t.keepPartialMessage(s)
	}
}

// RemovePeer closes the streams of a peer that DDS has deleted.
func (t *Table) RemovePeer(p *peer.Peer) {
	for _, s := range t.findStreams(func(s *Stream) bool { return s.peer == p }) {
		t.removeStream(s, p.MayReturn())
	}
}

// ForgetPeer deletes the progress that was kept for a peer whose process has exited.
func (t *Table) ForgetPeer(p *peer.Peer) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key := range t.departed.All() {
		if key.peer == p.Prefix {
			t.departed.Take(key)
		}
	}
}

// CreditReturnedPeer credits the legacy streams of a peer that is back. It may never have noticed the
// partition, and be waiting for credits that were lost in it.
func (t *Table) CreditReturnedPeer(back *peer.Peer) {
	var streams []*Stream // not added to the table, since they may have ended meanwhile
	t.mu.RLock()
	for key, progress := range t.departed.All() {
		if inbox := t.inboxes[key.inbox]; inbox != nil && key.peer == back.Prefix {
			streams = append(streams, &Stream{key: key, peer: back, dispatcher: inbox.dispatcher, progress: progress})
		}
	}
	t.mu.RUnlock()
	creditStreams(streams)
}

func creditStreams(streams []*Stream) {
	for _, s := range streams {
		s.handleControl(wire.Control{Kind: wire.ControlPoll})
	}
}

// scheduleCredit has s credit what it has received within wire.CreditDelay.
func (t *Table) scheduleCredit(s *Stream) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.creditsDue = append(t.creditsDue, s); len(t.creditsDue) == 1 {
		monotime.ResetTimer(&t.creditTimer, wire.CreditDelay, t.sendDueCredits)
	}
}

func (t *Table) sendDueCredits() {
	t.mu.Lock()
	due := t.creditsDue
	t.creditsDue = nil
	t.mu.Unlock()
	for _, s := range due {
		s.dispatcher.mu.Lock()
		if s.isCreditDue = false; s.uncreditedCost > 0 {
			s.sendCredit()
		}
		s.dispatcher.mu.Unlock()
	}
}

// minSlowGatherSize is the size from which gathering a sample may outlast a sender's stall timeout.
// Memory that has to be paged in can take over 10 ms a megabyte.
const minSlowGatherSize = 2 << 20

// Gather returns a sample's bytes, and the buffer that its fragments had to be copied to, if any.
func (t *Table) Gather(a cyclone.Arrival) ([]byte, *bufferpool.Buffer) {
	if sample, ok := a.Bytes(); ok {
		return sample, nil
	}
	if a.Size() >= minSlowGatherSize {
		defer t.creditPeriodically()()
	}
	buffer := bufferpool.Get(a.Size())
	buffer.Bytes = buffer.Bytes[:a.Size()]
	a.CopyTo(buffer.Bytes)
	return buffer.Bytes, buffer
}

// creditPeriodically answers for a receive thread that is too busy to read polls. Senders would
// otherwise take this process for frozen, and drop messages.
func (t *Table) creditPeriodically() (stop func()) {
	stopped := make(chan struct{})
	timer := time.AfterFunc(wire.PollInterval, func() {
		for isBusy := true; isBusy; isBusy = !wakeup.WaitTimeout(stopped, wire.PollInterval) {
			creditStreams(t.findStreams(func(*Stream) bool { return true }))
		}
	})
	return func() {
		timer.Stop()
		close(stopped)
	}
}
