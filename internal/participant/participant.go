// Package participant is a process's presence on one bus: a Cyclone instance, a DDS participant, the
// core's own readers and writers, and the Router that they feed.
//
// Endpoints with an equal netconfig.Scope share a Participant. One process-wide lock guards opening,
// closing and the counts of users. It is held across calls into Cyclone, so no callback takes it. An open
// Participant has only two leaf locks: its other state is immutable, atomic, or belongs to one of the
// packages below. Its goroutines watch the clock, the interfaces and liveliness, and accept segments of shared
// memory. They end when it closes.
package participant

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/netconfig"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A Participant is an open DDS participant.
type Participant struct {
	*Router
	Scope netconfig.Scope
	DDS   *cyclone.Participant
	Node  *cyclone.Node // of the core's own readers and writers
	// IsPlain says that it acts as any DDS program, with no inbox and no adverts. ROS 2 endpoints do
	// that if their permissions cover only ROS 2's topics, as SROS2's do.
	IsPlain bool

	userCount    int // guarded by participants
	transport    *netconfig.Transport
	sockets      *netconfig.Sockets
	domain       *cyclone.Domain
	internals    *cyclone.Internals // nil if they are not as expected
	readers      []*cyclone.Reader
	advertWriter *cyclone.Writer
	advertiser   *discovery.Advertiser
	announcedAt  atomic.Int64
	keyWaiters   sync.Map // a set of *KeyWaiter

	// WaitForDiscovery returns once the participants that were there before this one have said what they
	// subscribe to. A message sent before then could miss them.
	WaitForDiscovery  func()
	undiscoveredCount atomic.Int64
}

// The lock also keeps two new Cyclone instances from mistaking each other's sockets.
var participants struct {
	sync.Mutex
	open sync.Map // from netconfig.Scope to *Participant; it changes only under the lock
}

// Acquire returns the participant for scope, which it opens for its first user. Release must follow.
// Warnings about the configuration go to the first user's logger.
func Acquire(scope netconfig.Scope, logger *slog.Logger) (*Participant, error) {
	participants.Lock()
	defer participants.Unlock()
	known, _ := participants.open.Load(scope)
	p, _ := known.(*Participant)
	if p == nil {
		var err error
		if p, err = open(scope, false, logger); cyclone.IsDenied(err) && scope.UserData != "" {
			p, err = open(scope, true, logger)
		}
		if err != nil {
			return nil, err
		}
		participants.open.Store(scope, p)
	}
	p.userCount++
	return p, nil
}

// Release closes the participant with its last user, which tells peers at once that it has gone.
func (p *Participant) Release() {
	participants.Lock()
	defer participants.Unlock()
	if p.userCount--; p.userCount == 0 {
		participants.open.Delete(p.Scope)
		p.close()
	}
}

func open(scope netconfig.Scope, isPlain bool, logger *slog.Logger) (*Participant, error) {
	p, releaseJoinLock := &Participant{Scope: scope, IsPlain: isPlain}, func() {}
	if scope.Range != netconfig.RangeIsolated {
		releaseJoinLock = acquireJoinLock(scope.Domain)
	}
	err := p.start(logger)
	if err == nil {
		p.releaseWhenJoined(releaseJoinLock)
		return p, nil
	}
	releaseJoinLock()
	p.close()
	if status.GetCode(err) != status.InvalidArgument {
		err = status.WithCode(status.DDSError, err)
	}
	return nil, err
}

func (p *Participant) start(logger *slog.Logger) (err error) {
	if p.transport, err = netconfig.NewTransport(p.Scope); err != nil {
		return err
	}
	go p.transport.LogWarnings(logger)
	properties, err := p.Scope.GetSecurityProperties()
	if err != nil {
		return err
	}
	if p.domain, p.sockets, err = p.transport.StartDomain(); err != nil {
		return err
	}
	return p.Scope.WrapKeystoreError(p.join(properties))
}

// join creates the DDS participant, and the core's own readers and writers.
func (p *Participant) join(properties map[string]string) (err error) {
	userData := p.formatUserData()
	p.domain.SetMuted(p.transport.MeetsLocalInterfaces()) // until routeThroughLoopback
	if p.DDS, err = p.domain.NewParticipant(string(userData), properties); err != nil {
		return err
	}
	if p.Node, err = p.DDS.NewNode(); err != nil {
		return err
	}
	local := &peer.Local{IsPlain: p.IsPlain, Dial: p.dial, FindProcess: peer.FindProcess}
	attacher := &attacher{participant: p, failures: make(chan error, 1)}
	p.Router = NewRouter(local, p.DDS.GUID(), userData, Hooks{
		Announce: p.announce, Dispose: p.dispose, Transport: attacher, HandleConfirmation: attacher.handleConfirmation,
	})
	p.WaitForDiscovery = sync.OnceFunc(p.waitForEarlierParticipants)
	if err := p.watchDiscoveryAndHost(); err != nil || p.IsPlain {
		return err
	}
	p.Cache.Watch(&discovery.Watcher{OnAdvert: (&staleEndpoints{participant: p}).onAdvert}) // it ends with the cache
	// An isolated participant listens once it attaches to itself. A test may have hundreds, and Cyclone 0.10
	// needs the low file descriptors.
	if p.Self.SharesMemory && p.Scope.Range != netconfig.RangeIsolated {
		attacher.listenOnce.Do(attacher.listen)
	}
	if err := p.openReader(wire.GetInboxTopic(p.Self.Prefix), wire.InboxQoS, p.ReceivePacket); err != nil {
		return err
	}
	if err := p.openReader(wire.AdvertTopic, wire.AdvertQoS, p.ReceiveAdvert); err != nil {
		return err
	}
	if p.advertWriter, err = p.Node.NewWriter(wire.AdvertTopic, wire.AdvertQoS, cyclone.Listener{}); err != nil {
		return err
	}
	p.advertiser = discovery.NewAdvertiser(p.advertWriter)
	return p.startHeartbeat()
}

func (p *Participant) dial(to cyclone.Prefix, onMatch func()) (peer.Writer, error) {
	return p.Node.NewWriter(wire.GetInboxTopic(to), wire.InboxQoS, cyclone.Listener{Matched: func(cyclone.Handle) { onMatch() }})
}

// openReader opens one of the core's own readers. Its handler gets whole samples from ddsbus peers.
func (p *Participant) openReader(topic cyclone.Topic, readerQoS cyclone.QoS, handle func(from *peer.Peer, sample []byte, stamp int64)) error {
	reader, err := p.Node.NewReader(topic, readerQoS, cyclone.Listener{Sample: func(a cyclone.Arrival) {
		if _, from := p.Cache.Resolve(a.Writer()); from != nil && from.IsDDSBus {
			sample, buffer := p.Receivers.Gather(a)
			if handle(from, sample, a.Stamp()); buffer != nil {
				buffer.Release()
			}
		}
	}})
	if err == nil {
		p.readers = append(p.readers, reader)
	}
	return err
}

// close undoes as much as start did.
func (p *Participant) close() {
	if p.Router != nil {
		p.Router.Close()
	}
	if p.advertWriter != nil {
		p.advertWriter.Close()
	}
	for _, reader := range p.readers {
		reader.Close()
	}
	if p.DDS != nil {
		p.DDS.Close()
	}
	if p.domain != nil {
		p.domain.Close()
	}
}

const (
	// networkListenTime is how long a new participant listens on a network, where nothing says who is there.
	networkListenTime = 250 * time.Millisecond
	// discoveryTimeout bounds the wait however busy discovery stays.
	discoveryTimeout = 10 * time.Second
)

func (p *Participant) waitForEarlierParticipants() {
	var minTime monotime.Time
	if p.transport.HasUnlistedPeers() {
		minTime = p.Self.FoundAt + networkListenTime
	}
	p.undiscoveredCount.Store(int64(p.Cache.WaitForDiscovery(p.transport.EarlierPorts, p.transport.ListBoundPorts, minTime, discoveryTimeout)))
}

// TakeUndiscoveredCount returns how many participants WaitForDiscovery gave up on, to its first caller.
func (p *Participant) TakeUndiscoveredCount() int { return int(p.undiscoveredCount.Swap(0)) }
