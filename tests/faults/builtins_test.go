package faults

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/parameter"
)

func TestNodeRunsWithoutPermissionForItsBuiltins(t *testing.T) {
	if !testenv.Isolate(t, testenv.Loopback) {
		return
	}
	openssl, directory := testenv.Tool(t, "openssl"), newKeystore(t, "/narrow", "/wide")
	grant, err := os.ReadFile(filepath.Join(directory, "enclaves/narrow/permissions.xml"))
	require.NoError(t, err)
	sign := exec.Command(openssl, "smime", "-sign", "-text", "-out", "enclaves/narrow/permissions.p7s",
		"-signer", "public/permissions_ca.cert.pem", "-inkey", "private/permissions_ca.key.pem")
	sign.Dir = directory
	sign.Stdin = strings.NewReader(strings.ReplaceAll(string(grant), "<topic>*</topic>", "<topic>r?/wide/*</topic><topic>ros_discovery_info</topic>"))
	require.NoError(t, sign.Run())

	log := testenv.CaptureLog(t)
	newNode := func(name string) *wrapper.Node {
		node, err := wrapper.NewNode(name, wrapper.WithKeystore(directory), wrapper.WithEnclave("/"+name), wrapper.WithRos2(), wrapper.WithHostOnly())
		require.NoError(t, err)
		t.Cleanup(func() { node.Close() })
		return node
	}
	wide := newNode("wide")
	assert.Empty(t, log.String(), "an enclave from ddsbus keys may use every built-in endpoint")
	narrow := newNode("narrow")
	assert.Equal(t, 1, strings.Count(log.String(), "Not Allowed By Security"), log.String())
	assert.Contains(t, log.String(), "runs without some of its built-in endpoints")

	own, err := parameter.Declare(narrow, "rate", 1)
	require.NoError(t, err)
	assert.NoError(t, own.Set(2))
	remote, err := parameter.Declare(wide, "rate", 1)
	require.NoError(t, err)
	client, err := parameter.NewClient(narrow, "/wide")
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, client.Set(ctx, "rate", 3))
	assert.Equal(t, 3, remote.Get())
}
