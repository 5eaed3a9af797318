package wrapper_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestHandlersErrorReachesTheCaller(t *testing.T) {
	onBothWires(t, func(r rig) {
		server, client := r.server(nil), r.client()
		assert.ErrorContains(r, errorOf(client.Request(r.ctx(), Count{})), "no handler")
		for cause, code := range map[error]wrapper.StatusCode{
			errors.New("温度 \xff\x00"):                        wrapper.HandlerError,
			fmt.Errorf("odd: %w", wrapper.InvalidArgument):   wrapper.InvalidArgument,
			fmt.Errorf("ours: %w", wrapper.StatusCode(404)):  404,
			fmt.Errorf("not really: %w", wrapper.Success):    wrapper.HandlerError,
			fmt.Errorf("slow: %w", context.DeadlineExceeded): wrapper.Timeout,
		} {
			server.SetHandler(func(context.Context, Count) (Count, error) { return Count{1}, cause })
			reply, err := client.Request(r.ctx(), Count{})
			assert.Zero(r, reply)
			assert.ErrorIs(r, err, code)
			assert.ErrorContains(r, err, cause.Error())
		}
		assert.EqualValues(r, 6, server.Stats().FailedCalls)
		assert.EqualValues(r, 6, client.Stats().FailedCalls)
	})
}

func TestResponderAnswersOnce(t *testing.T) {
	onBothWires(t, func(r rig) {
		responders, outcomes := make(chan *wrapper.Responder[Count], 3), make(chan string, 3)
		server := r.server(func(ctx context.Context, _ Count) (Count, error) {
			responders <- wrapper.DeferReply[Count](context.WithoutCancel(ctx))
			return Count{-1}, nil // ignored
		})
		client := r.client()
		for range 3 {
			require.NoError(r, client.AsyncRequest(r.ctx(), Count{}, func(c Count, err error) { outcomes <- fmt.Sprint(c.N, " ", wrapper.Code(err)) }))
		}
		replied, failed, abandoned := testenv.Receive(r, responders), testenv.Receive(r, responders), testenv.Receive(r, responders)

		assert.NoError(r, failed.Fail(wrapper.Overloaded))
		assert.Equal(r, "0 overloaded", testenv.Receive(r, outcomes))
		assert.NoError(r, replied.Reply(Count{7}))
		assert.Equal(r, "7 success", testenv.Receive(r, outcomes))
		assert.ErrorIs(r, replied.Fail(io.EOF), wrapper.InvalidArgument)
		assert.ErrorIs(r, failed.Reply(Count{}), wrapper.InvalidArgument)

		server.Stop()
		assert.Equal(r, "0 not connected", testenv.Receive(r, outcomes))
		assert.ErrorIs(r, abandoned.Reply(Count{}), wrapper.NotConnected)
	})
}

func TestReplyLeavesWhileTheHandlerRuns(t *testing.T) {
	onBothWires(t, func(r rig) {
		server := r.server(func(ctx context.Context, c Count) (Count, error) {
			assert.NoError(r, wrapper.DeferReply[Count](ctx).Reply(c))
			<-ctx.Done()
			return silent(ctx, c)
		})
		r.expectReply(r.client(), 5, 5)
		server.Stop()
		testenv.Receive(r, server.Done())
	})
}

func TestDeferReplyNeedsItsHandlersContextAndType(t *testing.T) {
	r := newRig(t)
	assert.ErrorIs(t, wrapper.DeferReply[Count](t.Context()).Fail(io.EOF), wrapper.InvalidArgument)
	r.server(func(ctx context.Context, c Count) (Count, error) {
		assert.ErrorIs(t, wrapper.DeferReply[string](ctx).Reply(""), wrapper.InvalidArgument)
		return c, nil
	})
	r.expectReply(r.client(), 1, 1)
}

func TestUndecodableRequestAndUnencodableReply(t *testing.T) {
	r := newRig(t, wrapper.WithCodec(adapters.JSON()))
	server, err := wrapper.NewServer(r.node, "root", func(_ context.Context, x float64) (float64, error) { return math.Sqrt(x), nil }, r.wire...)
	require.NoError(t, err)
	rejected := make(chan string, 1)
	server.OnDecodeError(func(payload []byte, _ error) { rejected <- string(payload) })
	client, err := wrapper.NewClient[string, string](r.node, "root", wrapper.WithCodec(adapters.Raw()))
	require.NoError(t, err)

	assert.ErrorIs(t, errorOf(client.Request(r.ctx(), "four")), wrapper.DecodeError)
	assert.Equal(t, "four", testenv.Receive(t, rejected))
	assert.ErrorIs(t, errorOf(client.Request(r.ctx(), "-1")), wrapper.EncodeError)
}

func TestOversizedReplyFailsTheCall(t *testing.T) {
	for name, limits := range map[string][2]int{"server's limit": {100, 1 << 20}, "client's limit": {1 << 20, 100}} {
		t.Run(name, func(t *testing.T) {
			onBothWires(t, func(r rig) {
				require.NoError(r, errorOf(wrapper.NewServer(r.node, "fill", fill, r.with(wrapper.WithMaxMessageSize(limits[0]))...)))
				client, err := wrapper.NewClient[Count, Blob](r.node, "fill", r.with(wrapper.WithMaxMessageSize(limits[1]))...)
				require.NoError(r, err)
				assert.ErrorIs(r, errorOf(client.Request(r.ctx(), Count{200})), wrapper.TooLarge)
				assert.ErrorIs(r, errorOf(client.Request(r.ctx(), Count{200_000})), wrapper.TooLarge)
				assert.NoError(r, errorOf(client.Request(r.ctx(), Count{50})))
			})
		})
	}
}

func TestRepliesWaitForTheTransport(t *testing.T) {
	const calls, size = 200, 64 << 10
	onBothWires(t, func(r rig) {
		allAnswered := func() bool {
			sent := make(chan struct{})
			server, err := wrapper.NewServer(r.node, "fill", func(ctx context.Context, c Count) (Blob, error) {
				<-sent
				return fill(ctx, c)
			}, r.with(wrapper.WithBacklog(1<<20))...)
			require.NoError(r, err)
			defer server.Stop()
			client, err := wrapper.NewClient[Count, Blob](r.node, "fill", r.wire...)
			require.NoError(r, err)
			defer client.Stop()

			var answered atomic.Int32
			for range calls {
				require.NoError(r, client.AsyncRequest(r.ctx(), Count{size}, func(b Blob, _ error) {
					if len(b.Data) == size {
						answered.Add(1)
					}
				}))
			}
			close(sent)
			r.await("every reply, or a loss", func() bool { return answered.Load() == calls || server.Stats().Dropped > 0 })
			return answered.Load() == calls
		}
		// A busy machine can freeze the client, which rightly costs it what exceeds the backlog.
		// A server that did not wait would lose replies in every round.
		for round := 1; !allAnswered(); round++ {
			require.Less(r, round, 10, "replies were dropped")
		}
	})
}

func TestCallAfterStopWaitsForTheNextServer(t *testing.T) {
	onBothWires(t, func(r rig) {
		old := r.server(func(ctx context.Context, c Count) (Count, error) {
			<-r.Context().Done()
			return silent(ctx, c)
		})
		client, outcome := r.client(), make(chan string, 1)
		require.NoError(r, client.AsyncRequest(r.ctx(), Count{}, nil))
		r.await("the handler", func() bool { return old.Stats().Received == 1 })
		old.Stop()
		require.NoError(r, client.AsyncRequest(r.ctx(), Count{1}, func(c Count, err error) { outcome <- fmt.Sprint(c.N, " ", err) }))
		r.server(increment)
		assert.Equal(r, "2 <nil>", testenv.Receive(r, outcome))
		assert.Zero(r, client.Stats().Mismatches, "a stopped server is no duplicate")
		assert.Zero(r, old.Stats().Mismatches, "nor is its successor")
	})
}

func TestConcurrentHandlerCallsItsOwnService(t *testing.T) {
	onBothWires(t, func(r rig) {
		client := r.client()
		r.server(func(ctx context.Context, c Count) (Count, error) {
			if c.N == 0 {
				return Count{100}, nil
			}
			return client.Request(ctx, Count{c.N - 1})
		}, wrapper.WithConcurrency(4))
		r.expectReply(client, 3, 100)
	})
}

func TestFallbackAnswersWhatDoesNotDecode(t *testing.T) {
	r := newRig(t, wrapper.WithCodec(adapters.JSON()))
	server := wrapper.CreateServerWithFallback("server", increment, func(_ context.Context, payload []byte, err error) (Count, error) {
		assert.ErrorAs(t, err, new(*json.SyntaxError))
		return Count{int32(-len(payload))}, nil
	}, r.wire...)
	require.NoError(t, server.Connect("increment"))
	r.expectReply(r.client(), 1, 2)

	raw, err := wrapper.NewClient[string, string](r.node, "increment", wrapper.WithCodec(adapters.Raw()))
	require.NoError(t, err)
	reply, err := raw.Request(r.ctx(), "{{{")
	require.NoError(t, err)
	assert.Equal(t, `{"N":-3}`, reply)
	assert.EqualValues(t, 1, server.Stats().DecodeErrors)
}

func TestReplyDoesNotWaitForTheNextHandler(t *testing.T) {
	onBothWires(t, func(r rig) {
		turn := make(chan struct{})
		server := r.server(func(ctx context.Context, c Count) (Count, error) {
			select {
			case <-turn:
			case <-ctx.Done():
			}
			return c, nil
		})
		const calls = 30
		client, replies := r.client(), make(chan Count, calls)
		for n := range int32(calls) {
			require.NoError(r, client.AsyncRequest(r.ctx(), Count{n}, func(c Count, _ error) { replies <- c }))
		}
		r.await("a queue", func() bool { return server.Stats().Received == 1 })
		for n := range int32(calls) {
			turn <- struct{}{}
			require.Equal(r, Count{n}, testenv.Receive(r, replies))
		}
	})
}
