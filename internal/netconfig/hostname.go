package netconfig

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"time"
)

const lookUpTimeout = 10 * time.Second

// checkHostName refuses what cannot be one host's name or IPv4 address.
func checkHostName(text string) error {
	const (
		numeric = "0123456789."
		allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_" + numeric
	)
	address, err := netip.ParseAddr(strings.Trim(text, "[]"))
	hint := ""
	switch {
	case address.Is6():
		hint = ": IPv6 is not supported"
	case strings.Contains(text, ":"):
		hint = ": give the host alone, with no port or scheme"
	case strings.Trim(text, allowed) != "":
	case err != nil && strings.Trim(text, numeric) == "": // the C library would read 10.1, and 010 as 8
	case err == nil && !address.IsGlobalUnicast() && !address.IsLinkLocalUnicast() && !address.IsLoopback():
		hint = " of one host"
	default:
		return nil
	}
	return fmt.Errorf("%q is not a host name or an IPv4 address%s", text, hint)
}

// lookUp returns a host's IPv4 address.
func lookUp(host string) (netip.Addr, error) {
	ctx, cancel := context.WithTimeout(context.Background(), lookUpTimeout)
	defer cancel()
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip4", host)
	if err != nil {
		return netip.Addr{}, err
	}
	return addresses[0].Unmap(), nil
}

// meansNetwork reports whether naming a host, which has that address, asks for a network. This
// host's own name does, as it would anywhere else, though Debian gives it the address 127.0.1.1.
func meansNetwork(host string, address netip.Addr) bool {
	firstLabel := func(name string) string {
		label, _, _ := strings.Cut(strings.ToLower(name), ".")
		return label
	}
	own, _ := os.Hostname()
	return !address.IsLoopback() || firstLabel(host) == firstLabel(own) && firstLabel(own) != "localhost"
}
