package wire

import (
	"encoding/binary"
	"sync/atomic"

	"github.com/ddsbus/ddsbus/internal/cyclone"
)

var lastID atomic.Uint32

// NextID returns a number for one of this process's endpoints, inboxes, streams or pings.
func NextID() uint32 { return lastID.Add(1) }

// A PublisherID identifies a message's publisher. On the native wire it is the GUID of the DDS
// writer. On the legacy wire it is the participant's prefix, the packet's sender field, and two zero
// bytes, which end no writer's GUID.
type PublisherID cyclone.GUID

// NewLegacyPublisherID returns the ID of the publishers of one outbox.
func NewLegacyPublisherID(participant cyclone.Prefix, sender uint16) (id PublisherID) {
	binary.BigEndian.PutUint16(id[copy(id[:], participant[:]):], sender)
	return id
}

// IsZero reports whether id identifies no publisher.
func (id PublisherID) IsZero() bool { return id == PublisherID{} }

func (id PublisherID) String() string { return cyclone.GUID(id).String() }
