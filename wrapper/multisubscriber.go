package wrapper

import (
	"bytes"
	"context"
	"reflect"
	"sync/atomic"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/status"
)

// A MultiSubscriber receives any number of topics and subtrees, each with a type and a handler of its
// own. Its handlers run one at a time. On the legacy wire they get each publisher's messages in the
// order that they were sent, across topics.
//
// On the native wire there is no order across topics, and the QoS and the backlog apply to each topic.
// A subtree takes the topics below it that have a publisher of its type, as discovery finds them.
type MultiSubscriber struct {
	endpoint
	qosSetters
	dispatchSetter
	subscriber     *bus.Subscriber
	defaults       settings // of its subscriptions
	defaultHandler atomic.Pointer[subscription]
	onDecodeError  bus.Callback[func(topic string, payload []byte, err error)]
}

// A subscription is a handler with its type. err is set if the type cannot travel on the native wire.
type subscription struct {
	bus.Subscription
	err error
}

// WithHandler gives a MultiSubscriber its first default handler, which gets the messages of SubMsg's
// subscriptions. Without one they are dropped. On another endpoint it is InvalidArgument.
func WithHandler[T any](handle func(T, MessageInfo)) Option {
	return newHandlerOption("WithHandler", discovery.RoleSubscriber, func(s *MultiSubscriber) { s.SetHandler(handle) })
}

// CreateMultiSubscriber returns the MultiSubscriber of that name, which it makes if there is none.
// A new one is on the default node, and not connected. An existing one keeps its options and its
// handler. If the name is held by another kind or type, the result's Connect returns DuplicateName.
func CreateMultiSubscriber(name string, opts ...Option) *MultiSubscriber {
	s := newMultiSubscriber(newSettings(discovery.RoleSubscriber, name, nil, markMulti(opts)))
	return register(s.endpoint, s)
}

// NewMultiSubscriber returns a subscriber on node n that is connected, with name as its label, and has no
// subscription yet. The error is InvalidArgument for a bad option, and NotConnected if n is closed.
func NewMultiSubscriber(n *Node, name string, opts ...Option) (*MultiSubscriber, error) {
	return connectNew(context.Background(), n, discovery.RoleSubscriber, name, markMulti(opts), newMultiSubscriber)
}

func newMultiSubscriber(s *settings) *MultiSubscriber {
	s.Type.Verbatim = true // any subscription may take a Payload
	subscriber := bus.NewMultiSubscriber(s.Config)
	core := &subscriber.Endpoint
	sub := &MultiSubscriber{
		endpoint: endpoint{core}, qosSetters: qosSetters{core}, dispatchSetter: dispatchSetter{core}, subscriber: subscriber,
		defaults: settings{Config: s.Config, message: s.message, decodeErrors: s.decodeErrors},
	}
	sub.SetHandler[Payload](nil)
	if s.Wire == discovery.NativeWire {
		sub.defaultHandler.Store(&subscription{err: newError(InvalidArgument, "the native wire needs a type, so set the default handler first")})
	}
	return finishMulti(s, core, sub)
}

// Connect joins the bus, with the subscriptions that have been added. label is only shown in Status and
// logs. A handler may be called before it returns.
//
// It does nothing if the subscriber is connected already, and works again after Stop. The error is
// InvalidArgument for a bad setting.
func (s *MultiSubscriber) Connect(label string) error { return s.subscriber.Connect(label) }

// Subscribe adds a subscription, before or after Connect, which lasts across Stop and Connect. A topic
// that is "" or ends with "/" is a subtree, and takes every topic that starts with it. Where
// subscriptions overlap, only the most specific gets the message. If handle is nil, the messages
// are dropped.
//
// WithCodec, WithEncoding, WithTypeName and WithDecodeErrors apply to this subscription, and other
// options give InvalidArgument. A topic that is subscribed already keeps its handler, and gives
// DuplicateName.
func (s *MultiSubscriber) Subscribe[T any](topic string, handle func(T, MessageInfo), opts ...Option) error {
	given, err := s.applyOptions(opts)
	if err != nil {
		return s.core.RecordError(status.Wrap("subscribe to", topic, err))
	}
	added, err := s.add(topic, s.newSubscription(given, handle))
	if err == nil && !added {
		return status.Wrap("subscribe to", topic, newError(DuplicateName, "%q has that subscription already", s.Name()))
	}
	return err
}

func (s *MultiSubscriber) add(topic string, sub subscription) (added bool, err error) {
	if err = status.Wrap("subscribe to", topic, sub.err); err == nil {
		added, err = s.subscriber.AddSubscription(topic, sub.Subscription)
	}
	return added, s.core.RecordError(err)
}

// applyOptions returns the settings of a subscription.
func (s *MultiSubscriber) applyOptions(opts []Option) (*settings, error) {
	given := s.defaults
	for _, opt := range opts {
		opt(&given)
	}
	switch {
	case given.err != nil:
		return nil, given.err
	case given.Wire != s.defaults.Wire:
		return nil, errCodecOnNativeWire
	case given.message.codec != nil && given.message.encoding != nil:
		return nil, newError(InvalidArgument, "%w", errEncodingWithCodec)
	case given.setHandler != nil || given.baseQoS != nil || !reflect.DeepEqual(given.Config, s.defaults.Config):
		return nil, newError(InvalidArgument, "a subscription takes only WithCodec, WithEncoding, WithTypeName and WithDecodeErrors")
	}
	return &given, nil
}

// SubMsg subscribes the default handler to a topic or a subtree, which Subscribe describes, before or
// after Connect. It does nothing if topic is subscribed already. The error is InvalidArgument for a bad
// topic, and on the native wire if no default handler has given the type.
func (s *MultiSubscriber) SubMsg(topic string) error {
	sub := *s.defaultHandler.Load()
	sub.Handle = nil
	_, err := s.add(topic, sub)
	return err
}

// SetHandler replaces the default handler, which gets the messages of SubMsg's subscriptions. While it
// is nil they are dropped, and on the native wire also while T is not the type that it was at SubMsg.
func (s *MultiSubscriber) SetHandler[T any](handle func(T, MessageInfo)) {
	sub := s.newSubscription(&s.defaults, handle)
	s.subscriber.SetDefaultHandler(sub.Subscription)
	s.defaultHandler.Store(&sub)
}

// Unsubscribe ends a subscription, and discards the queued messages that no other one takes. It
// returns InvalidArgument if there is none to exactly that topic.
func (s *MultiSubscriber) Unsubscribe(topic string) error {
	return s.core.RecordError(s.subscriber.Unsubscribe(topic))
}

// OnDecodeError sets a callback for each payload that cannot be decoded, with its topic and the codec's
// own error. It runs in the handler's place, and owns the payload. Such payloads are counted and logged
// either way.
func (s *MultiSubscriber) OnDecodeError(handle func(topic string, payload []byte, err error)) {
	s.onDecodeError.Set(handle)
}

func (s *MultiSubscriber) newSubscription[T any](given *settings, handle func(T, MessageInfo)) subscription {
	var sub subscription
	codec, deliversErrors := given.message.codec, given.decodeErrors
	var native *nativeFormat[T]
	if codec != nil {
		sub.Type = describeMessage(codec, given.message.typeName, new(T))
	} else if native, sub.err = newNativeFormat[T](given.message); sub.err != nil {
		sub.err = newError(InvalidArgument, "%w", sub.err)
	} else {
		sub.Type = native.kind
	}
	if handle == nil || sub.err != nil {
		sub.Handle = func(m bus.Message) { m.Unhandled() }
		return sub
	}
	if adopt := newAdoptingHandler(codec, handle); adopt != nil {
		sub.Handle = adopt
		return sub
	}
	target := new(T) // handlers run one at a time, so they all decode here
	sub.Handle = func(m bus.Message) {
		var zero T
		var err error
		if *target = zero; native == nil { // a decoder may have panicked and left something
			err = decodeOwned(codec, m.Data, target)
		} else {
			err = native.decode(m.Data, target)
		}
		msg := *target
		*target = zero
		if err != nil && !deliversErrors {
			s.reject(m, err)
		} else if m.Accept() {
			handle(msg, newMessageInfo(&m, m.Origin(), err))
		}
	}
	return sub
}

// newAdoptingHandler returns nil unless a message is its payload as a string, and needs no decoding.
func newAdoptingHandler(codec Codec, handle any) func(bus.Message) {
	switch handle := handle.(type) {
	case func(Payload, MessageInfo):
		return func(m bus.Message) {
			if m.Accept() {
				handle(Payload{adoptString(m.Data), codec}, newMessageInfo(&m, m.Origin(), nil))
			}
		}
	case func(string, MessageInfo):
		if isVerbatim(codec) {
			return func(m bus.Message) {
				if m.Accept() {
					handle(adoptString(m.Data), newMessageInfo(&m, m.Origin(), nil))
				}
			}
		}
	}
	return nil
}

func (s *MultiSubscriber) reject(m bus.Message, err error) {
	if handle := s.onDecodeError.Get(); m.Reject(err) && handle != nil {
		handle(m.Topic, bytes.Clone(m.Data), err)
	}
}
