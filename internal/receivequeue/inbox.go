package receivequeue

import (
	"maps"
	"slices"

	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// An Inbox is a group's receiving side on the legacy wire. It queues each frame for the endpoint that
// the frame names.
type Inbox struct {
	table      *Table
	id         uint32
	dispatcher *Dispatcher
	members    map[uint32]member // by endpoint
	shared     mappingSet
}

type member struct {
	*Consumer
	service *Service // nil for a subscriber
}

// NewInbox returns the inbox with that number, for consumers of d.
func (t *Table) NewInbox(id uint32, d *Dispatcher) *Inbox {
	in := &Inbox{table: t, id: id, dispatcher: d, members: map[uint32]member{}}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.inboxes[id] = in
	return in
}

// Close ends the inbox's streams, and tells their senders.
func (in *Inbox) Close() {
	t := in.table
	t.mu.Lock()
	delete(t.inboxes, in.id)
	t.mu.Unlock()
	in.shared.close(in.dispatcher)
	for _, s := range t.findStreams(func(s *Stream) bool { return s.key.inbox == in.id }) {
		t.removeStream(s, false)
		s.peer.Post(wire.Control{Kind: wire.ControlGone, Stream: s.key.stream, Inbox: in.id})
	}
}

// Add has c take the frames for an endpoint until remove is called. They go to service unless that is nil.
func (in *Inbox) Add(endpoint uint32, c *Consumer, service *Service) (remove func()) {
	in.dispatcher.mu.Lock()
	defer in.dispatcher.mu.Unlock()
	in.members[endpoint] = member{c, service}
	return func() {
		in.dispatcher.mu.Lock()
		defer in.dispatcher.mu.Unlock()
		delete(in.members, endpoint)
	}
}

// getStream returns a peer's stream, which it adds if need be.
func (in *Inbox) getStream(from *peer.Peer, id uint32) *Stream {
	in.dispatcher.mu.Lock()
	defer in.dispatcher.mu.Unlock()
	s, _ := in.table.addStream(from, id, in.id, in.dispatcher)
	s.consumer = in.members[s.endpoint].Consumer
	if s.endpoint == 0 { // nothing has arrived, but there may be a gap to count
		for _, m := range in.members {
			if m.service == nil {
				s.consumer = m.Consumer
			}
		}
	}
	return s
}

// deliverControl offers a control to each of the inbox's services.
func (in *Inbox) deliverControl(from *peer.Peer, c wire.Control) {
	d := in.dispatcher
	d.mu.Lock()
	members := slices.Collect(maps.Values(in.members))
	d.arrivedAt = monotime.Now()
	d.mu.Unlock()
	for _, m := range members {
		if m.service != nil && m.service.ReceiveControl != nil {
			m.service.ReceiveControl(from, c)
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.dispatch(!from.IsSelf())
}

func (in *Inbox) deliver(s *Stream, packet *wire.Packet, stamp int64) error {
	d, now, isLossless := in.dispatcher, monotime.Now(), packet.Kind == wire.PacketLossless
	d.mu.Lock()
	defer d.mu.Unlock()
	if s.isSequenced = s.isSequenced || isLossless && s.peer.SupportsResend(); !s.checkStamp(stamp) {
		return nil
	}
	s.isLossless, s.lifespan, d.arrivedAt = isLossless, packet.Lifespan, now
	if s.publisher.IsZero() {
		s.publisher = wire.NewLegacyPublisherID(s.key.peer, packet.Sender)
	}
	var (
		m          member
		q          *topicQueue
		expiresAt  monotime.Time
		sharedSize int
	)
	frames := wire.NewFrameReader(packet.Body)
	for frames.Next() {
		if frames.Flags&wire.FrameHasEndpoint != 0 {
			if m = in.members[frames.Endpoint]; m.Consumer != nil {
				s.consumer, s.endpoint, expiresAt = m.Consumer, frames.Endpoint, s.getExpiry(m.Consumer, stamp)
				m.config.Owner.OnArrival()
			}
		}
		if frames.Flags != 0 {
			if q = nil; frames.Flags&wire.FrameIsShared != 0 {
				sharedSize += in.deliverShared(s, m, &frames, stamp, expiresAt)
				continue
			}
		}
		topic, payload, isReassembled := frames.Topic, frames.Payload, frames.Flags&wire.FrameIsFragment != 0
		if isReassembled {
			if payload = s.addFragment(m, &frames); payload == nil {
				continue
			}
			topic = s.reassembly.topic
		}
		s.count++
		switch {
		case m.Consumer == nil:
			continue
		case m.service != nil:
			if !isReassembled {
				payload = d.arena.Clone(payload)
			}
			d.callService(m.service, &Arrival{Stream: s, Data: payload, Size: len(payload), Stamp: stamp, ExpiresAt: expiresAt})
			continue
		case len(payload) > m.config.MaxSize:
			m.refuseTooLarge(string(topic), len(payload))
			continue
		}
		if q == nil {
			if q = m.findQueue(topic, true); q == nil {
				continue
			}
		}
		if !isReassembled && expiresAt == 0 && frames.MayHavePlainFrame() && m.hasRoomForBatch() {
			var followingCount int
			q, followingCount = d.pushBatch(&frames, q, s, stamp)
			s.count += uint64(followingCount)
			continue
		}
		e := d.pushMessage(q, s, stamp, expiresAt)
		if isReassembled {
			e.data, q = payload, nil
		} else {
			d.copyData(e, payload)
		}
		d.countPushed(e)
	}
	if frames.Err != nil && m.Consumer != nil {
		m.config.Owner.Report(problem.Decode, "", frames.Err.Error())
	}
	s.countSample(stamp, wire.PacketHeaderSize+len(packet.Body)+sharedSize)
	d.dispatch(!s.peer.IsSelf())
	return frames.Err
}
