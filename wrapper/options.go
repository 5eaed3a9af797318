package wrapper

import (
	"slices"
	"time"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/netconfig"
	"github.com/ddsbus/ddsbus/internal/qos"
)

// An Option is a setting of an endpoint. Their order matters only where one is repeated: then the
// last holds. A bad one, or one that the kind of endpoint has no use for, makes Connect return
// InvalidArgument.
type Option func(*settings)

type settings struct {
	bus.Config
	message, reply formatSettings
	decodeErrors   bool
	baseQoS        *QoS // from WithQos
	// setHandler gives a Multi endpoint of this role its first handler. It may be nil.
	setHandler func(endpoint any)
	// describeRequest returns the type of a MultiServer's first handler. It may be nil.
	describeRequest func(formatSettings) discovery.Type
	err             error
}

// only refuses an option on other kinds of endpoint.
func (s *settings) only(option string, roles ...discovery.Role) {
	if !slices.Contains(roles, s.Role) {
		s.err = newError(InvalidArgument, "%s does not apply to a %s", option, s.Role)
	}
}

func topicOption(name string, change func(*bus.Config)) Option {
	return func(s *settings) {
		s.only(name, discovery.RolePublisher, discovery.RoleSubscriber)
		change(&s.Config)
	}
}

func replyOption(name string, change func(*formatSettings)) Option {
	return func(s *settings) {
		s.only(name, discovery.RoleServer, discovery.RoleClient)
		change(&s.reply)
	}
}

// WithCodec puts the endpoint on the legacy wire, where c encodes its messages. By default an endpoint
// is on the native wire, and encodes CDR. A nil c, or a type that c cannot carry, is InvalidArgument.
func WithCodec(c Codec) Option {
	return func(s *settings) {
		if c == nil {
			s.err = newError(InvalidArgument, "WithCodec was given nil")
		}
		s.Wire, s.message.codec = discovery.LegacyWire, c
	}
}

// WithReplyCodec encodes a service's replies with c. By default they have the codec of its requests.
// It is for servers and clients, and needs WithCodec too.
func WithReplyCodec(c Codec) Option {
	return replyOption("WithReplyCodec", func(f *formatSettings) { f.codec = c })
}

// WithDecodeErrors has the handler called for a payload that does not decode too, with whatever the
// codec filled in. The codec's own error is then in MessageInfo.Err, Call.Err or RequestInfo. Such a
// payload counts as Received, and is neither logged nor counted in DecodeErrors. The option is for
// servers, and for subscribers whose handler takes a MessageInfo.
func WithDecodeErrors() Option {
	return func(s *settings) {
		s.only("WithDecodeErrors", discovery.RoleSubscriber, discovery.RoleServer)
		s.decodeErrors = true
	}
}

// WithEncoding makes e encode messages or requests on the native wire. The default is package cdr's
// codec for T. With WithCodec, or on an endpoint of one type other than T, it is InvalidArgument.
func WithEncoding[T any](e Encoding[T]) Option { return func(s *settings) { s.message.encoding = e } }

// WithReplyEncoding makes e encode replies on the native wire. The default is package cdr's codec for
// T. It is for servers and clients, and does not combine with WithCodec.
func WithReplyEncoding[T any](e Encoding[T]) Option {
	return replyOption("WithReplyEncoding", func(f *formatSettings) { f.encoding = e })
}

// WithTypeName gives the DDS type name of messages or requests, such as "geometry::Pose". A plain
// struct's is otherwise its Go name, without the package.
func WithTypeName(name string) Option { return func(s *settings) { s.message.typeName = name } }

// WithReplyTypeName gives the DDS type name of replies. A plain struct's is otherwise its Go name,
// without the package. It is for servers and clients.
func WithReplyTypeName(name string) Option {
	return replyOption("WithReplyTypeName", func(f *formatSettings) { f.typeName = name })
}

// WithGroup makes endpoints act as one legacy API did: their callbacks run one at a time, their
// order holds across topics on the legacy wire, and Release(name) releases them all. By default an
// endpoint is in no group.
func WithGroup(name string) Option { return func(s *settings) { s.Group = name } }

// WithAllSubscriptions has a publisher's SubNotify and UnSubNotify report every subscription on the
// legacy wire, as it was written. By default they report those that take its topic. It needs WithCodec.
func WithAllSubscriptions() Option {
	return func(s *settings) {
		s.only("WithAllSubscriptions", discovery.RolePublisher)
		s.AllSubscriptions = true
	}
}

// WithQos replaces the default QoS. Options for single settings, such as WithPartition, apply on top
// of it. Of the QoS, a server or a client uses Backlog, Lifespan, Partition and Representation.
func WithQos(qos QoS) Option { return func(s *settings) { s.baseQoS = &qos } }

// WithDurability makes a publisher or a subscriber transient-local. If both ends are, a subscriber that
// connects later gets each publisher's last Depth messages. The default is volatile.
func WithDurability() Option { return topicOption("WithDurability", (*bus.Config).SetDurability) }

// WithReliability makes a publisher or a subscriber reliable, which is the default, or best-effort. On
// the native wire best-effort does not send lost packets again. A best-effort subscriber keeps no
// backlog, unless it has WithKeepAll or WithBacklog.
func WithReliability(reliable bool) Option {
	return topicOption("WithReliability", func(c *bus.Config) { c.SetReliability(reliable) })
}

// WithDepth makes a publisher or a subscriber keep the newest n messages of each topic or key, from 1
// to 100. The default is 10. A subscriber then keeps only those, unless it has WithKeepAll or
// WithBacklog. A durable publisher keeps them for subscribers that connect later.
func WithDepth(n int) Option { return topicOption("WithDepth", func(c *bus.Config) { c.SetDepth(n) }) }

// WithKeepAll makes PubMsg wait, if a publisher and a subscriber both have it, while the latter's backlog is
// full. By default the oldest messages are dropped instead. The backlog is 64 MiB unless WithBacklog
// gives another.
func WithKeepAll() Option { return topicOption("WithKeepAll", (*bus.Config).SetKeepAll) }

// WithDeadline sets the longest gap that a publisher or a subscriber expects between messages. Each
// longer gap is counted, logged and reported to OnEvent. The default, 0, is no limit. On the native
// wire a subscriber connects only to publishers whose deadline is no longer than its own.
func WithDeadline(d time.Duration) Option {
	return topicOption("WithDeadline", func(c *bus.Config) { c.QoS.Deadline = d })
}

// WithLiveliness sets how a publisher on the native wire shows that it is alive, or how a subscriber
// needs it to. By default there is no lease. An expired lease is reported to OnEvent.
func WithLiveliness(l Liveliness) Option {
	return topicOption("WithLiveliness", func(c *bus.Config) { c.QoS.Liveliness = qos.Liveliness(l) })
}

// WithPartition lets the endpoint meet only others in the partition of that name. A name with * or ?
// is a pattern that meets each partition that it matches. The default is the partition "".
func WithPartition(name string) Option { return func(s *settings) { s.QoS.Partition = name } }

// WithBacklog sets how many bytes are kept beyond the newest Depth messages: by a subscriber or a
// server for its handler, and by a publisher for each subscriber that has stalled. It holds whatever
// the depth, history and reliability are. The default is 64 MiB, and a negative size is InvalidArgument.
func WithBacklog(bytes int) Option { return func(s *settings) { s.SetBacklog(bytes) } }

// WithHighWaterMark bounds the backlog in messages as well as bytes. For a client it bounds the calls
// that wait for a server. 0 or less is no such bound, which is the default.
func WithHighWaterMark(messages int) Option {
	return func(s *settings) { s.SetHighWaterMark(messages) }
}

// WithLifespan sets the age past which a message is dropped and not delivered. If both ends have one,
// the shorter applies. 0 or less is no limit, which is the default.
func WithLifespan(d time.Duration) Option { return func(s *settings) { s.SetLifespan(d) } }

// WithMaxMessageSize sets the encoded size above which a message is refused, from 1 byte to 2047 MiB.
// The default is 256 MiB. A sender gets TooLarge, and a receiver counts and logs the message.
func WithMaxMessageSize(bytes int) Option { return func(s *settings) { s.MaxSize = bytes } }

// WithDispatchThread chooses where the callbacks of a subscriber, server or client run. With true, the
// default, that is the endpoint's own goroutine. With false it is Cyclone's receive thread, which saves
// a few microseconds, but a callback that blocks there stops all of the process's traffic.
func WithDispatchThread(enable bool) Option {
	return func(s *settings) {
		s.only("WithDispatchThread", discovery.RoleSubscriber, discovery.RoleServer, discovery.RoleClient)
		s.Inline = !enable
	}
}

// WithConcurrency lets a server run its handler for n requests at once, so the handler must be safe
// for concurrent use. The default is 1, and less is InvalidArgument.
func WithConcurrency(n int) Option {
	return func(s *settings) {
		s.only("WithConcurrency", discovery.RoleServer)
		s.Concurrency = n
	}
}

// WithNodeName sets the node name that tools show for this endpoint. The default is its node's name.
func WithNodeName(name string) Option { return func(s *settings) { s.NodeName = name } }

// WithHost opens this endpoint alone to the network. A publisher or server gives its own address, or
// "*"; a subscriber or client names the host to hear. Ends that both have it meet only on equal ports.
// By default an endpoint has its node's reach. See docs/network.md.
func WithHost(ip string, port int) Option {
	return func(s *settings) { s.Host = netconfig.Host{IP: ip, Port: port} }
}

// AsRelay marks the endpoint as one end of a bridge. Such ends never meet each other, so what a
// bridge relays is not relayed back.
func AsRelay() Option { return func(s *settings) { s.Relay = true } }

func newSettings(role discovery.Role, name string, node *bus.Node, opts []Option) *settings {
	applyOptions := func(base QoS) *settings {
		s := &settings{Config: bus.NewConfig(role, discovery.TypedLayer, discovery.NativeWire, name)}
		s.Node = node
		s.SetQoS(base.toCore())
		for _, opt := range opts {
			opt(s)
		}
		return s
	}
	s := applyOptions(DefaultQoS())
	if s.baseQoS != nil {
		s = applyOptions(*s.baseQoS)
	}
	switch s.Role {
	case discovery.RoleServer:
		s.reply.representation = s.QoS.Representation
	case discovery.RoleClient:
		s.message.representation = s.QoS.Representation
	}
	if s.reply.codec == nil {
		s.reply.codec = s.message.codec
	} else if s.message.codec == nil {
		s.err = newError(InvalidArgument, "WithReplyCodec needs WithCodec too")
	}
	return s
}
