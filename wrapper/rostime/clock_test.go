package rostime_test

import (
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
	"github.com/ddsbus/ddsbus/wrapper/rostime"
)

// A fixture is a clock in a synctest bubble.
type fixture struct {
	*rostime.Clock
	t      *testing.T
	source *rostime.Source
}

func runWithClock(t *testing.T, test func(t *testing.T, f fixture)) {
	synctest.Test(t, func(t *testing.T) {
		source := rostime.NewSource()
		defer source.Close()
		test(t, fixture{source.Clock(), t, source})
	})
}

func (f fixture) setSeconds(seconds int64) {
	f.source.SetSimulated(true)
	f.source.SetTime(time.Unix(seconds, 0))
}

// poll returns the value that a channel has once every goroutine is blocked.
func poll[T any](channel <-chan T) (value T, ok bool) {
	synctest.Wait()
	select {
	case value = <-channel:
		return value, true
	default:
		return value, false
	}
}

// listTicks sets each time in turn, and returns those at which channel had a value.
func (f fixture) listTicks(channel <-chan time.Time, times ...int64) (ticks []int64) {
	for _, seconds := range times {
		f.setSeconds(seconds)
		if tick, ok := poll(channel); ok {
			assert.Equal(f.t, time.Unix(seconds, 0), tick)
			ticks = append(ticks, seconds)
		}
	}
	return ticks
}

func startWait(wait func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- wait() }()
	synctest.Wait()
	return result
}

func assertBlocked[T any](t *testing.T, channel <-chan T) {
	t.Helper()
	value, ok := poll(channel)
	assert.False(t, ok, "received %v", value)
}

func TestSystemTime(t *testing.T) {
	runWithClock(t, func(t *testing.T, f fixture) {
		start := time.Now()
		f.source.SetTime(time.Unix(5, 0))
		assert.False(t, f.IsSimulated())
		assert.Equal(t, start, f.Now())
		require.NoError(t, f.WaitUntilStarted(t.Context()))

		ticker, timer := f.NewTicker(2*time.Second), f.NewTimer(3*time.Second)
		assert.Equal(t, 2*time.Second, (<-ticker.C).Sub(start))
		assert.Equal(t, 3*time.Second, (<-timer.C).Sub(start))
		assert.Equal(t, 4*time.Second, (<-ticker.C).Sub(start))
		require.NoError(t, f.Sleep(t.Context(), 5*time.Second))
		assert.Equal(t, 9*time.Second, time.Since(start))
		assert.Equal(t, 8*time.Second, (<-ticker.C).Sub(start), "a slow receiver gets the latest tick")
		require.NoError(t, f.SleepUntil(t.Context(), start.Add(time.Minute)))
		assert.Equal(t, time.Minute, time.Since(start))
	})
}

func TestNoTimePassesBeforeTheFirstSimulatedTime(t *testing.T) {
	runWithClock(t, func(t *testing.T, f fixture) {
		f.source.SetSimulated(true)
		timer, jumped := f.NewTimer(2*time.Second), f.NextJump()
		started := startWait(func() error { return f.WaitUntilStarted(t.Context()) })
		reached := startWait(func() error { return f.SleepUntil(t.Context(), time.Unix(1001, 0)) })
		time.Sleep(time.Hour)
		assert.Equal(t, time.Unix(0, 0), f.Now())
		assert.Zero(t, f.Stamp())
		assertBlocked(t, started)

		assert.Empty(t, f.listTicks(timer.C, 1000))
		assert.NoError(t, <-started)
		assertBlocked(t, reached)
		assert.Equal(t, []int64{1002}, f.listTicks(timer.C, 1001, 1002, 1004))
		assert.NoError(t, <-reached)
		assertBlocked(t, jumped)
	})
}

func TestTickerUnderSimulatedTime(t *testing.T) {
	for name, test := range map[string]struct{ times, expected []int64 }{
		"steady":        {[]int64{105, 110, 115, 120}, []int64{110, 120}},
		"coarse steps":  {[]int64{107, 114, 121, 128, 135}, []int64{114, 121, 135}},
		"pause":         {[]int64{109, 109, 109, 110, 110}, []int64{110}},
		"forward jump":  {[]int64{1005, 1009, 1010}, []int64{1005, 1010}},
		"backward jump": {[]int64{107, 50, 52, 53, 62, 63}, []int64{53, 63}},
		"short loop":    {[]int64{104, 100, 104, 100, 101, 102}, []int64{102}},
	} {
		t.Run(name, func(t *testing.T) {
			runWithClock(t, func(t *testing.T, f fixture) {
				f.setSeconds(100)
				ticker := f.NewTicker(10 * time.Second)
				time.Sleep(time.Hour)
				assert.Equal(t, test.expected, f.listTicks(ticker.C, test.times...))
			})
		})
	}
}

func TestRepeatedLargeJumpsDoNotOverflow(t *testing.T) {
	runWithClock(t, func(t *testing.T, f fixture) {
		ticker := f.NewTicker(time.Nanosecond)
		for range 20 {
			assert.Equal(t, []int64{math.MaxInt32}, f.listTicks(ticker.C, math.MinInt32, math.MaxInt32))
		}
		longest := f.NewTimer(math.MaxInt64)
		assert.Empty(t, f.listTicks(longest.C, 0, math.MaxInt32))
	})
}

func TestTimerKeepsItsRemainderAcrossSwitches(t *testing.T) {
	runWithClock(t, func(t *testing.T, f fixture) {
		timer := f.NewTimer(10 * time.Second)
		time.Sleep(3 * time.Second)
		assert.Empty(t, f.listTicks(timer.C, 500, 502))
		time.Sleep(time.Hour)
		assertBlocked(t, timer.C)

		f.source.SetSimulated(false)
		switchedAt := time.Now()
		assert.Equal(t, 5*time.Second, (<-timer.C).Sub(switchedAt))
		f.source.SetSimulated(true)
		assert.Zero(t, f.Stamp(), "the earlier simulated time is stale")
	})
}

func TestJumpEndsSleepUntilButNotSleep(t *testing.T) {
	for name, jump := range map[string]func(fixture){
		"backward": func(f fixture) { f.setSeconds(99) },
		"switch":   func(f fixture) { f.source.SetSimulated(false); f.setSeconds(99) },
	} {
		t.Run(name, func(t *testing.T) {
			runWithClock(t, func(t *testing.T, f fixture) {
				f.setSeconds(100)
				jumped := f.NextJump()
				slept := startWait(func() error { return f.Sleep(t.Context(), 10*time.Second) })
				reached := startWait(func() error { return f.SleepUntil(t.Context(), time.Unix(110, 0)) })
				f.setSeconds(104)
				assertBlocked(t, jumped)

				jump(f)
				<-jumped
				assertBlocked(t, f.NextJump())
				assert.ErrorIs(t, <-reached, rostime.ErrJumped)
				f.setSeconds(104)
				assertBlocked(t, slept)
				f.setSeconds(105)
				assert.NoError(t, <-slept)
			})
		})
	}
}

func TestTimersFireInTheOrderOfTheirDeadlines(t *testing.T) {
	runWithClock(t, func(t *testing.T, f fixture) {
		const timerCount = 23
		f.setSeconds(0)
		timers := map[int64]*rostime.Timer{}
		for i := range int64(timerCount) {
			seconds := 1 + i*7%timerCount
			timers[seconds] = f.NewTimer(time.Duration(seconds) * time.Second)
		}
		for seconds := int64(3); seconds <= timerCount; seconds += 3 {
			assert.True(t, timers[seconds].Stop())
		}
		for seconds := int64(1); seconds <= timerCount; seconds++ {
			f.setSeconds(seconds)
			for deadline, timer := range timers {
				_, hasFired := poll(timer.C)
				assert.Equal(t, deadline == seconds && seconds%3 != 0, hasFired, "deadline %d at %d", deadline, seconds)
			}
		}
	})
}

func TestStopAndResetLeaveNoStaleValue(t *testing.T) {
	runWithClock(t, func(t *testing.T, f fixture) {
		f.setSeconds(0)
		timer, ticker := f.NewTimer(time.Second), f.NewTicker(time.Second)
		f.setSeconds(1)
		assert.True(t, timer.Reset(2*time.Second), "its value was not received")
		assert.Equal(t, []int64{3}, f.listTicks(timer.C, 2, 3, 9))
		assert.False(t, timer.Stop())

		ticker.Reset(5 * time.Second)
		assert.Equal(t, []int64{14, 19}, f.listTicks(ticker.C, 10, 14, 15, 19))
		f.setSeconds(24)
		ticker.Stop()
		assert.Empty(t, f.listTicks(ticker.C, 24, 100))
		assert.Panics(t, func() { ticker.Reset(0) })
	})
}

func TestElapsedWaitsReturnAtOnce(t *testing.T) {
	runWithClock(t, func(t *testing.T, f fixture) {
		f.source.SetSimulated(true)
		assert.NoError(t, f.Sleep(t.Context(), 0))
		assert.NoError(t, f.Sleep(t.Context(), math.MinInt64))
		f.source.SetTime(time.Unix(7, 5))
		assert.NoError(t, f.SleepUntil(t.Context(), time.Unix(7, 5)))
		assert.NoError(t, f.SleepUntil(t.Context(), time.Time{}))
		assert.Equal(t, rosmsgs.Time{Sec: 7, Nanosec: 5}, f.Stamp())
	})
}

func TestWaitsEndWithTheContextOrTheClock(t *testing.T) {
	for _, expected := range []error{context.DeadlineExceeded, rostime.ErrClosed} {
		runWithClock(t, func(t *testing.T, f fixture) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			f.source.SetSimulated(true)
			results := []<-chan error{
				startWait(func() error { return f.WaitUntilStarted(ctx) }),
				startWait(func() error { return f.Sleep(ctx, time.Second) }),
				startWait(func() error { return f.SleepUntil(ctx, time.Unix(1, 0)) }),
			}
			if expected == rostime.ErrClosed { //nolint:errorlint // it selects the case
				f.source.Close()
			}
			for _, result := range results {
				assert.ErrorIs(t, <-result, expected)
			}
			assert.ErrorIs(t, f.Sleep(ctx, 0), expected)
		})
	}
}

func TestCloseStopsTimers(t *testing.T) {
	runWithClock(t, func(t *testing.T, f fixture) {
		ticker := f.NewTicker(time.Second)
		f.source.Close()
		timer := f.NewTimer(time.Second)
		time.Sleep(time.Minute)
		assertBlocked(t, ticker.C)
		assertBlocked(t, timer.C)
		ticker.Stop()
		assert.Equal(t, time.Now(), f.Now())
	})
}
