package netconfig

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// getROSScope follows ROS 2's variables, but where the node's own options say otherwise.
func (n *Options) getROSScope(defaultEnclave string) (Scope, error) {
	env, err := ros2.ReadEnvironment()
	if err != nil {
		return Scope{}, status.WithCode(status.InvalidArgument, err)
	}
	given, peers := n.getSettings(), Setting{strings.Join(env.Peers, ";"), "ROS_STATIC_PEERS"}
	scope := Scope{Domain: env.Domain}
	if n.Domain != nil {
		scope.Domain = *n.Domain
		if scope.Domain < 0 || scope.Domain > MaxDomain {
			return Scope{}, given.Domain.newError("not a number from 0 to " + strconv.Itoa(MaxDomain))
		}
	}
	if n.Network != nil {
		env.Range = ros2.Subnet
		if *n.Network == NetworkHost {
			env.Range, peers = ros2.Localhost, Setting{}
		}
	}
	if n.Peers != nil {
		peers = given.Peers
	}
	if scope.Peers, err = parsePeers(peers); err != nil {
		return Scope{}, err
	}
	switch {
	case env.Range == ros2.Off:
		scope.Range, scope.Peers = RangeIsolated, ""
	case env.Range == ros2.SystemDefault:
		scope.Range = RangeCyclone
	case env.Range == ros2.Subnet:
		scope.Range, scope.Multicast = RangeNetwork, true
	case scope.Peers != "":
		scope.Range = RangeNetwork
	default:
		// Humble's programs use multicast on a loopback that has it, and then no fixed ports.
		scope.Range, scope.Multicast = RangeHost, true
	}
	scope.ROSRules = scope.Range != RangeIsolated && (n.Network == nil || *n.Network != NetworkHost)
	enclave := cmp.Or(env.Enclave, defaultEnclave, "/")
	if n.Enclave != nil {
		enclave = *n.Enclave
	}
	if env.Keystore != "" && n.Keystore == nil {
		scope.Keystore, scope.Enclave = env.Keystore, enclave
	}
	scope.UserData = string(wire.UserData("").With(wire.KeyEnclave, strings.ReplaceAll(enclave, ";", "")))
	return scope, nil
}
