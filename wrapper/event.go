package wrapper

import "github.com/ddsbus/ddsbus/internal/bus"

// An Event is a change in an endpoint's health. An endpoint's OnEvent method sets the callback for it.
type Event struct {
	// Kind says what happened.
	Kind EventKind
	// Topic is the topic or service that it happened on.
	Topic string
	// Detail is a sentence for people. Its wording may change.
	Detail string
	// Alive counts a subscriber's publishers that are alive. It is set only for EventLiveliness.
	Alive int
	// NotAlive counts those whose lease has expired. It is 1 in a publisher's event about its own lease.
	NotAlive int
}

// EventKind says what an Event is about.
type EventKind string

const (
	// EventDeadlineMissed comes once for each Deadline period without a message.
	EventDeadlineMissed EventKind = "deadline missed"
	// EventLiveliness tells a native subscriber that a publisher came, went or let its lease expire,
	// and tells a publisher that its own lease expired.
	EventLiveliness EventKind = "liveliness changed"
	// EventIncompatibleQoS is a peer that offers less than the subscriber asks for.
	EventIncompatibleQoS EventKind = "incompatible QoS"
	// EventMismatch is a peer with another type, layout, codec or wire, or a duplicate server.
	EventMismatch EventKind = "mismatch"
)

// String returns the constant's value, such as "deadline missed".
func (k EventKind) String() string { return string(k) }

// OnEvent sets the callback for changes in the endpoint's health, before or after Connect. It runs
// in its turn among the endpoint's other callbacks. By default there is none, and nil removes it.
func (e endpoint) OnEvent(handle func(Event)) {
	if handle == nil {
		e.core.OnEvent(nil)
		return
	}
	e.core.OnEvent(func(event bus.Event) {
		handle(Event{Kind: EventKind(event.Kind), Topic: event.Topic, Detail: event.Detail, Alive: event.Alive, NotAlive: event.NotAlive})
	})
}
