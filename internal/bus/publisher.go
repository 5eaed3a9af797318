package bus

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wakeup"
)

// A Publisher sends messages on either wire.
type Publisher struct {
	Endpoint
	current atomic.Pointer[publishing]

	notifyMu        sync.Mutex
	onJoin, onLeave notifier
	listener        Callback[SubscriptionListener]
}

// publishing is a publisher's session, and its wire's way of sending.
type publishing struct {
	*session
	wire   publisherWire
	native *nativePublisher // the same, on the native wire
	legacy *legacyPublisher // the same, on the legacy wire
	// largeSize is that of the last message if that was more than a packet, and otherwise 0.
	largeSize atomic.Int64
}

type publisherWire interface {
	// publish also counts the message.
	publish(ctx context.Context, topic string, payload []byte, key [16]byte) error
	waitForSubscribers(ctx context.Context, n int) error
	flush(ctx context.Context) error
	// watchSubscribers reports the subscribers that leave, or else those that join or are there.
	watchSubscribers(joining bool, notify func(topic string)) (cancel func())
	assertLiveliness() error
}

// A notifier is one of a publisher's two callbacks, and the watch that feeds it.
type notifier struct {
	callback Callback[func(topic string)]
	watching *publishing
	cancel   func()
}

// NewPublisher returns a publisher that is not connected.
func NewPublisher(config Config) *Publisher {
	p := &Publisher{}
	p.init(config, p.open)
	return p
}

// open prepares a new session for publishing. The first publisher of a process waits here until it knows
// the subscribers that were there before it.
func (p *Publisher) open(ctx context.Context, s *session) error {
	if !s.config.Builtin {
		if err := s.waitForDiscovery(ctx); err != nil {
			return err
		}
	}
	now := &publishing{session: s}
	switch {
	case s.config.Wire == discovery.LegacyWire:
		s.watchDeadline()
		now.legacy = openLegacyPublisher(s)
		now.wire = now.legacy
	case s.config.Multi:
		now.wire = &nativeMultiPublisher{children: newChildren(s)}
	default:
		s.watchDeadline()
		native, err := openNativePublisher(s)
		if err != nil {
			return err
		}
		now.wire, now.native = native, native
	}
	s.drainOutgoing = now.wire.flush
	p.current.Store(now)
	p.startNotifiers()
	s.atStop(func() { p.stopNotifiers(now) })
	return nil
}

func (p *Publisher) connected() (*publishing, error) {
	if now := p.current.Load(); now != nil && !now.stopped.Load() {
		return now, nil
	}
	return nil, status.NotConnected
}

// Publish copies and sends a message. The topic counts on the legacy wire, and the key on the native
// wire. Its wait for room ends with ctx, whose deadline replaces qos.KeepAllTimeout.
func (p *Publisher) Publish(ctx context.Context, topic string, payload []byte, key [16]byte) error {
	now, err := p.connected()
	if err != nil {
		return status.Wrap("publish with", p.name, err)
	}
	if !now.config.labelled() {
		topic = now.topic
		now.recordSize(len(payload))
	}
	if err = now.config.checkSize(len(payload)); err == nil {
		err = now.wire.publish(ctx, topic, payload, key)
	}
	return now.published(topic, err)
}

func (p *publishing) published(topic string, err error) error {
	if err != nil {
		return status.Wrap("publish to", topic, err)
	}
	p.resetDeadline()
	return nil
}

// with runs an operation on the connected publisher's wire.
func (p *Publisher) with(op string, do func(publisherWire) error) error {
	now, err := p.connected()
	if err != nil {
		return status.Wrap(op, p.name, err)
	}
	return status.Wrap(op, now.topic, do(now.wire))
}

// WaitForSubscribers returns once the publisher's topic has n subscribers.
func (p *Publisher) WaitForSubscribers(ctx context.Context, n int) error {
	return p.with("wait for subscribers of", func(w publisherWire) error { return w.waitForSubscribers(ctx, n) })
}

// Flush returns once every reliable subscriber has what has been published.
func (p *Publisher) Flush(ctx context.Context) error {
	return p.with("flush", func(w publisherWire) error { return w.flush(ctx) })
}

// AssertLiveliness renews the publisher's lease without publishing.
func (p *Publisher) AssertLiveliness() error {
	return p.with("assert liveliness of", publisherWire.assertLiveliness)
}

// OnSubscribe sets the callback for subscriptions that begin. The first one set also hears of
// those that are there.
func (p *Publisher) OnSubscribe(notify func(topic string)) { p.setNotifier(&p.onJoin, notify) }

// OnUnsubscribe sets the callback for subscriptions that end.
func (p *Publisher) OnUnsubscribe(notify func(topic string)) { p.setNotifier(&p.onLeave, notify) }

// A SubscriptionListener is told of every subscription that begins or ends, after those two callbacks.
type SubscriptionListener interface {
	OnSubscribe(topic string)
	OnUnsubscribe(topic string)
}

// SetListener replaces the listener, which may be nil.
func (p *Publisher) SetListener(listener SubscriptionListener) {
	p.listener.Set(listener)
	p.startNotifiers()
}

func (p *Publisher) setNotifier(n *notifier, notify func(topic string)) {
	n.callback.Set(notify)
	p.startNotifiers()
}

// startNotifiers watches only for callbacks that are set, as a legacy API hears of every subscription.
func (p *Publisher) startNotifiers() {
	p.notifyMu.Lock()
	defer p.notifyMu.Unlock()
	now, err := p.connected()
	for _, n := range []*notifier{&p.onLeave, &p.onJoin} {
		if err != nil || n.watching == now || n.callback.Get() == nil && p.listener.Get() == nil {
			continue
		}
		if n.cancel != nil {
			n.cancel()
		}
		n.watching = now
		n.cancel = now.wire.watchSubscribers(n == &p.onJoin, func(topic string) {
			now.consumer.Post(func() {
				if notify := n.callback.Get(); notify != nil {
					notify(topic)
				}
				if listener := p.listener.Get(); listener != nil && n == &p.onJoin {
					listener.OnSubscribe(topic)
				} else if listener != nil {
					listener.OnUnsubscribe(topic)
				}
			})
		})
	}
}

func (p *Publisher) stopNotifiers(of *publishing) {
	p.notifyMu.Lock()
	defer p.notifyMu.Unlock()
	p.current.CompareAndSwap(of, nil)
	for _, n := range []*notifier{&p.onLeave, &p.onJoin} {
		if n.watching == of {
			n.cancel()
			n.watching, n.cancel = nil, nil
		}
	}
}

// waitForDiscovery is a publisher's wait for its participant. The first to wait reports a timeout.
func (s *session) waitForDiscovery(ctx context.Context) error {
	if err := wakeup.WaitContext(ctx, runInBackground(s.participant.WaitForDiscovery)); err != nil {
		return err
	}
	if count := s.participant.TakeUndiscoveredCount(); count > 0 {
		s.stats.discoveryTimeouts.Add(uint64(count))
		// Not from a goroutine, since a program that publishes once may exit before that runs.
		s.logNow(problem.DiscoveryTimeout, "", fmt.Sprint("participants that did not announce their subscribers: ", count))
	}
	return nil
}
