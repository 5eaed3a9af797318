package datacenter_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/compat/datacenter"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

func TestPubMsgNeedsConnectAndATopic(t *testing.T) {
	pub := factory.CreatePubApi("pub")
	defer pub.Release()
	refused(t, pub, pub.PubMsg("a", ""), wrapper.NotConnected)
	require.True(t, pub.Connect("label"))
	refused(t, pub, pub.PubMsg("", "x"), wrapper.InvalidArgument)
	assert.True(t, pub.PubMsg("a", "to nobody"))
	pub.Stop()
	refused(t, pub, pub.PubMsg("a", ""), wrapper.NotConnected)
}

func TestTopicsAndPayloadsAreAnyBytes(t *testing.T) {
	pub := publisher(t)
	for _, topic := range awkward {
		sub := subscriber(t, topic)
		for _, payload := range append(awkward, "") {
			publish(t, pub, topic+"\x00=another topic", topic+"="+payload)
			sub.expect(topic + "=" + payload)
		}
		sub.Release()
	}
}

func TestPublisherHearsOfEverySubscription(t *testing.T) {
	earlier, spi := subscriber(t, "room/"), newRecorder(t)
	pub := connect[datacenter.IPubApi](t, spi)
	spi.expect("+room/")
	pub.SubNotify(func(topic string) { spi.record("func +" + topic) })
	pub.UnSubNotify(func(topic string) { spi.record("func -" + topic) })

	earlier.SubMsg("\xff")
	spi.expect("func +\xff", "+\xff")
	earlier.UnSubMsg("room/")
	spi.expect("func -room/", "-room/")
	pub.RegisterSpi(nil)
	earlier.Stop()
	spi.expect("func -\xff")
}

func TestSubNotifyMayGreetTheSubscriber(t *testing.T) {
	pub := publisher(t)
	pub.SubNotify(func(topic string) { pub.PubMsg(topic, "hello") })
	subscriber(t, "a").expect("a=hello")
}

func TestDurabilityKeepsEachTopicsDepth(t *testing.T) {
	pub := publisher(t, datacenter.IPubApi.SetDurability, func(p datacenter.IPubApi) {
		refused(t, p, p.SetDepth(0), wrapper.InvalidArgument)
		refused(t, p, p.SetDepth(101), wrapper.InvalidArgument)
		assert.True(t, p.SetDepth(2))
	})
	publish(t, pub, "r/a=1", "r/b=2", "r/a=3", "c=4", "r/a=5")
	sub := subscriber(t, "r/", datacenter.ISubApi.SetDurability)
	sub.expect("r/b=2", "r/a=3", "r/a=5")

	sub.SubMsg("r/a") // it has had this history
	sub.SubMsg("c")
	sub.expect("c=4")
}

func TestKeepAllPublisherWaitsForTheSpi(t *testing.T) {
	pub := publisher(t, datacenter.IPubApi.SetKeepAll)
	sub := subscriber(t, "a", datacenter.ISubApi.SetKeepAll, func(s datacenter.ISubApi) { s.SetHighWaterMark(1) })
	padding := strings.Repeat("x", 100<<10)
	go func() {
		for i := range 200 {
			assert.True(t, pub.PubMsg("a", fmt.Sprint(i, padding)))
		}
	}()
	assert.Never(t, func() bool { return statsOf(t, pub).Sent == 200 }, 300*time.Millisecond, 10*time.Millisecond)
	for i := range 200 {
		sub.expect(fmt.Sprint("a=", i, padding))
	}
}

// signal is an SPI that allocates nothing.
type signal chan struct{}

func (s signal) OnRecvSubMsg(string, datacenter.STRING) { s <- struct{}{} }

func TestPublishingAndReceivingAllocateNothing(t *testing.T) {
	if !testenv.WithoutRace(t) {
		return
	}
	pub, handled := publisher(t), make(signal, 1)
	connect[datacenter.ISubApi](t, handled).SubMsg("a")
	assert.Zero(t, testing.AllocsPerRun(2000, func() {
		if pub.PubMsg("a", "small payloads share their allocations") {
			<-handled
		}
	}))
	assert.EqualValues(t, 2001, statsOf(t, pub).Sent)
}
