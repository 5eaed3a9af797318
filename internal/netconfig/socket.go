package netconfig

import (
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// linuxDefault is the receive buffer to assume when the kernel does not say.
const linuxDefault = 208 << 10

// getSocketBufferLimit returns the largest receive buffer that the kernel grants.
func getSocketBufferLimit() int {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return linuxDefault
	}
	defer func() { _ = unix.Close(fd) }()
	if unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, requestedBufferSize) != nil {
		return linuxDefault
	}
	return getReceiveBufferSize(fd)
}

func getReceiveBufferSize(fd int) int {
	granted, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF)
	if err != nil {
		return linuxDefault
	}
	return granted / 2 // the kernel doubles it, for its own bookkeeping
}

// A portRange is the UDP ports that RTPS gives one domain.
type portRange int

func getPortRange(domain int) portRange { return portRange(7400 + 250*domain) }

func (r portRange) contains(port int) bool { return port >= int(r) && port < int(r)+250 }

// getCapacity is how many participants have ports below 65536. Only the last domain's are cut short.
func (r portRange) getCapacity() int { return (1<<16 - int(r) - 10) / 2 }

// isDiscovery reports whether a participant listens for unicast discovery on port.
func (r portRange) isDiscovery(port int) bool {
	return r.contains(port) && port >= int(r)+10 && port%2 == 0
}

// isMulticast reports whether participants listen for multicast packets on port.
func (r portRange) isMulticast(port int) bool { return port == int(r) || port == int(r)+1 }

// A socket is one of this process's sockets.
type socket struct {
	fd, port int
	isTCP    bool
	address  netip.Addr
}

// listInheritableSockets returns this process's UDP sockets that a child process would inherit, and with
// withTCP its listening TCP sockets too. Go opens none like that, and Cyclone has no call that lists
// its own.
func listInheritableSockets(withTCP bool) (map[socket]bool, error) {
	entries, err := os.ReadDir("/proc/self/fd")
	if err != nil {
		return nil, fmt.Errorf("list this process's sockets: %w", err)
	}
	sockets := map[socket]bool{}
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC != 0 {
			continue
		}
		kind, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE)
		listening, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ACCEPTCONN)
		isTCP := withTCP && listening == 1
		if kind != unix.SOCK_DGRAM && !isTCP {
			continue
		}
		switch address, _ := unix.Getsockname(fd); address := address.(type) {
		case *unix.SockaddrInet4:
			sockets[socket{fd, address.Port, isTCP, netip.AddrFrom4(address.Addr)}] = true
		case *unix.SockaddrInet6:
			sockets[socket{fd, address.Port, isTCP, netip.AddrFrom16(address.Addr)}] = true
		}
	}
	return sockets, nil
}

// pin makes a socket receive only from loopback and t's interfaces, if t is pinned. Cyclone 0.10 binds
// its receiving sockets to every address, whichever interfaces it is given.
func (s socket) pin(t *Transport) error {
	if !t.isPinned() {
		return nil
	}
	if t.MeetsLocalInterfaces() && getPortRange(t.Domain).isMulticast(s.port) {
		// The kernel gives this host a copy of each multicast packet that it sends on an interface.
		return s.attachProgram(acceptIfEqual(loadPacketType, unix.PACKET_LOOPBACK), acceptIfEqual(loadInterfaceIndex, loopbackInterface.Index))
	}
	// Before Linux 5.7 this needs privilege, and the filter does not.
	if len(t.interfaces) == 0 && !t.FollowsInterfaces() && unix.BindToDevice(s.fd, "lo") == nil {
		return nil
	}
	return s.attachFilter(t.interfaces)
}

// The offsets from which a socket filter loads a packet's attributes.
const (
	loadPacketType     = 0xfffff000 + 4 // SKF_AD_OFF + SKF_AD_PKTTYPE
	loadInterfaceIndex = 0xfffff000 + 8 // SKF_AD_OFF + SKF_AD_IFINDEX
)

// acceptIfEqual returns the instructions that accept a packet whose attribute at offset has value.
func acceptIfEqual(offset uint32, value int) []unix.SockFilter {
	return []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: uint32(value), Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: 1 << 20},
	}
}

// attachFilter is a pin that detachFilter can undo, or another call replace.
func (s socket) attachFilter(interfaces []netInterface) error {
	var rules [][]unix.SockFilter
	for _, in := range append([]netInterface{loopbackInterface}, interfaces...) {
		rules = append(rules, acceptIfEqual(loadInterfaceIndex, in.Index))
	}
	return s.attachProgram(rules...)
}

// attachProgram makes s drop each packet that none of the rules accepts.
func (s socket) attachProgram(rules ...[]unix.SockFilter) error {
	filter := append(slices.Concat(rules...), unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: 0})
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if err := unix.SetsockoptSockFprog(s.fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &program); err != nil {
		return fmt.Errorf("pin port %d to its interfaces: %w", s.port, err)
	}
	return nil
}

func (s socket) detachFilter() {
	_ = unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_DETACH_FILTER, 0) // fails if it has none
}

// ListBoundPorts returns the domain's discovery ports that are in use on this host: one for each participant
// that is here to be found. It returns none if the kernel does not say.
func (t *Transport) ListBoundPorts() map[int]bool {
	table, _ := os.ReadFile("/proc/self/net/udp")
	// The kernel resumes each read at a line number, so a socket that closes between two reads hides
	// another. It is very unlikely to hide the same one twice.
	again, _ := os.ReadFile("/proc/self/net/udp")
	ports := map[int]bool{}
	for line := range strings.Lines(string(table) + string(again)) {
		// Each line starts "slot: address:port ", in hexadecimal.
		if fields := strings.SplitN(line, ":", 4); len(fields) == 4 && len(fields[2]) >= 4 {
			if port, err := strconv.ParseUint(fields[2][:4], 16, 16); err == nil && getPortRange(t.Domain).isDiscovery(int(port)) {
				ports[int(port)] = true
			}
		}
	}
	return ports
}
