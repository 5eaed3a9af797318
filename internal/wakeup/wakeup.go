// Package wakeup wakes goroutines through channels, and waits for that.
package wakeup

import (
	"context"
	"time"

	"github.com/ddsbus/ddsbus/internal/status"
)

// WaitContext returns nil once ch is closed, or an error if ctx ends first.
func WaitContext(ctx context.Context, ch <-chan struct{}) error {
	select {
	case <-ch:
		return nil
	case <-ctx.Done():
	}
	select {
	case <-ch:
		return nil
	default:
		return status.CheckContext(ctx)
	}
}

// WaitTimeout reports whether ch closes before the timeout.
func WaitTimeout(ch <-chan struct{}, timeout time.Duration) bool {
	select {
	case <-ch:
		return true
	case <-time.After(timeout):
		return false
	}
}

// Signal puts a value in a channel of capacity one, unless it has one.
func Signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
