package ros2

import (
	"fmt"
	"os/exec"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

const latchedPublisherCount = 8

func listLatchedTexts() (texts []string) {
	for index := range latchedPublisherCount {
		texts = append(texts, fmt.Sprint("latched ", index))
	}
	return texts
}

// waitForHistories returns once a blocked subscriber has queued all histories but the one that blocks it.
func waitForHistories(t *testing.T, sub wrapper.Endpoint) {
	t.Helper()
	const minQueuedSize = 64 + 256 // the overheads of a message and of its publisher
	eventually(t, func(c *assert.CollectT) {
		stats := sub.Stats()
		assert.True(c, stats.Dropped > 0 || stats.Backlog >= (latchedPublisherCount-1)*minQueuedSize)
	})
	require.Zero(t, sub.Stats().Dropped)
}

// expectLatchedTexts checks a subscriber and a pull subscriber that take nothing until the histories have arrived.
func expectLatchedTexts(t *testing.T, n *wrapper.Node, opts ...wrapper.Option) {
	t.Helper()
	messages := make(chan string)
	sub, err := wrapper.NewSubscriber(n, "latched", func(msg msgs.String) {
		select {
		case messages <- msg.Data:
		case <-t.Context().Done():
		}
	}, opts...)
	require.NoError(t, err)
	waitForHistories(t, sub)
	var handled, pulled []string
	for range latchedPublisherCount {
		handled = append(handled, testenv.Receive(t, messages))
	}
	assert.ElementsMatch(t, listLatchedTexts(), handled)

	pull, err := wrapper.NewPullSubscriber[msgs.String](n, "latched", opts...)
	require.NoError(t, err)
	waitForHistories(t, pull)
	for msg := range pull.Messages(soon(t)) {
		if pulled = append(pulled, msg.Data); len(pulled) == latchedPublisherCount {
			break
		}
	}
	assert.ElementsMatch(t, listLatchedTexts(), pulled)
}

func TestLateJoinerGetsEachPublishersLatchedMessage(t *testing.T) {
	latched := wrapper.WithQos(wrapper.Ros2LatchedQoS())
	for wire, opts := range map[string][]wrapper.Option{"native": {latched}, "legacy": {latched, wrapper.WithCodec(adapters.Msgpack())}} {
		t.Run(wire, func(t *testing.T) {
			n := privateNode(t, "n")
			for _, text := range listLatchedTexts() {
				pub := publish[msgs.String](t, n, "latched", opts...)
				require.NoError(t, pub.PubMsg(msgs.String{Data: "replaced"}))
				require.NoError(t, pub.PubMsg(msgs.String{Data: text}))
			}
			expectLatchedTexts(t, n, opts...)
		})
	}
}

func TestRosLatchedPublishers(t *testing.T) {
	withRos(t, testenv.Multicast, func(t *testing.T, _ string) {
		count := strconv.Itoa(latchedPublisherCount)
		testenv.Start(t, exec.Command(testenv.Tool(t, "python3"), "testdata/latched.py", count)).Expect("ready")
		expectLatchedTexts(t, newNode(t, "n"), wrapper.WithQos(wrapper.Ros2LatchedQoS()))

		var expected []string
		for _, text := range listLatchedTexts() {
			expected = append(expected, `{"data":"`+text+`"}`)
		}
		echo := exec.Command(testenv.BuildGo(t, "../../cmd/ddsbus"), "topic", "echo", "--ros2", "--json", "-n", count, "/latched")
		assert.ElementsMatch(t, expected, testenv.Start(t, echo).Finish())
	})
}
