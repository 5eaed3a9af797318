package wrapper_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

func TestBadOptionsAreRefused(t *testing.T) {
	r := newRig(t)
	publisher := func(opts ...wrapper.Option) error { return errorOf(wrapper.NewPublisher[Count](r.node, "x", opts...)) }
	server := func(opts ...wrapper.Option) error { return errorOf(wrapper.NewServer(r.node, "x", increment, opts...)) }
	counts, err := cdr.For[Count]()
	require.NoError(t, err)
	others, err := cdr.For[struct{ X float64 }]()
	require.NoError(t, err)
	for cause, err := range map[string]error{
		"depth 0":                            publisher(wrapper.WithDepth(0)),
		"depth 101":                          publisher(wrapper.WithDepth(101)),
		"negative":                           publisher(wrapper.WithBacklog(-1)),
		"size limit 0":                       publisher(wrapper.WithMaxMessageSize(0)),
		"NUL":                                publisher(wrapper.WithPartition("a\x00")),
		"given nil":                          publisher(wrapper.WithCodec(nil)),
		"raw carries":                        publisher(wrapper.WithCodec(adapters.Raw())),
		"Encoding is not for":                publisher(wrapper.WithEncoding(others)),
		"Encoding is for the native wire":    publisher(wrapper.WithEncoding(counts), wrapper.WithCodec(adapters.JSON())),
		"WithConcurrency does not apply":     publisher(wrapper.WithConcurrency(2)),
		"WithDispatchThread does not apply":  publisher(wrapper.WithDispatchThread(false)),
		"WithReplyTypeName does not apply":   publisher(wrapper.WithReplyTypeName("Reply")),
		"WithReplyEncoding does not apply":   publisher(wrapper.WithReplyEncoding(counts)),
		"WithDurability does not apply":      server(wrapper.WithDurability()),
		"concurrency 0":                      server(wrapper.WithConcurrency(0)),
		"WithReplyCodec needs WithCodec too": server(wrapper.WithReplyCodec(adapters.JSON())),
	} {
		assert.ErrorIs(t, err, wrapper.InvalidArgument, cause)
		assert.ErrorContains(t, err, cause)
	}
}

func TestGroupKeepsOrderAndSharesCallbacks(t *testing.T) {
	r := newRig(t, wrapper.WithCodec(adapters.Msgpack()))
	var (
		pubs []*wrapper.Publisher[Count]
		next int32 // the race detector checks that the handlers take turns
		done = make(chan struct{})
	)
	for _, topic := range []string{"a", "b", "c"} {
		require.NoError(t, errorOf(wrapper.NewSubscriber(r.node, topic, func(c Count) {
			assert.Equal(t, next, c.N)
			if next++; next == 300 {
				close(done)
			}
		}, r.with(wrapper.WithGroup("in"))...)))
		pub, err := wrapper.NewPublisher[Count](r.node, topic, r.with(wrapper.WithGroup("out"))...)
		require.NoError(t, err)
		pubs = append(pubs, pub)
	}
	for n := range int32(300) {
		r.publish(pubs[n%3], n, n)
	}
	testenv.Receive(t, done)

	wrapper.Release("out")
	for _, pub := range pubs {
		assert.False(t, pub.IsConnected())
	}
}

func TestGroupSpansWires(t *testing.T) {
	r, group := newRig(t), wrapper.WithGroup("both")
	legacy := rig{t, r.node, []wrapper.Option{wrapper.WithCodec(adapters.JSON())}}
	first, second := r.subscriber(group), legacy.subscriber(group)
	first.block(r.publisher())
	r.publish(legacy.publisher(), 1, 1)
	assert.Never(t, func() bool { return second.Stats().Received > 0 }, 50*time.Millisecond, time.Millisecond)
	first.expect(0)
	second.expect(1)
}

func TestRelaysMeetAllButEachOther(t *testing.T) {
	onBothWires(t, func(r rig) {
		relay, plain := r.subscriber(wrapper.AsRelay()), r.subscriber()
		r.publish(r.publisher(wrapper.AsRelay()), 1, 1)
		plain.expect(1)
		r.publish(r.publisher(), 2, 2)
		relay.expect(2)
	})
}

func TestWithNodeName(t *testing.T) {
	r := newRig(t)
	r.publisher(wrapper.WithNodeName("arm"))
	r.client()
	assert.Equal(t, "arm", r.nodeNameOf("counts"))
	assert.Equal(t, "rig", r.nodeNameOf("increment"))
}
