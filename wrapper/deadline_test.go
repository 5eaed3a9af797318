package wrapper_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestHandlerContextHasTheCallersDeadline(t *testing.T) {
	onBothWires(t, func(r rig) {
		deadlines := make(chan time.Time, 1)
		r.server(func(ctx context.Context, c Count) (Count, error) {
			deadline, _ := ctx.Deadline()
			deadlines <- deadline
			return c, nil
		})
		client := r.client()
		// Runs of equal timeouts, which share a control on the native wire, between unequal ones.
		for index := range 1000 {
			ctx := r.within(time.Duration(1+index/100+index%150/149*30) * time.Hour)
			require.NoError(r, errorOf(client.Request(ctx, Count{})))
			expected, _ := ctx.Deadline()
			require.WithinRange(r, <-deadlines, expected.Add(-10*time.Second), expected.Add(time.Millisecond), "call %d", index)
		}
	})
}

func TestHandlerContextEndsAtTheDeadline(t *testing.T) {
	onBothWires(t, func(r rig) {
		ended := make(chan error, 1)
		r.server(func(ctx context.Context, c Count) (Count, error) {
			<-ctx.Done()
			ended <- ctx.Err()
			return c, ctx.Err()
		})
		client := r.client()
		require.NoError(r, client.WaitForServer(r.ctx()))
		require.ErrorIs(r, errorOf(client.Request(r.within(time.Second), Count{})), context.DeadlineExceeded)
		assert.Equal(r, context.DeadlineExceeded, testenv.Receive(r, ended))
	})
}

func TestHandlerContextLastsUntilADeferredReply(t *testing.T) {
	onBothWires(t, func(r rig) {
		contexts := make(chan context.Context, 1)
		r.server(func(ctx context.Context, c Count) (Count, error) {
			if c.N == 0 {
				wrapper.DeferReply[Count](ctx)
				contexts <- ctx
			}
			return c, nil
		})
		client := r.client()
		require.NoError(r, client.AsyncRequest(r.within(time.Hour), Count{}, nil))
		r.expectReply(client, 1, 1) // so the first handler has returned
		ctx := testenv.Receive(r, contexts)
		require.NoError(r, ctx.Err())
		require.NoError(r, wrapper.DeferReply[Count](ctx).Reply(Count{}))
		assert.Equal(r, context.Canceled, ctx.Err())
	})
}

func TestCallThatExpiresWaitingForAHandlerSlotNeverStarts(t *testing.T) {
	onBothWires(t, func(r rig) {
		var startedCount atomic.Int32
		released := make(chan struct{})
		server := r.server(func(_ context.Context, c Count) (Count, error) {
			startedCount.Add(1)
			<-released
			return c, nil
		}, wrapper.WithConcurrency(2))
		client := r.client()
		for range 2 {
			require.NoError(r, client.AsyncRequest(r.ctx(), Count{}, nil))
		}
		r.await("both handlers", func() bool { return startedCount.Load() == 2 })
		require.ErrorIs(r, errorOf(client.Request(r.within(500*time.Millisecond), Count{})), wrapper.Timeout)
		close(released)
		r.await("the expired call", func() bool { return server.Stats().Dropped == 1 })
		assert.EqualValues(r, 2, startedCount.Load())
	})
}
