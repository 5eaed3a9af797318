package zmq

import (
	"context"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/pebbe/zmq4"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/wrapper"
)

// A runningRoute is the state that routes of every socket type have.
type runningRoute struct {
	Route
	counters
	gateway   *Gateway
	address   address
	topics    topicSet
	forwarder forwarder
	socket    *socket
	poller    *poller

	busState       atomic.Pointer[busState]
	announcer      wrapper.Endpoint
	announcedState string
	peerID         string // see announcement
	// echoFilter is nil unless this is a sub route whose topics a pub route also has.
	echoFilter *echoFilter
}

// A forwarder is the part of a route that depends on its socket type.
type forwarder interface {
	// open creates the socket and the endpoint on the bus.
	open(ctx context.Context) error
	// step handles what is ready, and then waits until more may be or the poller is woken.
	step(ctx context.Context) error
	// close releases whatever open has created, except for the socket.
	close()
}

// busState is what the graph says about a route's topics.
type busState struct {
	subscribed topicSet // by programs on the bus
	standby    topicSet // carried by an older gateway
}

func newRunningRoute(g *Gateway, route Route) *runningRoute {
	if route.Framing == nil && route.Socket.carriesTopics() {
		route.Framing = MultipartFraming{}
	}
	route.Topics = slices.Clone(route.Topics)
	r := &runningRoute{Route: route, gateway: g, topics: route.Topics}
	r.address, _ = route.parseAddress() // validate has accepted it
	r.node, r.routeName, r.peerID = g.node, route.Name(), r.computePeerID()
	r.busState.Store(&busState{})
	switch route.Socket {
	case Sub:
		r.forwarder = &subForwarder{runningRoute: r}
	case Pub:
		r.forwarder = &pubForwarder{runningRoute: r}
	case Req:
		r.forwarder = &reqForwarder{runningRoute: r, inFlight: map[uint64]*call{}}
	case Rep:
		r.forwarder = &repForwarder{runningRoute: r}
	}
	return r
}

func (r *runningRoute) open(ctx context.Context) (err error) {
	if r.poller, err = newPoller(); err != nil {
		return err
	}
	if err := r.forwarder.open(ctx); err != nil {
		return err
	}
	return r.announce(ctx)
}

func (r *runningRoute) openSocket(kind zmq4.Type, configure func(*zmq4.Socket) error) (err error) {
	r.socket, err = openSocket(r.gateway.zmqContext, kind, r.address, r.Bind != "", configure)
	r.poller.forgetResults() // the new socket may reuse a descriptor
	return err
}

func (r *runningRoute) run(ctx context.Context) error {
	defer context.AfterFunc(ctx, r.poller.wake)()
	for ctx.Err() == nil {
		if err := r.forwarder.step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *runningRoute) close() {
	r.forwarder.close()
	if r.socket != nil {
		r.socket.close()
	}
	if r.poller != nil {
		r.poller.close()
	}
	r.peerCount.Store(0)
	r.flushLog(0)
}

// newBusOptions returns the options of each of a gateway's endpoints, followed by extra.
func newBusOptions(extra ...wrapper.Option) []wrapper.Option {
	return append([]wrapper.Option{wrapper.WithCodec(adapters.Raw()), wrapper.AsGateway()}, extra...)
}

// The gateway sends and receives wrapper.Payload, which advertises no type, as the legacy API does.
// These conversions do not copy, so the bytes must not be modified while either value is in use.

func toPayload(data []byte) wrapper.Payload {
	return wrapper.NewPayload(unsafe.String(unsafe.SliceData(data), len(data)), nil)
}

func toBytes(payload wrapper.Payload) []byte {
	return unsafe.Slice(unsafe.StringData(payload.String()), payload.Len())
}

func (r *runningRoute) setBusState(next *busState) {
	current := r.busState.Load()
	standbyChanged := !slices.Equal(current.standby, next.standby)
	if !standbyChanged && slices.Equal(current.subscribed, next.subscribed) {
		return
	}
	r.busState.Store(next)
	r.poller.wake()
	if standbyChanged {
		r.getLogger().Info("ddsbus: the topics that this route leaves to an older gateway have changed", "route", r.routeName, "topics", next.standby)
		r.gateway.notifyStateChanged()
	}
}

// processEvents tracks the socket's peers, and reports whether the last one has disconnected, even if
// another has connected since.
func (r *runningRoute) processEvents() (lostAllPeers bool, _ error) {
	if !r.poller.isReadable(r.socket.monitorFD) && r.socket.reconnectTime.IsZero() {
		return false, nil
	}
	err := r.socket.processEvents(func(event connectionEvent) {
		count := r.socket.getPeerCount()
		if event == handshakeFailed {
			r.record(problemHandshake, 1, nil)
			return
		}
		lostAllPeers = lostAllPeers || count == 0
		r.setPeerCount(count)
	})
	return lostAllPeers, err
}

func (r *runningRoute) setPeerCount(count int) {
	if previous := r.peerCount.Swap(int64(count)); (previous == 0) != (count == 0) {
		r.getLogger().Info("ddsbus: a gateway route's ZeroMQ peers have changed", "route", r.routeName, "peers", count)
		r.gateway.notifyStateChanged()
	}
}

// wait blocks until the monitor or one of descriptors is readable, the poller is woken, or timeout
// has passed.
func (r *runningRoute) wait(timeout time.Duration, descriptors ...int) error {
	if timeout == noTimeout && !r.socket.reconnectTime.IsZero() {
		timeout = reconnectDelay
	}
	return r.poller.wait(timeout, append(descriptors, r.socket.monitorFD)...)
}

// waitAfterReceive takes the results of receiving a batch, and waits if no more messages are queued.
func (r *runningRoute) waitAfterReceive(more bool, err error) error {
	if err != nil {
		return err
	}
	if more {
		return r.wait(0)
	}
	return r.wait(noTimeout, r.socket.descriptor)
}
