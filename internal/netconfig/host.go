package netconfig

import (
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A Host is the address that an endpoint was given with SetHost. As with the sockets that it stands
// for, publishers and servers listen on it, and subscribers and clients dial it.
type Host struct {
	IP   string `json:"ip"`
	Port int    `json:"port"`
}

// What an IP comes to once it is resolved, unless it is an address on a network.
const (
	AnyHost  = "*"
	ThisHost = "127.0.0.1"
)

// IsSet reports whether SetHost was called.
func (h Host) IsSet() bool { return h != Host{} }

func (h Host) String() string {
	if !h.IsSet() {
		return ""
	}
	return net.JoinHostPort(h.IP, strconv.Itoa(h.Port))
}

// ParseHost returns the Host in a native endpoint's user_data.
func ParseHost(userData wire.UserData) Host {
	ip, port, _ := strings.Cut(userData.Get(wire.KeyAddress), ":")
	number, _ := strconv.Atoi(port)
	return Host{IP: ip, Port: number}
}

// Validate returns InvalidArgument for a malformed address.
func (h Host) Validate() error {
	switch {
	case !h.IsSet():
	case h.Port < 1 || h.Port > 65535:
		return status.Errorf(status.InvalidArgument, "port %d is outside 1 to 65535", h.Port)
	case h.IP != AnyHost && h.IP != "0.0.0.0":
		return status.WithCode(status.InvalidArgument, checkHostName(h.IP))
	}
	return nil
}

// Resolve returns h with its IP as AnyHost, ThisHost or an address.
func (h Host) Resolve(listens bool) (Host, error) {
	if !h.IsSet() || h.IP == AnyHost {
		return h, nil
	}
	address, err := h.lookUpAddress(listens)
	if err != nil {
		return h, status.Errorf(status.InvalidArgument, "SetHost: %w", err)
	}
	_, err = findInterface(address.String())
	switch own := err == nil; {
	case listens && address.IsUnspecified():
		h.IP = AnyHost
	case address.IsLoopback() || !listens && (own || address.IsUnspecified()):
		h.IP = ThisHost
	case listens && !own:
		return h, status.Errorf(status.InvalidArgument, `SetHost: %s is not an address of this host; a publisher or a server gives its own address, or "*"`, h.IP)
	default:
		h.IP = address.String()
	}
	return h, nil
}

// lookUpAddress looks the IP up. One that listens may name an interface, as in ZeroMQ.
func (h Host) lookUpAddress(listens bool) (netip.Addr, error) {
	if in, err := findInterface(h.IP); listens && err == nil {
		return in.address, nil
	}
	address, err := lookUp(h.IP)
	if listens && err == nil && address.IsLoopback() && meansNetwork(h.IP, address) {
		if lan, _ := findRoutedInterfaces(nil, true, false); len(lan) > 0 {
			return lan[0].address, nil
		}
	}
	return address, err
}

// widen returns the scope of an endpoint with a resolved Host, given its node's. Both ends use
// multicast, so that a publisher finds the subscribers that waited for it before its first message.
func (h Host) widen(scope Scope, listens bool) Scope {
	switch {
	case !h.IsSet():
		return scope
	case h.IP == ThisHost:
		return Scope{Domain: scope.Domain}
	case listens && h.IP != AnyHost:
		scope.Interface = h.IP
	case h.IP != AnyHost:
		scope.Peers, scope.Dials = h.IP, true
	case scope.Interface == "":
		scope.Interface = everyInterface
	}
	scope.Range, scope.Multicast, scope.Listens = RangeNetwork, true, listens
	return scope
}
