package wakeup

import (
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ddsbus/ddsbus/internal/monotime"
)

// Waking a sleeping thread costs about as much as a message's whole trip. So a waiter whose last
// wait was short first spins for a moment, yielding to the threads that it is waiting for.
const (
	// Traffic slower than shortWait never causes a spin.
	shortWait = 150 * time.Microsecond
	spinTime  = 60 * time.Microsecond
	// A yield that takes contendedYield has gone to other work, which keeps the processor for a whole
	// time slice. A sleeper would have been woken sooner, so nobody spins for contentionBackoff.
	contendedYield    = time.Millisecond
	contentionBackoff = 100 * time.Millisecond
)

var (
	// Cyclone's receive thread needs one of Go's processors to hand a message over.
	maxSpinning    = int32(runtime.GOMAXPROCS(0) / 2)
	spinningCount  atomic.Int32
	contendedUntil atomic.Int64
)

// A Spinner remembers whether the last wait was short.
type Spinner struct{ wasShort atomic.Bool }

// Spin returns when ch has a value or spinning stops being worth it. The caller then receives from
// ch, and passes the result to RecordWait.
func (s *Spinner) Spin(ch chan struct{}) (start monotime.Time) {
	start = monotime.Now()
	if !s.wasShort.Load() || int64(start) < contendedUntil.Load() {
		return start
	}
	defer spinningCount.Add(-1)
	if spinningCount.Add(1) > maxSpinning {
		return start
	}
	runtime.Gosched() // the goroutines that a handler has woken are waiting for this processor
	for at := monotime.Now(); len(ch) == 0 && at-start < spinTime; {
		_, _, _ = unix.RawSyscall(unix.SYS_SCHED_YIELD, 0, 0, 0) // cannot fail
		before := at
		if at = monotime.Now(); at-before > contendedYield {
			contendedUntil.Store(int64(at + contentionBackoff))
		} else if at == before {
			break // the clock is too coarse to end the loop
		}
	}
	return start
}

// Reset keeps the next wait from spinning.
func (s *Spinner) Reset() { s.wasShort.Store(false) }

// RecordWait is called when the wait that began at start has ended.
func (s *Spinner) RecordWait(start monotime.Time) { s.wasShort.Store(monotime.Now()-start < shortWait) }
