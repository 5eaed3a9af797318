package discovery

import (
	"github.com/ddsbus/ddsbus/internal/collection"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// This file handles the loss of a peer, which may only be partitioned, and its return.

// A disconnectedPeer is a lost peer that had legacy subscriptions. Publishers go on counting what it misses.
type disconnectedPeer struct {
	subscriptions   collection.PrefixIndex[*Advert]
	addresses       string
	foundAt, lostAt monotime.Time
}

// isRestartOf reports whether d ran the same program as old, after it. Publishers would otherwise go
// on counting for every run of a program in a crash loop.
func (d *disconnectedPeer) isRestartOf(old *disconnectedPeer) bool {
	return d.foundAt > old.lostAt && d.addresses == old.addresses && d.subscriptions.HasSameNames(&old.subscriptions)
}

// IsDisconnected reports whether FindSubscriptions returns the subscriptions of a lost peer.
func (c *Cache) IsDisconnected(prefix cyclone.Prefix) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.disconnected.Contains(prefix)
}

// losePeer ends all sending to a peer, and withdraws its adverts. The caller holds eventMu.
func (c *Cache) losePeer(m *member) {
	if m.IsLost() {
		return
	}
	c.change(func() {
		c.beginPause(m)
		c.markLost(m)
		c.rememberSubscriptions(m)
	})
	c.listener.OnPeerLost(m.Peer)
	for slot := range m.adverts {
		c.replaceAdvert(m, slot, nil)
	}
	c.listener.OnPeersForgotten()
	for w := range c.lossWatchers {
		w.OnPeerLost(m.Peer)
	}
}

func (c *Cache) markLost(m *member) {
	if m.MarkLost(); c.paused[m.Prefix] != m {
		m.stopWatching()
	}
}

func (m *member) stopWatching() {
	if m.cancelWatch != nil {
		m.cancelWatch()
		m.cancelWatch = nil
	}
}

func (c *Cache) rememberSubscriptions(m *member) {
	if c.disconnected.Contains(m.Prefix) || m.HasExited() {
		return
	}
	lost := &disconnectedPeer{addresses: m.UserData.Get(wire.KeyAddresses), foundAt: m.FoundAt, lostAt: monotime.Now()}
	for _, a := range m.adverts {
		if a.isLegacySubscription() {
			lost.subscriptions.Add(string(a.Topic), a)
		}
	}
	if lost.subscriptions.IsEmpty() {
		return
	}
	for prefix, old := range c.disconnected.All() {
		if lost.isRestartOf(old) && c.paused[prefix] == nil {
			c.disconnected.Take(prefix)
		}
	}
	c.disconnected.Put(m.Prefix, lost)
}

// forgetSubscriptions reports whether the peer was disconnected.
func (c *Cache) forgetSubscriptions(prefix cyclone.Prefix) bool {
	if !c.disconnected.Contains(prefix) {
		return false
	}
	c.change(func() { c.disconnected.Take(prefix) })
	c.generation.Add(1)
	return true
}

// completePeer records that a peer's adverts have all arrived. They replace any from before a partition.
func (c *Cache) completePeer(m *member) {
	if m.isComplete {
		return
	}
	c.change(func() { m.isComplete = true })
	wasDisconnected := c.forgetSubscriptions(m.Prefix)
	c.listener.OnPeerComplete(m.Peer, wasDisconnected || c.paused[m.Prefix] != nil)
	c.endPause(m.Prefix)
}

// onExit loses a peer whose process has ended, and frees what was kept for its return.
func (c *Cache) onExit(m *member) {
	c.eventMu.Lock()
	defer c.eventMu.Unlock()
	m.MarkExited()
	c.losePeer(m)
	c.endPause(m.Prefix)
	if c.forgetSubscriptions(m.Prefix) {
		c.listener.OnPeersForgotten()
	}
	c.listener.OnPeerExited(m.Peer)
}
