package wrapper_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// shortTimeout is for calls that are expected to block until their context ends.
const shortTimeout = 20 * time.Millisecond

// startBlockingCall runs call on a goroutine, and checks that it has not returned after shortTimeout.
func (r rig) startBlockingCall(call func(context.Context) error) <-chan error {
	r.Helper()
	result, ctx := make(chan error, 1), r.ctx()
	go func() { result <- call(ctx) }()
	select {
	case err := <-result:
		require.FailNow(r, "the call did not block", "it returned %v", err)
	case <-time.After(shortTimeout):
	}
	return result
}

func TestShutdownHandlesQueuedMessages(t *testing.T) {
	onBothWires(t, func(r rig) {
		in, pub := r.subscriber(), r.publisher()
		in.block(pub)
		r.publish(pub, 1, 3)
		require.NoError(r, pub.Shutdown(r.ctx()))
		require.ErrorIs(r, pub.PubMsg(Count{}), wrapper.NotConnected)

		result := r.startBlockingCall(in.Shutdown)
		in.expect(0, 1, 2, 3)
		require.NoError(r, testenv.Receive(r, result))
		assert.True(r, isClosed(in.Done()))
		assert.NoError(r, in.Shutdown(r.ctx()), "it may be repeated")

		require.NoError(r, in.Connect("counts"))
		r.publish(r.publisher(), 4, 4)
		in.expect(4)
	})
}

func TestShutdownHandlesQueuedMessagesOfEveryTopic(t *testing.T) {
	onBothWires(t, func(r rig) {
		sub, err := wrapper.NewMultiSubscriber(r.node, "sub", r.with()...)
		require.NoError(r, err)
		topics := make(chan string)
		require.NoError(r, sub.Subscribe("room/", func(_ Count, info wrapper.MessageInfo) { topics <- info.Topic }))
		pub, err := wrapper.NewMultiPublisher(r.node, "pub", r.with()...)
		require.NoError(r, err)
		expected := []string{"room/a", "room/b", "room/c"}
		for _, topic := range expected {
			require.NoError(r, pub.PubMsg(topic, Count{}))
		}
		require.NoError(r, pub.Shutdown(r.ctx()))

		result := r.startBlockingCall(sub.Shutdown)
		assert.ElementsMatch(r, expected, []string{testenv.Receive(r, topics), testenv.Receive(r, topics), testenv.Receive(r, topics)})
		assert.NoError(r, testenv.Receive(r, result))
	})
}

func TestShutdownDiscardsTheQueueWhenItsContextEnds(t *testing.T) {
	onBothWires(t, func(r rig) {
		in, pub := r.subscriber(), r.publisher()
		in.block(pub)
		r.publish(pub, 1, 3)
		require.NoError(r, pub.Flush(r.ctx()))

		err := in.Shutdown(r.within(shortTimeout))
		assert.ErrorIs(r, err, wrapper.Timeout)
		assert.ErrorIs(r, err, context.DeadlineExceeded)
		assert.False(r, in.IsConnected())
		in.expect(0)
		testenv.Receive(r, in.Done())
		assert.EqualValues(r, 1, in.Stats().Received)
	})
}

func TestShutdownReportsAConcurrentStop(t *testing.T) {
	r := newRig(t)
	in := r.subscriber()
	in.block(r.publisher())
	result := r.startBlockingCall(in.Shutdown)
	in.Stop()
	assert.ErrorIs(t, testenv.Receive(t, result), wrapper.NotConnected)
}

func TestShutdownReportsUnacknowledgedMessages(t *testing.T) {
	onBothWires(t, func(r rig) {
		pub := r.newBlockedPublisher()
		assert.ErrorIs(r, pub.Shutdown(r.within(shortTimeout)), wrapper.Timeout)
		assert.False(r, pub.IsConnected())
	})
}

func TestShutdownAnswersQueuedRequests(t *testing.T) {
	const callCount = 3
	for name, concurrency := range map[string]int{"queued": 1, "concurrent": callCount} {
		t.Run(name, func(t *testing.T) {
			onBothWires(t, func(r rig) {
				release := make(chan struct{})
				server := r.server(func(ctx context.Context, c Count) (Count, error) {
					<-release
					return c, ctx.Err()
				}, wrapper.WithConcurrency(concurrency))
				client, outcomes := r.client(), make(chan error, callCount)
				sendRequest := func() {
					require.NoError(r, client.AsyncRequest(r.ctx(), Count{}, func(_ Count, err error) { outcomes <- err }))
				}
				for range concurrency {
					sendRequest()
				}
				r.await("the handlers", func() bool { return server.Stats().Received == uint64(concurrency) })
				for range callCount - concurrency {
					backlog := server.Stats().Backlog
					sendRequest()
					r.await("a queued request", func() bool { return server.Stats().Backlog > backlog })
				}

				result := r.startBlockingCall(server.Shutdown)
				for range callCount {
					release <- struct{}{}
					assert.NoError(r, testenv.Receive(r, outcomes))
				}
				assert.NoError(r, testenv.Receive(r, result))
			})
		})
	}
}

func TestShutdownWaitsForPendingCalls(t *testing.T) {
	onBothWires(t, func(r rig) {
		client, outcomes := r.client(), make(chan error, 2)
		multi, err := wrapper.NewMultiClient(r.node, "increment", r.with()...)
		require.NoError(r, err)
		done := func(_ Count, err error) { outcomes <- err }
		require.NoError(r, client.AsyncRequest(r.ctx(), Count{}, done))
		require.NoError(r, multi.AsyncRequest(r.ctx(), Count{}, done))

		results := []<-chan error{r.startBlockingCall(client.Shutdown), r.startBlockingCall(multi.Shutdown)}
		r.await("new calls to be refused", func() bool {
			return wrapper.Code(client.Call(Count{}, nil, time.Millisecond)) == wrapper.NotConnected
		})
		r.server(increment)
		for _, result := range results {
			assert.NoError(r, testenv.Receive(r, result))
			assert.NoError(r, testenv.Receive(r, outcomes))
		}
	})
}

func TestNodeShutdownLetsHandlersCallAndPublish(t *testing.T) {
	onBothWires(t, func(r rig) {
		outside := newRig(r.T, r.wire...)
		outside.server(increment)
		in, client, pub := outside.subscriber(), r.client(), r.publisher()
		release := make(chan struct{})
		_, err := wrapper.NewSubscriber(r.node, "input", func(c Count) {
			<-release
			reply, err := client.Request(r.ctx(), c)
			assert.NoError(r, err)
			assert.NoError(r, pub.PubMsg(reply))
		}, r.with()...)
		require.NoError(r, err)
		input, err := wrapper.NewPublisher[Count](outside.node, "input", r.with()...)
		require.NoError(r, err)
		r.publish(input, 0, 2)
		require.NoError(r, input.Flush(r.ctx()))

		result := r.startBlockingCall(r.node.Shutdown)
		close(release)
		assert.NoError(r, testenv.Receive(r, result))
		in.expect(1, 2, 3)
		assert.ErrorIs(r, errorOf(wrapper.NewPublisher[Count](r.node, "late")), wrapper.NotConnected)
		assert.NoError(r, r.node.Shutdown(r.ctx()), "it may be repeated")
	})
}

func TestNodeShutdownStopsEverythingWhenItsContextEnds(t *testing.T) {
	r := newRig(t)
	in, pub := r.subscriber(), r.publisher()
	in.block(pub)
	assert.ErrorIs(t, r.node.Shutdown(r.within(shortTimeout)), wrapper.Timeout)
	assert.False(t, in.IsConnected())
	assert.False(t, pub.IsConnected())
}
