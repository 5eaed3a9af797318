package adapters

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/wrapper"
)

// BridgeTopic relays a topic of T between the legacy wire, where codec encodes it, and the native
// wire. Each publisher's order holds, and the bridge takes on its durability, depth, keep-all and
// lifespan. It returns once it relays or stands by. That takes about 100 ms, and the wait for discovery
// that [wrapper.Publisher.Connect] describes.
func BridgeTopic[T any](n *wrapper.Node, topic string, codec wrapper.Codec, opts ...BridgeOption) (*Bridge, error) {
	return BridgeTopicContext[T](context.Background(), n, topic, codec, opts...)
}

// BridgeTopicContext starts a bridge as [BridgeTopic] does, but returns wrapper.Timeout or
// wrapper.Canceled if ctx ends first, and then leaves nothing connected. Once it has returned, ctx has
// no effect on the bridge.
func BridgeTopicContext[T any](ctx context.Context, n *wrapper.Node, topic string, codec wrapper.Codec, opts ...BridgeOption) (*Bridge, error) {
	idle := func(ctx context.Context, n *wrapper.Node, name string, opts ...wrapper.Option) (wrapper.Endpoint, error) {
		return wrapper.NewPublisherContext[T](ctx, n, name, opts...)
	}
	return newBridge(ctx, n, topic, codec, opts, idle, func(from, to *side) (relay, error) {
		return &topicRelay[T]{from: from, to: to}, nil
	})
}

const (
	// relayBacklog is larger than a subscriber's, since a bridge decodes and encodes each message,
	// and so is slower than its publisher.
	relayBacklog = 256 << 20
	maxDepth     = 100
	// introduction is how long a first message waits for the graph to show who sent it.
	introduction = 100 * time.Millisecond
	logEvery     = 5 * time.Second
)

// A topicRelay subscribes on one side from the start, so that it misses no first message. It
// publishes on the other once it knows which QoS to imitate.
type topicRelay[T any] struct {
	from, to *side
	// vacant is set from when the last publisher goes until another is known.
	vacant         atomic.Bool
	outlet         atomic.Pointer[outlet[T]]
	gaveUp, logged lastTime

	mu      sync.Mutex
	intake  *intake[T]
	stopped bool
}

// An intake and an outlet hold the QoS that the relay chose, which options may have overridden.
type intake[T any] struct {
	*wrapper.Subscriber[T]
	qos     wrapper.QoS
	retired atomic.Bool
}

type outlet[T any] struct {
	*wrapper.Publisher[T]
	qos wrapper.QoS
}

// A lastTime is when something last happened.
type lastTime struct{ at atomic.Pointer[time.Time] }

func (l *lastTime) mark() { l.at.Store(new(time.Now())) }

func (l *lastTime) within(d time.Duration) bool {
	at := l.at.Load()
	return at != nil && time.Since(*at) < d
}

type publishers []*wrapper.EndpointInfo

func (ps publishers) any(is func(*wrapper.EndpointInfo) bool) bool {
	return slices.ContainsFunc(ps, is)
}

func isVolatile(e *wrapper.EndpointInfo) bool   { return e.QoS.Durability == wrapper.Volatile }
func isShared(e *wrapper.EndpointInfo) bool     { return !e.QoS.Ownership.Exclusive }
func isBestEffort(e *wrapper.EndpointInfo) bool { return e.QoS.Reliability == wrapper.BestEffort }
func isForeign(e *wrapper.EndpointInfo) bool    { return e.Participant.Foreign }

// merged returns the QoS of one publisher that stands for them all.
func (ps publishers) merged() wrapper.QoS {
	qos, kept := wrapper.DefaultQoS(), 0
	for i, p := range ps {
		if p.QoS.History == wrapper.KeepAll {
			qos.History = wrapper.KeepAll
		}
		if !isVolatile(p) {
			kept += max(p.QoS.Depth, 1)
			qos.Durability, qos.Depth = wrapper.TransientLocal, min(kept, maxDepth)
		}
		if life := p.QoS.Lifespan; i == 0 || life == 0 || qos.Lifespan != 0 && life > qos.Lifespan {
			qos.Lifespan = life
		}
	}
	return qos
}

func (r *topicRelay[T]) follow(ctx context.Context) error {
	return r.adapt(ctx, r.from.programs(r.from.graph.Load(), wrapper.RolePublisher))
}

func (r *topicRelay[T]) adapt(ctx context.Context, ps publishers) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return nil
	}
	if len(ps) > 0 {
		if err := r.offer(ctx, ps.merged()); err != nil {
			return err
		}
	} else {
		r.vacant.Store(true)
	}
	if err := r.subscribe(r.wanted(ps)); err != nil {
		return err
	}
	r.vacant.Store(len(ps) == 0)
	return nil
}

// wanted returns the most that a subscriber can ask and still hear every publisher.
func (r *topicRelay[T]) wanted(ps publishers) wrapper.QoS {
	qos := wrapper.QoS{History: wrapper.KeepAll, Depth: maxDepth, Backlog: relayBacklog, Durability: wrapper.TransientLocal}
	if r.from.wire == wrapper.LegacyWire {
		return qos // there, QoS never keeps two ends apart
	}
	if ps.any(isBestEffort) {
		qos.Reliability = wrapper.BestEffort
	}
	if len(ps) > 0 {
		qos.Ownership.Exclusive = !ps.any(isShared)
	} else if r.intake != nil { // the next publisher is likely to be as the last one
		qos.Ownership = r.intake.qos.Ownership
	}
	// A new durable subscriber is sent the history, so it must not follow one that has relayed it.
	var durable bool
	switch old := r.intake; {
	case old == nil:
		durable = len(ps) > 0
	case old.qos.Ownership != qos.Ownership: // the old subscriber matched none of the publishers that this one does
		durable = true
	case r.vacant.Load() && ps.any(isForeign): // unlike ours, it may write before it finds its readers
		durable = true
	default:
		durable = old.qos == qos
	}
	if !durable || ps.any(isVolatile) {
		qos.Durability = wrapper.Volatile
	}
	return qos
}

func (r *topicRelay[T]) subscribe(qos wrapper.QoS) error {
	if old := r.intake; old != nil {
		if old.qos == qos {
			return nil
		}
		r.retire(old)
	}
	in := &intake[T]{qos: qos}
	sub, err := wrapper.NewSubscriber(r.from.node, r.from.name, func(msg T) { r.relay(in, msg) }, r.from.options(wrapper.WithQos(qos))...)
	if r.intake = nil; err == nil {
		sub.OnDecodeError(func([]byte, error) { r.to.failed.Add(1) })
		in.Subscriber, r.intake = sub, in
	}
	return err
}

func (r *topicRelay[T]) retire(in *intake[T]) {
	in.retired.Store(true)
	in.Stop()
}

// offer replaces the publisher if it differs from qos. A durable one stays for as long as
// durability is wanted, because its history would go with it.
func (r *topicRelay[T]) offer(ctx context.Context, qos wrapper.QoS) error {
	if old := r.outlet.Load(); old != nil {
		if old.qos == qos || old.qos.Durability == wrapper.TransientLocal && qos.Durability == wrapper.TransientLocal {
			return nil
		}
		old.Stop()
	}
	pub, err := wrapper.NewPublisherContext[T](ctx, r.to.node, r.to.name, r.to.options(wrapper.WithQos(qos))...)
	if err == nil {
		r.outlet.Store(&outlet[T]{pub, qos})
	}
	return err
}

func (r *topicRelay[T]) relay(in *intake[T], msg T) {
	if r.vacant.Load() {
		r.meetPublisher()
	}
	if in.retired.Load() {
		return
	}
	out := r.outlet.Load()
	for {
		if out == nil {
			var err error
			if out, err = r.currentOutlet(); err != nil {
				r.fail(err)
				return
			}
		}
		switch err := out.PubMsg(msg); {
		case err == nil:
			r.to.sent.Add(1)
			return
		case errors.Is(err, wrapper.Timeout) && !in.retired.Load(): // keep-all: the publishers wait in turn
		case errors.Is(err, wrapper.NotConnected) && r.replaced(out):
			out = nil
		default:
			r.fail(err)
			return
		}
	}
}

// meetPublisher holds a message that has outrun the news of its publisher, who may be durable.
func (r *topicRelay[T]) meetPublisher() {
	if r.gaveUp.within(10 * introduction) {
		return // a publisher that has gone left a backlog
	}
	ctx, cancel := context.WithTimeout(context.Background(), introduction)
	defer cancel()
	err := r.from.node.WatchGraph(ctx, func(g wrapper.Graph) bool {
		ps := r.from.programs(&g, wrapper.RolePublisher)
		return len(ps) == 0 || r.adapt(context.WithoutCancel(ctx), ps) != nil
	})
	if err != nil {
		r.gaveUp.mark()
	}
}

// currentOutlet makes a default publisher for the messages of one that was never seen.
func (r *topicRelay[T]) currentOutlet() (*outlet[T], error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return nil, wrapper.NotConnected
	}
	var err error
	if r.outlet.Load() == nil {
		err = r.offer(context.Background(), wrapper.DefaultQoS())
	}
	return r.outlet.Load(), err
}

// replaced waits for a replacement that is under way.
func (r *topicRelay[T]) replaced(out *outlet[T]) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.outlet.Load() != out
}

func (r *topicRelay[T]) fail(err error) {
	r.to.failed.Add(1)
	if !errors.Is(err, wrapper.NotConnected) && !r.logged.within(logEvery) {
		r.logged.mark()
		r.to.node.Logger().Warn("ddsbus: a bridge cannot pass a message on", "topic", r.to.name, "cause", err,
			"fix", "keep messages within the bounds of the type, and the size limits of both sides")
	}
}

func (r *topicRelay[T]) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopped = true
	if r.intake != nil {
		r.retire(r.intake)
	}
	if out := r.outlet.Load(); out != nil {
		out.Stop()
	}
}
