package netconfig

import (
	"cmp"
	"net/netip"
	"slices"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/status"
)

const (
	// DefaultLease is Cyclone's.
	DefaultLease = 10 * time.Second
	// maxParticipants is how many fit on one host, in the ports of one domain.
	maxParticipants = 120
	// networkWindow bounds what is on its way over a real network, whose queues are short.
	networkWindow = 512 << 10
	// loopbackMTU is a little under the largest datagram, since Cyclone's limit is not exact.
	loopbackMTU, ethernetMTU, jumboMTU = 64000, 1500, 9000
	// AnnounceInterval is how often a participant on a network shows that it is alive. Cyclone's own
	// eight seconds would let one lost packet end the ten-second lease. With many peers it is less often.
	AnnounceInterval, maxAnnounceInterval = 2 * time.Second, 8 * time.Second
)

// A Transport is a Scope applied to this host as it is now.
type Transport struct {
	Scope
	user         userConfig
	peers        []netip.Addr
	interfaces   []netInterface // those that we select, beside loopback
	targets      []netip.Addr   // the peers, ours and the user's, that ask for a network
	isNetworked  bool
	EarlierPorts map[int]bool // the discovery ports of the participants that were on this host first
}

// NewTransport resolves the scope's peers, reads CYCLONEDDS_URI and selects interfaces.
func NewTransport(scope Scope) (_ *Transport, err error) {
	t := &Transport{Scope: scope}
	if scope.Range != RangeIsolated {
		t.EarlierPorts = t.ListBoundPorts()
	}
	for _, host := range splitList(scope.Peers) {
		address, err := lookUp(host)
		if err != nil {
			return nil, status.Errorf(status.InvalidArgument, "peer %q (%s or WithPeers): %w", host, scope.getVariableName("DDSBUS_PEERS", "ROS_STATIC_PEERS"), err)
		}
		if t.peers = append(t.peers, address); meansNetwork(host, address) {
			t.targets = append(t.targets, address)
		}
	}
	if scope.Range == RangeNetwork && !scope.Multicast && len(t.targets) == 0 {
		t.Range = RangeHost
	}
	if t.user, err = readUserConfig(scope.CycloneURI, scope.Domain, t.ignores); err != nil {
		return nil, err
	}
	for _, host := range t.user.peers {
		if address, err := lookUp(host); err == nil && meansNetwork(host, address) { // Cyclone reports the errors
			t.targets = append(t.targets, address)
		}
	}
	switch {
	case len(t.user.interfaces) > 0:
		t.isNetworked = slices.ContainsFunc(t.user.interfaces, userInterface.isNetwork)
	case scope.Range == RangeCyclone:
		t.isNetworked = true
	case t.Range == RangeNetwork || t.Range == RangeHost && len(t.targets) > 0:
		err = t.selectInterfaces()
		t.isNetworked = len(t.interfaces) > 0
	}
	return t, err
}

func (t *Transport) listRemotePeers() []netip.Addr {
	return slices.DeleteFunc(slices.Clone(t.peers), netip.Addr.IsLoopback)
}

func (t *Transport) namesInterfaces() bool { return t.Interface != "" && t.Interface != everyInterface }

func (t *Transport) selectInterfaces() (err error) {
	if t.namesInterfaces() {
		if t.interfaces, err = findNamedInterfaces(t.Interface); err != nil {
			return status.Errorf(status.InvalidArgument, "DDSBUS_INTERFACE or WithInterface: %w", err)
		}
		return nil
	}
	t.interfaces, err = t.findRoutedInterfaces()
	return err
}

func (t *Transport) findRoutedInterfaces() ([]netInterface, error) {
	return findRoutedInterfaces(t.targets, t.Range == RangeNetwork && t.Multicast && !t.Dials, t.Interface == everyInterface)
}

// reselectInterfaces returns the network interfaces that the transport would have if it were made now.
func (t *Transport) reselectInterfaces() (selected []netInterface, err error) {
	named := slices.Clone(t.user.interfaces)
	if len(named) == 0 && t.namesInterfaces() {
		for _, id := range splitList(t.Interface) {
			named = append(named, userInterface{id: id})
		}
	}
	if len(named) == 0 || slices.ContainsFunc(named, func(u userInterface) bool { return u.id == "" }) {
		selected, err = t.findRoutedInterfaces()
	}
	for _, u := range named {
		if in, found := u.find(); found {
			selected = addInterface(selected, in)
		}
	}
	return selected, err
}

// isWaitingForNetwork reports whether a network was asked for, and this host is on none yet.
func (t *Transport) isWaitingForNetwork() bool {
	return t.Range == RangeNetwork && !t.isNetworked && len(t.user.interfaces) == 0 && t.Interface != "lo" && t.Interface != ThisHost
}

// MayUseNetwork reports whether packets leave this host, or will once an interface is connected.
func (t *Transport) MayUseNetwork() bool { return t.isNetworked || t.isWaitingForNetwork() }

// MeetsLocalInterfaces reports whether a participant that stays on its host also meets the programs there
// that use only a network interface, as ROS 2's do by default. Its packets still go through loopback alone.
func (t *Transport) MeetsLocalInterfaces() bool {
	return t.Range == RangeHost && t.Multicast && !t.isNetworked
}

// FollowsInterfaces reports whether the participant's interfaces change with the host's.
func (t *Transport) FollowsInterfaces() bool {
	return t.Range == RangeNetwork && t.MayUseNetwork() && !t.user.exclusive && !t.user.movesPorts
}

// prefersLoopback reports whether loopback has the highest priority among the interfaces, so that it
// carries the traffic within this host. Cyclone takes a peer that has one of our addresses to be on this
// host, and among several interfaces one may be a container bridge with the same address on every host.
func (t *Transport) prefersLoopback() bool {
	return t.FollowsInterfaces() && len(t.interfaces)+len(t.user.interfaces) <= 1 &&
		(!cyclone.SendsFromReceivingSockets || !t.hasRemotePeers())
}

// routesFromLoopback reports whether loopback's socket has to reach other hosts. Cyclone announces a
// participant to all its peers from the socket of the interface with the highest priority.
func (t *Transport) routesFromLoopback() bool { return t.prefersLoopback() && t.hasRemotePeers() }

func (t *Transport) hasRemotePeers() bool {
	return len(t.user.peers) > 0 || len(t.listRemotePeers()) > 0
}

// hasRoutedPeers reports whether a peer may be off the subnets of the transport's interfaces.
func (t *Transport) hasRoutedPeers() bool {
	return len(t.user.peers) > 0 || slices.ContainsFunc(t.listRemotePeers(), func(peer netip.Addr) bool {
		return !slices.ContainsFunc(t.interfaces, func(in netInterface) bool { return in.subnet.Contains(peer) })
	})
}

// isPinned reports whether the participant must ignore packets from the interfaces that it did not select.
func (t *Transport) isPinned() bool {
	return !t.isNetworked || t.namesInterfaces() && len(t.interfaces) > 0
}

// getWindow is how many bytes each sender may have on their way to the participant.
func (t *Transport) getWindow() int64 {
	if t.MayUseNetwork() {
		return min(getHostWindow(), networkWindow)
	}
	return getHostWindow()
}

// GetLease returns how long a participant may be silent before its peers delete it.
func (t *Transport) GetLease() time.Duration { return cmp.Or(t.user.lease, DefaultLease) }

// HasUnlistedPeers reports whether there may be participants that ListBoundPorts does not show.
func (t *Transport) HasUnlistedPeers() bool { return t.isNetworked || t.user.movesPorts }
