package wrapper_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestHandlerMayComeLater(t *testing.T) {
	onBothWires(t, func(r rig) {
		log, pub, in := testenv.CaptureLog(r), r.publisher(), r.subscriber()
		in.SetHandler(nil)
		r.publish(pub, 1, 1)
		log.Expect("there is no handler")
		in.SetHandler(in.handle)
		r.publish(pub, 2, 2)
		in.expect(2)
		stats := in.Stats()
		assert.EqualValues(r, 1, stats.Dropped)
		assert.EqualValues(r, 1, stats.Received)
		assert.Positive(r, stats.BytesReceived)
	})
}

func TestOnDecodeErrorOwnsThePayload(t *testing.T) {
	r := newRig(t, wrapper.WithCodec(adapters.JSON()))
	in, rejected := r.subscriber(), make(chan []byte, 2)
	in.OnDecodeError(func(payload []byte, err error) {
		assert.ErrorAs(t, err, new(*json.SyntaxError))
		rejected <- payload
	})
	raw, err := wrapper.NewPublisher[string](r.node, "counts", wrapper.WithCodec(adapters.Raw()))
	require.NoError(t, err)
	for _, payload := range []string{"{one", "{two", `{"N":3}`, `{}`} {
		require.NoError(t, raw.PubMsg(payload))
	}
	in.expect(3, 0)
	assert.Equal(t, "{one{two", string(<-rejected)+string(<-rejected))
	assert.EqualValues(t, 2, in.Stats().DecodeErrors)
}

func TestDoneWaitsForTheLastCallback(t *testing.T) {
	onBothWires(t, func(r rig) {
		pub, in := r.publisher(), r.subscriber()
		in.block(pub)
		r.publish(pub, 1, 5)
		in.Stop()
		assert.False(r, isClosed(in.Done()))
		in.expect(0)
		testenv.Receive(r, in.Done())

		require.NoError(r, in.Connect("counts"))
		r.publish(pub, 6, 6)
		in.expect(6)
	})
}

func TestCallbacksDoNotOverlapAcrossConnections(t *testing.T) {
	onBothWires(t, func(r rig) {
		pub, in := r.publisher(), r.subscriber()
		in.block(pub)
		in.Stop()
		require.NoError(r, in.Connect("counts"))
		r.publish(pub, 1, 1)
		assert.Never(r, func() bool { return in.Stats().Received > 1 }, 50*time.Millisecond, time.Millisecond)
		in.expect(0, 1)
	})
}

func TestHandlerMayPublishToItself(t *testing.T) {
	for _, thread := range []bool{true, false} {
		t.Run(fmt.Sprint("dispatch thread ", thread), func(t *testing.T) {
			onBothWires(t, func(r rig) {
				pub, done := r.publisher(), make(chan struct{})
				sub := wrapper.CreateSubscriber("countdown", func(c Count) {
					if c.N == 0 {
						close(done)
					} else {
						assert.NoError(r, pub.PubMsg(Count{c.N - 1}))
					}
				}, r.wire...)
				sub.EnableDispatchThread(thread)
				require.NoError(r, sub.Connect("counts"))
				r.publish(pub, 1000, 1000)
				testenv.Receive(r, done)
			})
		})
	}
}

func TestTypedSubscriberTakesNoSubtree(t *testing.T) {
	r := newRig(t, wrapper.WithCodec(adapters.Raw()))
	got := make(chan string, 2)
	require.NoError(t, errorOf(wrapper.NewSubscriber(r.node, "room/", func(s string) { got <- s }, r.wire...)))
	pub := datacenter.MBApiFactory.CreatePubApi("legacy")
	require.True(t, pub.Connect(""))
	pub.PubMsg("room/a", "below")
	pub.PubMsg("room/", "exact")
	assert.Equal(t, "exact", testenv.Receive(t, got))
}
