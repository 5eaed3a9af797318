package mcap_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	foxglove "github.com/foxglove/mcap/go/mcap"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/adapters/mcap"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/rcl"
)

type jointState struct {
	Name     string `cdr:"key"`
	Revision int32
	Angle    float64
}

var playStart = time.Unix(1_700_000_000, 0)

// A playFixture builds a recording, and plays it on a private bus.
type playFixture struct {
	t      *testing.T
	node   *wrapper.Node
	path   string
	writer *mcap.Writer
}

func newPlayFixture(t *testing.T) *playFixture {
	t.Parallel()
	f := &playFixture{t: t, path: filepath.Join(t.TempDir(), "run.mcap")}
	var err error
	f.node, err = wrapper.NewNode("test", f.getNodeOptions()...)
	require.NoError(t, err)
	t.Cleanup(func() { f.node.Close() })
	f.writer, err = mcap.Create(f.path, mcap.WithCompression(mcap.Zstd))
	require.NoError(t, err)
	return f
}

func (f *playFixture) getNodeOptions() []wrapper.NodeOption {
	return []wrapper.NodeOption{wrapper.WithPrivateBus(f.t.Name()), wrapper.WithLogger(slog.New(slog.DiscardHandler))}
}

// findChannel describes the only publisher of topic, as a recorder would.
func (f *playFixture) findChannel(topic string) (c *mcap.Channel) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), time.Minute)
	defer cancel()
	require.NoError(f.t, f.node.WatchGraph(ctx, func(g wrapper.Graph) bool {
		for _, e := range g.Endpoints {
			if e.Role == wrapper.RolePublisher && e.Topic == topic {
				c = &mcap.Channel{Topic: topic, Wire: e.Wire, ROS2: e.ROS2, Type: e.Type, QoS: e.QoS}
			}
		}
		return c == nil
	}))
	return c
}

// describe returns the channel of a publisher of T with those options.
func (f *playFixture) describe[T any](topic string, opts ...wrapper.Option) *mcap.Channel {
	f.t.Helper()
	publisher, err := wrapper.NewPublisher[T](f.node, topic, opts...)
	require.NoError(f.t, err)
	defer publisher.Stop()
	return f.findChannel(topic)
}

func (f *playFixture) write(c *mcap.Channel, offset time.Duration, data []byte) {
	f.t.Helper()
	require.NoError(f.t, f.writer.Write(mcap.Message{Channel: c, ReceiveTime: playStart.Add(offset), Data: data}))
}

func (f *playFixture) writeCDR[T any](c *mcap.Channel, offset time.Duration, msg T) {
	f.t.Helper()
	codec, err := cdr.For[T]()
	require.NoError(f.t, err)
	version := cdr.Version1
	if c.QoS.Representation == wrapper.XCDR2 {
		version = cdr.Version2
	}
	appendSample, err := codec.Appender(version)
	require.NoError(f.t, err)
	sample, err := appendSample(nil, &msg)
	require.NoError(f.t, err)
	f.write(c, offset, sample)
}

// writeText writes a message of the legacy API.
func (f *playFixture) writeText(topic string, offset time.Duration, text string) {
	f.t.Helper()
	f.write(&mcap.Channel{Topic: topic, Wire: wrapper.LegacyWire}, offset, []byte(text))
}

func (f *playFixture) tryNewPlayer(opts ...mcap.PlayerOption) (*mcap.Player, error) {
	f.t.Helper()
	require.NoError(f.t, f.writer.Close())
	reader, err := mcap.Open(f.path)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { reader.Close() })
	return mcap.NewPlayer(f.t.Context(), reader, append(opts, mcap.WithNodeOptions(f.getNodeOptions()...))...)
}

func (f *playFixture) newPlayer(opts ...mcap.PlayerOption) *mcap.Player {
	f.t.Helper()
	player, err := f.tryNewPlayer(opts...)
	require.NoError(f.t, err)
	f.t.Cleanup(func() { player.Close() })
	return player
}

func (f *playFixture) play(opts ...mcap.PlayerOption) *mcap.Player {
	f.t.Helper()
	player := f.newPlayer(opts...)
	require.NoError(f.t, player.Play(f.t.Context()))
	return player
}

type playedMessage[T any] struct {
	value T
	wrapper.MessageInfo
}

type playedMessages[T any] struct {
	t        *testing.T
	messages chan playedMessage[T]
}

func (f *playFixture) subscribe[T any](topic string, opts ...wrapper.Option) playedMessages[T] {
	f.t.Helper()
	played := playedMessages[T]{f.t, make(chan playedMessage[T], 1<<15)}
	subscriber, err := wrapper.NewMultiSubscriber(f.node, topic, opts...)
	require.NoError(f.t, err)
	require.NoError(f.t, subscriber.Subscribe(topic, func(value T, info wrapper.MessageInfo) { played.messages <- playedMessage[T]{value, info} }))
	return played
}

func (f *playFixture) subscribeText(topic string) playedMessages[string] {
	return f.subscribe[string](topic, wrapper.WithCodec(adapters.Raw()))
}

func (p playedMessages[T]) receive() playedMessage[T] {
	p.t.Helper()
	return testenv.Receive(p.t, p.messages)
}

func (p playedMessages[T]) expect(values ...T) {
	p.t.Helper()
	for _, expected := range values {
		require.Equal(p.t, expected, p.receive().value)
	}
}

func TestPlayerPublishesAsTheRecordedPublisherDid(t *testing.T) {
	for name, opts := range map[string][]wrapper.Option{
		"XCDR1":       nil,
		"XCDR2":       {wrapper.WithRepresentation(wrapper.XCDR2)},
		"ROS 2":       {wrapper.WithRos2Compat(true)},
		"best-effort": {wrapper.WithReliability(false), wrapper.WithBacklog(1 << 20)},
		"policies":    {wrapper.WithPartition("lab"), wrapper.WithExclusiveOwnership(7), wrapper.WithKeepAll(), wrapper.WithDeadline(time.Hour)},
	} {
		t.Run(name, func(t *testing.T) {
			f := newPlayFixture(t)
			recorded := f.describe[jointState]("/joints", opts...)
			states := []jointState{{"elbow", 1, 0.5}, {"wrist", 2, -1}}
			for _, state := range states {
				f.writeCDR(recorded, 0, state)
			}
			typed := f.subscribe[jointState]("/joints", opts...)
			dynamicType, err := dynamic.ParseSchema(recorded.Type.Schema)
			require.NoError(t, err)
			untyped := f.subscribe[dynamic.Message]("/joints", append(opts, wrapper.WithEncoding[dynamic.Message](dynamicType))...)

			assert.EqualValues(t, 2, f.play().PublishedCount())
			typed.expect(states...)
			assert.JSONEq(t, `{"Name": "elbow", "Revision": 1, "Angle": 0.5}`, untyped.receive().value.String())
			assert.Equal(t, recorded, f.findChannel("/joints"))
		})
	}
}

func TestPlayerAdvertisesTheRecordedCodec(t *testing.T) {
	f := newPlayFixture(t)
	withMsgpack, state := wrapper.WithCodec(adapters.Msgpack()), jointState{"elbow", 1, 0.5}
	recorded := f.describe[jointState]("joints", withMsgpack, wrapper.WithDurability())
	require.NotEmpty(t, recorded.Type.GoType)
	payload, err := wrapper.Encode(adapters.Msgpack(), state)
	require.NoError(t, err)
	f.write(recorded, 0, []byte(payload))
	f.play()
	assert.Equal(t, recorded, f.findChannel("joints"))
	f.subscribe[jointState]("joints", withMsgpack, wrapper.WithDurability()).expect(state)
}

func TestPlayerLeavesSamplesUnchanged(t *testing.T) {
	f := newPlayFixture(t)
	recorded := f.describe[struct{ Value uint32 }]("t", wrapper.WithTypeName("Number"))
	bigEndianWithPadding := []byte{0, 0, 0, 0, 0, 0, 0, 42, 9, 9, 9, 9}
	large := append([]byte{0, 1, 0, 0}, bytes.Repeat([]byte{1, 2, 3, 4}, 1<<19)...)
	for _, sample := range [][]byte{bigEndianWithPadding, large, {0, 1}, large, bigEndianWithPadding} {
		f.write(recorded, 0, sample)
	}
	encoding, err := dynamic.NewRawEncoding(recorded.Type, wrapper.XCDR1)
	require.NoError(t, err)
	played := f.subscribe[[]byte]("t", wrapper.WithEncoding[[]byte](encoding))
	assert.ErrorContains(t, f.newPlayer().Play(t.Context()), `skipped an invalid message of topic "t"`)
	played.expect(bigEndianWithPadding, large, large, bigEndianWithPadding)
}

func TestPlayerKeepsTheOrderAcrossLegacyTopics(t *testing.T) {
	f := newPlayFixture(t)
	const count = 20_000 // more than the player reads ahead
	for i := range count {
		f.writeText(fmt.Sprint("robot/", i%7), time.Duration(i), fmt.Sprint(i))
	}
	played := f.subscribeText("robot/")
	f.play()
	for i := range count {
		if m := played.receive(); m.value != fmt.Sprint(i) || m.Topic != fmt.Sprint("robot/", i%7) {
			require.Fail(t, "out of order", "message %d is %q on %s", i, m.value, m.Topic)
		}
	}
}

func TestPlayerKeepsTheTimingAtItsRate(t *testing.T) {
	f := newPlayFixture(t)
	offsets := []time.Duration{0, time.Minute, 3 * time.Minute, 10 * time.Minute}
	for _, offset := range offsets {
		f.writeText("t", offset, "")
	}
	played, player := f.subscribeText("t"), f.newPlayer(mcap.WithRate(600))
	start := time.Now()
	require.NoError(t, player.Play(t.Context()))
	for _, offset := range offsets {
		delay := played.receive().SourceTime.Sub(start)
		assert.GreaterOrEqual(t, delay, offset/600)
		assert.Less(t, delay, offset/600+30*time.Second)
	}
}

func TestPlayerStartsWithWhatWasLatched(t *testing.T) {
	f := newPlayFixture(t)
	latchedOptions := []wrapper.Option{wrapper.WithDurability(), wrapper.WithDepth(2)}
	joints := f.describe[jointState]("joints", latchedOptions...)
	secondPublisher := *joints
	secondPublisher.PublisherIndex = 1
	expiring := f.describe[string]("t/expiring", wrapper.WithCodec(adapters.Raw()), wrapper.WithDurability(), wrapper.WithLifespan(time.Minute))
	f.writeText("t/volatile", 0, "too early")
	f.write(expiring, 0, []byte("expired"))
	for i, name := range []string{"wrist", "elbow", "elbow", "elbow"} {
		f.writeCDR(joints, time.Duration(i), jointState{Name: name, Revision: int32(i)})
	}
	f.writeCDR(&secondPublisher, time.Second, jointState{Name: "knee"})
	f.write(expiring, time.Hour-time.Second, []byte("latched"))
	f.writeText("t/volatile", time.Hour, "at the start")
	expected := []jointState{{Name: "wrist"}, {Name: "elbow", Revision: 2}, {Name: "elbow", Revision: 3}, {Name: "knee"}}

	texts := f.subscribeText("t/")
	assert.EqualValues(t, 6, f.play(mcap.WithStartOffset(time.Hour)).PublishedCount())
	texts.expect("latched", "at the start")
	lateJoiner := f.subscribe[jointState]("joints", wrapper.WithDurability())
	var history []jointState
	for range expected {
		history = append(history, lateJoiner.receive().value)
	}
	assert.ElementsMatch(t, expected, history)
}

func TestPlayerLoopsUntilItsContextEnds(t *testing.T) {
	f := newPlayFixture(t)
	f.writeText("t", 0, "a")
	f.writeText("t", 0, "b")
	played, player := f.subscribeText("t"), f.newPlayer(mcap.WithLoop())
	ctx, cancel := context.WithCancel(t.Context())
	result, start := make(chan error), time.Now()
	go func() { result <- player.Play(ctx) }()
	played.expect("a", "b", "a", "b", "a", "b")
	cancel()
	assert.ErrorIs(t, testenv.Receive(t, result), context.Canceled)
	assert.LessOrEqual(t, player.PublishedCount(), 2+2*uint64(time.Since(start)/(100*time.Millisecond)), "a short recording is no flood")
}

func TestPlayerSelectsAndRenames(t *testing.T) {
	f := newPlayFixture(t)
	for _, topic := range []string{"arm/left", "armor", "arm/right", "base/cmd", "base/odom", "log"} {
		f.writeText(topic, 0, topic)
	}
	played := f.subscribeText("")
	player := f.play(mcap.WithPlayedTopics("arm/", "base/odom", "log"),
		mcap.WithRename("arm/right", "gripper"), mcap.WithRename("arm/", "old/arm/"), mcap.WithRename("base/", ""))
	assert.EqualValues(t, 4, player.PublishedCount())
	for _, expected := range [][2]string{{"arm/left", "old/arm/left"}, {"arm/right", "gripper"}, {"base/odom", "odom"}, {"log", "log"}} {
		m := played.receive()
		assert.Equal(t, expected, [2]string{m.value, m.Topic})
	}
}

func TestPlayerRefusesBadOptions(t *testing.T) {
	f := newPlayFixture(t)
	f.writeCDR(f.describe[jointState]("arm/joints"), 0, jointState{})
	f.writeText("log", time.Second, "")
	for expected, opts := range map[string][]mcap.PlayerOption{
		"the rate 0 is outside":                                 {mcap.WithRate(0)},
		"the rate NaN is outside":                               {mcap.WithRate(math.NaN())},
		"the start 2s is outside the recording, which lasts 1s": {mcap.WithStartOffset(2 * time.Second)},
		"the start -1ns is outside":                             {mcap.WithStartOffset(-1)},
		`no topic "arm/joint"; did you mean "arm/joints"?`:      {mcap.WithPlayedTopics("log", "arm/joint")},
		`no topic "arm"; did you mean "arm/"?`:                  {mcap.WithPlayedTopics("arm")},
		`cannot rename "cmd": the recording has no topic "cmd"`: {mcap.WithRename("cmd", "old")},
		`cannot rename "arm/" to "leg": either both or neither`: {mcap.WithRename("arm/", "leg")},
		`"log" is renamed twice`:                                {mcap.WithRename("log", "a"), mcap.WithRename("log", "b")},
		"a native name cannot contain '-'":                      {mcap.WithRename("arm/", "old-arm/")},
	} {
		_, err := f.tryNewPlayer(opts...)
		assert.ErrorIs(t, err, wrapper.InvalidArgument, expected)
		assert.ErrorContains(t, err, expected)
	}
	err := f.newPlayer(mcap.WithPlayedTopics("arm/"), mcap.WithStartOffset(time.Second)).Play(t.Context())
	assert.ErrorContains(t, err, "no message to play on the selected topics from 1s on")
}

func TestPlayerPlaysMessagesBeforeTheStartInTheStatistics(t *testing.T) {
	f := newPlayFixture(t)
	var file bytes.Buffer
	w, err := foxglove.NewWriter(&file, &foxglove.WriterOptions{Chunked: true})
	require.NoError(t, err)
	require.NoError(t, w.WriteHeader(&foxglove.Header{}))
	require.NoError(t, w.WriteChannel(&foxglove.Channel{ID: 1, Topic: "t", MessageEncoding: "json"}))
	for i := range uint64(2) {
		require.NoError(t, w.WriteMessage(&foxglove.Message{ChannelID: 1, LogTime: 1000 * i, Data: fmt.Append(nil, i)}))
	}
	w.Statistics.MessageStartTime = 1000
	require.NoError(t, errors.Join(w.Close(), f.writer.Close(), os.WriteFile(f.path, file.Bytes(), 0o644)))
	played := f.subscribeText("t")
	f.play()
	played.expect("0", "1")
}

func TestPlayerRefusesAnEmptyRecording(t *testing.T) {
	_, err := newPlayFixture(t).tryNewPlayer()
	assert.ErrorContains(t, err, "no message to play")
}

func TestPlayerGeneratesTheClock(t *testing.T) {
	f := newPlayFixture(t)
	for _, offset := range []time.Duration{0, 5 * time.Second, 6*time.Second + 1} {
		f.writeText("t", offset, "")
	}
	clocks := []playedMessages[rcl.Clock]{f.subscribe[rcl.Clock]("/clock", wrapper.WithRos2Compat(true)), f.subscribe[rcl.Clock]("/clock")}
	f.play(mcap.WithClock(), mcap.WithRate(10), mcap.WithStartOffset(5*time.Second))
	for _, ticks := range clocks {
		for offset := 5 * time.Second; offset <= 6*time.Second; offset += 100 * time.Millisecond {
			ticks.expect(rcl.Clock{Clock: rosmsgs.TimeOf(playStart.Add(offset))})
		}
		ticks.expect(rcl.Clock{Clock: rosmsgs.TimeOf(playStart.Add(6*time.Second + 1))})
	}
}

func TestPlayerPrefersTheRecordedClock(t *testing.T) {
	f := newPlayFixture(t)
	clock := f.describe[rcl.Clock]("/clock", wrapper.WithRos2Compat(true))
	simulated := []rcl.Clock{{Clock: rosmsgs.Time{Sec: 7}}, {Clock: rosmsgs.Time{Sec: 8}}}
	f.writeText("t", 0, "")
	for i, tick := range simulated {
		f.writeCDR(clock, time.Duration(i+1)*50*time.Millisecond, tick)
	}
	ticks := f.subscribe[rcl.Clock]("/clock", wrapper.WithRos2Compat(true))
	f.play(mcap.WithClock(), mcap.WithPlayedTopics("t"))
	ticks.expect(simulated...)
}

func TestPlayerContinuesAfterDamage(t *testing.T) {
	for name, test := range map[string]struct {
		damage   func(file []byte, chunkEnds []int) []byte
		expected []string
	}{
		"truncated": {func(file []byte, chunkEnds []int) []byte { return file[:chunkEnds[1]+20] }, []string{"first", "second"}},
		"corrupt chunk": {func(file []byte, chunkEnds []int) []byte {
			file[chunkEnds[0]+bytes.Index(file[chunkEnds[0]:], []byte("second"))] ^= 0xff // too short to be compressed
			return file
		}, []string{"first", "third"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newPlayFixture(t)
			var chunkEnds []int
			for i, text := range []string{"first", "second", "third"} {
				f.writeText("t", time.Duration(i), text)
				require.NoError(t, f.writer.Flush())
				info, err := os.Stat(f.path)
				require.NoError(t, err)
				chunkEnds = append(chunkEnds, int(info.Size()))
			}
			require.NoError(t, f.writer.Close())
			file, err := os.ReadFile(f.path)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(f.path, test.damage(file, chunkEnds), 0o644))

			played, player := f.subscribeText("t"), f.newPlayer()
			damage, ok := errors.AsType[*mcap.DamageError](player.Play(t.Context()))
			require.True(t, ok)
			assert.Equal(t, f.path, damage.Path)
			assert.EqualValues(t, 2, player.PublishedCount())
			played.expect(test.expected...)
		})
	}
}
