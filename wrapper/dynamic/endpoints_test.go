package dynamic_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/internal/gengo/golden"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

func newNode(t *testing.T) *wrapper.Node {
	node, err := wrapper.NewNode("test")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, node.Close()) })
	return node
}

func receive[T any](t *testing.T, messages <-chan T) (msg T) {
	t.Helper()
	select {
	case msg = <-messages:
	case <-time.After(time.Minute):
		require.FailNow(t, "no message came")
	}
	return msg
}

func TestTalksToGeneratedTypes(t *testing.T) {
	node, typ := newNode(t), typeOf[golden.Settings](t)
	generated, loaded := make(chan golden.Settings, 2), make(chan dynamic.Message, 2)
	_, err := wrapper.NewSubscriber(node, "to_generated", func(msg golden.Settings) { generated <- msg })
	require.NoError(t, err)
	_, err = dynamic.NewSubscriber(node, "to_dynamic", typ, func(msg dynamic.Message) { loaded <- msg })
	require.NoError(t, err)

	dynamicPub, err := dynamic.NewPublisher(node, "to_generated", typ)
	require.NoError(t, err)
	msg, err := typ.FromYAML([]byte("{id: 3, gain: 0.5}"))
	require.NoError(t, err)
	require.NoError(t, dynamicPub.PubMsg(msg))
	received := receive(t, generated)
	assert.Equal(t, golden.Settings{ID: 3, Mode: "auto", Gain: new(0.5)}, received)
	assert.ErrorIs(t, dynamicPub.PubMsg(find(t, status).New()), dynamic.ErrWrongType)

	generatedPub, err := wrapper.NewPublisher[golden.Settings](node, "to_dynamic")
	require.NoError(t, err)
	require.NoError(t, generatedPub.PubMsg(received))
	assert.Equal(t, msg.String(), receive(t, loaded).String())
}

func TestServeAndCall(t *testing.T) {
	node := newNode(t)
	add, err := dynamic.FindService("robot_msgs/srv/Add", "testdata")
	require.NoError(t, err)
	_, err = dynamic.NewServer(node, "add", add, func(_ context.Context, req dynamic.Message) (dynamic.Message, error) {
		a, _ := dynamic.Get[int64](req, "a")
		b, _ := dynamic.Get[int64](req, "b")
		return add.Response.FromMap(map[string]any{"sum": a + b})
	})
	require.NoError(t, err)
	client, err := dynamic.NewClient(node, "add", add)
	require.NoError(t, err)
	reply, err := client.Request(t.Context(), fromYAML(t, "robot_msgs/srv/Add_Request", "{a: 2, b: 40}"))
	require.NoError(t, err)
	assert.Equal(t, `{"sum":42}`, reply.String())
}

func TestReadsTheLegacyWire(t *testing.T) {
	node, loaded := newNode(t), make(chan dynamic.Message, 1)
	_, err := wrapper.NewSubscriber(node, "point", func(msg dynamic.Message) { loaded <- msg },
		wrapper.WithCodec(typeOf[golden.Point](t).Msgpack()))
	require.NoError(t, err)
	pub, err := wrapper.NewPublisher[golden.Point](node, "point", wrapper.WithCodec(adapters.Msgpack()))
	require.NoError(t, err)
	require.NoError(t, pub.PubMsg(golden.Point{X: 1, Tag: 2}))
	assert.Equal(t, `{"x":1,"y":0,"weight":0,"tag":2}`, receive(t, loaded).String())
}

func TestNewPublisherContextBoundsOnlyTheCall(t *testing.T) {
	node, typ := newNode(t), typeOf[golden.Settings](t)
	ctx, cancel := context.WithCancel(t.Context())
	pub, err := dynamic.NewPublisherContext(ctx, node, "settings", typ)
	cancel()
	require.NoError(t, err)
	assert.NoError(t, pub.PubMsg(typ.New()))

	_, err = dynamic.NewPublisherContext(ctx, node, "settings", typ)
	assert.ErrorIs(t, err, wrapper.Canceled)
}
