package sendqueue

import (
	"context"
	"maps"
	"slices"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A Reader is a DDS reader that has matched a TopicStream's writer.
type Reader struct {
	*cyclone.Entity
	IsAccepted bool       // it is one that the sender works with
	receiver   *receiver  // nil unless it sends credits
	peer       *peer.Peer // nil unless it is accepted, and is ddsbus's
	inbox      uint32
}

func getsHistory(reader *cyclone.Entity) bool { return reader.QoS.Durable && reader.QoS.Reliable }

// ExpectReader is told of the topic's entities as they are discovered, which is before Cyclone offers a
// reader the history. If more than Depth samples were written from then on without its credit, it would
// miss one in the middle.
func (s *TopicStream) ExpectReader(e *cyclone.Entity) {
	s.monitor.Lock()
	defer s.monitor.Unlock()
	if _, isMatched := s.readers[e.Handle]; isMatched || e.Kind != cyclone.KindReader || !s.isDurable || !getsHistory(e) {
		return
	}
	if s.foundReader, s.foundStamp = e.Handle, s.last.stamp; s.total == 0 {
		return
	}
	s.readerFoundAt, s.matchDeadline = s.last, monotime.Now()+s.stallTimeout
	if s.inWrite != nil {
		s.readerFoundAt = s.floor
	}
}

// AddReader records a match with a reader of the participant at, which is nil if that has been deleted.
// If it is lost already, the match ends at once and the result is false. The reader may have been sent
// the history by then, so it too is waited for, or is told what it missed.
func (s *TopicStream) AddReader(reader Reader, at *peer.Peer) (isMatched bool) {
	s.monitor.Lock()
	defer s.monitor.Unlock()
	s.releaseEntries()
	if userData := wire.UserData(reader.QoS.UserData); reader.IsAccepted && userData.IsDDSBus() && at != nil && at.IsDDSBus {
		reader.peer, reader.inbox = at, userData.GetNumber(wire.KeyID)
	}
	switch {
	case !reader.IsAccepted:
	case !reader.QoS.Reliable:
		s.prepareForNewReader(false)
		s.bestEffortCount++
	case reader.peer != nil:
		if reader.receiver = s.resume(at, reader.inbox); reader.receiver == nil {
			reader.receiver = s.addCreditingReader(reader.Entity, at)
		}
	default:
		s.prepareForNewReader(false)
		s.foreignCount++
	}
	s.readers[reader.Handle], s.matchDeadline = reader, 0
	if isMatched = at == nil || !at.IsLost(); !isMatched {
		s.removeReader(reader.Handle)
	}
	s.retry()
	return isMatched
}

func (s *TopicStream) addCreditingReader(reader *cyclone.Entity, at *peer.Peer) *receiver {
	userData := wire.UserData(reader.QoS.UserData)
	r, _ := s.addReceiver(at, userData.GetNumber(wire.KeyID))
	r.getsHistory, r.ignoresKeys = getsHistory(reader), userData.Get(wire.KeyKeys) == ""
	r.defersHistory = r.getsHistory && s.qos.KeepAll && userData.Get(wire.KeyHistory) != ""
	if r.historyEndStamp = r.joinStamp; reader.Handle == s.foundReader {
		r.historyEndStamp = min(r.joinStamp, s.foundStamp) // Cyclone may have matched it by any later write
	}
	// An unregistration leaves the history with the samples of its key, so it is unknown where that ends.
	isHistoryEndKnown := s.lastChange&cyclone.Unregister == 0
	if !isHistoryEndKnown {
		r.historyEndStamp = 0
	}
	s.postHistoryEnd(r)
	if s.isStrict && userData.Get(wire.KeyResend) != "" {
		s.makeResumable(r)
		r.readerGUID, r.resendKey = reader.GUID.String(), userData.Get(wire.KeyResendKey)
		if r.state == resumable && reader.QoS.Durable {
			r.historyDepth = uint64(max(s.qos.Depth, 1))
		}
	}
	// Unless it has expired, history is in flight to it, and a flush must wait for that too.
	if r.getsHistory && isHistoryEndKnown && r.credited.total > 0 && (s.lifespan == 0 || monotime.Now() < s.lastWriteAt+s.lifespan) {
		r.credited.stamp--
		r.credited.total--
		if s.hasSinglePage() && s.expectsReader() && s.readerFoundAt.stamp < s.last.stamp {
			r.credited = s.readerFoundAt
		}
	}
	return r
}

// RemoveReader ends a match. It returns the zero Reader if there was none.
func (s *TopicStream) RemoveReader(handle cyclone.Handle) Reader {
	s.monitor.Lock()
	defer s.monitor.Unlock()
	return s.removeReader(handle)
}

func (s *TopicStream) removeReader(handle cyclone.Handle) Reader {
	reader := s.readers[handle]
	delete(s.readers, handle)
	switch r := reader.receiver; {
	case !reader.IsAccepted:
	case r != nil:
		s.pool.DropDeferred(s.getStreamKey(reader)) // it is told that it missed them, if it comes back
		if !r.peer.IsLost() || !s.suspend(r) {
			s.abandon(r)
		}
	case reader.QoS.Reliable:
		s.foreignCount--
	default:
		s.bestEffortCount--
	}
	return reader
}

// ListReaders returns the matched readers.
func (s *TopicStream) ListReaders() []Reader {
	s.monitor.Lock()
	defer s.monitor.Unlock()
	return slices.Collect(maps.Values(s.readers))
}

// WaitForReaders returns once isDone accepts the matched readers, ctx ends or the sender stops. isDone
// runs under the stream's lock.
func (s *TopicStream) WaitForReaders(ctx context.Context, isDone func([]Reader) bool) error {
	return s.monitor.waitUntil(ctx, s.sender, func() bool { return isDone(slices.Collect(maps.Values(s.readers))) })
}
