package faults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/internal/cyclone"
)

// changeAddress moves the host to another address on its subnet, as DHCP may.
func (h *host) changeAddress(ip string) {
	h.t.Helper()
	h.run("ip address flush dev eth0", "ip address add "+ip+"/24 dev eth0")
	h.ip = ip
}

func TestSameHostTrafficNeedsNoInterface(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	h := hosts[0]
	h.changeAddress("10.77.0.2") // Cyclone sorts addresses, and this one comes before loopback's
	first, second, hostOnly := startAgent(t, h.bus(lanMode), "first"), startAgent(t, h.bus(lanMode), "second"), startAgent(t, h.bus(), "host")
	var feeds []feed
	for _, w := range wires {
		f := feed{sub: second.subscriber(w, "stream", keepAll), pub: first.publisher(w, "stream", keepAll)}
		f.pub.awaitSubscribers(1)
		f.pub.stream(20_000, time.Millisecond)
		feeds = append(feeds, f)
	}
	h.run("ip address flush dev eth0")
	first.ExpectLog("no longer using a network interface")
	allTalk(t, first, second, hostOnly, startAgent(t, h.bus(lanMode), "late"))
	h.changeAddress("10.77.0.3")
	second.ExpectLog("now using a network interface")
	for _, f := range feeds {
		f.sub.awaitNote("first", f.pub.report().Sent+200)
		f.sub.expect(from{"first": f.pub.halt()})
	}
	first.Finish()
	second.Finish()
}

func TestChangedAddressIsUsed(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	moved, other := hosts[0].agent(lanMode, shortLease()), hosts[1].agent(lanMode, shortLease())
	var feeds []feed
	for _, w := range wires {
		feeds = append(feeds,
			feed{sub: other.subscriber(w, "out"), pub: moved.publisher(w, "out")},
			feed{sub: moved.subscriber(w, "in"), pub: other.publisher(w, "in")})
	}
	for _, f := range feeds {
		f.pub.stream(100, 20*time.Millisecond)
		f.sub.awaitNote(f.pub.label, 1)
	}
	hosts[0].changeAddress("192.168.77.50")
	moved.ExpectLog("eth0 (192.168.77.50)")
	for _, f := range feeds {
		f.sub.awaitNote(f.pub.label, f.pub.report().Sent+1)
		sent := f.pub.halt()
		f.sub.await("every note to be received or counted", func(r report) bool { return r.Last[f.pub.label] == sent && r.Stats.Dropped > 0 })
	}
	allTalk(t, moved, other)
	moved.Finish()
}

func TestInterfaceThatComesUpLateIsUsed(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	alpha, beta := hosts[0], hosts[1]
	for _, c := range []struct{ late, other []string }{
		{[]string{lanMode}, []string{lanMode}},
		{[]string{lanMode, "DDSBUS_INTERFACE=eth0"}, []string{lanMode}},
		{[]string{peers(beta)}, []string{peers(alpha)}},
	} {
		alpha.run("ip address flush dev eth0")
		late, other := alpha.agent(c.late...), beta.agent(c.other...)
		late.subscriber(native, "early")
		late.ExpectLog("reaches only its own host")
		alpha.changeAddress(alpha.ip)
		allTalk(t, late, other)
		late.Finish()
		other.Finish()
	}

	alpha.run("ip address flush dev eth0")
	alpha.addInnerInterface()
	late := alpha.agent(lanMode)
	late.server(legacy, "dock", setHost("*", 5555))
	late.server(native, "dock")
	alpha.changeAddress(alpha.ip)
	alpha.run("ip route add default dev eth0")
	assert.Equal(t, "alpha", beta.agent(lanMode).client(native, "dock").call(100), "instead of a container bridge")
	if !cyclone.SendsFromReceivingSockets {
		assert.Equal(t, "alpha", beta.agent().client(legacy, "dock", setHost(alpha.ip, 5555)).call(100), "beside a container bridge")
	}
}
