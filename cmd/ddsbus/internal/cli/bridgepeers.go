package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/bridgecodec"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/wrapper"
)

// A peerTracker adapts the codecs of one bridge to the programs on its two wires.
type peerTracker struct {
	sides          [2]bridgeSide
	request, reply *bridgecodec.Codec // reply is nil for a topic

	mu          sync.Mutex
	refreshedAt atomic.Pointer[time.Time]
}

// A bridgeSide is a bridge's name on one wire.
type bridgeSide struct {
	node *wrapper.Node
	wire wrapper.Wire
	name string
}

// refreshInterval is how old the graph may be when a message is converted. A watch reports changes
// only after a pause, and a new program's first message may come within that.
const refreshInterval = 20 * time.Millisecond

// refresh reads the graph, and returns an error if no encoding suits the programs in it.
func (t *peerTracker) refresh(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	start := time.Now()
	var requests, replies []bridgecodec.Peer
	for _, side := range t.sides {
		graph, err := side.node.Graph(ctx)
		if err != nil {
			return err
		}
		for _, e := range graph.Endpoints {
			if e.Wire != side.wire || !e.Covers(side.name) || topology.OfService(&e) != (t.reply != nil) || !e.SharesPartition(&topology.Endpoint{}) {
				continue
			}
			// A subtree's type need not be meant for this topic.
			readsRequests := e.Role == wrapper.RoleServer || e.Role == wrapper.RoleSubscriber && !e.Subtree
			description := topology.Describe(&e)
			requests = append(requests, bridgecodec.Peer{Description: description, Wire: e.Wire, Type: e.Type, Reads: readsRequests})
			replies = append(replies, bridgecodec.Peer{Description: description, Wire: e.Wire, Type: e.Reply, Reads: e.Role == wrapper.RoleClient})
		}
	}
	err := t.request.Adapt(requests)
	if t.reply != nil {
		err = errors.Join(err, t.reply.Adapt(replies))
	}
	// On a large bus reading the graph takes long, and must leave time to relay.
	t.refreshedAt.Store(new(time.Now().Add(10 * time.Since(start))))
	if err != nil {
		return fmt.Errorf("bridge %q: %w", t.sides[0].name, err)
	}
	return nil
}

// watch refreshes after each change, until that fails or ctx ends.
func (t *peerTracker) watch(ctx context.Context, fail context.CancelCauseFunc) {
	var watchers sync.WaitGroup
	for _, side := range t.sides {
		watchers.Go(func() {
			_ = side.node.WatchGraph(ctx, func(wrapper.Graph) bool { // the bridge reports a closed node
				if err := t.refresh(ctx); err != nil {
					fail(err)
				}
				return true
			})
		})
	}
	watchers.Wait()
}

// A trackedCodec refreshes a stale graph before it converts a message.
type trackedCodec struct {
	*bridgecodec.Codec
	tracker *peerTracker
}

func (c trackedCodec) refreshIfStale() {
	if time.Since(*c.tracker.refreshedAt.Load()) > refreshInterval {
		_ = c.tracker.refresh(context.Background()) // the codec keeps the error, and watch reports it
	}
}

func (c trackedCodec) Append(dst []byte, msg any) ([]byte, error) {
	c.refreshIfStale()
	return c.Codec.Append(dst, msg)
}

func (c trackedCodec) Decode(data []byte, msg any) error {
	c.refreshIfStale()
	return c.Codec.Decode(data, msg)
}
