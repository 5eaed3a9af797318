package mcap

import (
	"testing"
	"time"

	foxglove "github.com/foxglove/mcap/go/mcap"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/wrapper"
)

func TestChannelSurvivesEncoding(t *testing.T) {
	offered := wrapper.QoS{
		History: wrapper.KeepAll, Depth: 3, Reliability: wrapper.BestEffort, Durability: wrapper.TransientLocal, Backlog: 5,
		Deadline: 1500 * time.Millisecond, Lifespan: time.Minute, Liveliness: wrapper.Liveliness{Lease: time.Second, Manual: true},
		Partition: "left", Representation: wrapper.XCDR2, Ownership: wrapper.Ownership{Exclusive: true, Strength: -1},
	}
	for _, expected := range []Channel{
		{Topic: "a\xff", Wire: wrapper.LegacyWire, QoS: offered, MessageEncoding: "gob", Type: wrapper.MessageType{Name: "p.T", Codec: "gob", GoType: "{}"}},
		{
			Topic: "/a", Wire: wrapper.NativeWire, ROS2: true, QoS: offered, PublisherIndex: 2, MessageEncoding: "cdr",
			Type:   wrapper.MessageType{Name: "p::msg::dds_::T_", Layout: "l", Hash: "RIHS01_0", Schema: "s", Keyed: true},
			Schema: Schema{"p/msg/T", "ros2msg", "int8 a\n"},
		},
	} {
		actual, err := decodeChannel(encodeChannel(&expected))
		require.NoError(t, err)
		assert.Equal(t, expected, *actual)
	}
}

func TestProtobufSchemaIsBinary(t *testing.T) {
	advertised := wrapper.MessageType{Name: "p.T", Codec: "protobuf", Schema: "CgA="}
	record, schema := encodeChannel(&Channel{Wire: wrapper.LegacyWire, Type: advertised})
	assert.Equal(t, &foxglove.Schema{Name: "p.T", Encoding: "protobuf", Data: []byte{10, 0}}, schema)
	record.Metadata = nil // as from another recorder
	channel, err := decodeChannel(record, schema)
	require.NoError(t, err)
	assert.Equal(t, advertised, channel.Type)
}

// humbleProfile has the form that both Humble's and Jazzy's rosbag2 read, and that Humble's writes.
const humbleProfile = `- history: 1
  depth: 1
  reliability: 1
  durability: 1
  deadline:
    sec: 1
    nsec: 500000000
  lifespan:
    sec: 9223372036
    nsec: 854775807
  liveliness: 1
  liveliness_lease_duration:
    sec: 9223372036
    nsec: 854775807
  avoid_ros_namespace_conventions: false
`

const jazzyProfile = `- history: unknown
  depth: 0
  reliability: best_effort
  durability: volatile
  deadline: {sec: 2147483647, nsec: 4294967295}
  lifespan: {sec: 10, nsec: 0}
  liveliness: manual_by_topic
  liveliness_lease_duration: {sec: 2, nsec: 0}
  avoid_ros_namespace_conventions: false
`

func TestRosbag2ProfilesAreRead(t *testing.T) {
	humble, jazzy := wrapper.DefaultQoS(), wrapper.DefaultQoS()
	humble.Depth, humble.Durability, humble.Deadline = 1, wrapper.TransientLocal, 1500*time.Millisecond
	jazzy.Reliability, jazzy.Lifespan, jazzy.Liveliness = wrapper.BestEffort, 10*time.Second, wrapper.Liveliness{Lease: 2 * time.Second, Manual: true}
	twoDurable, mixed := humble, humble
	twoDurable.Depth, mixed.Depth, mixed.Liveliness = 2, jazzy.Depth, jazzy.Liveliness
	for profiles, expected := range map[string]wrapper.QoS{
		"": wrapper.DefaultQoS(), "[]": wrapper.DefaultQoS(), humbleProfile: humble, jazzyProfile: jazzy,
		humbleProfile + humbleProfile: twoDurable, jazzyProfile + humbleProfile: mixed,
	} {
		record := &foxglove.Channel{Topic: "/t", MessageEncoding: "cdr", Metadata: map[string]string{keyOfferedQoS: profiles, keyTypeHash: "h"}}
		channel, err := decodeChannel(record, &foxglove.Schema{Name: "p/msg/T"})
		require.NoError(t, err)
		assert.Equal(t, expected, channel.QoS, profiles)
		assert.True(t, channel.ROS2)
		assert.Equal(t, wrapper.MessageType{Name: "p::msg::dds_::T_", Hash: "h"}, channel.Type)
	}
	assert.Equal(t, humbleProfile, formatOfferedQoS(humble))
}

func TestInvalidMetadataIsNamed(t *testing.T) {
	for key, metadata := range map[string]map[string]string{
		keyOfferedQoS: {keyOfferedQoS: "- depth: deep"},
		keyWire:       {keyWire: "other"},
		keyQoS:        {keyWire: "native", keyQoS: "{"},
	} {
		channel, err := decodeChannel(&foxglove.Channel{Topic: "/t", MessageEncoding: "cdr", Metadata: metadata}, nil)
		assert.ErrorContains(t, err, key)
		assert.Equal(t, wrapper.DefaultQoS(), channel.QoS)
	}
}

func FuzzChannelMetadata(f *testing.F) {
	f.Add(humbleProfile+jazzyProfile, "")
	f.Add(`{"depth":1000,"backlog":-1}`, "native")
	f.Add("- history: [1]\n  durability: {a: b}", "")
	f.Fuzz(func(t *testing.T, text, wire string) {
		metadata := map[string]string{keyWire: wire, keyOfferedQoS: text, keyQoS: text, keyQuotedTopic: text, keyPublisherIndex: text}
		channel, _ := decodeChannel(&foxglove.Channel{MessageEncoding: "cdr", Metadata: metadata}, nil)
		require.True(t, 1 <= channel.QoS.Depth && channel.QoS.Depth <= wrapper.MaxDepth && channel.QoS.Backlog >= 0, channel.QoS)
	})
}
