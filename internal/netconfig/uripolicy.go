package netconfig

import (
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// CYCLONEDDS_URI is often exported for ROS 2 and inherited by every program. So it may tune Cyclone,
// and may neither widen a participant's reach nor break the discovery of its own host.

// A uriElement is the start of one element of CYCLONEDDS_URI, with the variables in its text expanded.
type uriElement struct{ parent, name, attributes, text string }

// matches reports whether the element is a child of parent with one of the names. With no names,
// every child matches.
func (e uriElement) matches(parent string, names ...string) bool {
	return abbreviates(e.parent, parent) &&
		(len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return abbreviates(e.name, name) }))
}

// isSection reports whether the element is a child of Domain with that name. Domain may be left out.
func (e uriElement) isSection(name string) bool {
	return abbreviates(e.name, name) && (e.parent == "" || e.matches("Domain") || e.matches("CycloneDDS"))
}

// ignores reports whether an element of CYCLONEDDS_URI is left out of the transport's configuration.
func (t *Transport) ignores(e uriElement) bool {
	number, notNumber := strconv.Atoi(e.text)
	switch {
	case e.isSection("SharedMemory"), e.matches("Interfaces", "PubSubMessageExchange"):
		return true // Cyclone aborts the process if it finds no iceoryx daemon
	case e.matches("Compatibility", "ManySocketsMode"):
		return true // a participant would have no unicast port, or one that opens after the others were pinned
	case e.matches("Discovery", "ParticipantIndex"):
		// Without an index, the participant has no port at which those of its host look for it.
		return !t.ROSRules || notNumber != nil && t.Range != RangeCyclone
	case e.matches("Discovery", "MaxAutoParticipantIndex"):
		return !t.ROSRules || number < maxParticipants && t.Range != RangeCyclone
	case t.ROSRules:
		return false
	case e.matches("Interfaces", "NetworkInterface"), e.matches("General", "NetworkInterfaceAddress"):
		return t.Range != RangeNetwork || t.namesInterfaces() || t.Dials
	case e.matches("General", "ExternalNetworkAddress", "ExternalNetworkMask", "RedundantNetworking"):
		return t.Range != RangeNetwork
	case e.matches("General", "AllowMulticast", "PreferMulticast", "MulticastRecvNetworkInterfaceAddresses", "EnableMulticastLoopback"),
		e.matches("Discovery", "SPDPMulticastAddress", "DefaultMulticastAddress"),
		e.matches("Partitioning", "NetworkPartitions", "PartitionMappings"):
		return t.Range != RangeNetwork || !t.Multicast
	case e.matches("Discovery", "Tag"):
		return t.Range == RangeIsolated
	}
	return e.matches("General", "MulticastTimeToLive", "DontRoute", "Transport", "UseIPv6") ||
		e.matches("Discovery", "ExternalDomainId") || e.matches("Peers") || e.isSection("TCP") || e.isSection("SSL")
}

// isRedundant reports whether an ignored element asks only for what a host-only participant has
// anyway, so that there is nothing to log.
func (e uriElement) isRedundant() bool {
	switch {
	case e.text == "" && strings.TrimSpace(e.attributes) == "":
		return true // it only holds other elements
	case e.matches("Interfaces", "NetworkInterface"):
		return e.parseInterface().isLoopback()
	case e.matches("General", "NetworkInterfaceAddress"):
		return userInterface{id: e.text}.isLoopback()
	case e.matches("Peers", "Peer"):
		return e.parsePeerHost() == "localhost" || e.parsePeerHost() == ThisHost
	case e.matches("Discovery", "ParticipantIndex"):
		return strings.EqualFold(e.text, "auto")
	}
	return e.matches("Discovery", "MaxAutoParticipantIndex") || e.matches("SharedMemory", "LogLevel") ||
		slices.Contains([]string{"false", "default", "udp"}, strings.ToLower(e.text))
}

// LogWarnings reports an RMW that does not use DDS, a missing network, and what was left out of CYCLONEDDS_URI.
func (t *Transport) LogWarnings(logger *slog.Logger) {
	if rmw := ros2.GetZenohRMW(); rmw != "" && wire.UserData(t.UserData).Get(wire.KeyEnclave) != "" {
		logger.Warn("ddsbus: this node is invisible to ROS 2", "setting", rmw, "cause", ros2.ZenohCause, "fix", ros2.ZenohFix)
	}
	if t.isWaitingForNetwork() {
		logger.Warn("ddsbus: no network interface is connected, so this process reaches only its own host until one is")
	}
	if len(t.user.ignored) == 0 {
		return
	}
	fix := "to join a network, set DDSBUS_NETWORK=lan or DDSBUS_PEERS; to choose its interface, set DDSBUS_INTERFACE"
	if t.ROSRules {
		fix = "none is needed: ddsbus chooses its own ports, and does not use Cyclone's shared memory"
	}
	logger.Warn("ddsbus: some settings in CYCLONEDDS_URI are ignored", "settings", strings.Join(t.user.ignored, ", "), "fix", fix)
}
