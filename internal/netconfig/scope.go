// Package netconfig turns a node's options and the environment into Cyclone's configuration, and keeps
// Cyclone's sockets on the interfaces that those allow.
//
// Options resolve to a Scope, which says whom a participant talks to. A Transport is a Scope applied to
// this host. Both are immutable. The Sockets of a running Cyclone instance are changed only by the one
// goroutine in FollowInterfaces, so the package has no lock.
package netconfig

import (
	"os"

	"github.com/ddsbus/ddsbus/internal/wire"
)

// MaxDomain is the highest DDS domain whose ports fit in 16 bits.
const MaxDomain = 232

// A Range is how far a participant's packets may go.
type Range uint8

// The ranges.
const (
	// RangeHost sends and accepts packets on loopback alone.
	RangeHost Range = iota
	// RangeIsolated meets no other participant at all.
	RangeIsolated
	// RangeNetwork uses network interfaces beside loopback.
	RangeNetwork
	// RangeCyclone leaves interfaces, multicast and ports to Cyclone's own defaults.
	RangeCyclone
)

// A Scope is whom a participant talks to. Endpoints with equal scopes share one. The zero value is
// this host alone, on domain 0.
type Scope struct {
	Domain int
	Range  Range
	// Multicast also finds others by multicast, within the range.
	Multicast bool
	// Peers are hosts to find by unicast, as parsePeers returns them. They need a range beyond the host.
	Peers string
	// Interface lists the names or addresses to use under RangeNetwork, or is everyInterface. If it
	// is empty the routing table decides.
	Interface string
	// Listens also answers hosts beyond a router that are not among the peers.
	Listens bool
	// Dials uses only the interface that leads to the peer, for multicast too.
	Dials bool
	// UserData is "key=value;" pairs to add to the participant's user_data.
	UserData string
	// Keystore turns DDS Security on, with the identity of Enclave.
	Keystore, Enclave string
	CycloneURI        string
	// ROSRules lets CycloneURI choose interfaces, peers and the transport, as it does in ROS 2.
	ROSRules bool
	// Private tells isolated scopes apart.
	Private string
}

// getVariableName returns the name of the variable that gave a part of the scope: ROS 2's if that applies
// and is set, or else ours.
func (scope Scope) getVariableName(ours, ros string) string {
	if wire.UserData(scope.UserData).Get(wire.KeyEnclave) != "" && os.Getenv(ros) != "" {
		return ros
	}
	return ours
}

// SharesHostWith reports whether participants of the two scopes find each other on one host.
func (scope Scope) SharesHostWith(other Scope) bool {
	return scope.Domain == other.Domain && scope.Keystore == other.Keystore && scope.CycloneURI == other.CycloneURI &&
		scope.Range != RangeIsolated && other.Range != RangeIsolated &&
		(scope.Range == RangeCyclone) == (other.Range == RangeCyclone)
}
