package peer

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/wakeup"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A Writer is a DDS writer, with the methods of cyclone.Writer.
type Writer interface {
	Write(bytes []byte, samples []cyclone.Sample) (int, error)
	WaitForAcks(timeout time.Duration) bool
	Close()
}

// A Connection writes to one peer's inbox topic: the packets of the legacy wire, and the controls
// of both wires. It has its own DDS writer, so a frozen peer blocks no other. The connection to the
// local participant has none, and delivers packets directly.
type Connection struct {
	peer   *Peer
	writer Writer // set before isOpen
	isOpen atomic.Bool
	opened chan struct{}
	wake   chan struct{}

	mu       sync.Mutex
	controls []byte // not yet written
	packet   []byte
	sample   [1]cyclone.Sample
}

// Connect returns the connection to p. The first call starts to open it.
func (p *Peer) Connect() *Connection {
	p.connectOnce.Do(func() {
		p.connection.Store(&Connection{peer: p, opened: make(chan struct{}), wake: make(chan struct{}, 1)})
		p.local.Go(p.connection.Load().run)
	})
	return p.connection.Load()
}

// HasConnection reports whether Connect has been called.
func (p *Peer) HasConnection() bool { return p.connection.Load() != nil }

// run owns the writer, and writes the controls that Post could not.
func (c *Connection) run() {
	if !c.peer.IsSelf() {
		matched := make(chan struct{}, 1)
		writer, err := c.peer.local.Dial(c.peer.Prefix, func() { wakeup.Signal(matched) })
		if err != nil {
			slog.Error("ddsbus: cannot reach a peer", "peer", c.peer.Prefix, "cause", err)
			return
		}
		defer writer.Close()
		if !c.waitFor(matched) || c.peer.SameHost && !c.completeHandshake(writer) {
			return
		}
		c.writer = writer
		c.isOpen.Store(true)
	}
	close(c.opened)
	for isAlive := true; isAlive; isAlive = c.waitFor(c.wake) {
		for !c.writeControls() && !c.peer.IsLost() {
			c.WaitForAcks(wire.StallTimeout)
		}
	}
}

// waitFor returns false if the peer is lost before signal has a value.
func (c *Connection) waitFor(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	case <-c.peer.lost:
		return false
	}
}

// completeHandshake waits until the peer has acknowledged an empty packet, and so accepts all that
// follow without retransmission. It returns false if the peer is lost.
func (c *Connection) completeHandshake(writer Writer) bool {
	empty := (&wire.Packet{Kind: wire.PacketControls}).AppendHeader(nil)
	_, _ = writer.Write(empty, []cyclone.Sample{{Size: uint32(len(empty))}}) // the next write reports an error too
	for !writer.WaitForAcks(wire.StallTimeout) {
		if c.peer.IsLost() {
			return false
		}
	}
	return true
}

// Write writes one packet without blocking. It returns 0 while the connection is opening or full.
func (c *Connection) Write(packet []byte, samples []cyclone.Sample) (int, error) {
	switch {
	case c.isOpen.Load():
		return c.writer.Write(packet, samples)
	case c.peer.IsSelf():
		c.peer.local.Receive(c.peer, packet, samples[0].Stamp)
		return 1, nil
	case c.peer.IsLost():
		return 0, cyclone.ErrClosed
	}
	return 0, nil
}

// WaitForAcks waits for the connection to open or, if it is open, for its packets to be acknowledged.
func (c *Connection) WaitForAcks(timeout time.Duration) bool {
	if c.isOpen.Load() {
		return c.writer.WaitForAcks(timeout)
	}
	return wakeup.WaitTimeout(c.opened, timeout)
}

// Post sends a control to p, in order with the others. It never blocks.
func (p *Peer) Post(control wire.Control) {
	c := p.Connect()
	if p.IsLost() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	isFirst := len(c.controls) == 0
	c.controls = control.Append(c.controls)
	if !isFirst || p.IsSelf() || !c.writeControlsLocked() {
		wakeup.Signal(c.wake)
	}
}

// writeControls reports whether it left none unwritten.
func (c *Connection) writeControls() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.controls) == 0 || c.writeControlsLocked()
}

func (c *Connection) writeControlsLocked() bool {
	c.packet = append((&wire.Packet{Kind: wire.PacketControls}).AppendHeader(c.packet[:0]), c.controls...)
	wire.SealPacket(c.packet)
	c.sample[0] = cyclone.Sample{Size: uint32(len(c.packet))}
	controls := c.controls
	c.controls = controls[:0]
	if c.peer.IsSelf() { // only run gets here, and the recipients take locks that come before mu
		c.mu.Unlock()
		defer c.mu.Lock()
	}
	if writtenCount, err := c.Write(c.packet, c.sample[:]); writtenCount == 0 && err == nil {
		c.controls = controls
		return false
	}
	return true
}

// CountQueuedControlBytes returns the size of the controls that are not yet written.
func (c *Connection) CountQueuedControlBytes() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.controls)
}

// FlushControls waits until a peer other than Self has acknowledged the controls, or timeout passes.
func (c *Connection) FlushControls(timeout time.Duration) {
	for deadline := monotime.Now() + timeout; monotime.Now() < deadline && !c.peer.IsLost(); {
		if isWritten := c.writeControls(); c.WaitForAcks(wire.PollInterval) && isWritten {
			return
		}
	}
}
