package wrapper_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

type Valve struct {
	Name     string `cdr:"key"`
	Position int32
}

type valveUpdate struct {
	Valve
	state wrapper.InstanceState
}

// A valveTopic is a subscriber with instance states, on a node that its publishers share.
type valveTopic struct {
	rig
	*wrapper.Subscriber[Valve]
	updates chan valveUpdate
}

func subscribeToValves(r rig, opts ...wrapper.Option) *valveTopic {
	v := &valveTopic{rig: r, updates: make(chan valveUpdate, 1<<16)}
	handle := func(msg Valve, info wrapper.MessageInfo) { v.updates <- valveUpdate{msg, info.InstanceState} }
	var err error
	v.Subscriber, err = wrapper.NewSubscriberWithInfo(r.node, "valves", handle, append(opts, wrapper.WithInstanceStates())...)
	require.NoError(r, err)
	return v
}

func newValvePublisher(r rig, opts ...wrapper.Option) *wrapper.Publisher[Valve] {
	pub, err := wrapper.NewPublisher[Valve](r.node, "valves", opts...)
	require.NoError(r, err)
	return pub
}

// send returns once the message has arrived, so that those of different publishers keep their order.
func (v *valveTopic) send(pub *wrapper.Publisher[Valve], name string, position int32) {
	v.Helper()
	require.NoError(v.T, pub.PubMsg(Valve{name, position}))
	require.NoError(v.T, pub.Flush(v.ctx()))
}

func (v *valveTopic) expect(name string, position int32, state wrapper.InstanceState) {
	v.Helper()
	require.Equal(v.T, valveUpdate{Valve{name, position}, state}, testenv.Receive(v.T, v.updates))
}

func TestInstanceLifeCycle(t *testing.T) {
	r := newRig(t)
	v, first, second := subscribeToValves(r), newValvePublisher(r), newValvePublisher(r)
	v.send(first, "a", 1)
	require.NoError(t, first.Unregister(Valve{"unknown", 0}))
	require.NoError(t, first.Dispose(Valve{"a", 5}))
	require.NoError(t, first.Dispose(Valve{"a", 5}))
	v.send(first, "a", 2)
	v.expect("a", 1, wrapper.InstanceAlive)
	v.expect("a", 0, wrapper.InstanceDisposed)
	v.expect("a", 2, wrapper.InstanceAlive)

	v.send(second, "a", 3)
	require.NoError(t, first.Unregister(Valve{Name: "a"}))
	v.send(first, "b", 4)
	v.expect("a", 3, wrapper.InstanceAlive)
	v.expect("b", 4, wrapper.InstanceAlive)
	require.NoError(t, second.Unregister(Valve{Name: "a"}))
	v.expect("a", 0, wrapper.InstanceNoWriters)
	first.Stop()
	v.expect("b", 0, wrapper.InstanceNoWriters)
	assert.Zero(t, v.Stats().Dropped)
	assert.ErrorIs(t, first.Dispose(Valve{}), wrapper.NotConnected)
}

func TestDisposalOfAnInstanceThatIsNotAlive(t *testing.T) {
	r := newRig(t)
	v, first, second := subscribeToValves(r), newValvePublisher(r), newValvePublisher(r)
	require.NoError(t, second.Dispose(Valve{Name: "a"}))
	v.expect("a", 0, wrapper.InstanceDisposed)
	v.send(first, "a", 1)
	v.expect("a", 1, wrapper.InstanceAlive)
	first.Stop()
	v.expect("a", 0, wrapper.InstanceNoWriters)
	require.NoError(t, second.Dispose(Valve{Name: "a"}))
	v.expect("a", 0, wrapper.InstanceDisposed)
}

func TestMultiPublisherEndsInstances(t *testing.T) {
	r := newRig(t)
	v := subscribeToValves(r)
	pub, err := wrapper.NewMultiPublisher(r.node, "plant")
	require.NoError(t, err)
	for state, end := range map[wrapper.InstanceState]func(string, Valve) error{
		wrapper.InstanceDisposed: pub.Dispose[Valve], wrapper.InstanceNoWriters: pub.Unregister[Valve],
	} {
		require.NoError(t, pub.PubMsg("valves", Valve{"a", 1}))
		require.NoError(t, end("valves", Valve{Name: "a"}))
		v.expect("a", 1, wrapper.InstanceAlive)
		v.expect("a", 0, state)
	}
	require.ErrorIs(t, pub.Dispose("counts", Count{}), wrapper.InvalidArgument)

	legacy, err := wrapper.NewMultiPublisher(r.node, "legacy", wrapper.WithCodec(adapters.Msgpack()))
	require.NoError(t, err)
	assert.ErrorIs(t, legacy.Dispose("valves", Valve{}), wrapper.InvalidArgument)
}

func TestDisposalIsNoMessageByDefault(t *testing.T) {
	r, log, messages := newRig(t), testenv.CaptureLog(t), make(chan Valve, 3)
	_, err := wrapper.NewSubscriber(r.node, "valves", func(msg Valve) { messages <- msg })
	require.NoError(t, err)
	pub := newValvePublisher(r)
	require.NoError(t, pub.Dispose(Valve{Name: "a"}))
	require.NoError(t, pub.Flush(r.ctx()))
	require.NoError(t, pub.PubMsg(Valve{"a", 1}))
	assert.Equal(t, Valve{"a", 1}, testenv.Receive(t, messages))
	log.Expect("WithInstanceStates")
}

func TestLateJoinerGetsNoUnregisteredInstance(t *testing.T) {
	for name, history := range map[string]wrapper.Option{"keep-last": wrapper.WithDepth(2), "keep-all": wrapper.WithKeepAll()} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			pub := newValvePublisher(r, wrapper.WithDurability(), history)
			require.NoError(t, pub.PubMsg(Valve{"kept", 1}))
			require.NoError(t, pub.PubMsg(Valve{"gone", 2}))
			require.NoError(t, pub.Unregister(Valve{Name: "gone"}))
			v := subscribeToValves(r, wrapper.WithDurability(), history)
			v.expect("kept", 1, wrapper.InstanceAlive)
			require.NoError(t, pub.Flush(r.ctx()))
			v.send(pub, "new", 3)
			v.expect("new", 3, wrapper.InstanceAlive)
		})
	}
}

func TestStandbyTakesOverFromTheOwner(t *testing.T) {
	for name, resign := range map[string]func(owner *wrapper.Publisher[Valve]){
		"unregistered": func(owner *wrapper.Publisher[Valve]) { assert.NoError(t, owner.Unregister(Valve{Name: "a"})) },
		"stopped":      func(owner *wrapper.Publisher[Valve]) { owner.Stop() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			v := subscribeToValves(r, wrapper.WithExclusiveOwnership(0))
			owner, standby := newValvePublisher(r, wrapper.WithExclusiveOwnership(2)), newValvePublisher(r, wrapper.WithExclusiveOwnership(1))
			v.send(standby, "a", 1)
			v.send(owner, "a", 2)
			v.send(standby, "a", 3)
			require.NoError(t, standby.Dispose(Valve{Name: "a"}))
			v.send(standby, "b", 4)
			v.expect("a", 1, wrapper.InstanceAlive)
			v.expect("a", 2, wrapper.InstanceAlive)
			v.expect("b", 4, wrapper.InstanceAlive)
			resign(owner)
			v.expectTakeover(standby)
		})
	}
}

func (v *valveTopic) expectTakeover(standby *wrapper.Publisher[Valve]) {
	v.await("the standby's message", func() bool { return standby.PubMsg(Valve{"a", 5}) == nil && len(v.updates) > 0 })
	update := testenv.Receive(v.T, v.updates)
	if update.state == wrapper.InstanceNoWriters { // the standby had yet to write the instance
		v.expectTakeover(standby)
	} else {
		assert.Equal(v.T, Valve{"a", 5}, update.Valve)
	}
}

func TestStandbyTakesOverFromASilentOwner(t *testing.T) {
	const period = 50 * time.Millisecond
	for name, timeout := range map[string]wrapper.Option{
		"deadline": wrapper.WithDeadline(period), "lease": wrapper.WithLiveliness(wrapper.Liveliness{Lease: period, Manual: true}),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			v := subscribeToValves(r, wrapper.WithExclusiveOwnership(0), timeout)
			v.send(newValvePublisher(r, wrapper.WithExclusiveOwnership(2), timeout), "a", 1)
			v.expect("a", 1, wrapper.InstanceAlive)
			v.expectTakeover(newValvePublisher(r, wrapper.WithExclusiveOwnership(1), timeout))
		})
	}
}

func TestTimeFilterSkipsMessagesOfEachInstance(t *testing.T) {
	r := newRig(t)
	v, pub := subscribeToValves(r, wrapper.WithTimeFilter(time.Hour)), newValvePublisher(r)
	for position := range int32(3) {
		v.send(pub, "a", position)
		v.send(pub, "b", position)
	}
	require.NoError(t, pub.Dispose(Valve{Name: "a"}))
	v.expect("a", 0, wrapper.InstanceAlive)
	v.expect("b", 0, wrapper.InstanceAlive)
	v.expect("a", 2, wrapper.InstanceAlive)
	v.expect("a", 0, wrapper.InstanceDisposed)
	assert.Zero(t, v.Stats().Dropped)
}

func TestTimeFilterDeliversTheLastValue(t *testing.T) {
	r, counts := newRig(t), make(chan Count, 100)
	_, err := wrapper.NewSubscriber(r.node, "counts", func(c Count) { counts <- c }, wrapper.WithTimeFilter(50*time.Millisecond))
	require.NoError(t, err)
	pub, err := wrapper.NewPublisher[Count](r.node, "counts")
	require.NoError(t, err)
	r.publish(pub, 1, 100)
	for last := int32(0); last != 100; {
		next := testenv.Receive(t, counts).N
		require.Greater(t, next, last)
		last = next
	}
}

func TestOwnershipMismatchNamesItsFix(t *testing.T) {
	r, log := newRig(t), testenv.CaptureLog(t)
	subscribeToValves(r)
	newValvePublisher(r, wrapper.WithExclusiveOwnership(1))
	log.Expect("use WithExclusiveOwnership on both ends")
}

func TestInstanceSettingsAreChecked(t *testing.T) {
	r, legacy := newRig(t), wrapper.WithCodec(adapters.Msgpack())
	ignore := func(Valve, wrapper.MessageInfo) {}
	for name, err := range map[string]error{
		"no key":               errorOf(wrapper.NewPullSubscriber[Count](r.node, "a", wrapper.WithInstanceStates())),
		"no key to borrow":     errorOf(wrapper.NewBorrowingSubscriber(r.node, "a", func(*Count, wrapper.MessageInfo) {}, wrapper.WithInstanceStates())),
		"no MessageInfo":       errorOf(wrapper.NewSubscriber(r.node, "a", func(Valve) {}, wrapper.WithInstanceStates())),
		"states on legacy":     errorOf(wrapper.NewSubscriberWithInfo(r.node, "a", ignore, legacy, wrapper.WithInstanceStates())),
		"ownership on legacy":  errorOf(wrapper.NewPublisher[Valve](r.node, "a", legacy, wrapper.WithExclusiveOwnership(1))),
		"filter on publisher":  errorOf(wrapper.NewPublisher[Valve](r.node, "a", wrapper.WithTimeFilter(time.Second))),
		"filter past deadline": errorOf(wrapper.NewPullSubscriber[Valve](r.node, "a", wrapper.WithTimeFilter(2), wrapper.WithDeadline(1))),
		"dispose without key":  r.publisher().Dispose(Count{}),
		"dispose on legacy":    newValvePublisher(r, legacy).Dispose(Valve{}),
	} {
		assert.ErrorIs(t, err, wrapper.InvalidArgument, name)
	}
}
