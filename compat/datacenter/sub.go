package datacenter

import "github.com/ddsbus/ddsbus/internal/bus"

// ISubApi receives any number of topics, in the order that each publisher sent them.
type ISubApi interface {
	IMsgBusApiBase
	// SubMsg subscribes, before or after Connect. "" or a trailing "/" takes all topics below.
	// Subscriptions that overlap deliver a message once.
	SubMsg(topic string) bool
	// UnSubMsg ends a subscription, and returns false if there is none.
	UnSubMsg(topic string) bool
	// SetDurability asks durable publishers for their last messages.
	SetDurability()
	// SetDepth keeps only each topic's newest n messages for the SPI, from 1 to 100. Without it the
	// API keeps the newest 10 and 64 MiB more.
	SetDepth(n int) bool
	// SetKeepAll makes publishers that have called it too wait for the SPI.
	SetKeepAll()
	// RegisterSpi replaces the SPI. While it is nil, messages are dropped.
	RegisterSpi(spi ISubSpi)
}

// ISubSpi is given each message, and may keep it.
type ISubSpi interface {
	OnRecvSubMsg(topic string, msg STRING)
}

type subApi struct {
	topicApi
	subscriber *bus.Subscriber
	spi        bus.Callback[ISubSpi]
}

func newSubApi(name string) *subApi {
	s := &subApi{}
	s.subscriber = bus.NewSubscriber(newConfig(MBApiTypeSub, name), s.receive)
	s.core, s.kind = &s.subscriber.Endpoint, MBApiTypeSub
	return s
}

func (s *subApi) SubMsg(topic string) bool {
	_, err := s.subscriber.AddSubscription(topic, bus.Subscription{})
	return s.ok(err)
}

func (s *subApi) UnSubMsg(topic string) bool { return s.ok(s.subscriber.Unsubscribe(topic)) }
func (s *subApi) RegisterSpi(spi ISubSpi)    { s.spi.Set(spi) }

// GetCore is for compat/cpp, which batches messages. It is no part of ISubApi.
func (s *subApi) GetCore() *bus.Subscriber { return s.subscriber }

func (s *subApi) receive(m bus.Message) {
	if spi := s.spi.Get(); spi == nil {
		m.Unhandled()
	} else if m.Accept() {
		spi.OnRecvSubMsg(m.Topic, stringOf(m.Data))
	}
}
