// Package peer represents the other DDS participants, and the connection to each.
//
// A Peer is immutable but for two flags that are only ever set, so any goroutine may read it. A
// Connection has one goroutine, which owns its DDS writer, and one lock, for the controls that are
// still to be written. A Local has one, for starting goroutines. Under them no other lock of the core is
// taken, and the DDS write in Post never blocks, so Post may be called under any other lock.
package peer

import (
	"sync"
	"sync/atomic"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A Peer is a participant that has been discovered, or the local one. One that is lost and found
// again is a new Peer with the same Prefix.
type Peer struct {
	GUID      cyclone.GUID
	Prefix    cyclone.Prefix
	UserData  wire.UserData
	IsDDSBus  bool // so it has an inbox topic and adverts
	SameClock bool
	SameHost  bool    // it shares the loopback interface too, which one in another container does not
	Window    int64   // the cost that each stream may have in flight to it
	Process   Process // nil unless it is another ddsbus process in this PID namespace
	FoundAt   monotime.Time
	// SharesMemory says that large payloads can go to and from it through shared memory.
	SharesMemory bool

	local       *Local
	lost        chan struct{}
	hasExited   atomic.Bool
	connectOnce sync.Once
	connection  atomic.Pointer[Connection]
}

// A Local is the participant that peers are seen from. Its exported fields are set before first use.
type Local struct {
	Self *Peer
	// IsPlain makes every peer foreign, for a participant that has no inbox topic and no adverts.
	IsPlain bool
	// Dial creates a writer of a participant's inbox topic, and calls onMatch when that has a reader.
	Dial func(to cyclone.Prefix, onMatch func()) (Writer, error)
	// Receive takes the packets that Self sends to itself.
	Receive     func(from *Peer, packet []byte, stamp int64)
	FindProcess func(processID int) Process

	mu       sync.Mutex
	isClosed bool
	running  sync.WaitGroup
}

// NewPeer returns a peer that has just been discovered. The first becomes Self.
func (l *Local) NewPeer(guid cyclone.GUID, userData wire.UserData) *Peer {
	p := &Peer{
		GUID: guid, Prefix: guid.Prefix(), UserData: userData, IsDDSBus: userData.IsDDSBus() && !l.IsPlain,
		Window:  min(max(int64(userData.GetNumber(wire.KeyWindow)), wire.MinWindow), wire.MaxWindow),
		FoundAt: monotime.Now(), local: l, lost: make(chan struct{}),
	}
	if l.Self == nil {
		l.Self = p
	}
	shares := func(key string) bool { return userData.Get(key) == l.Self.UserData.Get(key) }
	p.SameClock = shares(wire.KeyHost)
	p.SameHost = p.SameClock && shares(wire.KeyNetwork)
	p.SharesMemory = p.IsDDSBus && p.SameHost && userData.Get(wire.KeySharedMemory) != "" && shares(wire.KeySharedMemory)
	isVisible := p.SameClock && shares(wire.KeyPIDNamespace) && userData.Get(wire.KeyPIDNamespace) != ""
	if p.IsDDSBus && isVisible && !shares(wire.KeyPID) {
		p.Process = l.FindProcess(int(userData.GetNumber(wire.KeyPID)))
	}
	return p
}

// Go runs a function that returns once Self, or the peer that it serves, is lost. After Close it does nothing.
func (l *Local) Go(run func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.isClosed {
		l.running.Go(run)
	}
}

// Close waits for the goroutines that Go has started.
func (l *Local) Close() {
	l.mu.Lock()
	l.isClosed = true
	l.mu.Unlock()
	l.running.Wait()
}

// IsSelf reports whether p is the local participant.
func (p *Peer) IsSelf() bool { return p == p.local.Self }

// MarkLost ends all sending to p. It is called once.
func (p *Peer) MarkLost() { close(p.lost) }

// Lost returns a channel that MarkLost closes.
func (p *Peer) Lost() <-chan struct{} { return p.lost }

// IsLost reports whether MarkLost has been called.
func (p *Peer) IsLost() bool {
	select {
	case <-p.lost:
		return true
	default:
		return false
	}
}

// MarkExited records that p's process has ended.
func (p *Peer) MarkExited() { p.hasExited.Store(true) }

// HasExited reports whether p's process is known to have ended.
func (p *Peer) HasExited() bool { return p.hasExited.Load() }

// MayReturn reports whether p is lost, and may only be partitioned or paused.
func (p *Peer) MayReturn() bool { return p.IsLost() && !p.HasExited() }

// IsRunning reports whether p's process is known to be neither stopped nor dead.
func (p *Peer) IsRunning() bool { return p.Process != nil && p.Process.IsRunning() }

// SupportsResend reports whether lossless streams to and from p are resumable.
func (p *Peer) SupportsResend() bool { return p.Process != nil && p.UserData.Get(wire.KeyResend) != "" }
