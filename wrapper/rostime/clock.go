package rostime

import (
	"context"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
)

// A Clock reads system or simulated time. Its methods are safe to call from any goroutine.
type Clock struct {
	closed chan struct{}

	mu          sync.Mutex
	timeline    timeline
	schedule    schedule
	systemTimer *time.Timer   // for the earliest deadline under system time; nil until there is one
	started     chan struct{} // closed while timeline.hasStarted
	nextJump    chan struct{}
}

// Now returns the clock's time. Under simulated time that is the last that was published, or before
// the first the Unix epoch, which is ROS 2's time zero.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.timeline.getTime(time.Now())
}

// Stamp returns Now as a builtin_interfaces/Time, for a message's header.
func (c *Clock) Stamp() rosmsgs.Time { return rosmsgs.TimeOf(c.Now()) }

// IsSimulated reports whether the clock follows simulated time.
func (c *Clock) IsSimulated() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.timeline.isSimulated
}

// NextJump returns a channel that is closed when simulated time next jumps backward, as when a recording
// loops, or when the clock switches between system and simulated time. Times from before that cannot be
// compared with later ones. Call it again for the jump after that.
func (c *Clock) NextJump() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.nextJump
}

// WaitUntilStarted blocks while the clock follows simulated time and has received none.
// The error is that of ctx, or ErrClosed.
func (c *Clock) WaitUntilStarted(ctx context.Context) error {
	c.mu.Lock()
	started := c.started
	c.mu.Unlock()
	return c.waitFor(ctx, started, nil)
}

// Sleep blocks until d has passed on the clock. The error is that of ctx, or ErrClosed.
func (c *Clock) Sleep(ctx context.Context, d time.Duration) error {
	timer := c.NewTimer(d)
	defer timer.Stop()
	return c.waitFor(ctx, timer.C, nil)
}

// SleepUntil blocks until the clock has started and reached t. The error is that of ctx, ErrClosed, or
// ErrJumped after a jump that [Clock.NextJump] reports, since t may then never be reached. Like a
// [time.Timer], it does not notice when the system clock is set.
func (c *Clock) SleepUntil(ctx context.Context, t time.Time) error {
	c.mu.Lock()
	started, jumped := c.started, c.nextJump
	c.mu.Unlock()
	if err := c.waitFor(ctx, started, jumped); err != nil {
		return err
	}

	e := newEntry()
	defer c.cancel(e)
	c.mu.Lock()
	if systemTime := time.Now(); c.nextJump == jumped {
		c.add(e, t.Sub(c.timeline.getTime(systemTime)), systemTime)
	}
	c.mu.Unlock()
	return c.waitFor(ctx, e.channel, jumped)
}

// waitFor waits for a value from ready, unless ctx has ended or the clock is closed. jumped may be nil.
func (c *Clock) waitFor[T any](ctx context.Context, ready <-chan T, jumped <-chan struct{}) error {
	select {
	case <-ready:
	case <-jumped:
	case <-c.closed:
	case <-ctx.Done():
	}
	switch { // several may be ready, and the result must not depend on which one select chose
	case ctx.Err() != nil:
		return ctx.Err()
	case isClosed(c.closed):
		return ErrClosed
	case isClosed(jumped):
		return ErrJumped
	}
	return nil
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
