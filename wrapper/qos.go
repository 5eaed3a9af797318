package wrapper

import (
	"fmt"
	"time"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/qos"
)

// QoS is an endpoint's quality of service. The zero value is invalid, so start from [DefaultQoS] or
// GetQos. A value out of range makes SetQos or Connect return InvalidArgument.
type QoS struct {
	// History says what happens when a subscriber falls behind. The default is KeepLast.
	History History `json:"history,omitempty"`
	// Depth is how many of the newest messages of each topic or key are kept, from 1 to 100. It is also
	// how many a late joiner of a durable topic gets, so a durable subscriber keeps that many of each
	// publisher. The default is 10.
	Depth int `json:"depth"`
	// Reliability says whether lost packets are sent again. The default is Reliable.
	Reliability Reliability `json:"reliability,omitempty"`
	// Durability says whether a subscriber gets messages from before it connected. The default is Volatile.
	Durability Durability `json:"durability,omitempty"`
	// Backlog is how many bytes of messages are kept beyond the newest Depth. Each message counts 64 bytes
	// extra. The default is 64 MiB.
	Backlog int `json:"backlog"`
	// Deadline is the longest expected gap between messages. A longer one is counted, logged and
	// reported as EventDeadlineMissed. The default, 0, is no limit.
	Deadline time.Duration `json:"deadline,omitempty"`
	// Lifespan is the age past which a message is not delivered. The default, 0, is no limit.
	Lifespan time.Duration `json:"lifespan,omitempty"`
	// Liveliness says how a publisher on the native wire shows that it is alive. By default it has no lease.
	Liveliness Liveliness `json:"liveliness,omitzero"`
	// Partition separates the endpoints of one topic. They meet only in equal partitions, or where one is
	// a pattern with * or ? that matches the other. The default is "".
	Partition string `json:"partition,omitempty"`
	// Representation is the version of CDR on the native wire. See [WithRepresentation].
	Representation Representation `json:"representation,omitempty"`
	// Ownership can give each instance one publisher on the native wire. See [WithExclusiveOwnership].
	Ownership Ownership `json:"ownership,omitzero"`
	// MinSeparation is a subscriber's time filter on the native wire. See [WithTimeFilter].
	MinSeparation time.Duration `json:"min_separation,omitempty"`
}

// MaxDepth is the greatest QoS.Depth.
const MaxDepth = qos.MaxDepth

// DefaultQoS returns keep-last 10, reliable and volatile, with a 64 MiB backlog.
func DefaultQoS() QoS { return convertQoS(qos.Default()) }

func convertQoS(q qos.QoS) QoS {
	return QoS{
		History: History(q.History), Depth: q.Depth, Reliability: Reliability(q.Reliability), Durability: Durability(q.Durability),
		Backlog: q.Backlog, Deadline: q.Deadline, Lifespan: q.Lifespan, Liveliness: Liveliness(q.Liveliness), Partition: q.Partition,
		Representation: Representation(q.Representation), Ownership: Ownership(q.Ownership), MinSeparation: q.MinSeparation,
	}
}

func (q QoS) toCore() qos.QoS {
	return qos.QoS{
		History: qos.History(q.History), Depth: q.Depth, Reliability: qos.Reliability(q.Reliability), Durability: qos.Durability(q.Durability),
		Backlog: q.Backlog, Deadline: q.Deadline, Lifespan: q.Lifespan, Liveliness: qos.Liveliness(q.Liveliness), Partition: q.Partition,
		Representation: cyclone.Representation(q.Representation), Ownership: qos.Ownership(q.Ownership), MinSeparation: q.MinSeparation,
	}
}

// History says what happens when a subscriber falls behind by more than its depth and backlog.
type History uint8

const (
	// KeepLast drops the oldest messages.
	KeepLast History = iota
	// KeepAll makes the publisher wait, if both ends have it.
	KeepAll
)

// String returns "keep-last" or "keep-all", or "History(N)" for an invalid value.
func (h History) String() string { return formatEnum("History", uint8(h), "keep-last", "keep-all") }

// Reliability says whether lost packets are sent again.
type Reliability uint8

const (
	// Reliable sends lost packets again.
	Reliable Reliability = iota
	// BestEffort does not send them again on the native wire. The legacy wire always does.
	BestEffort
)

// String returns "reliable" or "best-effort", or "Reliability(N)" for an invalid value.
func (r Reliability) String() string {
	return formatEnum("Reliability", uint8(r), "reliable", "best-effort")
}

// Durability says whether a subscriber gets messages from before it connected.
type Durability uint8

const (
	// Volatile gives a subscriber no message from before it connected.
	Volatile Durability = iota
	// TransientLocal gives it each publisher's last Depth messages, if both ends have it.
	TransientLocal
)

// String returns "volatile" or "transient-local", or "Durability(N)" for an invalid value.
func (d Durability) String() string {
	return formatEnum("Durability", uint8(d), "volatile", "transient-local")
}

func formatEnum(typeName string, value uint8, names ...string) string {
	if int(value) < len(names) {
		return names[value]
	}
	return fmt.Sprintf("%s(%d)", typeName, value)
}

// Liveliness says how a publisher on the native wire shows that it is alive. A subscriber connects
// only to publishers that offer at least what it has, and gets an EventLiveliness when a lease expires.
type Liveliness struct {
	// Lease is the time within which a publisher must show that it is alive. 0 never expires.
	Lease time.Duration `json:"lease,omitempty"`
	// Manual makes only PubMsg and AssertLiveliness renew the lease. Otherwise a running process renews it.
	Manual bool `json:"manual,omitempty"`
}

// qosSetters are the settings that publishers and subscribers share. They apply before Connect.
// After it they change nothing, and say so by their error or in the log.
type qosSetters struct{ of *bus.Endpoint }

// SetDurability makes the endpoint transient-local: if both ends are, a subscriber that connects later
// gets each publisher's last Depth messages. The default is volatile.
// After Connect it has no effect, and logs that.
func (q qosSetters) SetDurability() { _ = q.of.Set("SetDurability", (*bus.Config).SetDurability) }

// SetReliability chooses reliable, the default, or best-effort. A best-effort subscriber keeps no
// backlog, unless it is keep-all or was given one. After Connect it has no effect, and logs that.
func (q qosSetters) SetReliability(reliable bool) {
	_ = q.of.Set("SetReliability", func(c *bus.Config) { c.SetReliability(reliable) })
}

// SetDepth keeps the last n messages of each topic or key. The default is 10. On a subscriber it asks
// for only those, so the backlog is 0, unless the subscriber is keep-all or was given one. It returns
// InvalidArgument if n is outside 1 to 100, and after Connect.
func (q qosSetters) SetDepth(n int) error {
	return q.of.Configure("SetDepth", func(c *bus.Config) { c.SetDepth(n) })
}

// SetKeepAll, on both ends, makes the publisher wait for a slow subscriber, where by default the oldest
// messages are dropped. The backlog is then 64 MiB unless another was given, and Depth says how many
// messages a late joiner gets. After Connect it has no effect, and logs that.
func (q qosSetters) SetKeepAll() { _ = q.of.Set("SetKeepAll", (*bus.Config).SetKeepAll) }

// SetQos replaces the whole QoS, including what earlier setters gave. To change a part, start from
// GetQos. It returns InvalidArgument for a value out of range, and after Connect.
func (q qosSetters) SetQos(qos QoS) error {
	return q.of.Configure("SetQos", func(c *bus.Config) { c.SetQoS(qos.toCore()) })
}

// GetQos returns a copy of the QoS that the options and setters have given.
func (q qosSetters) GetQos() QoS { return convertQoS(q.of.Config().QoS) }
