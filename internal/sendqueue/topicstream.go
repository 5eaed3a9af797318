package sendqueue

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/shm"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A TopicStream writes each message as one sample of a DDS topic.
type TopicStream struct {
	stream
	sender  *Sender
	qos     cyclone.QoS
	readers map[cyclone.Handle]Reader
	topicSharing

	foundReader cyclone.Handle // the durable reader that was discovered last
	foundStamp  int64          // the last stamp at that time

	areAcksOverdue atomic.Bool // see markOverdue
}

// NewTopicStream returns a stream for a DDS writer with that QoS. A lossless one waits for a stalled
// reader without limit, and any other for stallTimeout. SetWriter must precede the first message.
func (t *Table) NewTopicStream(sender *Sender, writerQoS cyclone.QoS, isLossless bool, stallTimeout time.Duration) *TopicStream {
	s := &TopicStream{sender: sender, qos: writerQoS, readers: map[cyclone.Handle]Reader{}}
	s.init(t, newMonitor(), s)
	s.pool = shm.NewPool(t.transport)
	s.isDurable, s.backlog, s.lifespan = writerQoS.Durable, int64(sender.Backlog), writerQoS.Lifespan
	s.isStrict, s.isSequenced, s.stallTimeout = isLossless, isLossless, stallTimeout
	if !writerQoS.KeepAll {
		s.depth = writerQoS.Depth
	}
	t.update(func() { t.streams[s.id] = &s.stream })
	return s
}

// ID returns the stream's number in controls.
func (s *TopicStream) ID() uint32 { return s.id }

// SetWriter gives the stream its writer, whose readers may have been added already.
func (s *TopicStream) SetWriter(writer Writer) {
	s.monitor.Lock()
	defer s.monitor.Unlock()
	s.writer = writer
}

// Close drops what is queued, and all later messages.
func (s *TopicStream) Close() {
	s.monitor.Lock()
	defer s.monitor.Unlock()
	s.close()
	s.pool.Close()
}

func (s *TopicStream) enqueue(m *Message) (b *batch) {
	m.Sender, m.isLossless = s.sender, s.isStrict
	size := m.size()
	if size >= wire.MinSharedSize && m.Change == 0 { // an entry in shared memory has no Change
		b = s.enqueueShared(m)
	}
	switch {
	case b != nil:
	case m.LoanedSample != (cyclone.LoanedSample{}):
		b = s.addBatch(m, 0)
		b.samples = append(b.samples, cyclone.Sample{Size: uint32(size), Key: m.Key, IsLoaned: true})
		b.bytes, b.loan, b.isSealed = m.Body, m.LoanedSample.Share(), true
	default:
		b = s.getBatch(m, size)
		b.samples = append(b.samples, cyclone.Sample{Offset: uint32(len(b.bytes)), Size: uint32(size), Key: m.Key, Change: m.Change})
		b.appendPayload(m.Head, m.Body)
		if m.Change != 0 {
			s.countKeySample()
		}
	}
	s.countBytes(b, size+wire.SampleOverhead)
	s.countMessage(b, m)
	return b
}

// Publish waits for room, and sends m.
func (s *TopicStream) Publish(ctx context.Context, m *Message) error {
	if m.size() >= minAwaitedSize && m.Block == nil {
		s.waitForAttachments(ctx)
	}
	s.monitor.Lock()
	defer s.monitor.Unlock()
	var deadline monotime.Time
	for shouldRetry := true; shouldRetry && s.isFull(s.isStrict) && !s.sender.IsStopped.Load(); {
		var err error
		if shouldRetry, err = s.waitForRoom(ctx, s.isStrict, &deadline); err != nil {
			return err
		}
	}
	if s.sender.IsStopped.Load() {
		return status.NotConnected
	}
	if len(s.readers) == 0 && len(s.receivers) == 0 && !s.isDurable && !s.qos.Manual {
		s.total++ // so that a subscriber that is partitioned learns what it missed
		return nil
	}
	if s.enqueue(m); s.isIdle() {
		s.startWriting(s.monitor.isBursting() && s.monitor.quota.messageCount == 0 && !s.isDurable && m.size() <= s.batchSize)
	}
	if waitForWrite, waitForHandshake := s.monitor.quota.consume(m.size()); waitForWrite && !s.sender.IsBackground {
		if start := s.writeThrough(waitForHandshake); waitForHandshake && !s.isBlocked {
			s.waitForHandshakes(start)
		}
	}
	if s.isDurable {
		s.waitUntilWritten()
	}
	return nil
}

// waitUntilWritten waits for the queue to empty, unless the stream has been blocked for long. A late joiner
// gets whatever is still queued in addition to the writer's history, which must be only the last Depth.
func (s *TopicStream) waitUntilWritten() {
	for total := s.total; s.isUnwritten(total) && !cyclone.Delivering(); {
		deadline := monotime.Now() + s.stallTimeout
		if s.isBlocked {
			deadline = s.blockedAt + s.stallTimeout
		}
		if monotime.Now() >= deadline || s.excessQueuedBytes > 0 {
			return
		}
		s.monitor.wait(deadline)
	}
}

// Post queues m, however full the queue is. It returns the time in m's stamp, which is at most sentAt.
func (s *TopicStream) Post(m *Message, sentAt time.Time) (_ Pending, stampedAt time.Time) {
	s.monitor.Lock()
	defer s.monitor.Unlock()
	if s.isClosed {
		return Pending{}, sentAt
	}
	b := s.enqueue(m)
	if b.createdAt.After(sentAt) {
		b.createdAt = sentAt
	}
	return Pending{&s.stream}, b.createdAt
}

// Reply sends m, and then waits until the queue has room for another.
func (s *TopicStream) Reply(m *Message) {
	s.monitor.Lock()
	defer s.monitor.Unlock()
	if !s.isClosed {
		s.enqueue(m)
		s.sendReply(m)
		s.throttle()
	}
}

func (s *TopicStream) startFlush() (f flush, hasForeignReader bool) {
	s.monitor.Lock()
	defer s.monitor.Unlock()
	f.monitor = s.monitor
	f.add(&s.stream)
	return f, s.foreignCount > 0
}

// Flush returns once every reliable reader has what has been sent, ctx ends or the sender stops.
func (s *TopicStream) Flush(ctx context.Context) error {
	f, hasForeignReader := s.startFlush()
	f.skipsOverdue = ctx.Value(skipOverdueKey{}) != nil
	err := f.wait(ctx, s.sender)
	for err == nil && hasForeignReader && (!f.skipsOverdue || !s.areAcksOverdue.Load()) && !s.writer.WaitForAcks(ackPollInterval) {
		err = status.CheckContext(ctx)
	}
	if f.skipsOverdue && status.GetCode(err) == status.Timeout {
		s.markOverdue(f.totals[&s.stream], hasForeignReader)
	}
	return err
}

// FlushAtStop is a bounded Flush for a sender that has stopped. It reports whether all was delivered.
// A background sender waits only briefly, and always reports true.
func (s *TopicStream) FlushAtStop() bool {
	f, hasForeignReader := s.startFlush()
	if s.sender.IsBackground {
		const backgroundStopTimeout = 50 * time.Millisecond
		s.writer.WaitForAcks(backgroundStopTimeout)
		return true
	}
	return f.waitAtStop() && (!hasForeignReader || s.writer.WaitForAcks(StopSilenceTimeout))
}

func (*TopicStream) onInboxClosed(*receiver) bool { return false } // only discovery removes a reader
func (*TopicStream) rewind(*receiver, int64) bool { return true }  // DDS repeats the history by itself

func (s *TopicStream) abandon(r *receiver) {
	s.receivers, s.connecting = removeReceiver(s.receivers, r), removeReceiver(s.connecting, r)
	if r.peer.MayReturn() {
		s.rememberReceiver(r)
	}
	if r.isInterrupted() {
		r.state = notResumable // which ends a resend
		s.markUnblocked()
	}
	s.releaseEntries()
	s.releaseRetained()
	s.retry()
}
