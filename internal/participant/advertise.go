package participant

import (
	"slices"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// siblingTimeout bounds the wait for this process's other participants. It covers a security handshake.
const siblingTimeout = 5 * time.Second

// Advertise publishes a until withdraw is called.
//
// Endpoints of different scopes meet through discovery, yet what is published after Connect returns must
// arrive. So unless a is a legacy publisher's, it returns once the rest of this process knows of it.
func (p *Participant) Advertise(a *discovery.Advert) (withdraw func()) {
	if p.IsPlain {
		return func() {}
	}
	withdraw = p.advertiser.Advertise(a)
	if a.Role != discovery.RolePublisher || a.Wire == discovery.NativeWire {
		p.waitForSiblings(a)
	}
	return withdraw
}

// A KeyWaiter waits until a writer has matched the readers with these GUIDs. Under DDS Security that
// needs an exchange of keys, after discovery.
type KeyWaiter func(readerGUIDs []string)

// AddKeyWaiter has wait called for each new native subscriber of this process, until remove is called.
func (p *Participant) AddKeyWaiter(wait KeyWaiter) (remove func()) {
	p.keyWaiters.Store(&wait, nil)
	return func() { p.keyWaiters.Delete(&wait) }
}

func (p *Participant) waitForSiblings(a *discovery.Advert) {
	var siblings []*Participant
	for _, value := range participants.open.Range {
		if other := value.(*Participant); other != p && !other.IsPlain && p.Scope.SharesHostWith(other.Scope) {
			siblings = append(siblings, other)
		}
	}
	if len(siblings) == 0 || cyclone.Delivering() {
		return
	}
	deadline := monotime.Now() + siblingTimeout
	waitForAll := func(isDone func(*discovery.Cache) bool) {
		for _, other := range siblings {
			other.Cache.WaitUntil(deadline, func() bool { return isDone(other.Cache) })
		}
	}
	waitForAll(func(cache *discovery.Cache) bool {
		return len(cache.FindAdverts(string(a.Topic), func(known *discovery.Advert) bool {
			return known.Peer.Prefix == p.Self.Prefix && known.Endpoint == a.Endpoint && known.Topic == a.Topic
		})) > 0
	})
	if a.Wire != discovery.NativeWire || a.Role != discovery.RoleSubscriber {
		return
	}
	// Cyclone reports a reader before it matches it. But it takes them in order, so the report of one
	// more shows that the siblings' writers have matched.
	if marker, err := p.Node.NewReader(wire.MarkerTopic, wire.InboxQoS, cyclone.Listener{}); err == nil {
		guid := marker.GUID()
		waitForAll(func(cache *discovery.Cache) bool {
			return slices.ContainsFunc(cache.ListEntities(wire.MarkerTopic.Name), func(e *cyclone.Entity) bool { return e.GUID == guid })
		})
		marker.Close()
	}
	for _, other := range siblings {
		for wait := range other.keyWaiters.Range {
			(*wait.(*KeyWaiter))(a.GUIDs)
		}
	}
}
