package wrapper_test

import (
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

type KeyedFrame struct {
	Pixels []byte
	Index  int
	Camera string `cdr:"key"`
}

type frameUpdate struct {
	camera   string
	index    int
	state    wrapper.InstanceState
	isShared bool
}

// A frameTopic is a subscriber with instance states, whose messages come through shared memory.
type frameTopic struct {
	rig
	updates chan frameUpdate
}

func subscribeToFrames(r rig, opts ...wrapper.Option) *frameTopic {
	f := &frameTopic{r, make(chan frameUpdate, 1<<10)}
	require.NoError(r, errorOf(wrapper.NewBorrowingSubscriber(r.node, "frames", func(msg *KeyedFrame, info wrapper.MessageInfo) {
		if info.InstanceState == wrapper.InstanceAlive {
			assert.Equal(r, pixels, msg.Pixels)
		}
		f.updates <- frameUpdate{msg.Camera, msg.Index, info.InstanceState, findSharedOffset(r.T, unsafe.Pointer(unsafe.SliceData(msg.Pixels))) >= 0}
	}, append(opts, wrapper.WithInstanceStates())...)))
	return f
}

// newPublisher returns a publisher once it uses shared memory. It leaves no instance behind.
func (f *frameTopic) newPublisher(opts ...wrapper.Option) *wrapper.Publisher[KeyedFrame] {
	pub, err := wrapper.NewPublisher[KeyedFrame](f.node, "frames", opts...)
	require.NoError(f.T, err)
	for ctx, isShared := f.ctx(), false; !isShared; {
		require.NoError(f.T, ctx.Err(), "no message was in shared memory")
		f.send(pub, "probe", 0)
		isShared = testenv.Receive(f.T, f.updates).isShared
		require.NoError(f.T, pub.Unregister(KeyedFrame{Camera: "probe"}))
		f.expect("probe", 0, wrapper.InstanceNoWriters)
	}
	return pub
}

// send returns once the message has arrived, so that those of different publishers keep their order.
func (f *frameTopic) send(pub *wrapper.Publisher[KeyedFrame], camera string, index int) {
	require.NoError(f.T, pub.PubMsg(KeyedFrame{pixels, index, camera}))
	require.NoError(f.T, pub.Flush(f.ctx()))
}

func (f *frameTopic) expect(camera string, index int, state wrapper.InstanceState) (isShared bool) {
	f.Helper()
	actual := testenv.Receive(f.T, f.updates)
	require.Equal(f.T, frameUpdate{camera, index, state, actual.isShared}, actual)
	return actual.isShared
}

func TestDisposalsKeepTheirOrderAmongSharedMessages(t *testing.T) {
	const count = 100
	f := subscribeToFrames(newRig(t), wrapper.WithKeepAll())
	pub := f.newPublisher(wrapper.WithKeepAll())
	for index := range count {
		require.NoError(t, pub.PubMsg(KeyedFrame{pixels, index, "left"}))
		require.NoError(t, pub.Dispose(KeyedFrame{Camera: "left"}))
	}
	hasShared := false
	for index := range count {
		hasShared = f.expect("left", index, wrapper.InstanceAlive) || hasShared
		f.expect("left", 0, wrapper.InstanceDisposed)
	}
	assert.True(t, hasShared)
}

func TestOwnershipAppliesToSharedMessages(t *testing.T) {
	f := subscribeToFrames(newRig(t), wrapper.WithExclusiveOwnership(0))
	owner, standby := f.newPublisher(wrapper.WithExclusiveOwnership(2)), f.newPublisher(wrapper.WithExclusiveOwnership(1))
	f.send(owner, "left", 1)
	f.send(standby, "left", 2)
	f.send(standby, "right", 3)
	f.expect("left", 1, wrapper.InstanceAlive)
	assert.True(t, f.expect("right", 3, wrapper.InstanceAlive))
}

func TestTimeFilterAppliesToSharedMessages(t *testing.T) {
	const count = 3
	f := subscribeToFrames(newRig(t), wrapper.WithTimeFilter(time.Hour))
	pub := f.newPublisher()
	for index := range count {
		f.send(pub, "left", index)
	}
	f.send(pub, "right", count)
	require.NoError(t, pub.Dispose(KeyedFrame{Camera: "left"}))
	f.expect("left", 0, wrapper.InstanceAlive)
	assert.True(t, f.expect("right", count, wrapper.InstanceAlive))
	f.expect("left", count-1, wrapper.InstanceAlive)
	f.expect("left", 0, wrapper.InstanceDisposed)
}

func TestDisposalOfALargeKey(t *testing.T) {
	f := subscribeToFrames(newRig(t))
	pub, camera := f.newPublisher(), string(pixels)
	f.send(pub, camera, 1)
	require.NoError(t, pub.Dispose(KeyedFrame{Camera: camera}))
	f.expect(camera, 1, wrapper.InstanceAlive)
	f.expect(camera, 0, wrapper.InstanceDisposed)
}
