package wrapper

import (
	"context"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/discovery"
)

// A MultiPublisher sends messages on any number of topics, each of any type. On the legacy wire they
// keep their order across topics. On the native wire each topic has its own order, and keeps the type
// of its first message, which cannot be an interface type. There may be 4096 of them.
type MultiPublisher struct {
	endpoint
	qosSetters
	publisher *bus.Publisher
	format    formatSettings
	native    nativeFormats
}

// A SubscriptionListener is told of a MultiPublisher's subscriptions. Its methods run in their turn
// among the publisher's callbacks, after those of SubNotify and UnSubNotify.
type SubscriptionListener interface {
	// OnSubscribe is called for each subscription that SubNotify would report.
	OnSubscribe(topic string)
	// OnUnsubscribe is called for each subscription that ends.
	OnUnsubscribe(topic string)
}

// WithListener gives a MultiPublisher a listener for subscriptions that begin and end. By default it has
// none, and nil has no effect. On another endpoint it is InvalidArgument.
func WithListener(listener SubscriptionListener) Option {
	return newHandlerOption("WithListener", discovery.RolePublisher, func(p *MultiPublisher) {
		if listener != nil {
			p.SetListener(listener)
		}
	})
}

// CreateMultiPublisher returns the MultiPublisher of that name, which it makes if there is none.
// A new one is on the default node, and not connected. An existing one keeps its options.
// If the name is held by another kind or type, the result's Connect returns DuplicateName.
func CreateMultiPublisher(name string, opts ...Option) *MultiPublisher {
	p := newMultiPublisher(newSettings(discovery.RolePublisher, name, nil, markMulti(opts)))
	return register(p.endpoint, p)
}

// NewMultiPublisher returns a publisher on node n that is connected, with name as its label. It waits
// for discovery, as [MultiPublisher.Connect] describes. The error is InvalidArgument for a bad option,
// and NotConnected if n is closed.
func NewMultiPublisher(n *Node, name string, opts ...Option) (*MultiPublisher, error) {
	return NewMultiPublisherContext(context.Background(), n, name, opts...)
}

// NewMultiPublisherContext makes a publisher as [NewMultiPublisher] does, but returns Timeout or Canceled
// if ctx ends first. Once it has returned, ctx has no effect on the publisher.
func NewMultiPublisherContext(ctx context.Context, n *Node, name string, opts ...Option) (*MultiPublisher, error) {
	return connectNew(ctx, n, discovery.RolePublisher, name, markMulti(opts), newMultiPublisher)
}

func newMultiPublisher(s *settings) *MultiPublisher {
	publisher := bus.NewPublisher(s.Config)
	core := &publisher.Endpoint
	return finishMulti(s, core, &MultiPublisher{
		endpoint: endpoint{core}, qosSetters: qosSetters{core}, publisher: publisher, format: s.message,
		native: nativeFormats{given: s.message},
	})
}

// Connect joins the bus. label is only shown in Status and logs. The first publisher of a process waits
// here for the subscribers that were running before it, for milliseconds on one host and ten seconds at most.
//
// It does nothing if the publisher is connected already, and works again after Stop. The error is
// InvalidArgument for a bad setting.
func (p *MultiPublisher) Connect(label string) error { return p.publisher.Connect(label) }

// PubMsg sends msg on topic. The caller may reuse msg at once. If T is an interface type, the dynamic
// value is encoded. It waits while it outruns the transport, and up to 100 ms, once, for a subscriber
// that has stalled. With keep-all on both ends it waits for the subscriber's handler, and after five
// seconds returns Timeout without sending to anyone. On the native wire the first message of a topic
// also waits as Advertise does.
//
// Its other errors are NotConnected, TooLarge, EncodeError (see EncodeCause) and those of Advertise.
func (p *MultiPublisher) PubMsg[T any](topic string, msg T) error {
	if p.format.codec == nil {
		return p.publishNative(context.Background(), topic, &msg)
	}
	return p.publish(context.Background(), topic, &msg, p.format.codec)
}

// PubMsgContext sends msg as PubMsg does, but stops waiting for room or for a new topic's subscribers
// when ctx ends. It then returns Timeout or Canceled without sending to anyone, as it does if ctx has
// ended already. A deadline of ctx replaces keep-all's five seconds, also if it is later.
func (p *MultiPublisher) PubMsgContext[T any](ctx context.Context, topic string, msg T) error {
	if err := p.checkPublishContext(ctx); err != nil {
		return err
	}
	if p.format.codec == nil {
		return p.publishNative(ctx, topic, &msg)
	}
	return p.publish(ctx, topic, &msg, p.format.codec)
}

// PubMsgWithCodec sends msg as PubMsg does, encoded by codec in place of the publisher's. It returns
// InvalidArgument on the native wire. For a context too, use ForWithCodec and the view's PubMsgContext.
func (p *MultiPublisher) PubMsgWithCodec[T any](topic string, msg T, codec Codec) error {
	if p.format.codec == nil {
		return errCodecOnNativeWire
	}
	return p.publish(context.Background(), topic, &msg, codec)
}

// Advertise announces a topic and its type after Connect, as its first message otherwise does. On the
// native wire that creates a DDS writer, and waits up to 500 ms each for subtrees and observers to
// subscribe, and 2.5 s for DDS Security's handshakes.
//
// The error is NotConnected before Connect, and InvalidArgument for a bad topic. On the native wire it is
// also InvalidArgument if the topic has another type, and Overloaded beyond 4096 topics.
func (p *MultiPublisher) Advertise[T any](topic string) error {
	return p.AdvertiseContext[T](context.Background(), topic)
}

// AdvertiseContext announces a topic as Advertise does, but returns Timeout or Canceled if ctx ends
// during the wait on the native wire. The topic is then not advertised.
func (p *MultiPublisher) AdvertiseContext[T any](ctx context.Context, topic string) error {
	if codec := p.format.codec; codec != nil {
		return p.core.RecordError(p.publisher.Advertise(topic, describeMessage(codec, p.format.typeName, new(T))))
	}
	_, _, err := p.openNativeTopic[T](ctx, topic)
	return err
}

func (p *MultiPublisher) openNativeTopic[T any](ctx context.Context, topic string) (*bus.Publisher, *nativeFormat[T], error) {
	format, err := p.native.get[T]()
	if err != nil {
		return nil, nil, newEncodeError[T](err)
	}
	publisher, err := p.publisher.GetTopicPublisher(ctx, topic, &format.kind)
	return publisher, format, p.core.RecordError(err)
}

func (p *MultiPublisher) publishNative[T any](ctx context.Context, topic string, msg *T) error {
	publisher, format, err := p.openNativeTopic[T](ctx, topic)
	if err != nil {
		return err
	}
	return format.publish(ctx, publisher, p.core, msg)
}

func (p *MultiPublisher) publish[T any](ctx context.Context, topic string, msg *T, codec Codec) error {
	describe := func() discovery.Type { return describeMessage(codec, p.format.typeName, msg) }
	if data, ok := getVerbatimBytes(codec, msg); ok { // as sendEncoded does, with two calls fewer
		return p.core.RecordError(p.publisher.PublishTyped(ctx, topic, data, describe))
	}
	return encodeAndSend(codec, msg, func(payload []byte) error {
		return p.core.RecordError(p.publisher.PublishTyped(ctx, topic, payload, describe))
	})
}

// SubNotify sets a callback for every subscription on the bus, as it was written, that begins or is
// there when the first callback is set. A message published from then on reaches that subscriber.
// On the native wire it reports the subscribers of the topics that have been advertised.
func (p *MultiPublisher) SubNotify(notify func(topic string)) { p.publisher.OnSubscribe(notify) }

// UnSubNotify sets a callback for every subscription that ends.
func (p *MultiPublisher) UnSubNotify(notify func(topic string)) { p.publisher.OnUnsubscribe(notify) }

// SetListener replaces the listener, which may be nil.
func (p *MultiPublisher) SetListener(listener SubscriptionListener) {
	p.publisher.SetListener(listener)
}

// WaitForSubscribers blocks until topic has at least n subscribers.
// The error is Timeout or Canceled if ctx ends first, and NotConnected if the endpoint is not
// connected or stops. On the native wire it is InvalidArgument unless topic has been advertised.
func (p *MultiPublisher) WaitForSubscribers(ctx context.Context, topic string, n int) error {
	return p.publisher.WaitForTopicSubscribers(ctx, topic, n)
}

// Flush blocks until every reliable subscriber has acknowledged what has been published, on all topics.
// Their handlers may not have run yet.
// The error is Timeout or Canceled if ctx ends first, and NotConnected if the endpoint is not
// connected or stops.
func (p *MultiPublisher) Flush(ctx context.Context) error { return p.publisher.Flush(ctx) }

// AssertLiveliness renews the manual liveliness lease of each topic without publishing. Once a lease has
// expired, only a message renews it. It does nothing on the legacy wire, and returns NotConnected unless
// the publisher is connected.
func (p *MultiPublisher) AssertLiveliness() error { return p.publisher.AssertLiveliness() }

// A TypedPublisher is a view of a MultiPublisher whose PubMsg takes one type. An interface cannot
// have a generic method, but it can have this one.
type TypedPublisher[T any] struct {
	// MultiPublisher is the publisher that sends the messages.
	*MultiPublisher
	codec    Codec
	hasCodec bool
}

// For returns a view of p for messages of type T.
func (p *MultiPublisher) For[T any]() TypedPublisher[T] { return TypedPublisher[T]{MultiPublisher: p} }

// ForWithCodec returns a view of p for messages of type T, which codec encodes in place of p's. On the
// native wire the view's PubMsg returns InvalidArgument.
func (p *MultiPublisher) ForWithCodec[T any](codec Codec) TypedPublisher[T] {
	return TypedPublisher[T]{MultiPublisher: p, codec: codec, hasCodec: true}
}

// PubMsg sends msg on topic with the view's codec. It blocks and fails as [MultiPublisher.PubMsg] does.
func (p TypedPublisher[T]) PubMsg(topic string, msg T) error {
	if p.hasCodec {
		return p.PubMsgWithCodec(topic, msg, p.codec)
	}
	return p.MultiPublisher.PubMsg(topic, msg)
}

// PubMsgContext sends msg on topic with the view's codec. ctx bounds the wait, as
// [MultiPublisher.PubMsgContext] describes.
func (p TypedPublisher[T]) PubMsgContext(ctx context.Context, topic string, msg T) error {
	switch {
	case !p.hasCodec:
		return p.MultiPublisher.PubMsgContext(ctx, topic, msg)
	case p.format.codec == nil:
		return errCodecOnNativeWire
	}
	if err := p.checkPublishContext(ctx); err != nil {
		return err
	}
	return p.publish(ctx, topic, &msg, p.codec)
}

// PubMsgWithCodec sends msg on topic, encoded by codec in place of the view's. It blocks and fails as
// [MultiPublisher.PubMsgWithCodec] does.
func (p TypedPublisher[T]) PubMsgWithCodec(topic string, msg T, codec Codec) error {
	return p.MultiPublisher.PubMsgWithCodec(topic, msg, codec)
}
