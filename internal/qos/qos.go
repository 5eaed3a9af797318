// Package qos has an endpoint's quality of service, with its defaults and limits.
package qos

import (
	"path"
	"strings"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/status"
)

// History says what happens to old messages when a subscriber falls behind.
type History uint8

// The kinds of History.
const (
	KeepLast History = iota
	KeepAll
)

// Reliability says whether lost packets are sent again.
type Reliability uint8

// The kinds of Reliability.
const (
	Reliable Reliability = iota
	BestEffort
)

// Durability says whether a subscriber gets messages from before it connected.
type Durability uint8

// The kinds of Durability.
const (
	Volatile Durability = iota
	TransientLocal
)

// Liveliness says how a publisher shows that it is alive.
type Liveliness struct {
	// Lease is how long a publisher may give no sign of life. Zero is for ever.
	Lease time.Duration `json:"lease,omitempty"`
	// Manual counts only PubMsg and AssertLiveliness as signs, and not the process's running.
	Manual bool `json:"manual,omitempty"`
}

// QoS is an endpoint's quality of service.
type QoS struct {
	History History `json:"history,omitempty"`
	// Depth is how many of the newest messages of each topic or key are always kept, from 1 to 100.
	Depth       int         `json:"depth"`
	Reliability Reliability `json:"reliability,omitempty"`
	Durability  Durability  `json:"durability,omitempty"`
	// Backlog is how many bytes of older messages are kept besides. Each counts 64 bytes extra.
	Backlog int `json:"backlog"`
	// Deadline is the longest expected gap between messages. Zero is no limit.
	Deadline time.Duration `json:"deadline,omitempty"`
	// Lifespan is the age past which a message is not delivered. Zero is no limit.
	Lifespan time.Duration `json:"lifespan,omitempty"`
	// Liveliness applies to the native wire.
	Liveliness Liveliness `json:"liveliness,omitzero"`
	// Partition separates endpoints of one topic: they meet only in equal partitions, or where one
	// is a pattern with * or ? that matches the other.
	Partition string `json:"partition,omitempty"`

	// These apply to the native wire.
	Representation cyclone.Representation `json:"representation,omitempty"`
	Ownership      Ownership              `json:"ownership,omitzero"`
	MinSeparation  time.Duration          `json:"min_separation,omitempty"`
}

// Ownership says whether a subscriber receives only the strongest publisher of each instance.
type Ownership struct {
	Exclusive bool  `json:"exclusive,omitempty"`
	Strength  int32 `json:"strength,omitempty"`
}

// Defaults and limits that both APIs document.
const (
	DefaultDepth   = 10
	MaxDepth       = 100
	DefaultBacklog = 64 << 20
	DefaultMaxSize = 256 << 20
	// LargestMaxSize keeps a sample's size within the 31 bits that Cyclone has for it.
	LargestMaxSize = 2<<30 - 1<<20
	// KeepAllTimeout is how long a keep-all publisher waits for room before it returns Timeout.
	KeepAllTimeout = 5 * time.Second
	// CallTimeout applies to a call that is given no deadline.
	CallTimeout = 5 * time.Second
)

// Default is keep-last 10, reliable and volatile, with a 64 MiB backlog.
func Default() QoS { return QoS{Depth: DefaultDepth, Backlog: DefaultBacklog} }

// Validate returns InvalidArgument if a setting is out of range.
func (q *QoS) Validate() error {
	switch {
	case q.Depth < 1 || q.Depth > MaxDepth:
		return status.Errorf(status.InvalidArgument, "depth %d is outside 1 to %d", q.Depth, MaxDepth)
	case q.History > KeepAll, q.Reliability > BestEffort, q.Durability > TransientLocal:
		return status.Errorf(status.InvalidArgument, "unknown history, reliability or durability in %+v", *q)
	case q.Backlog < 0, q.Deadline < 0, q.Lifespan < 0, q.Liveliness.Lease < 0:
		return status.Errorf(status.InvalidArgument, "negative backlog, deadline, lifespan or lease in %+v", *q)
	case q.Representation > cyclone.XCDR2:
		return status.Errorf(status.InvalidArgument, "unknown representation %d", q.Representation)
	case q.MinSeparation < 0, q.Deadline > 0 && q.MinSeparation > q.Deadline:
		return status.Errorf(status.InvalidArgument, "the time filter's separation %v is negative or above the deadline", q.MinSeparation)
	case strings.ContainsRune(q.Partition, 0):
		return status.Errorf(status.InvalidArgument, "partition %q contains NUL", q.Partition)
	}
	return nil
}

// IsDurable reports whether q is transient-local.
func (q *QoS) IsDurable() bool { return q.Durability == TransientLocal }

// IsLossless reports whether this end would rather wait than drop.
func (q *QoS) IsLossless() bool { return q.History == KeepAll && q.Reliability == Reliable }

// ToDDS returns the QoS of a native reader or writer.
func (q *QoS) ToDDS() cyclone.QoS {
	return cyclone.QoS{
		Reliable:  q.Reliability == Reliable,
		Durable:   q.IsDurable(),
		KeepAll:   q.History == KeepAll,
		Depth:     q.Depth,
		Deadline:  q.Deadline,
		Lifespan:  q.Lifespan,
		Lease:     q.Liveliness.Lease,
		Manual:    q.Liveliness.Manual,
		Partition: q.Partition,

		Representation: q.Representation, Exclusive: q.Ownership.Exclusive, Strength: q.Ownership.Strength, MinSeparation: q.MinSeparation,
	}
}

// MatchPartitions reports whether endpoints in the two partitions meet.
func MatchPartitions(a, b string) bool {
	matches := func(pattern, name string) bool {
		// DDS's only wildcards are * and ?, and they match a slash too.
		quote := strings.NewReplacer(`\`, `\\`, "[", `\[`, "/", "\x00")
		ok, _ := path.Match(quote.Replace(pattern), strings.ReplaceAll(name, "/", "\x00"))
		return ok && !strings.ContainsAny(name, "*?")
	}
	return a == b || matches(a, b) || matches(b, a)
}

// MayMatch is false for a DDS writer and reader that their partitions, reliability, durability, ownership
// or representation keep apart.
func MayMatch(writer, reader *cyclone.QoS) bool {
	return MatchPartitions(reader.Partition, writer.Partition) && (writer.Reliable || !reader.Reliable) && (writer.Durable || !reader.Durable) &&
		writer.Exclusive == reader.Exclusive && reader.Representation != writer.Representation.Other()
}

// FromDDS returns the QoS of a foreign reader or writer.
func FromDDS(dds *cyclone.QoS) QoS {
	q := QoS{
		Depth: dds.Depth, Deadline: dds.Deadline, Lifespan: dds.Lifespan,
		Liveliness: Liveliness{Lease: dds.Lease, Manual: dds.Manual}, Partition: dds.Partition,
		Representation: dds.Representation, Ownership: Ownership{dds.Exclusive, dds.Strength}, MinSeparation: dds.MinSeparation,
	}
	if dds.KeepAll {
		q.History = KeepAll
	}
	if !dds.Reliable {
		q.Reliability = BestEffort
	}
	if dds.Durable {
		q.Durability = TransientLocal
	}
	return q
}

// CheckSize returns TooLarge for a message above the limit.
func CheckSize(size, limit int) error {
	if size > limit {
		return status.Errorf(status.TooLarge, "%d bytes, and the limit is %d", size, limit)
	}
	return nil
}
