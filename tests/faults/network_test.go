package faults

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

const lanMode = "DDSBUS_NETWORK=lan"

// A host is a network namespace, with an eth0 that is plugged into a switch.
type host struct {
	t      *testing.T
	name   string // also of its port on the switch
	ip     string
	domain int
}

// newLAN moves the test into a private network with three hosts. It returns nil in the process that
// only waits for that test.
func newLAN(t *testing.T) []*host {
	t.Helper()
	t.Parallel()
	if !testenv.Isolate(t, testenv.Loopback) {
		return nil
	}
	run(t, "ip link add switch type bridge mcast_snooping 0", "ip link set switch up")
	var hosts []*host
	domain := testenv.Domain(t)
	for i, name := range []string{"alpha", "beta", "gamma"} {
		h := &host{t: t, name: name, ip: fmt.Sprintf("192.168.77.%d", i+1), domain: domain}
		run(t, "ip netns add "+name,
			"ip link add "+name+" type veth peer name eth0 netns "+name,
			"ip link set "+name+" master switch up")
		h.run("ip link set lo up", "ip address add "+h.ip+"/24 dev eth0", "ip link set eth0 up")
		hosts = append(hosts, h)
	}
	for _, h := range hosts {
		h.awaitLink("eth0")
	}
	return hosts
}

// awaitLink waits until one of the host's interfaces and its port on the switch are connected.
func (h *host) awaitLink(name string) {
	h.t.Helper()
	require.Eventually(h.t, func() bool {
		out, _ := exec.Command("ip", "-n", h.name, "link", "show", name).Output()
		port, _ := net.InterfaceByName(h.name)
		return bytes.Contains(out, []byte("state UP")) && port.Flags&net.FlagRunning != 0
	}, patience, patience/2000, "%s of %s has no link", name, h.name)
}

func run(t *testing.T, commands ...string) {
	t.Helper()
	for _, command := range commands {
		words := strings.Fields(command)
		out, err := exec.Command(words[0], words[1:]...).CombinedOutput()
		require.NoError(t, err, "%s: %s", command, out)
	}
}

func (h *host) run(commands ...string) {
	h.t.Helper()
	for _, command := range commands {
		run(h.t, "ip netns exec "+h.name+" "+command)
	}
}

func (h *host) bus(env ...string) *testenv.Bus {
	b := testenv.OwnBus(h.t).Under("ip", "netns", "exec", h.name).WithEnv(env...)
	b.Domain = h.domain
	return b
}

// agent starts one whose notes are from the host's name.
func (h *host) agent(env ...string) *agent {
	h.t.Helper()
	return startAgent(h.t, h.bus(env...), h.name)
}

func peers(hosts ...*host) string {
	var ips []string
	for _, h := range hosts {
		ips = append(ips, h.ip)
	}
	return "DDSBUS_PEERS=" + strings.Join(ips, ",")
}

// addInnerInterface adds one that is like a bridge for containers: it has the same address on every
// host, and leads to no other.
func (h *host) addInnerInterface() {
	h.t.Helper()
	h.run("ip link add inner type veth peer name container", "ip address add 172.17.0.1/16 dev inner",
		"ip link set inner up", "ip link set container up")
	h.awaitLink("inner")
}

// unplug cuts the host off beyond its own link, so that it does not notice.
func (h *host) unplug() { run(h.t, "ip link set "+h.name+" nomaster") }

func (h *host) plugIn() { run(h.t, "ip link set "+h.name+" master switch") }

// drop discards the arriving packets that match an nftables expression, before IP joins fragments.
func (h *host) drop(match string) {
	h.t.Helper()
	h.nft("add table ip faults")
	h.nft("add chain ip faults arrivals { type filter hook prerouting priority -450 ; }")
	h.nft("add rule ip faults arrivals iifname eth0 " + match + " drop")
}

func (h *host) nft(command string) {
	h.t.Helper()
	nft, err := exec.LookPath("nft")
	if err != nil {
		nft = testenv.Tool(h.t, "/usr/sbin/nft")
	}
	h.run(nft + " -- " + command)
}

// A capture holds the IPv4 packets that a host has sent.
type capture struct {
	mu      sync.Mutex
	packets [][]byte
}

func (h *host) capture() *capture {
	h.t.Helper()
	port, err := net.InterfaceByName(h.name)
	require.NoError(h.t, err)
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	require.NoError(h.t, err)
	socket := os.NewFile(uintptr(fd), "capture")
	h.t.Cleanup(func() { socket.Close() })
	everything := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	require.NoError(h.t, unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1))
	require.NoError(h.t, unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, 4<<20))
	require.NoError(h.t, unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: everything, Ifindex: port.Index}))

	c := &capture{}
	go func() {
		buffer := make([]byte, 1<<16)
		for n, err := socket.Read(buffer); err == nil; n, err = socket.Read(buffer) {
			if n >= 20 && buffer[0]>>4 == 4 {
				c.mu.Lock()
				c.packets = append(c.packets, bytes.Clone(buffer[:n]))
				c.mu.Unlock()
			}
		}
	}()
	return c
}

func (c *capture) count(match func(packet []byte) bool) (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, packet := range c.packets {
		if match(packet) {
			n++
		}
	}
	return n
}

func holding(text string) func([]byte) bool {
	return func(packet []byte) bool { return bytes.Contains(packet, []byte(text)) }
}

// naming matches a topic's name on either wire. Adverts carry it in base64.
func naming(topic string) func([]byte) bool {
	return func(packet []byte) bool {
		return slices.ContainsFunc(wires, func(w wire) bool {
			name := topic + "_" + string(w)
			return holding(name)(packet) || holding(base64.StdEncoding.EncodeToString([]byte(name)))(packet)
		})
	}
}

// notICMP leaves out the kernel's own answers to packets for a closed port.
func notICMP(packet []byte) bool { return packet[9] != unix.IPPROTO_ICMP }

func isIPFragment(packet []byte) bool { return binary.BigEndian.Uint16(packet[6:])&0x3fff != 0 }
