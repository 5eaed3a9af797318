package participant

import (
	"log/slog"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/receivequeue"
	"github.com/ddsbus/ddsbus/internal/sendqueue"
	"github.com/ddsbus/ddsbus/internal/shm"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A Router joins a participant's discovery cache to its send and receive queues. It passes them the
// samples of the core's own topics, and peer events. It has no lock, and makes no call into Cyclone.
type Router struct {
	Self      *peer.Peer
	Cache     *discovery.Cache
	Senders   *sendqueue.Table
	Receivers *receivequeue.Table

	local   *peer.Local
	hooks   Hooks
	limiter problem.Limiter
}

// Hooks are what a Router asks of DDS and of the operating system.
type Hooks struct {
	// Announce has the local participant announced at once.
	Announce func()
	// Dispose deletes a peer whose process has exited. It runs on a goroutine of its own.
	Dispose func(*peer.Peer)
	// Transport passes segments of shared memory to peers, and HandleConfirmation takes its controls.
	Transport          shm.Transport
	HandleConfirmation func(*peer.Peer, wire.Control)
}

// NewRouter returns the router of a participant with that GUID and user data. It sets local.Receive.
func NewRouter(local *peer.Local, guid cyclone.GUID, userData wire.UserData, hooks Hooks) *Router {
	r := &Router{Self: local.NewPeer(guid, userData), local: local, hooks: hooks}
	local.Receive = r.ReceivePacket
	r.Cache = discovery.NewCache(local, (*peerListener)(r))
	r.Senders, r.Receivers = sendqueue.NewTable(r.Cache, hooks.Transport), receivequeue.NewTable(r.Cache, r.Self.Window)
	return r
}

// Close ends every peer connection.
func (r *Router) Close() {
	r.Cache.Close()
	r.local.Close()
}

// ReceivePacket takes a sample of the inbox topic.
func (r *Router) ReceivePacket(from *peer.Peer, sample []byte, stamp int64) {
	packet, err := wire.ParsePacket(sample)
	switch packet.Kind {
	case wire.PacketMessages, wire.PacketLossless, wire.PacketResendStart, wire.PacketResent:
		err = r.Receivers.DeliverPacket(from, packet, stamp)
	case wire.PacketControls:
		for c := range wire.ParseControls(packet.Body) {
			switch {
			case c.Kind.IsFromReceiver():
				r.Senders.HandleControl(from, c)
			case c.Kind == wire.ControlConfirmReceiver || c.Kind == wire.ControlConfirmSender:
				r.hooks.HandleConfirmation(from, c)
			default:
				r.Receivers.HandleControl(from, c)
			}
		}
	}
	r.ReportMalformed(from, err)
}

// ReceiveAdvert takes a sample of the advert topic.
func (r *Router) ReceiveAdvert(from *peer.Peer, sample []byte, _ int64) {
	r.ReportMalformed(from, r.Cache.ReceiveAdvert(from, sample))
}

// ReportMalformed logs err, unless it is nil, as the result of decoding a sample of the core's own topics.
func (r *Router) ReportMalformed(from *peer.Peer, err error) {
	if err != nil && r.limiter.Allow(problem.Decode, "") {
		go slog.Warn("ddsbus: cannot decode a peer's sample", "peer", from.Prefix, "cause", err,
			"fix", "run compatible versions of ddsbus")
	}
}

// A Multiplexer is a group's streams on the legacy wire. Frames are addressed to its Inbox, and leave
// from its Outbox.
type Multiplexer struct {
	ID     uint32
	Inbox  *receivequeue.Inbox
	Outbox *sendqueue.Outbox
}

// NewMultiplexer returns a multiplexer for consumers of d.
func (r *Router) NewMultiplexer(d *receivequeue.Dispatcher) Multiplexer {
	id := wire.NextID()
	return Multiplexer{id, r.Receivers.NewInbox(id, d), r.Senders.NewOutbox(id)}
}

// Close ends the multiplexer's streams.
func (m Multiplexer) Close() {
	m.Inbox.Close()
	m.Outbox.Close()
}

// A peerListener is a Router as a discovery.Listener.
type peerListener Router

func (l *peerListener) OnPeerLost(p *peer.Peer)    { l.Senders.SuspendPeer(p) }
func (l *peerListener) OnPeerRemoved(p *peer.Peer) { l.Receivers.RemovePeer(p) }
func (l *peerListener) OnPeersForgotten()          { l.Senders.ForgetPeers() }
func (l *peerListener) Announce()                  { l.hooks.Announce() }

func (l *peerListener) OnPeerExited(p *peer.Peer) {
	l.Receivers.ForgetPeer(p)
	l.local.Go(func() { l.hooks.Dispose(p) })
}

func (l *peerListener) OnPeerComplete(p *peer.Peer, isBack bool) {
	if isBack {
		l.Senders.ResumePeer(p)
	}
	l.Receivers.CreditReturnedPeer(p)
}

func (l *peerListener) OnPauseEnded() {
	l.Senders.RemoveAbandonedReceivers()
	l.Receivers.TrimPartialMessages()
}
