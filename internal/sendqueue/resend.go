package sendqueue

import (
	"math"
	"slices"
	"sort"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// This file keeps a lossless stream lossless across a pause that outlasts the lease.
//
// Cyclone then discards what the receiver has not acknowledged. So the stream retains each batch until
// it is credited, writes nothing while the receiver is suspended, and resends the batches when it is
// back. They go over the peer connection on both wires, since other readers of a native topic must not
// get them twice.
//
// Cyclone may also deliver the samples that follow a discarded one. So the stamps of such a stream
// carry a sequence number, by which the receiver rejects those, and requests a resend.

// getNextStamp returns the stamp of a sample that was published at createdAt.
func (t *creditTracker) getNextStamp(createdAt int64) int64 {
	next := t.last.stamp + 1
	if t.isSequenced {
		return next + max(createdAt-next, 0)&^(wire.SequenceModulus-1)
	}
	return max(next, createdAt)
}

type resumeState uint8

const (
	notResumable resumeState = iota
	resumable                // batches are retained for it
	suspended                // its peer is paused
	resuming                 // it is back, and has yet to report its offset
	resending
	resent // it has yet to credit the last sample
)

// A resumption is a receiver's part in this.
type resumption struct {
	state        resumeState
	retainedFrom offset // batches written earlier were not retained for it
	readerGUID   string // on the native wire
	resendKey    string // of a native reader under DDS Security
	// historyDepth is set for a durable native reader, which cannot check the sequence while it may be
	// sent a history with gaps. At most this many samples are uncredited, so the history holds them all.
	historyDepth uint64
}

// isInterrupted reports whether the stream must write nothing for now.
func (r *resumption) isInterrupted() bool { return r.state >= suspended }

// makeResumable starts to retain batches for a lossless receiver, if its process can be watched.
func (s *stream) makeResumable(r *receiver) {
	if r.state == notResumable && r.peer.SupportsResend() {
		r.state, r.retainedFrom, s.isSequenced = resumable, s.last, true
	}
}

// getHistoryRoom returns how many more samples may be written before r credits one.
func (t *creditTracker) getHistoryRoom(r *receiver) int {
	if t.isDurable && t.depth == 0 && r.credited.stamp < r.joinStamp {
		return 0 // a keep-all writer would overwrite the part of the history that r has yet to get
	}
	if r.historyDepth == 0 {
		return math.MaxInt
	}
	return int(r.historyDepth - min(t.last.total-r.credited.total, r.historyDepth))
}

func (s *stream) hasResumableReceiver() bool {
	return slices.ContainsFunc(s.receivers, func(r *receiver) bool { return r.state != notResumable })
}

// requestChecking has a durable reader check the sequence once it has its history. One in another
// network namespace never does, since it needs the history again after a partition.
func (s *stream) requestChecking(r *receiver) {
	if r.historyDepth > 0 && r.peer.SameHost && r.credited.stamp >= r.retainedFrom.stamp {
		s.postControl(r, wire.ControlCheck, 0, 0)
	}
}

// retain takes over a batch that has been written, unless no receiver could need it again.
func (s *stream) retain(b *batch) bool {
	if !s.hasResumableReceiver() {
		return false
	}
	if b.isSparse() {
		b.moveToBuffer(0)
	}
	*s.retained.Push() = b
	return true
}

// releaseRetained frees the batches that every resumable receiver has credited.
func (s *stream) releaseRetained() {
	credited := int64(math.MaxInt64)
	for _, r := range s.receivers {
		if r.state != notResumable {
			credited = min(credited, max(r.credited.stamp, r.retainedFrom.stamp))
		}
	}
	for ; s.retained.Len() > 0 && (*s.retained.At(0)).getLastStamp() <= credited; s.retained.Pop() {
		(*s.retained.At(0)).release()
	}
}

func (b *batch) getLastStamp() int64 { return b.samples[len(b.samples)-1].Stamp }

// suspend keeps a receiver whose peer is lost. It returns false if the caller must remove it.
func (s *stream) suspend(r *receiver) bool {
	if r.state == notResumable || !s.table.cache.IsPaused(r.peer.Prefix) {
		return false
	}
	r.state, s.connecting = suspended, removeReceiver(s.connecting, r)
	s.markBlocked() // so that the watchdog runs
	return true
}

// isRediscovering reports whether a suspended receiver is running, and so about to be back.
func (s *stream) isRediscovering() bool {
	return slices.ContainsFunc(s.receivers, func(r *receiver) bool { return r.state == suspended && r.peer.IsRunning() })
}

// verifyResend is called before r is polled. A receiver that loses this peer during a resend discards
// the rest of it. The ping follows the resent samples, so the credit after the pong shows what is missing.
func (r *receiver) verifyResend() {
	if r.state == resent {
		r.state, r.pingID = resuming, uint64(wire.NextID())
	}
}

// removeAbandoned removes the suspended receivers that will not be back.
func (s *stream) removeAbandoned() {
	for i := len(s.receivers) - 1; i >= 0; i-- {
		if r := s.receivers[i]; r.state == suspended && !s.table.cache.IsExpected(r.peer.Prefix, r.readerGUID) {
			s.variant.abandon(r)
		}
	}
}

// resume replaces a suspended receiver by one at the peer that is back. It returns nil if there is none.
func (s *stream) resume(back *peer.Peer, inbox uint32) *receiver {
	i := slices.IndexFunc(s.receivers, func(r *receiver) bool {
		return r.state == suspended && r.getKey() == receiverKey{back.Prefix, inbox}
	})
	if i < 0 {
		return nil
	}
	r := new(*s.receivers[i])
	r.peer, r.state, r.pingID = back, resuming, uint64(wire.NextID())
	r.polledStamp, r.isHeld, r.isUnresponsive = 0, false, false
	s.receivers[i], s.lastCreditAt = r, monotime.Now()
	s.markBlocked()
	s.poll(r)
	return r
}

// advanceResumption is called after each credit of a receiver that is interrupted or has found a gap.
func (s *stream) advanceResumption(r *receiver) {
	if r.state == resumable {
		r.state = resuming
		s.markBlocked()
	}
	if r.credited.stamp < r.retainedFrom.stamp {
		r.credited = r.retainedFrom
	}
	switch {
	case r.state == suspended || r.pingID != 0 || s.inWrite != nil: // the watchdog polls again
	case r.credited.stamp >= s.last.stamp:
		r.state, r.isReturning = resumable, false
		s.markUnblocked()
		s.retry()
	case r.state == resuming:
		r.state = resending
		go s.resend(r)
	}
}

// resend writes the samples that r has not credited, and polls for the last one.
func (s *stream) resend(r *receiver) {
	s.monitor.Lock()
	defer s.monitor.Unlock()
	header := wire.Packet{Kind: wire.PacketResendStart, Stream: s.id, Inbox: r.inbox}
	for sentStamp := r.credited.stamp; r.state == resending && !s.isClosed; {
		b, sample := s.findSampleAfter(sentStamp)
		if b == nil {
			r.state = resent
			s.postControl(r, wire.ControlPoll, s.last.stamp, 0)
			return
		}
		// A copy, since a credit may release the batch during the write.
		header.Sender = uint16(sample.Change)
		packet := append(header.AppendHeader(nil), b.bytes[sample.Offset:][:sample.Size]...)
		s.monitor.Unlock()
		writtenCount, err := r.writeResent(packet, sample.Stamp)
		if writtenCount > 0 {
			sentStamp, header.Kind = sample.Stamp, wire.PacketResent
		} else if err == nil {
			r.peer.Connect().WaitForAcks(wire.StallTimeout)
		}
		s.monitor.Lock()
		if err != nil {
			return // the peer has been lost again, or its key is invalid
		}
	}
}

// writeResent completes a packet that holds one sample, and writes it. It needs no lock.
func (r *receiver) writeResent(packet []byte, stamp int64) (writtenCount int, err error) {
	if r.resendKey != "" {
		body, err := wire.EncryptResent(r.resendKey, packet[wire.PacketHeaderSize:])
		if err != nil {
			return 0, err
		}
		packet = append(packet[:wire.PacketHeaderSize], body...)
	}
	wire.SealPacket(packet)
	return r.peer.Connect().Write(packet, []cyclone.Sample{{Size: uint32(len(packet)), Stamp: stamp}})
}

// findSampleAfter returns the first written sample with a later stamp, and its batch, which is nil if there is none.
func (s *stream) findSampleAfter(stamp int64) (*batch, cyclone.Sample) {
	var b *batch
	if i := sort.Search(s.retained.Len(), func(i int) bool { return (*s.retained.At(i)).getLastStamp() > stamp }); i < s.retained.Len() {
		b = *s.retained.At(i)
	} else if s.batches.Len() > 0 {
		b = *s.batches.At(0) // it may be partly written
	} else {
		return nil, cyclone.Sample{}
	}
	if i := sort.Search(b.writtenCount, func(i int) bool { return b.samples[i].Stamp > stamp }); i < b.writtenCount {
		return b, b.samples[i]
	}
	return nil, cyclone.Sample{}
}
