package mcap

import (
	"bytes"
	"context"
	"iter"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// The queue has to last while the next chunk is read and decompressed.
	maxPrefetchCount = 8192
	maxPrefetchSize  = 32 << 20
	// fillTimeout bounds the wait for a full queue, which for a rare topic takes a scan of the whole file.
	fillTimeout = 200 * time.Millisecond
)

type prefetchedStep struct {
	message Message
	err     error
}

// A prefetchQueue passes the steps of an iteration from one goroutine to another.
type prefetchQueue struct {
	steps      chan prefetchedStep
	queuedSize atomic.Int64
	drained    chan struct{} // has a value once a quarter of the queue is free
}

// prefetch runs an iteration ahead of its consumer, in a goroutine, so that reading does not delay the
// consumer. It fills the queue before the first step, and ends early if ctx ends.
func prefetch(ctx context.Context, messages iter.Seq2[Message, error]) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		q := &prefetchQueue{steps: make(chan prefetchedStep, maxPrefetchCount), drained: make(chan struct{}, 1)}
		var producer sync.WaitGroup
		defer producer.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		filling, endFilling := context.WithTimeout(ctx, fillTimeout)
		defer endFilling()
		producer.Go(func() {
			defer endFilling()
			q.fill(ctx, messages, endFilling)
		})
		<-filling.Done()
		for step := range q.steps {
			if !yield(step.message, step.err) {
				return
			}
			// Waking the producer for each step would cost more than the step.
			if q.queuedSize.Add(-int64(len(step.message.Data))) <= maxPrefetchSize*3/4 && len(q.steps) <= maxPrefetchCount*3/4 {
				select {
				case q.drained <- struct{}{}:
				default:
				}
			}
		}
	}
}

func (q *prefetchQueue) fill(ctx context.Context, messages iter.Seq2[Message, error], onFull func()) {
	defer close(q.steps)
	for m, err := range messages {
		for ctx.Err() == nil && (q.queuedSize.Load() >= maxPrefetchSize || len(q.steps) == maxPrefetchCount) {
			onFull()
			select {
			case <-q.drained:
			case <-ctx.Done():
			}
		}
		if ctx.Err() != nil {
			return
		}
		m.Data = bytes.Clone(m.Data)
		q.queuedSize.Add(int64(len(m.Data)))
		q.steps <- prefetchedStep{m, err}
	}
}
