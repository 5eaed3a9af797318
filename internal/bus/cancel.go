package bus

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wakeup"
)

// runCancelable runs work, which may block where ctx cannot interrupt it, and returns early if ctx ends.
// work calls commit before it publishes its result. If that fails the caller has left, so work undoes it.
func runCancelable(ctx context.Context, work func(commit func() error) error) error {
	if ctx.Done() == nil {
		return work(func() error { return nil })
	}
	if err := status.CheckContext(ctx); err != nil {
		return err
	}
	var isDecided atomic.Bool
	result := make(chan error, 1)
	go func() {
		result <- work(func() error {
			if isDecided.Swap(true) {
				return status.CheckContext(ctx)
			}
			return nil
		})
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		if isDecided.Swap(true) {
			return <-result
		}
		return status.CheckContext(ctx)
	}
}

// runUntilDone runs work, which takes mu. If a Connect holds that, it returns once ctx ends, and work
// continues in the background.
func runUntilDone(ctx context.Context, mu *sync.Mutex, work func()) error {
	if mu.TryLock() {
		mu.Unlock()
		work()
		return nil
	}
	return wakeup.WaitContext(ctx, runInBackground(work))
}

// runInBackground starts work on a new goroutine, and returns a channel that is closed when it returns.
func runInBackground(work func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	return done
}
