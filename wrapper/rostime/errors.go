package rostime

import "errors"

var (
	// ErrClosed is returned by a wait on a clock whose node or Source is closed.
	ErrClosed = errors.New("the clock is closed")
	// ErrJumped is returned by SleepUntil if the clock jumps backward, or switches between system and
	// simulated time.
	ErrJumped = errors.New("the clock jumped backward or changed its time source")
)
