package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/adapters/mcap"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

// writeTemperatures records each sequence number on a legacy, a native and a ROS 2 topic, interval apart.
func writeTemperatures(t *testing.T, interval time.Duration, sequence ...int32) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "run.mcap")
	writer, codec := must(mcap.Create(path)), must(cdr.For[Temperature]())
	nativeType := wrapper.MessageType{Name: codec.Info().Name, Layout: codec.Info().Layout, Schema: codec.Info().Schema}
	for i, seq := range sequence {
		value, receiveTime := Temperature{Seq: seq}, time.Unix(1e9, 0).Add(time.Duration(i)*interval)
		for _, c := range []*mcap.Channel{
			{Topic: "room/legacy", Wire: wrapper.LegacyWire},
			{Topic: "room/native", Wire: wrapper.NativeWire, Type: nativeType},
			{Topic: "/ros", Wire: wrapper.NativeWire, ROS2: true, Type: nativeType},
		} {
			data := must(codec.Append(nil, &value))
			if c.Wire == wrapper.LegacyWire {
				data = []byte(must(wrapper.Encode(adapters.Msgpack(), value)))
			}
			require.NoError(t, writer.Write(mcap.Message{Channel: c, ReceiveTime: receiveTime, Data: data}))
		}
	}
	require.NoError(t, writer.Close())
	return path
}

func expectSequence(t *testing.T, messages <-chan Temperature, sequence ...int32) {
	t.Helper()
	for _, expected := range sequence {
		require.Equal(t, expected, testenv.Receive(t, messages).Seq)
	}
}

func TestReplayDeliversTheFirstAndLastMessages(t *testing.T) {
	b := newBench(t)
	node := b.node("n", wrapper.WithHostOnly())
	inboxes := []<-chan Temperature{
		inbox[Temperature](node, "room/legacy", withMsgpack),
		inbox[Temperature](node, "room/native"),
		inbox[Temperature](node, "room/native", wrapper.WithReliability(false)),
		inbox[Temperature](node, "/ros", wrapper.WithRos2Compat(true)),
	}
	replay := b.start(fmt.Sprint("replay --domain ", b.Domain), writeTemperatures(t, time.Millisecond, 1, 2, 3))
	replay.Finish()
	assert.Equal(t, "replaying to this host only; --lan or --peers reaches others\npublished 9 messages\n", replay.Stderr())
	for _, messages := range inboxes {
		expectSequence(t, messages, 1, 2, 3)
	}
}

func TestReplayFlags(t *testing.T) {
	b := newBench(t)
	path := writeTemperatures(t, time.Hour, 1, 2, 3)
	messages := inbox[Temperature](b.node("n"), "old/native")
	replay := b.start("replay", path, "room/", "--start", "1h", "--rate", "1e5", "--loop", "--rename", "room/:=old/")
	expectSequence(t, messages, 2, 3, 2, 3, 2)
	interrupt(t, replay)

	for flags, expected := range map[string]string{
		"--rate 0":              "it must be a positive number",
		"--rate 1e10":           "the rate 1e+10 is outside",
		"--start -1":            "it must be a time such as",
		"--start 3h":            "the start 3h0m0s is outside the recording, which lasts 2h0m0s",
		"--rename room/=old/":   "it must have the form FROM:=TO",
		"room/nativ":            `did you mean "room/native"?`,
		"room/ --peers a:1":     `"a:1"`,
		"--loop --keep-alive 1": "[keep-alive loop]",
	} {
		assert.Contains(t, b.fail("replay "+path, strings.Fields(flags)...), expected, flags)
	}
	assert.Contains(t, b.fail("replay"), "name the recording")
	assert.Contains(t, b.fail("replay missing.mcap"), "missing.mcap")
}

func TestReplayOfATruncatedFileEndsWithAnError(t *testing.T) {
	b := newBench(t)
	path := writeTemperatures(t, time.Millisecond, 1, 2)
	require.NoError(t, os.Truncate(path, must(os.Stat(path)).Size()-30))
	messages := inbox[Temperature](b.node("n"), "room/native")
	assert.Regexp(t, `published 4 messages\nddsbus: .*run.mcap: offset \d+: .*truncated`, b.fail("replay", path, "room/"))
	expectSequence(t, messages, 1, 2)
}

func TestReplayStaysOnItsHostWithoutAFlag(t *testing.T) {
	t.Parallel()
	if !testenv.Isolate(t, testenv.Loopback) {
		return
	}
	local := bench{testenv.NewBus(t), t}.withEnv(
		"DDSBUS_NETWORK=lan", "DDSBUS_PEERS="+testenv.RemoteAddress, "DDSBUS_INTERFACE=near0",
		"ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET", "ROS_STATIC_PEERS="+testenv.RemoteAddress,
		`CYCLONEDDS_URI=<General><Interfaces><NetworkInterface name="near0"/></Interfaces></General>`+
			`<Discovery><Peers><Peer address="`+testenv.RemoteAddress+`"/></Peers></Discovery>`)
	remote := bench{testenv.NewBus(t).Under(testenv.AddRemoteHost(t)...).WithEnv("DDSBUS_NETWORK=lan"), t}
	remote.Domain = local.Domain
	startEchoes := func(b bench) (echoes []*testenv.Process) {
		for _, arguments := range []string{"room/legacy", "room/native", "--ros2 /ros"} {
			echoes = append(echoes, b.start("topic echo --json "+arguments))
		}
		for _, echo := range echoes {
			echo.ExpectLog("waiting for a publisher")
		}
		return echoes
	}
	expectEchoed := func(echoes []*testenv.Process, sequence ...int32) {
		for _, echo := range echoes {
			for _, expected := range sequence {
				require.Equal(t, expected, decode[Temperature](t, echo.Line()).Seq)
			}
		}
	}

	local.run("replay --clock", writeTemperatures(t, time.Millisecond, 1))
	counters := strings.Join(remote.Exec("cat", "/proc/net/snmp").Finish(), "\n")
	assert.Equal(t, "0", regexp.MustCompile(`(?m)^Ip: \d+ \d+ (\d+)`).FindStringSubmatch(counters)[1], "IPv4 packets that reached the remote host")

	remoteEchoes, localEchoes := startEchoes(remote), startEchoes(local)
	local.run("replay", writeTemperatures(t, time.Millisecond, 2, 3))
	expectEchoed(localEchoes, 2, 3)
	for _, flags := range []string{"--lan", "--peers " + testenv.RemoteAddress} {
		bench{testenv.NewBus(t), t}.withEnv(fmt.Sprint("DDSBUS_DOMAIN=", local.Domain)).run("replay "+flags, writeTemperatures(t, time.Millisecond, 4, 5))
		expectEchoed(remoteEchoes, 4, 5)
	}
}
