package cli_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

type Command struct {
	Seq           int32   `json:"seq"             msgpack:"seq"`
	LinearSpeed   float64 `json:"v,string"        msgpack:"v"`
	EmergencyStop bool    `json:"estop,omitempty" msgpack:"estop,omitempty"`
}

var (
	stopCommand = Command{Seq: 1, LinearSpeed: 0.5, EmergencyStop: true}
	withMsgpack = wrapper.WithCodec(adapters.Msgpack())
)

func TestBridgeFollowsTheTagsOfANativeStruct(t *testing.T) {
	for _, codec := range []wrapper.Codec{adapters.Msgpack(), adapters.JSON()} {
		t.Run(codec.Name(), func(t *testing.T) {
			b := newBench(t)
			n, withCodec := b.node("n"), wrapper.WithCodec(codec)
			// A Payload advertises no type, as the legacy API does not.
			native, legacy := inbox[Command](n, "drive"), inbox[wrapper.Payload](n, "drive", withCodec)
			bridge := b.start("bridge drive --codec " + codec.Name())
			bridge.ExpectLog("bridging")
			b.waitForBridge(n, wrapper.RoleSubscriber, 2)
			encoded := string(must(codec.Append(nil, &stopCommand)))

			require.NoError(t, must(wrapper.NewPublisher[Command](n, "drive")).PubMsg(stopCommand))
			assert.Equal(t, stopCommand, testenv.Receive(t, native))
			assert.Equal(t, encoded, testenv.Receive(t, legacy).String())
			require.NoError(t, must(wrapper.NewPublisher[wrapper.Payload](n, "drive", withCodec)).PubMsg(wrapper.NewPayload(encoded, nil)))
			assert.Equal(t, stopCommand, testenv.Receive(t, native))
			interrupt(t, bridge)
			assert.Contains(t, bridge.Stderr(), "1 to the native wire, 1 to the legacy wire, 0 failed")
		})
	}
}

// waitForBridge returns once n has discovered count endpoints of a bridge with that role.
func (b bench) waitForBridge(n *wrapper.Node, role wrapper.Role, count int) {
	ctx, cancel := context.WithTimeout(b.t.Context(), time.Minute)
	defer cancel()
	require.NoError(b.t, n.WatchGraph(ctx, func(g wrapper.Graph) bool {
		found := 0
		for _, e := range g.Endpoints {
			if e.Relay && e.Role == role {
				found++
			}
		}
		return found < count
	}))
}

func TestBridgeOfAnIDLTypeFollowsAProgramThatComesLater(t *testing.T) {
	b, include := newBench(t), t.TempDir()
	idl := "@final struct Command { int32 seq; double linear_speed; boolean emergency_stop; };"
	require.NoError(t, os.WriteFile(filepath.Join(include, "Command.idl"), []byte(idl), 0o600))
	b.start("bridge drive Command -I", include).ExpectLog("bridging")
	legacy := inbox[Command](b.node("n"), "drive", withMsgpack)
	b.run("topic pub drive Command --once -I", include, "{seq: 1, linear_speed: 0.5, emergency_stop: true}")
	assert.Equal(t, stopCommand, testenv.Receive(t, legacy))
}

func TestBridgeFollowsTheTagsOfAService(t *testing.T) {
	type Reply struct {
		Stopped bool `msgpack:"s"`
	}
	b := newBench(t)
	n := b.node("n")
	handle := func(_ context.Context, c Command) (Reply, error) { return Reply{c == stopCommand}, nil }
	for i, wires := range [][2][]wrapper.Option{{nil, {withMsgpack}}, {{withMsgpack}, nil}} {
		service := fmt.Sprint("stop", i)
		must(wrapper.NewServer(n, service, handle, wires[0]...))
		client := must(wrapper.NewClient[Command, Reply](n, service, wires[1]...))
		b.start("bridge --service " + service).ExpectLog("bridging")
		var reply Reply
		require.NoError(t, client.Call(stopCommand, &reply, time.Minute))
		assert.True(t, reply.Stopped)
	}
}

func TestBridgeRefusesAReaderOfOtherFields(t *testing.T) {
	b := newBench(t)
	n := b.node("n")
	inbox[Temperature](n, "drive")
	running := b.start("bridge drive")
	running.ExpectLog("bridging")
	inbox[Command](n, "drive", withMsgpack)
	assert.Equal(t, 1, running.Wait())
	for _, stderr := range []string{running.Stderr(), b.fail("bridge drive")} {
		assert.Regexp(t, `cannot convert Temperature to the msgpack of "cli_test.Command", the type of the subscriber in n .*"seq"`, stderr)
	}
}
