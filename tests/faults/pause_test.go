package faults

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

const (
	pauseLease        = 2 * time.Second
	pauseLeaseSetting = "CYCLONEDDS_URI=<Discovery><LeaseDuration>2s</LeaseDuration><SPDPInterval>300ms</SPDPInterval></Discovery>"
)

// pauseBeyondLease stops the agents until their leases, and those of their peers, have expired.
func pauseBeyondLease(agents ...*agent) {
	for _, a := range agents {
		a.Signal(syscall.SIGSTOP)
	}
	time.Sleep(pauseLease + time.Second)
	for _, a := range agents {
		a.Signal(syscall.SIGCONT)
	}
}

// checkKeepAllSurvivesPause streams on keep-all topics of every kind across a pause of either end, or both.
func checkKeepAllSurvivesPause(talker, listener *agent, pausedEnds string) {
	var feeds []feed
	for _, w := range wires {
		for topic, options := range map[string][]option{"volatile": {keepAll}, "durable": {keepAll, durable}} {
			for size, suffix := range map[int]string{100: "_small", 100_000: "_large"} {
				f := feed{sub: listener.subscriber(w, topic+suffix, options...), pub: talker.publisher(w, topic+suffix, options...)}
				f.pub.awaitSubscribers(1)
				f.pub.stream(size, time.Duration(10+size/1000)*time.Millisecond)
				feeds = append(feeds, f)
			}
		}
	}
	for _, f := range feeds {
		f.awaitNews()
	}
	pauseBeyondLease(map[string][]*agent{"publisher": {talker}, "subscriber": {listener}, "both": {talker, listener}}[pausedEnds]...)
	for _, f := range feeds {
		f.awaitNews()
	}
	for _, f := range feeds {
		f.expectAll()
	}
}

func TestKeepAllSurvivesPause(t *testing.T) {
	t.Parallel()
	for _, pausedEnds := range []string{"publisher", "subscriber", "both"} {
		t.Run(pausedEnds, func(t *testing.T) {
			t.Parallel()
			processes := testenv.NewBus(t).WithEnv(pauseLeaseSetting)
			checkKeepAllSurvivesPause(startAgent(t, processes, "talker"), startAgent(t, processes, "listener"), pausedEnds)
		})
	}
}

func TestKeepAllSurvivesPauseAcrossNetworkNamespaces(t *testing.T) {
	hosts := newLAN(t)
	if hosts == nil {
		return
	}
	for _, pausedEnds := range []string{"publisher", "subscriber"} {
		talker, listener := hosts[0].agent(lanMode, pauseLeaseSetting), hosts[1].agent(lanMode, pauseLeaseSetting)
		checkKeepAllSurvivesPause(talker, listener, pausedEnds)
		talker.Kill()
		listener.Kill()
	}
}

// The publisher has lost the subscriber before it first uses the topic.
func TestKeepAllKeepsFirstMessagesForPausedSubscriber(t *testing.T) {
	t.Parallel()
	processes := testenv.NewBus(t).WithEnv(pauseLeaseSetting)
	listener := startAgent(t, processes, "listener")
	feeds := keepAllFeeds(startAgent(t, processes, "talker"), listener)
	listener.Signal(syscall.SIGSTOP)
	for _, f := range feeds {
		f.pub.awaitSubscribers(0) // UnSubNotify still follows the lease
		f.pub.send(20, 100)
	}
	listener.Signal(syscall.SIGCONT)
	for _, f := range feeds {
		f.expectAll()
	}
}

func TestKeepAllContinuesOncePausedSubscriberEnds(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"killed", "released", "released with its participant"} {
		t.Run(ending, func(t *testing.T) {
			t.Parallel()
			processes := testenv.NewBus(t).WithEnv(pauseLeaseSetting)
			talker, listener, survivor := startAgent(t, processes, "talker"), startAgent(t, processes, "listener"), startAgent(t, processes, "survivor")
			if !strings.HasSuffix(ending, "participant") {
				listener.subscriber(native, "other")
			}
			feeds := keepAllFeeds(talker, listener)
			var survivors []feed
			for _, f := range feeds {
				survivors = append(survivors, feed{f.pub, survivor.subscriber(f.pub.spec.Wire, "feed", keepAll)})
				f.pub.awaitSubscribers(2)
				f.pub.send(1, 10)
			}
			listener.Signal(syscall.SIGSTOP)
			for _, f := range feeds {
				f.pub.awaitSubscribers(1)
				f.pub.stream(20_000, 5*time.Millisecond)
				listener.tell(order{Do: "release", ID: f.sub.id}) // it is the first thing that it does on resuming
			}
			if ending == "killed" {
				listener.Kill()
			} else {
				listener.Signal(syscall.SIGCONT)
			}
			for _, f := range survivors {
				f.sub.awaitNote("talker", 100) // more than the queue holds
				f.expectAll()
			}
		})
	}
}

func TestStopDeliversQueueBehindPausedSubscriber(t *testing.T) {
	t.Parallel()
	processes := testenv.NewBus(t).WithEnv(pauseLeaseSetting)
	paused := startAgent(t, processes, "paused").subscriber(native, "feed", keepAll)
	running := startAgent(t, processes, "running").subscriber(native, "feed", keepAll)
	publisher := startAgent(t, processes, "talker").publisher(native, "feed", keepAll)
	publisher.awaitSubscribers(2)
	paused.Signal(syscall.SIGSTOP)
	publisher.awaitSubscribers(1)
	publisher.send(20, 100)
	publisher.Finish()
	publisher.ExpectLog("stopped before every receiver had acknowledged")
	running.expect(from{"talker": 20})
}

func TestCallsFailOverFromPausedServer(t *testing.T) {
	t.Parallel()
	processes := testenv.NewBus(t).WithEnv(pauseLeaseSetting)
	standby, primary, caller := startAgent(t, processes, "standby"), startAgent(t, processes, "primary"), startAgent(t, processes, "caller")
	standby.server(legacy, "service")
	primary.server(legacy, "service")
	client, lossless := caller.client(legacy, "service"), keepAllFeeds(caller, primary)[0]
	assert.Equal(t, "primary", client.call(10))
	lossless.pub.send(1, 10)

	primary.Signal(syscall.SIGSTOP)
	lossless.pub.awaitSubscribers(0)
	assert.Equal(t, "standby", client.call(10))
}

// Cyclone still has what the paused subscriber has not acknowledged, and offers it to the late one.
func TestLateJoinerBesideAPausedSubscriberGetsTheLastDepth(t *testing.T) {
	t.Parallel()
	const depth, burstSize = 10, 50
	processes := testenv.NewBus(t)
	talker, paused, late := startAgent(t, processes, "alpha"), startAgent(t, processes, "beta"), startAgent(t, processes, "gamma")
	first := paused.subscriber(native, "log", keepAll, durable)
	pub := talker.publisher(native, "log", keepAll, durable)
	pub.awaitSubscribers(1)
	pub.send(burstSize, 10)
	first.expect(from{"alpha": burstSize})
	paused.Signal(syscall.SIGSTOP)
	pub.send(burstSize, 10)
	for _, options := range [][]option{{keepAll, durable}, {durable}} {
		received := late.subscriber(native, "log", options...).awaitNote("alpha", 2*burstSize)
		assert.Equal(t, from{"alpha": depth}, received.From)
	}
	paused.Signal(syscall.SIGCONT)
	first.expect(from{"alpha": 2 * burstSize})
}
