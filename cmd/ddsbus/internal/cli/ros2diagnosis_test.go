package cli_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/action"
)

func newRos2Bench(t *testing.T) bench {
	b := newBench(t)
	return b.withEnv("ROS_LOCALHOST_ONLY=1", fmt.Sprint("ROS_DOMAIN_ID=", b.Domain))
}

func TestNodeInfoShowsActions(t *testing.T) {
	b := newRos2Bench(t)
	node := b.node("lift", wrapper.WithRos2(), wrapper.WithHostOnly())
	serveFibonacci(node)
	must(action.NewClient(node, "other", msgs.Fibonacci_Action))
	must(action.NewClient(node, "_hidden", msgs.Fibonacci_Action))

	const actionType = "example_interfaces/action/Fibonacci"
	text := b.run("node info --ros2 /lift")
	assert.Regexp(t, `\n  action server +/fibonacci +`+actionType+` +native\n  action client +/other +`+actionType+` +native\n$`, text)
	assert.NotContains(t, text, "/_")

	type record struct{ Role, Name, Type string }
	nodes := decode[[]struct{ Actions []record }](t, b.run("node info --ros2 --json --all /lift"))
	require.Len(t, nodes, 1)
	assert.ElementsMatch(t, []record{{"server", "/fibonacci", actionType}, {"client", "/other", actionType}, {"client", "/_hidden", actionType}}, nodes[0].Actions)
}

func TestZenohRMWIsReported(t *testing.T) {
	b := newRos2Bench(t).withEnv("RMW_IMPLEMENTATION=rmw_zenoh_cpp")
	doctor := b.start("doctor --ros2")
	assert.Equal(t, 1, doctor.Wait())
	assert.Contains(t, doctor.Stdout(), "FAULT RMW without DDS: RMW_IMPLEMENTATION=rmw_zenoh_cpp\n")
	assertMatches(t, b.findings(0, "RMW without DDS"), `^note .*use Zenoh and not DDS.*rmw_fastrtps_cpp`)
	assert.Empty(t, b.withEnv("RMW_IMPLEMENTATION=rmw_fastrtps_cpp").findings(0, "RMW without DDS"))

	b.start("topic echo --ros2 chatter").ExpectLog(`this node is invisible to ROS 2" setting="RMW_IMPLEMENTATION=rmw_zenoh_cpp"`)
	plain := b.start("topic echo chatter")
	plain.ExpectLog("waiting for a publisher")
	assert.NotContains(t, plain.Stderr(), "Zenoh")
}
