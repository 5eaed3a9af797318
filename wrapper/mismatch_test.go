package wrapper_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func expectOneMismatch(r rig, ends ...wrapper.Endpoint) {
	r.Helper()
	for _, end := range ends {
		r.await("a mismatch", func() bool { return end.Stats().Mismatches == 1 })
	}
}

func TestMismatchInRepliesAlone(t *testing.T) {
	t.Run("type", func(t *testing.T) {
		log, r := testenv.CaptureLog(t), newRig(t)
		expectOneMismatch(r, r.server(increment), r.client(wrapper.WithReplyTypeName("Total")))
		log.Expect("type mismatch")
	})
	t.Run("codec", func(t *testing.T) {
		log, r := testenv.CaptureLog(t), newRig(t, wrapper.WithCodec(adapters.Msgpack()))
		expectOneMismatch(r, r.server(increment), r.client(wrapper.WithReplyCodec(adapters.JSON())))
		log.Expect("replies are")
	})
}

func TestKeyAtOneEndIsAMismatch(t *testing.T) {
	type keyed struct {
		N int32 `cdr:"key"`
	}
	log, r := testenv.CaptureLog(t), newRig(t)
	pub, err := wrapper.NewPublisher[keyed](r.node, "counts", wrapper.WithTypeName("Count"))
	require.NoError(t, err)
	sub := r.subscriber()
	r.await("both ends", func() bool { return pub.Stats().Mismatches > 0 && sub.Stats().Mismatches > 0 })
	log.Expect("Count has a key at only one end")
}

func TestSwappedFieldsAreAMismatchAndRenamedOnesAreNot(t *testing.T) {
	type fix struct{ Latitude, Longitude float64 }
	type swapped struct{ Longitude, Latitude float64 }
	type renamed struct{ Lat, Longitude float64 }
	log, r, name := testenv.CaptureLog(t), newRig(t), wrapper.WithTypeName("Fix")
	received := make(chan renamed, 1)
	swappedSub, err := wrapper.NewSubscriber(r.node, "fix", func(swapped) {}, name)
	require.NoError(t, err)
	renamedSub, err := wrapper.NewSubscriber(r.node, "fix", func(m renamed) { received <- m }, name)
	require.NoError(t, err)
	pub, err := wrapper.NewPublisher[fix](r.node, "fix", name)
	require.NoError(t, err)
	require.NoError(t, pub.PubMsg(fix{48, 11}))

	assert.Equal(t, renamed{48, 11}, testenv.Receive(t, received))
	expectOneMismatch(r, pub, swappedSub)
	r.await("the dropped message", func() bool { return swappedSub.Stats().Dropped == 1 })
	log.Expect("Fix has the field Latitude at another position there")
	assert.Zero(t, swappedSub.Stats().Received)
	assert.Zero(t, renamedSub.Stats().Mismatches)
}

func TestEndsInOtherPartitionsAreNoMismatch(t *testing.T) {
	r := newRig(t)
	pub := r.publisher(wrapper.WithPartition("a"))
	r.subscriber(wrapper.WithPartition("b"), wrapper.WithTypeName("Other"))
	r.subscriber(wrapper.WithPartition("b"), wrapper.WithCodec(adapters.JSON()))
	assert.Zero(t, pub.Stats().Mismatches)
	r.subscriber(wrapper.WithPartition("*"), wrapper.WithTypeName("Other"))
	expectOneMismatch(r, pub)
}

func TestSubtreeHearsOfEachNativeTopicBelowIt(t *testing.T) {
	log, r := testenv.CaptureLog(t), newRig(t)
	publish := func(topic string) wrapper.Endpoint {
		pub, err := wrapper.NewPublisher[Count](r.node, topic)
		require.NoError(t, err)
		return pub
	}
	before, outside := publish("room/a"), publish("roomy")
	sub := datacenter.MBApiFactory.CreateSubApi("rooms", nil)
	require.True(t, sub.SubMsg("room/") && sub.SubMsg("") && sub.Connect("rooms"))
	expectOneMismatch(r, before, publish("room/b"))
	log.Expect("endpoint=rooms topic=room/a")
	log.Expect("endpoint=rooms topic=room/b")
	assert.Zero(t, outside.Stats().Mismatches)
}
