package netconfig

import (
	"crypto/rand"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
)

// formatCycloneConfig returns the configuration of the transport's Cyclone instance.
func (t *Transport) formatCycloneConfig() string {
	sections := []string{t.formatGeneralSection(), t.formatDiscoverySection()}
	switch {
	case t.MayUseNetwork():
		sections = append(sections, t.formatPacketSizes(t.getMTU()), t.formatNetworkTuning())
	case t.Keystore != "":
		sections = append(sections, t.formatLoopbackTuning(), t.formatPacketSizes(loopbackMTU))
	default:
		sections = append(sections, t.formatLoopbackTuning())
	}
	sections = append(sections, t.formatWatermarks(), t.user.xml)
	return strings.Join(slices.DeleteFunc(sections, func(s string) bool { return s == "" }), ",")
}

func (t *Transport) formatGeneralSection() string {
	if t.Range == RangeCyclone {
		return ""
	}
	var list strings.Builder
	for _, in := range t.interfaces {
		fmt.Fprintf(&list, `<NetworkInterface address="%s" multicast="true"/>`, in.address)
	}
	// Cyclone 0.10 gives multicast up unless every interface claims to have it.
	if !t.user.exclusive && !slices.ContainsFunc(t.user.interfaces, userInterface.isLoopback) {
		priority := -1
		if t.prefersLoopback() {
			priority = 1
		}
		fmt.Fprintf(&list, `<NetworkInterface address="127.0.0.1" multicast="true" priority="%d"/>`, priority)
	}
	// Data goes by unicast, which spares Wi-Fi and the hosts that did not subscribe.
	multicast := "false"
	if t.Multicast {
		multicast = "spdp"
	}
	return fmt.Sprintf(`<General><Interfaces>%s</Interfaces><AllowMulticast>%s</AllowMulticast><DontRoute>%t</DontRoute></General>`,
		&list, multicast, t.staysOnLink())
}

// staysOnLink reports whether all that the participant looks for is on its own subnets. It then
// ignores addresses off them. Otherwise, of a host with several, Cyclone 0.10 would send to the
// lowest, which may be that of a bridge for containers.
func (t *Transport) staysOnLink() bool {
	return (len(t.interfaces) > 0 || t.isWaitingForNetwork()) && !t.Listens && !t.hasRoutedPeers()
}

func (t *Transport) formatDiscoverySection() string {
	var b strings.Builder
	fmt.Fprintf(&b, `<Discovery><ExternalDomainId>%d</ExternalDomainId>`, t.Domain)
	fmt.Fprintf(&b, `<MaxAutoParticipantIndex>%d</MaxAutoParticipantIndex>`, min(maxParticipants, getPortRange(t.Domain).getCapacity())-1)
	peers := t.peers
	switch {
	case t.Range == RangeIsolated:
		fmt.Fprintf(&b, `<ParticipantIndex>none</ParticipantIndex><Tag>ddsbus-%s</Tag>`, rand.Text())
		peers = nil
	case t.Range != RangeCyclone || len(peers) > 0:
		b.WriteString(`<ParticipantIndex>auto</ParticipantIndex>`)
		peers = append(slices.Clone(peers), netip.MustParseAddr(ThisHost))
	}
	if t.MayUseNetwork() {
		// Each announcement goes to every port of every peer, so more peers get fewer.
		interval := min(AnnounceInterval*time.Duration(max(len(t.peers), 1)), maxAnnounceInterval)
		fmt.Fprintf(&b, `<SPDPInterval>%dms</SPDPInterval>`, interval.Milliseconds())
	}
	if len(peers) > 0 {
		b.WriteString(`<Peers>`)
		for _, peer := range peers {
			fmt.Fprintf(&b, `<Peer address="%s"%s/>`, peer, cyclone.KeepPeer)
		}
		b.WriteString(`</Peers>`)
	}
	return b.String() + `</Discovery>`
}

// getMTU is the smallest among the interfaces, and at most Ethernet's if others choose them.
func (t *Transport) getMTU() int {
	mtu := jumboMTU
	if len(t.interfaces) == 0 {
		mtu = ethernetMTU
	}
	for _, in := range t.interfaces {
		mtu = min(mtu, in.MTU)
	}
	for _, chosen := range t.user.interfaces {
		if in, found := chosen.find(); found {
			mtu = min(mtu, in.MTU)
		}
	}
	return mtu
}

// formatPacketSizes fits each packet into an MTU, since IP loses a whole datagram with any one of its
// fragments. Cyclone does not count what DDS Security adds.
func (t *Transport) formatPacketSizes(mtu int) string {
	const ipAndUDP, rtps, security = 28, 128, 160
	packet := mtu - ipAndUDP
	fragment := (packet - rtps) &^ 7
	if t.Keystore != "" {
		packet, fragment = packet-security/2, fragment-security
	}
	return fmt.Sprintf(`<General>
  <MaxMessageSize>%[1]dB</MaxMessageSize>
  <MaxRexmitMessageSize>%[1]dB</MaxRexmitMessageSize>
  <FragmentSize>%[2]dB</FragmentSize>
</General>`, packet, fragment)
}

func (t *Transport) formatNetworkTuning() string {
	return fmt.Sprintf(`<Internal>
  <SocketReceiveBufferSize max="%[1]dB"/>
  <SocketSendBufferSize max="%[1]dB"/>
  <HeartbeatInterval min="5ms" max="1s">100ms</HeartbeatInterval>
  <NackDelay>10ms</NackDelay>
  <PrimaryReorderMaxSamples>4096</PrimaryReorderMaxSamples>
  <DefragReliableMaxSamples>256</DefragReliableMaxSamples>
  <WriterLingerDuration>0s</WriterLingerDuration>
</Internal>`, requestedBufferSize)
}
