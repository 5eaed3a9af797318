package golden

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/tests/gentest"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestMain(m *testing.M) { testenv.Main(m, nil) }

func newNode(t *testing.T) *wrapper.Node {
	node, err := wrapper.NewNode("golden")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, node.Close()) })
	return node
}

func travels[T any](t *testing.T, node *wrapper.Node, topic string) {
	sent := any(gentest.Of[T](t).Random(3)).(*T)
	received := make(chan T, 1)
	_, err := wrapper.NewSubscriber(node, topic, func(msg T) { received <- msg })
	require.NoError(t, err)
	publisher, err := wrapper.NewPublisher[*T](node, topic)
	require.NoError(t, err)
	require.NoError(t, publisher.PubMsg(sent))
	select {
	case msg := <-received:
		assert.Equal(t, *sent, msg)
	case <-time.After(10 * time.Second):
		t.Errorf("nothing arrived on %s", topic)
	}
}

func TestTopics(t *testing.T) {
	node := newNode(t)
	travels[Cart](t, node, "keyed")
	travels[Settings](t, node, "mutable")
	travels[Version2](t, node, "appendable")
	travels[Reading](t, node, "union")
	travels[Command](t, node, "keyed_union")
	travels[Route](t, node, "union_in_key")
}

func TestService(t *testing.T) {
	node := newNode(t)
	_, err := wrapper.NewServer(node, "reach", func(_ context.Context, req Reach_SendGoal_Request) (Reach_SendGoal_Response, error) {
		return Reach_SendGoal_Response{Accepted: req.Goal.Height == 0.5}, nil
	})
	require.NoError(t, err)
	client, err := wrapper.NewClient[Reach_SendGoal_Request, Reach_SendGoal_Response](node, "reach")
	require.NoError(t, err)
	reply, err := client.Request(t.Context(), NewReach_SendGoal_Request())
	require.NoError(t, err)
	assert.True(t, reply.Accepted)
}
