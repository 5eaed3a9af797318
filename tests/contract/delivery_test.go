package contract

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/wrapper"
)

func TestMessagesOfEverySizeArriveWholeAndInOrder(t *testing.T) {
	across(t, withCpp(allPairs, cppGoPairs...), func(s scene) {
		subs := []*remote{s.subscriber(config{}), s.subscriber(config{})}
		pub := s.publisher(config{})
		sizes := []int{0, 1, 2, 3, 1 << 10, 12 << 10, 64<<10 - 100, 64 << 10, 1<<20 + 1, 5, 0}
		for _, size := range sizes {
			pub.publish(3, size)
		}
		for _, sub := range subs {
			sub.expectAll(3 * len(sizes))
		}
	})
}

func TestEachPublisherKeepsItsOrder(t *testing.T) {
	across(t, withCpp(allPairs), func(s scene) {
		sub := s.subscriber(config{})
		pubs := []*remote{s.publisher(config{}), s.publisher(config{}), sub.open(wrapper.RolePublisher, s.from, config{})}
		for _, pub := range pubs {
			pub.begin(order{Do: opPublish, Count: 2000, Size: 64})
		}
		for _, pub := range pubs {
			pub.succeed()
		}
		sub.expectAll(6000)
	})
}

func TestOrderHoldsAcrossTopics(t *testing.T) {
	across(t, withCpp(legacyPairs), func(s scene) {
		sub := s.subscriber(config{Spread: 5})
		pub := s.publisher(config{Spread: 5})
		pub.publish(5000, 16)
		pub.publish(20, 200<<10)
		pub.publish(5000, 16)
		sub.expectAll(10020)
	})
}

func TestOneShotPublishersLoseNothing(t *testing.T) {
	const waves, perWave, each = 10, 5, 20
	across(t, withCpp(mixedPairs), func(s scene) {
		s = s.atFullSpeed()
		sub := s.subscriber(config{})
		for range waves {
			var wave []*remote
			for range perWave {
				// The orders are all waiting when the process starts, so it never pauses.
				pub := s.start().plan(wrapper.RolePublisher, s.from, config{})
				pub.begin(order{Do: opPublish, Count: each, Size: 64})
				pub.begin(order{Do: opStop})
				wave = append(wave, pub)
			}
			for _, pub := range wave {
				pub.Finish()
			}
		}
		sub.expectAll(waves * perWave * each)
	})
}

func TestFirstMessageReachesItsOwnProcess(t *testing.T) {
	across(t, withCpp(allPairs), func(s scene) {
		sub := s.subscriber(config{})
		for range 10 {
			pub := sub.plan(wrapper.RolePublisher, s.from, config{})
			pub.begin(order{Do: opPublish, Count: 30})
			pub.begin(order{Do: opStop})
			for range 3 {
				pub.succeed()
			}
		}
		sub.expectAll(300)
	})
}

func TestMessageAfterSubNotifyArrives(t *testing.T) {
	across(t, withCpp(allPairs), func(s scene) {
		pub := s.publisher(config{})
		pub.publish(3, 0)
		for i := range 3 {
			sub := s.subscriber(config{})
			pub.matched(1).publish(50, 0)
			got := sub.reached(53 + 50*i)
			assert.Equal(s, 50, got.Handled, "all that followed the notice, and nothing older")
			sub.stop()
			pub.matched(0)
		}
	})
}

func TestFloodArrivesWholeAndInOrder(t *testing.T) {
	across(t, slices.Concat(likePairs, cppGoPairs), func(s scene) { flood(s, config{}) })
}

func TestFloodOverTopicsArrivesWholeAndInOrder(t *testing.T) {
	across(t, withCpp(mixedPairs[:2]), func(s scene) { flood(s, config{Spread: 7}) })
}

// flood sends a million messages. On a busy machine a handler can fall a whole backlog behind,
// which these would just overflow, so the publisher lets it catch up halfway. Each order has its own
// timeout, since a loaded machine takes minutes for them all under AddressSanitizer.
func flood(s scene, c config) {
	const half, orderCount = 500_000, 5
	s = s.atFullSpeed()
	sub := s.subscriber(c)
	pub := s.publisher(c)
	for i := range 2 {
		for range orderCount {
			pub.publish(half/orderCount, 8)
		}
		sub.expectAll((i + 1) * half)
	}
}

func TestLateJoinerGetsTheLastDepth(t *testing.T) {
	across(t, withCpp(allPairs), func(s scene) {
		pub := s.publisher(config{Durable: true, Depth: 5})
		pub.publish(8, 100)
		durable, volatile := s.subscriber(config{Durable: true}), s.subscriber(config{})
		beside := pub.open(wrapper.RoleSubscriber, s.to, config{Durable: true})
		pub.matched(3).publish(1, 100)
		for _, sub := range []*remote{durable, beside} {
			got := sub.reached(9)
			assert.Equal(s, 4, got.First)
			assert.Equal(s, 6, got.Handled)
		}
		assert.Equal(s, 1, volatile.reached(9).Handled)
	})
}

func TestLateJoinerInABurstSeesNoSeam(t *testing.T) {
	across(t, withCpp(likePairs), func(s scene) {
		pub := s.publisher(config{Durable: true, Depth: 5})
		sub := s.start().plan(wrapper.RoleSubscriber, s.to, config{Durable: true})
		sent := 0
		for joined := false; !joined && sent < 10_000_000; sent += 500 {
			joined = pub.publish(500, 8).Subscribers > 0
		}
		pub.publish(500, 8)
		sub.succeed()
		got := sub.reached(sent + 500)
		assert.Equal(s, got.Last-got.First+1, got.Handled)
	})
}
