package wrapper_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// eachKind runs a test on an endpoint of each kind, which the factory has named "it".
func eachKind(t *testing.T, test func(r rig, e wrapper.Endpoint)) {
	for kind, create := range map[string]func(opts []wrapper.Option) wrapper.Endpoint{
		"publisher":  func(o []wrapper.Option) wrapper.Endpoint { return wrapper.CreatePublisher[Count]("it", o...) },
		"subscriber": func(o []wrapper.Option) wrapper.Endpoint { return wrapper.CreateSubscriber[Count]("it", nil, o...) },
		"server":     func(o []wrapper.Option) wrapper.Endpoint { return wrapper.CreateServer("it", increment, o...) },
		"client":     func(o []wrapper.Option) wrapper.Endpoint { return wrapper.CreateClient[Count, Count]("it", o...) },
	} {
		t.Run(kind, func(t *testing.T) { onBothWires(t, func(r rig) { test(r, create(r.wire)) }) })
	}
}

func TestEndpointLifetime(t *testing.T) {
	eachKind(t, func(r rig, e wrapper.Endpoint) {
		assert.Equal(r, "it", e.Name())
		assert.False(r, e.IsConnected())
		assert.ErrorIs(r, e.Connect(""), wrapper.InvalidArgument)
		for range 2 {
			require.NoError(r, e.Connect("first"))
			assert.True(r, e.IsConnected())
			assert.NoError(r, e.Connect("first"))
			assert.ErrorIs(r, e.Connect("second"), wrapper.InvalidArgument)
			done := e.Done()
			assert.False(r, isClosed(done))
			e.Stop()
			e.Stop()
			assert.False(r, e.IsConnected())
			testenv.Receive(r, done)
		}
		require.NoError(r, e.Connect("second"))
		e.Release()
		assert.False(r, e.IsConnected())
		assert.Zero(r, e.Stats())
		_, found := wrapper.Get[wrapper.Endpoint]("it")
		assert.False(r, found)
	})
}

func TestStopBeforeConnectClosesDone(t *testing.T) {
	eachKind(t, func(r rig, e wrapper.Endpoint) {
		done := e.Done()
		e.Stop()
		assert.True(r, isClosed(done))
	})
}

// nodeNameOf returns the node name that tools show for an endpoint.
func (r rig) nodeNameOf(name string) (node string) {
	require.NoError(r, r.node.WatchGraph(r.ctx(), func(g wrapper.Graph) bool {
		for _, e := range g.Endpoints {
			if e.Name == name {
				node = e.Node
			}
		}
		return node == ""
	}))
	return node
}

func TestEndpointHasItsOwnNodeName(t *testing.T) {
	eachKind(t, func(r rig, e wrapper.Endpoint) {
		e.SetNodeName("arm")
		require.NoError(r, e.Connect("joints"))
		assert.Equal(r, "arm", r.nodeNameOf("it"))
	})
}

func TestNativeNames(t *testing.T) {
	r := newRig(t)
	for name, cause := range map[string]string{
		"a.b": "'.'", "a b": "' '", "温度": "'温'", "a\x00": `'\x00'`, "9lives": "'9'", strings.Repeat("a", 256): "limit",
	} {
		err := errorOf(wrapper.NewPublisher[Count](r.node, name))
		assert.ErrorIs(t, err, wrapper.InvalidArgument)
		assert.ErrorContains(t, err, cause)
		assert.NoError(t, errorOf(wrapper.NewPublisher[Count](r.node, name, wrapper.WithCodec(adapters.JSON()))))
	}
	assert.NoError(t, errorOf(wrapper.NewPublisher[Count](r.node, "/Robot_1/pose")))
}

func TestSettersBoundAgeAndBacklog(t *testing.T) {
	onBothWires(t, func(r rig) {
		pub, in := r.publisher(), &inbox{r: r, messages: make(chan Count)}
		in.Subscriber = wrapper.CreateSubscriber("bounded", in.handle, r.wire...)
		in.SetLifespan(time.Hour)
		in.SetHighWaterMark(5)
		assert.Equal(r, time.Hour, in.GetQos().Lifespan)
		require.NoError(r, in.Connect("counts"))
		in.block(pub)
		r.publish(pub, 1, 100)
		r.await("all but the depth and the mark to be dropped", func() bool { return in.Stats().Dropped == 85 })
		in.expect(0, 86)
	})
}

func eventsOf(e interface{ OnEvent(func(wrapper.Event)) }, kind wrapper.EventKind) <-chan wrapper.Event {
	events := make(chan wrapper.Event, 1000)
	e.OnEvent(func(event wrapper.Event) {
		if event.Kind == kind && len(events) < cap(events) {
			events <- event
		}
	})
	return events
}

func TestMissedDeadlineIsAnEvent(t *testing.T) {
	onBothWires(t, func(r rig) {
		deadline := wrapper.WithDeadline(20 * time.Millisecond)
		pub, sub := r.publisher(deadline), r.subscriber(deadline)
		assert.Equal(r, "counts", testenv.Receive(r, eventsOf(pub, wrapper.EventDeadlineMissed)).Topic)
		assert.Equal(r, "counts", testenv.Receive(r, eventsOf(sub, wrapper.EventDeadlineMissed)).Topic)
		assert.Positive(r, sub.Stats().DeadlinesMissed)
	})
}

func TestMismatchIsAnEvent(t *testing.T) {
	r := newRig(t)
	qos := eventsOf(r.subscriber(wrapper.WithDurability()), wrapper.EventIncompatibleQoS)
	types := eventsOf(r.subscriber(wrapper.WithTypeName("Tally")), wrapper.EventMismatch)
	r.publisher()
	assert.Contains(t, testenv.Receive(t, qos).Detail, "durability")
	assert.Contains(t, testenv.Receive(t, types).Detail, "Tally")
}

func TestLivelinessFollowsAManualLease(t *testing.T) {
	r := newRig(t)
	lease := wrapper.WithLiveliness(wrapper.Liveliness{Lease: 50 * time.Millisecond, Manual: true})
	sub := r.subscriber(lease)
	sub.SetHandler(func(Count) {}) // events wait their turn behind it
	events, pub := eventsOf(sub, wrapper.EventLiveliness), r.publisher(lease)
	require.NoError(t, pub.AssertLiveliness())
	for range 2 {
		r.publish(pub, 1, 1)
		for testenv.Receive(t, events).Alive != 1 {
		}
		assert.Equal(t, 1, testenv.Receive(t, events).NotAlive)
	}
}
