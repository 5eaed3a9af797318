package receivequeue

import (
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A Service takes a client's or a server's messages as they arrive, in place of the queue. Its functions
// are called under no lock, on the thread that delivers, and must not block.
type Service struct {
	// HeaderSize is the most that is header in a message, which does not count towards the size limit.
	HeaderSize int
	Receive    func(Arrival)
	// ReceiveControl, if set, is given the controls that carry deadlines.
	ReceiveControl func(from *peer.Peer, c wire.Control)
}

// An Arrival is a request or a reply.
type Arrival struct {
	Stream *Stream
	// Data is only the start of a message above the size limit. On the legacy wire the service may keep
	// a whole one. Any other is borrowed.
	Data      []byte
	Size      int
	Stamp     int64
	ExpiresAt monotime.Time // by its lifespan, or zero

	// On the native wire:
	Writer *cyclone.Entity
	Sample cyclone.Arrival
}

// IsOversized reports whether the message was above the size limit, so that Data is incomplete.
func (a *Arrival) IsOversized() bool { return len(a.Data) < a.Size }

// callService releases the dispatcher's lock while the service takes a.
func (d *Dispatcher) callService(service *Service, a *Arrival) {
	d.mu.Unlock()
	defer d.mu.Lock()
	service.Receive(*a)
}
