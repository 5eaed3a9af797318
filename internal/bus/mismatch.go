package bus

import (
	"fmt"
	"strings"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/netconfig"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// watchForMismatches reports the peers that use s's topic or service and will never work with it.
// DDS says nothing of those, unless they differ only in QoS.
func (s *session) watchForMismatches(topic string, names ddsNames) (cancel func()) {
	d, c := s.participant.Cache, &s.config
	// A subscription to everything is no sign that any one topic was meant.
	subtree := c.Role == discovery.RoleSubscriber && c.labelled() && topic != "" && isSubtree(topic)
	writes := c.Role == discovery.RolePublisher || c.Role == discovery.RoleClient
	cancels := []func(){
		d.Watch(&discovery.Watcher{Name: topic, IncludesLonger: subtree, OnAdvert: func(a *discovery.Advert, present bool) {
			if present {
				s.checkAdvert(topic, subtree, a)
			}
		}}),
		d.Watch(&discovery.Watcher{Name: names.forward, OnEntity: func(e *cyclone.Entity) { s.checkEntity(topic, &c.Type, writes, e) }}),
	}
	if names.reply != "" && c.Wire == discovery.NativeWire {
		cancels = append(cancels, d.Watch(&discovery.Watcher{Name: names.reply, OnEntity: func(e *cyclone.Entity) {
			s.checkEntity(topic, &c.ReplyType, !writes, e)
		}}))
	}
	return joinFuncs(cancels...)
}

func (s *session) checkAdvert(topic string, subtree bool, a *discovery.Advert) {
	c, theirs := &s.config, string(a.Topic)
	otherWire := func(topic string) {
		s.reportWireMismatch(topic, fmt.Sprintf("%s %q of node %q is on the %s wire", a.Role, a.Name, a.Node, a.Wire))
	}
	switch {
	case a.Role != c.Role.Opposite() || a.Observer:
	case !s.matchesHost(a.Host, a.Peer) || !qos.MatchPartitions(a.QoS.Partition, c.QoS.Partition):
	case a.Wire == discovery.NativeWire:
		// One with the very same name is found by its DDS entity, as a foreign one is.
		if subtree && theirs != topic && strings.HasPrefix(theirs, topic) && !a.Relay {
			otherWire(theirs)
		}
	case c.Wire == discovery.NativeWire:
		if theirs != "" && a.Covers(topic) {
			otherWire(topic)
		}
	case theirs != topic || !s.matchesAdvert(a):
	case !c.Multi && codecsDiffer(&c.Type, &a.Type):
		s.reportMismatch(problem.CodecMismatch, topic, fmt.Sprintf("%s here, and %s in node %q", c.Type.Codec, a.Type.Codec, a.Node))
	case !c.Multi && codecsDiffer(&c.ReplyType, &a.Reply):
		s.reportMismatch(problem.CodecMismatch, topic, fmt.Sprintf("replies are %s here, and %s in node %q", c.ReplyType.Codec, a.Reply.Codec, a.Node))
	case c.Role == discovery.RoleSubscriber && c.QoS.IsDurable() && !a.QoS.IsDurable() && !c.Relay && !c.Observer:
		s.reportMismatch(problem.NoHistory, topic, fmt.Sprintf("publisher %q of node %q lacks durability", a.Name, a.Node))
	}
}

// checkEntity looks at a reader or writer of a DDS topic on which s writes, or reads, that type.
func (s *session) checkEntity(topic string, kind *discovery.Type, writes bool, e *cyclone.Entity) {
	c, userData := &s.config, wire.UserData(e.QoS.UserData)
	keyed := kind.KeyOf != nil && (c.Role == discovery.RolePublisher || c.Role == discovery.RoleSubscriber)
	switch {
	case writes != (e.Kind == cyclone.KindReader) || userData.Get(wire.KeySpare) != "":
	case !s.matchesHost(netconfig.ParseHost(userData), s.participant.Cache.GetPeer(e.GUID.Prefix())):
	case !s.sharesPartition(e):
	case c.Wire == discovery.LegacyWire:
		if userData.Get(wire.KeyRelay) == "" {
			s.reportWireMismatch(topic, fmt.Sprintf("a %s of type %q is on the native wire", c.Role.Opposite(), e.Type))
		}
	case e.Type != kind.Name:
		s.reportMismatch(problem.TypeMismatch, topic, fmt.Sprintf("the type is %q here and %q there", kind.Name, e.Type))
	case e.GUID.HasKey() != keyed && !s.hasKeylessTwin() && userData.Get(wire.KeyTwin) == "" && (!c.Observer || !s.isROSTopic()):
		s.reportMismatch(problem.LayoutMismatch, topic, kind.Name+" has a key at only one end")
	}
}

// reportWireMismatch says nothing where a bridge joins the two wires.
func (s *session) reportWireMismatch(topic, detail string) {
	bridges := s.participant.Cache.FindAdverts(topic, func(a *discovery.Advert) bool { return a.Relay && !a.Observer })
	if !s.config.Relay && len(bridges) == 0 {
		s.reportMismatch(problem.WireMismatch, topic, detail)
	}
}

// codecsDiffer reports whether both ends decode, and not the same format.
func codecsDiffer(a, b *discovery.Type) bool {
	decodes := func(t *discovery.Type) bool { return t.Codec != "" && t.Codec != "raw" }
	return decodes(a) && decodes(b) && a.Codec != b.Codec
}
