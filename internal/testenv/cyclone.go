package testenv

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// CycloneOnLoopback is the setting, for [Bus.WithEnv], that keeps a stock Cyclone DDS program on
// this host, where it finds ddsbus.
const CycloneOnLoopback = `CYCLONEDDS_URI=<General><AllowMulticast>false</AllowMulticast>` +
	`<Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces></General>` +
	`<Discovery><ParticipantIndex>auto</ParticipantIndex><Peers><Peer address="127.0.0.1"/></Peers></Discovery>`

// BuildCyclone compiles a C program for Cyclone DDS with the types of an IDL file, and returns its
// path. It skips the test if idlc is not installed.
func BuildCyclone(t testing.TB, source, idl string) string {
	t.Helper()
	path, err := filepath.Abs(idl)
	require.NoError(t, err)
	idlc := exec.Command(Tool(t, "idlc"), path)
	idlc.Dir = t.TempDir()
	out, err := idlc.CombinedOutput()
	require.NoError(t, err, "%s", out)
	generated := filepath.Join(idlc.Dir, strings.TrimSuffix(filepath.Base(idl), ".idl")+".c")
	return BuildC(t, source, append([]string{generated, "-I", idlc.Dir}, PkgConfig(t, "CycloneDDS")...)...)
}
