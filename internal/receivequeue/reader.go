package receivequeue

import (
	"math"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/bufferpool"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/shm"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// maxPadding is the most that DDS adds to a sample.
const maxPadding = 3

// A ReaderConfig describes a DDS reader.
type ReaderConfig struct {
	Topic string // as the handler is told it
	QoS   cyclone.QoS
	// GetKey returns a sample's key hash. It is nil unless the type has a key.
	GetKey func(sample []byte) ([16]byte, error)
	// Keys is nil unless the type has a key that can be sent alone.
	Keys discovery.KeyCodec
	// ReportsStates queues a notice when an instance ends. It needs Keys.
	ReportsStates bool
	// Service takes the samples, unless it is nil.
	Service *Service
	// HasResendKey is set if its user_data has wire.KeyResendKey.
	HasResendKey bool
	// CountsGaps counts the losses that no sender reports, as in gaps.go. That reads each sample's packet.
	CountsGaps bool
}

// A Reader queues the samples of a DDS reader, and has a Stream for each of its writers.
type Reader struct {
	table    *Table
	id       uint32
	consumer *Consumer
	config   ReaderConfig
	maxSize  int // of a sample

	writers    map[cyclone.Handle]*writer
	lastWriter *writer
	unkeyed    *topicQueue
	keyed      topicQueueSet[[16]byte]
	instances  *instanceTable // may be nil

	shared          mappingSet
	serviceReturned sync.Cond
}

// A Verdict says what becomes of a matched writer's samples.
type Verdict uint8

// The verdicts.
const (
	Accepted   Verdict = iota
	Ignored            // they are not meant for this endpoint
	Mismatched         // they are counted as dropped
)

type writer struct {
	*Stream
	entity      *cyclone.Entity
	verdict     Verdict
	isResumable bool            // it retains what has not been credited
	isCurrent   bool            // it has sent something that was published since the consumer connected
	history     *pendingHistory // nil unless its samples are deferred
	sharedStamp int64           // of its last sample in shared memory
	isInService bool            // the dispatcher's lock is released while a Service has one of its samples

	sequenceNumber uint64 // of its last sample, or 0 if that is unknown
}

// NewReader returns a reader for c.
func (t *Table) NewReader(c *Consumer, config ReaderConfig) *Reader {
	r := &Reader{
		table: t, id: wire.NextID(), consumer: c, config: config, maxSize: c.config.MaxSize + maxPadding,
		writers: map[cyclone.Handle]*writer{}, unkeyed: c.newTopicQueue(config.Topic),
	}
	if config.Service != nil {
		r.maxSize += config.Service.HeaderSize
	}
	r.instances = newInstanceTable(r)
	r.serviceReturned.L = &c.dispatcher.mu
	t.mu.Lock()
	defer t.mu.Unlock()
	t.readers[r.id] = r
	return r
}

// ID returns the reader's number as an inbox, in controls.
func (r *Reader) ID() uint32 { return r.id }

// AddWriter records a match with a writer of the participant at, which is nil if that has been deleted.
func (r *Reader) AddWriter(entity *cyclone.Entity, at *peer.Peer, verdict Verdict) {
	c, d, userData := r.consumer, r.consumer.dispatcher, wire.UserData(entity.QoS.UserData)
	w, isBack, key := &writer{entity: entity, verdict: verdict}, false, streamKey{entity.GUID.Prefix(), userData.GetNumber(wire.KeyID), r.id}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !r.config.QoS.Reliable || !userData.IsDDSBus() || at == nil || !at.IsDDSBus {
		w.Stream = &Stream{key: key, dispatcher: d, progress: new(progress), sameClock: at != nil && at.SameClock}
	} else {
		w.Stream, isBack = r.table.addStream(at, key.stream, r.id, d)
	}
	if verdict == Accepted {
		w.consumer = c
	}
	if w.publisher.IsZero() {
		w.publisher = wire.PublisherID(entity.GUID)
	}
	w.lifespan, w.isLossless = entity.QoS.Lifespan, w.peer != nil && entity.QoS.KeepAll && c.config.QoS.IsLossless()
	w.isResumable = w.isLossless && verdict == Accepted && r.config.Service == nil && userData.Get(wire.KeyResend) != "" && at.SupportsResend()
	switch {
	case !entity.QoS.Durable:
	case !entity.QoS.KeepAll || w.isResumable && r.config.QoS.Durable: // the writer has only Depth samples in flight
		w.promptCount = math.MaxUint64
	case r.config.QoS.Durable: // until the writer knows how much was history, that would hide as many losses
		w.promptCount = qos.MaxDepth
	}
	if depth := userData.GetNumber(wire.KeyHistory); depth > 0 && entity.QoS.KeepAll && r.config.QoS.Durable &&
		verdict == Accepted && w.peer != nil && w.stamp == 0 {
		w.history = &pendingHistory{depth: int(depth), endStamp: unknownStamp}
		w.endHistory = func(stamp int64) { r.endHistory(w, stamp) }
	}
	if w.isResumable {
		// A late joiner starts anywhere in the sequence, and a durable reader's history has gaps.
		w.isSequenced = w.isSequenced || isBack && !r.config.QoS.Durable
		w.receiveResent = func(packet wire.Packet, stamp int64) error { return r.deliverResent(w, packet, stamp) }
	}
	r.writers[entity.Handle] = w
	if len(r.shared.mappings) > 0 {
		r.resumeShared(w)
	}
	if isBack {
		w.sendCredit() // the writer may have polled before this match
	}
}

func (r *Reader) deliverResent(w *writer, packet wire.Packet, stamp int64) (err error) {
	body := packet.Body
	if r.config.HasResendKey {
		if body, err = wire.DecryptResent(body); err != nil {
			return err
		}
	}
	r.consumer.dispatcher.arrivedAt = monotime.Now()
	r.deliver(w, &Sample{Data: body, Size: len(body), Stamp: stamp, Change: cyclone.Change(packet.Sender)})
	return nil
}

// RemoveWriter ends a match.
func (r *Reader) RemoveWriter(handle cyclone.Handle) {
	d := r.consumer.dispatcher
	d.mu.Lock()
	w := r.writers[handle]
	delete(r.writers, handle)
	r.lastWriter = nil
	if w != nil && w.history != nil {
		r.abandonHistory(w)
	}
	if w != nil && r.instances != nil {
		r.instances.unregisterAll(w)
	}
	d.mu.Unlock()
	if w != nil {
		r.table.removeStream(w.Stream, w.peer != nil && w.peer.MayReturn())
	}
}

// Close ends every match. The DDS reader must have been deleted.
func (r *Reader) Close() {
	r.table.mu.Lock()
	delete(r.table.readers, r.id)
	r.table.mu.Unlock()
	r.shared.close(r.consumer.dispatcher)
	for _, w := range r.writers {
		r.table.removeStream(w.Stream, false)
	}
}

// A Sample is one that a DDS reader has received.
type Sample struct {
	Writer cyclone.Handle
	Stamp  int64
	Size   int
	Data   []byte // only the headers of a sample above the size limit
	Change cyclone.Change

	state     InstanceState      // of a notice
	buffer    *bufferpool.Buffer // holds Data, unless that is borrowed
	view      *shm.View          // holds it instead, until a delivery takes it over
	arrival   cyclone.Arrival
	expiresAt monotime.Time

	sequenceNumber uint64 // 0 unless the reader has CountsGaps
}

// Read returns a's content.
func (r *Reader) Read(a cyclone.Arrival) Sample {
	s := Sample{Writer: a.Writer(), Stamp: a.Stamp(), Size: a.Size(), Change: a.Change(), arrival: a}
	if r.config.CountsGaps {
		s.sequenceNumber = a.SequenceNumber()
	}
	if s.Size > r.maxSize {
		s.Data = make([]byte, min(s.Size, wire.NativePrefixSize))
		a.CopyTo(s.Data)
	} else {
		s.Data, s.buffer = r.table.Gather(a)
	}
	return s
}

// Deliver queues a sample, unless its writer has not been added.
func (r *Reader) Deliver(s *Sample) (hasWriter bool) {
	d, now := r.consumer.dispatcher, monotime.Now()
	d.mu.Lock()
	defer d.mu.Unlock()
	if r.lastWriter == nil || r.lastWriter.entity.Handle != s.Writer {
		if r.lastWriter = r.writers[s.Writer]; r.lastWriter == nil {
			return false
		}
	}
	if d.arrivedAt = now; r.config.CountsGaps {
		r.countGap(r.lastWriter, s)
	}
	r.deliver(r.lastWriter, s)
	return true
}

func (r *Reader) deliver(w *writer, s *Sample) {
	if len(r.shared.mappings) > 0 || w.isInService {
		r.enqueueShared(w, s.Stamp)
	}
	switch s.expiresAt = w.getExpiry(r.consumer, s.Stamp); {
	case w.peer == nil && w.sharedStamp != 0 && s.Stamp < w.sharedStamp: // a best-effort sample that was overtaken
		r.consumer.reportDrop(problem.Gap, "")
	case w.history == nil:
		r.enqueue(w, s)
	default:
		r.addToHistory(w, s)
	}
	r.consumer.dispatcher.dispatch(true)
}

func (r *Reader) enqueue(w *writer, s *Sample) {
	if !w.checkStamp(s.Stamp) {
		return
	}
	c, d := r.consumer, r.consumer.dispatcher
	w.isSequenced = w.isSequenced || w.isResumable && !r.config.QoS.Durable
	switch {
	case w.verdict == Mismatched:
		c.config.Owner.OnMismatchedSample()
	case w.verdict == Ignored:
	case r.config.Service != nil:
		w.isInService = true
		d.callService(r.config.Service, &Arrival{
			Stream: w.Stream, Data: s.Data, Size: s.Size, Stamp: s.Stamp, ExpiresAt: s.expiresAt, Writer: w.entity, Sample: s.arrival,
		})
		w.isInService = false
		if r.serviceReturned.Broadcast(); s.buffer != nil {
			s.buffer.Release()
		}
	case s.Size > r.maxSize:
		c.refuseTooLarge("", s.Size)
	case !w.checkCurrent(c, s.Stamp):
	case s.Change&cyclone.KeyOnly != 0:
		r.receiveKey(w, s)
	case r.instances != nil:
		c.config.Owner.OnArrival()
		r.instances.receiveMessage(w, s)
	default:
		c.config.Owner.OnArrival()
		r.push(r.getQueue(s.Data), w.Stream, s)
	}
	w.count++ // with the stamp, since a credit may be sent while a service has the sample
	w.countSample(s.Stamp, s.Size)
}

func (r *Reader) push(q *topicQueue, from *Stream, s *Sample) {
	d := r.consumer.dispatcher
	e := d.pushMessage(q, from, s.Stamp, s.expiresAt)
	if e.state = s.state; s.buffer != nil {
		s.buffer.RefCount++
		e.data, e.buffer = s.Data, s.buffer
	} else if s.view != nil {
		e.data, e.view, s.view = s.Data, s.view, nil
	} else {
		d.copyData(e, s.Data)
	}
	d.countPushed(e)
}

// checkCurrent is false for a sample that was published before a volatile subscriber connected, and
// was only queued for another.
func (w *writer) checkCurrent(c *Consumer, stamp int64) bool {
	// Ages, unlike times, compare correctly after the clock has been set.
	w.isCurrent = w.isCurrent || c.config.QoS.IsDurable() || w.peer == nil || !w.sameClock ||
		time.Since(time.Unix(0, stamp)) <= time.Since(c.createdAt)
	return w.isCurrent
}

func (r *Reader) getQueue(sample []byte) *topicQueue {
	if r.config.GetKey == nil {
		return r.unkeyed
	}
	key, _ := r.hashKey(sample)
	return r.getKeyQueue(key)
}

func (r *Reader) getKeyQueue(key [16]byte) *topicQueue {
	if q := r.keyed.byKey[key]; q != nil {
		return q
	}
	return r.keyed.add(key, r.consumer.newTopicQueue(r.config.Topic))
}

// hashKey returns the zero key for a type that has none, and for a sample whose key cannot be read. It runs
// on Cyclone's thread, so it leaves errors and panics for the handler's decoder to meet again and report.
func (r *Reader) hashKey(sample []byte) (key [16]byte, isValid bool) {
	if r.config.GetKey == nil {
		return key, true
	}
	defer func() { _ = recover() }()
	key, err := r.config.GetKey(sample)
	return key, err == nil
}
