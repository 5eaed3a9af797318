package adapters

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/wrapper"
)

// A side is a bridge's name on one wire, and the programs that use it there.
type side struct {
	wire wrapper.Wire
	node *wrapper.Node
	name string
	opts []wrapper.Option
	// self is how the graph shows the bridge's endpoints: with the name that ROS 2's rules made of
	// name, and the partition that opts gave.
	self  wrapper.EndpointInfo
	graph atomic.Pointer[wrapper.Graph]

	sent, failed atomic.Uint64 // on the way to this side
}

// An idler opens a publisher or a client of the bridge's types. Others take no notice of one that
// sends nothing, as they would of a subscriber or a server.
type idler func(ctx context.Context, n *wrapper.Node, name string, opts ...wrapper.Option) (wrapper.Endpoint, error)

// options returns an endpoint's options. The user's override the given ones.
func (s *side) options(defaults ...wrapper.Option) []wrapper.Option {
	return slices.Concat(defaults, s.opts, []wrapper.Option{wrapper.AsRelay()})
}

// locating lets a side tell its own probe from another bridge's. It is a semaphore with one slot.
var locating = make(chan struct{}, 1)

// locateLimit is how long a node may take to show an endpoint of its own.
const locateLimit = 10 * time.Second

// locate learns self from a short-lived endpoint, which also checks the name, types and options.
func (s *side) locate(ctx context.Context, idle idler) error {
	if s.node == nil {
		return fmt.Errorf("%w: the node is nil", wrapper.InvalidArgument)
	}
	select {
	case locating <- struct{}{}:
		defer func() { <-locating }()
	case <-ctx.Done():
		return getContextError(ctx)
	}
	if err := s.refresh(ctx); err != nil {
		return err
	}
	known := map[string]bool{}
	for _, e := range s.graph.Load().Endpoints {
		known[e.ID] = true
	}
	durable := wrapper.DefaultQoS()
	durable.Durability = wrapper.TransientLocal // so that it suits every subscriber
	probe, err := idle(ctx, s.node, s.name, s.options(wrapper.WithQos(durable))...)
	if err != nil {
		return err
	}
	defer probe.Stop()

	limited, cancel := context.WithTimeout(ctx, locateLimit)
	defer cancel()
	err = s.node.WatchGraph(limited, func(g wrapper.Graph) bool {
		i := slices.IndexFunc(g.Endpoints, func(e wrapper.EndpointInfo) bool {
			return !known[e.ID] && e.Participant.Self && e.Relay && e.Name == s.name
		})
		if i >= 0 {
			s.self = g.Endpoints[i]
		}
		return i < 0
	})
	if wrapper.Code(err) == wrapper.Timeout && ctx.Err() == nil {
		return fmt.Errorf("%w: the %s side is out of its node's reach; give ROS 2 a node of its own, with WithNativeNode", wrapper.InvalidArgument, s.wire)
	}
	if err == nil && s.self.Wire != s.wire {
		return fmt.Errorf("%w: WithCodec is not an option for the native side", wrapper.InvalidArgument)
	}
	return err
}

func (s *side) see(g wrapper.Graph) { s.graph.Store(&g) }

func (s *side) refresh(ctx context.Context) error {
	g, err := s.node.Graph(ctx)
	if err == nil {
		s.see(g)
	}
	return err
}

// programs returns the endpoints with a role on this side, other than bridges.
func (s *side) programs(g *wrapper.Graph, role wrapper.Role) (found []*wrapper.EndpointInfo) {
	for i := range g.Endpoints {
		e := &g.Endpoints[i]
		if e.Topic == s.self.Topic && e.DDSTopic == s.self.DDSTopic && e.Wire == s.wire &&
			e.Role == role && !e.Relay && e.SharesPartition(&s.self) {
			found = append(found, e)
		}
	}
	return found
}
