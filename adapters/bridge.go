package adapters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/ddsbus/ddsbus/wrapper"
)

// A Bridge joins one topic or service on the legacy wire to its twin on the native wire, in both
// directions, so that the programs that use it can move one at a time. Nothing is relayed back to
// the wire that it came from.
//
// Any number of bridges may run for one name. The eldest relays, and the others stand by to take
// over in turn. Its methods are safe to call from any goroutine.
type Bridge struct {
	legacy, native *side
	seat           *seat
	start          starter
	cancel         context.CancelCauseFunc
	done           chan struct{}
	err            error // set before done is closed
	active         atomic.Bool

	mu     sync.Mutex
	relays []relay // one for each direction, unless the bridge stands by
}

// A relay is one direction of an active bridge.
type relay interface {
	// follow adapts to the programs that the two sides now have.
	follow(ctx context.Context) error
	stop()
}

type starter func(from, to *side) (relay, error)

// BridgeStats counts the messages or requests that a bridge has relayed.
type BridgeStats struct {
	// ToNative counts those relayed from the legacy wire to the native one.
	ToNative uint64
	// ToLegacy counts those relayed from the native wire to the legacy one.
	ToLegacy uint64
	// Failed counts those that it received and could not pass on. The cause is logged, or goes to
	// the caller of a service.
	Failed uint64
}

// A BridgeOption is a setting of a Bridge.
type BridgeOption func(*Bridge)

// WithNativeName gives the name on the native wire, where it differs from the legacy one.
func WithNativeName(name string) BridgeOption { return func(b *Bridge) { b.native.name = name } }

// WithNativeNode puts the native side on another node, such as one with [wrapper.WithRos2]. A message
// that cannot be passed on is logged by the node that was to send it.
func WithNativeNode(n *wrapper.Node) BridgeOption { return func(b *Bridge) { b.native.node = n } }

// WithNativeOptions adds options for the native side, such as a type name or an encoding. They go
// to its sending and its receiving end, so they must suit both, and they override the QoS that the
// bridge would choose.
func WithNativeOptions(opts ...wrapper.Option) BridgeOption {
	return func(b *Bridge) { b.native.opts = append(b.native.opts, opts...) }
}

// WithLegacyOptions adds options for the legacy side, such as a partition. They go to its sending and
// its receiving end, so they must suit both, and they override the QoS that the bridge would choose.
func WithLegacyOptions(opts ...wrapper.Option) BridgeOption {
	return func(b *Bridge) { b.legacy.opts = append(b.legacy.opts, opts...) }
}

func newBridge(ctx context.Context, n *wrapper.Node, name string, codec wrapper.Codec, opts []BridgeOption, idle idler, start starter) (*Bridge, error) {
	b := &Bridge{
		legacy: &side{wire: wrapper.LegacyWire, node: n, name: name, opts: []wrapper.Option{wrapper.WithCodec(codec)}},
		native: &side{wire: wrapper.NativeWire, node: n, name: name},
		start:  start, done: make(chan struct{}),
	}
	for _, opt := range opts {
		opt(b)
	}
	if err := b.connect(ctx, idle); err != nil {
		return nil, fmt.Errorf("bridge %q: %w", name, err)
	}
	running, cancel := context.WithCancelCause(context.Background())
	b.cancel = cancel
	go b.run(running)
	return b, nil
}

func (b *Bridge) connect(ctx context.Context, idle idler) (err error) {
	for _, s := range []*side{b.legacy, b.native} {
		if err := s.locate(ctx, idle); err != nil {
			return err
		}
	}
	if b.seat, err = takeSeat(ctx, b.legacy, b.native, idle); err != nil {
		return err
	}
	if err = cmp.Or(b.legacy.refresh(ctx), b.native.refresh(ctx), b.follow(ctx)); err != nil {
		b.disconnect()
	}
	return err
}

var errStopped = errors.New("stopped")

// getContextError returns an error that matches both ctx.Err and its wrapper.StatusCode.
func getContextError(ctx context.Context) error {
	return fmt.Errorf("%w: %w", wrapper.Code(ctx.Err()), ctx.Err())
}

func (b *Bridge) run(ctx context.Context) {
	var watchers sync.WaitGroup
	for _, s := range []*side{b.legacy, b.native} {
		watchers.Go(func() {
			b.cancel(s.node.WatchGraph(ctx, func(g wrapper.Graph) bool {
				s.see(g)
				if err := b.follow(context.WithoutCancel(ctx)); err != nil {
					b.cancel(err)
				}
				return true
			}))
		})
	}
	watchers.Wait()
	b.disconnect()
	if cause := context.Cause(ctx); !errors.Is(cause, errStopped) {
		b.err = fmt.Errorf("bridge %q: %w", b.legacy.name, cause)
		if !errors.Is(cause, wrapper.NotConnected) {
			b.legacy.node.Logger().Error("ddsbus: a bridge has stopped", "topic", b.legacy.name, "cause", cause)
		}
	}
	close(b.done)
}

// follow starts, adapts or stops the relays, after a change in the graph.
func (b *Bridge) follow(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.seat.leads(*b.legacy.graph.Load()) {
		b.standBy()
		return nil
	}
	if b.relays == nil {
		for _, ends := range [][2]*side{{b.legacy, b.native}, {b.native, b.legacy}} {
			r, err := b.start(ends[0], ends[1])
			if err != nil {
				return err
			}
			b.relays = append(b.relays, r)
		}
	}
	for _, r := range b.relays {
		if err := r.follow(ctx); err != nil {
			return err
		}
	}
	b.active.Store(true)
	return nil
}

func (b *Bridge) standBy() {
	b.active.Store(false)
	var stopping sync.WaitGroup
	for _, r := range b.relays {
		stopping.Go(r.stop)
	}
	stopping.Wait()
	b.relays = nil
}

// disconnect gives up the seat last, so that no successor overtakes what is still being sent.
func (b *Bridge) disconnect() {
	b.standBy()
	b.seat.holder.Stop()
}

// Stop ends the bridge and waits for that. As an endpoint's Stop does, it sends what is queued and
// discards what it has not yet handled. It may be repeated. Closing a node stops its bridges too.
func (b *Bridge) Stop() {
	b.cancel(errStopped)
	<-b.done
}

// Done is closed once the bridge has ended.
func (b *Bridge) Done() <-chan struct{} { return b.done }

// Err returns why the bridge ended, such as NotConnected for a node that was closed. It is nil
// while the bridge runs, and after Stop.
func (b *Bridge) Err() error {
	select {
	case <-b.done:
		return b.err
	default:
		return nil
	}
}

// Active reports whether this bridge is the one that relays.
func (b *Bridge) Active() bool { return b.active.Load() }

// Stats returns the bridge's counts.
func (b *Bridge) Stats() BridgeStats {
	return BridgeStats{
		ToNative: b.native.sent.Load(), ToLegacy: b.legacy.sent.Load(),
		Failed: b.native.failed.Load() + b.legacy.failed.Load(),
	}
}
