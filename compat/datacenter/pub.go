package datacenter

import (
	"context"

	"github.com/ddsbus/ddsbus/internal/bus"
)

// IPubApi publishes on any number of topics. Its messages keep their order across them.
type IPubApi interface {
	IMsgBusApiBase
	// PubMsg sends msg on topic, which is any bytes but none. It waits while it outruns the
	// transport, and up to 100 ms, once, for a subscriber that has stalled. With keep-all on both
	// ends it waits for the subscriber's handler, and returns false after five seconds.
	PubMsg(topic string, msg STRING) bool
	// SubNotify sets a callback for every subscription on the bus, as it was written, that begins
	// or is there already. A message published from then on reaches that subscriber.
	SubNotify(notify func(topic string))
	// UnSubNotify sets a callback for every subscription that ends.
	UnSubNotify(notify func(topic string))
	// SetDurability keeps each topic's last messages, up to the depth, for durable subscribers
	// that come later.
	SetDurability()
	// SetDepth sets the depth, from 1 to 100. The default is 10.
	SetDepth(n int) bool
	// SetKeepAll makes PubMsg wait for subscribers that have called it too.
	SetKeepAll()
	// RegisterSpi replaces the SPI, which is called as well as the two callbacks.
	RegisterSpi(spi IPubSpi)
}

// IPubSpi hears what SubNotify and UnSubNotify do.
type IPubSpi interface {
	OnSubscribe(topic string)
	OnUnsubscribe(topic string)
}

type pubApi struct {
	topicApi
	publisher *bus.Publisher
}

func newPubApi(name string) *pubApi {
	p := &pubApi{publisher: bus.NewPublisher(newConfig(MBApiTypePub, name))}
	p.core, p.kind = &p.publisher.Endpoint, MBApiTypePub
	return p
}

func (p *pubApi) PubMsg(topic string, msg STRING) bool {
	return p.ok(p.publisher.Publish(context.Background(), topic, bytesOf(msg), [16]byte{}))
}

// GetCore is for compat/cpp, which batches messages. It is no part of IPubApi.
func (p *pubApi) GetCore() *bus.Publisher { return p.publisher }

func (p *pubApi) SubNotify(notify func(topic string))   { p.publisher.OnSubscribe(notify) }
func (p *pubApi) UnSubNotify(notify func(topic string)) { p.publisher.OnUnsubscribe(notify) }
func (p *pubApi) RegisterSpi(spi IPubSpi)               { p.publisher.SetListener(spi) }
