package idlinterop_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	c "github.com/ddsbus/ddsbus/tests/idlinterop/constructs"
	"github.com/ddsbus/ddsbus/wrapper"
)

// An update is what a subscriber with instance states receives.
type update[T any] struct {
	msg   T
	state wrapper.InstanceState
}

func subscribeToStates[T any](t *testing.T, node *wrapper.Node, topic string, opts ...wrapper.Option) <-chan update[T] {
	updates := make(chan update[T], 1<<15)
	handle := func(msg T, info wrapper.MessageInfo) { updates <- update[T]{msg, info.InstanceState} }
	_, err := wrapper.NewSubscriberWithInfo(node, topic, handle, append(opts, wrapper.WithInstanceStates())...)
	require.NoError(t, err)
	return updates
}

func waitForReader(t *testing.T, node *wrapper.Node, topic string) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, node.WatchGraph(ctx, func(g wrapper.Graph) bool {
		return !slices.ContainsFunc(g.Endpoints, func(e wrapper.EndpointInfo) bool { return e.Topic == topic && e.Role == wrapper.RoleSubscriber })
	}))
}

// connectToTracks returns a default publisher to a tracks peer, and what that repeats. The peer's reader is
// best-effort, so probes with the zero key are sent until one comes back.
func connectToTracks(t *testing.T, node *wrapper.Node) (*wrapper.Publisher[c.Track], <-chan update[c.Track]) {
	updates := subscribeToStates[c.Track](t, node, "out")
	waitForReader(t, node, "in")
	pub, err := wrapper.NewPublisher[c.Track](node, "in")
	require.NoError(t, err)
	require.Eventually(t, func() bool { return pub.PubMsg(c.Track{Label: "probe"}) == nil && len(updates) > 0 }, patience, 20*time.Millisecond)
	return pub, updates
}

func exchangeTracks(t *testing.T, node *wrapper.Node, peer *testenv.Process) {
	pub, updates := connectToTracks(t, node)
	expectUpdate := func(expected c.Track, state wrapper.InstanceState) {
		t.Helper()
		actual := receive(t, updates)
		for actual.msg.Label == "probe" {
			actual = receive(t, updates)
		}
		require.Equal(t, update[c.Track]{expected, state}, actual)
	}
	for i, end := range []func(c.Track) error{pub.Dispose, pub.Unregister} {
		key := c.Track{Zone: int32(4 + i), ID: 1<<40 + 7}
		track := c.Track{Zone: key.Zone, ID: key.ID, Label: "truck", Quality: 9}
		require.NoError(t, pub.PubMsg(track))
		peer.SkipTo(fmt.Sprint("alive ", key.Zone, key.ID, " truck 9"))
		expectUpdate(track, wrapper.InstanceAlive)

		require.NoError(t, end(track))
		peer.SkipTo(fmt.Sprint([]string{"disposed ", "no-writers "}[i], key.Zone, key.ID)) // a probe may be taken late
		expectUpdate(key, wrapper.InstanceDisposed)                                        // by default a DDS writer disposes what it unregisters
	}
	assert.Zero(t, pub.Stats().Mismatches)
	peer.Finish()
}

func buildFastDDSPeer(t *testing.T) string { return testenv.BuildFastDDS(t, "testdata/tracks.cpp") }

func TestDefaultCyclonePeerExchangesInstances(t *testing.T) {
	t.Parallel()
	directory := t.TempDir()
	program := buildPeer(t, "testdata/tracks.c", directory, idlc(t, directory, "testdata/track.idl"))
	bus, node := newBus(t)
	exchangeTracks(t, node, bus.Exec(program))
}

func TestDefaultFastDDSPeerExchangesInstances(t *testing.T) {
	t.Parallel()
	program := buildFastDDSPeer(t)
	bus, node := newBus(t)
	exchangeTracks(t, node, bus.Exec(program))
}

// The publisher cannot adapt to a reader that starts after it, so it has the option that the log names.
func TestLateFastDDSReaderReceivesXCDR1(t *testing.T) {
	t.Parallel()
	program := buildFastDDSPeer(t)
	bus, node := newBus(t)
	updates := subscribeToStates[c.Track](t, node, "out")
	pub, err := wrapper.NewPublisher[c.Track](node, "in", wrapper.WithRepresentation(wrapper.XCDR1))
	require.NoError(t, err)
	peer, track := bus.Exec(program), c.Track{Zone: 1, ID: 2, Label: "truck", Quality: 3}
	require.Eventually(t, func() bool { return pub.PubMsg(track) == nil && len(updates) > 0 }, patience, 20*time.Millisecond)
	assert.Equal(t, track, receive(t, updates).msg)
	peer.Finish()
}
