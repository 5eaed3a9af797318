package faults

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/testenv"
)

// A feed is a publisher and its subscriber.
type feed struct{ pub, sub remote }

// keepAllFeeds connects one on each wire.
func keepAllFeeds(talker, listener *agent) (feeds []feed) {
	for _, w := range wires {
		f := feed{sub: listener.subscriber(w, "feed", keepAll), pub: talker.publisher(w, "feed", keepAll)}
		f.pub.awaitSubscribers(1)
		feeds = append(feeds, f)
	}
	return feeds
}

// awaitNews waits for a note that is sent after the call.
func (f feed) awaitNews() { f.sub.awaitNote(f.pub.spec.Label, f.pub.report().Sent+2) }

func (f feed) expectAll() {
	f.sub.expect(from{f.pub.spec.Label: f.pub.halt()})
	assert.Zero(f.sub.t, f.sub.report().Stats.Dropped)
}

// expectAccounted ends the feed, and checks that each of its notes is received or counted as dropped.
func (f feed) expectAccounted() report {
	f.sub.t.Helper()
	sent := f.pub.halt()
	accounted := func(r report) uint64 { return r.From[f.pub.spec.Label] + r.Stats.Dropped }
	got := f.sub.await("the gap to be counted", func(r report) bool { return accounted(r) >= sent })
	assert.Equal(f.sub.t, sent, accounted(got), "%+v", f.sub.spec)
	return got
}

func TestPacketLoss(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	for _, h := range hosts[:2] {
		h.drop("numgen random mod 10 == 0")
	}
	a, b := hosts[0].agent(lanMode), hosts[1].agent(lanMode)
	for _, f := range keepAllFeeds(a, b) {
		start := time.Now()
		f.pub.send(scaled(2000, 50_000), 100)
		f.pub.send(scaled(100, 2000), 5000)
		f.pub.send(scaled(1, 10), 1<<20)
		f.expectAll()
		t.Logf("%s: %d bytes in %v", f.pub.spec.Wire, f.sub.report().Bytes, time.Since(start))

		server, client := b.server(f.pub.spec.Wire, "service"), a.client(f.pub.spec.Wire, "service")
		calls := scaled(10, 200)
		for range calls {
			require.Equal(t, "beta", client.call(3000))
		}
		server.expect(from{"alpha": uint64(calls)})
	}
}

func TestShortPartition(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	feeds := keepAllFeeds(hosts[0].agent(lanMode), hosts[1].agent(lanMode))
	for _, f := range feeds {
		f.pub.stream(2000, time.Millisecond)
		f.awaitNews()
	}
	hosts[1].unplug()
	time.Sleep(scaled(1500*time.Millisecond, 8*time.Second))
	hosts[1].plugIn()
	for _, f := range feeds {
		f.awaitNews()
		f.expectAll()
	}
}

// shortLease lets the short form see leases run out.
func shortLease() string {
	return scaled("CYCLONEDDS_URI=<Discovery><LeaseDuration>3s</LeaseDuration></Discovery>", "CYCLONEDDS_URI=")
}

func TestLongPartition(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	a := hosts[0].agent(lanMode, peers(hosts[2]), shortLease())
	listeners := []*agent{hosts[1].agent(lanMode, shortLease()), hosts[2].agent(peers(hosts[0]), shortLease())}
	var (
		feeds   []feed
		clients []remote
	)
	for _, b := range listeners {
		for _, w := range wires {
			for topic, opts := range map[string][]option{b.label + "_last": nil, b.label + "_all": {keepAll}} {
				f := feed{sub: b.subscriber(w, topic, opts...), pub: a.publisher(w, topic, opts...)}
				f.pub.awaitSubscribers(1)
				f.pub.stream(100, 5*time.Millisecond)
				f.awaitNews()
				feeds = append(feeds, f)
			}
			a.server(w, b.label)
			clients = append(clients, b.client(w, b.label))
		}
	}
	hosts[0].unplug()
	for _, f := range feeds {
		f.pub.awaitSubscribers(0)
	}
	time.Sleep(scaled(500*time.Millisecond, 65*time.Second)) // past the time when Cyclone 11 would give a peer up
	hosts[0].plugIn()

	for _, f := range feeds {
		f.awaitNews()
		assert.Positive(t, f.expectAccounted().Stats.Dropped, "%+v", f.sub.spec)
		f.sub.ExpectLog("stalled or cut off")
	}
	for _, client := range clients {
		assert.Equal(t, "alpha", client.call(100))
	}
}

// The subscriber still hears the publisher, so only one end sees a lease run out.
func TestOneWayPartition(t *testing.T) {
	if hosts := newLAN(t); hosts != nil {
		checkOneWayPartition(hosts, lanMode, shortLease())
	}
}

func TestOneWayPartitionWithSecurity(t *testing.T) {
	if !strings.HasPrefix(cyclone.Version, "0.") {
		t.Skip("only Cyclone 0.10 can be made to forget a peer")
	}
	if hosts := newLAN(t); hosts != nil {
		checkOneWayPartition(hosts, lanMode, shortLease(), "DDSBUS_KEYSTORE="+newKeystore(t, "/"))
	}
}

func checkOneWayPartition(hosts []*host, env ...string) {
	a, b := hosts[0].agent(env...), hosts[1].agent(env...)
	var feeds []feed
	for _, w := range wires {
		f := feed{sub: b.subscriber(w, "trickle"), pub: a.publisher(w, "trickle")}
		f.pub.awaitSubscribers(1)
		f.pub.send(1, 10)
		f.sub.expect(from{"alpha": 1})
		feeds = append(feeds, f)
	}
	hosts[0].drop("ip saddr " + hosts[1].ip)
	for _, f := range feeds {
		f.pub.awaitSubscribers(0)
		f.pub.send(3, 10)
	}
	hosts[0].nft("flush ruleset")
	for _, f := range feeds {
		f.pub.awaitSubscribers(1)
		f.pub.send(1, 10)
		f.sub.await("the gap to be counted", func(r report) bool { return r.From["alpha"] == 2 && r.Stats.Dropped == 3 })
	}
}

// A crew is one process for each role, on one wire.
type crew struct {
	t                        *testing.T
	bus                      *testenv.Bus
	wire                     wire
	pub, sub, server, client remote
	started                  int
}

func (c *crew) start(role *remote) {
	c.started++
	a := startAgent(c.t, c.bus, string(rune('a'+c.started)))
	switch role {
	case &c.pub:
		c.pub = a.publisher(c.wire, "topic")
		c.pub.stream(20_000, time.Millisecond)
	case &c.sub:
		c.sub = a.subscriber(c.wire, "topic")
	case &c.server:
		c.server = a.server(c.wire, "service")
	case &c.client:
		c.client = a.client(c.wire, "service")
	}
}

func (c *crew) checkWorks() {
	c.t.Helper()
	feed{c.pub, c.sub}.awaitNews()
	c.checkCall(c.client)
}

// checkCall tries again, since a call that went to a server that is gone fails: it may have run.
func (c *crew) checkCall(client remote) {
	c.t.Helper()
	client.await("a reply", func(report) bool { return client.tryCall(time.Second) == c.server.label })
}

func TestRolesSurviveEachOther(t *testing.T) {
	for _, w := range wires {
		t.Run(string(w), func(t *testing.T) {
			t.Parallel()
			c := &crew{t: t, bus: testenv.NewBus(t), wire: w}
			roles := []*remote{&c.pub, &c.sub, &c.server, &c.client}
			for _, role := range roles {
				c.start(role)
			}
			// A bystander of each dialling role shows that the rest goes on meanwhile.
			bystander := startAgent(t, c.bus, "bystander")
			otherSub, otherClient := bystander.subscriber(w, "topic"), bystander.client(w, "service")
			checkOthers := func(absent *remote) {
				if absent != &c.pub {
					otherSub.awaitNote(c.pub.label, c.pub.report().Sent+scaled[uint64](150, 1000))
				}
				if absent == &c.server {
					require.Empty(t, otherClient.tryCall(noAnswer))
				} else {
					c.checkCall(otherClient)
				}
			}
			c.checkWorks()
			for _, role := range roles {
				role.Signal(syscall.SIGSTOP)
				checkOthers(role)
				time.Sleep(scaled(0, 12*time.Second)) // past the lease
				role.Signal(syscall.SIGCONT)
				c.checkWorks()

				role.Kill()
				checkOthers(role)
				c.start(role)
				c.checkWorks()
			}
		})
	}
}
