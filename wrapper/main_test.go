package wrapper_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestMain(m *testing.M) { testenv.Main(m, nil) }

type Count struct{ N int32 }

type Blob struct{ Data []byte }

func fill(_ context.Context, c Count) (Blob, error) { return Blob{make([]byte, c.N)}, nil }

// A rig is a node, and the wire that a test puts its endpoints on.
type rig struct {
	*testing.T
	node *wrapper.Node
	wire []wrapper.Option
}

func newRig(t *testing.T, wire ...wrapper.Option) rig {
	t.Helper()
	node, err := wrapper.NewNode("rig")
	require.NoError(t, err)
	t.Cleanup(func() {
		node.Close()
		wrapper.Clear()
	})
	return rig{t, node, wire}
}

func onBothWires(t *testing.T, test func(r rig)) {
	t.Run("native", func(t *testing.T) { test(newRig(t)) })
	t.Run("legacy", func(t *testing.T) { test(newRig(t, wrapper.WithCodec(adapters.Msgpack()))) })
}

func (r rig) with(opts ...wrapper.Option) []wrapper.Option { return slices.Concat(r.wire, opts) }

func (r rig) within(limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(r.Context(), limit)
	r.Cleanup(cancel)
	return ctx
}

func (r rig) ctx() context.Context { return r.within(time.Minute) }

func (r rig) await(what string, reached func() bool) {
	r.Helper()
	require.Eventually(r, reached, time.Minute, time.Millisecond, what)
}

func (r rig) publisher(opts ...wrapper.Option) *wrapper.Publisher[Count] {
	r.Helper()
	pub, err := wrapper.NewPublisher[Count](r.node, "counts", r.with(opts...)...)
	require.NoError(r, err)
	return pub
}

func (r rig) publish(pub *wrapper.Publisher[Count], first, last int32) {
	r.Helper()
	for n := first; n <= last; n++ {
		require.NoError(r, pub.PubMsg(Count{n}))
	}
}

// An inbox has no buffer, so its subscriber's handler is blocked until the test takes a message.
type inbox struct {
	*wrapper.Subscriber[Count]
	r        rig
	messages chan Count
}

func (r rig) subscriber(opts ...wrapper.Option) *inbox {
	r.Helper()
	in := &inbox{r: r, messages: make(chan Count)}
	var err error
	in.Subscriber, err = wrapper.NewSubscriber(r.node, "counts", in.handle, r.with(opts...)...)
	require.NoError(r, err)
	return in
}

func (in *inbox) handle(c Count) {
	select {
	case in.messages <- c:
	case <-in.r.Context().Done():
	}
}

// block leaves the handler stuck in message 0.
func (in *inbox) block(pub *wrapper.Publisher[Count]) {
	in.r.Helper()
	in.r.publish(pub, 0, 0)
	in.r.await("the handler", func() bool { return in.Stats().Received == 1 })
}

func (in *inbox) expect(counts ...int32) {
	in.r.Helper()
	for _, n := range counts {
		require.Equal(in.r, Count{n}, testenv.Receive(in.r, in.messages))
	}
}

func increment(_ context.Context, c Count) (Count, error) { return Count{c.N + 1}, nil }

func (r rig) server(handle wrapper.Handler[Count, Count], opts ...wrapper.Option) *wrapper.Server[Count, Count] {
	r.Helper()
	server, err := wrapper.NewServer(r.node, "increment", handle, r.with(opts...)...)
	require.NoError(r, err)
	return server
}

func (r rig) client(opts ...wrapper.Option) *wrapper.Client[Count, Count] {
	r.Helper()
	client, err := wrapper.NewClient[Count, Count](r.node, "increment", r.with(opts...)...)
	require.NoError(r, err)
	return client
}

func (r rig) expectReply(client *wrapper.Client[Count, Count], to, want int32) {
	r.Helper()
	reply, err := client.Request(r.ctx(), Count{to})
	require.NoError(r, err)
	require.Equal(r, Count{want}, reply)
}

func errorOf[T any](_ T, err error) error { return err }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
