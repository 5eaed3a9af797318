package cli_test

import (
	"context"
	"encoding/binary"
	"encoding/xml"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/sourcecontextpb"
	"google.golang.org/protobuf/types/known/typepb"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/adapters/protobuf"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

var withProtobuf = wrapper.WithCodec(protobuf.Codec())

func TestEchoReadsEachPublishersCodec(t *testing.T) {
	b := newBench(t)
	echo := b.start("topic echo t --json")
	b.awaitObserver()
	n, reading := b.node("n"), Temperature{1, 20.5}
	enum := &typepb.Enum{
		Name: "Mode", Enumvalue: []*typepb.EnumValue{{Number: -2}},
		SourceContext: &sourcecontextpb.SourceContext{FileName: "a"}, Syntax: typepb.Syntax_SYNTAX_PROTO3,
	}
	for _, c := range []struct {
		codec    wrapper.Codec
		msg      any
		expected string
	}{
		{protobuf.Codec(), enum, `{"name":"Mode","enumvalue":[{"name":"","number":-2,"options":[]}],"options":[],` +
			`"source_context":{"file_name":"a"},"syntax":"SYNTAX_PROTO3","edition":""}`},
		{protobuf.Codec(), &durationpb.Duration{Seconds: 3}, `{"seconds":3,"nanos":0}`},
		{adapters.Gob(), reading, `{"Seq":1,"Celsius":20.5}`},
		{adapters.Binary(binary.BigEndian), &reading, `{"Seq":1,"Celsius":20.5}`},
		{adapters.JSONv2(), 7, `7`},
	} {
		// Each publisher has left by the time that echo looks it up.
		pub := must(wrapper.NewMultiPublisher(n, "once", wrapper.WithCodec(c.codec)))
		require.NoError(t, pub.WaitForSubscribers(t.Context(), "t", 1))
		require.NoError(t, pub.PubMsg("t", c.msg))
		pub.Stop()
		assert.Equal(t, c.expected, echo.Line())
	}
}

func TestCommandsWriteThePeersProtobuf(t *testing.T) {
	b := newBench(t)
	n := b.node("n")
	received := inbox[*sourcecontextpb.SourceContext](n, "t", withProtobuf)
	b.run("topic pub t --once", "file_name: a")
	assert.True(t, proto.Equal(&sourcecontextpb.SourceContext{FileName: "a"}, testenv.Receive(t, received)))
	assert.Contains(t, b.fail("topic pub t --once", "name: a"), `"name" is an unknown field`)

	must(wrapper.NewServer(n, "measure", func(_ context.Context, c *sourcecontextpb.SourceContext) (*durationpb.Duration, error) {
		return &durationpb.Duration{Seconds: int64(len(c.GetFileName()))}, nil
	}, withProtobuf))
	assert.Equal(t, "seconds: 3\nnanos: 0\n", b.run("service call measure --timeout 60", "file_name: abc"))

	inbox[Temperature](n, "x", wrapper.WithCodec(adapters.NewCodec("xml", xml.Marshal, xml.Unmarshal)))
	assert.Contains(t, b.fail("topic pub x --once", "Seq: 1"), `cannot write "cli_test.Temperature (xml)"`)
}

func TestListShowsEachTopicOfAMultiPublisher(t *testing.T) {
	b := newBench(t)
	legacy, native := must(wrapper.NewMultiPublisher(b.node("n"), "p", withProtobuf)), must(wrapper.NewMultiPublisher(b.node("n"), "p"))
	require.NoError(t, legacy.Advertise[*durationpb.Duration]("a"))
	require.NoError(t, legacy.PubMsgWithCodec("b", Temperature{}, adapters.JSON()))
	require.NoError(t, native.PubMsg("c", Temperature{}))
	require.NoError(t, must(wrapper.NewMultiSubscriber(b.node("n"), "s")).Subscribe[Command]("", nil))
	b.run("topic pub c --once -w 0", "Celsius: 1")
	assert.Equal(t, "a [google.protobuf.Duration (protobuf)]\nb [cli_test.Temperature (json)]\nc [Temperature]\n", b.run("topic list -t"))
}

func TestDoctorFindsWhatASubtreeMisses(t *testing.T) {
	b := newBench(t)
	a, z := b.node("a"), b.node("z")
	b.Start("legacy", "hall/").Expect("ready")
	must(wrapper.NewPublisher[Temperature](a, "hall/native"))
	must(wrapper.NewPublisher[Temperature](a, "hall/legacy", withMsgpack))

	require.NoError(t, must(wrapper.NewMultiSubscriber(z, "s")).Subscribe[Temperature]("room/", nil))
	must(wrapper.NewPublisher[Temperature](a, "room/native"))
	must(wrapper.NewPublisher[Temperature](a, "room/legacy", withMsgpack))
	must(wrapper.NewPublisher[Command](a, "room/other"))

	overlapping := must(wrapper.NewMultiSubscriber(z, "s", withProtobuf))
	require.NoError(t, overlapping.Subscribe[*durationpb.Duration]("yard/", nil))
	require.NoError(t, overlapping.Subscribe[Temperature]("yard/shed/", nil, withMsgpack))
	must(wrapper.NewPublisher[Temperature](a, "yard/shed/legacy", withMsgpack))

	assertMatches(t, b.findings(1, ""),
		`^fault wire mismatch: hall/native: .*on the native wire.*subscription to hall/\* misses this topic.*ddsbus bridge`,
		`^fault wire mismatch: room/legacy: .*on the legacy wire.*subscription to room/\* misses this topic`,
		`^warning type mismatch: room/other: .*has the type Command.*takes only Temperature from room/\*`,
	)
}
