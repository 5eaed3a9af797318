package bus

import (
	"cmp"
	"strings"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wire"
)

const (
	maxLegacyName = 1 << 20
	// maxNativeName is DDS's 255 characters, less room for a service's suffix.
	maxNativeName = 255 - len("Request")
)

// ddsNames are the DDS topics of an endpoint on the native wire.
type ddsNames struct {
	forward string // of messages or requests
	reply   string
	rosNode *ros2.Node // in which they were resolved; nil unless the endpoint is ROS 2's
}

// labelled reports whether Connect's argument is only a label, as the endpoint has many topics.
func (c *Config) labelled() bool {
	return c.Multi && (c.Role == discovery.RolePublisher || c.Role == discovery.RoleSubscriber)
}

// resolveNames checks a topic's or service's name, and returns its DDS topics. For the legacy wire those
// are where an end on the wrong wire would be. It also sets c's node and node name, if they are defaults.
func (c *Config) resolveNames(name string) (ddsNames, error) {
	c.Node = cmp.Or(c.Node, DefaultNode())
	c.NodeName = cmp.Or(c.NodeName, c.Node.Name())
	switch ros := &c.Node.settings.Load().ROS; {
	case ros.covers(c) && c.Wire == discovery.LegacyWire:
		return ddsNames{}, status.Errorf(status.InvalidArgument, "ROS 2 uses the native wire, and WithCodec selects the legacy wire")
	case c.labelled():
		return plainNames(c.Role, name), nil
	case ros.covers(c):
		return ros.resolveNames(c, name)
	case c.Wire == discovery.LegacyWire:
		return plainNames(c.Role, name), checkLegacyName(name)
	}
	return plainNames(c.Role, name), checkNativeName(name)
}

func plainNames(role discovery.Role, name string) ddsNames {
	if role == discovery.RoleServer || role == discovery.RoleClient {
		return ddsNames{forward: name + "Request", reply: name + "Reply"}
	}
	return ddsNames{forward: name}
}

func checkLegacyName(name string) error {
	switch {
	case name == "":
		return status.Errorf(status.InvalidArgument, "the name is empty")
	case len(name) > maxLegacyName:
		return status.Errorf(status.InvalidArgument, "the name has %d bytes, and the limit is %d", len(name), maxLegacyName)
	}
	return nil
}

// checkNativeName accepts what every supported Cyclone does.
func checkNativeName(name string) error {
	if name == "" {
		return status.Errorf(status.InvalidArgument, "the name is empty")
	}
	for i, r := range name {
		digit := '0' <= r && r <= '9'
		if digit && i == 0 {
			return status.Errorf(status.InvalidArgument, "a native name cannot start with the digit %q", r)
		}
		if !digit && r != '_' && r != '/' && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') {
			return status.Errorf(status.InvalidArgument, "a native name cannot contain %q: use letters, digits, _ and /, or the legacy wire", r)
		}
	}
	if len(name) > maxNativeName {
		return status.Errorf(status.InvalidArgument, "the name has %d characters, and the limit is %d", len(name), maxNativeName)
	}
	if strings.HasPrefix(name, "DCPS") || strings.HasPrefix(name, wire.InboxTopicPrefix) ||
		name == wire.AdvertTopic.Name || name == wire.MarkerTopic.Name || name == wire.HeartbeatTopic.Name {
		return status.Errorf(status.InvalidArgument, "the name is reserved for discovery")
	}
	return nil
}

// isSubtree reports whether a legacy API's subscription takes every topic that starts with it.
func isSubtree(subscription string) bool {
	return subscription == "" || strings.HasSuffix(subscription, "/")
}

// GetUserName returns the topic or service that a DDS topic of messages or requests stands for.
func GetUserName(ddsTopic string, service bool) (name string, isROS bool) {
	name, channel, _ := ros2.NameOf(ddsTopic)
	switch {
	case service && channel == ros2.Requests, !service && channel == ros2.Messages:
		return name, true
	case service:
		return strings.TrimSuffix(ddsTopic, "Request"), false
	}
	return ddsTopic, false
}
