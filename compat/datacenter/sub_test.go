package datacenter_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestSubscriptionsMatch(t *testing.T) {
	topics := []string{"room", "roomy", "room/", "room/a", "room/a/b", "/room/a"}
	for subscription, want := range map[string][]string{
		"room":    {"room"},
		"room/":   {"room/", "room/a", "room/a/b"},
		"room/a":  {"room/a"},
		"room/a/": {"room/a/b"},
		"/":       {"/room/a"},
		"":        topics,
	} {
		t.Run(subscription, func(t *testing.T) {
			pub, sub := publisher(t), subscriber(t, subscription)
			require.True(t, sub.SubMsg("end"))
			publish(t, pub, append(topics, "end")...)
			for _, topic := range append(want, "end") {
				sub.expect(topic + "=")
			}
		})
	}
}

func TestOverlappingSubscriptionsDeliverOnce(t *testing.T) {
	pub, sub := publisher(t), subscriber(t, "")
	overlapping := []string{"", "room/", "room/a"}
	for _, subscription := range overlapping {
		require.True(t, sub.SubMsg(subscription))
	}
	sub.SubMsg("end")
	for _, subscription := range overlapping {
		publish(t, pub, "room/a=1", "end=")
		sub.expect("room/a=1", "end=")
		require.True(t, sub.UnSubMsg(subscription))
	}
	publish(t, pub, "room/a=1", "end=")
	sub.expect("end=")
	refused(t, sub, sub.UnSubMsg("room/a"), wrapper.InvalidArgument)
}

func TestUnSubMsgDiscardsWhatWaits(t *testing.T) {
	pub, sub := publisher(t), subscriber(t, "a")
	sub.SubMsg("b")
	sub.block(pub)
	publish(t, pub, "b=1", "a=2")
	require.True(t, sub.UnSubMsg("b"))
	sub.expect("a=0", "a=2")
}

func TestNearMissIsLogged(t *testing.T) {
	log := testenv.CaptureLog(t)
	subscriber(t, "room")
	publish(t, publisher(t), "room/a=1")
	log.Expect("near miss")
	log.Expect("room/a")
}

func TestSpiMayComeLater(t *testing.T) {
	log, pub, sub := testenv.CaptureLog(t), publisher(t), subscriber(t, "a")
	sub.RegisterSpi(nil)
	publish(t, pub, "a=1")
	log.Expect("there is no handler")
	sub.RegisterSpi(sub.recorder)
	publish(t, pub, "a=2")
	sub.expect("a=2")
}

func TestDepthCountsEachTopic(t *testing.T) {
	pub, sub := publisher(t), subscriber(t, "", func(s datacenter.ISubApi) { s.SetDepth(1) })
	sub.block(pub)
	publish(t, pub, "rare=1", "a=2", "a=3", "a=4")
	require.Eventually(t, func() bool { return statsOf(t, sub).Dropped == 2 }, time.Minute, time.Millisecond)
	sub.expect("a=0", "rare=1", "a=4")
}

func TestHighWaterMarkBoundsTheBacklog(t *testing.T) {
	for mark, dropped := range map[int]int{0: 0, 20: 70} {
		t.Run(fmt.Sprint(mark), func(t *testing.T) {
			pub, sub := publisher(t), subscriber(t, "a", func(s datacenter.ISubApi) { s.SetHighWaterMark(mark) })
			sub.block(pub)
			for i := range 100 {
				publish(t, pub, fmt.Sprint("a=", i+1))
			}
			pub.Stop()
			sub.expect("a=0", fmt.Sprint("a=", dropped+1))
			assert.EqualValues(t, dropped, statsOf(t, sub).Dropped)
		})
	}
}

func TestExpiredMessagesAreNotDelivered(t *testing.T) {
	brief := publisher(t, func(p datacenter.IPubApi) { p.SetMsgExpires(10) })
	lasting := publisher(t, func(p datacenter.IPubApi) { p.SetMsgExpires(math.MaxInt) })
	sub := subscriber(t, "a")
	sub.block(lasting)
	publish(t, brief, "a=1")
	publish(t, lasting, "a=2")
	time.Sleep(30 * time.Millisecond)
	sub.expect("a=0", "a=2")
}
