package receivequeue

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ddsbus/ddsbus/internal/bufferpool"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/shm"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// This file receives payloads that lie in a sender's shared memory. A subscriber's stay there until they
// have been handled, and count against its backlog as any others do.

// A mappingSet holds the mappings of an Inbox or a Reader. The dispatcher's lock guards it.
type mappingSet struct {
	mappings []streamMapping
	isClosed bool
}

type streamMapping struct {
	*shm.Mapping
	key streamKey
}

func (s *mappingSet) close(d *Dispatcher) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, m := range s.mappings {
		m.Close()
	}
	s.mappings, s.isClosed = nil, true
}

// AddMapping takes over a mapping for a stream. It outlasts the loss of its peer, as the sender may not
// notice that.
func (t *Table) AddMapping(key shm.StreamKey, m *shm.Mapping) {
	set, d := t.findMappingSet(key.Inbox)
	d.mu.Lock()
	defer d.mu.Unlock()
	if set.isClosed {
		m.Close()
	} else {
		set.mappings = append(set.mappings, streamMapping{m, streamKey{key.Peer, key.Stream, key.Inbox}})
	}
	go m.Run(func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		set.mappings = slices.DeleteFunc(set.mappings, func(other streamMapping) bool { return other.Mapping == m })
	})
}

// findMappingSet returns the set of the Inbox or the Reader with that number, or else a closed one.
func (t *Table) findMappingSet(inbox uint32) (*mappingSet, *Dispatcher) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if in := t.inboxes[inbox]; in != nil {
		return &in.shared, in.dispatcher
	}
	if r := t.readers[inbox]; r != nil {
		return &r.shared, r.consumer.dispatcher
	}
	return &mappingSet{isClosed: true}, NewDispatcher()
}

// takeView returns the payload that a frame's descriptor stands for.
func (in *Inbox) takeView(s *Stream, descriptor []byte) (*shm.View, error) {
	d, err := wire.ParseDescriptor(descriptor)
	if err != nil {
		return nil, err
	}
	for _, m := range in.shared.mappings {
		if m.key == s.key && m.AttachmentID() == d.AttachmentID {
			return m.Take(d.EntryNumber)
		}
	}
	return nil, fmt.Errorf("shared memory has no attachment %d", d.AttachmentID)
}

// deliverShared queues the message of a frame with a descriptor, and returns its size. A bad descriptor is
// not counted, so the sender reports its message as lost.
func (in *Inbox) deliverShared(s *Stream, m member, frame *wire.FrameReader, stamp int64, expiresAt monotime.Time) (size int) {
	view, err := in.takeView(s, frame.Payload)
	if err != nil {
		if m.Consumer != nil {
			m.config.Owner.Report(problem.Decode, "", err.Error())
		}
		return 0
	}
	d, size := in.dispatcher, len(view.Bytes)
	switch {
	case m.Consumer == nil:
	case m.service != nil:
		data := view.Bytes
		if size > m.config.MaxSize+m.service.HeaderSize {
			data = data[:m.service.HeaderSize]
		}
		d.callService(m.service, &Arrival{Stream: s, Data: in.cloneUnlocked(data), Size: size, Stamp: stamp, ExpiresAt: expiresAt})
	case size > m.config.MaxSize:
		m.refuseTooLarge(string(frame.Topic), size)
	default:
		if q := m.findQueue(frame.Topic, true); q != nil {
			e := d.pushMessage(q, s, stamp, expiresAt)
			e.data, e.view, view = view.Bytes, view, nil
			d.countPushed(e)
		}
	}
	if s.count++; view != nil {
		view.Release()
	}
	return size
}

// cloneUnlocked releases the dispatcher's lock while it copies data.
func (in *Inbox) cloneUnlocked(data []byte) []byte {
	in.dispatcher.mu.Unlock()
	defer in.dispatcher.mu.Lock()
	if len(data) >= minSlowGatherSize {
		defer in.table.creditPeriodically()()
	}
	return bufferpool.Clone(data)
}

// handleShared runs the handler of a shared message. Its transport ends only here, with the copy out.
func (r *run) handleShared(c *Consumer, e *delivery) {
	r.fastUntil.Store(int64(monotime.Now() + maxMeasurementAge + overheadFactor*budgetPerByte*time.Duration(len(e.data))))
	data := e.data
	if c.config.KeepsMessages {
		data = bufferpool.Clone(data)
	}
	r.handleMessage(c, e.queue, data)
}

// deliverShared queues the samples that a control from a native writer announces. Any other control than
// ControlShared stands for all, so that the answer to it covers those whose announcement was lost.
func (t *Table) deliverShared(from *peer.Peer, key streamKey, c wire.Control) {
	t.mu.RLock()
	r := t.readers[key.inbox]
	t.mu.RUnlock()
	if r == nil {
		return
	}
	d, lastStamp := r.consumer.dispatcher, int64(math.MaxInt64)
	if c.Kind == wire.ControlShared {
		lastStamp = c.Stamp
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(r.shared.mappings) == 0 {
		return
	}
	for _, w := range r.writers {
		if w.key == key {
			d.arrivedAt = monotime.Now()
			r.enqueueShared(w, lastStamp)
			d.dispatch(!from.IsSelf())
			return
		}
	}
}

// enqueueShared queues w's shared samples up to lastStamp.
//
// They are announced on the peer connection, which a later sample of the DDS writer can overtake. But
// their entries were added before that was written, so taking those first keeps the order. The writer sees
// to the opposite case: it adds no entry until the reader has credited its last DDS sample.
func (r *Reader) enqueueShared(w *writer, lastStamp int64) {
	for range len(r.shared.mappings)*shm.EntryCount + 1 {
		for w.isInService { // on another thread, as the two paths need not share one
			r.serviceReturned.Wait()
		}
		m, number, stamp := r.findNextEntry(w)
		if m == nil || stamp > lastStamp {
			return
		}
		view, err := m.Take(number)
		if err != nil {
			r.consumer.config.Owner.Report(problem.Decode, "", err.Error())
			continue
		}
		s := Sample{Stamp: stamp, Size: len(view.Bytes), Data: view.Bytes, view: view, expiresAt: w.getExpiry(r.consumer, stamp)}
		if s.Size > r.maxSize {
			s.Data = s.Data[:min(s.Size, wire.NativePrefixSize)]
		}
		w.sharedStamp = stamp
		if r.enqueue(w, &s); s.view != nil {
			view.Release()
		}
	}
}

// resumeShared takes the entries that w added while it was not matched. Calls are discarded, since a
// Service must not run under the locks of a match.
func (r *Reader) resumeShared(w *writer) {
	if r.config.Service == nil {
		r.consumer.dispatcher.arrivedAt = monotime.Now()
		r.enqueueShared(w, math.MaxInt64)
		r.consumer.dispatcher.dispatch(false)
		return
	}
	for range len(r.shared.mappings) * shm.EntryCount {
		m, number, _ := r.findNextEntry(w)
		if m == nil {
			return
		}
		if view, err := m.Take(number); err == nil {
			view.Release()
		}
	}
}

// findNextEntry returns w's oldest entry that has not been taken. The mapping is nil if there is none.
func (r *Reader) findNextEntry(w *writer) (oldest *shm.Mapping, number uint64, stamp int64) {
	for _, m := range r.shared.mappings {
		if m.key != w.key {
			continue
		}
		if nextNumber, nextStamp, ok := m.PeekNext(); ok && (oldest == nil || nextStamp < stamp) {
			oldest, number, stamp = m.Mapping, nextNumber, nextStamp
		}
	}
	return oldest, number, stamp
}
