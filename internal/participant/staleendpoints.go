package participant

import (
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/netconfig"
	"github.com/ddsbus/ddsbus/internal/wakeup"
)

// A peer that has lost this participant does not tell it of the readers and writers that it deletes
// meanwhile, and Cyclone does not tell it later either. If only the peer noticed the loss, they would stay
// matched forever, and such a reader would block a keep-all publisher. The withdrawal of an advert is durable,
// so it does arrive. This file deletes what remains of an endpoint some time after that.

// staleEndpoints collects the readers and writers of withdrawn adverts.
type staleEndpoints struct {
	participant *Participant

	mu    sync.Mutex      // a leaf
	guids map[string]bool // nil unless a goroutine is about to take them
}

func (s *staleEndpoints) onAdvert(a *discovery.Advert, isPresent bool) {
	// A server goes on answering after it has withdrawn its advert.
	if isPresent || len(a.GUIDs) == 0 || a.Role == discovery.RoleServer || a.Peer.IsSelf() || a.Peer.IsLost() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.guids == nil {
		s.guids = map[string]bool{}
		s.participant.local.Go(s.deleteAfterDelay)
	}
	for _, guid := range a.GUIDs {
		s.guids[guid] = true
	}
}

// deleteAfterDelay collects for a second, and then gives DDS time to report the deletions itself.
func (s *staleEndpoints) deleteAfterDelay() {
	p, delay := s.participant, 2*time.Second
	if !cyclone.IsVersion010 {
		delay = netconfig.DefaultLease // since a healthy peer must not be deleted for being slow
	}
	wakeup.WaitTimeout(p.Self.Lost(), time.Second)
	s.mu.Lock()
	guids := s.guids
	s.guids = nil
	s.mu.Unlock()
	if wakeup.WaitTimeout(p.Self.Lost(), delay) {
		return
	}
	for _, e := range p.Cache.FindEntities(func(e *cyclone.Entity) bool { return guids[e.GUID.String()] }) {
		switch owner := p.Cache.GetPeer(e.GUID.Prefix()); {
		case owner == nil || p.Cache.IsExpected(owner.Prefix, e.GUID.String()): // it is gone, or advertised again
		case !cyclone.IsVersion010:
			p.sendDispose(owner) // Cyclone 11 can delete only the whole participant, which is then discovered again
		case p.internals != nil:
			p.internals.DeleteRemoteEndpoint(e.GUID)
		}
	}
}
