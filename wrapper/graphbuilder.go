package wrapper

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// This file builds a Graph from the discovery cache.

func buildGraph(cache *discovery.Cache) (g Graph) {
	peers, formerPublishers := cache.TakeSnapshot()
	for _, p := range peers {
		info := describeParticipant(p.Peer)
		info.Silent = p.IsDDSBus && !p.IsComplete && !p.IsSelf()
		info.SharedMemoryError = findSharedMemoryError(p.Peer, p.Entities)
		g.Participants = append(g.Participants, info)
		if !p.IsDDSBus {
			for _, e := range describeForeignEndpoints(info, p.Entities) {
				g.Endpoints = append(g.Endpoints, e)
				g.addPublisher(&discovery.Advert{}, e)
			}
			continue
		}
		entities := map[string]*cyclone.Entity{}
		for _, e := range p.Entities {
			entities[e.GUID.String()] = e
		}
		for _, a := range p.Adverts {
			if e, isComplete := describeEndpoint(a, info, entities); isComplete {
				g.Endpoints = append(g.Endpoints, e)
				g.addPublisher(a, e)
			}
		}
	}
	for _, a := range formerPublishers {
		e, _ := describeEndpoint(a, describeParticipant(a.Peer), nil)
		g.addPublisher(a, e)
	}
	slices.SortFunc(g.Participants, func(a, b ParticipantInfo) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(g.Endpoints, func(a, b EndpointInfo) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Role, b.Role), cmp.Compare(a.Node, b.Node), cmp.Compare(a.ID, b.ID))
	})
	return g
}

// vendors names the makers that start their GUIDs with their RTPS vendor id.
var vendors = map[[2]byte]string{
	{1, 0x01}: "RTI Connext", {1, 0x03}: "OpenDDS", {1, 0x0f}: "Fast DDS", {1, 0x10}: "Cyclone DDS",
}

func describeParticipant(p *peer.Peer) ParticipantInfo {
	info := ParticipantInfo{
		ID: p.Prefix.String(), Foreign: !p.IsDDSBus, Vendor: vendors[[2]byte(p.Prefix[:2])],
		Self: p.IsSelf(), UserData: string(p.UserData),
	}
	if p.IsDDSBus {
		info.PID, info.Local = int(p.UserData.GetNumber(wire.KeyPID)), p.SameClock
	}
	return info
}

func findSharedMemoryError(p *peer.Peer, entities []*cyclone.Entity) string {
	for _, e := range entities {
		if cause := wire.UserData(e.QoS.UserData).Get(wire.KeySharedMemoryError); cause != "" && e.Topic == wire.MarkerTopic.Name {
			return cause
		}
	}
	return p.UserData.Get(wire.KeySharedMemoryError)
}

func describeType(t *discovery.Type) MessageType {
	return MessageType{Name: t.Name, Codec: t.Codec, Layout: t.Layout, Hash: t.Hash, Schema: t.Schema, GoType: t.GoType}
}

// describeEndpoint describes the advertised endpoint. On the native wire that needs its DDS entities, which
// discovery may report a moment later.
func describeEndpoint(a *discovery.Advert, of ParticipantInfo, entities map[string]*cyclone.Entity) (info EndpointInfo, complete bool) {
	info = EndpointInfo{
		ID: of.ID + "." + strconv.FormatUint(uint64(a.Endpoint), 10), Participant: of,
		Role: Role(a.Role), Wire: Wire(a.Wire), Layer: Layer(a.Layer), Topic: string(a.Topic), Subtree: a.Subtree,
		Node: a.Node, Name: a.Name, Type: describeType(&a.Type), Reply: describeType(&a.Reply),
		QoS: convertQoS(a.QoS), Relay: a.Relay && !a.Observer, Observer: a.Observer, Gateway: a.Gateway, Host: Host(a.Host), GUIDs: slices.Clone(a.GUIDs),
	}
	if len(a.GUIDs) == 0 {
		return info, true
	}
	forward := entities[a.GUIDs[0]]
	if forward == nil {
		return info, false
	}
	info.DDSTopic, info.UserData, info.Type.Keyed = forward.Topic, forward.QoS.UserData, forward.GUID.HasKey()
	info.QoS.Representation = Representation(forward.QoS.Representation)
	info.Topic, info.ROS2 = bus.GetUserName(forward.Topic, a.Role == discovery.RoleServer || a.Role == discovery.RoleClient)
	return info, true
}

// requestTopicOf returns the request topic that goes with a reply topic, or "" if it is none.
func requestTopicOf(reply string) string {
	if name, channel, _ := ros2.NameOf(reply); channel == ros2.Replies {
		return ros2.Requests.DDSTopic(name)
	}
	if name, ok := strings.CutSuffix(reply, "Reply"); ok {
		return name + "Request"
	}
	return ""
}

// describeForeignEndpoints describes the readers and writers of a participant that has no adverts. One on
// a request topic and its opposite on the reply topic make a server or a client.
func describeForeignEndpoints(of ParticipantInfo, entities []*cyclone.Entity) []EndpointInfo {
	type half struct {
		topic, id string
		kind      cyclone.Kind // of the request topic's entity
	}
	halfOf := func(e *cyclone.Entity, topic string, kind cyclone.Kind) half {
		userData := wire.UserData(e.QoS.UserData)
		return half{topic, userData.Get(wire.KeyService) + userData.Get(wire.KeyClient), kind}
	}
	slices.SortFunc(entities, func(a, b *cyclone.Entity) int { return slices.Compare(a.GUID[:], b.GUID[:]) })
	replies := map[half][]*cyclone.Entity{}
	for _, e := range entities {
		if topic := requestTopicOf(e.Topic); topic != "" {
			key := halfOf(e, topic, cyclone.KindReader+cyclone.KindWriter-e.Kind)
			replies[key] = append(replies[key], e)
		}
	}

	var endpoints []EndpointInfo
	paired := map[*cyclone.Entity]bool{}
	for _, e := range entities {
		key := halfOf(e, e.Topic, e.Kind)
		if waiting := replies[key]; len(waiting) > 0 {
			endpoints = append(endpoints, describeForeignEndpoint(of, e, waiting[0]))
			replies[key], paired[e], paired[waiting[0]] = waiting[1:], true, true
		}
	}
	for _, e := range entities {
		_, channel, isROS := ros2.NameOf(e.Topic)
		builtin := strings.HasPrefix(e.Topic, "DCPS") || e.Topic == ros2.RosterTopic
		halfFound := isROS && channel != ros2.Messages
		if !paired[e] && !builtin && !halfFound {
			endpoints = append(endpoints, describeForeignEndpoint(of, e, nil))
		}
	}
	return endpoints
}

// describeForeignEndpoint describes a publisher or a subscriber or, given its reply entity, a service's end.
func describeForeignEndpoint(of ParticipantInfo, e, reply *cyclone.Entity) EndpointInfo {
	typeOf := func(e *cyclone.Entity) MessageType {
		return MessageType{Name: e.Type, Hash: wire.UserData(e.QoS.UserData).Get(wire.KeyTypeHash), Keyed: e.GUID.HasKey()}
	}
	info := EndpointInfo{
		ID: e.GUID.String(), Participant: of, Role: RoleSubscriber, Wire: NativeWire, DDSTopic: e.Topic,
		Type: typeOf(e), QoS: convertQoS(qos.FromDDS(&e.QoS)), GUIDs: []string{e.GUID.String()}, UserData: e.QoS.UserData,
	}
	info.Topic, info.ROS2 = bus.GetUserName(e.Topic, reply != nil)
	if reply != nil {
		info.Role, info.Reply, info.GUIDs = RoleServer, typeOf(reply), append(info.GUIDs, reply.GUID.String())
	}
	if e.Kind == cyclone.KindWriter {
		info.Role = Role(discovery.Role(info.Role).Opposite())
	}
	return info
}
