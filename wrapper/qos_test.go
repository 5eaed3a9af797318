package wrapper_test

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

type qosEndpoint interface {
	wrapper.Endpoint
	SetDurability()
	SetReliability(bool)
	SetDepth(int) error
	SetKeepAll()
	SetQos(wrapper.QoS) error
	GetQos() wrapper.QoS
}

func TestDefaultQoS(t *testing.T) {
	r := newRig(t)
	want := wrapper.QoS{History: wrapper.KeepLast, Depth: 10, Reliability: wrapper.Reliable, Durability: wrapper.Volatile, Backlog: 64 << 20}
	assert.Equal(t, want, wrapper.DefaultQoS())
	assert.Equal(t, want, r.publisher().GetQos())
	assert.Equal(t, want, r.subscriber().GetQos())
}

func TestEachQoSSetterHasATwin(t *testing.T) {
	whole := wrapper.QoS{Depth: 3, Deadline: time.Hour, Partition: "lab"}
	for name, c := range map[string]struct {
		set       func(qosEndpoint)
		option    wrapper.Option
		change    func(*wrapper.QoS)
		noBacklog bool // on a subscriber
	}{
		"SetDurability": {qosEndpoint.SetDurability, wrapper.WithDurability(), func(q *wrapper.QoS) { q.Durability = wrapper.TransientLocal }, false},
		"SetKeepAll":    {qosEndpoint.SetKeepAll, wrapper.WithKeepAll(), func(q *wrapper.QoS) { q.History = wrapper.KeepAll }, false},
		"SetReliability": {
			func(e qosEndpoint) { e.SetReliability(false) }, wrapper.WithReliability(false),
			func(q *wrapper.QoS) { q.Reliability = wrapper.BestEffort }, true,
		},
		"SetDepth": {func(e qosEndpoint) { slog.Info(fmt.Sprint(e.SetDepth(100))) }, wrapper.WithDepth(100), func(q *wrapper.QoS) { q.Depth = 100 }, true},
		"SetQos":   {func(e qosEndpoint) { slog.Info(fmt.Sprint(e.SetQos(whole))) }, wrapper.WithQos(whole), func(q *wrapper.QoS) { *q = whole }, false},
	} {
		t.Run(name, func(t *testing.T) {
			r, log, want := newRig(t), testenv.CaptureLog(t), wrapper.DefaultQoS()
			c.change(&want)
			pub, sub := wrapper.CreatePublisher[Count]("pub"), wrapper.CreateSubscriber[Count]("sub", nil)
			c.set(pub)
			c.set(sub)
			assert.Equal(t, want, pub.GetQos())
			assert.Equal(t, want, r.publisher(c.option).GetQos())
			if c.noBacklog {
				want.Backlog = 0
			}
			assert.Equal(t, want, sub.GetQos())
			assert.Equal(t, want, r.subscriber(c.option).GetQos())

			late := r.publisher()
			c.set(late)
			assert.Equal(t, wrapper.DefaultQoS(), late.GetQos())
			log.Expect("no effect after Connect")
		})
	}
}

func TestInvalidQoSChangesNothing(t *testing.T) {
	t.Cleanup(func() { wrapper.Clear() })
	pub := wrapper.CreatePublisher[Count]("pub")
	for _, err := range []error{
		pub.SetDepth(0), pub.SetDepth(101), pub.SetQos(wrapper.QoS{}),
		pub.SetQos(wrapper.QoS{Depth: 1, Backlog: -1}), pub.SetQos(wrapper.QoS{Depth: 1, History: 9}),
	} {
		assert.ErrorIs(t, err, wrapper.InvalidArgument)
	}
	assert.Equal(t, wrapper.DefaultQoS(), pub.GetQos())
}

func TestKeepAllGivesBackTheBacklog(t *testing.T) {
	assert.Equal(t, 64<<20, newRig(t).subscriber(wrapper.WithDepth(1), wrapper.WithKeepAll()).GetQos().Backlog)
}

func TestExplicitOptionsHoldInAnyOrder(t *testing.T) {
	const defaultBacklog = 64 << 20
	depth, keepAll, bestEffort := wrapper.WithDepth(5), wrapper.WithKeepAll(), wrapper.WithReliability(false)
	for name, c := range map[string]struct {
		first, second wrapper.Option
		expected      wrapper.QoS
	}{
		"backlog, depth":       {wrapper.WithBacklog(1000), depth, wrapper.QoS{Depth: 5, Backlog: 1000}},
		"default backlog":      {wrapper.WithBacklog(defaultBacklog), depth, wrapper.QoS{Depth: 5, Backlog: defaultBacklog}},
		"backlog, best-effort": {wrapper.WithBacklog(1000), bestEffort, wrapper.QoS{Depth: 10, Reliability: wrapper.BestEffort, Backlog: 1000}},
		"backlog, keep-all":    {wrapper.WithBacklog(0), keepAll, wrapper.QoS{History: wrapper.KeepAll, Depth: 10}},
		"keep-all, depth":      {keepAll, depth, wrapper.QoS{History: wrapper.KeepAll, Depth: 5, Backlog: defaultBacklog}},
		"keep-all, best-effort": {
			keepAll, bestEffort, wrapper.QoS{History: wrapper.KeepAll, Depth: 10, Reliability: wrapper.BestEffort, Backlog: defaultBacklog},
		},
		"QoS, depth":     {wrapper.WithQos(wrapper.QoS{Depth: 1, Backlog: 1000}), depth, wrapper.QoS{Depth: 5, Backlog: 1000}},
		"QoS, partition": {wrapper.WithQos(wrapper.Ros2DefaultQoS()), wrapper.WithPartition("lab"), wrapper.QoS{Depth: 10, Partition: "lab"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			assert.Equal(t, c.expected, r.subscriber(c.first, c.second).GetQos())
			assert.Equal(t, c.expected, r.subscriber(c.second, c.first).GetQos())
		})
	}
}

func TestSettersKeepAnExplicitBacklog(t *testing.T) {
	t.Cleanup(func() { wrapper.Clear() })
	explicit := wrapper.CreateSubscriber[Count]("explicit", nil, wrapper.WithBacklog(1000))
	require.NoError(t, explicit.SetDepth(5))
	explicit.SetReliability(false)
	assert.Equal(t, 1000, explicit.GetQos().Backlog)

	restored := wrapper.CreateSubscriber[Count]("restored", nil)
	restored.SetReliability(false)
	restored.SetReliability(true)
	assert.Equal(t, wrapper.DefaultQoS(), restored.GetQos())
}

func TestBacklogCountsBytes(t *testing.T) {
	onBothWires(t, func(r rig) {
		pub, in := r.publisher(), r.subscriber(wrapper.WithDepth(1), wrapper.WithBacklog(1000))
		in.block(pub)
		r.publish(pub, 1, 100)
		require.NoError(r, pub.Flush(r.ctx()))
		stats := in.Stats()
		const newestMessageAndTopic = 340 // with their overhead
		assert.InDelta(r, 950+newestMessageAndTopic, stats.Backlog, 50)
		in.expect(0, int32(stats.Dropped)+1)
	})
}

func TestHighWaterMarkCountsMessages(t *testing.T) {
	onBothWires(t, func(r rig) {
		pub, in := r.publisher(), r.subscriber(wrapper.WithHighWaterMark(1))
		in.block(pub)
		r.publish(pub, 1, 20)
		require.NoError(r, pub.Flush(r.ctx()))
		in.expect(0, 10)
	})
}

func TestKeepAllAndKeepLastPublishersShareABacklog(t *testing.T) {
	const backlog = 1 << 20
	onBothWires(t, func(r rig) {
		released := make(chan struct{})
		sub, err := wrapper.NewSubscriber(r.node, "blobs", func(Blob) { <-released }, r.with(wrapper.WithKeepAll(), wrapper.WithBacklog(backlog))...)
		require.NoError(r, err)
		keepAll, err := wrapper.NewPublisher[Blob](r.node, "blobs", r.with(wrapper.WithKeepAll())...)
		require.NoError(r, err)
		keepLast, err := wrapper.NewPublisher[Blob](r.node, "blobs", r.wire...)
		require.NoError(r, err)
		send := func(pub *wrapper.Publisher[Blob], count, size int) {
			for range count {
				require.NoError(r, pub.PubMsg(Blob{make([]byte, size)}))
			}
			require.NoError(r, pub.Flush(r.ctx()))
		}

		send(keepAll, 1, 0)
		r.await("the handler", func() bool { return sub.Stats().Received == 1 })
		send(keepAll, 16, backlog/6) // the newest Depth, and just over a backlog
		send(keepLast, 10, 0)
		close(released)
		require.Zero(r, sub.Stats().Dropped, "the newest Depth always stay")
		r.await("the queue", func() bool { return sub.Stats().Received == 27 })
		assert.Zero(r, sub.Stats().Backlog)
		send(keepAll, 16, backlog/6)
		r.await("the rest", func() bool { return sub.Stats().Received == 43 })
	})
}

func TestBestEffortSubscriberKeepsOnlyItsDepth(t *testing.T) {
	onBothWires(t, func(r rig) {
		pub, in := r.publisher(), r.subscriber(wrapper.WithReliability(false))
		in.block(pub)
		r.publish(pub, 1, 30)
		r.await("the drops", func() bool { return in.Stats().Dropped == 20 })
		in.expect(0, 21)
	})
}

func TestExpiredMessagesAreNotDelivered(t *testing.T) {
	const life = 300 * time.Millisecond
	for name, opts := range map[string][2]wrapper.Option{
		"publisher's":  {wrapper.WithLifespan(life), wrapper.WithLifespan(0)},
		"subscriber's": {wrapper.WithLifespan(0), wrapper.WithLifespan(life)},
	} {
		t.Run(name, func(t *testing.T) {
			onBothWires(t, func(r rig) {
				pub, in := r.publisher(opts[0]), r.subscriber(opts[1])
				in.block(pub)
				r.publish(pub, 1, 5)
				time.Sleep(life + life/10)
				r.publish(pub, 6, 6)
				in.expect(0, 6)
				assert.EqualValues(r, 5, in.Stats().Dropped)
			})
		})
	}
}

func TestLateJoinerGetsNoExpiredHistory(t *testing.T) {
	const life = 300 * time.Millisecond
	onBothWires(t, func(r rig) {
		pub := r.publisher(wrapper.WithDurability())
		r.publish(pub, 1, 1)
		time.Sleep(life + life/10)
		in := r.subscriber(wrapper.WithDurability(), wrapper.WithLifespan(life))
		// On a busy machine a new message can expire too.
		r.await("a message", func() bool { return pub.PubMsg(Count{2}) == nil && in.Stats().Received > 0 })
		in.expect(2)
	})
}

func TestLateJoinerOfKeepAllGetsTheLastDepth(t *testing.T) {
	onBothWires(t, func(r rig) {
		pub := r.publisher(wrapper.WithDurability(), wrapper.WithKeepAll())
		r.publish(pub, 1, 50)
		in := r.subscriber(wrapper.WithDurability(), wrapper.WithKeepAll())
		r.publish(pub, 51, 51)
		in.expect(41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51)
	})
}

func TestLateJoinerRightAfterABurstGetsTheLastDepth(t *testing.T) {
	const burst = 300
	onBothWires(t, func(r rig) {
		pub := r.publisher(wrapper.WithDurability(), wrapper.WithDepth(3))
		r.subscriber(wrapper.WithDurability())
		for last := int32(burst); last < 5*burst; last += burst + 1 {
			r.publish(pub, last-burst+1, last)
			in := r.subscriber(wrapper.WithDurability())
			in.expect(last-2, last-1, last)
			r.publish(pub, last+1, last+1)
			in.expect(last + 1)
			in.Stop()
		}
	})
}

func TestPartitionsSeparateEndpoints(t *testing.T) {
	onBothWires(t, func(r rig) {
		lab, every, plain := r.subscriber(wrapper.WithPartition("lab")), r.subscriber(wrapper.WithPartition("l?b*")), r.subscriber()
		r.publish(r.publisher(wrapper.WithPartition("lab")), 1, 1)
		lab.expect(1)
		every.expect(1)
		r.publish(r.publisher(), 2, 2)
		plain.expect(2)
		assert.Zero(r, plain.Stats().Mismatches, "another partition is no mistake")
	})
}
