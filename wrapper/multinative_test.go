package wrapper_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/ddsbustest"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestNativeSubtreeGetsTheFirstMessageOfEachNewTopic(t *testing.T) {
	r, log := newRig(t), newCallLog(t)
	sub, pub := r.newMultiSubscriber(), r.newMultiPublisher()
	require.NoError(t, sub.Subscribe("wheel/", log.newHandler[Count]("subtree")))
	require.NoError(t, sub.Subscribe("wheel/image", log.newHandler[Blob]("exact")))
	for i := range int32(20) {
		topic := fmt.Sprint("wheel/w", i)
		require.NoError(t, pub.PubMsg(topic, Count{i}))
		require.NoError(t, pub.PubMsg(topic, &Count{-1}))
		log.expect(fmt.Sprintf("subtree %s {%d}", topic, i), fmt.Sprintf("subtree %s {-1}", topic))
	}
	require.NoError(t, pub.PubMsg("wheels", Count{}))
	require.NoError(t, pub.PubMsg("wheel/other", Blob{}))
	require.NoError(t, pub.PubMsg("wheel/image", Blob{[]byte{1}}))
	log.expect("exact wheel/image {[1]}")
	require.NoError(t, pub.Flush(r.ctx()))
	assert.Equal(t, []uint64{43, 41, 0}, []uint64{pub.Stats().Sent, sub.Stats().Received, sub.Stats().Mismatches})
	assert.Len(t, wrapper.AllStats(), 2)
}

func TestNativeSubscriptionsComeAndGo(t *testing.T) {
	r, log := newRig(t), newCallLog(t)
	pub := r.newMultiPublisher()
	assert.ErrorContains(t, pub.WaitForSubscribers(r.ctx(), "a/b", 1), "call Advertise")
	require.NoError(t, pub.Advertise[Count]("a/b"))
	sub := r.newMultiSubscriber(wrapper.WithHandler(log.newHandler[Count]("default")))
	expectHandler := func(label string) {
		t.Helper()
		require.NoError(t, pub.WaitForSubscribers(r.ctx(), "a/b", 1))
		require.NoError(t, pub.PubMsg("a/b", Count{1}))
		log.expect(label + " a/b {1}")
	}
	require.NoError(t, sub.SubMsg(""))
	expectHandler("default")
	require.NoError(t, sub.Subscribe("a/b", log.newHandler[Count]("exact")))
	expectHandler("exact")
	require.NoError(t, sub.Unsubscribe("a/b"))
	expectHandler("default")

	require.NoError(t, sub.Subscribe("a/", log.newHandler[Blob]("another type")))
	require.NoError(t, pub.PubMsg("a/b", Count{2}))
	require.NoError(t, sub.Unsubscribe("a/"))
	expectHandler("default")

	sub.Stop()
	testenv.Receive(t, sub.Done())
	require.NoError(t, sub.Connect("again"))
	expectHandler("default")
}

func TestMultiPublisherNotifiesOfItsNativeSubscribers(t *testing.T) {
	r, log := newRig(t), newCallLog(t)
	pub := r.newMultiPublisher()
	require.NoError(t, pub.Advertise[Count]("counts"))
	sub := r.subscriber()
	pub.SetListener(log)
	log.expect("+counts")
	sub.Stop()
	log.expect("-counts")
	require.NoError(t, r.newMultiSubscriber().Subscribe[Count]("later", nil))
	require.NoError(t, pub.PubMsg("later", Count{}))
	log.expect("+later")
}

func TestNativeHandlersRunOneAtATimeAndDoneWaitsForThem(t *testing.T) {
	r, entered, release := newRig(t), make(chan string, 2), make(chan struct{})
	sub, pub := r.newMultiSubscriber(), r.newMultiPublisher()
	require.NoError(t, sub.Subscribe("", func(_ Count, info wrapper.MessageInfo) {
		entered <- info.Topic
		<-release
	}))
	require.NoError(t, pub.PubMsg("a", Count{}))
	assert.Equal(t, "a", testenv.Receive(t, entered))
	require.NoError(t, pub.PubMsg("b", Count{}))
	r.await("the queued message", func() bool { return sub.Stats().Backlog > 0 })
	sub.Stop()
	assert.False(t, isClosed(sub.Done()))
	close(release)
	testenv.Receive(t, sub.Done())
	assert.Empty(t, entered)
}

func TestNativeMultiEndpointsRefuseWhatTheWireCannotCarry(t *testing.T) {
	r := newRig(t)
	sub, pub := r.newMultiSubscriber(), r.newMultiPublisher()
	require.NoError(t, pub.PubMsg("t", Count{}))
	for text, err := range map[string]error{
		"the topic's type is Count": pub.PubMsg("t", Blob{}),
		"cannot contain '.'":        pub.PubMsg("a.b", Count{}),
		"needs WithCodec too":       pub.PubMsgWithCodec("t", Count{}, adapters.JSON()),
		"cannot contain ' '":        sub.Subscribe[Count]("a b/", nil),
		"must be a struct":          sub.Subscribe[int]("t", nil),
		"a Payload is for":          sub.Subscribe[wrapper.Payload]("t", nil),
		"the default handler first": sub.SubMsg("t"),
		"a Codec is for":            sub.Subscribe[Count]("t", nil, withJSON),
	} {
		assert.ErrorIs(t, err, wrapper.InvalidArgument, text)
		assert.ErrorContains(t, err, text)
	}
	assert.ErrorContains(t, wrapper.EncodeCause(pub.PubMsg[any]("u", Count{})), "must be a struct")
	pub.Stop()
	assert.ErrorIs(t, pub.PubMsg("t", Count{}), wrapper.NotConnected)
}

func TestNativeSubtreeReportsALegacyPublisherBelowIt(t *testing.T) {
	r, logged := newRig(t), testenv.CaptureLog(t)
	require.NoError(t, r.newMultiSubscriber().Subscribe[Count]("a/", nil))
	require.NoError(t, r.newMultiPublisher(withJSON).Advertise[Count]("a/b"))
	logged.Expect("wire mismatch")
}

func TestNativeSubtreeFollowsROS2Names(t *testing.T) {
	node, log := ddsbustest.New(t).Node("listener", wrapper.WithRos2(), wrapper.WithRos2Namespace("/robot")), newCallLog(t)
	sub, err := wrapper.NewMultiSubscriber(node, "not a ROS 2 name")
	require.NoError(t, err)
	require.NoError(t, sub.Subscribe("wheel/", log.newHandler[Count]("relative")))
	pub, err := wrapper.NewPublisher[Count](node, "/robot/wheel/left")
	require.NoError(t, err)
	require.NoError(t, pub.PubMsg(Count{1}))
	log.expect("relative wheel/left {1}")
}

func TestMultiClientCallsOnBothWires(t *testing.T) {
	onBothWires(t, func(r rig) {
		client, err := wrapper.NewMultiClient(r.node, "increment", r.wire...)
		require.NoError(r, err)
		assert.ErrorIs(r, client.WaitForServer(r.within(time.Millisecond)), wrapper.Timeout)
		r.server(func(ctx context.Context, c Count) (Count, error) {
			if c.N < 0 {
				return c, wrapper.Overloaded
			}
			return increment(ctx, c)
		})
		require.NoError(r, client.WaitForServer(r.ctx()))

		reply, err := client.Request[Count](r.ctx(), Count{1})
		require.NoError(r, err)
		require.NoError(r, client.Call(&reply, &reply, time.Minute))
		assert.ErrorIs(r, client.Call(Count{-1}, &reply, time.Minute), wrapper.Overloaded)
		assert.ErrorIs(r, client.LastError(), wrapper.Overloaded)
		assert.Equal(r, Count{3}, reply)

		log := newCallLog(r.T)
		client.SetHandler(func(reply Count, id uint64, err error) { log.calls <- fmt.Sprint(reply, id, err) })
		require.NoError(r, client.CallAsync(Count{4}, 9))
		require.NoError(r, client.AsyncRequest(r.ctx(), Count{5}, func(reply Count, err error) { log.calls <- fmt.Sprint(reply, err) }))
		log.expect("{5} 9 <nil>", "{6} <nil>")
		assert.Equal(r, []uint64{5, 4, 1}, []uint64{client.Stats().Sent, client.Stats().Received, client.Stats().FailedCalls})

		client.Stop()
		testenv.Receive(r, client.Done())
		assert.ErrorIs(r, client.Call(Count{}, &reply, 0), wrapper.NotConnected)
		require.NoError(r, client.Connect("increment"))
		assert.NoError(r, client.Call(Count{}, &reply, time.Minute))
	})
}
