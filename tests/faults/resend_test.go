package faults

import (
	"bytes"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/netconfig"
	"github.com/ddsbus/ddsbus/internal/participant"
	"github.com/ddsbus/ddsbus/internal/testenv"
	protocol "github.com/ddsbus/ddsbus/internal/wire"
)

// The test reads the subscriber's inbox topic, as any identity may, and never subscribes to the topic itself.
func TestResentSamplesAreReadableOnlyByTheSubscriber(t *testing.T) {
	t.Parallel()
	keystore := newKeystore(t, "/")
	processes := testenv.NewBus(t).WithEnv(pauseLeaseSetting, "DDSBUS_KEYSTORE="+keystore)
	listener := startAgent(t, processes, "listener")
	sub := listener.subscriber(native, "cargo", keepAll)

	scope := netconfig.Scope{Domain: processes.Domain, Range: netconfig.RangeHost, Keystore: keystore, Enclave: "/"}
	third, err := participant.Acquire(scope, slog.Default())
	require.NoError(t, err)
	defer third.Release()
	third.WaitForDiscovery()
	var resentCount, readableCount atomic.Int64
	onSample := func(a cyclone.Arrival) {
		sample := make([]byte, a.Size())
		a.CopyTo(sample)
		if packet, _ := protocol.ParsePacket(sample); packet.Kind == protocol.PacketResent {
			resentCount.Add(1)
		}
		if bytes.Contains(sample, []byte(secret)) {
			readableCount.Add(1)
		}
	}
	f := feed{sub: sub, pub: startAgent(t, processes, "talker").publisher(native, "cargo", keepAll)}
	f.pub.awaitSubscribers(1)
	require.Eventually(t, func() bool { return len(third.Cache.ListPeers()) == 3 }, patience, time.Millisecond)
	for _, other := range third.Cache.ListPeers() {
		reader, err := third.Node.NewReader(protocol.GetInboxTopic(other.Prefix), protocol.InboxQoS, cyclone.Listener{Sample: onSample})
		require.NoError(t, err)
		defer reader.Close()
	}

	f.pub.stream(100, time.Millisecond)
	// The resend may precede the test's own match with the new connection, or not be needed at all.
	for attempt := 0; attempt < 10 && resentCount.Load() == 0; attempt++ {
		f.awaitNews()
		pauseBeyondLease(listener)
		f.awaitNews()
	}
	f.expectAll()
	require.Positive(t, resentCount.Load())
	assert.Zero(t, readableCount.Load())
}
