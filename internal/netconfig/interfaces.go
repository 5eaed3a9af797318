package netconfig

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
)

const (
	// everyInterface as Scope.Interface asks for all that are connected.
	everyInterface = "*"
	// maxInterfaces is how many Cyclone 0.10 takes beside loopback.
	maxInterfaces = 3
)

// A netInterface is a network interface, at one of its IPv4 addresses.
type netInterface struct {
	net.Interface
	address netip.Addr
	subnet  netip.Prefix
}

func (in netInterface) String() string { return fmt.Sprintf("%s (%s)", in.Name, in.address) }

func (in netInterface) isLoopback() bool { return in.Flags&net.FlagLoopback != 0 }

func (in netInterface) equals(other netInterface) bool {
	return in.Index == other.Index && in.subnet == other.subnet
}

// listInterfaces returns those that are up, once for each address.
func listInterfaces() ([]netInterface, error) {
	all, err := net.Interfaces()
	if err != nil {
		return nil, fmt.Errorf("list network interfaces: %w", err)
	}
	var up []netInterface
	for _, in := range all {
		addresses, _ := in.Addrs() // one that has just gone has none
		for _, a := range addresses {
			if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr().Is4() && in.Flags&net.FlagUp != 0 {
				up = append(up, netInterface{in, prefix.Addr(), prefix})
			}
		}
	}
	return up, nil
}

func findInterface(nameOrAddress string) (netInterface, error) {
	all, err := listInterfaces()
	if err != nil {
		return netInterface{}, err
	}
	var known []string
	for _, in := range all {
		if in.Name == nameOrAddress || in.address.String() == nameOrAddress {
			return in, nil
		}
		known = append(known, in.String())
	}
	return netInterface{}, fmt.Errorf("%q is not an interface that is up with an IPv4 address; this host has %s",
		nameOrAddress, strings.Join(known, ", "))
}

// listSiblingAddresses returns all the addresses of the interface that has the given one.
func listSiblingAddresses(address netip.Addr) []string {
	addresses := []string{address.String()}
	own, _ := findInterface(address.String())
	all, _ := listInterfaces()
	for _, in := range all {
		if in.Index == own.Index {
			addresses = append(addresses, in.address.String())
		}
	}
	return addresses
}

// findRoute returns the interface that packets to an address leave by. It sends none.
func findRoute(address netip.Addr) (netInterface, error) {
	conn, err := net.DialUDP("udp4", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(address, 1)))
	if err != nil {
		return netInterface{}, err
	}
	defer conn.Close()
	source, _, _ := net.SplitHostPort(conn.LocalAddr().String())
	return findInterface(source)
}

// discoveryGroup is the multicast address that DDS participants announce themselves on.
var discoveryGroup = netip.AddrFrom4([4]byte{239, 255, 0, 1})

// findNamedInterfaces returns the interfaces in a list, other than loopback, that are up with an IPv4
// address. One that does not exist at all is an error.
func findNamedInterfaces(list string) ([]netInterface, error) {
	var chosen []netInterface
	for _, name := range splitList(list) {
		if in, err := findInterface(name); err == nil {
			chosen = addInterface(chosen, in)
		} else if _, missing := net.InterfaceByName(name); missing != nil {
			return nil, err
		}
	}
	if len(chosen) > maxInterfaces {
		return nil, fmt.Errorf("%q is more than %d interfaces", list, maxInterfaces)
	}
	return chosen, nil
}

// findRoutedInterfaces returns the interfaces that lead to the peers. With lan, or if there are none, it
// adds the one that leads to the LAN, or else the first that is connected. With every it adds the others.
func findRoutedInterfaces(peers []netip.Addr, lan, every bool) ([]netInterface, error) {
	var chosen, connected []netInterface
	for _, peer := range peers {
		if in, err := findRoute(peer); err == nil {
			chosen = addInterface(chosen, in)
		}
	}
	if in, err := findRoute(discoveryGroup); err == nil {
		connected = addInterface(connected, in)
	}
	all, err := listInterfaces()
	for _, in := range all {
		if in.Flags&net.FlagRunning != 0 {
			connected = addInterface(connected, in)
		}
	}
	for i, in := range connected {
		if every || i == 0 && (lan || len(chosen) == 0) {
			chosen = addInterface(chosen, in)
		}
	}
	return chosen[:min(len(chosen), maxInterfaces)], err
}

func addInterface(chosen []netInterface, in netInterface) []netInterface {
	if in.isLoopback() || slices.ContainsFunc(chosen, func(other netInterface) bool { return other.Index == in.Index }) {
		return chosen
	}
	return append(chosen, in)
}
