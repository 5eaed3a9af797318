package ros2

import (
	"fmt"
	"log/slog"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/rcl"
)

func subscribeToRosout(t *testing.T, n *wrapper.Node) <-chan rcl.Log {
	return subscribe[rcl.Log](t, n, "/rosout", wrapper.WithQos(wrapper.Ros2RosoutQoS()), wrapper.WithBacklog(1<<20))
}

func receiveLog(t *testing.T, messages <-chan rcl.Log) string {
	t.Helper()
	m := testenv.Receive(t, messages)
	return fmt.Sprint(m.Level, " ", m.Name, " ", m.Msg)
}

func TestRosoutHasTheRemappedNameAndItsLevels(t *testing.T) {
	n := privateNode(t, "n", withRosArguments("-r __node:=cam -r __ns:=/robot --log-level robot.cam:=warn --log-level robot.cam.lens:=debug"))
	assert.Equal(t, "/robot/cam", n.Ros2FullName())
	logger := slog.New(n.RosoutHandler())
	logger.Info("below the level")
	logger.Log(t.Context(), wrapper.Ros2LevelFatal, "hot", "celsius", 99)
	logger.With(wrapper.Ros2ChildLogger("lens")).Debug("focused\x00")

	messages := subscribeToRosout(t, privateNode(t, "reader"))
	assert.Equal(t, "50 robot.cam hot celsius=99", receiveLog(t, messages))
	assert.Equal(t, `10 robot.cam.lens focused\x00`, receiveLog(t, messages))

	_, err := wrapper.NewNode("n", withRosArguments("--log-level loud"))
	assert.ErrorIs(t, err, wrapper.InvalidArgument)
	assert.ErrorContains(t, err, `"loud" is not debug`)
}

func TestClosingANodePublishesItsQueuedLog(t *testing.T) {
	const recordCount = 2000
	for name, closeNode := range map[string]func(*wrapper.Node) error{
		"Close": (*wrapper.Node).Close, "Shutdown": func(n *wrapper.Node) error { return n.Shutdown(soon(t)) },
	} {
		t.Run(name, func(t *testing.T) {
			messages, n := subscribeToRosout(t, privateNode(t, "reader")), privateNode(t, "n")
			logger := slog.New(n.RosoutHandler())
			for index := range recordCount {
				logger.Info(strconv.Itoa(index))
			}
			require.NoError(t, closeNode(n))
			logger.Info("after closing")
			for index := range recordCount {
				require.Equal(t, fmt.Sprint("20 n ", index), receiveLog(t, messages))
			}
		})
	}
}

// burstRecordCount is above QoS.Depth's limit, and within the depth of ROS 2's /rosout.
const burstRecordCount = 900

func logBurst(logger *slog.Logger) {
	for index := range burstRecordCount {
		logger.Info(strconv.Itoa(index))
	}
}

func TestRosoutKeepsABurstInItsHistory(t *testing.T) {
	n := privateNode(t, "n")
	expectBurst := func(messages <-chan rcl.Log) {
		for index := range burstRecordCount {
			require.Equal(t, fmt.Sprint("20 n ", index), receiveLog(t, messages))
		}
	}
	earlyMessages := subscribeToRosout(t, privateNode(t, "early"))
	logBurst(slog.New(n.RosoutHandler()))
	expectBurst(earlyMessages)
	expectBurst(subscribeToRosout(t, privateNode(t, "late")))
}

func TestRosGetsABurstThatOverflowsItsSocket(t *testing.T) {
	withRos(t, testenv.Multicast, func(t *testing.T, _ string) {
		n := newNode(t, "n")
		logger := slog.New(n.RosoutHandler())
		echo := startRos2(t, "topic", "echo", "--no-daemon", "--qos-durability", "transient_local", "--qos-reliability", "reliable",
			"--qos-depth", "1000", "--field", "msg", "/rosout", "rcl_interfaces/msg/Log")
		eventually(t, func(c *assert.CollectT) { // a record expires after ten seconds
			logger.Info("started")
			assert.Contains(c, echo.Stdout(), "started")
		})
		messages := subscribeToRosout(t, n)
		logger.Info("burst")
		echo.SkipTo("burst")
		echo.Expect("---")

		echo.Signal(syscall.SIGSTOP)
		logBurst(logger)
		for lastText := strconv.Itoa(burstRecordCount - 1); testenv.Receive(t, messages).Msg != lastText; {
			continue
		}
		echo.Signal(syscall.SIGCONT)
		for index := range burstRecordCount {
			echo.Expect(strconv.Itoa(index), "---")
		}
	})
}

func TestLibraryWarningsMayGoToRosout(t *testing.T) {
	n, reader := privateNode(t, "n"), privateNode(t, "reader", wrapper.WithLogger(slog.New(slog.DiscardHandler)))
	testenv.CaptureLog(t) // it restores the default logger
	slog.SetDefault(slog.New(n.RosoutHandler()))
	messages := subscribeToRosout(t, reader)
	subscribe[rcl.Log](t, reader, "/rosout", wrapper.WithExclusiveOwnership(0))
	assert.Regexp(t, `^[34]0 n ddsbus: .*topic=/rosout`, receiveLog(t, messages), "a warning about the publisher of /rosout itself")
}

func TestNodeMayHaveNoRosoutPublisher(t *testing.T) {
	disabled := privateNode(t, "n", withRosArguments("--disable-rosout-logs --disable-stdout-logs"))
	native, err := wrapper.NewNode("n", wrapper.WithPrivateBus(t.Name()))
	require.NoError(t, err)
	defer native.Close()
	assert.False(t, disabled.Ros2Logger().Enabled(t.Context(), slog.LevelError))
	assert.False(t, native.RosoutHandler().Enabled(t.Context(), slog.LevelError))
	assert.True(t, native.Ros2Logger().Enabled(t.Context(), slog.LevelInfo), "it has the console")

	graph, err := native.Graph(soon(t))
	require.NoError(t, err)
	for _, e := range graph.Endpoints {
		assert.NotContains(t, e.Topic, "rosout")
	}
}

func TestTimerExample(t *testing.T) {
	t.Parallel()
	bus := testenv.NewBus(t)
	messages := subscribeToRosout(t, hostNode(t, "reader", bus.Domain))
	timer := bus.WithEnv("ROS_LOCALHOST_ONLY=1", "ROS_DOMAIN_ID="+strconv.Itoa(bus.Domain)).
		Exec(testenv.BuildGo(t, "../../examples/typed/ros2/timer"), "--ros-args", "--log-level", "debug")
	assert.Equal(t, "10 timer started node=/timer", receiveLog(t, messages))
	assert.Contains(t, receiveLog(t, messages), "20 timer tick simulated=false seconds=")
	timer.Signal(syscall.SIGINT)
	timer.Finish()
	assert.Regexp(t, `^\[DEBUG\] \[\d+\.\d{9}\] \[timer\]: started node=/timer\n(\[INFO\] .*\n)+\[WARN\] .*: interrupted\n$`, timer.Stderr())
}

func TestRosShowsTheLogOfANode(t *testing.T) {
	withRos(t, testenv.Multicast, func(t *testing.T, _ string) {
		timer := startExample(t, "timer", "--ros-args", "-r", "__ns:=/robot", "--log-level", "robot.timer:=debug")
		echo := startRos2(t, "topic", "echo", "--no-daemon", "--qos-durability", "transient_local", "--qos-reliability", "reliable",
			"--qos-depth", "1000", "/rosout", "rcl_interfaces/msg/Log")
		echo.SkipTo("level: 20")
		echo.Expect("name: robot.timer")
		echo.SkipTo("msg: tick simulated=false")
		echo.SkipTo("function: main.main")
		timer.Signal(syscall.SIGINT)
		echo.SkipTo("msg: interrupted")

		// A node that logs and closes at once must reach the subscriber that is already running.
		n := newNode(t, "brief")
		slog.New(n.RosoutHandler()).Error("failed", "path", "ü\xff")
		require.NoError(t, n.Close())
		echo.SkipTo(`msg: failed path="ü\xff"`)
	})
}
