package discovery

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/wakeup"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// DDS deletes a peer whose lease expires, also when one of the two processes was only paused, as by a
// debugger. This file tracks the lost peers that will be back. Calls fail over from them as from
// any other, but lossless streams wait for them.

const (
	// pauseCheckInterval is how often a paused peer's participant is checked to be still open.
	pauseCheckInterval = time.Second
	// rediscoveryTimeout is how long after a pause a peer in another network namespace may take to be
	// found again. Beyond that the network is at fault.
	rediscoveryTimeout = 10 * time.Second
	// minPauseDuration is the gap between two ticks from which this process counts as having been paused.
	minPauseDuration = 6 * peer.TickInterval
)

// A pauseDetector records when this process was last paused. It works while tick is called regularly.
type pauseDetector struct{ tickedAt, resumedAt atomic.Int64 }

func (d *pauseDetector) start() (tick func()) {
	d.tickedAt.Store(int64(monotime.Now()))
	return d.tick
}

func (d *pauseDetector) tick() {
	if now := int64(monotime.Now()); now-d.tickedAt.Load() > int64(minPauseDuration) {
		d.resumedAt.Store(now)
	}
	d.tickedAt.Store(int64(monotime.Now()))
}

// getLastPauseTime returns when either process was last seen paused. A peer on the same loopback
// interface cannot be partitioned, so its silence is always a pause, also by a cgroup freezer.
func (c *Cache) getLastPauseTime(m *member) monotime.Time {
	if m.SameHost || m.Process.IsStopped() {
		return monotime.Now()
	}
	c.ownPause.tick()
	return monotime.Time(c.ownPause.resumedAt.Load())
}

// beginPause is called under both locks, as m is lost.
func (c *Cache) beginPause(m *member) {
	if m.HasExited() || m.cancelWatch == nil || c.paused[m.Prefix] != nil {
		return
	}
	if pausedAt := c.getLastPauseTime(m); monotime.Now()-pausedAt <= rediscoveryTimeout {
		c.paused[m.Prefix], m.pauseEnded = m, make(chan struct{})
		go c.monitorPause(m, pausedAt)
	}
}

// monitorPause ends the pause if the peer closes its participant, or is not back in time.
func (c *Cache) monitorPause(m *member, pausedAt monotime.Time) {
	for !wakeup.WaitTimeout(m.pauseEnded, pauseCheckInterval) {
		if pausedAt = max(pausedAt, c.getLastPauseTime(m)); monotime.Now()-pausedAt > rediscoveryTimeout || !c.isParticipantOpen(m) {
			c.eventMu.Lock()
			if c.paused[m.Prefix] == m {
				c.endPause(m.Prefix)
			}
			c.eventMu.Unlock()
		} else if c.GetPeer(m.Prefix) == nil && m.IsRunning() {
			// Each end may ignore the other's first announcement after a pause, as it has yet to notice the
			// expired lease, and Cyclone sends the next 8 s later.
			c.listener.Announce()
		}
	}
}

// isParticipantOpen reports whether the discovery port of a lost peer is still bound, and not by a successor.
func (c *Cache) isParticipantOpen(m *member) bool {
	port := m.UserData.GetNumber(wire.KeyPort)
	return port != 0 && m.Process.SeesUDPPort(int(port)) && !slices.ContainsFunc(c.ListPeers(), func(other *peer.Peer) bool {
		return other.Prefix != m.Prefix && !other.IsLost() && other.SameClock &&
			other.UserData.GetNumber(wire.KeyPort) == port && other.UserData.Get(wire.KeyNetwork) == m.UserData.Get(wire.KeyNetwork)
	})
}

// endPause stops tracking a peer that is back, or never will be. The caller holds eventMu.
func (c *Cache) endPause(prefix cyclone.Prefix) {
	if m := c.paused[prefix]; m != nil {
		c.change(func() { delete(c.paused, prefix) })
		m.stopWatching()
		close(m.pauseEnded)
		c.listener.OnPauseEnded()
	}
}

// IsPaused reports whether a lost peer is expected back.
func (c *Cache) IsPaused(prefix cyclone.Prefix) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.paused[prefix] != nil
}

// IsExpected reports whether a suspended stream can still resume: the peer is paused, or is back and
// has not deleted the DDS reader with readerGUID. That is empty on the legacy wire.
func (c *Cache) IsExpected(prefix cyclone.Prefix, readerGUID string) bool {
	if c.IsPaused(prefix) {
		return true
	}
	hasReader := func(a *Advert) bool { return slices.Contains(a.GUIDs, readerGUID) }
	back := c.GetPeer(prefix)
	return back != nil && !back.IsLost() && (readerGUID == "" || slices.ContainsFunc(c.ListAdverts(prefix), hasReader))
}
