package dynamic

import (
	"context"
	"slices"

	"github.com/ddsbus/ddsbus/wrapper"
)

// NewPublisher returns a publisher of messages of type t that is connected to topic. It waits for
// discovery and fails as [wrapper.NewPublisher] does.
func NewPublisher(n *wrapper.Node, topic string, t *Type, opts ...wrapper.Option) (*wrapper.Publisher[Message], error) {
	return NewPublisherContext(context.Background(), n, topic, t, opts...)
}

// NewPublisherContext makes a publisher as [NewPublisher] does, but returns wrapper.Timeout or
// wrapper.Canceled if ctx ends first. Once it has returned, ctx has no effect on the publisher.
func NewPublisherContext(ctx context.Context, n *wrapper.Node, topic string, t *Type, opts ...wrapper.Option) (*wrapper.Publisher[Message], error) {
	return wrapper.NewPublisherContext[Message](ctx, n, topic, t.options(opts)...)
}

// NewSubscriber returns a subscriber of messages of type t that is connected to topic. handle gets one
// message at a time, and may keep it. The errors are those of [wrapper.NewSubscriber].
func NewSubscriber(n *wrapper.Node, topic string, t *Type, handle func(Message), opts ...wrapper.Option) (*wrapper.Subscriber[Message], error) {
	return wrapper.NewSubscriber(n, topic, handle, t.options(opts)...)
}

// NewServer returns a server with the types of s that is connected to service. handle may be called
// before it returns. The errors are those of [wrapper.NewServer].
func NewServer(n *wrapper.Node, service string, s Service, handle wrapper.Handler[Message, Message], opts ...wrapper.Option) (*wrapper.Server[Message, Message], error) {
	return wrapper.NewServer(n, service, handle, s.options(opts)...)
}

// NewClient returns a client with the types of s that is connected to service. It does not wait for a
// server. The errors are those of [wrapper.NewClient].
func NewClient(n *wrapper.Node, service string, s Service, opts ...wrapper.Option) (*wrapper.Client[Message, Message], error) {
	return wrapper.NewClient[Message, Message](n, service, s.options(opts)...)
}

func (t *Type) options(more []wrapper.Option) []wrapper.Option {
	return slices.Concat([]wrapper.Option{wrapper.WithEncoding[Message](t)}, more)
}

func (s Service) options(more []wrapper.Option) []wrapper.Option {
	return slices.Concat(s.Request.options(nil), []wrapper.Option{wrapper.WithReplyEncoding[Message](s.Response)}, more)
}
