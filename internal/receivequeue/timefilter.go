package receivequeue

import (
	"time"

	"github.com/ddsbus/ddsbus/internal/monotime"
)

// A timeFilter lets through one message of an instance for each minimum separation. It holds the newest
// of the others, so that the last value arrives even if no message follows it.
type timeFilter struct {
	passedAt monotime.Time
	timer    *time.Timer // nil until a message has passed
	held     Sample      // its Data is reused
	heldFrom *Stream     // nil if no message is held
}

// getHoldTime is twice the separation, so that a steady publisher's next message passes first.
func (t *instanceTable) getHoldTime() time.Duration {
	return 2 * min(t.config.QoS.MinSeparation, monotime.MaxTimeout/2)
}

// passFilter reports whether a message is to be queued now, and otherwise holds a copy of it.
func (t *instanceTable) passFilter(in *instance, w *writer, s *Sample) bool {
	separation := t.config.QoS.MinSeparation
	switch {
	case separation == 0:
	case in.timer != nil && t.consumer.dispatcher.arrivedAt-in.passedAt < separation:
		in.held, in.heldFrom = Sample{Data: append(in.held.Data[:0], s.Data...), Stamp: s.Stamp, expiresAt: s.expiresAt}, w.Stream
		return false
	default:
		t.restartFilter(in)
	}
	return true
}

func (t *instanceTable) restartFilter(in *instance) {
	in.passedAt, in.heldFrom = t.consumer.dispatcher.arrivedAt, nil
	if in.timer == nil {
		in.timer = time.AfterFunc(t.getHoldTime(), func() { t.onHoldTimeout(in) })
	} else {
		in.timer.Reset(t.getHoldTime())
	}
}

func (t *instanceTable) releaseHeld(in *instance) {
	if in.heldFrom != nil {
		t.push(t.getKeyQueue(in.hash), in.heldFrom, &in.held)
		t.restartFilter(in)
	}
}

func (t *instanceTable) onHoldTimeout(in *instance) {
	d := t.consumer.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	switch now := monotime.Now(); {
	case t.consumer.config.IsStopped.Load() || t.byHash[in.hash] != in || now-in.passedAt < t.getHoldTime():
	case in.heldFrom != nil:
		d.arrivedAt = now
		t.releaseHeld(in)
		d.dispatch(false)
	case !t.config.ReportsStates && !t.config.QoS.Exclusive:
		t.remove(in) // the number of keys is unbounded
	default:
		in.held = Sample{}
	}
}
