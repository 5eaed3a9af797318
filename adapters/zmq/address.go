package zmq

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/ddsbus/ddsbus/internal/quote"
)

// maxSocketPath is the capacity of sockaddr_un's sun_path, less its terminator.
const maxSocketPath = 107

var hostPattern = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)

// An address is a ZeroMQ endpoint in the terms of package net.
type address struct {
	network string // "tcp" or "unix"
	target  string // host:port, a path, or @name for an abstract socket
}

func parseAddress(endpoint string, bind bool) (address, error) {
	if path, ok := strings.CutPrefix(endpoint, "ipc://"); ok {
		switch {
		case path == "" || path == "@" || path[0] == '*' || !quote.Printable(path):
			return address{}, fmt.Errorf("%q needs a path of printable characters, as in ipc:///run/planner", endpoint)
		case len(path) > maxSocketPath:
			return address{}, fmt.Errorf("the path of %q has %d bytes, and the limit is %d", endpoint, len(path), maxSocketPath)
		}
		return address{"unix", path}, nil
	}
	target, isTCP := strings.CutPrefix(endpoint, "tcp://")
	host, portText, err := net.SplitHostPort(target)
	if !isTCP || err != nil {
		return address{}, fmt.Errorf("%q is neither tcp://HOST:PORT nor ipc://PATH", endpoint)
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 {
		return address{}, fmt.Errorf("the port of %q is not a number from 1 to 65535", endpoint)
	}
	ip, err := netip.ParseAddr(host)
	switch {
	case host == "localhost": // libzmq resolves no host name in a bind
		host = "127.0.0.1"
	case host == "*" && !bind:
		return address{}, fmt.Errorf("%q has the wildcard host, which is only for bind; name the peer's host", endpoint)
	case host == "*", hostPattern.MatchString(host):
	case err != nil || ip.Zone() != "" && !hostPattern.MatchString(ip.Zone()):
		return address{}, fmt.Errorf("the host of %q is not a name or an IP address", endpoint)
	}
	return address{"tcp", net.JoinHostPort(host, strconv.FormatUint(port, 10))}, nil
}

// String returns the endpoint for libzmq.
func (a address) String() string {
	if a.network == "unix" {
		return "ipc://" + a.target
	}
	return "tcp://" + a.target
}

func (a address) isIPv6() bool { return a.network == "tcp" && strings.HasPrefix(a.target, "[") }

func (a address) isFile() bool { return a.network == "unix" && !strings.HasPrefix(a.target, "@") }

// canonicalize returns an address that is equal for different spellings of one path.
func (a address) canonicalize() address {
	if path, err := filepath.Abs(a.target); a.isFile() && err == nil {
		a.target = path
	}
	return a
}

// checkUnused protects an ipc path. Before it binds, libzmq deletes whatever is there, even a regular
// file or the socket of a running program.
func (a address) checkUnused() error {
	if !a.isFile() {
		return nil
	}
	info, err := os.Lstat(a.target)
	if err != nil {
		return nil // if the error is not a missing file, bind reports it
	}
	if info.Mode().Type() != fs.ModeSocket {
		return errors.New("the path exists and is not a socket")
	}
	connection, err := net.DialTimeout(a.network, a.target, time.Second)
	if errors.Is(err, syscall.ECONNREFUSED) {
		return nil // left by a process that has exited
	}
	if err != nil {
		return err
	}
	connection.Close()
	return syscall.EADDRINUSE
}
