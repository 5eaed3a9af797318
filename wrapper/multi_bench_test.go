package wrapper_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/wrapper"
)

type messageCounter struct{ atomic.Int64 }

func (c *messageCounter) OnRecvSubMsg(string, string) { c.Add(1) }

// BenchmarkMultiOverhead compares the CPU time of a message within one process. Run it with -cpu 1.
func BenchmarkMultiOverhead(b *testing.B) {
	payload := strings.Repeat("x", 64)
	run := func(b *testing.B, received *messageCounter, publish func()) {
		defer wrapper.Clear()
		b.ResetTimer()
		for sent := 1; sent <= b.N; sent++ {
			publish()
			for (sent%(1<<16) == 0 || sent == b.N) && received.Load() < int64(sent) {
				time.Sleep(50 * time.Microsecond)
			}
		}
		b.StopTimer()
	}
	b.Run("legacy", func(b *testing.B) {
		var received messageCounter
		sub, pub := datacenter.MBApiFactory.CreateSubApi("sub", &received), datacenter.MBApiFactory.CreatePubApi("pub")
		sub.SetKeepAll()
		pub.SetKeepAll()
		require.True(b, sub.SubMsg("t") && sub.Connect("") && pub.Connect(""))
		run(b, &received, func() { pub.PubMsg("t", payload) })
	})
	b.Run("multi", func(b *testing.B) {
		var received messageCounter
		opts := []wrapper.Option{wrapper.WithCodec(adapters.Raw()), wrapper.WithKeepAll()}
		sub, pub := wrapper.CreateMultiSubscriber("sub", opts...), wrapper.CreateMultiPublisher("pub", opts...)
		sub.SetHandler(func(string, wrapper.MessageInfo) { received.Add(1) })
		require.NoError(b, errors.Join(sub.SubMsg("t"), sub.Connect(""), pub.Connect("")))
		run(b, &received, func() { _ = pub.PubMsg("t", payload) })
	})
}
