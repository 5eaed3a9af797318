package ros2

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/internal/wakeup"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/action"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
)

// withRos runs a test against the installed ROS 2, under each RMW, in a network of its own.
func withRos(t *testing.T, network testenv.Network, test func(t *testing.T, rmw string)) {
	testenv.Tool(t, "ros2")
	for _, rmw := range []string{rmwCyclone, rmwFastDDS} {
		t.Run(rmw, func(t *testing.T) {
			if !testenv.Isolate(t, network) {
				return
			}
			selectRMW(t, rmw)
			test(t, rmw)
		})
	}
}

func skipWithoutRosPackage(t *testing.T, name string) {
	t.Helper()
	if exec.Command("ros2", "pkg", "prefix", name).Run() != nil {
		t.Skip(name, "is not installed")
	}
}

// selectRMW applies to the ROS 2 programs that are started from now on. ROS 2's default needs no variable.
func selectRMW(t *testing.T, rmw string) {
	t.Helper()
	skipWithoutRosPackage(t, rmw)
	if t.Setenv("RMW_IMPLEMENTATION", rmw); rmw == rmwFastDDS {
		require.NoError(t, os.Unsetenv("RMW_IMPLEMENTATION"))
	}
	t.Setenv("ROS_LOG_DIR", t.TempDir())
	t.Setenv("PYTHONUNBUFFERED", "1")
}

func startRos2(t *testing.T, args ...string) *testenv.Process {
	t.Helper()
	return testenv.Start(t, exec.Command("ros2", args...))
}

func runRos2(t *testing.T, args ...string) string {
	t.Helper()
	return strings.Join(strings.Fields(strings.Join(startRos2(t, args...).Finish(), " ")), " ")
}

// expectListed repeats a command until it shows each text, as it looks for only a moment.
func expectListed(t *testing.T, command string, texts ...string) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		out, _ := exec.Command("ros2", strings.Fields(command+" --no-daemon --spin-time 2")...).CombinedOutput()
		for _, text := range texts {
			assert.Contains(c, strings.Join(strings.Fields(string(out)), " "), text)
		}
	})
}

func startExample(t *testing.T, name string, args ...string) *testenv.Process {
	t.Helper()
	return testenv.Start(t, exec.Command(testenv.BuildGo(t, "../../examples/typed/ros2/"+name), args...))
}

func startPeer(t *testing.T) *testenv.Process {
	t.Helper()
	peer := testenv.Start(t, exec.Command(testenv.Tool(t, "python3"), "testdata/peer.py"))
	peer.Expect("ready")
	return peer
}

func TestRosCommands(t *testing.T) {
	withRos(t, testenv.Multicast, func(t *testing.T, rmw string) {
		startExample(t, "talker", "--ros-args", "-r", "__ns:=/robot", "-r", "chatter:=~/news")
		listener, server := startExample(t, "listener"), startExample(t, "server")
		startExample(t, "actionserver").Expect("serving")
		server.Expect("serving")

		t.Run("topic echo", func(t *testing.T) {
			assert.Contains(t, runRos2(t, "topic", "echo", "--no-daemon", "--once", "/robot/talker/news", "std_msgs/msg/String"), "data: 'Hello from Go: ")
		})
		t.Run("topic pub", func(t *testing.T) {
			startRos2(t, "topic", "pub", "--rate", "10", "/chatter", "std_msgs/msg/String", "{data: Grüße}")
			listener.Expect(`heard: "Grüße"`)
		})
		t.Run("node list", func(t *testing.T) {
			expectListed(t, "node list", "/adder /fibonacci_server /listener /robot/talker")
		})
		t.Run("node info", func(t *testing.T) {
			expectListed(t, "node info /robot/talker", "Subscribers: Publishers:", "/robot/talker/news: std_msgs/msg/String")
			expectListed(t, "node info /adder", "Service Servers: /add_two_ints: example_interfaces/srv/AddTwoInts")
			expectListed(t, "node info /fibonacci_server", "Action Servers: /fibonacci: example_interfaces/action/Fibonacci Action Clients:")
		})
		if rmw == rmwFastDDS {
			skipUnlessFastDDSIsAnswered(t)
		}
		t.Run("service call", func(t *testing.T) {
			assert.Contains(t, runRos2(t, "service", "call", "/add_two_ints", "example_interfaces/srv/AddTwoInts", "{a: 2, b: 3}"), "Response(sum=5)")
		})
		t.Run("action send_goal", func(t *testing.T) {
			send := []string{"action", "send_goal", "--feedback", "/fibonacci", "example_interfaces/action/Fibonacci"}
			out := runRos2(t, append(send, "{order: 4}")...)
			assert.Contains(t, out, "Feedback: sequence: - 0 - 1 - 1 - 2 - 3")
			assert.Contains(t, out, "Result: sequence: - 0 - 1 - 1 - 2 - 3 Goal finished with status: SUCCEEDED")
			assert.Contains(t, runRos2(t, append(send, "{order: 99}")...), "Goal was rejected")
		})
		t.Run("action send_goal is interrupted", func(t *testing.T) {
			canceled := serveCount(t, newNode(t, "counter"), "count")
			sender := startRos2(t, "action", "send_goal", "--feedback", "/count", "example_interfaces/action/Fibonacci", "{order: 0}")
			sender.SkipTo("Goal accepted")
			for range 3 { // it cancels only a goal whose status it has received
				sender.SkipTo("Feedback:")
			}
			sender.Signal(syscall.SIGINT)
			// Jazzy's command then fails in its signal handler, with "Executor is already spinning".
			sender.SkipTo("Canceling goal")
			testenv.Receive(t, canceled)
		})
	})
}

type image struct {
	Stamp         rosmsgs.Time
	FrameID       string
	Height, Width uint32
	Encoding      string
	IsBigEndian   uint8
	Step          uint32
	Data          []byte
}

// expectRepeated publishes until the peer repeats the message, as it cannot say when it is ready to.
func expectRepeated[T any](t *testing.T, n *wrapper.Node, topic string, msg T, opts ...wrapper.Option) {
	t.Helper()
	again, pub := subscribe[T](t, n, topic+"/again", opts...), publish[T](t, n, topic, opts...)
	require.NoError(t, pub.WaitForSubscribers(soon(t), 1))
	for range patience / (3 * time.Second) {
		require.NoError(t, pub.PubMsg(msg))
		select {
		case got := <-again:
			assert.True(t, assert.ObjectsAreEqual(msg, got), "it came back changed")
			return
		case <-time.After(3 * time.Second):
		}
	}
	t.Error("nothing came back")
}

func TestRclpy(t *testing.T) {
	withRos(t, testenv.Multicast, func(t *testing.T, rmw string) {
		n := newNode(t, "go", wrapper.WithRos2Namespace("lab"))
		latched := wrapper.WithQos(wrapper.Ros2LatchedQoS())
		require.NoError(t, publish[msgs.String](t, n, "map", latched).PubMsg(msgs.String{Data: "early"}))
		peer := startPeer(t)

		t.Run("transient-local", func(t *testing.T) {
			assert.Equal(t, "early", testenv.Receive(t, subscribe[msgs.String](t, n, "map/again", latched)).Data)
			assert.Equal(t, "from before", testenv.Receive(t, subscribe[msgs.String](t, n, "greeting", latched)).Data)
		})
		t.Run("best-effort", func(t *testing.T) {
			expectRepeated(t, n, "sensor", msgs.String{Data: "ping"}, wrapper.WithQos(wrapper.Ros2SensorDataQoS()))
		})
		t.Run("large image", func(t *testing.T) {
			const width, height = 1920, 1080
			pixels := bytes.Repeat([]byte{1, 2, 3, 4, 5}, 3*width*height/5)
			frame := image{FrameID: "camera", Height: height, Width: width, Encoding: "rgb8", Step: 3 * width, Data: pixels}
			expectRepeated(t, n, "image", frame, wrapper.WithTypeName("sensor_msgs/msg/Image"))
		})
		t.Run("graph", func(t *testing.T) {
			graph, err := n.Ros2Graph(soon(t))
			require.NoError(t, err)
			assert.Equal(t, []string{"/lab/go", "/lab/peer"}, graph.Nodes)
			byPeer := []string{"/lab/peer"}
			assert.Contains(t, graph.Services, wrapper.Ros2Interface{Name: "/lab/add", Type: "example_interfaces/srv/AddTwoInts", Providers: byPeer})
			assert.Equal(t, []wrapper.Ros2Interface{{Name: "/lab/fibonacci", Type: "example_interfaces/action/Fibonacci", Providers: byPeer}}, graph.Actions)
		})
		t.Run("its service", func(t *testing.T) { expectOwnSums(t, n, "add") })
		t.Run("its large reply to an empty request", func(t *testing.T) {
			client, err := wrapper.NewClient[struct{}, report](n, "report", asTrigger)
			require.NoError(t, err)
			reply, err := client.Request(soon(t), struct{}{})
			require.NoError(t, err)
			assert.Equal(t, 40000, strings.Count(reply.Message, "long "))
		})
		t.Run("its action", func(t *testing.T) { expectFibonacci(t, n) })

		if rmw == rmwFastDDS {
			skipUnlessFastDDSIsAnswered(t)
		}
		t.Run("it calls our service", func(t *testing.T) {
			serveSums(t, n, "~/add")
			peer.Send("add_with_new_clients", "/lab/go/add")
			peer.Expect("[100, 101, 102, 103, 104, 105, 106, 107, 108, 109]")
		})
		t.Run("it gets our large reply to an empty request", func(t *testing.T) {
			serveReport(t, n, "~/report")
			peer.Send("fetch_report", "/lab/go/report")
			peer.Expect("words: 200000")
		})
		t.Run("it uses our action", func(t *testing.T) {
			serveCount(t, n, "~/count")
			peer.Send("send_goal", "/lab/go/count", 4)
			peer.Expect("canceling 0 status 4 [0, 1, 1, 2, 3]")
			peer.Send("send_goal", "/lab/go/count", 0)
			peer.Expect("canceling 1 status 5 [0, 1]")
		})
	})
}

// A report is the reply of example_interfaces/srv/Trigger.
type report struct {
	Success bool
	Message string
}

var asTrigger = wrapper.WithTypeName("example_interfaces/srv/Trigger")

func serveReport(t *testing.T, n *wrapper.Node, service string) {
	t.Helper()
	_, err := wrapper.NewServer(n, service, func(context.Context, struct{}) (report, error) {
		return report{Message: strings.Repeat("long ", 200_000)}, nil
	}, asTrigger)
	require.NoError(t, err)
}

// serveCount serves fibonacci. A goal that waits to be canceled repeats its feedback meanwhile, and then
// closes the channel, so there may be only one.
func serveCount(t *testing.T, n *wrapper.Node, name string) <-chan struct{} {
	t.Helper()
	canceled := make(chan struct{})
	count := func(ctx context.Context, goal msgs.Fibonacci_Goal, feedback func(msgs.Fibonacci_Feedback)) (msgs.Fibonacci_Result, error) {
		if goal.Order == 0 {
			for !wakeup.WaitTimeout(ctx.Done(), 200*time.Millisecond) {
				feedback(msgs.Fibonacci_Feedback{Sequence: []int32{0, 1}})
			}
			close(canceled)
		}
		return fibonacci(ctx, goal, feedback)
	}
	server, err := action.NewServer(n, name, msgs.Fibonacci_Action, count)
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	return canceled
}

func TestRosClientsOfBothRMWsShareAServer(t *testing.T) {
	testenv.Tool(t, "ros2")
	skipUnlessFastDDSIsAnswered(t)
	if !testenv.Isolate(t, testenv.Multicast) {
		return
	}
	n := newNode(t, "go")
	server := serveSums(t, n, "add")
	serveReport(t, n, "report")
	var peers []*testenv.Process
	for _, rmw := range []string{rmwCyclone, rmwFastDDS} {
		selectRMW(t, rmw)
		peers = append(peers, startPeer(t))
	}
	for range 2 { // the clients of the first round stay, and get the replies of the second
		for i, peer := range peers {
			peer.Send("add_repeatedly", "/add", 1000*i)
			peer.Send("fetch_report", "/report")
		}
		for _, peer := range peers {
			assert.Equal(t, "right: 50", peer.SkipTo("right: ")) // past Fast DDS's log of each reply with a header
			assert.Equal(t, "words: 200000", peer.SkipTo("words: "))
		}
	}
	t.Log("replies that Fast DDS logged:", strings.Count(peers[1].Stdout()+peers[1].Stderr(), "larger than the history payload size"))
	assert.EqualValues(t, 200, server.Stats().Received)
	assert.Empty(t, peers[0].Stderr(), "rmw_cyclonedds logs a reply that it cannot decode")
}

func expectFibonacci(t *testing.T, n *wrapper.Node) {
	client, err := action.NewClient(n, "fibonacci", msgs.Fibonacci_Action)
	require.NoError(t, err)
	var lengths []int
	result, err := client.Do(soon(t), msgs.Fibonacci_Goal{Order: 4}, func(f msgs.Fibonacci_Feedback) { lengths = append(lengths, len(f.Sequence)) })
	require.NoError(t, err)
	assert.Equal(t, []int32{0, 1, 1, 2, 3}, result.Sequence)
	assert.Equal(t, []int{3, 4, 5}, lengths)

	_, err = client.Do(soon(t), msgs.Fibonacci_Goal{Order: -1}, nil)
	assert.ErrorIs(t, err, action.ErrRejected)
	_, err = client.Do(soon(t), msgs.Fibonacci_Goal{Order: 1}, nil)
	assert.ErrorIs(t, err, action.ErrAborted)

	goal, err := client.Send(soon(t), msgs.Fibonacci_Goal{Order: 0}, nil)
	require.NoError(t, err)
	eventually(t, func(c *assert.CollectT) { assert.Equal(c, action.Executing, goal.Status()) })
	require.NoError(t, goal.Cancel(context.Background()))
	result, err = goal.Result(soon(t))
	assert.ErrorIs(t, err, action.ErrCanceled)
	assert.Equal(t, []int32{0, 1}, result.Sequence)
}

func TestFirstMessageReachesRos(t *testing.T) {
	withRos(t, testenv.Multicast, func(t *testing.T, _ string) {
		echo := startRos2(t, "topic", "echo", "--no-daemon", "--qos-reliability", "reliable", "/chatter", "std_msgs/msg/String")
		n := newNode(t, "first")
		require.NoError(t, publish[msgs.String](t, n, "chatter").WaitForSubscribers(soon(t), 1))
		require.NoError(t, n.Close())
		for _, text := range []string{"one", "two", "three", "four", "five", "six"} {
			n := newNode(t, "newcomer")
			require.NoError(t, publish[msgs.String](t, n, "chatter").PubMsg(msgs.String{Data: text}))
			require.NoError(t, n.Close())
			echo.Expect("data: "+text, "---")
		}
	})
}

func TestRosDiscoveryRangeOfLocalhost(t *testing.T) {
	withRos(t, testenv.Loopback, func(t *testing.T, _ string) {
		skipWithoutRosPackage(t, "type_description_interfaces") // it came with the variable, in Iron
		t.Setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
		startPeer(t)
		expectSum(t, newClient(t, newNode(t, "go"), "/lab/add"), 2, 3)
	})
}

func TestRosOnLocalhostOnly(t *testing.T) {
	for _, network := range []testenv.Network{testenv.Loopback, testenv.Multicast} {
		t.Run(string(network), func(t *testing.T) {
			withRos(t, network, func(t *testing.T, _ string) {
				t.Setenv("ROS_LOCALHOST_ONLY", "1")
				t.Setenv("ROS_DOMAIN_ID", "17")
				startPeer(t)
				t.Setenv("ROS_DISTRO", "") // as in a shell where ROS 2 has not been sourced
				expectSum(t, newClient(t, newNode(t, "go"), "/lab/add"), 2, 3)
				expectListed(t, "node list", "/go /lab/peer")
			})
		})
	}
}
