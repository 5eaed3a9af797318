package rostime

import "time"

// A Source controls a Clock. A node has one, which it drives from use_sim_time and /clock. Its methods never
// block, and are safe to call from any goroutine.
type Source struct{ clock Clock }

// NewSource returns the source of a new clock, which follows system time.
func NewSource() *Source {
	s := &Source{Clock{
		timeline: newTimeline(time.Now()),
		closed:   make(chan struct{}), started: make(chan struct{}), nextJump: make(chan struct{}),
	}}
	close(s.clock.started)
	return s
}

// Clock returns the clock.
func (s *Source) Clock() *Clock { return &s.clock }

// SetSimulated switches the clock to simulated time or to system time. After a switch to simulated time, the
// clock has not started until the next SetTime.
func (s *Source) SetSimulated(isSimulated bool) {
	s.update(func(l *timeline, systemTime time.Time) bool { return l.setSimulated(isSimulated, systemTime) })
}

// SetTime sets the simulated time, and fires the timers that are then due. Under system time it does nothing.
func (s *Source) SetTime(t time.Time) {
	s.update(func(l *timeline, _ time.Time) bool { return l.setSimulatedTime(t.Round(0)) })
}

func (s *Source) update(change func(l *timeline, systemTime time.Time) (hasJumped bool)) {
	c := &s.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	systemTime, hadStarted := time.Now(), c.timeline.hasStarted
	if change(&c.timeline, systemTime) {
		close(c.nextJump)
		c.nextJump = make(chan struct{})
	}
	switch {
	case c.timeline.hasStarted == hadStarted:
	case hadStarted:
		c.started = make(chan struct{})
	default:
		close(c.started)
	}
	c.runSchedule(systemTime)
}

// Close ends the clock's waits with ErrClosed, and stops its timers and tickers. Now still works. It may be repeated.
func (s *Source) Close() {
	c := &s.clock
	c.mu.Lock()
	defer c.mu.Unlock()
	if !isClosed(c.closed) {
		close(c.closed)
		c.schedule = nil
		c.runSchedule(time.Now())
	}
}
