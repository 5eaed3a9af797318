package sendqueue

import (
	"context"
	"slices"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/shm"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// This file sends large samples of the native wire through shared memory.
//
// A DDS writer cannot leave out a reader. So a sample is either written as usual, or shared with every
// reader and announced on their peer connections. That is decided when its turn comes.
//
// For a lagging reader it is deferred: the pool keeps the newest samples, as the writer's history would,
// and they are announced once the reader answers.

const (
	// SampleOffset is where a sample starts in its block. It aligns the body, for numbers to be used in place.
	SampleOffset = 64 - len(wire.CDRHeader)
	// MaxPadding is the most that DDS adds to a sample. A shared one is padded alike, within its capacity.
	MaxPadding = 3
)

// topicSharing is a TopicStream's state of shared memory.
type topicSharing struct {
	pool           *shm.Pool
	sharedStamp    int64         // of the last sample that was shared
	orderTimeoutAt monotime.Time // when a sample last waited in vain for the credits of those before it
}

func (s *TopicStream) getStreamKey(reader Reader) shm.StreamKey {
	return shm.StreamKey{Peer: reader.peer.Prefix, Stream: s.id, Inbox: reader.inbox}
}

// canShare reports whether a sample could go to every reader through shared memory. It passes each reader
// to isReady, unless one is ruled out for another reason.
func (s *TopicStream) canShare(isReady func(shm.StreamKey) bool) bool {
	// The DDS writer keeps the history for late joiners. And on Cyclone 0.10 only a write, and no assertion,
	// makes a writer alive again whose manual lease has expired.
	if s.isDurable || s.qos.Manual {
		return false
	}
	var matched *cyclone.Entity
	for _, reader := range s.readers {
		if r := reader.receiver; reader.peer == nil || !reader.peer.SharesMemory || r != nil && (r.isLagging && s.isStrict || r.isReturning) {
			return false
		}
		matched = reader.Entity
	}
	if matched == nil || s.hasUnreportedMatch(matched) {
		return false
	}
	areReady := true
	for _, reader := range s.readers {
		areReady = isReady(s.getStreamKey(reader)) && areReady
	}
	return areReady
}

// hasUnreportedMatch reports whether Cyclone may be sending to a reader that is not among the stream's, and
// that would miss a shared sample. It reports a match afterwards, but a reader's discovery beforehand.
func (s *TopicStream) hasUnreportedMatch(matched *cyclone.Entity) bool {
	return slices.ContainsFunc(s.table.cache.ListEntities(matched.Topic), func(e *cyclone.Entity) bool {
		_, isKnown := s.readers[e.Handle]
		return !isKnown && e.Kind == cyclone.KindReader && e.Type == matched.Type && qos.MayMatch(&s.qos, &e.QoS)
	})
}

// waitForAttachments precedes a sample, so that even the first is written only once.
func (s *TopicStream) waitForAttachments(ctx context.Context) {
	if cyclone.Delivering() { // the confirmations would arrive on this very thread
		return
	}
	s.monitor.Lock()
	s.canShare(s.pool.Prepare)
	s.monitor.Unlock()
	s.pool.WaitForAttachments(ctx)
}

// Allocate returns a block in which to write a sample, or nil if the readers could not read it there. The
// caller must release it.
func (s *TopicStream) Allocate(size int) *shm.Block {
	if size >= minAwaitedSize {
		s.waitForAttachments(context.Background())
	}
	s.monitor.Lock()
	canShare := s.canShare(s.pool.Prepare)
	if s.monitor.Unlock(); !canShare { // new pages would keep credits waiting for the monitor
		return nil
	}
	return s.pool.Allocate(size)
}

// enqueueShared queues m in a block. It returns nil if m is not in one, and is not worth copying to one.
func (s *TopicStream) enqueueShared(m *Message) *batch {
	var (
		block  *shm.Block
		sample []byte
	)
	if m.Block != nil {
		block, sample = m.Block.Retain(), m.Body
	} else if s.canShare(s.pool.Prepare) {
		block, sample = m.copyToBlock(s.pool, SampleOffset)
	}
	if block == nil {
		return nil
	}
	b := s.addBatch(m, 0)
	b.samples = append(b.samples, cyclone.Sample{Size: uint32(len(sample)), Key: m.Key})
	b.bytes, b.block, b.isSealed = slices.Clip(append(sample, make([]byte, -len(sample)&MaxPadding)...)), block, true
	return b
}

// prepareWrite decides whether b is shared.
func (s *TopicStream) prepareWrite(b *batch) (isReady bool) {
	if s.lastChange == cyclone.HasInlineQoS {
		for _, r := range s.receivers {
			s.skipIgnoredKeys(r) // or an idle client's window would fill with the replies to others
		}
	}
	b.isAnnounced = b.block != nil && s.getRoom() > 0 && s.canShare(b.block.CanShare) && s.suitsLaggingReaders(b)
	if b.isAnnounced && s.last.stamp != s.sharedStamp && !s.checkOrder(b) {
		return false
	}
	for _, r := range s.receivers {
		if r.hasDeferred && !b.isAnnounced && s.getRoom() > 0 {
			s.announceDeferred(r) // a reader takes the entries that precede a written sample
		}
	}
	return true
}

// suitsLaggingReaders reports whether b can be deferred for each of them. Only the writer's history keeps Depth
// samples of each key, and such a reader is not waited for as checkOrder would.
func (s *TopicStream) suitsLaggingReaders(b *batch) bool {
	return !slices.ContainsFunc(s.receivers, func(r *receiver) bool {
		return r.isLagging && (b.samples[0].Key != [16]byte{} || s.last.stamp != s.sharedStamp)
	})
}

// checkOrder has b wait for the credits of the DDS writer's last samples, which its announcement could
// overtake. If those are late, b is written as usual.
func (s *TopicStream) checkOrder(b *batch) (isReady bool) {
	mayWait := !s.isShedding
	for _, r := range s.receivers {
		if r.credited.stamp < s.last.stamp {
			b.isAnnounced, mayWait = false, mayWait && r.aliveAt >= s.orderTimeoutAt // a frozen one is waited for once
			s.pollForLast(r)
		}
	}
	if b.isAnnounced || !mayWait {
		return true
	}
	now := monotime.Now()
	if b.orderDeadline == 0 {
		b.orderDeadline = now + s.getPollInterval() // when the watchdog runs
	}
	if isReady = now >= b.orderDeadline; isReady {
		s.orderTimeoutAt = now
	}
	return isReady
}

func (s *TopicStream) announce(b *batch) {
	s.sharedStamp = b.samples[0].Stamp
	for _, reader := range s.readers {
		key := s.getStreamKey(reader)
		if r := reader.receiver; r != nil && r.isLagging {
			b.block.Defer(key, b.bytes, s.sharedStamp, shm.Retention{Count: s.sender.Depth, Size: s.sender.Backlog})
			if !r.hasDeferred {
				r.hasDeferred = true
				s.poll(r)
			}
		} else if _, ok := b.block.Share(key, b.bytes, s.sharedStamp); ok { // or else it has just closed
			reader.peer.Post(wire.Control{Kind: wire.ControlShared, Stream: s.id, Inbox: reader.inbox, Stamp: s.sharedStamp})
		}
	}
}

func (s *TopicStream) announceDeferred(r *receiver) {
	r.hasDeferred = false
	s.pool.ShareDeferred(shm.StreamKey{Peer: r.peer.Prefix, Stream: s.id, Inbox: r.inbox})
	s.postControl(r, wire.ControlShared, s.sharedStamp, 0)
}
