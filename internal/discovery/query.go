package discovery

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ddsbus/ddsbus/internal/collection"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/peer"
)

// Generation returns a number that changes whenever the result of FindSubscriptions may have.
func (c *Cache) Generation() uint64 { return c.generation.Load() }

// FindAdverts returns the adverts that cover topic and satisfy accept, which runs under the state lock.
func (c *Cache) FindAdverts(topic string, accept func(*Advert) bool) []*Advert {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return appendCovering(nil, &c.adverts, topic, accept)
}

// FindSubscriptions is FindAdverts, followed by the legacy subscriptions of disconnected peers.
func (c *Cache) FindSubscriptions(topic string, accept func(*Advert) bool) []*Advert {
	c.mu.RLock()
	defer c.mu.RUnlock()
	found := appendCovering(nil, &c.adverts, topic, accept)
	for _, lost := range c.disconnected.All() {
		found = appendCovering(found, &lost.subscriptions, topic, accept)
	}
	return found
}

func appendCovering(to []*Advert, from *collection.PrefixIndex[*Advert], topic string, accept func(*Advert) bool) []*Advert {
	for a := range from.Related(topic, false) {
		if a.Covers(topic) && accept(a) {
			to = append(to, a)
		}
	}
	return to
}

// ListAdverts returns the adverts of the participant with that prefix.
func (c *Cache) ListAdverts(prefix cyclone.Prefix) []*Advert {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if m := c.members[prefix]; m != nil {
		return slices.Collect(maps.Values(m.adverts))
	}
	return nil
}

// ListEntities returns the readers and writers of a DDS topic, but for those of lost peers.
func (c *Cache) ListEntities(topic string) []*cyclone.Entity {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.DeleteFunc(slices.Clone(c.entitiesByTopic.Get(topic)), func(e *cyclone.Entity) bool {
		m := c.members[e.GUID.Prefix()]
		return m == nil || m.IsLost()
	})
}

// FindEntities returns the readers and writers of all topics that satisfy accept.
func (c *Cache) FindEntities(accept func(*cyclone.Entity) bool) (found []*cyclone.Entity) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, e := range c.entities {
		if accept(e) {
			found = append(found, e)
		}
	}
	return found
}

// FindTopics returns the DDS topics that start with prefix and have an entity that satisfies accept.
func (c *Cache) FindTopics(prefix string, accept func(*cyclone.Entity) bool) (topics []string) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for topic, entities := range c.entitiesByTopic.All() {
		if strings.HasPrefix(topic, prefix) && slices.ContainsFunc(entities, accept) {
			topics = append(topics, topic)
		}
	}
	return topics
}

// GetPeer returns the peer with that prefix, or nil. It may be lost.
func (c *Cache) GetPeer(prefix cyclone.Prefix) *peer.Peer {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if m := c.members[prefix]; m != nil {
		return m.Peer
	}
	return nil
}

// ListPeers returns every peer that DDS has not deleted, Self included.
func (c *Cache) ListPeers() (peers []*peer.Peer) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, m := range c.members {
		peers = append(peers, m.Peer)
	}
	return peers
}

// resolveTimeout bounds Resolve, which waits only while another thread is reporting the entity.
const resolveTimeout = time.Second

// Resolve returns a reader or writer that Cyclone has matched, and its participant. Either is nil if
// it has been deleted again.
func (c *Cache) Resolve(handle cyclone.Handle) (*cyclone.Entity, *peer.Peer) {
	e, p, isFinal := c.getEntity(handle)
	if !isFinal {
		c.waitUntil(monotime.Now()+resolveTimeout, func() bool {
			e, p, isFinal = c.getEntity(handle)
			return isFinal
		})
	}
	return e, p
}

func (c *Cache) getEntity(handle cyclone.Handle) (e *cyclone.Entity, p *peer.Peer, isFinal bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if e = c.entities[handle]; e == nil {
		// A writer's last samples may arrive just after its deletion is reported.
		if e, _ = c.lostEntities.Get(handle); e == nil {
			return nil, nil, c.isClosed
		}
	}
	if m := c.members[e.GUID.Prefix()]; m != nil {
		p = m.Peer
	}
	return e, p, true
}

// A PeerSnapshot is what is known of a peer at one moment.
type PeerSnapshot struct {
	*peer.Peer
	IsComplete bool // its adverts have all arrived
	Adverts    []*Advert
	Entities   []*cyclone.Entity
}

// TakeSnapshot returns the peers that are not lost, and the adverts of the last publishers to leave.
func (c *Cache) TakeSnapshot() (peers []PeerSnapshot, formerPublishers []*Advert) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	entities := map[cyclone.Prefix][]*cyclone.Entity{}
	for _, e := range c.entities {
		entities[e.GUID.Prefix()] = append(entities[e.GUID.Prefix()], e)
	}
	for prefix, m := range c.members {
		if !m.IsLost() {
			peers = append(peers, PeerSnapshot{m.Peer, m.isComplete, slices.Collect(maps.Values(m.adverts)), entities[prefix]})
		}
	}
	return peers, c.formerPublishers
}
