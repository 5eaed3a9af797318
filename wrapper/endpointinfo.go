package wrapper

import (
	"strings"

	"github.com/ddsbus/ddsbus/internal/netconfig"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/ros2"
)

// EndpointInfo describes one endpoint's use of one topic or service, in a [Graph]. A legacy API or a
// Multi endpoint has one for each subscription, and one for each topic that it has published to.
type EndpointInfo struct {
	// ID is equal only in the entries of one connected endpoint.
	ID string
	// Participant is the participant that the endpoint belongs to.
	Participant ParticipantInfo
	// Role is what the endpoint does.
	Role Role
	// Wire is the wire that it is on.
	Wire Wire
	// Layer is the API that made it, or "" if it is foreign.
	Layer Layer
	// ROS2 reports whether it follows ROS 2's naming. Topic is then the ROS 2 name, such as "/chatter".
	ROS2 bool
	// Topic is its topic or service.
	Topic string
	// Subtree reports whether it subscribes to every topic that starts with Topic.
	Subtree bool
	// DDSTopic is the DDS topic of its messages or requests. It is empty on the legacy wire.
	DDSTopic string
	// Node is the name of its node, or "" if it is foreign.
	Node string
	// Name is its own name, or "" if it is foreign.
	Name string
	// Type describes its messages or requests.
	Type MessageType
	// Reply describes a service's replies. It is zero for a publisher or a subscriber.
	Reply MessageType
	// QoS is its quality of service. A foreign endpoint has no Backlog, and its partitions are joined by commas.
	// A native publisher's Representation is the one that it writes.
	QoS QoS
	// Relay reports whether it is one end of a bridge. See [AsRelay].
	Relay bool
	// Observer reports whether it only watches the topic. See [AsObserver].
	Observer bool
	// Gateway reports whether it is one end of a gateway. See [AsGateway].
	Gateway bool
	// Host is what it was given with SetHost or [WithHost], or zero.
	Host Host
	// GUIDs identify its DDS entities in hexadecimal: that of DDSTopic, then that of replies or, for a keyed
	// ROS 2 topic, the one for peers without keys. There are none on the legacy wire.
	GUIDs []string
	// UserData is the DDS user_data of the first of those entities.
	UserData string
}

// Covers reports whether the endpoint uses topic, by name or through its subtree.
func (e *EndpointInfo) Covers(topic string) bool {
	return e.Topic == topic || e.Subtree && strings.HasPrefix(topic, e.Topic)
}

// TypeName returns Type.Name, but a ROS 2 type as "std_msgs/msg/String" or, for a service,
// "std_srvs/srv/SetBool".
func (e *EndpointInfo) TypeName() string {
	if e.Role == RolePublisher || e.Role == RoleSubscriber {
		return ros2.TypeOf(e.Type.Name)
	}
	return ros2.ServiceTypeOf(e.Type.Name)
}

// SharesPartition reports whether the partitions of the two endpoints let them meet.
func (e *EndpointInfo) SharesPartition(other *EndpointInfo) bool {
	for _, partition := range e.listPartitions() {
		for _, otherPartition := range other.listPartitions() {
			if qos.MatchPartitions(partition, otherPartition) {
				return true
			}
		}
	}
	return false
}

// listPartitions returns one name, except for a foreign endpoint, which may be in several partitions.
func (e *EndpointInfo) listPartitions() []string {
	if e.Participant.Foreign {
		return strings.Split(e.QoS.Partition, ",")
	}
	return []string{e.QoS.Partition}
}

// A MessageType is what an endpoint advertises of its messages. The legacy API advertises nothing,
// and a foreign endpoint only Name, Keyed and perhaps Hash.
type MessageType struct {
	// Name is the DDS type name or, on the legacy wire, the Go type.
	Name string `json:"name,omitempty"`
	// Codec is the Codec's name. It is empty on the native wire.
	Codec string `json:"codec,omitempty"`
	// Layout is a fingerprint of the CDR layout. Two ends that both have one connect only if it is equal.
	Layout string `json:"layout,omitempty"`
	// Hash is ROS 2's type hash, if the type has one.
	Hash string `json:"hash,omitempty"`
	// Schema is text from which package dynamic rebuilds the type or, on the legacy wire, the schema
	// that a TypeDescriber returned.
	Schema string `json:"schema,omitempty"`
	// GoType describes the Go type's fields and tags, for the ddsbus command. Its format may change.
	GoType string `json:"-"`
	// Keyed reports whether the type has a key. It is false on the legacy wire.
	Keyed bool `json:"keyed,omitempty"`
}

// A Host is the arguments of an endpoint's SetHost. The zero value means that it was not called.
type Host struct {
	// IP is the address that the endpoint offers itself on, or that of the host that it hears.
	IP string `json:"ip"`
	// Port separates endpoints: two that both have a Host meet only if it is equal.
	Port int `json:"port"`
}

// String returns "ip:port", or "" for the zero value.
func (h Host) String() string { return netconfig.Host(h).String() }

// A Role is what an endpoint does.
type Role string

const (
	// RolePublisher sends messages on a topic.
	RolePublisher Role = "publisher"
	// RoleSubscriber receives the messages of a topic.
	RoleSubscriber Role = "subscriber"
	// RoleServer answers the calls to a service.
	RoleServer Role = "server"
	// RoleClient calls a service.
	RoleClient Role = "client"
)

// String returns the constant's value, such as "publisher".
func (r Role) String() string { return string(r) }

// A Wire is a way of carrying messages over DDS.
type Wire string

const (
	// NativeWire carries standard CDR on the DDS topic of the same name.
	NativeWire Wire = "native"
	// LegacyWire carries the opaque bytes of the legacy API and of WithCodec.
	LegacyWire Wire = "legacy"
)

// String returns "native" or "legacy".
func (w Wire) String() string { return string(w) }

// A Layer is the API that an endpoint was made through.
type Layer string

const (
	// TypedLayer is this package.
	TypedLayer Layer = "typed"
	// LegacyLayer is package datacenter.
	LegacyLayer Layer = "legacy"
)

// String returns "typed" or "legacy".
func (l Layer) String() string { return string(l) }
