package wrapper_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

type keyedBlob struct {
	ID   int32 `cdr:"key"`
	Data []byte
}

// These add up to 100 MiB.
const newKeyCount, newKeySize = 400, 256 << 10

func TestMessagesOfNewKeysAreBoundedAndCounted(t *testing.T) {
	r := newRig(t)
	released, handled := make(chan struct{}), make(chan int32, newKeyCount)
	sub, err := wrapper.NewSubscriber(r.node, "blobs", func(blob keyedBlob) {
		<-released
		handled <- blob.ID
	})
	require.NoError(t, err)
	pub, err := wrapper.NewPublisher[keyedBlob](r.node, "blobs")
	require.NoError(t, err)
	data := make([]byte, newKeySize)
	for id := range int32(newKeyCount) {
		require.NoError(t, pub.PubMsg(keyedBlob{id, data}))
	}
	require.NoError(t, pub.Flush(r.ctx()))
	stats := sub.Stats()
	close(released)
	assert.InDelta(t, 60<<20, stats.Backlog, 5<<20)
	var last int32
	for range newKeyCount - stats.Dropped {
		last = testenv.Receive(t, handled)
	}
	assert.EqualValues(t, newKeyCount-1, last)
}

type blockedSpi chan struct{}

func (released blockedSpi) OnRecvSubMsg(_, _ string) { <-released }

func TestKeepAllWaitsOnNewTopicsAndDropsNothing(t *testing.T) {
	r, released := newRig(t), make(blockedSpi)
	sub, pub := datacenter.MBApiFactory.CreateSubApi("sub", released), datacenter.MBApiFactory.CreatePubApi("pub")
	sub.SetKeepAll()
	pub.SetKeepAll()
	require.True(t, sub.SubMsg("jobs/") && sub.Connect("sub") && pub.Connect("pub"))
	getStats := func() wrapper.Stats { return wrapper.AllStats()[0].Stats }
	payload := string(make([]byte, newKeySize))
	go func() {
		for index := range newKeyCount {
			assert.True(t, pub.PubMsg(fmt.Sprint("jobs/", index), payload))
		}
	}()
	r.await("a full queue", func() bool { return getStats().Backlog > 64<<20 })
	assert.Less(t, getStats().Backlog, uint64(80<<20))
	close(released)
	r.await("every message", func() bool { return getStats().Received == newKeyCount })
	assert.Zero(t, getStats().Dropped)
}
