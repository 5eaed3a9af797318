package rostime

import (
	"container/heap"
	"fmt"
	"time"
)

// A Timer fires once, when a duration has passed on its clock. It is held by the clock until it fires or is
// stopped, and never fires once the clock is closed. Its methods are safe to call from any goroutine.
type Timer struct {
	// C receives the clock's time when the timer fires.
	C <-chan time.Time

	clock *Clock
	entry *entry
}

// NewTimer returns a timer that fires after d, or at once if d is not positive.
func (c *Clock) NewTimer(d time.Duration) *Timer {
	e := newEntry()
	c.reset(e, d, 0)
	return &Timer{e.channel, c, e}
}

// Stop prevents any further value on C, and reports whether one was still to be received.
func (t *Timer) Stop() bool { return t.clock.cancel(t.entry) }

// Reset stops the timer and returns what Stop does. The timer then fires after d.
func (t *Timer) Reset(d time.Duration) bool { return t.clock.reset(t.entry, d, 0) }

// A Ticker fires each time that a period has passed on its clock. It is held by the clock until it is
// stopped, and never fires once the clock is closed. Its methods are safe to call from any goroutine.
type Ticker struct {
	// C receives the clock's time at each tick. A slow receiver gets only the latest.
	C <-chan time.Time

	clock *Clock
	entry *entry
}

// NewTicker returns a ticker whose first tick is after period. Like [time.NewTicker], it panics unless
// period is positive.
func (c *Clock) NewTicker(period time.Duration) *Ticker {
	e := newEntry()
	t := &Ticker{e.channel, c, e}
	t.Reset(period)
	return t
}

// Stop prevents any further value on C.
func (t *Ticker) Stop() { t.clock.cancel(t.entry) }

// Reset restarts the ticker with a new period. It panics unless period is positive.
func (t *Ticker) Reset(period time.Duration) {
	if period <= 0 {
		panic(fmt.Sprintf("rostime: the ticker's period %v is not positive", period))
	}
	t.clock.reset(t.entry, period, period)
}

func (c *Clock) cancel(e *entry) (wasPending bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.schedule.cancel(e)
}

func (c *Clock) reset(e *entry, delay, period time.Duration) (wasPending bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	wasPending, e.period = c.schedule.cancel(e), period
	c.add(e, delay, time.Now())
	return wasPending
}

// add requires c.mu.
func (c *Clock) add(e *entry, delay time.Duration, systemTime time.Time) {
	if !isClosed(c.closed) {
		e.deadline = c.timeline.getSteadyTime(systemTime).Add(delay)
		heap.Push(&c.schedule, e)
		c.runSchedule(systemTime)
	}
}

// runSchedule fires what is due, and sets the system timer for the rest. It requires c.mu.
func (c *Clock) runSchedule(systemTime time.Time) {
	steadyTime := c.timeline.getSteadyTime(systemTime)
	c.schedule.fireDue(steadyTime, c.timeline.getTime(systemTime))
	switch {
	case len(c.schedule) == 0 || c.timeline.isSimulated:
		if c.systemTimer != nil {
			c.systemTimer.Stop()
		}
	case c.systemTimer == nil:
		c.systemTimer = time.AfterFunc(c.schedule[0].deadline.Sub(steadyTime), c.onSystemTimer)
	default:
		c.systemTimer.Reset(c.schedule[0].deadline.Sub(steadyTime))
	}
}

func (c *Clock) onSystemTimer() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.runSchedule(time.Now())
}
