package adapters_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestBridgeContextBoundsOnlyTheCall(t *testing.T) {
	c := newCrossing(t, legacyWire, nativeWire)
	ctx, cancel := context.WithCancel(c.ctx())
	defer cancel()
	topic, err := adapters.BridgeTopicContext[Tick](ctx, c.node, "ticks", adapters.Msgpack())
	require.NoError(t, err)
	defer topic.Stop()
	service, err := adapters.BridgeServiceContext[Tick, Tick](ctx, c.node, "echo", adapters.Msgpack())
	require.NoError(t, err)
	defer service.Stop()
	cancel()

	pub, err := wrapper.NewPublisher[Tick](c.node, "ticks", legacyWire...)
	require.NoError(t, err)
	require.NoError(t, pub.PubMsg(Tick{}))
	c.await("the message is relayed", func() bool { return topic.Stats().ToNative == 1 })
	_, err = wrapper.NewServer(c.node, "echo", func(_ context.Context, tick Tick) (Tick, error) { return tick, nil })
	require.NoError(t, err)
	client, err := wrapper.NewClient[Tick, Tick](c.node, "echo", legacyWire...)
	require.NoError(t, err)
	_, err = client.Request(c.ctx(), Tick{})
	require.NoError(t, err)

	_, err = adapters.BridgeTopicContext[Tick](ctx, c.node, "other", adapters.Msgpack())
	assert.ErrorIs(t, err, wrapper.Canceled)
	assert.ErrorIs(t, err, context.Canceled)
	_, err = adapters.BridgeServiceContext[Tick, Tick](ctx, c.node, "other", adapters.Msgpack())
	assert.ErrorIs(t, err, wrapper.Canceled)
	assert.ErrorIs(t, err, context.Canceled)
}
