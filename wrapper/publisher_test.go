package wrapper_test

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestPublisherNeedsConnect(t *testing.T) {
	onBothWires(t, func(r rig) {
		stopped := r.publisher()
		stopped.Stop()
		for _, pub := range []*wrapper.Publisher[Count]{wrapper.CreatePublisher[Count]("fresh", r.wire...), stopped} {
			assert.ErrorIs(r, pub.PubMsg(Count{}), wrapper.NotConnected)
			assert.ErrorIs(r, pub.Flush(r.ctx()), wrapper.NotConnected)
			assert.ErrorIs(r, pub.WaitForSubscribers(r.ctx(), 1), wrapper.NotConnected)
			assert.ErrorIs(r, pub.AssertLiveliness(), wrapper.NotConnected)
			assert.Zero(r, pub.Stats().Sent)
		}
	})
}

func TestWaitForSubscribers(t *testing.T) {
	onBothWires(t, func(r rig) {
		pub, ctx, outcome := r.publisher(), r.ctx(), make(chan error)
		r.subscriber()
		assert.NoError(r, pub.WaitForSubscribers(ctx, 1))
		err := pub.WaitForSubscribers(r.within(10*time.Millisecond), 2)
		assert.ErrorIs(r, err, wrapper.Timeout)
		assert.ErrorIs(r, err, context.DeadlineExceeded)

		go func() { outcome <- pub.WaitForSubscribers(ctx, 2) }()
		r.subscriber()
		assert.NoError(r, <-outcome)

		go func() { outcome <- pub.WaitForSubscribers(ctx, 3) }()
		pub.Stop()
		assert.ErrorIs(r, <-outcome, wrapper.NotConnected)
	})
}

func TestFlushDoesNotWaitForHandlers(t *testing.T) {
	onBothWires(t, func(r rig) {
		pub := r.publisher()
		assert.NoError(r, pub.Flush(r.ctx()), "with nobody there")
		in := r.subscriber()
		in.block(pub) // or it might take all of the backlog as one batch
		r.publish(pub, 1, 100)
		require.NoError(r, pub.Flush(r.ctx()))
		assert.Positive(r, in.Stats().Backlog)
		assert.EqualValues(r, 101, pub.Stats().Sent)
		in.expect(0, 1, 2, 3)
	})
}

func TestSubNotifyTellsOfTheTopicsSubscribers(t *testing.T) {
	onBothWires(t, func(r rig) {
		earlier, pub, news := r.subscriber(), r.publisher(), make(chan string, 10)
		require.NoError(r, errorOf(wrapper.NewSubscriber[Count](r.node, "counts/other", nil, r.wire...)))
		pub.UnSubNotify(func(topic string) { news <- "-" + topic })
		pub.SubNotify(func(topic string) { news <- "+" + topic })
		assert.Equal(r, "+counts", testenv.Receive(r, news))
		earlier.Stop()
		assert.Equal(r, "-counts", testenv.Receive(r, news))

		pub.SubNotify(func(string) { assert.NoError(r, pub.PubMsg(Count{7})) })
		r.subscriber().expect(7)
		assert.Empty(r, news)
	})
}

func TestPublisherForgetsSubscribersThatGotNothing(t *testing.T) {
	const visitors = 1000
	r := newRig(t, wrapper.WithCodec(adapters.Msgpack()))
	r.publisher()
	visit := func(count int) {
		for range count {
			r.subscriber().Stop()
		}
	}
	heap := func() uint64 {
		var memory runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties sync.Pool
		runtime.ReadMemStats(&memory)
		return memory.HeapAlloc
	}
	visit(visitors / 5)
	before := heap()
	visit(visitors)
	r.await("less memory than a queue for each", func() bool { return heap() < before+visitors*300 })
}

func TestCallerAndHandlerOwnTheirMessages(t *testing.T) {
	type Frame struct{ Pixels []byte }
	onBothWires(t, func(r rig) {
		frames := make(chan Frame, 200)
		require.NoError(r, errorOf(wrapper.NewSubscriber(r.node, "frames", func(f Frame) { frames <- f }, r.wire...)))
		pub, err := wrapper.NewPublisher[*Frame](r.node, "frames", r.wire...)
		require.NoError(r, err)
		frame := &Frame{make([]byte, 1000)}
		for i := range cap(frames) {
			frame.Pixels[999] = byte(i)
			require.NoError(r, pub.PubMsg(frame))
		}
		r.await("every frame", func() bool { return len(frames) == cap(frames) })
		for i := range cap(frames) {
			require.Equal(r, byte(i), (<-frames).Pixels[999])
		}
	})
}

func TestDefaultSizeLimit(t *testing.T) {
	r := newRig(t)
	pub, err := wrapper.NewPublisher[[]byte](r.node, "blobs", wrapper.WithCodec(adapters.Raw()))
	require.NoError(t, err)
	blob := make([]byte, 256<<20+1)
	assert.ErrorIs(t, pub.PubMsg(blob), wrapper.TooLarge)
	assert.NoError(t, pub.PubMsg(blob[1:]))
}

func TestPublishingAndReceivingAllocateNothing(t *testing.T) {
	if !testenv.WithoutRace(t) {
		return
	}
	onBothWires(t, func(r rig) {
		handled := make(chan struct{}, 1)
		require.NoError(r, errorOf(wrapper.NewSubscriber(r.node, "counts", func(Count) { handled <- struct{}{} }, r.wire...)))
		pub := r.publisher()
		assert.Zero(r, testing.AllocsPerRun(2000, func() {
			if pub.PubMsg(Count{1}) == nil {
				<-handled
			}
		}))
		assert.EqualValues(r, 2001, pub.Stats().Sent)
	})
}

// On the receive thread Stop cannot wait for the teardown.
func TestSentIsCountedRightAfterStop(t *testing.T) {
	r, sent := newRig(t), make(chan uint64, 1)
	pub, err := wrapper.NewPublisher[Count](r.node, "echoes", wrapper.WithCodec(adapters.JSON()))
	require.NoError(t, err)
	require.NoError(t, errorOf(wrapper.NewSubscriber(r.node, "counts", func(c Count) {
		assert.NoError(t, pub.PubMsg(c))
		pub.Stop()
		sent <- pub.Stats().Sent
	}, wrapper.WithDispatchThread(false))))
	r.publish(r.publisher(), 1, 1)
	assert.EqualValues(t, 1, testenv.Receive(t, sent))
}
