package cyclone

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func findIsolatedInternals(t *testing.T) *Internals {
	t.Helper()
	_, internals := openIsolatedParticipant(t)
	return internals
}

// openIsolatedParticipant returns one that discovers no other.
func openIsolatedParticipant(t *testing.T) (*Participant, *Internals) {
	t.Helper()
	domain, err := NewDomain(0, `<General><Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces>`+
		`<AllowMulticast>false</AllowMulticast></General>,`+
		`<Discovery><ParticipantIndex>none</ParticipantIndex><Tag>test</Tag></Discovery>`)
	require.NoError(t, err)
	t.Cleanup(domain.Close)
	participant, err := domain.NewParticipant("", nil)
	require.NoError(t, err)
	t.Cleanup(participant.Close)
	internals := participant.FindInternals(Topic{Name: "topic", Type: "Type"})
	require.NotNil(t, internals)
	return participant, internals
}

func TestTypeLookupWritersAreFound(t *testing.T) {
	assert.True(t, findIsolatedInternals(t).UnicastTypeLookupHeartbeats())
}

func TestKeepLastAndKeepAllWritersAreFound(t *testing.T) {
	participant, internals := openIsolatedParticipant(t)
	node, err := participant.NewNode()
	require.NoError(t, err)
	defer node.Close()
	for _, qos := range []QoS{{Reliable: true, Depth: 1}, {Reliable: true, KeepAll: true}} {
		writer, err := node.NewWriter(Topic{Name: "topic", Type: "Type"}, qos, Listener{})
		require.NoError(t, err)
		assert.True(t, internals.UnicastHeartbeats(writer.GUID()))
		writer.Close()
	}
	assert.False(t, internals.UnicastHeartbeats(participant.GUID()))
}

func TestDeletionsAreOrdered(t *testing.T) {
	assert.True(t, findIsolatedInternals(t).OrderDeletions())
}

func TestInterfaceTableHoldsFourEntries(t *testing.T) {
	internals := findIsolatedInternals(t)
	for range 3 {
		require.True(t, internals.DuplicateInterface(0))
	}
	assert.False(t, internals.DuplicateInterface(0))
	internals.SetInterface(2, netip.MustParsePrefix("127.0.0.9/8"), 1)
	assert.Equal(t, "[127.0.0.1 127.0.0.1 127.0.0.9 127.0.0.1]", fmt.Sprint(internals.ListInterfaces()))
}
