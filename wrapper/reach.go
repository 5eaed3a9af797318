package wrapper

import (
	"strings"

	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/netconfig"
)

// WithDomain puts the node on a DDS domain from 0 to 232, whatever DDSBUS_DOMAIN says. Nodes on
// different domains never meet. The default is 0.
func WithDomain(domain int) NodeOption {
	return func(s *nodeSettings) { s.Domain = &domain }
}

// WithLAN has the node find others on the local network by multicast, as DDSBUS_NETWORK=lan does.
// By default it talks only to its own host.
func WithLAN() NodeOption {
	return func(s *nodeSettings) { s.Network = new(netconfig.NetworkLAN) }
}

// WithPeers has the node find others on the given hosts by unicast, in place of DDSBUS_PEERS. Each
// is a host name or an IPv4 address. The node also answers any host on its subnet that names it.
func WithPeers(hosts ...string) NodeOption {
	return func(s *nodeSettings) { s.Peers = new(strings.Join(hosts, ",")) }
}

// WithHostOnly keeps the node on its own host, whatever DDSBUS_NETWORK, DDSBUS_PEERS and
// CYCLONEDDS_URI say. SetHost still opens an endpoint.
func WithHostOnly() NodeOption {
	return func(s *nodeSettings) { s.Network, s.Peers = new(netconfig.NetworkHost), new("") }
}

// WithInterface chooses up to three network interfaces by name or address, in place of
// DDSBUS_INTERFACE. It does not itself open the node to a network. By default the routing table chooses.
func WithInterface(names ...string) NodeOption {
	return func(s *nodeSettings) { s.Interface = new(strings.Join(names, ",")) }
}

// WithKeystore turns DDS Security on, with a keystore in SROS2's layout, in place of DDSBUS_KEYSTORE.
// If it cannot be used the node does not join: it never falls back on plain text.
func WithKeystore(dir string) NodeOption {
	return func(s *nodeSettings) { s.Keystore = &dir }
}

// WithEnclave chooses the keystore's identity, such as "/robot1", in place of DDSBUS_ENCLAVE. The
// default is "/". It does not itself turn security on.
func WithEnclave(name string) NodeOption {
	return func(s *nodeSettings) { s.Enclave = &name }
}

// WithPrivateBus puts the node on a bus that only this process's nodes with the same name can join,
// whatever other options, SetHost and the environment say. It is meant for tests. "" undoes it.
func WithPrivateBus(name string) NodeOption {
	return func(s *nodeSettings) { s.Private = name }
}

// A Setting is one of a node's settings, and its origin.
type Setting struct {
	// Value is the setting as it was given.
	Value string
	// From names the option or environment variable that gave it. It is empty for a default.
	From string
}

// A ReachReport describes whom a node would talk to, and why.
type ReachReport struct {
	// Domain is the DDS domain.
	Domain Setting
	// Network is "host", "lan" or "isolated".
	Network Setting
	// Peers are the hosts to find by unicast.
	Peers Setting
	// Interface names the network interfaces that were asked for.
	Interface Setting
	// Keystore is the directory that turns DDS Security on.
	Keystore Setting
	// Enclave is the node's identity in the keystore.
	Enclave Setting
	// CycloneURI is the user's configuration of Cyclone DDS, from CYCLONEDDS_URI.
	CycloneURI Setting
	// ROS reports whether ROS 2's variables gave Domain, Network and Peers.
	ROS bool
	// Networked reports whether packets leave this host.
	Networked bool
	// Interfaces are those that ddsbus chose for such packets, as "eth0 (10.0.0.2)".
	Interfaces []string
	// SocketBuffer is the size in bytes of the receive buffer that the kernel grants.
	SocketBuffer int
	// WantedSocketBuffer is the size in bytes that ddsbus asks for.
	WantedSocketBuffer int
	// IgnoredSettings names the elements of CYCLONEDDS_URI that do not apply, as "Peers/Peer".
	IgnoredSettings []string
	// CycloneConfig is the whole configuration that Cyclone DDS would be given.
	CycloneConfig string
}

// ResolveReach reports what NewNode would make of the options and the environment, without joining.
// With an error it still returns the settings and the socket buffer.
func ResolveReach(opts ...NodeOption) (ReachReport, error) {
	settings := applyNodeOptions(bus.NodeSettings{}, opts)
	r, err := settings.Report()
	return ReachReport{
		Domain: Setting(r.Domain), Network: Setting(r.Network), Peers: Setting(r.Peers), Interface: Setting(r.Interface),
		Keystore: Setting(r.Keystore), Enclave: Setting(r.Enclave), CycloneURI: Setting(r.CycloneURI),
		ROS: r.ROS, Networked: r.Networked, Interfaces: r.Interfaces,
		SocketBuffer: r.SocketBuffer, WantedSocketBuffer: r.RequestedSocketBuffer,
		IgnoredSettings: r.IgnoredSettings, CycloneConfig: r.CycloneConfig,
	}, err
}
