package wrapper

import (
	"context"
	"reflect"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/discovery"
)

// A BorrowingSubscriber lends the messages of one topic to a handler, and so saves the copy of a large one.
// A message is read-only, and valid until the handler returns. It may lie in shared memory, where a write
// crashes the program, and a later read finds another message or crashes it too. Copy what you keep.
//
// What is not copied is a []byte with a raw codec, the slices of numbers in a struct, and a struct
// that [Publisher.Loan] would put in shared memory whole. Anything else is decoded as for a [Subscriber].
// Its methods are safe to call from any goroutine.
type BorrowingSubscriber[T any] struct {
	endpoint
	decodeErrors
	subscriber *bus.Subscriber
	format     *format[T]
	handle     func(*T, MessageInfo)
}

// NewBorrowingSubscriber returns a subscriber on node n that is connected to topic. It takes the options and
// returns the errors of [NewSubscriber], and InvalidArgument if handle is nil. handle gets one message at
// a time, perhaps before NewBorrowingSubscriber returns.
func NewBorrowingSubscriber[T any](n *Node, topic string, handle func(*T, MessageInfo), opts ...Option) (*BorrowingSubscriber[T], error) {
	return connectNew(context.Background(), n, discovery.RoleSubscriber, topic, opts, func(s *settings) *BorrowingSubscriber[T] {
		if handle == nil {
			s.err = newError(InvalidArgument, "the handler is nil")
		} else if s.decodeErrors {
			s.err = newError(InvalidArgument, "WithDecodeErrors does not apply to a BorrowingSubscriber")
		}
		sub := &BorrowingSubscriber[T]{format: newFormat[T](s, s.message, &s.Type), handle: handle}
		sub.format.getPlainLayout() // ahead of the first message
		if sub.format.verbatim == reflect.Slice {
			s.Type.Verbatim = false // a string must never change, so that is still copied
		}
		sub.subscriber = bus.NewSubscriber(s.Config, sub.receive)
		sub.subscriber.Break(s.err)
		sub.endpoint = endpoint{&sub.subscriber.Endpoint}
		return sub
	})
}

// Connect joins topic again after Stop. It does not wait for publishers. It does nothing if the
// subscriber is connected to topic, and returns InvalidArgument if it is connected to another.
func (s *BorrowingSubscriber[T]) Connect(topic string) error { return s.subscriber.Connect(topic) }

func (s *BorrowingSubscriber[T]) receive(m bus.Message) {
	if msg, err := s.format.borrow(m.Data); err != nil {
		s.reject(m, err)
	} else if m.Accept() {
		s.handle(msg, newMessageInfo(&m, m.Origin(), nil))
	}
}

// borrow returns a message that may lie in data.
func (f *format[T]) borrow(data []byte) (*T, error) {
	if msg := f.getPlainLayout().getBody[T](data); msg != nil {
		return msg, nil
	}
	msg := new(T)
	if f.cdr != nil {
		return msg, f.cdr.DecodeBorrowed(data, msg)
	}
	return msg, f.decode(data, msg)
}
