package parameter_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/parameter"
)

func TestMain(m *testing.M) { testenv.Main(m, testenv.Roles{"print events": printEvents}) }

// newContext bounds each wait, with a margin for a loaded machine.
func newContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// withRosArguments is a command line with these arguments after --ros-args.
func withRosArguments(arguments ...string) wrapper.NodeOption {
	return wrapper.WithRos2Args(append([]string{"program", "--ros-args"}, arguments...))
}

// newNode returns a ROS 2 node that meets only the test's others.
func newNode(t *testing.T, name string, opts ...wrapper.NodeOption) *wrapper.Node {
	t.Helper()
	node, err := wrapper.NewNode(name, append(opts, wrapper.WithRos2(), wrapper.WithPrivateBus(t.Name()))...)
	require.NoError(t, err)
	t.Cleanup(func() { node.Close() })
	return node
}

func newClient(t *testing.T, remoteName string) *parameter.Client {
	t.Helper()
	client, err := parameter.NewClient(newNode(t, "client", wrapper.WithRos2Builtins(false)), remoteName)
	require.NoError(t, err)
	return client
}

func declare[T parameter.Value](t *testing.T, node *wrapper.Node, name string, defaultValue T, opts ...parameter.Option) *parameter.Parameter[T] {
	t.Helper()
	p, err := parameter.Declare(node, name, defaultValue, opts...)
	require.NoError(t, err)
	return p
}

func writeFile(t *testing.T, text string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "params.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func assertInvalid(t *testing.T, err error, cause string) {
	t.Helper()
	require.ErrorIs(t, err, wrapper.InvalidArgument)
	require.ErrorContains(t, err, cause)
}
