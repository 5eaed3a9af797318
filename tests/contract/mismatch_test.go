package contract

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/wrapper"
)

func TestMismatchIsCountedAndLogged(t *testing.T) {
	for name, c := range map[string]struct {
		pairs    []pair
		pub, sub config
		log      string
	}{
		"wire":        {[]pair{{legacy, native}, {native, legacy}, {codec, native}, {native, codec}}, config{}, config{}, "wire mismatch"},
		"type":        {[]pair{{native, native}}, config{}, config{TypeName: "Memo"}, "type mismatch"},
		"layout":      {[]pair{{native, native}}, config{}, config{TypeName: "Note", Shuffled: true}, "layout mismatch"},
		"reliability": {[]pair{{native, native}}, config{BestEffort: true}, config{}, "QoS mismatch"},
		"durability":  {[]pair{{native, native}}, config{}, config{Durable: true}, "QoS mismatch"},
		"codec":       {[]pair{{codec, codec}}, config{}, config{JSON: true}, "codec mismatch"},
	} {
		t.Run(name, func(t *testing.T) {
			across(t, c.pairs, func(s scene) {
				sub, pub := s.subscriber(c.sub), s.publisher(c.pub)
				pub.publish(5, 16)
				for _, end := range []*remote{sub, pub} {
					end.expectProblem(c.log)
					assert.Positive(s, end.look().Stats.Mismatches)
					assert.Contains(s, end.Stderr(), "topic=notes")
				}
				pub.stop()
				assert.Zero(s, sub.look().Handled)
			})
		})
	}
}

func TestDurableSubscriberHearsOfAVolatilePublisher(t *testing.T) {
	across(t, mixedPairs[:2], func(s scene) {
		sub := s.subscriber(config{Durable: true})
		s.publisher(config{}).publish(1, 0)
		sub.expectProblem("QoS mismatch")
		sub.expectAll(1)
	})
}

func TestServiceOnTwoWiresIsLogged(t *testing.T) {
	across(t, []pair{{legacy, native}, {native, legacy}}, func(s scene) {
		server, client := s.server(config{}), s.client(config{})
		server.expectProblem("wire mismatch")
		client.expectProblem("wire mismatch")
	})
}

func TestUndecodableMessagesAreCountedAndLoggedOnce(t *testing.T) {
	across(t, []pair{{legacy, codec}}, func(s scene) {
		sub := s.subscriber(config{})
		pub := s.publisher(config{})
		pub.do(order{Do: opPublish, Count: 500, Verb: garble})
		pub.publish(1, 0)
		got := sub.reached(501)
		assert.Equal(s, 1, got.Handled)
		assert.EqualValues(s, 500, got.Stats.DecodeErrors)
		sub.expectProblem("cannot decode")
		assert.Less(s, strings.Count(sub.Stderr(), "cannot decode a message"), 5, "the log is rate-limited")
	})
}

func TestDecodersRefuseWhatAPayloadOnlyClaims(t *testing.T) {
	across(t, []pair{{legacy, codec}}, func(s scene) {
		sub := s.subscriber(config{})
		pub := s.publisher(config{})
		pub.do(order{Do: opPublish, Count: 1, Verb: inflate})
		pub.do(order{Do: opPublish, Count: 1, Verb: nest})
		pub.publish(1, 0)
		assert.EqualValues(s, 2, sub.reached(3).Stats.DecodeErrors)
		assert.Less(s, sub.do(order{Do: opWeigh}).Allocated, 64<<20)
	})
}

func TestPublisherRefusesAMessageAboveItsLimit(t *testing.T) {
	across(t, typedPairs, func(s scene) {
		sub := s.subscriber(config{})
		pub := s.publisher(config{MaxSize: 1000})
		refused := pub.try(order{Do: opPublish, Count: 1, Size: 1000})
		assert.Equal(s, wrapper.TooLarge, refused.Code)
		assert.Contains(s, refused.Error, "the limit is 1000")
		pub.publish(1, 900)
		sub.expectAll(1)
	})
}

func TestSubscriberRefusesAMessageAboveItsLimit(t *testing.T) {
	across(t, []pair{{legacy, codec}, {native, native}}, func(s scene) {
		strict, other := s.subscriber(config{MaxSize: 1000}), s.subscriber(config{})
		pub := s.publisher(config{})
		for _, size := range []int{900, 1000, 100 << 10, 4 << 20, 900} {
			pub.publish(1, size)
		}
		got := strict.reached(5)
		assert.Equal(s, 2, got.Handled)
		assert.EqualValues(s, 3, got.Stats.Dropped)
		strict.expectProblem("too large")
		other.expectAll(5)
	})
}
