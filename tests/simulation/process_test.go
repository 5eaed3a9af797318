package simulation

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/participant"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/receivequeue"
	"github.com/ddsbus/ddsbus/internal/wakeup"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A process is a participant's Router and one endpoint, with a goroutine in place of Cyclone's threads.
type process struct {
	*participant.Router
	network  *network
	index    int
	endpoint endpoint
	entity   *cyclone.Entity // its DDS reader or writer, on the native wire
	adverts  advertLog
	wake     chan struct{}

	// The network's lock guards these.
	inbound      []*link
	isFrozen     bool
	isKilled     bool
	lastHandle   cyclone.Handle
	exitWatchers map[*func()]struct{}
}

// An endpoint is told what Cyclone would tell a native reader or writer.
type endpoint interface {
	match(l *link, entity *cyclone.Entity, at *peer.Peer)
	unmatch(l *link, handle cyclone.Handle)
	receive(receivequeue.Sample)
}

// An advertLog is a writer of the advert topic that keeps its samples for every reader.
type advertLog struct {
	peer.Writer
	samples [][]byte
}

func (a *advertLog) Write(data []byte, samples []cyclone.Sample) (int, error) {
	a.samples = nil // a durable reader gets only the last sample of each slot
	for _, s := range samples {
		a.samples = append(a.samples, data[s.Offset:][:s.Size])
	}
	return len(samples), nil
}

// newProcess returns a process that the others do not see until start is called.
func (n *network) newProcess(index int, host string) *process {
	p := &process{network: n, index: index, wake: make(chan struct{}, 1), exitWatchers: map[*func()]struct{}{}}
	userData := wire.NewUserData().With(wire.KeyResend, "1").With(wire.KeyHost, host).With(wire.KeyPIDNamespace, host).
		WithNumber(wire.KeyPID, int64(index)).WithNumber(wire.KeyPort, int64(7410+2*index)).WithNumber(wire.KeyWindow, wire.MinWindow).
		With(wire.KeySharedMemory, "1")
	local := &peer.Local{Dial: p.dial, FindProcess: func(index int) peer.Process { return n.findProcess(index) }}
	p.Router = participant.NewRouter(local, cyclone.GUID{byte(index)}, userData, participant.Hooks{Announce: func() {}, Dispose: p.dispose, Transport: p})
	return p
}

func (n *network) findProcess(index int) *process {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.processes[slices.IndexFunc(n.processes, func(p *process) bool { return p.index == index })]
}

func (p *process) start(advert *discovery.Advert) {
	discovery.NewAdvertiser(&p.adverts).Advertise(advert)
	n := p.network
	n.changeState(func() {
		for _, other := range n.processes {
			for _, l := range []*link{{from: other, to: p}, {from: p, to: other}} {
				l.random = rand.New(rand.NewPCG(n.seed, uint64(l.from.index<<8|l.to.index)))
				l.to.inbound = append(l.to.inbound, l)
			}
		}
		n.processes = append(n.processes, p)
	})
	n.running.Go(p.run)
}

// changeState runs an edit that begins or ends a fault.
func (n *network) changeState(edit func()) {
	n.update(func() {
		edit()
		for _, p := range n.processes {
			for _, l := range p.inbound {
				l.refresh()
			}
			wakeup.Signal(p.wake)
		}
	})
}

// getLinkTo is called under the network's lock.
func (p *process) getLinkTo(to *process) *link {
	return to.inbound[slices.IndexFunc(to.inbound, func(l *link) bool { return l.from == p })]
}

func (p *process) run() {
	for n := p.network; ; {
		var (
			firstAt = time.Now().Add(time.Hour)
			first   func() func()
		)
		n.mu.Lock()
		for _, l := range p.inbound {
			if dueAt, action := l.getNextEvent(); action != nil && p.isRunning() && dueAt.Before(firstAt) {
				firstAt, first = dueAt, action
			}
		}
		isClosed, next := n.isClosed, func() { wakeup.WaitTimeout(p.wake, time.Until(firstAt)) }
		if time.Until(firstAt) <= 0 {
			next = first()
		}
		n.mu.Unlock()
		if isClosed {
			return
		}
		next()
	}
}

func (p *process) discover(l *link, stepDelay time.Duration) {
	other := l.from
	p.Cache.Found(&cyclone.Entity{
		Kind: cyclone.KindParticipant, Handle: l.handle, GUID: other.Self.GUID, QoS: cyclone.QoS{UserData: string(other.Self.UserData)},
	})
	found := p.Cache.GetPeer(other.Self.Prefix)
	if other.entity != nil && other.entity.Kind != p.entity.Kind {
		entity := new(*other.entity)
		entity.Handle = l.handle + 1
		p.Cache.Found(entity)
		time.Sleep(stepDelay)
		p.endpoint.match(l, entity, found)
	}
	for _, sample := range other.adverts.samples {
		time.Sleep(stepDelay)
		p.ReceiveAdvert(found, sample, 0)
	}
}

func (p *process) lose(l *link) {
	p.Cache.Lost(cyclone.KindParticipant, l.handle)
	if other := l.from.entity; other != nil && other.Kind != p.entity.Kind {
		p.endpoint.unmatch(l, l.handle+1)
		p.Cache.Lost(other.Kind, l.handle+1)
	}
}

func (p *process) receive(l *link, w *writer, s *sample) {
	if w.isInbox {
		countShared(s.data)
		p.ReceivePacket(p.Cache.GetPeer(l.from.Self.Prefix), s.data, s.Stamp)
	} else {
		p.endpoint.receive(receivequeue.Sample{Writer: l.handle + 1, Stamp: s.Stamp, Size: len(s.data), Data: s.data})
	}
}

func (p *process) dial(to cyclone.Prefix, onMatch func()) (peer.Writer, error) {
	other := p.network.findProcess(int(to[0]))
	p.network.mu.Lock()
	defer p.network.mu.Unlock()
	onMatch()
	return &writer{network: p.network, qos: wire.InboxQoS, isInbox: true, links: []*link{p.getLinkTo(other)}}, nil
}

func (p *process) dispose(exited *peer.Peer) {
	other := p.network.findProcess(int(exited.Prefix[0]))
	p.network.changeState(func() { other.getLinkTo(p).isExpired = true })
}

func (p *process) kill() {
	p.network.changeState(func() {
		p.isKilled = true
		for onExit := range p.exitWatchers {
			p.network.running.Go(*onExit)
		}
	})
}

func (p *process) isRunning() bool { return !p.isFrozen && !p.isKilled }

func (p *process) check(condition func() bool) bool { return p.network.waitUntil(0, condition) }

// These implement peer.Process.

func (p *process) IsRunning() bool      { return p.check(p.isRunning) }
func (p *process) IsStopped() bool      { return p.check(func() bool { return p.isFrozen && !p.isKilled }) }
func (p *process) SeesUDPPort(int) bool { return p.check(func() bool { return !p.isKilled }) }

func (p *process) Watch(onExit, _ func()) (cancel func()) {
	p.network.update(func() {
		if p.exitWatchers[&onExit] = struct{}{}; p.isKilled {
			p.network.running.Go(onExit)
		}
	})
	return func() { p.network.update(func() { delete(p.exitWatchers, &onExit) }) }
}
