package receivequeue

import (
	"slices"
	"time"

	"github.com/ddsbus/ddsbus/internal/monotime"
)

// This file decides when a receiver holds a stream. With keep-all on both ends that is whenever the
// backlog is full.
//
// A keep-last stream must not wait for a slow handler. But copying and decoding are part of the
// transport, and a burst must wait for those rather than lose messages. So it is held too, well
// before the backlog is full, as long as the handlers themselves are fast.

const (
	// A fast handler takes no more than this for a message.
	budgetPerMessage = 5 * time.Microsecond
	budgetPerByte    = time.Nanosecond
	// With decoding, and waiting for a processor, it takes no more than this many times as long.
	overheadFactor = 20
	// speedInterval is the time over which that is measured.
	speedInterval = 20 * time.Millisecond
	// A handler that has not been measured for longer than this is blocked.
	maxMeasurementAge = 3 * speedInterval
	// A smaller backlog was chosen to keep messages fresh, and holds no keep-last stream.
	minHoldingBacklog = 16 << 20
)

// handlerSpeed measures a dispatcher's handlers.
type handlerSpeed struct {
	intervalStart monotime.Time
	budget        time.Duration
	handlerTime   time.Duration
	wasSlow       bool // in the last interval
}

func (s *handlerSpeed) countRun(r *run, now monotime.Time) {
	s.budget += time.Duration(r.messageCount)*budgetPerMessage + time.Duration(r.byteCount)*budgetPerByte
	s.handlerTime += r.stopwatch.elapsed * time.Duration(r.messageCount) / time.Duration(max(r.stopwatch.timedCount, 1))
	if elapsed := now - s.intervalStart; elapsed >= speedInterval {
		*s = handlerSpeed{intervalStart: now, wasSlow: s.handlerTime > s.budget || elapsed > overheadFactor*s.budget}
	}
}

func (d *Dispatcher) isFast() bool {
	return !d.speed.wasSlow && monotime.Now() < max(d.speed.intervalStart+maxMeasurementAge, monotime.Time(d.run.fastUntil.Load()))
}

// A stopwatch times the handlers of a run, without the decoding before them. Reading the clock costs
// as much as a small message, so the first stands for the rest unless timesAll is set.
type stopwatch struct {
	timesAll   bool
	startedAt  monotime.Time // zero unless it is running
	elapsed    time.Duration
	timedCount int
}

func (w *stopwatch) stop() {
	if w.startedAt != 0 {
		w.elapsed, w.startedAt = w.elapsed+monotime.Now()-w.startedAt, 0
		w.timedCount++
	}
}

// needsHold reports whether the sender should wait for the handler.
func (s *Stream) needsHold() bool {
	if s.consumer == nil || s.consumer.config.IsStopped.Load() {
		return false
	}
	b, hysteresis := &s.consumer.backlog, 0
	if s.isHeld { // which saves controls
		hysteresis = min(b.maxCost/4, 1<<20)
	}
	if s.isLossless {
		return b.getTotal() > b.maxCost-hysteresis || b.isOver() || b.getBoundedProtected() > b.getMaxProtected()-hysteresis
	}
	return b.maxCost >= minHoldingBacklog && b.getPressure() > b.maxCost/4-hysteresis && s.dispatcher.isFast()
}

func (d *Dispatcher) hold(s *Stream) {
	if d.held, s.isHeld = append(d.held, s), true; !s.isLossless {
		monotime.ResetTimer(&d.holdTimer, speedInterval, d.reviewHolds)
	}
}

// releaseHolds credits the held streams that need wait no longer.
func (d *Dispatcher) releaseHolds() {
	d.held = slices.DeleteFunc(d.held, func(s *Stream) bool {
		if s.isHeld = s.needsHold(); !s.isHeld {
			s.sendCredit()
		}
		return !s.isHeld
	})
}

// reviewHolds releases the keep-last streams that were waiting for a handler that has since blocked,
// and repeats the hold to the others, so that their senders go on waiting.
func (d *Dispatcher) reviewHolds() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.releaseHolds()
	for _, s := range d.held {
		if !s.isLossless {
			s.sendCredit()
			d.holdTimer.Reset(speedInterval)
		}
	}
}
