package contract

import (
	"math/rand/v2"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/wrapper"
)

// blocked returns a subscriber whose handler is stuck in the first message, and its publisher.
func blocked(s scene, subscriber, publisher config) (sub, pub *remote) {
	subscriber.Held = true
	sub, pub = s.subscriber(subscriber), s.publisher(publisher)
	pub.publish(1, 0)
	sub.handled(1)
	return sub, pub
}

func TestBurstWaitsForABlockedHandler(t *testing.T) {
	across(t, withCpp(allPairs), func(s scene) {
		sub, pub := blocked(s, config{}, config{})
		pub.publish(5000, 1<<10)
		pub.stop()
		sub.release()
		sub.expectAll(5001)
	})
}

func TestFullBacklogDropsTheOldest(t *testing.T) {
	const sent, size = 80, 1 << 20
	across(t, withCpp([]pair{{legacy, legacy}, {native, native}}), func(s scene) {
		s = s.atFullSpeed()
		sub, pub := blocked(s, config{}, config{})
		pub.publish(sent, size)
		// The newest 10 stay, and the 63 that fit in 64 MiB with their overhead.
		sub.until("dropped 7", func(now report) bool { return now.Stats.Dropped >= sent-10-63 })
		sub.release()
		got := sub.reached(1 + sent)
		assert.Equal(s, 1+10+63, got.Handled)
		assert.EqualValues(s, got.Missing, got.Stats.Dropped)
		sub.expectProblem("the oldest messages are dropped")
	})
}

func TestDepthKeepsOnlyTheNewest(t *testing.T) {
	across(t, withCpp(allPairs), func(s scene) {
		sub, pub := blocked(s, config{Depth: 3}, config{})
		pub.publish(100, 8)
		sub.until("dropped 97", func(now report) bool { return now.Stats.Dropped == 97 })
		sub.release()
		assert.Equal(s, 4, sub.reached(101).Handled)
	})
}

func TestLaggingHandlerIsLogged(t *testing.T) {
	across(t, withCpp(likePairs), func(s scene) {
		sub, pub := blocked(s, config{}, config{})
		pub.publish(20, 8)
		sub.expectProblem("more than a second behind")
		sub.release()
		sub.expectAll(21)
	})
}

func TestKeepAllWaitsAndNeverDrops(t *testing.T) {
	across(t, mixedPairs, func(s scene) {
		sub, pub := blocked(s, config{KeepAll: true, HighWaterMark: 100}, config{KeepAll: true})
		refused := pub.try(order{Do: opPublish, Count: 2000, Size: 32 << 10})
		require.Equal(s, wrapper.Timeout, refused.Code, refused.Error)
		assert.GreaterOrEqual(s, refused.Took, 5*time.Second)

		// Both processes carry other topics, in both directions, while this one is full.
		for _, ends := range [][2]*remote{{pub, sub}, {sub, pub}} {
			c := config{Topic: "from_" + ends[0].name}
			other := ends[1].open(wrapper.RoleSubscriber, s.to, c)
			ends[0].open(wrapper.RolePublisher, s.from, c).matched(1).publish(1000, 1<<10)
			other.expectAll(1000)
		}

		sub.release()
		sub.expectAll(int(pub.publish(200, 32<<10).Stats.Sent))
	})
}

func TestStuckSubscriberHoldsUpNobody(t *testing.T) {
	// A burst fits the publisher's backlog, since a busy machine can freeze any subscriber briefly.
	const bursts, burst, size = 12, 50, 32 << 10
	for name, stick := range map[string]func(*remote){
		"slow":   func(*remote) {},
		"frozen": func(r *remote) { r.Signal(syscall.SIGSTOP) },
		"dead":   func(r *remote) { r.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			across(t, likePairs, func(s scene) {
				healthy := s.subscriber(config{})
				stuck, pub := blocked(s, config{HighWaterMark: 10}, config{HighWaterMark: burst})
				stick(stuck)
				var (
					heap [bursts]int
					took time.Duration
				)
				for i := range bursts {
					sent := pub.publish(burst, size)
					assert.Less(s, sent.Longest, 4*time.Second, "a wait for the lease would take 10 s")
					healthy.expectAll(1 + (i+1)*burst)
					heap[i], took = pub.do(order{Do: opWeigh}).Heap, took+sent.Took
				}
				assert.Less(s, took, 20*time.Second, "a wait for each message would take 60 s")
				assert.Less(s, heap[bursts-1]-heap[bursts-5], 2*burst*size, "memory has stopped growing: %v", heap)
				assert.Less(s, pub.stop().Took, 9*time.Second, "Stop waits five seconds at most")
			})
		})
	}
}

func TestUnevenHandlerHoldsUpNobody(t *testing.T) {
	across(t, typedPairs, func(s scene) {
		s = s.atFullSpeed()
		sub, pub := s.subscriber(config{Backlog: 16 << 20}), s.publisher(config{})
		// A publisher that was held to the handler's pace would not overflow its backlog.
		sub.until("dropped more than it handled", func(now report) bool {
			pub.do(order{Do: opPublish, Count: 50_000, Size: 200, Verb: stumble})
			return int(now.Stats.Dropped) > now.Handled
		})
	})
}

func TestKilledSubscriberIsReportedBeforeItsLease(t *testing.T) {
	across(t, likePairs, func(s scene) {
		sub, pub := s.subscriber(config{}), s.publisher(config{}).matched(1)
		sub.Kill()
		killed := time.Now()
		pub.matched(0)
		assert.Less(s, time.Since(killed), 6*time.Second, "the lease has at least 8 s left")
	})
}

// frozen returns a subscriber that got one message and then SIGSTOP, and its publisher.
func frozen(s scene, subscriber, publisher config) (sub, pub *remote) {
	sub, pub = blocked(s.withLongLease(), subscriber, publisher)
	sub.release()
	sub.Signal(syscall.SIGSTOP)
	return sub, pub
}

func TestThawedSubscriberCatchesUp(t *testing.T) {
	for name, c := range map[string]config{"volatile": {}, "durable": {Durable: true}} {
		t.Run(name, func(t *testing.T) {
			across(t, likePairs, func(s scene) {
				sub, pub := frozen(s, c, c)
				pub.publish(600, 32<<10) // more than the socket holds
				sub.Signal(syscall.SIGCONT)
				pub.publish(1, 0)
				sub.expectAll(602)
			})
		})
	}
}

func TestNewSubscriberCostsAFrozenOneNothing(t *testing.T) {
	across(t, likePairs, func(s scene) {
		sub, pub := frozen(s, config{}, config{})
		pub.publish(600, 10<<10)
		newcomer := pub.open(wrapper.RoleSubscriber, s.to, config{})
		pub.matched(2).publish(1, 0)
		assert.Equal(s, 1, newcomer.reached(602).Handled, "what was queued is not for it")
		sub.Signal(syscall.SIGCONT)
		sub.expectAll(602)
	})
}

func TestThawedSubscriberCountsWhatItMissed(t *testing.T) {
	const sent = 500
	across(t, likePairs, func(s scene) {
		sub, pub := frozen(s, config{}, config{HighWaterMark: 20})
		pub.publish(sent, 32<<10)
		sub.Signal(syscall.SIGCONT)
		missing := sub.reached(1 + sent).Missing
		require.Positive(s, missing)
		sub.until("counted its losses", func(now report) bool { return int(now.Stats.Dropped) == missing })
		sub.expectProblem("stalled or cut off")
	})
}

// Large messages are written from their sender's memory or a loaned sample, which a stall outlasts.
func TestLargeMessagesOutlastAFrozenSubscriber(t *testing.T) {
	const sent, size = 24, 1<<20 + 1
	for name, c := range map[string]config{"volatile": {}, "durable": {Durable: true}} {
		t.Run(name, func(t *testing.T) {
			across(t, likePairs, func(s scene) {
				sub, pub := frozen(s, c, c)
				stalled := pub.publish(sent, size)
				assert.Less(s, stalled.Longest, 4*time.Second, "the publisher does not wait for the lease")
				sub.Signal(syscall.SIGCONT)
				pub.publish(sent, size)
				sub.expectAll(1 + 2*sent)
			})
		})
	}
}

// A subscriber that is short of CPU time answers polls before the retransmissions have reached it.
func TestRepeatedlyFrozenSubscriberLosesNothing(t *testing.T) {
	const sent, size, freezeCount = 48, 1<<20 + 1, 40
	across(t, []pair{{native, native}}, func(s scene) {
		sub, pub := frozen(s, config{Durable: true}, config{Durable: true})
		pub.publish(sent, size)
		for range freezeCount {
			sub.Signal(syscall.SIGCONT)
			for end := time.Now().Add(rand.N(1500 * time.Microsecond)); time.Now().Before(end); {
				runtime.Gosched() // a sleep would last long enough for it to catch up
			}
			sub.Signal(syscall.SIGSTOP)
			time.Sleep(110 * time.Millisecond) // longer than a publisher waits
		}
		sub.Signal(syscall.SIGCONT)
		sub.expectAll(1 + sent)
	})
}
