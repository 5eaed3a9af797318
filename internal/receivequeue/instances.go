package receivequeue

import (
	"bytes"
	"slices"
	"time"

	"github.com/ddsbus/ddsbus/internal/collection"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// An InstanceState says whether a delivery is a message, or a notice that its instance has ended.
type InstanceState uint8

// The states.
const (
	Alive InstanceState = iota
	Disposed
	NoWriters
)

// An instanceTable does what a DDS reader's cache does for each instance, which is the messages of one key,
// or of a topic without one: it tracks their state, and applies exclusive ownership and the time-based
// filter. Only a reader that uses one of those has a table. The dispatcher's lock guards it.
type instanceTable struct {
	*Reader
	byHash      map[[16]byte]*instance
	byXCDR1Hash map[[16]byte]*instance // only where that hash differs
	// notices are queued apart from the messages of their key, so that they never replace one.
	notices topicQueueSet[[16]byte]
	// disposed has the latest instances whose last notice was Disposed. A DDS writer disposes an instance
	// again when it unregisters it.
	disposed collection.Recent[[16]byte, struct{}]
}

type instance struct {
	hash, xcdr1Hash [16]byte
	key             []byte    // nil unless states are reported
	writers         []*writer // that have written it, and have not unregistered it
	isAlive         bool

	owner   *writer // nil unless ownership is exclusive
	ownedAt monotime.Time

	timeFilter
}

// newInstanceTable returns nil if r needs none.
func newInstanceTable(r *Reader) *instanceTable {
	if q := &r.config.QoS; !r.config.ReportsStates && !q.Exclusive && q.MinSeparation == 0 {
		return nil
	}
	return &instanceTable{Reader: r, byHash: map[[16]byte]*instance{}, byXCDR1Hash: map[[16]byte]*instance{}}
}

// receiveMessage queues a message, unless its writer is not the owner or it comes too soon.
func (t *instanceTable) receiveMessage(w *writer, s *Sample) {
	hash, isValid := t.hashKey(s.Data)
	if !isValid { // the handler's decoder reports it
		t.push(t.getKeyQueue(hash), w.Stream, s)
		return
	}
	in := t.byHash[hash]
	if in == nil {
		in = t.add(hash, t.extractKey(s.Data))
	}
	if !slices.Contains(in.writers, w) {
		in.writers = append(in.writers, w)
	}
	isOwner := t.claim(in, w)
	if in.isAlive = in.isAlive || isOwner; isOwner && t.passFilter(in, w, s) {
		t.push(t.getKeyQueue(hash), w.Stream, s)
	} else if s.buffer != nil {
		s.buffer.Release()
	}
	t.applyChange(in, w, s)
}

// extractKey returns nil if the table has no use for the key of sample. As hashKey does, it leaves errors and
// panics to the handler's decoder.
func (t *instanceTable) extractKey(sample []byte) (key []byte) {
	if t.config.Keys != nil && (t.config.ReportsStates || t.config.QoS.Exclusive) {
		defer func() { _ = recover() }()
		key, _ = t.config.Keys.ExtractKey(sample)
	}
	return key
}

func (t *instanceTable) add(hash [16]byte, key []byte) *instance {
	in := &instance{hash: hash, xcdr1Hash: hash}
	if t.byHash[hash] = in; key == nil {
		return in
	}
	if other, err := t.config.Keys.HashInXCDR1(key); err == nil && other != hash {
		in.xcdr1Hash, t.byXCDR1Hash[other] = other, in
	}
	if t.config.ReportsStates {
		in.key = key
	}
	return in
}

func (t *instanceTable) remove(in *instance) {
	delete(t.byHash, in.hash)
	delete(t.byXCDR1Hash, in.xcdr1Hash)
	if in.timer != nil {
		in.timer.Stop()
	}
}

// claim reports whether w may change the instance, and makes it the owner if ownership is exclusive.
func (t *instanceTable) claim(in *instance, w *writer) bool {
	q, now := &t.config.QoS, t.consumer.dispatcher.arrivedAt
	if !q.Exclusive {
		return true
	}
	hasMissedDeadline := q.Deadline > 0 && now-in.ownedAt > q.Deadline
	if in.owner != nil && in.owner != w && !isStronger(w.entity, in.owner.entity) && !hasMissedDeadline {
		return false
	}
	in.owner, in.ownedAt = w, now
	return true
}

// isStronger breaks a tie by GUID, as Cyclone and Fast DDS do, so that all readers choose one owner.
func isStronger(a, b *cyclone.Entity) bool {
	if a.QoS.Strength != b.QoS.Strength {
		return a.QoS.Strength > b.QoS.Strength
	}
	return bytes.Compare(a.GUID[:], b.GUID[:]) < 0
}

// receiveKey takes a sample that has no message. A key hash alone can stand only for an instance in the table.
func (t *instanceTable) receiveKey(w *writer, s *Sample) {
	var in *instance
	switch {
	case s.Change&cyclone.HashOnly != 0:
		var hash [16]byte
		copy(hash[:], s.Data)
		if in = t.byHash[hash]; in == nil {
			in = t.byXCDR1Hash[hash]
		}
	case t.config.GetKey == nil:
		in = t.byHash[[16]byte{}]
	case t.config.Keys != nil:
		isFlat := w.entity.HasFlatKeys && !wire.UserData(w.entity.QoS.UserData).IsDDSBus()
		key, hash, err := t.config.Keys.Decode(s.Data, isFlat)
		if err != nil {
			t.consumer.config.Owner.Report(problem.Decode, "", "the key of a disposed or unregistered instance: "+err.Error())
			return
		}
		// The handler may still keep an instance that has no writers, as after a partition or a restart.
		if in = t.byHash[hash]; in == nil && s.Change&cyclone.Dispose != 0 && t.config.ReportsStates && !t.disposed.Contains(hash) {
			in = t.add(hash, key)
			in.isAlive = true
		}
	}
	if in != nil {
		t.applyChange(in, w, s)
	}
}

func (t *instanceTable) applyChange(in *instance, w *writer, s *Sample) {
	if s.Change&cyclone.Dispose != 0 && t.claim(in, w) {
		if in.owner != nil && !slices.Contains(in.writers, w) {
			in.writers = append(in.writers, w) // so that its ownership ends with it
		}
		t.end(in, w, Disposed, s.Stamp)
	}
	if s.Change&cyclone.Unregister != 0 {
		t.unregister(in, w, s.Stamp)
	}
}

func (t *instanceTable) unregister(in *instance, w *writer, stamp int64) {
	index := slices.Index(in.writers, w)
	if index < 0 {
		return
	}
	if in.writers = slices.Delete(in.writers, index, index+1); in.owner == w {
		in.owner = nil
	}
	if len(in.writers) == 0 {
		t.end(in, w, NoWriters, stamp)
	}
}

// unregisterAll is called when w is unmatched, or has lost its liveliness.
func (t *instanceTable) unregisterAll(w *writer) {
	d, stamp := t.consumer.dispatcher, time.Now().UnixNano()
	if t.consumer.config.IsStopped.Load() {
		return
	}
	d.arrivedAt = monotime.Now()
	for _, in := range t.byHash {
		t.unregister(in, w, stamp)
	}
	d.dispatch(false)
}

// end queues the last message of an instance, and the notice. A disposed instance keeps its owner.
func (t *instanceTable) end(in *instance, w *writer, state InstanceState, stamp int64) {
	t.releaseHeld(in)
	if in.isAlive && in.key != nil {
		t.pushNotice(in, w, state, stamp)
	}
	if in.isAlive = false; in.owner == nil {
		t.remove(in)
	}
}

func (t *instanceTable) pushNotice(in *instance, w *writer, state InstanceState, stamp int64) {
	c := t.consumer
	if t.disposed.Take(in.hash); state == Disposed {
		t.disposed.Put(in.hash, struct{}{})
	}
	sample, err := t.config.Keys.Expand(in.key)
	if err != nil {
		c.config.Owner.Report(problem.Decode, "", "the key of an instance that has ended: "+err.Error())
		return
	}
	q := t.notices.byKey[in.hash]
	if q == nil {
		q = t.notices.add(in.hash, c.newTopicQueue(t.config.Topic))
	}
	t.push(q, w.Stream, &Sample{Data: sample, Stamp: stamp, state: state})
}

// SuspendWriter unregisters the instances of a writer that has lost its liveliness.
func (r *Reader) SuspendWriter(handle cyclone.Handle) {
	if r.instances == nil {
		return
	}
	r.consumer.dispatcher.mu.Lock()
	defer r.consumer.dispatcher.mu.Unlock()
	if w := r.writers[handle]; w != nil {
		r.instances.unregisterAll(w)
	}
}

// receiveKey takes a sample that disposes or unregisters an instance, and has no message.
func (r *Reader) receiveKey(w *writer, s *Sample) {
	if s.Change&cyclone.Dispose != 0 && !r.config.ReportsStates {
		r.consumer.config.Owner.Report(problem.IgnoredDisposal, "", "")
	}
	if r.instances != nil {
		r.instances.receiveKey(w, s)
	}
}
