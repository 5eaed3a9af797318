package wrapper

import (
	"bytes"
	"context"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/discovery"
)

// A Subscriber hands the messages of one topic to a handler, which owns them and may keep them.
// Its methods are safe to call from any goroutine. [PullSubscriber] receives in a range loop instead.
type Subscriber[T any] struct {
	endpoint
	qosSetters
	dispatchSetter
	decodeErrors
	subscriber     *bus.Subscriber
	format         *format[T]
	handler        bus.Callback[messageHandler[T]]
	deliversErrors bool
	reportsStates  bool
	waitForLoop    func() // nil unless it is a PullSubscriber's
	msg            T      // callbacks run one at a time, so they all decode here
}

// A messageHandler has at most one function that is not nil.
type messageHandler[T any] struct {
	plain    func(T)
	withInfo func(T, MessageInfo)
}

// NewSubscriber returns a subscriber on node n that is connected to topic. It does not wait for
// publishers. handle gets one message at a time, perhaps before NewSubscriber returns. The error is
// InvalidArgument for a bad name, type or option, and NotConnected if n is closed.
func NewSubscriber[T any](n *Node, topic string, handle func(T), opts ...Option) (*Subscriber[T], error) {
	return connectNew(context.Background(), n, discovery.RoleSubscriber, topic, opts, func(s *settings) *Subscriber[T] {
		return newSubscriber(s, handle)
	})
}

// NewSubscriberWithInfo returns a connected subscriber as [NewSubscriber] does. Its handler takes each
// message's MessageInfo too.
func NewSubscriberWithInfo[T any](n *Node, topic string, handle func(T, MessageInfo), opts ...Option) (*Subscriber[T], error) {
	return connectNew(context.Background(), n, discovery.RoleSubscriber, topic, opts, func(s *settings) *Subscriber[T] {
		return newSubscriberWithHandler(s, messageHandler[T]{withInfo: handle})
	})
}

func newSubscriber[T any](s *settings, handle func(T)) *Subscriber[T] {
	if s.decodeErrors {
		s.err = newError(InvalidArgument, "WithDecodeErrors needs a handler that takes a MessageInfo")
	}
	return newSubscriberWithHandler(s, messageHandler[T]{plain: handle})
}

func newSubscriberWithHandler[T any](s *settings, handler messageHandler[T]) *Subscriber[T] {
	sub := &Subscriber[T]{format: newFormat[T](s, s.message, &s.Type), deliversErrors: s.decodeErrors, reportsStates: s.ReportsStates}
	if s.ReportsStates && s.err == nil && handler.plain != nil {
		s.err = newError(InvalidArgument, "WithInstanceStates needs a handler that takes a MessageInfo")
	}
	sub.handler.Set(handler)
	sub.subscriber = bus.NewSubscriber(s.Config, sub.receive)
	core := &sub.subscriber.Endpoint
	core.Break(s.err)
	sub.endpoint, sub.qosSetters, sub.dispatchSetter = endpoint{core}, qosSetters{core}, dispatchSetter{core}
	return sub
}

// Connect joins a topic, and does not wait for publishers. The handler may be called before it returns.
//
// It does nothing if the subscriber is connected to topic already, and works again after Stop. The error
// is InvalidArgument for a bad name, type or setting, or if it is connected to another.
func (s *Subscriber[T]) Connect(topic string) error { return s.subscriber.Connect(topic) }

// SetHandler replaces the handler, before or after Connect. It does not wait for a call of the previous
// one. While the handler is nil, messages are dropped, counted and logged.
func (s *Subscriber[T]) SetHandler(handle func(T)) { s.handler.Set(messageHandler[T]{plain: handle}) }

// SetHandlerWithInfo replaces the handler with one that takes each message's MessageInfo too, before or
// after Connect. While the handler is nil, messages are dropped, counted and logged.
func (s *Subscriber[T]) SetHandlerWithInfo(handle func(T, MessageInfo)) {
	s.handler.Set(messageHandler[T]{withInfo: handle})
}

func (s *Subscriber[T]) receive(m bus.Message) {
	handler := s.handler.Get()
	if handler.plain == nil && handler.withInfo == nil {
		m.Unhandled()
		return
	}
	if s.reportsStates && handler.plain != nil && m.IsNotice() || s.waitForLoop != nil && !m.WaitUnlessExpired(s.waitForLoop) {
		return
	}
	var zero T
	s.msg = zero // a decoder may have panicked and left something
	err := s.format.decode(m.Data, &s.msg)
	msg := s.msg
	s.msg = zero
	switch {
	case err != nil && (!s.deliversErrors || handler.withInfo == nil):
		s.reject(m, err)
	case !m.Accept():
	case handler.plain != nil:
		handler.plain(msg)
	default:
		handler.withInfo(msg, newMessageInfo(&m, m.Origin(), err))
	}
}

// decodeErrors is the callback of endpoints that decode for a handler.
type decodeErrors struct {
	callback bus.Callback[func(payload []byte, err error)]
}

// OnDecodeError sets a callback for each payload that cannot be decoded, with the codec's own
// error. It runs in the handler's place, and owns the payload. Such payloads are counted and
// logged either way.
func (d *decodeErrors) OnDecodeError(handle func(payload []byte, err error)) { d.callback.Set(handle) }

func (d *decodeErrors) reject(m bus.Message, err error) {
	if handle := d.callback.Get(); m.Reject(err) && handle != nil {
		handle(bytes.Clone(m.Data), err)
	}
}
