package idlinterop_test

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/gengo"
	"github.com/ddsbus/ddsbus/internal/outdir"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/internal/schema/load"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestMain(m *testing.M) { testenv.Main(m, nil) }

const patience = 30 * time.Second

const onLoopback = `CYCLONEDDS_URI=<General><AllowMulticast>false</AllowMulticast>` +
	`<Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces></General>` +
	`<Discovery><Peers><Peer address="127.0.0.1"/></Peers><ParticipantIndex>auto</ParticipantIndex></Discovery>`

// newBus returns a bus for C programs, and a node on it.
func newBus(t *testing.T) (*testenv.Bus, *wrapper.Node) {
	bus := testenv.NewBus(t)
	node, err := wrapper.NewNode("interop", wrapper.WithDomain(bus.Domain))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, node.Close()) })
	return bus.WithEnv(onLoopback), node
}

// idlc compiles an IDL file into dir, and returns the C file.
func idlc(t *testing.T, dir, file string, flags ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	out, err := exec.CommandContext(ctx, testenv.Tool(t, "idlc"), slices.Concat(flags, []string{"-o", dir, file})...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return filepath.Join(dir, strings.TrimSuffix(filepath.Base(file), ".idl")+".c")
}

func buildPeer(t *testing.T, source, include string, generated ...string) string {
	return testenv.BuildC(t, source, slices.Concat(generated, []string{"-I", include}, testenv.PkgConfig(t, "CycloneDDS"))...)
}

// emitForC writes the IDL of some definitions, compiles it, and returns the folder and the C files.
func emitForC(t *testing.T, definitions string) (dir string, sources []string) {
	set, err := load.Files([]string{definitions}, load.Options{})
	require.NoError(t, err)
	// idlc has no wchar or long double, which only a file that is IDL already can hold.
	set.Files = slices.DeleteFunc(set.Files, func(f *schema.File) bool { return filepath.Ext(f.Path) == ".idl" })
	outputs, err := idl.Emit(set, idl.EmitOptions{})
	require.NoError(t, err)
	dir = t.TempDir()
	for _, output := range outputs { // each comes after those that it includes
		require.NoError(t, outdir.Write(dir, []outdir.File{outdir.File(output)}))
		file := filepath.Join(dir, output.Path)
		sources = append(sources, idlc(t, filepath.Dir(file), file, "-I", dir))
	}
	return dir, sources
}

func receive[T any](t *testing.T, messages <-chan T) (msg T) {
	t.Helper()
	select {
	case msg = <-messages:
	case <-time.After(patience):
		require.FailNow(t, "no message came")
	}
	return msg
}

// Stale code would let the other tests pass for an emitter that they have never run.
func TestConstructsAreUpToDate(t *testing.T) {
	set, err := load.Files([]string{"testdata"}, load.Options{})
	require.NoError(t, err)
	files, err := gengo.Generate(set, gengo.Options{Package: "constructs", Flat: true})
	require.NoError(t, err)
	for _, fresh := range files {
		committed, _ := os.ReadFile(filepath.Join("constructs", fresh.Path))
		assert.True(t, bytes.Equal(fresh.Text, committed), "%s is stale: run go generate ./tests/idlinterop/...", fresh.Path)
	}
}
