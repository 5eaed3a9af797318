package ros2

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// ddsTopicOf returns the DDS topic of the endpoint with that name.
func ddsTopicOf(t *testing.T, n *wrapper.Node, name string) string {
	t.Helper()
	graph, err := n.Graph(soon(t))
	require.NoError(t, err)
	for _, e := range graph.Endpoints {
		if e.Name == name {
			return e.DDSTopic
		}
	}
	require.FailNow(t, "no such endpoint", name)
	return ""
}

func TestNamesResolveInTheNode(t *testing.T) {
	t.Parallel()
	n := privateNode(t, "cam", wrapper.WithRos2Namespace("robot"), wrapper.WithRos2Remap("raw:=/front/raw"),
		wrapper.WithRos2Args([]string{"prog", "--ros-args", "-r", "rosservice://add:=~/sum", "--unknown-flag"}))
	for name, want := range map[string]string{"/imu": "/imu", "add": "/robot/add", "~/info": "/robot/cam/info", "raw": "/front/raw"} {
		pub := publish[msgs.String](t, n, name)
		assert.Equal(t, "rt"+want, ddsTopicOf(t, n, name))
		pub.Stop()
		got, err := n.ResolveRos2Topic(name)
		assert.NoError(t, err)
		assert.Equal(t, want, got)
	}
	serveSums(t, n, "add")
	assert.Equal(t, "rq/robot/cam/sumRequest", ddsTopicOf(t, n, "add"))
	expectSum(t, newClient(t, privateNode(t, "other"), "robot/cam/sum"), 1, 2)
	expectLog(t, "no effect", "--unknown-flag")
}

func TestBadSettingsSayWhy(t *testing.T) {
	t.Parallel()
	expect := func(why string, err error) {
		t.Helper()
		assert.ErrorIs(t, err, wrapper.InvalidArgument)
		assert.ErrorContains(t, err, why)
	}
	for why, opt := range map[string]wrapper.NodeOption{
		`namespace "/a b"`: wrapper.WithRos2Namespace("a b"),
		`rule "a=b"`:       wrapper.WithRos2Remap("a=b"),
		"-r needs a value": wrapper.WithRos2Args([]string{"--ros-args", "-r"}),
	} {
		_, err := wrapper.NewNode("cam", wrapper.WithRos2(), wrapper.WithHostOnly(), opt)
		expect(why, err)
	}
	private := wrapper.WithPrivateBus(t.Name())
	_, err := wrapper.NewNode("my-cam", wrapper.WithRos2(), private)
	expect(`node name "my-cam": it cannot contain '-'`, err)

	n := privateNode(t, "cam")
	_, err = wrapper.NewPublisher[msgs.String](n, "a//b")
	expect("cannot contain //", err)
	_, err = wrapper.NewPublisher[msgs.String](n, "a", wrapper.WithRos2Compat(true), wrapper.WithCodec(adapters.JSON()))
	expect("legacy wire", err)
}

func TestPlainStructsTakeRosTypeNames(t *testing.T) {
	t.Parallel()
	n := privateNode(t, "plain")
	type text struct{ Data string }
	heard := subscribe[msgs.String](t, n, "chatter")
	require.NoError(t, publish[text](t, n, "chatter", wrapper.WithTypeName("std_msgs/msg/String")).PubMsg(text{"hello"}))
	assert.Equal(t, "hello", testenv.Receive(t, heard).Data)

	type pair struct{ A, B int64 }
	type total struct{ Sum int64 }
	serveSums(t, n, "add")
	client, err := wrapper.NewClient[pair, total](n, "add", wrapper.WithTypeName("example_interfaces/srv/AddTwoInts"))
	require.NoError(t, err)
	reply, err := client.Request(soon(t), pair{2, 3})
	require.NoError(t, err)
	assert.Equal(t, total{5}, reply)
}

func TestServicesPresetKeepsTenRequests(t *testing.T) {
	t.Parallel()
	n := privateNode(t, "busy")
	entered, release := make(chan struct{}, 11), make(chan struct{})
	_, err := wrapper.NewServer(n, "add", func(_ context.Context, req addends) (sum, error) {
		entered <- struct{}{}
		<-release
		return sum{Sum: req.A + req.B}, nil
	}, wrapper.WithQos(wrapper.Ros2ServicesQoS()))
	require.NoError(t, err)
	client := newClient(t, n, "add")
	outcomes := []<-chan error{callLater(t, client, 0, 0)}
	testenv.Receive(t, entered)
	for i := range int64(10) {
		outcomes = append(outcomes, callLater(t, client, i, 1))
	}
	callLater(t, client, 10, 1)
	assert.ErrorIs(t, testenv.Receive(t, callLater(t, client, 11, 1)), wrapper.Overloaded)
	close(release)
	for _, outcome := range outcomes {
		assert.NoError(t, testenv.Receive(t, outcome))
	}
}

func TestSwitchesOfTheFactory(t *testing.T) {
	watcher := privateNode(t, "watcher")
	require.NoError(t, wrapper.Configure(wrapper.WithPrivateBus(t.Name())))
	t.Cleanup(func() {
		wrapper.SetRos2Compat(false)
		wrapper.Clear()
		assert.NoError(t, wrapper.Configure(wrapper.WithPrivateBus("")))
	})
	create := func(name string, opts ...wrapper.Option) wrapper.Endpoint {
		return wrapper.CreatePublisher[msgs.String](name, opts...)
	}
	create("before")
	create("enabled").EnableRos2Compat(true)
	wrapper.SetRos2Compat(true)
	create("after").SetNodeName("named")
	create("disabled").EnableRos2Compat(false)
	create("legacy", wrapper.WithCodec(adapters.JSON()))
	wrapper.SetRos2Compat(false)

	for name, want := range map[string]string{"before": "before", "enabled": "rt/enabled", "after": "rt/after", "disabled": "disabled", "legacy": ""} {
		require.NoError(t, create(name).Connect(name))
		assert.Equal(t, want, ddsTopicOf(t, watcher, name))
	}
	graph, err := watcher.Ros2Graph(soon(t))
	require.NoError(t, err)
	program := strings.ReplaceAll(filepath.Base(os.Args[0]), ".", "_")
	assert.ElementsMatch(t, []string{"/named", "/" + program, "/watcher"}, graph.Nodes)
}

func TestPresetKeepsOnlyItsDepth(t *testing.T) {
	t.Parallel()
	n := privateNode(t, "lidar")
	entered, release, got := make(chan struct{}), make(chan struct{}), make(chan int64, 100)
	sub, err := wrapper.NewSubscriber(n, "scan", func(msg sum) {
		if msg.Sum == 0 {
			close(entered)
			<-release
		}
		got <- msg.Sum
	}, wrapper.WithQos(wrapper.Ros2SensorDataQoS()))
	require.NoError(t, err)
	pub := publish[sum](t, n, "scan", wrapper.WithQos(wrapper.Ros2DefaultQoS()))
	for i := range int64(21) {
		require.NoError(t, pub.PubMsg(sum{Sum: i}))
		testenv.Receive(t, entered)
	}
	eventually(t, func(c *assert.CollectT) { assert.EqualValues(c, 15, sub.Stats().Dropped) })
	close(release)
	for _, want := range []int64{0, 16, 17, 18, 19, 20} {
		assert.Equal(t, want, testenv.Receive(t, got))
	}
}
