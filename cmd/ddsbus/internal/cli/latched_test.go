package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestEchoPrintsEachPublishersLatchedMessage(t *testing.T) {
	const publisherCount = 8
	b := newBench(t)
	node := b.node("n")
	must(wrapper.NewPublisher[Temperature](node, "beside_volatile"))
	for topic, opts := range map[string][]wrapper.Option{"native": nil, "beside_volatile": nil, "legacy": {wrapper.WithCodec(adapters.Msgpack())}} {
		var expected []string
		for seq := range int32(publisherCount) {
			publisher := must(wrapper.NewPublisher[Temperature](node, topic, append(opts, wrapper.WithQos(wrapper.Ros2LatchedQoS()))...))
			require.NoError(t, publisher.PubMsg(Temperature{seq, 2.5}))
			expected = append(expected, fmt.Sprintf(`{"Seq":%d,"Celsius":2.5}`, seq))
		}
		assert.ElementsMatch(t, expected, strings.Fields(b.run(fmt.Sprint("topic echo --json -n ", publisherCount, " ", topic))), topic)
	}
}
