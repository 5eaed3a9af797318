package mcap

import (
	"context"
	"log/slog"
	"syscall"
	"time"
)

const (
	// maxLag is how far behind its schedule a player catches up. Past that it would send a burst of stale commands.
	maxLag = time.Second
	// timerResolution covers the error of Go's timers, which wake at whole milliseconds.
	timerResolution = 2 * time.Millisecond
	// maxDelay keeps sums of delays from overflowing, whatever times a file has.
	maxDelay = 100 * 365 * 24 * time.Hour
)

// A schedule maps recorded times to real ones.
type schedule struct {
	rate   float64
	start  time.Time // the recorded time that is due at origin
	origin time.Time
	logger *slog.Logger // nil once a lag has been logged
}

func scaleDuration(d time.Duration, factor float64) time.Duration {
	return time.Duration(min(float64(d)*factor, float64(maxDelay)))
}

// begin moves an origin that has passed to now.
func (s *schedule) begin() {
	if now := time.Now(); now.After(s.origin) {
		s.origin = now
	}
}

// getDelay returns how long after the origin the recorded time t is due.
func (s *schedule) getDelay(t time.Time) time.Duration {
	return scaleDuration(t.Sub(s.start), 1/s.rate)
}

// waitUntil returns at delay after the origin, or with an error if ctx ends first.
func (s *schedule) waitUntil(ctx context.Context, delay time.Duration) error {
	due := s.origin.Add(delay)
	remaining := time.Until(due)
	if remaining > timerResolution {
		if err := sleepContext(ctx, remaining-timerResolution); err != nil {
			return err
		}
		remaining = time.Until(due)
	}
	for ; remaining > 0; remaining = time.Until(due) {
		_ = syscall.Nanosleep(new(syscall.NsecToTimespec(remaining.Nanoseconds())), nil) // a signal ends it early
	}
	if remaining < -maxLag {
		if s.origin = s.origin.Add(-remaining); s.logger != nil {
			s.logger.Warn("ddsbus: replay fell behind its schedule, and continues from here", "lag", -remaining.Round(time.Millisecond))
			s.logger = nil
		}
	}
	return ctx.Err()
}

func sleepContext(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
