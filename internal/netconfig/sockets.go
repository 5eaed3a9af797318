package netconfig

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/ddsbus/ddsbus/internal/cyclone"
)

// Sockets are those of one Cyclone instance.
type Sockets struct {
	DiscoveryPort int   // for unicast discovery
	DataPort      int   // for unicast data, or 0 if it is not the one after that
	Window        int64 // what each stream may have in flight to them

	transport       *Transport
	all             []*socket
	loopbackSenders []*socket // those that Cyclone sends from for loopback
	addresses       atomic.Pointer[string]
}

// StartDomain starts a Cyclone instance, and confines its sockets. The caller must close a domain that is
// returned with an error too, and must not start another meanwhile.
func (t *Transport) StartDomain() (*cyclone.Domain, *Sockets, error) {
	before, err := listInheritableSockets(t.user.listensOnTCP)
	if err != nil {
		return nil, nil, err
	}
	domain, err := cyclone.NewDomain(uint32(t.Domain), t.formatCycloneConfig())
	if err != nil {
		if t.CycloneURI != "" {
			err = fmt.Errorf("with CYCLONEDDS_URI set: %w", err)
		}
		return nil, nil, err
	}
	added, err := listInheritableSockets(t.user.listensOnTCP)
	if err != nil {
		return domain, nil, err
	}
	maps.DeleteFunc(added, func(s socket, _ bool) bool { return before[s] })
	set := &Sockets{transport: t}
	return domain, set, set.confine(added)
}

func (set *Sockets) confine(sockets map[socket]bool) error {
	set.Window = set.transport.getWindow()
	udpPorts := map[int]bool{}
	var addresses []string
	for s := range sockets {
		set.all = append(set.all, &s)
		udpPorts[s.port] = udpPorts[s.port] || !s.isTCP
		// A child process would keep our ports bound, and seem to be a participant that is frozen.
		unix.CloseOnExec(s.fd)
		if !s.isTCP && getPortRange(set.transport.Domain).isDiscovery(s.port) {
			set.DiscoveryPort = s.port
			set.Window = min(set.Window, int64(getReceiveBufferSize(s.fd)/2)) // CYCLONEDDS_URI may have made it smaller
		}
		if s.address.IsGlobalUnicast() || s.address.IsLinkLocalUnicast() {
			addresses = append(addresses, listSiblingAddresses(s.address)...)
		}
		if err := s.pin(set.transport); err != nil {
			return err
		}
	}
	if set.DiscoveryPort != 0 && udpPorts[set.DiscoveryPort+1] {
		set.DataPort = set.DiscoveryPort + 1
	}
	set.setAddresses(addresses)
	set.loopbackSenders = set.findSendingSockets(loopbackInterface.address)
	if set.transport.isNetworked && set.transport.routesFromLoopback() {
		return set.bindLoopbackSenders(true, loopbackInterface)
	}
	return nil
}

// GetAddresses returns those of the interfaces in use, other than loopback, joined by commas.
func (set *Sockets) GetAddresses() string { return *set.addresses.Load() }

// findSendingSockets returns the sockets that Cyclone sends from for the interface at address.
func (set *Sockets) findSendingSockets(address netip.Addr) []*socket {
	return slices.DeleteFunc(slices.Clone(set.all), func(s *socket) bool {
		// Cyclone 11.1 binds to every address if it has one interface.
		isWildcard := cyclone.SendsFromReceivingSockets && s.address.IsUnspecified() && !getPortRange(set.transport.Domain).isMulticast(s.port)
		return s.isTCP || s.address != address && !isWildcard
	})
}

// moveSenders binds sockets to address, and has them send multicast packets through an interface.
func moveSenders(sockets []*socket, address netip.Addr, multicast netInterface) error {
	for _, s := range sockets {
		if err := errors.Join(s.move(address), s.setMulticastInterface(multicast)); err != nil {
			return err
		}
	}
	return nil
}

// move rebinds s to address, unless it is there or must stay where it is.
func (s *socket) move(address netip.Addr) error {
	switch {
	case s.address == address, cyclone.SendsFromReceivingSockets && s.address.IsUnspecified():
		return nil
	case cyclone.SendsFromReceivingSockets:
		return s.rebind(address, s.port)
	}
	return s.rebind(address, 0)
}

func (set *Sockets) bindLoopbackSenders(reachOtherHosts bool, multicast netInterface) error {
	address := loopbackInterface.address
	if reachOtherHosts {
		address = netip.IPv4Unspecified()
	}
	return moveSenders(set.loopbackSenders, address, multicast)
}

func (set *Sockets) setAddresses(addresses []string) (changed bool) {
	slices.Sort(addresses)
	list := strings.Join(slices.Compact(addresses), ",")
	previous := set.addresses.Swap(&list)
	return previous == nil || *previous != list
}
