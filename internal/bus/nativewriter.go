package bus

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/receivequeue"
	"github.com/ddsbus/ddsbus/internal/sendqueue"
	"github.com/ddsbus/ddsbus/internal/status"
)

// A nativeWriter is a topic's DDS writer, and the stream in front of it.
type nativeWriter struct {
	nativeEnd
	session  *session
	stream   *sendqueue.TopicStream
	dds      *cyclone.Writer
	wstrings *wstringEncoder // nil unless it writes messages or requests that have wstrings
	matchMu  sync.Mutex      // keeps matches in order
}

// open creates the DDS writer, which is deleted when the session stops.
func (w *nativeWriter) open(s *session, stallTimeout time.Duration) (err error) {
	w.qos.Representation = cmp.Or(w.qos.Representation, w.kind.GetRepresentation())
	isLossless := s.config.Role == discovery.RolePublisher && s.config.QoS.IsLossless()
	w.session, w.stream = s, s.participant.Senders.NewTopicStream(&s.sender, w.qos, isLossless, stallTimeout)
	if s.config.Role != discovery.RoleServer {
		w.wstrings = newWStringEncoder(s, w.kind.ROS)
	}
	s.atStop(s.participant.Cache.Watch(&discovery.Watcher{Name: w.topic, OnPeerLost: w.onPeerLost, OnEntity: w.stream.ExpectReader}))
	listener := w.newListener(s, true)
	listener.Matched, listener.Unmatched = w.onMatch, w.onUnmatch
	if w.dds, err = s.attachment.dds.NewWriter(w.ddsTopic(), w.ddsQoS(s, w.stream.ID()), listener); err == nil {
		w.stream.SetWriter(w.dds)
		s.atStop(w.dds.Close)
	}
	s.atStop(w.stream.Close)
	return status.WithCode(status.DDSError, err)
}

func (w *nativeWriter) onMatch(handle cyclone.Handle) {
	entity, at := w.session.participant.Cache.Resolve(handle)
	if entity == nil {
		return
	}
	reader := sendqueue.Reader{Entity: entity, IsAccepted: w.checkPeer(w.session, entity, at) == receivequeue.Accepted}
	w.matchMu.Lock()
	defer w.matchMu.Unlock()
	w.wstrings.setReader(entity, reader.IsAccepted) // first, since AddReader ends the wait of a caller that then publishes
	if w.stream.AddReader(reader, at) {
		w.notify(reader, true)
	} else if at != nil && at.IsLost() {
		w.wstrings.setReader(entity, false)
	}
}

func (w *nativeWriter) onUnmatch(handle cyclone.Handle) {
	w.matchMu.Lock()
	defer w.matchMu.Unlock()
	w.notify(w.stream.RemoveReader(handle), false)
}

func (w *nativeWriter) onPeerLost(lost *peer.Peer) {
	w.matchMu.Lock()
	defer w.matchMu.Unlock()
	for _, reader := range w.stream.ListReaders() {
		if reader.GUID.Prefix() == lost.Prefix {
			w.notify(w.stream.RemoveReader(reader.Handle), false)
		}
	}
}

func (w *nativeWriter) notify(reader sendqueue.Reader, isPresent bool) {
	if reader.IsAccepted && !isPresent {
		w.wstrings.setReader(reader.Entity, false)
	}
	if reader.IsAccepted && w.matched != nil {
		w.matched(reader.Entity, isPresent)
	}
}

func (w *nativeWriter) flush(ctx context.Context) error { return w.stream.Flush(ctx) }

func (w *nativeWriter) flushAtStop() { w.session.reportFlush(w.stream.FlushAtStop()) }
