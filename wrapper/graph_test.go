package wrapper_test

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/ddsbustest"
	"github.com/ddsbus/ddsbus/wrapper"
)

type graphSample struct{ Value int32 }

func TestGraphDescribesAnEndpoint(t *testing.T) {
	node := ddsbustest.New(t).Node("camera")
	_, err := wrapper.NewPublisher[graphSample](node, "image", wrapper.WithDurability())
	require.NoError(t, err)

	graph, err := node.Graph(t.Context())
	require.NoError(t, err)
	require.Len(t, graph.Endpoints, 1)
	e := graph.Endpoints[0]
	assert.Equal(t, []wrapper.ParticipantInfo{e.Participant}, graph.Participants)
	assert.Equal(t, []any{true, os.Getpid()}, []any{e.Participant.Self, e.Participant.PID})
	assert.Equal(t, []any{wrapper.RolePublisher, wrapper.NativeWire, wrapper.TypedLayer, "camera", "image", "image", "graphSample"},
		[]any{e.Role, e.Wire, e.Layer, e.Node, e.Topic, e.DDSTopic, e.TypeName()})
	assert.Equal(t, wrapper.TransientLocal, e.QoS.Durability)
	assert.Contains(t, e.Type.Schema, "Value")
	assert.NotEmpty(t, e.Type.Layout)
}

func TestWatchGraphSeesAnEndpointComeAndGo(t *testing.T) {
	node := ddsbustest.NewNode(t)
	var sub *wrapper.Subscriber[graphSample]
	require.NoError(t, node.WatchGraph(t.Context(), func(g wrapper.Graph) bool {
		switch {
		case sub == nil:
			var err error
			sub, err = wrapper.NewSubscriber[graphSample](node, "t", nil)
			require.NoError(t, err)
		case len(g.Endpoints) == 1:
			sub.Stop()
		default:
			return sub.IsConnected()
		}
		return true
	}))
	assert.False(t, sub.IsConnected())
}

func TestWatchGraphEndsWithItsContextOrItsNode(t *testing.T) {
	node := ddsbustest.NewNode(t)
	ctx, cancel := context.WithCancel(t.Context())
	assert.ErrorIs(t, node.WatchGraph(ctx, func(wrapper.Graph) bool {
		cancel()
		return true
	}), wrapper.Canceled)
	assert.ErrorIs(t, node.WatchGraph(t.Context(), func(wrapper.Graph) bool { return node.Close() == nil }), wrapper.NotConnected)
	_, err := node.Graph(t.Context())
	assert.ErrorIs(t, err, wrapper.NotConnected)
}
