package wrapper_test

import (
	"context"
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func newCanceledContext() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// newBlockedPublisher returns a keep-all publisher whose queue is full behind a blocked subscriber.
func (r rig) newBlockedPublisher() *wrapper.Publisher[Blob] {
	r.Helper()
	opts := r.with(wrapper.WithKeepAll(), wrapper.WithBacklog(1<<10))
	_, err := wrapper.NewPullSubscriber[Blob](r.node, "blobs", opts...)
	require.NoError(r, err)
	pub, err := wrapper.NewPublisher[Blob](r.node, "blobs", opts...)
	require.NoError(r, err)
	for blob := (Blob{make([]byte, 32<<10)}); err == nil; {
		err = pub.PubMsgContext(r.within(10*shortTimeout), blob)
	}
	require.ErrorIs(r, err, wrapper.Timeout)
	require.ErrorIs(r, err, context.DeadlineExceeded)
	return pub
}

func TestPubMsgContextStopsWaitingWhenCanceled(t *testing.T) {
	onBothWires(t, func(r rig) {
		pub := r.newBlockedPublisher()
		sentCount := pub.Stats().Sent
		ctx, cancel := context.WithCancel(r.Context())
		result := r.startBlockingCall(func(context.Context) error { return pub.PubMsgContext(ctx, Blob{}) })
		cancel()
		err := testenv.Receive(r, result)
		assert.ErrorIs(r, err, wrapper.Canceled)
		assert.ErrorIs(r, err, context.Canceled)
		assert.Equal(r, err, pub.LastError())
		assert.Equal(r, sentCount, pub.Stats().Sent)
	})
}

func TestPubMsgContextSendsOnlyBeforeItsContextEnds(t *testing.T) {
	onBothWires(t, func(r rig) {
		in, pub, canceled := r.subscriber(), r.publisher(), newCanceledContext()
		multi, err := wrapper.NewMultiPublisherContext(r.ctx(), r.node, "multi", r.with()...)
		require.NoError(r, err)
		require.NoError(r, multi.AdvertiseContext[Count](r.ctx(), "counts"))
		for _, publish := range []func(context.Context, Count) error{
			pub.PubMsgContext,
			func(ctx context.Context, c Count) error { return multi.PubMsgContext(ctx, "counts", c) },
			func(ctx context.Context, c Count) error { return multi.For[Count]().PubMsgContext(ctx, "counts", c) },
		} {
			assert.ErrorIs(r, publish(canceled, Count{1}), wrapper.Canceled)
			assert.NoError(r, publish(r.ctx(), Count{2}))
			in.expect(2)
		}
	})
}

func TestPubMsgContextUsesTheCodecOfTheView(t *testing.T) {
	r := newRig(t, wrapper.WithCodec(adapters.Msgpack()))
	in := r.subscriber(wrapper.WithCodec(adapters.JSON()))
	multi, err := wrapper.NewMultiPublisher(r.node, "multi", r.with()...)
	require.NoError(t, err)
	view := multi.ForWithCodec[Count](adapters.JSON())
	assert.ErrorIs(t, view.PubMsgContext(newCanceledContext(), "counts", Count{1}), wrapper.Canceled)
	assert.NoError(t, view.PubMsgContext(r.ctx(), "counts", Count{2}))
	in.expect(2)
}

func TestPubMsgContextAllocatesNothing(t *testing.T) {
	if !testenv.WithoutRace(t) {
		return
	}
	onBothWires(t, func(r rig) {
		pub, ctx := r.publisher(), r.ctx()
		assert.Zero(r, testing.AllocsPerRun(1000, func() { _ = pub.PubMsgContext(ctx, Count{}) }))
	})
}

func TestEndedContextConnectsNothing(t *testing.T) {
	r, canceled := newRig(t), newCanceledContext()
	assert.ErrorIs(t, errorOf(wrapper.NewNodeContext(canceled, "node")), wrapper.Canceled)
	assert.ErrorIs(t, errorOf(wrapper.NewPublisherContext[Count](canceled, r.node, "counts")), wrapper.Canceled)
	assert.ErrorIs(t, errorOf(wrapper.NewMultiPublisherContext(canceled, r.node, "multi")), wrapper.Canceled)
	assert.Empty(t, wrapper.AllStats())
}

// holdJoinLock makes new participants of the test's domain wait, as a process that is stopped while it joins does.
func holdJoinLock(t *testing.T) (release func()) {
	listener, err := net.Listen("unix", "@ddsbus/join/"+os.Getenv("DDSBUS_DOMAIN"))
	require.NoError(t, err)
	release = func() { _ = listener.Close() }
	t.Cleanup(release)
	return release
}

func TestConnectContextAbandonsABlockedJoin(t *testing.T) {
	r := rig{T: t}
	t.Cleanup(func() { wrapper.Clear() })
	release := holdJoinLock(t)
	pub := wrapper.CreatePublisher[Count]("publisher")
	assert.ErrorIs(t, pub.ConnectContext(r.within(shortTimeout), "abandoned"), wrapper.Timeout)
	assert.ErrorIs(t, pub.LastError(), wrapper.Timeout)
	assert.ErrorIs(t, errorOf(wrapper.NewNodeContext(r.within(shortTimeout), "node")), wrapper.Timeout)

	release()
	ctx, cancel := context.WithCancel(r.ctx())
	require.NoError(t, pub.ConnectContext(ctx, "counts"), "the abandoned attempt must not have connected")
	cancel()
	assert.NoError(t, pub.PubMsg(Count{}))
}
