package ros2

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// eventsOf connects an endpoint again, so that none of its events is missed.
func eventsOf(t *testing.T, e interface {
	wrapper.Endpoint
	OnEvent(func(wrapper.Event))
}) <-chan wrapper.Event {
	t.Helper()
	e.Stop()
	events := make(chan wrapper.Event, 10_000)
	e.OnEvent(func(event wrapper.Event) { events <- event })
	require.NoError(t, e.Connect(e.Name()))
	return events
}

// next skips events of other kinds.
func next(t *testing.T, events <-chan wrapper.Event, kind wrapper.EventKind) wrapper.Event {
	t.Helper()
	for {
		if event := testenv.Receive(t, events); event.Kind == kind {
			assert.Equal(t, "chatter", event.Topic)
			return event
		}
	}
}

func idleSubscriber(t *testing.T, n *wrapper.Node, opts ...wrapper.Option) *wrapper.Subscriber[msgs.String] {
	t.Helper()
	sub, err := wrapper.NewSubscriber(n, "chatter", func(msgs.String) {}, opts...)
	require.NoError(t, err)
	return sub
}

func TestDeadlineEvents(t *testing.T) {
	t.Parallel()
	n, deadline := privateNode(t, "n"), wrapper.WithDeadline(20*time.Millisecond)
	sub, pub := idleSubscriber(t, n, deadline), publish[msgs.String](t, n, "chatter", deadline)
	atSub, atPub := eventsOf(t, sub), eventsOf(t, pub)
	require.NoError(t, pub.PubMsg(msgs.String{}))
	for range 3 {
		assert.Contains(t, next(t, atSub, wrapper.EventDeadlineMissed).Detail, "20ms")
		next(t, atPub, wrapper.EventDeadlineMissed)
	}
	assert.GreaterOrEqual(t, sub.Stats().DeadlinesMissed, uint64(3))
}

func TestMessagesPutTheDeadlineOff(t *testing.T) {
	t.Parallel()
	const period = 500 * time.Millisecond
	n := privateNode(t, "n")
	pub := publish[msgs.String](t, n, "chatter", wrapper.WithDeadline(period))
	events := eventsOf(t, idleSubscriber(t, n, wrapper.WithDeadline(period)))
	var last time.Time
	for start := time.Now(); time.Since(start) < period/2; time.Sleep(period / 20) {
		last = time.Now()
		require.NoError(t, pub.PubMsg(msgs.String{}))
	}
	next(t, events, wrapper.EventDeadlineMissed)
	assert.GreaterOrEqual(t, time.Since(last), period)
}

func TestLivelinessEvents(t *testing.T) {
	t.Parallel()
	const period = 300 * time.Millisecond
	n, lease := privateNode(t, "n"), wrapper.WithLiveliness(wrapper.Liveliness{Lease: period, Manual: true})
	pub := publish[msgs.String](t, n, "chatter", lease)
	atPub, atSub := eventsOf(t, pub), eventsOf(t, idleSubscriber(t, n, lease))
	await := func(events <-chan wrapper.Event, alive, notAlive int) {
		t.Helper()
		for {
			if e := next(t, events, wrapper.EventLiveliness); e.Alive == alive && e.NotAlive == notAlive {
				return
			}
		}
	}
	await(atPub, 0, 1)
	await(atSub, 0, 1)

	require.NoError(t, pub.PubMsg(msgs.String{}))
	await(atSub, 1, 0)
	await(atSub, 0, 1)
	await(atPub, 0, 1)

	// AssertLiveliness renews a lease, but only a message starts one that has run out.
	start := time.Now()
	require.NoError(t, pub.PubMsg(msgs.String{}))
	time.Sleep(period / 3)
	renewed := time.Now()
	require.NoError(t, pub.AssertLiveliness())
	inTime := time.Since(start) < period
	await(atSub, 0, 1)
	assert.True(t, !inTime || time.Since(renewed) >= period, "the lease ran out %v after it was renewed", time.Since(renewed))

	pub.Stop()
	await(atSub, 0, 0)
}

func TestIncompatibleQoSEvents(t *testing.T) {
	t.Parallel()
	for policy, asked := range map[string]wrapper.Option{
		"reliability": wrapper.WithReliability(true),
		"durability":  wrapper.WithDurability(),
		"deadline":    wrapper.WithDeadline(time.Hour),
		"liveliness":  wrapper.WithLiveliness(wrapper.Liveliness{Lease: time.Hour}),
	} {
		t.Run(policy, func(t *testing.T) {
			n, offered := privateNode(t, "n"), wrapper.WithQos(wrapper.Ros2SensorDataQoS())
			atPub := eventsOf(t, publish[msgs.String](t, n, "chatter", offered))
			atSub := eventsOf(t, idleSubscriber(t, n, offered, asked))
			assert.Contains(t, next(t, atPub, wrapper.EventIncompatibleQoS).Detail, policy)
			assert.Contains(t, next(t, atSub, wrapper.EventIncompatibleQoS).Detail, policy)
		})
	}
}
