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

func (r rig) newPullSubscriber(opts ...wrapper.Option) *wrapper.PullSubscriber[Count] {
	r.Helper()
	sub, err := wrapper.NewPullSubscriber[Count](r.node, "counts", r.with(opts...)...)
	require.NoError(r, err)
	return sub
}

// receiveUntil returns the counts that one loop gets, up to last.
func (r rig) receiveUntil(sub *wrapper.PullSubscriber[Count], last int32) (counts []int32) {
	for c, info := range sub.Messages(r.ctx()) {
		assert.Equal(r, "counts", info.Topic)
		if counts = append(counts, c.N); c.N == last {
			break
		}
	}
	return counts
}

func TestMessagesLosesNothingBeforeOrBetweenLoops(t *testing.T) {
	onBothWires(t, func(r rig) {
		sub, pub := r.newPullSubscriber(), r.publisher()
		r.publish(pub, 0, 4)
		require.NoError(r, pub.Flush(r.ctx()))
		assert.Equal(r, []int32{0, 1}, r.receiveUntil(sub, 1))
		for range sub.Messages(newCanceledContext()) {
			assert.Fail(r, "a loop with a canceled context got a message")
		}
		assert.Panics(r, func() {
			for range sub.Messages(r.ctx()) {
				panic("in the loop body")
			}
		})
		assert.Equal(r, []int32{3, 4}, r.receiveUntil(sub, 4))
	})
}

func TestMessagesAppliesTheDepthDuringTheLoopBody(t *testing.T) {
	onBothWires(t, func(r rig) {
		sub, pub := r.newPullSubscriber(wrapper.WithDepth(1)), r.publisher()
		r.publish(pub, 0, 0)
		for range sub.Messages(r.ctx()) {
			r.publish(pub, 1, 5)
			require.NoError(r, pub.Flush(r.ctx()))
			break
		}
		assert.Equal(r, []int32{5}, r.receiveUntil(sub, 5))
	})
}

func TestMessagesEndsWithItsContextOrTheSubscriber(t *testing.T) {
	r := newRig(t)
	sub := r.newPullSubscriber()
	runLoop := func(ctx context.Context) error {
		for range sub.Messages(ctx) {
			assert.Fail(t, "the loop got a message")
		}
		return ctx.Err()
	}
	assert.ErrorIs(t, runLoop(r.within(shortTimeout)), context.DeadlineExceeded)
	result := r.startBlockingCall(runLoop)
	sub.Stop()
	assert.NoError(t, testenv.Receive(t, result))
	assert.NoError(t, runLoop(r.ctx()), "a stopped subscriber has no messages")
}

func TestPullSubscriberDiscardsUntakenMessagesAtStop(t *testing.T) {
	r := newRig(t)
	sub, pub := r.newPullSubscriber(), r.publisher()
	r.publish(pub, 0, 1)
	r.await("the first message", func() bool { return sub.Stats().Received == 1 })
	sub.Stop()
	testenv.Receive(t, sub.Done())
	require.NoError(t, sub.Connect("counts"))
	r.publish(pub, 2, 2)
	assert.Equal(t, []int32{2}, r.receiveUntil(sub, 2))
}

func TestMessagesEndsAfterShutdownHasEmptiedTheQueue(t *testing.T) {
	onBothWires(t, func(r rig) {
		sub, pub := r.newPullSubscriber(), r.publisher()
		r.publish(pub, 0, 2)
		require.NoError(r, pub.Flush(r.ctx()))
		result := r.startBlockingCall(sub.Shutdown)
		assert.Equal(r, []int32{0, 1, 2}, r.receiveUntil(sub, -1))
		assert.NoError(r, testenv.Receive(r, result))
	})
}

func TestPullSubscriberRefusesTheReceiveThread(t *testing.T) {
	_, err := wrapper.NewPullSubscriber[Count](newRig(t).node, "counts", wrapper.WithDispatchThread(false))
	assert.ErrorIs(t, err, wrapper.InvalidArgument)
}

func TestPullSubscriberDropsWhatExpiresBetweenLoops(t *testing.T) {
	const lifespan = 20 * time.Millisecond
	r := newRig(t)
	sub, err := wrapper.NewPullSubscriber[Count](r.node, "expiring")
	require.NoError(t, err)
	for n, lifespan := range []time.Duration{lifespan, 0} {
		pub, err := wrapper.NewPublisher[Count](r.node, "expiring", wrapper.WithLifespan(lifespan))
		require.NoError(t, err)
		require.NoError(t, pub.PubMsg(Count{int32(n)}))
		time.Sleep(2 * lifespan)
	}
	for count := range sub.Messages(r.ctx()) {
		assert.EqualValues(t, 1, count.N)
		return
	}
	t.Fatal("no message arrived")
}

func TestPullSubscriberTakesATypeAboveTheLimitOfAChannel(t *testing.T) {
	r := newRig(t)
	sub, err := wrapper.NewPullSubscriber[PlainFrame](r.node, "frames")
	require.NoError(t, err)
	pub, err := wrapper.NewPublisher[PlainFrame](r.node, "frames")
	require.NoError(t, err)
	expected := PlainFrame{Stamp: 3, Pixels: [frameSize]byte(pixels)}
	require.NoError(t, pub.PubMsg(expected))
	var received PlainFrame
	for received = range sub.Messages(r.ctx()) {
		break
	}
	assert.Equal(t, expected, received)
}
