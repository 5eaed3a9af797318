package wrapper

import (
	"time"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/receivequeue"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// MessageInfo describes a message that has been received.
type MessageInfo struct {
	// Topic is the topic that it was published on, also if the subscription is to a subtree.
	Topic string
	// Publisher tells its publisher from others. Graph.FindPublisher returns the node and the process.
	Publisher PublisherID
	// SourceTime is when it was sent, by the publisher's clock. On the legacy wire the messages of one
	// packet share it, and a durable message that is sent to a late subscriber has the time of that sending.
	SourceTime time.Time
	// ReceiveTime is when it arrived in this process, before any wait in the backlog.
	ReceiveTime time.Time
	// Size is the length of its payload in bytes.
	Size int
	// Err is the codec's own error if it did not decode. It is nil without WithDecodeErrors.
	Err error
	// InstanceState is InstanceAlive for a message. Any other state needs WithInstanceStates.
	InstanceState InstanceState
}

// A PublisherID identifies one connection of a publisher. It is comparable, and prints in hexadecimal.
// On the legacy wire the publishers of one group share an ID.
type PublisherID struct{ core wire.PublisherID }

// IsZero reports whether id identifies no publisher, as in the MessageInfo of a request.
func (id PublisherID) IsZero() bool { return id.core.IsZero() }

// String returns the ID in hexadecimal. On the native wire it is the GUID of the DDS writer.
func (id PublisherID) String() string { return id.core.String() }

// newMessageInfo takes m's origin as a parameter so that it is small enough to be inlined.
func newMessageInfo(m *bus.Message, origin *receivequeue.Origin, decodeErr error) MessageInfo {
	return MessageInfo{
		Topic: m.Topic, Publisher: PublisherID{origin.Publisher}, SourceTime: origin.SourceTime, ReceiveTime: origin.ReceiveTime,
		Size: len(m.Data), Err: decodeErr, InstanceState: InstanceState(origin.State),
	}
}
