package ros2

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/action"
)

func TestGraphFollowsNodesAndEndpoints(t *testing.T) {
	t.Parallel()
	withoutBuiltins := wrapper.WithRos2Builtins(false)
	a, b := privateNode(t, "a", wrapper.WithRos2Namespace("ns"), withoutBuiltins), privateNode(t, "b", withoutBuiltins)
	graph := func() wrapper.Ros2Graph {
		g, err := b.Ros2Graph(soon(t))
		require.NoError(t, err)
		return g
	}
	assert.Equal(t, []string{"/b", "/ns/a"}, graph().Nodes)

	pub := publish[msgs.String](t, a, "/chatter")
	subscribe[msgs.String](t, b, "chatter")
	subscribe[msgs.String](t, b, "plain", wrapper.WithRos2Compat(false))
	serveSums(t, a, "add")
	newClient(t, b, "ns/add")
	byA, byB := []string{"/ns/a"}, []string{"/b"}
	const stringHash = "RIHS01_df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18"
	chatter := wrapper.Ros2Interface{Name: "/chatter", Type: "std_msgs/msg/String", Hash: stringHash, Providers: byA, Users: byB}
	assert.Equal(t, []wrapper.Ros2Interface{chatter}, graph().Topics)
	assert.Equal(t, []wrapper.Ros2Interface{{Name: "/ns/add", Type: "example_interfaces/srv/AddTwoInts", Providers: byA, Users: byB}}, graph().Services)

	pub.Stop()
	chatter.Providers = nil
	assert.Equal(t, []wrapper.Ros2Interface{chatter}, graph().Topics)

	_, err := action.NewServer(a, "count", msgs.Fibonacci_Action, fibonacci)
	require.NoError(t, err)
	assert.Equal(t, []wrapper.Ros2Interface{{Name: "/ns/count", Type: "example_interfaces/action/Fibonacci", Providers: byA}}, graph().Actions)

	require.NoError(t, a.Close())
	assert.Equal(t, byB, graph().Nodes)
	assert.Empty(t, graph().Actions)
	_, err = a.Ros2Graph(soon(t))
	assert.ErrorIs(t, err, wrapper.NotConnected)
}

// Jazzy warns about each endpoint without user_data.
func TestEndpointsAdvertiseTypeHashes(t *testing.T) {
	t.Parallel()
	n := privateNode(t, "a")
	_, err := action.NewServer(n, "count", msgs.Fibonacci_Action, fibonacci)
	require.NoError(t, err)
	graph, err := n.Graph(soon(t))
	require.NoError(t, err)
	require.Greater(t, len(graph.Endpoints), 5, "the action's five, and the built-in ones")
	for _, e := range graph.Endpoints {
		assert.Regexp(t, `(^|;)typehash=RIHS01_[0-9a-f]{64};`, e.UserData, e.Topic)
	}
}

func TestRosterFormFollowsTheDistributionAndThePeers(t *testing.T) {
	program := testenv.BuildCyclone(t, "testdata/roster.c", "testdata/roster.idl")
	for distro, usual := range map[string]ros2.Form{"": ros2.LongGIDs, "humble": ros2.LongGIDs, "jazzy": ros2.ShortGIDs} {
		t.Run(distro, func(t *testing.T) {
			t.Setenv("ROS_DISTRO", distro)
			domain := testenv.Domain(t)
			n := hostNode(t, "go", domain)
			forms := make(chan ros2.Form, 100)
			_, err := wrapper.NewSubscriber(n, ros2.RosterTopic, func(sample []byte) {
				roster, form, err := ros2.DecodeRoster(sample)
				if assert.NoError(t, err) && len(roster.Nodes) > 0 && roster.Nodes[0].Name == "go" {
					forms <- form
				}
			}, append(asDDS(ros2.RosterType().Name), wrapper.WithDurability())...)
			require.NoError(t, err)
			current := testenv.Receive(t, forms)
			require.Equal(t, usual, current)
			expect := func(form ros2.Form, nodes ...string) {
				t.Helper()
				eventually(t, func(c *assert.CollectT) {
					graph, err := n.Ros2Graph(t.Context())
					assert.NoError(c, err)
					assert.Equal(c, nodes, graph.Nodes)
				})
				for current != form {
					current = testenv.Receive(t, forms)
				}
			}

			jazzy := startCyclonePeer(t, program, domain, "16")
			expect(ros2.ShortGIDs, "/gid16", "/go")
			humble := startCyclonePeer(t, program, domain, "24")
			expect(ros2.LongGIDs, "/gid16", "/gid24", "/go")
			humble.Finish()
			expect(ros2.ShortGIDs, "/gid16", "/go")
			jazzy.Finish()
			expect(usual, "/go")
		})
	}
}
