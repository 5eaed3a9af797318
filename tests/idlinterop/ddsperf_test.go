package idlinterop_test

import (
	"context"
	"fmt"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/tests/idlinterop/constructs"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestFeedsDDSPerf(t *testing.T) {
	t.Parallel()
	const samples, keys, baggage = 5000, 4, 100
	bus, node := newBus(t)
	// ddsperf does not flush its report, and it expects every writer to count through the keys in turn.
	ddsperf := bus.Exec(testenv.Tool(t, "stdbuf"), "-oL", testenv.Tool(t, "ddsperf"),
		"-i", strconv.Itoa(bus.Domain), "-n", strconv.Itoa(keys), "-D", fmt.Sprint(patience.Seconds()), "sub")

	pub, err := wrapper.NewPublisher[constructs.KeyedSeq](node, "DDSPerfRDataKS", wrapper.WithKeepAll())
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, pub.WaitForSubscribers(ctx, 1))
	for seq := range uint32(samples) {
		require.NoError(t, pub.PubMsg(constructs.KeyedSeq{Seq: seq, Keyval: seq % keys, Baggage: make([]byte, baggage)}))
	}
	require.NoError(t, pub.Flush(ctx))

	ddsperf.SkipTo(fmt.Sprintf("size %d total %d lost 0", 12+baggage, samples))
	ddsperf.Signal(syscall.SIGINT)
	assert.Zero(t, ddsperf.Wait())
}
