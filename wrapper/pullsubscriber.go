package wrapper

import (
	"context"
	"iter"

	"github.com/ddsbus/ddsbus/internal/discovery"
)

// A PullSubscriber receives the messages of one topic in a range loop, in place of a handler:
//
//	for pose, info := range sub.Messages(ctx) {
//		...
//	}
//
// Messages wait in its backlog from the time that it connects, also while no loop is running. The QoS
// bounds that backlog as it does for a slow handler. Each message costs two goroutine switches more
// than a [Subscriber]'s.
type PullSubscriber[T any] struct {
	endpoint
	subscriber *Subscriber[T]
	deliveries chan *delivery[T] // nil only waits for a loop
	current    delivery[T]       // not sent by value, since a channel's element is limited to 64 kB
	handled    chan struct{}     // the loop body has finished with the last delivery
}

type delivery[T any] struct {
	msg  T
	info MessageInfo
}

// NewPullSubscriber returns a subscriber on node n that is connected to topic. It takes the options
// and returns the errors of [NewSubscriberWithInfo], but WithDispatchThread(false) is InvalidArgument.
func NewPullSubscriber[T any](n *Node, topic string, opts ...Option) (*PullSubscriber[T], error) {
	return connectNew(context.Background(), n, discovery.RoleSubscriber, topic, opts, func(s *settings) *PullSubscriber[T] {
		if s.Inline {
			s.err = newError(InvalidArgument, "WithDispatchThread(false) does not apply to a PullSubscriber")
		}
		pull := &PullSubscriber[T]{deliveries: make(chan *delivery[T]), handled: make(chan struct{}, 1)}
		pull.subscriber = newSubscriberWithHandler(s, messageHandler[T]{withInfo: pull.deliver})
		pull.endpoint, pull.subscriber.waitForLoop = pull.subscriber.endpoint, pull.waitForLoop
		return pull
	})
}

// Connect joins topic again after Stop. It does not wait for publishers. It does nothing if the
// subscriber is connected to topic, and returns InvalidArgument if it is connected to another.
func (s *PullSubscriber[T]) Connect(topic string) error { return s.subscriber.Connect(topic) }

// OnDecodeError sets the callback for payloads that cannot be decoded, with the codec's own error.
// The callback owns the payload. Such payloads are counted and logged, and never reach the loop. With
// [WithDecodeErrors] they reach the loop instead.
func (s *PullSubscriber[T]) OnDecodeError(handle func(payload []byte, err error)) {
	s.subscriber.OnDecodeError(handle)
}

// Messages returns an iterator over the subscriber's messages, which the loop owns and may keep. It
// blocks while there are none, and ends when ctx ends or the subscriber stops; ctx.Err tells which.
// After break or the end of ctx the subscriber stays connected, and the next loop continues with the
// next message. If several loops run at once, each message goes to one of them.
//
// The loop body counts as one of the endpoint's callbacks. It runs on the caller's goroutine, but
// never at the same time as another, and Done and Shutdown wait for it. Later callbacks of the endpoint
// and its group, such as OnEvent's, wait until a loop has taken the messages before them.
func (s *PullSubscriber[T]) Messages(ctx context.Context) iter.Seq2[T, MessageInfo] {
	return func(yield func(T, MessageInfo) bool) {
		runBody := func(d *delivery[T]) bool {
			defer func() { s.handled <- struct{}{} }()
			return yield(d.msg, d.info)
		}
		for stopping := s.core.Stopping(); ctx.Err() == nil; {
			select {
			case d := <-s.deliveries:
				if d != nil && !runBody(d) {
					return
				}
			case <-stopping:
				return
			case <-ctx.Done():
			}
		}
	}
}

// waitForLoop returns once a loop is running, so that a message that expires until then can be dropped.
func (s *PullSubscriber[T]) waitForLoop() {
	select {
	case s.deliveries <- nil:
	case <-s.core.Stopping():
	}
}

// deliver waits for the loop body, so that the next message stays in the backlog, where the QoS applies to it.
func (s *PullSubscriber[T]) deliver(msg T, info MessageInfo) {
	s.current = delivery[T]{msg, info}
	select {
	case s.deliveries <- &s.current:
		<-s.handled
	case <-s.core.Stopping():
	}
	s.current = delivery[T]{}
}
