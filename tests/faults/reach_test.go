package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/testenv"
)

// noAnswer is how long a call that must fail is given to succeed.
const noAnswer = 300 * time.Millisecond

// allTalk checks that every agent hears every other's topic and reaches its service, on both wires.
func allTalk(t *testing.T, agents ...*agent) {
	t.Helper()
	want := from{}
	var subs []remote
	for _, a := range agents {
		want[a.label] = 20
		for _, w := range wires {
			subs = append(subs, a.subscriber(w, "all"))
			a.server(w, a.label)
		}
	}
	for _, a := range agents {
		for _, w := range wires {
			pub := a.publisher(w, "all")
			pub.awaitSubscribers(len(agents))
			pub.send(19, 100)
			pub.send(1, 100_000)
			for _, other := range agents {
				require.Equal(t, other.label, a.client(w, other.label).call(10_000))
			}
		}
	}
	for _, sub := range subs {
		sub.expect(want)
	}
}

func TestThreeHostsByMulticast(t *testing.T) {
	if hosts := newLAN(t); hosts != nil {
		sent := hosts[0].capture()
		allTalk(t, hosts[0].agent(lanMode), hosts[1].agent(lanMode), hosts[2].agent(lanMode))
		assert.Positive(t, sent.count(holding(secret)))
		assert.Zero(t, sent.count(isIPFragment), "packets must fit the link")
	}
}

func TestThreeHostsByPeers(t *testing.T) {
	if hosts := newLAN(t); hosts != nil {
		for _, h := range hosts {
			h.run("ip link set eth0 mtu 1280") // as in a tunnel
		}
		sent, all := hosts[0].capture(), peers(hosts...)
		allTalk(t, hosts[0].agent(all), hosts[1].agent(all), hosts[2].agent(all))
		assert.Zero(t, sent.count(func(packet []byte) bool { return packet[16] >= 224 }), "multicast")
		assert.Zero(t, sent.count(isIPFragment), "packets must fit the link")
	}
}

func TestHostOnlyAndNetworkedOnOneHost(t *testing.T) {
	if hosts := newLAN(t); hosts != nil {
		h := hosts[0]
		allTalk(t, startAgent(t, h.bus(), "first"), startAgent(t, h.bus(lanMode), "lan"),
			startAgent(t, h.bus(peers(hosts[1])), "peers"), startAgent(t, h.bus(), "last"))
	}
}

// A publisher that sends at once and exits still reaches those who were waiting on other hosts.
func TestFirstMessageCrossesHosts(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	alpha, beta := hosts[0], hosts[1]
	for name, c := range map[string]struct {
		env  []string
		opts []option
	}{
		"lan":   {env: []string{lanMode}},
		"peers": {env: []string{peers(alpha, beta)}},
		"host":  {opts: []option{setHost(alpha.ip, 5555)}},
	} {
		for _, w := range wires {
			listener := beta.agent(c.env...)
			sub, talker := listener.subscriber(w, name, c.opts...), alpha.agent(c.env...)
			talker.publisher(w, name, c.opts...).send(100, 100)
			talker.Finish()
			sub.expect(from{"alpha": 100})
			listener.Finish()
		}
	}
}

func TestStockCycloneProgram(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	echo := testenv.BuildCyclone(t, "testdata/echo.c", "testdata/note.idl")

	a := hosts[0].agent(lanMode)
	sub, pub := a.subscriber(native, "pong"), a.publisher(native, "ping", keepAll)
	for _, h := range hosts[:2] {
		h.bus().Exec(echo, strconv.Itoa(h.domain), pub.spec.Topic, sub.spec.Topic, "c_"+h.name)
	}
	pub.awaitSubscribers(2)
	pub.send(20, 5000)
	sub.expect(from{"c_alpha": 20, "c_beta": 20})
}

func TestHostOnlyStaysOnItsHost(t *testing.T) { checkStaysOnItsHost(t) }

func TestLoopbackPeersOpenNothing(t *testing.T) {
	checkStaysOnItsHost(t, "DDSBUS_PEERS=127.0.0.1,localhost", "DDSBUS_INTERFACE=eth0")
}

func TestOtherInterfacesAreIgnored(t *testing.T) {
	checkStaysOnItsHost(t, lanMode, "DDSBUS_INTERFACE=inner")
}

func TestStartWithoutANetwork(t *testing.T) {
	if hosts := newLAN(t); hosts != nil {
		hosts[0].run("ip link set eth0 down")
		stranded := startAgent(t, hosts[0].bus(lanMode), "stranded")
		allTalk(t, stranded, hosts[0].agent())
		stranded.ExpectLog("reaches only its own host")
	}
}

func checkStaysOnItsHost(t *testing.T, env ...string) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	alpha, beta := hosts[0], hosts[1]
	alpha.addInnerInterface()
	alpha.run("ip route add default via " + beta.ip)
	sent := alpha.capture()
	inside, outside := alpha.agent(env...), beta.agent(lanMode, peers(alpha))
	var subs []remote
	for _, w := range wires {
		subs = append(subs, inside.subscriber(w, "cmd"), outside.subscriber(w, "cmd"))
		inside.server(w, "inside")
		outside.server(w, "outside")
	}
	stranger := beta.bus().Start("stranger", beta.ip, alpha.ip, "cmd_native")
	for _, w := range wires {
		assert.Empty(t, inside.client(w, "outside").tryCall(noAnswer))
		assert.Empty(t, outside.client(w, "inside").tryCall(noAnswer))
		stranger.Send("good")
		stranger.Expect("written")
	}
	for _, w := range wires {
		inside.publisher(w, "cmd").send(10, 100)
		outside.publisher(w, "cmd").send(10, 100)
	}
	for _, sub := range subs {
		sub.expect(from{sub.label: 10})
	}
	inside.Finish()
	assert.Zero(t, sent.count(notICMP), "packets that left the host")

	// The same stranger does reach a process that has asked for the network.
	sub := alpha.agent(lanMode).subscriber(native, "cmd")
	stranger = beta.bus().Start("stranger", beta.ip, alpha.ip, sub.spec.Topic)
	sub.await("the stranger", func(r report) bool {
		stranger.Send("good")
		return r.From["stranger"] > 0
	})
}

func TestSetHostBusesStayApart(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	alpha, beta := hosts[0], hosts[1]
	a, b, console := alpha.agent(), beta.agent(), hosts[2].agent()
	for _, w := range wires {
		dialled := map[string][]remote{}
		for _, d := range []struct {
			agent    *agent
			ip, gets string
			port     int
		}{
			{console, alpha.ip, "alpha_1", 5001}, {console, alpha.ip, "alpha_2", 5002}, {console, beta.ip, "beta_1", 5001},
			{a, alpha.ip, "alpha_1", 5001}, {a, beta.ip, "beta_1", 5001},
			{b, "0.0.0.0", "beta_1", 5001}, {b, "localhost", "beta_1", 5001},
		} {
			at := setHost(d.ip, d.port)
			dialled[d.gets] = append(dialled[d.gets], d.agent.subscriber(w, "cmd", at, keepAll))
			dialled[d.gets+"?"] = append(dialled[d.gets+"?"], d.agent.client(w, "dock", at, labelled(fmt.Sprint(d.agent.label, d.ip))))
		}
		listening := []struct {
			agent *agent
			opts  []option
		}{
			{a, []option{labelled("alpha_1"), setHost(alpha.ip, 5001)}},
			{a, []option{labelled("alpha_2"), setHost("*", 5002)}},
			{b, []option{labelled("beta_1"), setHost("0.0.0.0", 5001)}},
		}
		var servers []remote
		for _, l := range listening {
			servers = append(servers, l.agent.server(w, "dock", l.opts...))
			pub := l.agent.publisher(w, "cmd", append(l.opts, keepAll)...)
			pub.awaitSubscribers(len(dialled[pub.spec.Label]))
			pub.send(300, 10_000)
		}
		for _, server := range servers {
			label := server.spec.Label
			for _, sub := range dialled[label] {
				sub.expect(from{label: 300})
				assert.Zero(t, sub.report().Stats.Dropped+sub.report().Stats.Mismatches)
			}
			for _, client := range dialled[label+"?"] {
				assert.Equal(t, label, client.call(100))
			}
		}
		for _, server := range servers {
			stats := server.report().Stats
			assert.EqualValues(t, len(dialled[server.spec.Label+"?"]), stats.Received, "%+v", server.spec)
			assert.Zero(t, stats.Mismatches, "%+v", server.spec)
		}
	}
}

func TestSetHostOpensOneEndpoint(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	alpha := hosts[0]
	sent := alpha.capture()
	robot, outside := alpha.agent(), hosts[1].agent(lanMode, peers(alpha))
	for _, w := range wires {
		hidden, spy, shown := robot.publisher(w, "hidden"), outside.subscriber(w, "hidden"), outside.subscriber(w, "shown")
		own, loopback := robot.subscriber(w, "hidden"), robot.publisher(w, "hidden", setHost("127.0.0.1", 5555), labelled("loopback"))
		open := robot.publisher(w, "shown", setHost(alpha.ip, 5555))
		open.awaitSubscribers(1)
		robot.server(w, "private")
		assert.Empty(t, outside.client(w, "private").tryCall(noAnswer))
		outside.publisher(w, "hidden").send(5, 100)
		for _, pub := range []remote{hidden, loopback, open} {
			pub.send(10, 100)
		}
		shown.expect(from{"alpha": 10})
		own.expect(from{"alpha": 10, "loopback": 10})
		spy.expect(from{"beta": 5})
	}
	assert.Positive(t, sent.count(naming("shown")))
	assert.Zero(t, sent.count(naming("hidden")), "even the name must stay on the host")
	assert.Zero(t, sent.count(naming("private")), "even the name must stay on the host")

	refused := robot.try(robot.connectOrder(discovery.RolePublisher, legacy, "x", setHost(hosts[1].ip, 5555)))
	assert.Contains(t, refused.Err, hosts[1].ip+" is not an address of this host")
}

// Endpoints of different reach are on different participants, yet nothing has to be waited for.
func TestOneProcessWithTwoReaches(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	checkMixedReaches(hosts[0].agent())
	if cyclone.HasSecurity {
		checkMixedReaches(hosts[1].agent("DDSBUS_KEYSTORE=" + newKeystore(t, "/")))
	}
}

func checkMixedReaches(a *agent) {
	for _, w := range wires {
		for i, opts := range [][2][]option{{{setHost("*", 5555)}, nil}, {nil, {setHost("*", 5555)}}} {
			topic := fmt.Sprint("mixed", i)
			pub := a.publisher(w, topic, opts[0]...)
			for range scaled(5, 100) {
				// Both orders are in the pipe before the first is obeyed.
				a.tell(a.connectOrder(discovery.RoleSubscriber, w, topic, opts[1]...))
				a.tell(order{Do: "send", ID: pub.id, Count: 1})
				sub := remote{agent: a, id: a.hear().ID}
				sub.awaitNote(a.label, a.hear().Sent)
				sub.do(order{Do: "release", ID: sub.id})
			}
		}
	}
	a.Finish()
}

func TestHostWithSeveralInterfaces(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	for _, h := range hosts {
		h.addInnerInterface()
		h.run("ip route add default dev eth0")
	}
	alpha, beta := hosts[0], hosts[1]
	allTalk(t, alpha.agent(lanMode), beta.agent(lanMode), hosts[2].agent(lanMode, "DDSBUS_INTERFACE=eth0"))

	a, b, onLAN := alpha.agent(), beta.agent(), hosts[2].agent(lanMode)
	for _, w := range wires {
		a.server(w, "everywhere", setHost("*", 5555))
		assert.Equal(t, "alpha", b.client(w, "everywhere", setHost(alpha.ip, 5555)).call(100))
		assert.Equal(t, "alpha", onLAN.client(w, "everywhere").call(100))
		a.server(w, "inner", setHost("172.17.0.1", 5555))
		assert.Empty(t, b.client(w, "inner", setHost(alpha.ip, 5555)).tryCall(noAnswer))
	}
}

// A peer at the end of a second link, as in a VPN, must not cost a node its LAN.
func TestLANCombinesWithPeers(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	alpha, far := hosts[0], hosts[2]
	far.unplug()
	alpha.run("ip route add default dev eth0", "ip link add vpn type veth peer name vpn netns "+far.name,
		"ip address add 10.8.0.1/24 dev vpn", "ip link set vpn up")
	far.run("ip address add 10.8.0.2/24 dev vpn", "ip link set vpn up")
	alpha.awaitLink("vpn")
	far.awaitLink("vpn")

	sent, dialler, distant := alpha.capture(), alpha.agent(), far.agent("DDSBUS_PEERS=10.8.0.1")
	distant.server(native, "dock", setHost("10.8.0.2", 5555))
	assert.Equal(t, far.name, dialler.client(native, "dock", setHost("10.8.0.2", 5555)).call(100))
	dialler.Finish()
	assert.Zero(t, sent.count(notICMP), "SetHost opens only the way to its host")

	both := alpha.agent(lanMode, "DDSBUS_PEERS=10.8.0.2")
	for _, w := range wires {
		both.server(w, "both")
		assert.Equal(t, "alpha", hosts[1].agent(lanMode).client(w, "both").call(100))
		assert.Equal(t, "alpha", distant.client(w, "both").call(100))
	}
}

// A fleet shares one setting that names its hub, and Debian gives a host's own name 127.0.1.1.
func TestOwnNameMeansTheNetwork(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	own, err := os.Hostname()
	require.NoError(t, err)
	if strings.HasPrefix(own, "localhost") {
		t.Skip("this host has no name of its own")
	}
	names := filepath.Join(t.TempDir(), "hosts")
	require.NoError(t, os.WriteFile(names, []byte("127.0.0.1 localhost alias\n127.0.1.1 "+own+"\n"), 0o600))
	require.NoError(t, unix.Mount(names, "/etc/hosts", "", unix.MS_BIND, "")) // in this test's own mount namespace

	hub, beta := hosts[0], hosts[1]
	sent, aliased := hub.capture(), hub.agent("DDSBUS_PEERS=alias")
	aliased.publisher(native, "cmd")
	aliased.publisher(native, "cmd", setHost("alias", 5555))
	aliased.Finish()
	assert.Zero(t, sent.count(notICMP), "another name for loopback opens nothing")

	hub.agent("DDSBUS_PEERS="+own).server(native, "peer")
	assert.Equal(t, "alpha", beta.agent(peers(hub)).client(native, "peer").call(100))
	hub.agent().server(native, "host", setHost(own, 5555))
	assert.Equal(t, "alpha", beta.agent().client(native, "host", setHost(hub.ip, 5555)).call(100))
}

func TestHostsBeyondARouter(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	alpha, beta, router := hosts[0], hosts[1], hosts[2]
	beta.ip = "10.9.0.2"
	router.run("ip address add 10.9.0.1/24 dev eth0")
	testenv.Start(t, router.bus().Command("sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward")).Finish()
	alpha.run("ip route add default via " + router.ip)
	beta.run("ip address flush dev eth0", "ip address add 10.9.0.2/24 dev eth0", "ip route add default via 10.9.0.1")
	for _, h := range hosts {
		h.drop("ip daddr 224.0.0.0/4")
	}
	allTalk(t, alpha.agent(peers(beta)), beta.agent(peers(alpha)))

	a, b := alpha.agent(), beta.agent()
	for _, w := range wires {
		client := b.client(w, "dock", setHost(alpha.ip, 5555))
		a.server(w, "dock", setHost("*", 5555))
		assert.Equal(t, "alpha", client.call(100))
	}
}

func TestCycloneURIChoosesTheInterfaceOfANetworkedNode(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	alpha, beta := hosts[0], hosts[1]
	for _, h := range hosts {
		h.run("ip link set eth0 mtu 1420") // as in WireGuard
		h.addInnerInterface()
		h.run("ip route add default dev inner")
	}
	file := filepath.Join(t.TempDir(), "cyclonedds.xml")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, "\uFEFF"+`<?xml version="1.0"?>
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="%d">
    <General>
      <Interfaces><NetworkInterface name="eth0"/><!-- <NetworkInterface name="lo"/> --></Interfaces>
      <AllowMulticast>spdp</AllowMulticast>
    </General>
  </Domain>
</CycloneDDS>`, alpha.domain), 0o600))
	sent := alpha.capture()
	allTalk(t, alpha.agent(lanMode, "CYCLONEDDS_URI=file://"+file), beta.agent(lanMode, "DDSBUS_INTERFACE=eth0"))
	assert.Zero(t, sent.count(isIPFragment), "packets must fit the link")
}

// None of these gives Cyclone a network, so none may leave a socket listening on one.
func TestCycloneURIThatOpensNothing(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	const eth0 = `<General><Interfaces><NetworkInterface name="eth0"/></Interfaces></General>`
	alpha, ss := hosts[0], testenv.Tool(t, "ss")
	sent := alpha.capture()
	for _, uri := range []string{
		`<Domain Id="${OTHER_DOMAIN}">` + eth0 + `</Domain>`,
		`<Domain id='200'>` + eth0 + `</>`,
		`<CycloneDDS><Domain><Id>200</Id>` + eth0 + `</Domain></CycloneDDS>`,
		`<General><Interfaces><NetworkInterface name="wlan9" presence_required="false"/></Interfaces></General>`,
		`<Discovery><Peers><Peer address="${NO_PEER:-localhost}"/></Peers></Discovery>`,
		`<Compatibility><ManySocketsMode>many</ManySocketsMode></Compatibility>`,
		`<General><Transport>tcp</Transport></General><TCP><Port>5998</Port></TCP>`,
		`<TCP><Enable>true</Enable><Port>5998</Port></TCP>`,
		`<Internal><MonitorPort>5999</MonitorPort></Internal>`,
		`<Gen><Interfaces><Network auto="true"/></></>`,
		`<General><NetworkInterfaceAddress>eth0</NetworkInterfaceAddress></General>`,
	} {
		a := alpha.agent("CYCLONEDDS_URI="+uri, "OTHER_DOMAIN=200")
		a.publisher(native, "cmd")
		sockets := alpha.bus().Exec(ss, "-Hlnut").Finish()
		assert.NotEmpty(t, sockets, uri)
		for _, socket := range sockets {
			assert.Contains(t, socket, "%lo:", uri)
		}
		a.Finish()
	}
	assert.Zero(t, sent.count(notICMP), "packets that left the host")
}
