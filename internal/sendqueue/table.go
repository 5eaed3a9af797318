package sendqueue

import (
	"maps"
	"slices"
	"sync"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/shm"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A Table holds a participant's streams, and passes them controls and peer events.
type Table struct {
	cache     *discovery.Cache
	transport shm.Transport
	budget    departedBudget

	mu       sync.RWMutex
	streams  map[uint32]*stream
	outboxes map[*Outbox]struct{}
}

// NewTable returns an empty table.
func NewTable(cache *discovery.Cache, transport shm.Transport) *Table {
	return &Table{cache: cache, transport: transport, streams: map[uint32]*stream{}, outboxes: map[*Outbox]struct{}{}}
}

func (t *Table) update(edit func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	edit()
}

// HandleControl passes a receiver's control to its stream.
func (t *Table) HandleControl(from *peer.Peer, c wire.Control) {
	t.mu.RLock()
	s := t.streams[c.Stream]
	t.mu.RUnlock()
	if s != nil {
		s.handleControl(from, c)
	}
}

// forEachOutbox calls visit under each outbox's monitor.
func (t *Table) forEachOutbox(visit func(*Outbox)) {
	t.mu.RLock()
	outboxes := slices.Collect(maps.Keys(t.outboxes))
	t.mu.RUnlock()
	for _, o := range outboxes {
		o.monitor.Lock()
		visit(o)
		o.monitor.Unlock()
	}
}

// SuspendPeer closes the packet streams to a lost peer, but for the lossless ones if it is only paused.
func (t *Table) SuspendPeer(lost *peer.Peer) {
	t.forEachOutbox(func(o *Outbox) {
		for key, s := range o.streams {
			if r := s.findReceiver(lost, key.inbox); r != nil && !s.suspend(r) {
				s.abandon(r)
			}
		}
	})
}

// ResumePeer opens the packet streams to a peer that is back, even those with nothing new to send.
func (t *Table) ResumePeer(back *peer.Peer) {
	t.forEachOutbox(func(o *Outbox) {
		for _, streams := range []map[receiverKey]*packetStream{o.streams, o.disconnected} {
			for key := range streams {
				if key.peer == back.Prefix {
					o.openStream(back, key.inbox)
				}
			}
		}
	})
}

// ForgetPeers deletes the closed streams of the peers that discovery no longer counts as disconnected.
func (t *Table) ForgetPeers() {
	t.forEachOutbox(func(o *Outbox) {
		maps.DeleteFunc(o.disconnected, func(key receiverKey, _ *packetStream) bool { return !t.cache.IsDisconnected(key.peer) })
	})
}

// RemoveAbandonedReceivers removes the suspended receivers that discovery no longer expects back.
func (t *Table) RemoveAbandonedReceivers() {
	t.mu.RLock()
	streams := slices.Collect(maps.Values(t.streams))
	t.mu.RUnlock()
	for _, s := range streams {
		s.monitor.Lock()
		s.removeAbandoned()
		s.monitor.Unlock()
	}
}
