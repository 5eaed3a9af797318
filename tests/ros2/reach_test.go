package ros2

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// standBy is a child's role: a ROS 2 node with the given name, until its input ends.
func standBy(args []string) error {
	n, err := wrapper.NewNode(args[0], wrapper.WithRos2())
	if err != nil {
		return err
	}
	defer n.Close()
	fmt.Println("ready")
	testenv.AwaitLine()
	return nil
}

func TestVariablesDecideWhomANodeMeets(t *testing.T) {
	t.Parallel()
	if !testenv.Isolate(t, testenv.Loopback) {
		return
	}
	near := testenv.NewBus(t)
	far := near.Under(testenv.AddRemoteHost(t)...)
	near.Start("stand by", "near").Expect("ready")
	near.WithEnv("ROS_DOMAIN_ID=7").Start("stand by", "seven").Expect("ready")
	far.Start("stand by", "far").Expect("ready")

	for settings, want := range map[string][]string{
		"DDSBUS_DOMAIN=7": {"/far", "/near"},
		"ROS_AUTOMATIC_DISCOVERY_RANGE=SYSTEM_DEFAULT": {"/far", "/near"},
		"ROS_DOMAIN_ID=7":                                                   {"/seven"},
		"ROS_LOCALHOST_ONLY=1":                                              {"/near"},
		"ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST":                           {"/near"},
		"ROS_AUTOMATIC_DISCOVERY_RANGE=OFF":                                 {},
		"ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST ROS_STATIC_PEERS=10.9.0.2": {"/far", "/near"},
	} {
		seer := near.WithEnv(strings.Fields(settings)...).Start("list nodes", want...)
		assert.Equal(t, []string{strings.Join(want, " ")}, seer.Finish(), settings)
	}
}

// With their default settings, both implementations announce only the address of the veth interface.
func TestHostOnlyNodeMeetsLocalProgramsWithDefaultSettings(t *testing.T) {
	t.Parallel()
	for name, build := range map[string]func(*testing.T) (program string, args []string){
		"Cyclone": func(t *testing.T) (string, []string) {
			return testenv.BuildCyclone(t, "testdata/adder.c", "testdata/adder.idl"), []string{"server"}
		},
		"FastDDS": func(t *testing.T) (string, []string) {
			return testenv.BuildFastDDS(t, "testdata/fastdds.cpp"), []string{"server", "defaults"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			if !testenv.Isolate(t, testenv.Loopback) {
				return
			}
			program, args := build(t)
			near := testenv.NewBus(t)
			args = append([]string{strconv.Itoa(near.Domain)}, args...)
			near.Under(testenv.AddRemoteHost(t)...).Exec(program, args...)
			earlyNode := hostNode(t, "early", near.Domain)
			near.Exec(program, args...)
			expectSum(t, newClient(t, earlyNode, "add_two_ints"), 1, 2)
			graph, err := earlyNode.Graph(soon(t))
			require.NoError(t, err)
			assert.Len(t, graph.Participants, 2, "its own, and that of the local server")
			require.NoError(t, earlyNode.Close())

			lateNode := hostNode(t, "late", near.Domain)
			expectSum(t, newClient(t, lateNode, "add_two_ints"), 3, 4)
		})
	}
}

// listNodes is a child's role: it prints the other nodes, once it has found those it is given.
func listNodes(expected []string) error {
	n, err := wrapper.NewNode("seer", wrapper.WithRos2())
	if err != nil {
		return err
	}
	defer n.Close()
	ctx, cancel := context.WithTimeout(context.Background(), patience/4)
	defer cancel()
	for {
		graph, err := n.Ros2Graph(ctx)
		others := slices.DeleteFunc(graph.Nodes, func(name string) bool { return name == "/seer" })
		if err != nil || ctx.Err() != nil || len(others) >= len(expected) {
			fmt.Println(strings.Join(others, " "))
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func TestVariablesLeaveOtherEndpointsAlone(t *testing.T) {
	t.Setenv("ROS_DOMAIN_ID", "none")
	n, err := wrapper.NewNode("plain")
	require.NoError(t, err)
	defer n.Close()
	serveSums(t, n, "add")
	expectSum(t, newClient(t, n, "add"), 1, 2)
	_, err = n.Ros2Graph(soon(t))
	assert.ErrorIs(t, err, wrapper.InvalidArgument)

	_, err = wrapper.NewClient[addends, sum](n, "add", wrapper.WithRos2Compat(true))
	assert.ErrorIs(t, err, wrapper.InvalidArgument)
	assert.ErrorContains(t, err, `ROS_DOMAIN_ID is "none"`)
}
