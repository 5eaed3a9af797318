package idlinterop_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/keystore"
	"github.com/ddsbus/ddsbus/internal/keystore/authority"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestHandshakeThatFastDDSStartsIsExplained(t *testing.T) {
	if !cyclone.HasSecurity {
		t.Skip("Cyclone DDS was built without security")
	}
	program, directory := buildFastDDSPeer(t), t.TempDir()
	store, err := authority.Open(directory)
	require.NoError(t, err)
	for _, name := range []string{"/a", "/b"} {
		_, err := store.AddEnclave(name)
		require.NoError(t, err)
	}
	enclaves, bus, log := keystore.ListInHandshakeOrder(directory), testenv.NewBus(t), testenv.CaptureLog(t)
	require.Equal(t, []string{"/b", "/a"}, enclaves)
	peer := bus.Exec(program, filepath.Join(directory, keystore.EnclavesDir, enclaves[0]))
	defer peer.Kill()
	node, err := wrapper.NewNode("secure", wrapper.WithDomain(bus.Domain), wrapper.WithKeystore(directory), wrapper.WithEnclave(enclaves[1]))
	require.NoError(t, err)
	defer node.Close()
	log.Expect(cyclone.RejectedKeyCause)
	assert.True(t, cyclone.HasRejectedKey())
}
