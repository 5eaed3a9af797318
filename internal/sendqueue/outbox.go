package sendqueue

import (
	"cmp"
	"context"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// An Outbox is a group's sending side on the legacy wire. It has one stream to each inbox that it
// sends to, so the messages of all its endpoints keep one order.
type Outbox struct {
	table   *Table
	id      uint32
	monitor *monitor
	streams map[receiverKey]*packetStream
	// disconnected holds the closed streams to disconnected peers. They go on counting, so that a peer that
	// was only partitioned learns what it missed.
	disconnected      map[receiverKey]*packetStream
	durablePublishers []*Publisher
	openedCount       int // of streams, since the last probe
	isClosed          bool
}

// NewOutbox returns an outbox whose packets name id as their sender.
func (t *Table) NewOutbox(id uint32) *Outbox {
	o := &Outbox{
		table: t, id: id, monitor: newMonitor(),
		streams: map[receiverKey]*packetStream{}, disconnected: map[receiverKey]*packetStream{},
	}
	t.update(func() { t.outboxes[o] = struct{}{} })
	return o
}

// Close drops what is queued, and all later messages.
func (o *Outbox) Close() {
	o.table.update(func() { delete(o.table.outboxes, o) })
	o.monitor.Lock()
	defer o.monitor.Unlock()
	o.isClosed = true
	for key, s := range o.streams {
		o.closeStream(key, s)
	}
}

// openStream returns the stream to an inbox, or nil if it has none and the peer is lost.
func (o *Outbox) openStream(p *peer.Peer, inbox uint32) *packetStream {
	key := receiverKey{p.Prefix, inbox}
	if s := o.streams[key]; s != nil || o.isClosed || p.IsLost() {
		if s != nil && !p.IsLost() && s.resume(p, inbox) != nil {
			s.writer = p.Connect()
		}
		return s
	}
	s := o.disconnected[key]
	if delete(o.disconnected, key); s == nil {
		o.probeUnusedStreams()
		s = o.newStream(inbox)
	}
	s.writer, s.isClosed, s.isBlocked, s.isShedding = p.Connect(), false, false, false
	r, previous := s.addReceiver(p, inbox)
	if previous != nil {
		r.credited, r.needsRewind, s.resumeTotal = previous.credited, true, s.total
		s.markBlocked() // so that the watchdog polls again
	}
	if s.hasLosslessTarget {
		s.makeResumable(r)
	}
	o.addStream(s, r)
	return s
}

func (o *Outbox) addStream(s *packetStream, r *receiver) {
	s.batchSize, o.streams[r.getKey()] = int(min(wire.MaxPacketSize, r.peer.Window/2)), s
	o.table.update(func() { o.table.streams[s.id] = &s.stream })
}

func (o *Outbox) closeStream(key receiverKey, s *packetStream) {
	for _, r := range s.receivers {
		s.postControl(r, wire.ControlEnd, 0, 0)
	}
	if s.close(); s.callPool != nil {
		s.callPool.Close()
		s.callPool = nil
	}
	delete(o.streams, key)
}

// getSubscriberStream is openStream for a subscriber. If its peer is lost the stream is closed, unless
// it is lossless and the peer is only paused.
func (o *Outbox) getSubscriberStream(a *discovery.Advert, isLossless bool) *packetStream {
	if s := cmp.Or(o.openStream(a.Peer, a.Inbox), o.disconnected[receiverKey{a.Peer.Prefix, a.Inbox}]); s != nil {
		if s.hasLosslessTarget = s.hasLosslessTarget || isLossless; isLossless && !s.isClosed {
			s.makeResumable(s.receivers[0])
		}
		return s
	}
	s, r := o.newStream(a.Inbox), &receiver{peer: a.Peer, inbox: a.Inbox}
	if s.hasLosslessTarget = isLossless; isLossless && !o.isClosed {
		s.makeResumable(r)
	}
	if s.suspend(r) {
		s.receivers = []*receiver{r}
		o.addStream(s, r)
	} else {
		s.abandon(r)
	}
	return s
}

// probeUnusedStreams occasionally polls the streams that have never been used. An inbox that closes
// tells only the streams that it has received from.
func (o *Outbox) probeUnusedStreams() {
	const minOpenedCount = 64
	if o.openedCount++; o.openedCount < max(len(o.streams)/2, minOpenedCount) {
		return
	}
	o.openedCount = 0
	for _, s := range o.streams {
		if s.total == 0 {
			s.postControl(s.receivers[0], wire.ControlPoll, 0, 0)
		}
	}
}

// Post queues m for an inbox, however full its queue is, unless the peer is lost.
func (o *Outbox) Post(to *peer.Peer, inbox uint32, m *Message) Pending {
	o.monitor.Lock()
	defer o.monitor.Unlock()
	s := o.openStream(to, inbox)
	if s == nil {
		return Pending{}
	}
	s.enqueueCall(m)
	return Pending{&s.stream}
}

// Reply sends m to an inbox, unless the peer is lost. With mayWait it then waits for room for another.
func (o *Outbox) Reply(to *peer.Peer, inbox uint32, m *Message, mayWait bool) {
	o.monitor.Lock()
	defer o.monitor.Unlock()
	if s := o.openStream(to, inbox); s != nil {
		s.enqueueCall(m)
		if s.sendReply(m); mayWait {
			s.throttle()
		}
	}
}

// HasRoom reports whether a message for any subscriber would be accepted at once.
func (o *Outbox) HasRoom() bool {
	o.monitor.Lock()
	defer o.monitor.Unlock()
	for _, s := range o.streams {
		if s.isFull(s.hasLosslessTarget) {
			return false
		}
	}
	return true
}

func (o *Outbox) startFlush() *flush {
	o.monitor.Lock()
	defer o.monitor.Unlock()
	f := &flush{monitor: o.monitor}
	for _, s := range o.streams {
		f.add(&s.stream)
	}
	return f
}

// Flush returns once every inbox has what has been sent, ctx ends or sender stops.
func (o *Outbox) Flush(ctx context.Context, sender *Sender) error {
	return o.startFlush().wait(ctx, sender)
}

// FlushAtStop is a bounded Flush for a sender that has stopped. It reports whether all was delivered.
func (o *Outbox) FlushAtStop() bool { return o.startFlush().waitAtStop() }
