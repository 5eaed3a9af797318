package faults

import (
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

// A span is a talker and a listener on two hosts, with a network between them that can be cut.
type span struct {
	hosts            []*host
	talker, listener *agent
	feeds            []feed
	back             remote // a publisher of the listener's, which shows whether that knows the talker
}

// newSpan returns nil where newLAN does.
func newSpan(t *testing.T) *span {
	hosts := newLAN(t)
	if hosts == nil {
		return nil
	}
	s := &span{hosts: hosts, talker: hosts[0].agent(lanMode, shortLease()), listener: hosts[1].agent(lanMode, shortLease())}
	s.talker.subscriber(native, "back")
	s.back = s.listener.publisher(native, "back")
	s.back.awaitSubscribers(1)
	return s
}

// addFeed connects one, and sends it a first note.
func (s *span) addFeed(w wire, topic string, opts ...option) feed {
	f := s.addSilentFeed(w, topic, opts...)
	f.pub.send(1, 10)
	f.sub.expect(from{"alpha": 1})
	return f
}

func (s *span) addSilentFeed(w wire, topic string, opts ...option) feed {
	f := feed{sub: s.listener.subscriber(w, topic, opts...), pub: s.talker.publisher(w, topic, opts...)}
	f.pub.awaitSubscribers(1)
	s.feeds = append(s.feeds, f)
	return f
}

// A cut says which ends stop hearing the other.
type cut struct{ talker, listener bool }

var bothWays = cut{talker: true, listener: true}

// part cuts the network until those ends give each other up, and then heals it. It calls early
// before they have, and late after.
func (s *span) part(c cut, early, late func()) {
	if c.listener {
		s.hosts[1].drop("ip saddr " + s.hosts[0].ip)
	}
	if c.talker {
		s.hosts[0].drop("ip saddr " + s.hosts[1].ip)
	}
	early()
	if c.listener {
		s.back.awaitSubscribers(0)
	}
	if c.talker {
		s.awaitSubscribers(0)
	}
	late()
	for _, h := range s.hosts[:2] {
		h.nft("flush ruleset")
	}
	s.back.awaitSubscribers(1)
	s.awaitSubscribers(1)
}

func (s *span) awaitSubscribers(n int) {
	for _, f := range s.feeds {
		f.pub.awaitSubscribers(n)
	}
}

func (s *span) sending(count, size int) func() {
	return func() {
		for _, f := range s.feeds {
			f.pub.send(count, size)
		}
	}
}

func nothing() {}

func TestGapIsCountedThoughNoMessageFollows(t *testing.T) {
	s := newSpan(t)
	if s == nil {
		return
	}
	for _, w := range wires {
		s.addFeed(w, "all", keepAll)
		s.addSilentFeed(w, "unused")
		for i := range 40 { // more streams than a process remembers peers
			s.addFeed(w, fmt.Sprint("topic", i))
		}
	}
	s.part(bothWays, s.sending(2, 10), s.sending(3, 10))
	for _, f := range s.feeds {
		assert.EqualValues(t, 5, f.expectAccounted().Stats.Dropped, "%+v", f.sub.spec)
	}
}

func TestGapCoversTopicsFirstUsedInIt(t *testing.T) {
	s := newSpan(t)
	if s == nil {
		return
	}
	s.addFeed(legacy, "used", subtree)
	s.addSilentFeed(legacy, "unused", subtree)
	s.part(bothWays, nothing, s.sending(3, 11))
	s.sending(1, 10)()
	for _, f := range s.feeds {
		assert.EqualValues(t, 3, f.expectAccounted().Stats.Dropped, "%+v", f.sub.spec)
	}
}

// What was sent before the lease ran out may or may not have arrived, and the publisher cannot tell.
func TestDurableStateArrivesOnceAfterAPartition(t *testing.T) {
	cuts := map[string]cut{"both ways": bothWays, "to the talker": {talker: true}, "to the listener": {listener: true}}
	for name, c := range cuts {
		t.Run(name, func(t *testing.T) {
			s := newSpan(t)
			if s == nil {
				return
			}
			s.addFeed(legacy, "rooms", durable, subtree)
			for _, w := range wires {
				s.addFeed(w, "state", durable)
			}
			s.part(c, func() { s.sending(2, 10)(); s.sending(1, 1<<20)() }, nothing)
			for _, f := range s.feeds {
				f.expectAll()
			}
			s.part(c, s.sending(1, 10), s.sending(2, 11))
			s.sending(1, 10)()
			for _, f := range s.feeds {
				f.expectAll()
			}
		})
	}
}

// The talker never notices this cut, so it sends only the rest of the message.
func TestLargeMessageOutlastsAPartition(t *testing.T) {
	s := newSpan(t)
	if s == nil {
		return
	}
	f := s.addFeed(legacy, "map", durable)
	s.hosts[1].drop("ip saddr " + s.hosts[0].ip + " quota over 300 kbytes")
	f.pub.send(1, 1<<20)
	s.back.awaitSubscribers(0)
	s.hosts[1].nft("flush ruleset")
	f.expectAll()
}

func TestStreamsOutlastPartitionsOfEveryKind(t *testing.T) {
	s := newSpan(t)
	if s == nil {
		return
	}
	s.addFeed(legacy, "rooms", durable, subtree)
	for _, w := range wires {
		s.addFeed(w, "last")
		s.addFeed(w, "all", keepAll)
		s.addFeed(w, "state", durable)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range scaled(2, 8) {
		for _, f := range s.feeds {
			f.pub.stream(random.IntN(300), time.Duration(1+random.IntN(50))*time.Millisecond)
		}
		s.part([]cut{bothWays, {talker: true}, {listener: true}}[random.IntN(3)], nothing, nothing)
		for _, f := range s.feeds {
			f.pub.halt()
		}
	}
	for _, f := range s.feeds {
		f.expectAccounted()
	}
}

func TestNewSubscriberIsNotChargedForAFrozenOnesGap(t *testing.T) {
	for _, w := range wires {
		t.Run(string(w), func(t *testing.T) {
			// On a loaded machine the sends outlast the default lease.
			on := testenv.NewBus(t).WithEnv("CYCLONEDDS_URI=<Discovery><LeaseDuration>120s</LeaseDuration></Discovery>")
			frozen, pub := startAgent(t, on, "beta").subscriber(w, "feed"), startAgent(t, on, "alpha").publisher(w, "feed")
			newcomer := startAgent(t, on, "gamma")
			pub.awaitSubscribers(1)
			frozen.Signal(syscall.SIGSTOP)
			pub.send(80, 1<<20) // past the backlog
			sub := newcomer.subscriber(w, "feed")
			pub.awaitSubscribers(2)
			// A large note is credited at once, and the next waits for that.
			pub.send(2, 17<<20)
			assert.Zero(t, sub.awaitNote("alpha", 82).Stats.Dropped)
		})
	}
}
