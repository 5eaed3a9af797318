package zmq

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/pebbe/zmq4"

	"github.com/ddsbus/ddsbus/wrapper"
)

// A Gateway runs routes between ZeroMQ and the legacy wire. Its methods are safe to call from any
// goroutine.
type Gateway struct {
	node       *wrapper.Node
	zmqContext *zmq4.Context
	rank       string // orders gateways by their start; see announcement
	routes     []*runningRoute
	// stateChanged signals that some route's announcement is out of date.
	stateChanged chan struct{}

	cancel context.CancelCauseFunc
	done   chan struct{}
	err    error // set before done is closed
}

var errStopped = errors.New("stopped")

// Start binds or connects every route, and forwards until Stop is called or node closes. It waits
// for discovery, as [wrapper.NewPublisher] does, and not for ZeroMQ peers. An invalid route is
// [wrapper.InvalidArgument]. After an error no route runs.
func Start(node *wrapper.Node, routes ...Route) (*Gateway, error) {
	return StartContext(context.Background(), node, routes...)
}

// StartContext starts a gateway as [Start] does, but returns [wrapper.Timeout] or [wrapper.Canceled] if
// ctx ends first. Once it has returned, ctx has no effect on the gateway.
func StartContext(ctx context.Context, node *wrapper.Node, routes ...Route) (*Gateway, error) {
	if node == nil || len(routes) == 0 {
		return nil, fmt.Errorf("%w: a gateway needs a node and at least one route", wrapper.InvalidArgument)
	}
	for i, route := range routes {
		if err := route.validate(routes[:i]); err != nil {
			return nil, fmt.Errorf("%w: route %d: %w", wrapper.InvalidArgument, i+1, err)
		}
	}
	zmqContext, err := zmq4.NewContext()
	if err != nil {
		return nil, err
	}
	g := &Gateway{node: node, zmqContext: zmqContext, rank: newRank(), stateChanged: make(chan struct{}, 1), done: make(chan struct{})}
	if err := g.open(ctx, routes); err != nil {
		g.close()
		return nil, err
	}
	running, cancel := context.WithCancelCause(context.Background())
	g.cancel = cancel
	go g.run(running)
	return g, nil
}

func (g *Gateway) open(ctx context.Context, routes []Route) error {
	// A socket with its monitor counts as three.
	if err := g.zmqContext.SetMaxSockets(len(routes) * (3 + 2*maxCallConnections)); err != nil {
		return err
	}
	for _, route := range routes {
		g.routes = append(g.routes, newRunningRoute(g, route))
	}
	for _, r := range g.routes {
		if err := r.open(ctx); err != nil {
			return fmt.Errorf("%s: %w", r.Name(), err)
		}
	}
	graph, err := g.node.Graph(ctx)
	if err == nil {
		g.applyGraph(graph)
	}
	return err
}

func (g *Gateway) run(ctx context.Context) {
	var workers sync.WaitGroup
	for _, r := range g.routes {
		workers.Go(func() {
			if err := r.run(ctx); err != nil {
				g.cancel(fmt.Errorf("%s: %w", r.Name(), err))
			}
		})
	}
	workers.Go(func() { g.cancel(g.node.WatchGraph(ctx, g.applyGraph)) })
	g.cancel(g.reportStatus(ctx))
	workers.Wait()
	g.close()
	if cause := context.Cause(ctx); !errors.Is(cause, errStopped) {
		g.err = cause
	}
	close(g.done)
}

// applyGraph tells each route what the bus subscribes to, and what other gateways carry.
func (g *Gateway) applyGraph(graph wrapper.Graph) bool {
	var subscriptions topicSet
	var defaultPartition wrapper.EndpointInfo
	for i := range graph.Endpoints {
		e := &graph.Endpoints[i]
		if e.Role == wrapper.RoleSubscriber && e.Wire == wrapper.LegacyWire && !e.Gateway && e.SharesPartition(&defaultPartition) {
			subscriptions = append(subscriptions, e.Topic)
		}
	}
	announcements := parseAnnouncements(graph)
	for _, r := range g.routes {
		if r.Socket.carriesTopics() {
			r.setBusState(&busState{subscribed: r.topics.intersect(subscriptions), standby: r.findStandbyTopics(announcements)})
		}
	}
	return true
}

// reportStatus keeps the announcements and the log up to date until ctx ends.
func (g *Gateway) reportStatus(ctx context.Context) error {
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticks:
			for _, r := range g.routes {
				r.flushLog(logInterval)
			}
		case <-g.stateChanged:
			for _, r := range g.routes {
				if err := r.announce(ctx); err != nil {
					return err
				}
			}
		}
	}
}

func (g *Gateway) notifyStateChanged() {
	select {
	case g.stateChanged <- struct{}{}:
	default:
	}
}

func (g *Gateway) close() {
	var closing sync.WaitGroup
	for _, r := range g.routes {
		closing.Go(r.close)
	}
	closing.Wait()
	_ = g.zmqContext.Term() // it waits up to closeLinger, and fails only for an invalid context
	// Withdrawn last, so that a standby gateway does not overtake the messages that were queued.
	for _, r := range g.routes {
		r.withdrawAnnouncement()
	}
}

// Stop ends the gateway and waits for that. It sends what is queued for either side, and counts as
// dropped the messages from the bus that it cannot send at once. It discards what it has not yet read
// from a ZeroMQ socket. Calls in flight fail. It may be repeated.
func (g *Gateway) Stop() {
	g.cancel(errStopped)
	<-g.done
}

// Done is closed once the gateway has ended.
func (g *Gateway) Done() <-chan struct{} { return g.done }

// Err returns why the gateway ended, such as [wrapper.NotConnected] if its node was closed. It is nil
// while the gateway runs, and after Stop.
func (g *Gateway) Err() error {
	select {
	case <-g.done:
		return g.err
	default:
		return nil
	}
}

// Stats returns the counts of each route, in the order given to [Start].
func (g *Gateway) Stats() []RouteStats {
	stats := make([]RouteStats, len(g.routes))
	for i, r := range g.routes {
		stats[i] = r.getStats()
	}
	return stats
}
