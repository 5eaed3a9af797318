package wrapper

import (
	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/discovery"
)

// CreatePublisher returns the publisher of that name, which it makes if there is none. A new one is
// on the default node, and not connected. An existing one keeps its options. If the name is held by
// another kind or type, the result's Connect returns DuplicateName.
func CreatePublisher[T any](name string, opts ...Option) *Publisher[T] {
	p := newPublisher[T](newSettings(discovery.RolePublisher, name, nil, opts))
	return register(p.endpoint, p)
}

// CreateSubscriber returns the subscriber of that name, which it makes if there is none.
// A new one is on the default node, and not connected. An existing one keeps its options and its
// handler. If the name is held by another kind or type, the result's Connect returns DuplicateName.
func CreateSubscriber[T any](name string, handle func(T), opts ...Option) *Subscriber[T] {
	s := newSubscriber(newSettings(discovery.RoleSubscriber, name, nil, opts), handle)
	return register(s.endpoint, s)
}

// CreateSubscriberWithInfo returns the subscriber of that name, as [CreateSubscriber] does. The handler
// of a new one takes each message's MessageInfo too.
func CreateSubscriberWithInfo[T any](name string, handle func(T, MessageInfo), opts ...Option) *Subscriber[T] {
	s := newSubscriberWithHandler(newSettings(discovery.RoleSubscriber, name, nil, opts), messageHandler[T]{withInfo: handle})
	return register(s.endpoint, s)
}

// CreateServer returns the server of that name, which it makes if there is none.
// A new one is on the default node, and not connected. An existing one keeps its options and its
// handler. If the name is held by another kind or type, the result's Connect returns DuplicateName.
func CreateServer[Req, Resp any](name string, handle Handler[Req, Resp], opts ...Option) *Server[Req, Resp] {
	s := newServer(newSettings(discovery.RoleServer, name, nil, opts), handle)
	return register(s.endpoint, s)
}

// CreateClient returns the client of that name, which it makes if there is none.
// A new one is on the default node, and not connected. An existing one keeps its options.
// If the name is held by another kind or type, the result's Connect returns DuplicateName.
func CreateClient[Req, Resp any](name string, opts ...Option) *Client[Req, Resp] {
	c := newClient[Req, Resp](newSettings(discovery.RoleClient, name, nil, opts))
	return register(c.endpoint, c)
}

func register[E Endpoint](e endpoint, fresh E) E {
	holder := bus.Register(e.core, fresh)
	if same, ok := holder.(E); ok {
		return same
	}
	e.core.Break(newError(DuplicateName, "%q is held by a %T", e.Name(), holder))
	return fresh
}

// Get returns the endpoint that a Create function made with that name, if it is an E.
func Get[E Endpoint](name string) (E, bool) {
	e, ok := bus.Lookup(name).(E)
	return e, ok
}

// Lookup returns the endpoint that a Create function made with that name, or nil unless there is one
// and it is an E.
func Lookup[E Endpoint](name string) E {
	e, _ := Get[E](name)
	return e
}

// Release stops and forgets the endpoint or legacy API of that name, and every endpoint of the
// group of that name. It blocks as Stop does, and does nothing if there is none.
func Release(name string) { bus.Release(name) }

// Clear releases everything that the factories of both layers have made, but for the endpoints and
// groups named in keep. It stops them together, and blocks as Stop does.
func Clear(keep ...string) { bus.Clear(keep...) }

// SetNodeName names the default node, for endpoints that connect afterwards. It starts as the
// program's name.
func SetNodeName(name string) { bus.DefaultNode().SetName(name) }

// Configure applies options to the default node, which the legacy API uses too. It returns
// InvalidArgument while one of the node's endpoints is connected.
func Configure(opts ...NodeOption) error {
	return bus.DefaultNode().Configure(func(s *bus.NodeSettings) { *s = applyNodeOptions(*s, opts) })
}
