package adapters

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/wrapper"
)

// BridgeService offers a service on the wire that has no server for it, while the other wire has
// one. On the legacy wire codec encodes its requests and replies. Calls keep their order, any number
// may be in flight, and a handler's error reaches the caller with its code and text. It returns once
// it relays or stands by. That takes about 100 ms, and the wait for discovery of [wrapper.Node.Graph].
func BridgeService[Req, Resp any](n *wrapper.Node, service string, codec wrapper.Codec, opts ...BridgeOption) (*Bridge, error) {
	return BridgeServiceContext[Req, Resp](context.Background(), n, service, codec, opts...)
}

// BridgeServiceContext starts a bridge as [BridgeService] does, but returns wrapper.Timeout or
// wrapper.Canceled if ctx ends first, and then leaves nothing connected. Once it has returned, ctx has
// no effect on the bridge.
func BridgeServiceContext[Req, Resp any](ctx context.Context, n *wrapper.Node, service string, codec wrapper.Codec, opts ...BridgeOption) (*Bridge, error) {
	idle := func(_ context.Context, n *wrapper.Node, name string, opts ...wrapper.Option) (wrapper.Endpoint, error) {
		return wrapper.NewClient[Req, Resp](n, name, opts...)
	}
	return newBridge(ctx, n, service, codec, opts, idle, func(from, to *side) (relay, error) {
		client, err := wrapper.NewClient[Req, Resp](to.node, to.name, to.options()...)
		return &serviceRelay[Req, Resp]{from: from, to: to, client: client}, err
	})
}

const (
	// callLimit stands in for the deadline of a caller that tells none.
	callLimit = 5 * time.Minute
	// drainLimit is how long replies may still come back once a server is being withdrawn.
	drainLimit = time.Second
)

// A serviceRelay takes calls on one side, and makes them on the other.
type serviceRelay[Req, Resp any] struct {
	from, to *side
	client   *wrapper.Client[Req, Resp]
	server   *wrapper.Server[Req, Resp] // nil unless the service is offered
	inFlight atomic.Int64
	// outranked is set while the calls go to a real server as well, as they do on the native wire.
	outranked atomic.Bool
}

func (r *serviceRelay[Req, Resp]) follow(context.Context) (err error) {
	served := func(s *side) bool { return len(s.programs(s.graph.Load(), wrapper.RoleServer)) > 0 }
	here, there := served(r.from), served(r.to)
	r.outranked.Store(here && r.from.wire == wrapper.NativeWire)
	if here || !there {
		r.withdraw()
	} else if r.server == nil {
		r.server, err = wrapper.NewServer(r.from.node, r.from.name, r.forward, r.from.options()...)
		if err == nil {
			r.server.OnDecodeError(func([]byte, error) { r.to.failed.Add(1) })
		}
	}
	return err
}

func (r *serviceRelay[Req, Resp]) forward(serving context.Context, req Req) (none Resp, _ error) {
	if r.outranked.Load() {
		return none, wrapper.ErrNoReply
	}
	responder := wrapper.DeferReply[Resp](serving)
	deadline, ok := serving.Deadline()
	if !ok {
		deadline = time.Now().Add(callLimit)
	}
	ctx, cancel := context.WithDeadline(serving, deadline)
	// An answer fails only if the caller has been told why, or the server has stopped.
	answer := func(resp Resp, err error) {
		defer r.inFlight.Add(-1)
		cancel()
		switch {
		case err == nil:
			_ = responder.Reply(resp)
		case serving.Err() == nil: // otherwise Stop or the deadline ends the call
			_ = responder.Fail(cmp.Or(errors.Unwrap(err), err)) // the caller's client adds its own prefix
		}
	}
	r.inFlight.Add(1)
	if err := r.client.AsyncRequest(ctx, req, answer); err != nil {
		r.to.failed.Add(1)
		answer(none, err)
	} else {
		r.to.sent.Add(1)
	}
	return none, wrapper.ErrNoReply
}

// withdraw lets the calls in flight end first, since a server that is stopping still answers those
// that it has begun.
func (r *serviceRelay[Req, Resp]) withdraw() {
	if r.server == nil {
		return
	}
	for start := time.Now(); r.inFlight.Load() > 0 && time.Since(start) < drainLimit; {
		time.Sleep(time.Millisecond)
	}
	r.server.Stop()
	r.server = nil
}

func (r *serviceRelay[Req, Resp]) stop() {
	r.withdraw()
	r.client.Stop()
}
