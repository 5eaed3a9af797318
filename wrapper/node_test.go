package wrapper_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestCloseStopsOnlyTheNodesEndpoints(t *testing.T) {
	r, other := newRig(t), newRig(t)
	assert.Equal(t, "rig", r.node.Name())
	endpoints := []wrapper.Endpoint{r.publisher(), r.subscriber(), r.server(increment), r.client()}
	pub, in := other.publisher(), other.subscriber()
	assert.NoError(t, r.node.Close())
	assert.NoError(t, r.node.Close())
	for _, e := range endpoints {
		assert.False(t, e.IsConnected())
		testenv.Receive(t, e.Done())
		assert.ErrorIs(t, e.Connect("again"), wrapper.NotConnected)
	}
	other.publish(pub, 1, 1)
	in.expect(1)
}

func TestNewNeedsAnOpenNode(t *testing.T) {
	r := newRig(t)
	r.node.Close()
	assert.ErrorIs(t, errorOf(wrapper.NewPublisher[Count](r.node, "x")), wrapper.NotConnected)
	assert.ErrorIs(t, errorOf(wrapper.NewPublisher[Count](nil, "x")), wrapper.InvalidArgument)
}

func TestHandlerClosesItsOwnNode(t *testing.T) {
	for _, thread := range []bool{true, false} {
		t.Run(fmt.Sprint("dispatch thread ", thread), func(t *testing.T) {
			onBothWires(t, func(r rig) {
				closed := make(chan error)
				sub, err := wrapper.NewSubscriber(r.node, "counts", func(Count) { go func(err error) { closed <- err }(r.node.Close()) },
					r.with(wrapper.WithDispatchThread(thread))...)
				require.NoError(r, err)
				r.publish(r.publisher(), 1, 1)
				assert.NoError(r, testenv.Receive(r, closed))
				testenv.Receive(r, sub.Done())
			})
		})
	}
}

func TestClosedNodesLeakNothing(t *testing.T) {
	descriptors := func() int {
		open, err := os.ReadDir("/proc/self/fd")
		require.NoError(t, err)
		return len(open)
	}
	use := func(r rig) {
		pub, in := r.publisher(wrapper.WithDeadline(time.Hour)), r.subscriber()
		pub.SubNotify(func(string) {})
		r.publish(pub, 1, 100)
		in.expect(1)
		r.server(increment, wrapper.WithConcurrency(4))
		r.expectReply(r.client(), 1, 2)
		require.NoError(r, r.client(wrapper.WithPartition("nobody")).AsyncRequest(r.ctx(), Count{}, nil))
	}
	onBothWires(t, use)
	before := descriptors()
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	for range 3 {
		onBothWires(t, use)
	}
	assert.Eventually(t, func() bool { return descriptors() <= before }, time.Minute, time.Millisecond)
}
