// Package monotime reads the monotonic clock, and resets timers that are created on first use.
package monotime

import "time"

// A Time is a reading of the monotonic clock, a third the size of a time.Time. It is above zero.
type Time = time.Duration

// MaxTimeout can be added to any Time without overflow.
const MaxTimeout = 100 * year

const year = 365 * 24 * time.Hour

// epoch is also before the year 2000, in which the clock of testing/synctest starts. Further back, it
// would lose its monotonic reading on a host whose clock says 1970.
var epoch = time.Now().Add(-80 * year)

// Now returns the current time.
func Now() Time { return time.Since(epoch) }

// FromTime converts a result of time.Now.
func FromTime(t time.Time) Time { return t.Sub(epoch) }

// ResetTimer starts or restarts a timer that always calls the same function.
func ResetTimer(timer **time.Timer, delay time.Duration, call func()) {
	if *timer == nil {
		*timer = time.AfterFunc(delay, call)
	} else {
		(*timer).Reset(delay)
	}
}

// StopTimer stops a timer, which may be nil.
func StopTimer(timer *time.Timer) {
	if timer != nil {
		timer.Stop()
	}
}
