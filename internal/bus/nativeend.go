package bus

import (
	"fmt"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/netconfig"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/receivequeue"
	"github.com/ddsbus/ddsbus/internal/rostype"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A nativeEnd describes one DDS reader or writer of a session.
type nativeEnd struct {
	topic string
	kind  *discovery.Type
	qos   cyclone.QoS
	extra wire.UserData
	// matched hears of each peer that the end can work with, as it comes and goes. It is called in
	// order, and holds no lock but the end's own.
	matched func(peer *cyclone.Entity, present bool)
}

// newServiceEnds returns the two ends of a client or a server, whose user_data has its id under idKey.
// Their QoS is ROS 2's, and their topics have no key.
func (s *session) newServiceEnds(idKey, id string) (requests, replies nativeEnd) {
	userData := wire.UserData("").With(idKey, id).WithNumber(wire.KeyEndpoint, int64(s.id)).
		WithNumber(wire.KeyInbox, int64(s.multiplexer.ID)).With(wire.KeyDeadlines, "1").
		With(wire.KeyServiceTypeHash, rostype.HashService(s.config.Type.ROS, s.config.ReplyType.ROS))
	ddsQoS := cyclone.QoS{Reliable: true, Depth: qos.DefaultDepth, Partition: s.config.QoS.Partition}
	newEnd := func(topic string, kind discovery.Type) nativeEnd {
		kind.KeyOf, kind.Keys = nil, nil
		return nativeEnd{topic: topic, kind: &kind, qos: ddsQoS, extra: userData}
	}
	return newEnd(s.names.forward, s.config.Type), newEnd(s.names.reply, s.config.ReplyType)
}

func (n *nativeEnd) ddsTopic() cyclone.Topic {
	return cyclone.Topic{Name: n.topic, Type: n.kind.Name, Keyed: n.kind.KeyOf != nil, KeySize: n.kind.KeySize}
}

// ddsQoS adds the user_data by which other ddsbus ends know this one.
func (n *nativeEnd) ddsQoS(s *session, id uint32) cyclone.QoS {
	userData := (n.extra+wire.NewUserData()).WithNumber(wire.KeyID, int64(id)).
		With(wire.KeyLayout, n.kind.Layout).With(wire.KeyTypeHash, n.kind.Hash).With(wire.KeyAddress, s.config.Host.String())
	if n.kind.FieldOrder != nil {
		userData = userData.With(wire.KeyFields, n.kind.FieldOrder.String())
	}
	if n.kind.ROS.HasWStrings() || s.config.Observer && s.isROSTopic() {
		userData = userData.With(wire.KeyWStringForms, "1")
	}
	if s.config.Relay {
		userData = userData.With(wire.KeyRelay, "1")
	}
	if s.config.Role == discovery.RolePublisher || s.config.Role == discovery.RoleSubscriber {
		if s.config.QoS.IsLossless() {
			userData = userData.With(wire.KeyResend, "1")
		}
		if s.hasResendKey() {
			userData = userData.With(wire.KeyResendKey, wire.GetResendPublicKey())
		}
		if n.kind.KeyOf != nil {
			userData = userData.With(wire.KeyKeys, "1")
		}
		if n.qos.Durable && n.qos.Reliable {
			userData = userData.WithNumber(wire.KeyHistory, int64(max(n.qos.Depth, 1)))
		}
	}
	result := n.qos
	result.UserData = string(userData)
	return result
}

// hasResendKey reports whether native samples must be encrypted when they are resent to s.
func (s *session) hasResendKey() bool {
	return s.config.Role == discovery.RoleSubscriber && s.config.QoS.IsLossless() && s.participant.Scope.Keystore != ""
}

// checkPeer decides whether to work with a reader or writer that DDS has matched, and logs a mismatch.
func (n *nativeEnd) checkPeer(s *session, other *cyclone.Entity, at *peer.Peer) receivequeue.Verdict {
	userData := wire.UserData(other.QoS.UserData)
	if userData.Get(wire.KeySpare) != "" || n.isRedundantWith(userData) || !s.matchesHost(netconfig.ParseHost(userData), at) {
		return receivequeue.Ignored
	}
	if theirs := userData.Get(wire.KeyLayout); userData.IsDDSBus() && theirs != "" && n.kind.Layout != "" && theirs != n.kind.Layout {
		s.reportMismatch(problem.LayoutMismatch, "", fmt.Sprintf("%s is %s here and %s there", n.kind.Name, n.kind.Layout, theirs))
		return receivequeue.Mismatched
	}
	if userData.IsDDSBus() && n.kind.FieldOrder != nil {
		if field := n.kind.FieldOrder.FindMovedField(userData.Get(wire.KeyFields)); field != "" {
			s.reportMismatch(problem.LayoutMismatch, "", fmt.Sprintf("%s has the field %s at another position there", n.kind.Name, field))
			return receivequeue.Mismatched
		}
		if n.mayMisreadNested(other, userData.Get(wire.KeyFields)) {
			s.reportMismatch(problem.LayoutMismatch, "", n.kind.Name+" has other fields there, and its nested types can evolve only in XCDR2")
			return receivequeue.Mismatched
		}
	}
	if s.config.Relay && userData.Get(wire.KeyRelay) != "" {
		return receivequeue.Ignored
	}
	return receivequeue.Accepted
}

func (n *nativeEnd) newListener(s *session, isWriter bool) cyclone.Listener {
	reportsLiveliness := n.newLivelinessFilter(s)
	return cyclone.Listener{
		Incompatible: func(policy string) {
			switch {
			case s.config.Observer && (policy == "reliability" || policy == "durability" || policy == cyclone.PolicyOwnership):
				// It hears such publishers through another reader.
			case policy == cyclone.PolicyRepresentation:
				n.reportRepresentationMismatch(s, isWriter)
			case policy == cyclone.PolicyOwnership:
				s.reportMismatch(problem.OwnershipMismatch, "", "one end has exclusive ownership, and the other shared")
			default:
				s.reportMismatch(problem.QoSMismatch, "", "the ends differ in "+policy)
			}
		},
		Liveliness: func(alive, notAlive int) {
			if !reportsLiveliness() {
				return
			}
			s.emitEvent(Event{
				Kind: EventLiveliness, Topic: s.topic, Alive: alive, NotAlive: notAlive,
				Detail: fmt.Sprintf("%d publishers are alive and %d are not", alive, notAlive),
			})
		},
	}
}
