package wire

import "github.com/ddsbus/ddsbus/internal/cyclone"

// The core's own DDS topics. Each QoS has user_data, since ROS 2 Jazzy warns about an endpoint with none.
var (
	InboxQoS = cyclone.QoS{Reliable: true, KeepAll: true, UserData: string(NewUserData())}

	AdvertTopic = cyclone.Topic{Name: "ddsbus/adverts", Type: "ddsbus::Advert", Keyed: true}
	AdvertQoS   = cyclone.QoS{Reliable: true, Durable: true, Depth: 1, UserData: string(NewUserData())}

	HeartbeatTopic = cyclone.Topic{Name: "ddsbus/pulse", Type: "ddsbus::Pulse"}
	HeartbeatQoS   = cyclone.QoS{Reliable: true, Depth: 1, UserData: string(NewUserData())}

	MarkerTopic = cyclone.Topic{Name: "ddsbus/marker", Type: "ddsbus::Marker"}
)

// InboxTopicPrefix starts the name of every inbox topic.
const InboxTopicPrefix = "ddsbus/inbox/p"

// GetInboxTopic returns the topic on which a participant receives packets.
func GetInboxTopic(of cyclone.Prefix) cyclone.Topic {
	return cyclone.Topic{Name: InboxTopicPrefix + of.String(), Type: "ddsbus::Packet"}
}
