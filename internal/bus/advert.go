package bus

import (
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/netconfig"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/qos"
)

// matchesAdvert reports whether the advertised endpoint is one for s to talk to on the legacy wire, given
// a common topic.
func (s *session) matchesAdvert(a *discovery.Advert) bool {
	c := &s.config
	// An observer in "*" also meets the other patterns, which in DDS never match each other.
	sharesPartition := a.Observer && a.QoS.Partition == "*" || c.Observer && c.QoS.Partition == "*" ||
		qos.MatchPartitions(a.QoS.Partition, c.QoS.Partition)
	return a.Wire == discovery.LegacyWire && a.Role == c.Role.Opposite() && (!a.Relay || !c.Relay) && (!a.Gateway || !c.Gateway) &&
		sharesPartition && s.matchesHost(a.Host, a.Peer)
}

// advertise announces that s uses a topic, until the returned function is called.
func (s *session) advertise(topic string, guids ...cyclone.GUID) (withdraw func()) {
	return s.advertiseType(topic, s.config.Type, guids...)
}

// advertiseType is advertise for an endpoint whose topics have a type each.
func (s *session) advertiseType(topic string, kind discovery.Type, guids ...cyclone.GUID) (withdraw func()) {
	c := &s.config
	a := discovery.Advert{
		Role: c.Role, Wire: c.Wire, Layer: c.Layer, Topic: discovery.AnyBytes(topic),
		Subtree:  c.Role == discovery.RoleSubscriber && c.labelled() && isSubtree(topic),
		Endpoint: s.id, Inbox: s.multiplexer.ID, Since: s.connectedAt.UnixMicro(), Name: c.Name, Node: c.NodeName,
		Type: kind, Reply: c.ReplyType, QoS: c.QoS, Relay: c.Relay, Observer: c.Observer, Gateway: c.Gateway, Host: c.Host,
		Deadlines: c.Role == discovery.RoleServer && c.Wire == discovery.LegacyWire,
	}
	for _, guid := range guids {
		a.GUIDs = append(a.GUIDs, guid.String())
	}
	return s.participant.Advertise(&a)
}

// matchesHost reports whether SetHost lets s talk to an endpoint of the opposite role. That one's
// participant may be nil if it has gone.
func (s *session) matchesHost(theirs netconfig.Host, at *peer.Peer) bool {
	ours := s.config.Host
	if ours.IsSet() && theirs.IsSet() && ours.Port != theirs.Port {
		return false
	}
	dialled, listener := ours, at
	if s.config.Role.Listens() {
		dialled, listener = theirs, s.participant.Self
	}
	switch {
	case !dialled.IsSet() || dialled.IP == netconfig.AnyHost:
		return true
	case at == nil:
		return false
	case dialled.IP == netconfig.ThisHost:
		return at.SameHost
	}
	return s.participant.HasAddress(listener, dialled.IP)
}
