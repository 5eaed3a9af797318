package ros2

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters/mcap"
	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

const replayedCount = 5

// writeReplayedTexts records texts that start with prefix, on each topic of testdata/replay_listener.py.
func writeReplayedTexts(t *testing.T, prefix string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "run.mcap")
	writer, err := mcap.Create(path)
	require.NoError(t, err)
	for topic, qos := range map[string]wrapper.QoS{
		"/reliable": wrapper.Ros2DefaultQoS(), "/best_effort": wrapper.Ros2SensorDataQoS(), "/latched": wrapper.Ros2LatchedQoS(),
	} {
		channel := &mcap.Channel{Topic: topic, Wire: wrapper.NativeWire, ROS2: true, Type: wrapper.MessageType{Name: "std_msgs::msg::dds_::String_"}, QoS: qos}
		for i := range replayedCount {
			sample, err := (&msgs.String{Data: fmt.Sprint(prefix, i)}).AppendCDR(nil)
			require.NoError(t, err)
			require.NoError(t, writer.Write(mcap.Message{Channel: channel, ReceiveTime: time.Unix(1000, int64(i)*50e6), Data: sample}))
		}
	}
	require.NoError(t, writer.Close())
	return path
}

func expectReplayedTexts(t *testing.T, listener *testenv.Process, prefix string) {
	t.Helper()
	nextIndexes := map[string]int{}
	for range 3 * replayedCount {
		var topic, text string
		listener.Scan("%s %s", &topic, &text)
		require.Equal(t, fmt.Sprint(prefix, nextIndexes[topic]), text, topic)
		nextIndexes[topic]++
	}
}

// Both hosts have ROS 2's default settings, so their programs announce only the veth interface.
func TestReplayReachesRos(t *testing.T) {
	withRos(t, testenv.Loopback, func(t *testing.T, _ string) {
		ddsbus, local := testenv.BuildGo(t, "../../cmd/ddsbus"), testenv.NewBus(t)
		remote := local.Under(testenv.AddRemoteHost(t)...)
		localListener, remoteListener := local.Exec("python3", "testdata/replay_listener.py"), remote.Exec("python3", "testdata/replay_listener.py")
		localListener.Expect("ready")
		remoteListener.Expect("ready")

		local.WithEnv("ROS_STATIC_PEERS="+testenv.RemoteAddress).Exec(ddsbus, "replay", "--clock", writeReplayedTexts(t, "host")).Finish()
		expectReplayedTexts(t, localListener, "host")
		localListener.Send("print the time")
		localListener.Expect("1000200000000")

		local.Exec(ddsbus, "replay", "--lan", writeReplayedTexts(t, "lan")).Finish()
		expectReplayedTexts(t, localListener, "lan")
		expectReplayedTexts(t, remoteListener, "lan")

		local.Exec(ddsbus, "replay", "--start", "0.2", "--keep-alive", "10m", writeReplayedTexts(t, "late")).ExpectLog("published 4 messages")
		assert.Equal(t, "data: late4 ---", runRos2(t, "topic", "echo", "--no-daemon", "--once",
			"--qos-durability", "transient_local", "--qos-reliability", "reliable", "/latched", "std_msgs/msg/String"))
	})
}
