package wrapper

import (
	"context"
	"reflect"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/status"
)

// A Publisher sends messages of type T on one topic. Its methods are safe to call from any goroutine.
type Publisher[T any] struct {
	endpoint
	qosSetters
	publisher *bus.Publisher
	format    *format[T]
}

// NewPublisher returns a publisher on node n that is connected to topic. It waits for discovery, as
// [Publisher.Connect] describes. The error is InvalidArgument for a bad name, type or option, and
// NotConnected if n is closed.
func NewPublisher[T any](n *Node, topic string, opts ...Option) (*Publisher[T], error) {
	return NewPublisherContext[T](context.Background(), n, topic, opts...)
}

// NewPublisherContext makes a publisher as [NewPublisher] does, but returns Timeout or Canceled if ctx
// ends first. Once it has returned, ctx has no effect on the publisher.
func NewPublisherContext[T any](ctx context.Context, n *Node, topic string, opts ...Option) (*Publisher[T], error) {
	return connectNew(ctx, n, discovery.RolePublisher, topic, opts, newPublisher[T])
}

func newPublisher[T any](s *settings) *Publisher[T] {
	format := newFormat[T](s, s.message, &s.Type)
	core := bus.NewPublisher(s.Config)
	core.Break(s.err)
	return &Publisher[T]{
		endpoint: endpoint{&core.Endpoint}, qosSetters: qosSetters{&core.Endpoint}, publisher: core, format: format,
	}
}

// Connect joins a topic. So that the first message reaches them, the first publisher of a process
// waits here for the subscribers that were running before it. That takes milliseconds on one host, 250 ms
// on a network, half a second if a process on the host is frozen, and ten seconds at most.
//
// It does nothing if the publisher is connected to topic already, and works again after Stop. The error
// is InvalidArgument for a bad name, type or setting, or if it is connected to another.
func (p *Publisher[T]) Connect(topic string) error { return p.publisher.Connect(topic) }

// PubMsg sends msg, which the caller may reuse at once. It waits while it outruns the transport,
// and up to 100 ms, once, for a subscriber that has stalled. With keep-all on both ends it waits for
// the subscriber's handler, and after five seconds returns Timeout without sending to anyone.
//
// Its other errors are NotConnected, EncodeError and TooLarge. Having no subscriber is not an error.
func (p *Publisher[T]) PubMsg(msg T) error {
	return p.format.publish(context.Background(), p.publisher, p.core, &msg)
}

// PubMsgContext sends msg as PubMsg does, but stops waiting for room when ctx ends. It then returns
// Timeout or Canceled without sending to anyone, as it does if ctx has ended already. A deadline of ctx
// replaces keep-all's five seconds, also if it is later. ctx does not end the wait for a new subscriber's
// handshake, which follows the send and takes a second at most.
func (p *Publisher[T]) PubMsgContext(ctx context.Context, msg T) error {
	if err := p.checkPublishContext(ctx); err != nil {
		return err
	}
	return p.format.publish(ctx, p.publisher, p.core, &msg)
}

func (e endpoint) checkPublishContext(ctx context.Context) error {
	return e.core.RecordError(status.Wrap("publish with", e.Name(), status.CheckContext(ctx)))
}

// publish sends msg on the one topic of publisher, and records a failure as the last error of owner.
func (f *format[T]) publish(ctx context.Context, publisher *bus.Publisher, owner *bus.Endpoint, msg *T) error {
	if f = f.selectFor(publisher); f.verbatim == reflect.Invalid {
		if loan, ok := publisher.LoanSample(); ok {
			return f.publishLarge(ctx, loan, owner, msg)
		}
	}
	return f.send(msg, func(payload []byte, key [16]byte) error {
		return owner.RecordError(publisher.Publish(ctx, "", payload, key))
	})
}

func (f *format[T]) publishLarge(ctx context.Context, loan bus.LoanedSample, owner *bus.Endpoint, msg *T) error {
	defer loan.Release()
	return f.encode(loan.Bytes(), msg, func(sample []byte, key [16]byte) error {
		return owner.RecordError(loan.Publish(ctx, sample, key))
	})
}

// SubNotify sets a callback for each subscriber that comes, or is there when the first callback is
// set. A message published from then on reaches that subscriber. The callback runs in its turn among
// the endpoint's others, and replaces the previous one.
func (p *Publisher[T]) SubNotify(notify func(topic string)) { p.publisher.OnSubscribe(notify) }

// UnSubNotify sets a callback for each subscriber that stops, dies or is cut off. The callback runs in
// its turn among the endpoint's others, and replaces the previous one.
func (p *Publisher[T]) UnSubNotify(notify func(topic string)) { p.publisher.OnUnsubscribe(notify) }

// WaitForSubscribers blocks until the topic has at least n subscribers.
// The error is Timeout or Canceled if ctx ends first, and NotConnected if the endpoint is not
// connected or stops.
func (p *Publisher[T]) WaitForSubscribers(ctx context.Context, n int) error {
	return p.publisher.WaitForSubscribers(ctx, n)
}

// Flush blocks until every reliable subscriber has acknowledged what has been published. Their handlers
// may not have run yet.
// The error is Timeout or Canceled if ctx ends first, and NotConnected if the endpoint is not
// connected or stops.
func (p *Publisher[T]) Flush(ctx context.Context) error { return p.publisher.Flush(ctx) }

// AssertLiveliness renews a manual liveliness lease without publishing. Once the lease has expired,
// only a message renews it. It does nothing on the legacy wire, and returns NotConnected unless the
// publisher is connected.
func (p *Publisher[T]) AssertLiveliness() error { return p.publisher.AssertLiveliness() }
