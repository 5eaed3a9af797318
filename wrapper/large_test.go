package wrapper_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// Large messages skip a copy on each wire. The sizes fit, outgrow and waste the memory that the one
// before had set aside, and fill the window, so that some are still queued when PubMsg returns.
func TestLargeMessagesMayBeReusedAtOnce(t *testing.T) {
	sizes := []int{100_000, 100_001, 100_003, 300_000, 70_000, 10, 1 << 20, 1<<20 + 2, 5 << 20, 5 << 20, 5<<20 + 1, 600_000}
	onBothWires(t, func(r rig) {
		received := make(chan Blob, len(sizes))
		_, err := wrapper.NewSubscriber(r.node, "blobs", func(b Blob) { received <- b }, r.wire...)
		require.NoError(r, err)
		pub, err := wrapper.NewPublisher[Blob](r.node, "blobs", r.with(wrapper.WithMaxMessageSize(6<<20))...)
		require.NoError(r, err)

		memory := make([]byte, 6<<20)
		for i, size := range sizes {
			copy(memory, bytes.Repeat([]byte{byte(i + 1)}, size))
			require.NoError(r, pub.PubMsg(Blob{memory[:size]}))
			if clear(memory); size == 5<<20+1 {
				require.ErrorIs(r, pub.PubMsg(Blob{memory}), wrapper.TooLarge)
			}
		}
		for i, size := range sizes {
			got := testenv.Receive(r, received).Data
			require.Len(r, got, size)
			require.Equal(r, size, bytes.Count(got, []byte{byte(i + 1)}))
		}
		require.EqualValues(r, len(sizes), pub.Stats().Sent)
	})
}

func TestPublishingALargeMessageAllocatesNothing(t *testing.T) {
	if !testenv.WithoutRace(t) {
		return
	}
	pub, err := wrapper.NewPublisher[Blob](newRig(t).node, "blobs", wrapper.WithDurability())
	require.NoError(t, err)
	blob := Blob{make([]byte, 100_000)}
	require.Zero(t, testing.AllocsPerRun(200, func() { _ = pub.PubMsg(blob) }))
}
