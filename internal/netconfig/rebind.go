package netconfig

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// rebind replaces s, under the same file descriptor, with a socket that is bound to address and port.
// Port 0 is any free one.
func (s *socket) rebind(address netip.Addr, port int) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("open a socket for %s: %w", address, err)
	}
	defer func() { _ = unix.Close(fd) }()
	copySocketOptions(fd, s.fd)
	if err := unix.Bind(fd, &unix.SockaddrInet4{Addr: address.As4(), Port: port}); err != nil {
		return fmt.Errorf("bind to %s port %d: %w", address, port, err)
	}
	registrations := findEpollRegistrations(s.fd)
	if err := unix.Dup3(fd, s.fd, unix.O_CLOEXEC); err != nil {
		return fmt.Errorf("replace the socket of %s: %w", s.address, err)
	}
	s.address = address
	for epoll, event := range registrations {
		if err := unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, s.fd, &event); err != nil {
			return fmt.Errorf("poll the socket of %s: %w", address, err)
		}
	}
	return nil
}

// copySocketOptions copies those that Cyclone sets. One that fails keeps its default, which works too.
func copySocketOptions(to, from int) {
	for _, option := range []struct{ level, name, divisor int }{
		{unix.SOL_SOCKET, unix.SO_RCVBUF, 2}, {unix.SOL_SOCKET, unix.SO_SNDBUF, 2}, // the kernel doubles these
		{unix.IPPROTO_IP, unix.IP_MULTICAST_TTL, 1}, {unix.IPPROTO_IP, unix.IP_MULTICAST_LOOP, 1},
		{unix.IPPROTO_IP, unix.IP_PKTINFO, 1},
	} {
		if value, err := unix.GetsockoptInt(from, option.level, option.name); err == nil {
			_ = unix.SetsockoptInt(to, option.level, option.name, value/option.divisor)
		}
	}
}

// findEpollRegistrations returns the event of fd in each epoll instance that has it, by the instance's
// descriptor. Cyclone 11 waits with epoll, which forgets a socket that is replaced.
func findEpollRegistrations(fd int) map[int]unix.EpollEvent {
	registrations := map[int]unix.EpollEvent{}
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if target, _ := os.Readlink("/proc/self/fd/" + entry.Name()); target != "anon_inode:[eventpoll]" {
			continue
		}
		epoll, _ := strconv.Atoi(entry.Name())
		info, _ := os.ReadFile("/proc/self/fdinfo/" + entry.Name())
		for line := range strings.Lines(string(info)) {
			var (
				target int
				events uint32
				data   uint64
			)
			if _, err := fmt.Sscanf(line, "tfd: %d events: %x data: %x", &target, &events, &data); err == nil && target == fd {
				registrations[epoll] = unix.EpollEvent{Events: events, Fd: int32(data), Pad: int32(data >> 32)}
			}
		}
	}
	return registrations
}

// setMulticastInterface chooses the interface that s sends multicast packets through.
func (s socket) setMulticastInterface(in netInterface) error {
	request := &unix.IPMreqn{Address: in.address.As4(), Ifindex: int32(in.Index)}
	if err := unix.SetsockoptIPMreqn(s.fd, unix.IPPROTO_IP, unix.IP_MULTICAST_IF, request); err != nil {
		return fmt.Errorf("send multicast through %s: %w", in, err)
	}
	return nil
}

// joinGroup makes s receive a multicast group on an interface, unless it does already.
func (s socket) joinGroup(group netip.Addr, in netInterface) error {
	request := &unix.IPMreqn{Multiaddr: group.As4(), Ifindex: int32(in.Index)}
	if err := unix.SetsockoptIPMreqn(s.fd, unix.IPPROTO_IP, unix.IP_ADD_MEMBERSHIP, request); err != nil && !errors.Is(err, unix.EADDRINUSE) {
		return fmt.Errorf("join %s on %s: %w", group, in, err)
	}
	return nil
}
