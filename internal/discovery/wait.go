package discovery

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/wakeup"
	"github.com/ddsbus/ddsbus/internal/wire"
)

const (
	// portTimeout is how long discovery must be quiet before the wait ends for a port that is bound, and
	// whose participant has not announced itself. Its process may be stopped.
	portTimeout = 500 * time.Millisecond
	// PeerTimeout is the same for a participant that has announced itself and not yet its endpoints.
	// Cyclone repeats a lost request for them, or a lost step of a security handshake, after a second.
	PeerTimeout = 2500 * time.Millisecond
	// foreignQuietTime stands for completeness in other DDS programs, which do not signal it.
	foreignQuietTime = 100 * time.Millisecond
	// firstPortCheckDelay is how soon the wait checks whether a silent participant has exited. That is
	// slow on a host with many sockets, so the delay doubles.
	firstPortCheckDelay = 20 * time.Millisecond
)

// NextChange returns a channel that is closed when the cache next changes.
func (c *Cache) NextChange() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	return c.changed
}

// WaitUntil returns once isDone does, the cache closes or the deadline passes. It calls isDone under the
// event lock, so the watchers have been told of all that isDone sees.
func (c *Cache) WaitUntil(deadline monotime.Time, isDone func() bool) {
	c.waitUntil(deadline, func() bool {
		c.eventMu.Lock()
		defer c.eventMu.Unlock()
		return c.isClosed || isDone()
	})
}

func (c *Cache) waitUntil(deadline monotime.Time, isDone func() bool) {
	for next := c.NextChange(); !isDone() && wakeup.WaitTimeout(next, deadline-monotime.Now()); {
		next = c.NextChange()
	}
}

// WaitForDiscovery waits until the subscriptions are known of the participants on other hosts, and of
// those on this host with one of ports. listPorts returns the ports that are still bound. It waits at
// least until minTime and at most for timeout, and returns how many participants it gave up on.
func (c *Cache) WaitForDiscovery(ports map[int]bool, listPorts func() map[int]bool, minTime monotime.Time, timeout time.Duration) int {
	ports = maps.Clone(ports)
	delete(ports, int(c.local.Self.UserData.GetNumber(wire.KeyPort)))
	for deadline, checkDelay := monotime.Now()+timeout, firstPortCheckDelay; ; {
		next := c.NextChange()
		remaining, pendingCount := c.getRemainingQuietTime(ports)
		if remaining = min(max(remaining, minTime-monotime.Now()), deadline-monotime.Now()); remaining <= 0 {
			return pendingCount
		}
		if wakeup.WaitTimeout(next, min(remaining, checkDelay)) {
			// Changes come in bursts, and each pass reads them all.
			time.Sleep(time.Duration(1+len(ports)/8) * time.Millisecond)
		} else if checkDelay *= 2; len(ports) > 0 {
			bound := listPorts()
			maps.DeleteFunc(ports, func(port int, _ bool) bool { return !bound[port] })
		}
	}
}

// getRemainingQuietTime also returns how many participants are not fully known. It removes from ports
// those whose participants are.
func (c *Cache) getRemainingQuietTime(ports map[int]bool) (remaining time.Duration, pendingCount int) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	getGUIDs := sync.OnceValue(func() map[string]bool {
		guids := map[string]bool{}
		for _, e := range c.entities {
			guids[e.GUID.String()] = true
		}
		return guids
	})
	isKnown := func(m *member) bool {
		for _, a := range m.adverts {
			if slices.ContainsFunc(a.GUIDs, func(guid string) bool { return !getGUIDs()[guid] }) {
				return false
			}
		}
		return m.isComplete
	}
	foreignCount, incompleteCount := 0, 0
	for _, m := range c.members {
		switch port := int(m.UserData.GetNumber(wire.KeyPort)); {
		case m.IsLost():
		case !m.IsDDSBus:
			foreignCount++
		case m.SameHost && !ports[port]: // it started later, or is known already
		case !isKnown(m):
			incompleteCount++
		case m.SameHost:
			delete(ports, port)
		}
	}
	quietTime, pendingCount := monotime.Now()-c.changedAt, max(incompleteCount, len(ports)-foreignCount)
	switch {
	case c.isClosed:
	case incompleteCount > 0:
		return PeerTimeout - quietTime, pendingCount
	case pendingCount > 0:
		return portTimeout - quietTime, pendingCount
	case foreignCount > 0:
		return foreignQuietTime - quietTime, 0
	}
	return 0, 0
}
