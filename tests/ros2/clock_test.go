package ros2

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/action"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/rcl"
	"github.com/ddsbus/ddsbus/wrapper/rostime"
)

func withRosArguments(line string) wrapper.NodeOption {
	return wrapper.WithRos2Args(strings.Fields("--ros-args " + line))
}

// publishTime repeats a time until clock has it, since /clock is best-effort.
func publishTime(t *testing.T, pub *wrapper.Publisher[rcl.Clock], clock *rostime.Clock, seconds int32) {
	t.Helper()
	stamp := rosmsgs.Time{Sec: seconds}
	eventually(t, func(c *assert.CollectT) {
		assert.NoError(c, pub.PubMsg(rcl.Clock{Clock: stamp}))
		assert.Equal(c, stamp, clock.Stamp())
	})
}

func TestClockFollowsTheClockTopic(t *testing.T) {
	for name, opts := range map[string][]wrapper.NodeOption{"ROS 2": {wrapper.WithRos2()}, "native": nil} {
		t.Run(name, func(t *testing.T) {
			n, err := wrapper.NewNode("n", append(opts, wrapper.WithPrivateBus(t.Name()), withRosArguments("-p use_sim_time:=true"))...)
			require.NoError(t, err)
			defer n.Close()
			clock, pub := n.Clock(), publish[rcl.Clock](t, n, "/clock", wrapper.WithQos(wrapper.Ros2ClockQoS()))
			assert.True(t, clock.IsSimulated())
			assert.Zero(t, clock.Stamp())

			timer, jumped := clock.NewTimer(time.Hour), clock.NextJump()
			publishTime(t, pub, clock, 5000)
			publishTime(t, pub, clock, 7000)
			publishTime(t, pub, clock, 100)
			testenv.Receive(t, jumped)
			assert.Empty(t, timer.C)
			publishTime(t, pub, clock, 1700)
			assert.Equal(t, time.Unix(1700, 0), testenv.Receive(t, timer.C))

			slept := make(chan error)
			go func() { slept <- clock.Sleep(t.Context(), time.Second) }()
			require.NoError(t, n.Shutdown(soon(t)))
			assert.ErrorIs(t, testenv.Receive(t, slept), rostime.ErrClosed)
		})
	}
}

func TestSimulatedTimeIsSwitchedAtRunTime(t *testing.T) {
	n, other := privateNode(t, "n"), privateNode(t, "other")
	clock, pub := n.Clock(), publish[rcl.Clock](t, other, "/clock")
	client, err := wrapper.NewClient[rcl.SetParameters_Request, rcl.SetParameters_Response](other, "/n/set_parameters")
	require.NoError(t, err)
	setSimulated := func(isSimulated bool) {
		value := rcl.ParameterValue{Type: rcl.ParameterType_PARAMETER_BOOL, BoolValue: isSimulated}
		_, err := client.Request(soon(t), rcl.SetParameters_Request{Parameters: []rcl.Parameter{{Name: "use_sim_time", Value: value}}})
		require.NoError(t, err)
		require.Equal(t, isSimulated, clock.IsSimulated())
	}
	isClockTopic := func(e wrapper.EndpointInfo) bool { return e.Topic == "/clock" && e.Role == wrapper.RoleSubscriber }

	for seconds := range int32(2) {
		assert.WithinDuration(t, time.Now(), clock.Now(), time.Minute)
		setSimulated(true)
		assert.Zero(t, clock.Stamp())
		publishTime(t, pub, clock, 10+seconds)
		setSimulated(true)
		assert.Equal(t, rosmsgs.Time{Sec: 10 + seconds}, clock.Stamp())

		setSimulated(false)
		require.NoError(t, clock.Sleep(soon(t), time.Millisecond))
		require.NoError(t, other.WatchGraph(soon(t), func(g wrapper.Graph) bool { return slices.ContainsFunc(g.Endpoints, isClockTopic) }))
	}
}

func TestMissingClockPublisherIsLogged(t *testing.T) {
	t.Parallel()
	log, logger := testenv.NewLog(t)
	privateNode(t, "n", wrapper.WithLogger(logger), withRosArguments("-p use_sim_time:=true"))
	log.Expect("no time has arrived on /clock")
}

func TestGoalIsStampedByTheNodeClock(t *testing.T) {
	n := privateNode(t, "n", withRosArguments("-p use_sim_time:=true"))
	publishTime(t, publish[rcl.Clock](t, n, "/clock"), n.Clock(), 42)
	_, err := action.NewServer(n, "fibonacci", msgs.Fibonacci_Action, fibonacci)
	require.NoError(t, err)
	client, err := action.NewClient(n, "fibonacci", msgs.Fibonacci_Action)
	require.NoError(t, err)
	_, err = client.Do(soon(t), msgs.Fibonacci_Goal{Order: 1}, nil)
	require.NoError(t, err)

	statuses := subscribe[rosmsgs.GoalStatusArray](t, n, "fibonacci/_action/status", wrapper.WithQos(wrapper.Ros2LatchedQoS()))
	goals := testenv.Receive(t, statuses).StatusList
	require.Len(t, goals, 1)
	assert.Equal(t, rosmsgs.Time{Sec: 42}, goals[0].GoalInfo.Stamp)
}

func TestRosClockDrivesTimers(t *testing.T) {
	withRos(t, testenv.Multicast, func(t *testing.T, _ string) {
		clock := newNode(t, "n", withRosArguments("-p use_sim_time:=true")).Clock()
		ticker := clock.NewTicker(2 * time.Second)
		defer ticker.Stop()
		jumped := clock.NextJump()
		testenv.Start(t, exec.Command(testenv.Tool(t, "python3"), "testdata/clock.py")).Expect("ready")
		require.NoError(t, clock.WaitUntilStarted(soon(t)))
		for range 6 { // more than two loops
			assert.WithinRange(t, testenv.Receive(t, ticker.C), time.Unix(1000, 0), time.Unix(1005, 0))
		}
		testenv.Receive(t, jumped)
		assert.ErrorIs(t, clock.SleepUntil(soon(t), time.Unix(2000, 0)), rostime.ErrJumped)

		timer := startExample(t, "timer")
		timer.ExpectLog("tick simulated=false")
		assert.Equal(t, "Set parameter successful", runRos2(t, "param", "set", "--no-daemon", "--spin-time", "5", "/timer", "use_sim_time", "true"))
		timer.ExpectLog("tick simulated=true seconds=100")
	})
}
