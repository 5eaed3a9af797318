package wrapper

import (
	"cmp"
	"context"
	"time"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/keysample"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/status"
)

// An InstanceState is the state of an instance, which is the messages of a topic that have one key.
type InstanceState uint8

const (
	// InstanceAlive is the state that comes with every message.
	InstanceAlive InstanceState = iota
	// InstanceDisposed says that a publisher has disposed the instance: what it stands for no longer exists.
	InstanceDisposed
	// InstanceNoWriters says that each publisher of the instance has unregistered it, stopped, died or
	// let its lease expire.
	InstanceNoWriters
)

// String returns "alive", "disposed" or "no-writers", or "InstanceState(N)" for an invalid value.
func (s InstanceState) String() string {
	return formatEnum("InstanceState", uint8(s), "alive", "disposed", "no-writers")
}

// WithInstanceStates has a subscriber's handler also called when an instance is disposed, or when one that
// it has received has no writers left. The call follows that instance's messages, and counts as Received.
// MessageInfo.InstanceState gives the state, and the message has only its key fields set. A later message
// makes the instance alive again. By default the handler gets only messages.
//
// The subscriber remembers the key of each live instance. The option needs the native wire, a handler that
// takes a MessageInfo, and a type with a key. A MultiSubscriber applies it to those of its types that have one.
func WithInstanceStates() Option {
	return func(s *settings) {
		s.only("WithInstanceStates", discovery.RoleSubscriber)
		s.ReportsStates = true
	}
}

// Ownership says which publishers of an instance a subscriber receives. A topic without a key is one instance.
type Ownership struct {
	// Exclusive makes a subscriber receive only the strongest live publisher of each instance. Two ends
	// connect only if they agree on it. By default every publisher is received.
	Exclusive bool `json:"exclusive,omitempty"`
	// Strength ranks exclusive publishers, and the highest wins. It means nothing for a subscriber.
	Strength int32 `json:"strength,omitempty"`
}

// WithExclusiveOwnership makes a subscriber on the native wire receive each instance from one publisher: the
// one with the highest strength that has written it. Another takes over with its next message once the owner
// unregisters the instance, stops, dies, lets its lease expire, or is silent for the subscriber's deadline.
// Publishers and subscribers must all have the option, and a subscriber's strength is ignored.
func WithExclusiveOwnership(strength int32) Option {
	return topicOption("WithExclusiveOwnership", func(c *bus.Config) { c.QoS.Ownership = qos.Ownership{Exclusive: true, Strength: strength} })
}

// WithTimeFilter gives a subscriber on the native wire at most one message of each instance for each
// minSeparation. The others are skipped, and not counted as dropped. The last value always arrives: if no
// later message passes, it comes twice minSeparation after the previous one, or when its instance ends. The
// default, 0, is no filter. A negative value, or one above the deadline, is InvalidArgument.
func WithTimeFilter(minSeparation time.Duration) Option {
	return func(s *settings) {
		s.only("WithTimeFilter", discovery.RoleSubscriber)
		s.QoS.MinSeparation = minSeparation
	}
}

// Dispose tells subscribers that the instance with the key of msg no longer exists. Only the key fields of
// msg are sent, in order with the publisher's messages. It waits and fails as PubMsg does, and returns
// InvalidArgument unless the publisher is on the native wire and its type has a key.
func (p *Publisher[T]) Dispose(msg T) error {
	return p.changeInstance("dispose with", cyclone.Dispose, &msg)
}

// Unregister tells subscribers that this publisher no longer updates the instance with the key of msg. That
// gives up its ownership, and frees its durable history. Stop does the same for all instances. It waits and
// fails as Dispose does.
func (p *Publisher[T]) Unregister(msg T) error {
	return p.changeInstance("unregister with", cyclone.Unregister, &msg)
}

func (p *Publisher[T]) changeInstance(op string, change cyclone.Change, msg *T) error {
	return p.core.RecordError(status.Wrap(op, p.Name(), p.format.changeInstance(p.publisher, change, msg)))
}

// Dispose ends an instance of topic, as [Publisher.Dispose] does. It also waits and fails as PubMsg does.
func (p *MultiPublisher) Dispose[T any](topic string, msg T) error {
	return p.changeInstance("dispose on", topic, cyclone.Dispose, &msg)
}

// Unregister gives up an instance of topic, as [Publisher.Unregister] does. It waits and fails as Dispose does.
func (p *MultiPublisher) Unregister[T any](topic string, msg T) error {
	return p.changeInstance("unregister on", topic, cyclone.Unregister, &msg)
}

func (p *MultiPublisher) changeInstance[T any](op, topic string, change cyclone.Change, msg *T) error {
	if p.format.codec != nil {
		return p.core.RecordError(status.Wrap(op, topic, errNoKeyCodec))
	}
	publisher, format, err := p.openNativeTopic[T](context.Background(), topic)
	if err != nil {
		return err
	}
	return p.core.RecordError(status.Wrap(op, topic, format.changeInstance(publisher, change, msg)))
}

var errNoKeyCodec = newError(InvalidArgument, "instances need the native wire, and a type with a key whose Encoding has AppendKey and a schema")

func (f *format[T]) changeInstance(publisher *bus.Publisher, change cyclone.Change, msg *T) error {
	if f.keys == nil {
		return errNoKeyCodec
	}
	key, keyErr := f.keys.encoding.AppendKey(nil, msg)
	hash, hashErr := f.keyHash(msg)
	if err := cmp.Or(keyErr, hashErr); err != nil {
		return newEncodeError[T](err)
	}
	return publisher.ChangeInstance(change, key, hash)
}

// A keyedEncoding can give the key of a message.
type keyedEncoding[T any] interface {
	Encoding[T]
	AppendKey(dst []byte, msg *T) ([]byte, error)
}

// A keyCodec implements discovery.KeyCodec.
type keyCodec[T any] struct {
	*keysample.Codec
	encoding keyedEncoding[T]
}

func (c *keyCodec[T]) ExtractKey(sample []byte) ([]byte, error) {
	var msg T
	if err := c.encoding.Decode(sample, &msg); err != nil {
		return nil, err
	}
	return c.encoding.AppendKey(nil, &msg)
}
