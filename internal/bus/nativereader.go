package bus

import (
	"sync"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/receivequeue"
	"github.com/ddsbus/ddsbus/internal/status"
)

// A nativeReader is a topic's DDS reader, and the queue behind it.
type nativeReader struct {
	nativeEnd
	session *session
	queue   *receivequeue.Reader
	dds     *cyclone.Reader
	close   func() // deletes it ahead of the session's end

	matchMu sync.Mutex // keeps matches in order
	// writers has every matched writer. The value is nil unless matched has been told that it is present.
	writers map[cyclone.Handle]*cyclone.Entity
}

func openNativeSubscriber(s *session) error {
	r := &nativeReader{topic: s.names.forward, kind: new(s.config.Type), qos: s.config.QoS.ToDDS()}
	r.matched = s.installWStringDecoder(r.kind)
	r.qos.Representation = s.getAcceptedRepresentation()
	guids, err := r.openWithTwin(s)
	if err != nil {
		return err
	}
	s.atStop(s.advertise(s.topic, guids...))
	s.atStop(s.watchForMismatches(s.topic, s.names))
	return nil
}

// open creates the DDS reader, which is deleted when the session stops. service is nil for a subscriber.
func (r *nativeReader) open(s *session, service *receivequeue.Service) (err error) {
	r.session, r.writers = s, map[cyclone.Handle]*cyclone.Entity{}
	queueQoS := r.qos
	queueQoS.Exclusive = r.qos.Exclusive && !s.config.Observer // an observer gets the messages of every publisher
	r.queue = s.participant.Receivers.NewReader(s.consumer, receivequeue.ReaderConfig{
		Topic: s.topic, QoS: queueQoS, GetKey: r.kind.KeyOf, Service: service, HasResendKey: s.hasResendKey(),
		Keys: r.kind.Keys, ReportsStates: s.config.ReportsStates && r.kind.Keys != nil, CountsGaps: s.config.Observer,
	})
	s.atStop(r.queue.Close)
	if r.matched != nil {
		s.atStop(s.participant.Cache.Watch(&discovery.Watcher{Name: r.topic, OnPeerLost: r.onPeerLost}))
	}
	listener := r.newListener(s, false)
	listener.Sample, listener.Matched, listener.Unmatched = r.onSample, r.onMatch, r.onUnmatch
	listener.TakesKeys, listener.WriterNotAlive = service == nil, r.queue.SuspendWriter
	if r.dds, err = s.attachment.dds.NewReader(r.ddsTopic(), r.ddsQoS(s, r.queue.ID()), listener); err != nil {
		return status.WithCode(status.DDSError, err)
	}
	r.close = sync.OnceFunc(r.dds.Close)
	s.atStop(r.close)
	return nil
}

func (r *nativeReader) onSample(a cyclone.Arrival) {
	if sample := r.queue.Read(a); !r.queue.Deliver(&sample) {
		r.onMatch(sample.Writer) // the first sample may come before the match is reported
		r.queue.Deliver(&sample)
	}
}

func (r *nativeReader) onMatch(handle cyclone.Handle) {
	entity, at := r.session.participant.Cache.Resolve(handle)
	r.matchMu.Lock()
	defer r.matchMu.Unlock()
	if _, isKnown := r.writers[handle]; isKnown || entity == nil {
		return
	}
	verdict := r.checkPeer(r.session, entity, at)
	r.queue.AddWriter(entity, at, verdict)
	if r.writers[handle] = nil; r.matched != nil && verdict == receivequeue.Accepted && (at == nil || !at.IsLost()) {
		r.writers[handle] = entity
		r.matched(entity, true)
	}
}

// onPeerLost keeps the peer's writers, as its last samples may still be in flight.
func (r *nativeReader) onPeerLost(lost *peer.Peer) {
	r.matchMu.Lock()
	defer r.matchMu.Unlock()
	for handle, entity := range r.writers {
		if entity != nil && entity.GUID.Prefix() == lost.Prefix {
			r.writers[handle] = nil
			r.matched(entity, false)
		}
	}
}

func (r *nativeReader) onUnmatch(handle cyclone.Handle) {
	r.matchMu.Lock()
	defer r.matchMu.Unlock()
	r.queue.RemoveWriter(handle)
	if entity := r.writers[handle]; entity != nil {
		r.matched(entity, false)
	}
	delete(r.writers, handle)
}
