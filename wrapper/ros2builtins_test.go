package wrapper_test

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/rcl"
)

// These tests are of a program that does not import wrapper/parameter.

func newBuiltinsNode(t *testing.T, name string, opts ...wrapper.NodeOption) *wrapper.Node {
	t.Helper()
	node, err := wrapper.NewNode(name, append(opts, wrapper.WithRos2(), wrapper.WithPrivateBus(t.Name()))...)
	require.NoError(t, err)
	t.Cleanup(func() { node.Close() })
	return node
}

func requestUseSimTime(t *testing.T, from *wrapper.Node, nodeName string) bool {
	t.Helper()
	client, err := wrapper.NewClient[rcl.GetParameters_Request, rcl.GetParameters_Response](from, nodeName+"/get_parameters")
	require.NoError(t, err)
	defer client.Stop()
	var reply rcl.GetParameters_Response
	require.NoError(t, client.Call(rcl.GetParameters_Request{Names: []string{"use_sim_time"}}, &reply, time.Minute))
	require.Len(t, reply.Values, 1)
	return reply.Values[0].BoolValue
}

// listParameterServers returns the node of each list_parameters server.
func listParameterServers(t *testing.T, observer *wrapper.Node) (nodeNames []string) {
	t.Helper()
	graph, err := observer.Ros2Graph(t.Context())
	require.NoError(t, err)
	for _, service := range graph.Services {
		if strings.HasSuffix(service.Name, "/list_parameters") {
			nodeNames = append(nodeNames, service.Providers...)
		}
	}
	return nodeNames
}

func TestUseSimTimeNeedsOnlyWrapper(t *testing.T) {
	log, logger := testenv.NewLog(t)
	arguments := wrapper.WithRos2Args(strings.Fields("program --ros-args -p sim:use_sim_time:=true --params-file robot.yaml"))
	node := newBuiltinsNode(t, "sim", arguments, wrapper.WithLogger(logger))
	newBuiltinsNode(t, "real", arguments, wrapper.WithLogger(logger))
	assert.True(t, requestUseSimTime(t, node, "/sim"))
	assert.False(t, requestUseSimTime(t, node, "/real"))
	assert.Contains(t, log.String(), `no effect" arguments="[--params-file robot.yaml]" fix="import github.com/ddsbus/ddsbus/wrapper/parameter`)

	dependencies, err := exec.Command("go", "list", "-deps", ".", "../compat/datacenter").Output()
	require.NoError(t, err)
	assert.NotContains(t, string(dependencies), "yaml")
}

func TestBuiltinsFollowEachNodeOfTheFactory(t *testing.T) {
	observer := newBuiltinsNode(t, "observer", wrapper.WithRos2Builtins(false))
	require.NoError(t, wrapper.Configure(wrapper.WithPrivateBus(t.Name())))
	t.Cleanup(func() {
		wrapper.Clear()
		assert.NoError(t, wrapper.Configure(wrapper.WithPrivateBus("")), "no built-in endpoint may stay connected")
	})
	connect := func(name, nodeName string) wrapper.Endpoint {
		publisher := wrapper.CreatePublisher[Count](name, wrapper.WithRos2Compat(true), wrapper.WithNodeName(nodeName))
		require.NoError(t, publisher.Connect(name))
		return publisher
	}
	first, second := connect("first", "left"), connect("second", "left")
	connect("third", "right")
	assert.False(t, requestUseSimTime(t, observer, "/left"))
	first.Stop()
	assert.Equal(t, []string{"/left", "/right"}, listParameterServers(t, observer))
	second.Stop()
	assert.Equal(t, []string{"/right"}, listParameterServers(t, observer))
}

func TestBuiltinsAreQuietAndEndWithTheNode(t *testing.T) {
	observer := newBuiltinsNode(t, "observer", wrapper.WithRos2Builtins(false))
	log, logger := testenv.NewLog(t)
	requestUseSimTime(t, observer, newBuiltinsNode(t, "warm_up").Name())
	runningGoroutines := goleak.IgnoreCurrent()
	closed, shutDown := newBuiltinsNode(t, "twin", wrapper.WithLogger(logger)), newBuiltinsNode(t, "twin", wrapper.WithLogger(logger))
	assert.Equal(t, []string{"/twin", "/twin", "/warm_up"}, listParameterServers(t, observer))
	assert.False(t, requestUseSimTime(t, observer, "/twin"))
	assert.False(t, slices.ContainsFunc(wrapper.AllStats(), func(e wrapper.EndpointStats) bool { return e.Node == "twin" }))

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.NoError(t, closed.Close())
	require.NoError(t, shutDown.Shutdown(ctx))
	assert.Equal(t, []string{"/warm_up"}, listParameterServers(t, observer))
	goleak.VerifyNone(t, runningGoroutines)
	assert.Empty(t, log.String())
}

// BenchmarkRos2NodeLifetime creates and closes a node in a participant that stays open.
func BenchmarkRos2NodeLifetime(b *testing.B) {
	for name, hasBuiltins := range map[string]bool{"with builtins": true, "without builtins": false} {
		b.Run(name, func(b *testing.B) {
			opts := []wrapper.NodeOption{wrapper.WithRos2(), wrapper.WithPrivateBus(b.Name()), wrapper.WithRos2Builtins(hasBuiltins)}
			keeper, err := wrapper.NewNode("keeper", opts...)
			require.NoError(b, err)
			defer keeper.Close()
			for b.Loop() {
				node, err := wrapper.NewNode("measured", opts...)
				require.NoError(b, err)
				node.Close()
			}
		})
	}
}
