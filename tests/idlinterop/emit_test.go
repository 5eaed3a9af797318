package idlinterop_test

import (
	"context"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/tests/idlinterop/constructs"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestCServesFromEmittedIDL(t *testing.T) {
	t.Parallel()
	dir, sources := emitForC(t, "testdata/calc_msgs")
	bus, node := newBus(t)
	server := bus.Exec(buildPeer(t, "testdata/sum.c", dir, sources...))
	client, err := wrapper.NewClient[constructs.Sum_Request, constructs.Sum_Response](node, "sum")
	require.NoError(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	request := constructs.Sum_Request{Name: "odd", Terms: []float64{0.5, 2, 40}}
	request.Stamp.Sec = 9
	reply, err := client.Request(ctx, request)
	require.NoError(t, err)
	assert.Equal(t, 42.5, reply.Total)
	server.Expect("odd at 9")
}

func TestEmittedCorpusCompiles(t *testing.T) {
	t.Parallel()
	dir, sources := emitForC(t, testenv.Corpus(t, "ros2-interfaces"))
	args := append(testenv.PkgConfig(t, "CycloneDDS"), "-fsyntax-only", "-I", dir)
	// One translation unit is quicker, and shows that the headers agree.
	for _, source := range sources {
		args = append(args, "-include", source)
	}
	out, err := exec.Command("gcc", append(args, "-x", "c", "/dev/null")...).CombinedOutput()
	require.NoError(t, err, "%.2000s", out)
}
