// Package discovery keeps what a participant knows of the bus: its peers, their adverts, and the
// readers and writers that DDS reports.
//
// A Cache is changed by Cyclone's threads, by the goroutines that watch peers' processes, and by
// whichever goroutine writes a local advert. It has two locks. The event lock is held for a whole
// change, including the calls to the Listener and the watchers, so they see changes one at a time
// and in order. They may take the locks of any queue, and must not call Watch. The state lock is a
// leaf: queries take only that, so they may be made under any other lock.
//
// A peer is lost before its adverts are withdrawn, and has none afterwards.
package discovery

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ddsbus/ddsbus/internal/collection"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A Listener is told of changes to a Cache's peers.
type Listener interface {
	// OnPeerLost is called before the peer's adverts are withdrawn. Its last samples may still arrive.
	OnPeerLost(*peer.Peer)
	// OnPeerRemoved is called when DDS has deleted a lost peer, so no more of its samples arrive.
	OnPeerRemoved(*peer.Peer)
	// OnPeerExited is called when a lost peer's process is known to have ended.
	OnPeerExited(*peer.Peer)
	// OnPeerComplete is called when the peer's adverts have all arrived. isBack says that it was
	// disconnected or paused.
	OnPeerComplete(p *peer.Peer, isBack bool)
	// OnPeersForgotten is called when IsDisconnected may have become false for peers that are not back.
	OnPeersForgotten()
	// OnPauseEnded is called when IsExpected may have become false for a peer.
	OnPauseEnded()
	// Announce asks for the local participant to be announced at once. It is called under no lock.
	Announce()
}

// A Cache is one participant's view of the bus.
type Cache struct {
	local      *peer.Local
	listener   Listener
	generation atomic.Uint64
	ownPause   pauseDetector

	eventMu      sync.Mutex
	watchers     collection.PrefixIndex[*Watcher]
	lossWatchers map[*Watcher]struct{}

	// These change under both locks, so either is enough to read them.
	mu               sync.RWMutex
	isClosed         bool
	members          map[cyclone.Prefix]*member
	participants     map[cyclone.Handle]*member
	entities         map[cyclone.Handle]*cyclone.Entity
	lostEntities     collection.Recent[cyclone.Handle, *cyclone.Entity]
	entitiesByTopic  collection.PrefixIndex[*cyclone.Entity]
	adverts          collection.PrefixIndex[*Advert]
	disconnected     collection.Recent[cyclone.Prefix, *disconnectedPeer]
	paused           map[cyclone.Prefix]*member
	formerPublishers []*Advert // the oldest first; its elements never change
	changedAt        monotime.Time

	changed chan struct{} // under mu; closed at the next change, and nil while nobody waits
}

// A member is a peer and what the cache knows of it.
type member struct {
	*peer.Peer
	adverts     map[uint32]*Advert // by slot
	isComplete  bool               // its adverts have all arrived
	cancelWatch func()             // nil unless its process is being watched
	pauseEnded  chan struct{}
}

// NewCache returns a cache that knows only local.Self.
func NewCache(local *peer.Local, listener Listener) *Cache {
	return &Cache{
		local: local, listener: listener, changedAt: monotime.Now(),
		lossWatchers: map[*Watcher]struct{}{},
		members:      map[cyclone.Prefix]*member{local.Self.Prefix: {Peer: local.Self, adverts: map[uint32]*Advert{}}},
		participants: map[cyclone.Handle]*member{},
		entities:     map[cyclone.Handle]*cyclone.Entity{},
		paused:       map[cyclone.Prefix]*member{},
	}
}

// A Watcher is told of what has its Name or a related one, and decides what applies. Any function may be nil.
type Watcher struct {
	Name string
	// IncludesLonger asks for the existing adverts whose names start with Name. Later ones always come.
	IncludesLonger bool
	OnAdvert       func(a *Advert, isPresent bool)
	OnEntity       func(*cyclone.Entity) // on exactly that DDS topic
	OnPeerLost     func(*peer.Peer)      // for any peer, maybe long before Cyclone unmatches it
}

// Watch tells w of what exists, and then of every change until cancel is called.
func (c *Cache) Watch(w *Watcher) (cancel func()) {
	c.eventMu.Lock()
	defer c.eventMu.Unlock()
	c.watchers.Add(w.Name, w)
	if w.OnPeerLost != nil {
		c.lossWatchers[w] = struct{}{}
	}
	if w.OnAdvert != nil {
		for a := range c.adverts.Related(w.Name, w.IncludesLonger) {
			w.OnAdvert(a, true)
		}
	}
	if w.OnEntity != nil {
		for _, e := range c.entitiesByTopic.Get(w.Name) {
			if m := c.members[e.GUID.Prefix()]; m == nil || !m.IsLost() {
				w.OnEntity(e)
			}
		}
	}
	return sync.OnceFunc(func() {
		c.eventMu.Lock()
		defer c.eventMu.Unlock()
		c.watchers.Remove(w.Name, w)
		delete(c.lossWatchers, w)
	})
}

// change runs edit under mu, and wakes the waiters. The caller holds eventMu.
func (c *Cache) change(edit func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit()
	c.changedAt = monotime.Now()
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

// Found implements cyclone.Watcher.
func (c *Cache) Found(e *cyclone.Entity) {
	if strings.HasPrefix(e.Topic, wire.InboxTopicPrefix) && e.Topic != wire.GetInboxTopic(c.local.Self.Prefix).Name {
		return // every pair of participants may have a connection, and only ours matter
	}
	c.eventMu.Lock()
	defer c.eventMu.Unlock()
	if e.Kind == cyclone.KindParticipant {
		c.change(func() {
			prefix := e.GUID.Prefix()
			if c.members[prefix] == nil && !c.isClosed {
				c.members[prefix] = c.newMember(e)
			}
			c.participants[e.Handle] = c.members[prefix]
		})
		return
	}
	known := c.entities[e.Handle]
	c.change(func() {
		c.entitiesByTopic.Remove(e.Topic, known)
		c.entitiesByTopic.Add(e.Topic, e)
		c.entities[e.Handle] = e
	})
	for _, w := range c.watchers.Get(e.Topic) {
		if w.OnEntity != nil && known == nil {
			w.OnEntity(e)
		}
	}
}

func (c *Cache) newMember(participant *cyclone.Entity) *member {
	m := &member{Peer: c.local.NewPeer(participant.GUID, wire.UserData(participant.QoS.UserData)), adverts: map[uint32]*Advert{}}
	if m.Process != nil {
		var tick func()
		if !m.SameHost { // the silence of any other is never a partition
			tick = c.ownPause.start()
		}
		m.cancelWatch = m.Process.Watch(func() { c.onExit(m) }, tick)
	}
	return m
}

// Lost implements cyclone.Watcher.
func (c *Cache) Lost(kind cyclone.Kind, handle cyclone.Handle) {
	c.eventMu.Lock()
	defer c.eventMu.Unlock()
	if e := c.entities[handle]; e != nil && kind != cyclone.KindParticipant {
		c.change(func() {
			c.entitiesByTopic.Remove(e.Topic, e)
			delete(c.entities, handle)
			c.lostEntities.Put(handle, e)
		})
	}
	if m := c.participants[handle]; m != nil && kind == cyclone.KindParticipant && !c.isClosed {
		c.losePeer(m)
		c.change(func() {
			delete(c.participants, handle)
			delete(c.members, m.Prefix)
		})
		c.listener.OnPeerRemoved(m.Peer)
	}
}

// Close marks every peer as lost, Self included.
func (c *Cache) Close() {
	c.eventMu.Lock()
	defer c.eventMu.Unlock()
	c.change(func() {
		c.isClosed = true
		for _, m := range c.members {
			if !m.IsLost() {
				c.markLost(m)
			}
		}
	})
	for prefix := range c.paused {
		c.endPause(prefix)
	}
}

// ReceiveAdvert applies a sample of the advert topic. It returns an error for a malformed one.
func (c *Cache) ReceiveAdvert(from *peer.Peer, sample []byte) error {
	slot, a, err := parseAdvertSample(from, sample)
	if err != nil {
		return err
	}
	c.eventMu.Lock()
	defer c.eventMu.Unlock()
	switch m := c.members[from.Prefix]; {
	case from.IsLost():
	case slot == 0:
		c.completePeer(m)
	default:
		c.replaceAdvert(m, slot, a)
	}
	return nil
}

// maxFormerPublishers is how many withdrawn adverts are kept, for messages that outlast their publisher.
const maxFormerPublishers = 256

// replaceAdvert puts a, which may be nil, in one of m's slots.
func (c *Cache) replaceAdvert(m *member, slot uint32, a *Advert) {
	if old := m.adverts[slot]; old != nil {
		c.change(func() {
			delete(m.adverts, slot)
			c.adverts.Remove(string(old.Topic), old)
			if old.Role == RolePublisher {
				c.formerPublishers = append(c.formerPublishers[max(len(c.formerPublishers)-maxFormerPublishers+1, 0):], old)
			}
		})
		c.notifyWatchers(old, false)
	}
	if a != nil {
		c.change(func() {
			m.adverts[slot] = a
			c.adverts.Add(string(a.Topic), a)
		})
		c.notifyWatchers(a, true)
	}
}

func (c *Cache) notifyWatchers(a *Advert, isPresent bool) {
	if a.isLegacySubscription() {
		c.generation.Add(1)
	}
	for w := range c.watchers.Related(string(a.Topic), a.Subtree) {
		if w.OnAdvert != nil {
			w.OnAdvert(a, isPresent)
		}
	}
}
