package wrapper_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func silent(context.Context, Count) (Count, error) { return Count{}, wrapper.ErrNoReply }

// eachCall runs a test with each way to make a call.
func eachCall(t *testing.T, test func(r rig, call func(context.Context, *wrapper.Client[Count, Count]) error)) {
	t.Run("Request", func(t *testing.T) {
		onBothWires(t, func(r rig) {
			test(r, func(ctx context.Context, c *wrapper.Client[Count, Count]) error {
				return errorOf(c.Request(ctx, Count{}))
			})
		})
	})
	t.Run("AsyncRequest", func(t *testing.T) {
		onBothWires(t, func(r rig) {
			test(r, func(ctx context.Context, c *wrapper.Client[Count, Count]) error {
				outcome := make(chan error, 1)
				if err := c.AsyncRequest(ctx, Count{}, func(_ Count, err error) { outcome <- err }); err != nil {
					return err
				}
				return <-outcome
			})
		})
	})
}

func TestCallEndsWithItsContext(t *testing.T) {
	eachCall(t, func(r rig, call func(context.Context, *wrapper.Client[Count, Count]) error) {
		server, client := r.server(silent), r.client()
		err := call(r.within(20*time.Millisecond), client)
		assert.ErrorIs(r, err, wrapper.Timeout)
		assert.ErrorIs(r, err, context.DeadlineExceeded)

		ctx, cancel := context.WithCancel(r.ctx())
		server.SetHandler(func(ctx context.Context, c Count) (Count, error) {
			cancel()
			return silent(ctx, c)
		})
		for range 2 { // under way, and before it starts
			err = call(ctx, client)
			assert.ErrorIs(r, err, wrapper.Canceled)
			assert.ErrorIs(r, err, context.Canceled)
		}
	})
}

func TestCallEndsWithItsClient(t *testing.T) {
	eachCall(t, func(r rig, call func(context.Context, *wrapper.Client[Count, Count]) error) {
		assert.ErrorIs(r, call(r.ctx(), wrapper.CreateClient[Count, Count]("fresh", r.wire...)), wrapper.NotConnected)
		client := r.client()
		server := r.server(func(ctx context.Context, c Count) (Count, error) {
			client.Stop()
			return silent(ctx, c)
		})
		for range 2 {
			assert.ErrorIs(r, call(r.ctx(), client), wrapper.NotConnected)
		}
		server.SetHandler(increment)
		require.NoError(r, client.Connect("increment"))
		assert.NoError(r, call(r.ctx(), client))
	})
}

func TestCallWithoutADeadlineHasFiveSeconds(t *testing.T) {
	start := time.Now()
	assert.ErrorIs(t, errorOf(newRig(t).client().Request(t.Context(), Count{})), wrapper.Timeout)
	assert.GreaterOrEqual(t, time.Since(start), 5*time.Second)
}

func TestWaitForServer(t *testing.T) {
	onBothWires(t, func(r rig) {
		client, ctx, outcome := r.client(), r.ctx(), make(chan error)
		assert.ErrorIs(r, client.WaitForServer(r.within(10*time.Millisecond)), wrapper.Timeout)
		go func() { outcome <- client.WaitForServer(ctx) }()
		r.server(increment)
		assert.NoError(r, <-outcome)
		client.Stop()
		assert.ErrorIs(r, client.WaitForServer(ctx), wrapper.NotConnected)
	})
}

func TestCompletionMayCallAgain(t *testing.T) {
	onBothWires(t, func(r rig) {
		r.server(increment)
		client, ctx, got := r.client(), r.ctx(), make(chan Count)
		require.NoError(r, client.AsyncRequest(ctx, Count{}, nil))
		require.NoError(r, client.AsyncRequest(ctx, Count{}, func(Count, error) { panic("contained") }))
		require.NoError(r, client.AsyncRequest(ctx, Count{1}, func(c Count, _ error) {
			c, err := client.Request(ctx, c)
			assert.NoError(r, err)
			got <- c
		}))
		assert.Equal(r, Count{3}, testenv.Receive(r, got))
		assert.EqualValues(r, 1, client.Stats().Panics)
	})
}

func TestCallsOnTheReceiveThread(t *testing.T) {
	onBothWires(t, func(r rig) {
		r.server(increment, wrapper.WithDispatchThread(false))
		client, got := r.client(wrapper.WithDispatchThread(false)), make(chan Count, 1)
		r.expectReply(client, 1, 2)
		require.NoError(r, client.AsyncRequest(r.ctx(), Count{2}, func(c Count, _ error) { got <- c }))
		assert.Equal(r, Count{3}, testenv.Receive(r, got))
	})
}

func TestUndecodableReply(t *testing.T) {
	r := newRig(t, wrapper.WithCodec(adapters.JSON()))
	r.server(increment)
	client, err := wrapper.NewClient[Count, string](r.node, "increment", r.wire...)
	require.NoError(t, err)
	_, err = client.Request(r.ctx(), Count{})
	assert.ErrorIs(t, err, wrapper.DecodeError)
	assert.ErrorAs(t, err, new(*json.UnmarshalTypeError))
	assert.EqualError(t, wrapper.DecodeCause(err), json.Unmarshal([]byte("{}"), new(string)).Error())
	assert.EqualValues(t, 1, client.Stats().DecodeErrors)
}

func TestMismatchedLayoutFailsACall(t *testing.T) {
	type Wide struct{ N int64 }
	r := newRig(t)
	server := r.server(increment)
	client, err := wrapper.NewClient[Wide, Count](r.node, "increment", wrapper.WithTypeName("Count"))
	require.NoError(t, err)
	assert.Error(t, errorOf(client.Request(r.within(100*time.Millisecond), Wide{1})))
	assert.Positive(t, client.Stats().Mismatches)
	assert.Zero(t, server.Stats().Received)
}

func TestCallAllocatesLittle(t *testing.T) {
	if !testenv.WithoutRace(t) {
		return
	}
	onBothWires(t, func(r rig) {
		r.server(increment)
		client, ctx := r.client(), r.ctx()
		allocs := testing.AllocsPerRun(1000, func() { _, _ = client.Request(ctx, Count{}) })
		assert.LessOrEqual(r, allocs, 10.0, "for both ends together")
		assert.EqualValues(r, 1001, client.Stats().Received)
	})
}
