package netconfig

import (
	"errors"
	"log/slog"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/wakeup"
)

const (
	// interfaceRetryInterval is how soon the interfaces are read again after an error, and how often
	// where the kernel's notifications are not available.
	interfaceRetryInterval = 2 * time.Second
	// interfaceDebounce lets a burst of changes end, such as a new address and its routes.
	interfaceDebounce = 100 * time.Millisecond
)

// FollowInterfaces updates Cyclone's interfaces whenever the host's change, until done is closed. It calls
// announce when GetAddresses has changed.
func (set *Sockets) FollowInterfaces(internals *cyclone.Internals, hasRemotePeers func() bool, announce func() error, done <-chan struct{}) {
	changes, stop := subscribeToRouteChanges()
	defer stop()
	table, lastFailure := newInterfaceTable(set, internals), ""
	update := func() error {
		err := table.update(hasRemotePeers())
		var addresses []string
		for _, in := range table.listActive() {
			addresses = append(addresses, listSiblingAddresses(in.address)...)
		}
		if set.setAddresses(addresses) {
			err = errors.Join(err, announce())
		}
		return err
	}
	for {
		var timer <-chan time.Time
		err := update()
		if err != nil && err.Error() != lastFailure {
			lastFailure = err.Error()
			go slog.Warn("ddsbus: cannot follow a change of the network interfaces", "cause", err)
		}
		if err != nil || changes == nil {
			timer = time.After(interfaceRetryInterval)
		} else if table.removed != nil {
			timer = time.After(table.silentUntil - monotime.Now())
		}
		select {
		case <-timer:
		case <-changes:
			wakeup.WaitTimeout(done, interfaceDebounce)
		case <-done:
			_ = update() // Cyclone cannot stop while its first interface has an address that is gone
			return
		}
	}
}

// subscribeToRouteChanges returns a channel that is raised when a link, an IPv4 address or a route
// changes. The channel is nil if the kernel refuses.
func subscribeToRouteChanges() (changes chan struct{}, stop func()) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_ROUTE)
	if err != nil {
		return nil, func() {}
	}
	if unix.Bind(fd, &unix.SockaddrNetlink{Groups: unix.RTMGRP_LINK | unix.RTMGRP_IPV4_IFADDR | unix.RTMGRP_IPV4_ROUTE}) != nil {
		_ = unix.Close(fd)
		return nil, func() {}
	}
	file, changes := os.NewFile(uintptr(fd), "netlink"), make(chan struct{}, 1)
	go func() {
		// The content is of no interest, and an overflow is a change too.
		for message := make([]byte, 1); ; wakeup.Signal(changes) {
			if _, err := file.Read(message); err != nil && !errors.Is(err, unix.ENOBUFS) {
				return
			}
		}
	}()
	return changes, func() { _ = file.Close() }
}
