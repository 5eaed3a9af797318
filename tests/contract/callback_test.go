package contract

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/wrapper"
)

func TestHandlerStopsItsOwnEndpoint(t *testing.T) {
	across(t, withCpp(likePairs), func(s scene) {
		sub := s.subscriber(config{})
		pub := s.publisher(config{})
		pub.do(order{Do: opPublish, Count: 100, Verb: quit})
		got := sub.do(order{Do: opJoin})
		assert.Equal(s, 1, got.Handled)
		assert.False(s, got.Connected)
		pub.matched(0)
	})
}

func TestNoCallbackStartsAfterStop(t *testing.T) {
	across(t, withCpp(likePairs), func(s scene) {
		sub, pub := blocked(s, config{}, config{})
		pub.publish(100, 8)
		pub.stop()
		sub.stop() // with a callback running, and 100 messages waiting
		sub.release()
		assert.Equal(s, 1, sub.do(order{Do: opJoin}).Handled)
	})
}

func TestHandlerCreatesEndpointsAndCalls(t *testing.T) {
	across(t, withCpp(likePairs), func(s scene) {
		next := s.server(config{Topic: "next"})
		sub := s.subscriber(config{})
		pub := s.publisher(config{})
		pub.do(order{Do: opPublish, Count: 5, Verb: forward})
		pub.publish(1, 0)
		sub.expectAll(6)
		next.expectAll(5)
	})
}

func TestBlockedHandlerStopsNoOtherEndpoint(t *testing.T) {
	across(t, withCpp(likePairs), func(s scene) {
		sub, pub := blocked(s, config{}, config{})
		beside := sub.open(wrapper.RoleSubscriber, s.to, config{})
		pub.matched(2).publish(3000, 4<<10)
		assert.Equal(s, 3000, beside.reached(3001).Handled)
	})
}

func TestHandlerOnTheReceiveThread(t *testing.T) {
	across(t, typedPairs, func(s scene) {
		sub := s.subscriber(config{Inline: true})
		pub := s.publisher(config{})
		pub.publish(3000, 1<<10)
		sub.expectAll(3000)
		pub.do(order{Do: opPublish, Count: 10, Verb: quit})
		assert.Equal(s, 3001, sub.do(order{Do: opJoin}).Handled)
	})
}

func TestPanicIsContained(t *testing.T) {
	test := func(c config) func(scene) {
		return func(s scene) {
			sub := s.subscriber(c)
			pub := s.publisher(config{})
			pub.do(order{Do: opPublish, Count: 3, Verb: explode})
			pub.publish(1, 0)
			assert.EqualValues(s, 3, sub.handled(4).Stats.Panics)
			sub.expectProblem("panicked")
			sub.ExpectLog("told to explode")
		}
	}
	t.Run("goroutine", func(t *testing.T) { across(t, likePairs, test(config{})) })
	t.Run("receive thread", func(t *testing.T) { across(t, typedPairs, test(config{Inline: true})) })
}

func TestGoexitEndsOnlyItsCallback(t *testing.T) {
	across(t, likePairs, func(s scene) {
		sub, pub := blocked(s, config{}, config{})
		sub.release()
		pub.do(order{Do: opPublish, Count: 100, Verb: goexit})
		pub.publish(1, 0)
		sub.expectAll(102)
		sub.stop()
		sub.do(order{Do: opJoin})

		_, client := served(s, config{})
		assert.NotEqual(s, wrapper.Success, client.call(goexit, brief).Code)
		client.do(order{Do: opCall, Count: 1})
	})
}

func TestGoroutinesShareAPublisher(t *testing.T) {
	across(t, likePairs, func(s scene) {
		sub := s.subscriber(config{})
		s.publisher(config{}).do(order{Do: opPublish, Senders: 8, Count: 1000, Size: 100})
		sub.expectAll(8000)
	})
}

func TestEveryMethodRacesWithStopAndConnect(t *testing.T) {
	across(t, likePairs, func(s scene) {
		service := config{Topic: "service"}
		sub, server := s.subscriber(config{}), s.server(service)
		pub, client := s.publisher(config{}), s.client(service)
		all := []*remote{sub, server, pub, client}
		for _, r := range all {
			r.begin(order{Do: opChurn, Count: 15})
		}
		for _, r := range all {
			r.succeed()
		}

		before := sub.look().Handled
		sub.until("a new message", func(now report) bool {
			pub.publish(1, 0)
			return now.Handled > before
		})
		client.answered()
	})
}
