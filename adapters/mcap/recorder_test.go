package mcap_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/adapters/mcap"
	"github.com/ddsbus/ddsbus/ddsbustest"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

type Counter struct{ Value int32 }

type Frame struct{ Pixels []byte }

// A recordFixture is a private bus with one node, and a recording of it.
type recordFixture struct {
	t        *testing.T
	node     *wrapper.Node
	log      *testenv.Log
	path     string
	recorder *mcap.Recorder
}

func newRecordFixture(t *testing.T, opts ...wrapper.NodeOption) *recordFixture {
	t.Parallel()
	var logger *slog.Logger
	f := &recordFixture{t: t, path: filepath.Join(t.TempDir(), "run.mcap")}
	f.log, logger = testenv.NewLog(t)
	f.node = ddsbustest.NewNode(t, append(opts, wrapper.WithLogger(logger))...)
	return f
}

func (f *recordFixture) startRecorder(topics []string, opts ...mcap.RecorderOption) {
	recorder, err := mcap.Record(f.t.Context(), f.node, f.path, topics, opts...)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { recorder.Close() })
	f.recorder = recorder
}

func (f *recordFixture) newPublisher[T any](topic string, opts ...wrapper.Option) *wrapper.Publisher[T] {
	publisher, err := wrapper.NewPublisher[T](f.node, topic, opts...)
	require.NoError(f.t, err)
	return publisher
}

func (f *recordFixture) publishCounters(publisher *wrapper.Publisher[Counter], values ...int32) {
	for _, value := range values {
		require.NoError(f.t, publisher.PubMsg(Counter{value}))
	}
}

// waitForMessages waits until the recorder has written or lost expectedCount messages.
func (f *recordFixture) waitForMessages(expectedCount int) {
	require.Eventually(f.t, func() bool {
		stats, count := f.recorder.Stats(), uint64(0)
		for _, counts := range []map[string]uint64{stats.MessageCounts, stats.LostCounts} {
			for _, ofTopic := range counts {
				count += ofTopic
			}
		}
		return count >= uint64(expectedCount)
	}, time.Minute, 10*time.Millisecond)
}

// finishRecording waits for the messages, closes the recorder, and returns what its file has.
func (f *recordFixture) finishRecording(expectedCount int) []mcap.Message {
	f.waitForMessages(expectedCount)
	require.NoError(f.t, f.recorder.Close())
	messages := readMessages(f.t, f.path)
	require.Len(f.t, messages, expectedCount)
	return messages
}

func readMessages(t *testing.T, path string) (messages []mcap.Message) {
	reader, err := mcap.Open(path)
	require.NoError(t, err)
	defer reader.Close()
	for m, err := range reader.Messages(mcap.Selection{}) {
		require.NoError(t, err)
		m.Data = bytes.Clone(m.Data)
		messages = append(messages, m)
	}
	return messages
}

// groupCounters returns the values of Counter messages by "topic wire".
func groupCounters(t *testing.T, messages []mcap.Message) map[string][]int32 {
	values := map[string][]int32{}
	for _, m := range messages {
		var counter Counter
		if m.Channel.Wire == wrapper.LegacyWire {
			require.NoError(t, adapters.Msgpack().Decode(m.Data, &counter))
		} else {
			counter.Value = int32(binary.LittleEndian.Uint32(m.Data[4:]))
		}
		key := fmt.Sprint(m.Channel.Topic, " ", m.Channel.Wire)
		values[key] = append(values[key], counter.Value)
	}
	return values
}

var onLegacyWire = wrapper.WithCodec(adapters.Msgpack())

func TestRecorderSelectsTopicsOnBothWires(t *testing.T) {
	f := newRecordFixture(t)
	f.publishCounters(f.newPublisher[Counter]("robot/map", wrapper.WithDurability(), wrapper.WithDepth(2)), 1, 2, 3)
	f.publishCounters(f.newPublisher[Counter]("robot/name", wrapper.WithDurability(), wrapper.WithPartition("left"), onLegacyWire), 4)
	f.startRecorder([]string{"robot/", "robot/map", "door"})
	for _, topic := range []string{"doorbell", "robots", "robot/arm/angle", "door"} {
		f.publishCounters(f.newPublisher[Counter](topic), 5, 6)
		f.publishCounters(f.newPublisher[Counter](topic, onLegacyWire), 7)
	}
	assert.Equal(t, map[string][]int32{
		"robot/map native": {2, 3}, "robot/name legacy": {4},
		"robot/arm/angle native": {5, 6}, "robot/arm/angle legacy": {7}, "door native": {5, 6}, "door legacy": {7},
	}, groupCounters(t, f.finishRecording(9)))
	assert.Empty(t, f.log.String())
}

func TestRecorderStoresBytesTimesQoSAndSchema(t *testing.T) {
	f := newRecordFixture(t)
	f.startRecorder([]string{""})
	publisher := f.newPublisher[Counter]("t", wrapper.WithDeadline(time.Hour), wrapper.WithPartition("left"), wrapper.WithKeepAll())
	start := time.Now()
	f.publishCounters(publisher, 7)
	m := f.finishRecording(1)[0]

	codec, err := cdr.For[Counter]()
	require.NoError(t, err)
	expectedData, err := codec.Append(nil, &Counter{7})
	require.NoError(t, err)
	assert.Equal(t, expectedData, m.Data)
	assert.WithinRange(t, m.SourceTime, start, time.Now())
	assert.WithinRange(t, m.ReceiveTime, start, time.Now())
	expectedQoS := publisher.GetQos()
	expectedQoS.Representation = wrapper.XCDR1
	assert.Equal(t, mcap.Channel{
		Topic: "t", Wire: wrapper.NativeWire, QoS: expectedQoS, MessageEncoding: "cdr",
		Type:   wrapper.MessageType{Name: "Counter", Layout: codec.Info().Layout, Schema: codec.Info().Schema},
		Schema: mcap.Schema{Name: "Counter", Encoding: "omgidl", Data: "\n@final struct Counter {\n  int32 Value;\n};\n"},
	}, *m.Channel)
}

func TestRecorderStoresABridgedMessageOnce(t *testing.T) {
	f := newRecordFixture(t)
	bridge, err := adapters.BridgeTopic[Counter](f.node, "t", adapters.Msgpack())
	require.NoError(t, err)
	defer bridge.Stop()
	f.startRecorder([]string{""})
	received := make(chan Counter, 4)
	for _, opts := range [][]wrapper.Option{nil, {onLegacyWire}} {
		_, err := wrapper.NewSubscriber(f.node, "t", func(c Counter) { received <- c }, opts...)
		require.NoError(t, err)
	}
	f.publishCounters(f.newPublisher[Counter]("t"), 1)
	f.publishCounters(f.newPublisher[Counter]("t", onLegacyWire), 2)
	for range cap(received) {
		testenv.Receive(t, received)
	}
	assert.Equal(t, map[string][]int32{"t native": {1}, "t legacy": {2}}, groupCounters(t, f.finishRecording(2)))
}

func TestRecorderGetsEachMessageOnceFromPublishersOfAnyQoS(t *testing.T) {
	offers := [][]wrapper.Option{
		{wrapper.WithReliability(false)}, nil, {wrapper.WithDurability()},
		{wrapper.WithExclusiveOwnership(2)}, {wrapper.WithExclusiveOwnership(1)},
	}
	const countPerPublisher = 100
	for _, order := range []string{"weakest first", "strongest first"} {
		t.Run(order, func(t *testing.T) {
			f := newRecordFixture(t)
			f.startRecorder([]string{"t"})
			indexes := []int{0, 1, 2, 3, 4}
			if order == "strongest first" {
				slices.Reverse(indexes)
			}
			// Each publisher starts as soon as it can, and so while the recorder may be adding a subscriber.
			publishers, expected := map[int]*wrapper.Publisher[Counter]{}, map[int32][]int32{}
			for step := range countPerPublisher {
				if step%20 == 0 {
					index := indexes[step/20]
					publishers[index] = f.newPublisher[Counter]("t", offers[index]...)
				}
				for index, publisher := range publishers {
					value := int32(index*countPerPublisher + step)
					f.publishCounters(publisher, value)
					expected[int32(index)] = append(expected[int32(index)], value)
				}
				time.Sleep(time.Millisecond)
			}
			actual := map[int32][]int32{}
			for _, value := range groupCounters(t, f.finishRecording(100+80+60+40+20))["t native"] {
				actual[value/countPerPublisher] = append(actual[value/countPerPublisher], value)
			}
			assert.Equal(t, expected, actual)
		})
	}
}

func TestRecorderSeparatesDurablePublishers(t *testing.T) {
	f := newRecordFixture(t)
	for value := range int32(3) {
		f.publishCounters(f.newPublisher[Counter]("t", wrapper.WithDurability(), wrapper.WithDepth(1)), value)
	}
	f.newPublisher[Counter]("t", wrapper.WithReliability(false))
	f.startRecorder([]string{"t"})
	var indexes []int
	for _, m := range f.finishRecording(3) {
		indexes = append(indexes, m.Channel.PublisherIndex)
	}
	assert.ElementsMatch(t, []int{0, 1, 2}, indexes)
}

func TestRecorderTakesTwoLayoutsOfOneType(t *testing.T) {
	f := newRecordFixture(t)
	f.startRecorder([]string{"t"})
	f.publishCounters(f.newPublisher[Counter]("t"), 1)
	require.NoError(t, f.newPublisher[Frame]("t", wrapper.WithTypeName("Counter")).PubMsg(Frame{}))
	messages := f.finishRecording(2)
	assert.NotEqual(t, messages[0].Channel.Schema, messages[1].Channel.Schema)
	assert.Empty(t, f.recorder.Stats().LostCounts)
}

func TestRecorderKeepsTheOrderOfSmallAndLargeMessages(t *testing.T) {
	f := newRecordFixture(t)
	f.startRecorder([]string{"t"})
	publisher := f.newPublisher[[]byte]("t", wrapper.WithCodec(adapters.Raw()))
	sizes := []int{0, 2 << 20, 1, 400_000, 400_001, 400_002, 600_000, 2}
	for i, size := range sizes {
		require.NoError(t, publisher.PubMsg(bytes.Repeat([]byte{byte(i)}, size)))
	}
	for i, m := range f.finishRecording(len(sizes)) {
		assert.True(t, bytes.Equal(bytes.Repeat([]byte{byte(i)}, sizes[i]), m.Data), "message %d", i)
	}
}

func TestRecorderFollowsMoreTopicsThanItKeepsIdle(t *testing.T) {
	f := newRecordFixture(t)
	f.startRecorder([]string{""})
	const topicCount = 300
	var publishers []*wrapper.Publisher[Counter]
	for i := range topicCount {
		publishers = append(publishers, f.newPublisher[Counter](fmt.Sprint("t", i)))
		f.publishCounters(publishers[i], 1)
		publishers[i].Stop()
	}
	require.Eventually(t, func() bool {
		graph, err := f.node.Graph(t.Context())
		return err == nil && len(graph.Endpoints) == 256+1
	}, time.Minute, 50*time.Millisecond)
	f.publishCounters(f.newPublisher[Counter]("t0"), 2)
	assert.Equal(t, []int32{1, 2}, groupCounters(t, f.finishRecording(topicCount+1))["t0 native"])
}

// The output is a pipe that nobody reads until the publisher has finished.
func TestRecorderCountsWhatABlockedDiskLoses(t *testing.T) {
	f := newRecordFixture(t)
	require.NoError(t, syscall.Mkfifo(f.path, 0o600))
	pipe, err := os.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	require.NoError(t, err)
	defer pipe.Close()
	f.startRecorder([]string{""}, mcap.WithOverwrite(), mcap.WithBufferSize(8<<20))
	defer pipe.Close() // after a failure, this lets the recorder end
	const frameCount = 100
	frames, counters := f.newPublisher[Frame]("frames"), f.newPublisher[Counter]("counters")
	for range frameCount {
		require.NoError(t, frames.PubMsg(Frame{make([]byte, 1<<20)}))
	}
	require.Eventually(t, func() bool { return f.recorder.Stats().LostCounts["frames"] >= frameCount-8 }, time.Minute, 10*time.Millisecond)
	f.publishCounters(counters, 1)

	content := make(chan []byte)
	go func() {
		data, _ := io.ReadAll(pipe)
		content <- data
	}()
	f.log.Expect("the recorder is losing messages")
	f.waitForMessages(frameCount + 1)
	require.NoError(t, f.recorder.Close())
	copyPath := f.path + ".copy"
	require.NoError(t, os.WriteFile(copyPath, testenv.Receive(t, content), 0o600))
	reader, err := mcap.Open(copyPath)
	require.NoError(t, err)
	defer reader.Close()
	summary, err := reader.Scan()
	require.NoError(t, err)
	require.Len(t, summary.Losses, 1)
	assert.Equal(t, map[string]uint64{summary.Losses[0].Topic: summary.Losses[0].Count}, f.recorder.Stats().LostCounts)
	assert.EqualValues(t, frameCount+1, summary.MessageCount+summary.Losses[0].Count)
	assert.EqualValues(t, 1, f.recorder.Stats().MessageCounts["counters"], "small messages have room of their own")
}

// schemalessEncoding advertises a type as another DDS implementation does, by its name alone.
type schemalessEncoding struct {
	*cdr.Codec[Counter]
	name string
}

func (e schemalessEncoding) Info() cdr.TypeInfo { return cdr.TypeInfo{Name: e.name} }

func TestRecorderFindsDefinitionsOnDisk(t *testing.T) {
	f := newRecordFixture(t, wrapper.WithRos2())
	directory := filepath.Join(t.TempDir(), "test_msgs", "msg")
	require.NoError(t, os.MkdirAll(directory, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(directory, "Known.msg"), []byte("int32 value # a comment\n"), 0o600))
	codec, err := cdr.For[Counter]()
	require.NoError(t, err)
	for _, name := range []string{"Known", "Unknown"} {
		encoding := wrapper.WithEncoding[Counter](schemalessEncoding{codec, "test_msgs::msg::dds_::" + name + "_"})
		f.publishCounters(f.newPublisher[Counter](strings.ToLower(name), encoding, wrapper.WithDurability()), 1, 2)
	}
	f.startRecorder([]string{"known", "/unknown"}, mcap.WithIncludeDirectories(filepath.Join(directory, "../..")))
	messages := f.finishRecording(4)
	assert.Equal(t, map[string][]int32{"/known native": {1, 2}, "/unknown native": {1, 2}}, groupCounters(t, messages))
	expectedSchemas := map[string]mcap.Schema{
		"/known": {Name: "test_msgs/msg/Known", Encoding: "ros2msg", Data: "int32 value\n"}, "/unknown": {Name: "test_msgs/msg/Unknown"},
	}
	for _, m := range messages {
		assert.True(t, m.Channel.ROS2)
		assert.Equal(t, expectedSchemas[m.Channel.Topic], m.Channel.Schema)
	}
	f.log.Expect("recording a type without its definition")
}

func TestRecordLeavesNoFileIfItCannotStart(t *testing.T) {
	f := newRecordFixture(t)
	for _, opt := range []mcap.RecorderOption{mcap.WithWire("other"), mcap.WithBufferSize(1)} {
		_, err := mcap.Record(t.Context(), f.node, f.path, []string{"t"}, opt)
		assert.ErrorIs(t, err, wrapper.InvalidArgument)
		assert.NoFileExists(t, f.path)
	}
}

// The messages of a batch arrive at one instant, and are handled in several runs that each read the wall clock.
func TestRecorderKeepsTheOrderOfABurst(t *testing.T) {
	f := newRecordFixture(t)
	f.startRecorder([]string{""})
	const messageCount = 40_000
	var publishers []*wrapper.Publisher[Counter]
	for _, topic := range []string{"even", "odd"} {
		publishers = append(publishers, f.newPublisher[Counter](topic, onLegacyWire, wrapper.WithKeepAll(), wrapper.WithGroup("burst")))
	}
	for value := range int32(messageCount) {
		f.publishCounters(publishers[value%2], value)
	}
	for index, m := range f.finishRecording(messageCount) {
		var counter Counter
		require.NoError(t, adapters.Msgpack().Decode(m.Data, &counter))
		require.EqualValues(t, index, counter.Value)
	}
}

func TestRecorderTakesAWholeDurableHistory(t *testing.T) {
	f := newRecordFixture(t)
	const historySize = wrapper.MaxDepth
	joints := f.newPublisher[jointState]("keyed", wrapper.WithDurability(), wrapper.WithDepth(1))
	native := f.newPublisher[Counter]("native", wrapper.WithDurability(), wrapper.WithDepth(historySize))
	legacy := f.newPublisher[Counter]("legacy", wrapper.WithDurability(), wrapper.WithDepth(historySize), onLegacyWire)
	for value := range int32(historySize) {
		require.NoError(t, joints.PubMsg(jointState{Name: fmt.Sprint(value)}))
		f.publishCounters(native, value)
		f.publishCounters(legacy, value)
	}
	f.startRecorder([]string{""})
	time.Sleep(2 * time.Second)
	t.Log(f.recorder.Stats())
	require.NoError(t, f.recorder.Close())
	f.finishRecording(3 * historySize)
}

// gob skips the fields that a type lacks, so a subscriber's type would hide their differences.
func TestRecorderInfersNoGobTypeForAnUntypedPublisher(t *testing.T) {
	f := newRecordFixture(t)
	codecs := map[string]wrapper.Codec{"gob": adapters.Gob(), "json": adapters.JSON()}
	for topic, codec := range codecs {
		_, err := wrapper.NewSubscriber(f.node, topic, func(Counter) {}, wrapper.WithCodec(codec))
		require.NoError(t, err)
	}
	f.startRecorder([]string{""})
	for topic, codec := range codecs {
		data, err := codec.Append(nil, &Counter{1})
		require.NoError(t, err)
		publisher := f.newPublisher[[]byte](topic, wrapper.WithCodec(adapters.Raw()), wrapper.WithAdvertisedType(wrapper.MessageType{}))
		require.NoError(t, publisher.PubMsg(data))
	}
	encodings := map[string]string{}
	for _, m := range f.finishRecording(len(codecs)) {
		encodings[m.Channel.Topic] = m.Channel.MessageEncoding
	}
	assert.Equal(t, map[string]string{"gob": "raw", "json": "json"}, encodings)
}
