package adapters_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/wrapper"
)

func double(_ context.Context, t Tick) (Tick, error) { return Tick{Seq: 2 * t.Seq}, nil }

func (c crossing) serve(on wire, handle wrapper.Handler[Tick, Tick]) *wrapper.Server[Tick, Tick] {
	server, err := wrapper.NewServer(c.node, "double", handle, on...)
	require.NoError(c, err)
	return server
}

func (c crossing) client(on wire) *wrapper.Client[Tick, Tick] {
	client, err := wrapper.NewClient[Tick, Tick](c.node, "double", on...)
	require.NoError(c, err)
	return client
}

func (c crossing) expectDouble(client *wrapper.Client[Tick, Tick]) {
	c.Helper()
	reply, err := client.Request(c.ctx(), Tick{Seq: 21})
	require.NoError(c, err)
	assert.EqualValues(c, 42, reply.Seq)
}

// awaitOffers waits until bridges have that many servers.
func (c crossing) awaitOffers(count int) {
	c.Helper()
	require.NoError(c, c.node.WatchGraph(c.ctx(), func(g wrapper.Graph) bool {
		offers := slices.DeleteFunc(g.Endpoints, func(e wrapper.EndpointInfo) bool { return !e.Relay || e.Role != wrapper.RoleServer })
		return len(offers) != count
	}))
}

func TestBridgeRelaysCallsOnceAndInOrder(t *testing.T) {
	const calls = 2000
	bothWays(t, func(c crossing) {
		c.startBridge(true)
		c.startBridge(false)
		client, ctx, outcomes := c.client(c.from), c.ctx(), make(chan error, calls)
		for seq := range int32(calls) { // they wait for the server
			require.NoError(c, client.AsyncRequest(ctx, Tick{Seq: seq}, func(reply Tick, err error) {
				if err == nil && reply.Seq != 2*seq {
					err = fmt.Errorf("call %d got %d", seq, reply.Seq)
				}
				outcomes <- err
			}))
		}
		var next int32
		server := c.serve(c.to, func(ctx context.Context, t Tick) (Tick, error) {
			if next++; t.Seq != next-1 {
				return Tick{}, fmt.Errorf("call %d came in place of %d", t.Seq, next-1)
			}
			return double(ctx, t)
		})
		for range calls {
			require.NoError(c, <-outcomes)
		}
		assert.EqualValues(c, calls, server.Stats().Received)
	})
}

func TestBridgeRelaysTheCallersDeadline(t *testing.T) {
	bothWays(t, func(c crossing) {
		c.startBridge(true)
		deadlines := make(chan time.Time, 1)
		c.serve(c.to, func(ctx context.Context, t Tick) (Tick, error) {
			deadline, _ := ctx.Deadline()
			deadlines <- deadline
			return t, nil
		})
		expected := time.Now().Add(time.Hour)
		ctx, cancel := context.WithDeadline(c.Context(), expected)
		defer cancel()
		_, err := c.client(c.from).Request(ctx, Tick{})
		require.NoError(c, err)
		assert.WithinDuration(c, expected, <-deadlines, 10*time.Second)
	})
}

func TestBridgeRelaysFailures(t *testing.T) {
	bothWays(t, func(c crossing) {
		c.startBridge(true)
		c.serve(c.to, func(_ context.Context, t Tick) (Tick, error) {
			if t.Seq == 0 {
				panic("zero")
			}
			return Tick{}, []error{errors.New("too odd"), fmt.Errorf("too even: %w", wrapper.InvalidArgument)}[t.Seq-1]
		})
		bridged, direct := c.client(c.from), c.client(c.to)
		for seq := range int32(3) {
			_, want := direct.Request(c.ctx(), Tick{Seq: seq})
			_, got := bridged.Request(c.ctx(), Tick{Seq: seq})
			require.Error(c, want)
			assert.EqualError(c, got, want.Error())
			assert.Equal(c, wrapper.Code(want), wrapper.Code(got))
		}
	})
}

func TestBridgeFollowsAServerToTheOtherWire(t *testing.T) {
	bothWays(t, func(c crossing) {
		b, err := adapters.BridgeService[Tick, Tick](c.node, "double", adapters.Msgpack())
		require.NoError(c, err)
		defer b.Stop()
		old := c.serve(c.from, double)
		stayed, moved := c.client(c.from), c.client(c.to)
		c.expectDouble(moved)

		fresh := c.serve(c.to, double)
		c.awaitOffers(0)
		c.expectDouble(moved)
		c.expectDouble(stayed)
		assert.EqualValues(c, 2, old.Stats().Received)
		assert.EqualValues(c, 1, fresh.Stats().Received)

		old.Stop()
		c.expectDouble(stayed)
		assert.EqualValues(c, 2, fresh.Stats().Received)
		fresh.Stop()
		c.awaitOffers(0)
		assert.Equal(c, adapters.BridgeStats{ToNative: 1, ToLegacy: 1}, b.Stats())
	})
}

func TestSurvivingBridgeTakesOverAService(t *testing.T) {
	bothWays(t, func(c crossing) {
		leader := c.startBridge(true)
		c.startBridge(false)
		server, client := c.serve(c.to, double), c.client(c.from)
		c.expectDouble(client)
		leader.Finish()
		c.expectDouble(client)
		assert.EqualValues(c, 2, server.Stats().Received)
	})
}
