package bus

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/receivequeue"
	"github.com/ddsbus/ddsbus/internal/status"
)

// A Subscriber receives messages on either wire. A Multi one has any number of subscriptions, and
// another has the one that Connect gives it.
type Subscriber struct {
	Endpoint
	wire     discovery.Wire
	handle   func(Message)
	handlers handlerTable

	handleBatch func(*receivequeue.ReceiveBatch) // nil unless SetBatchHandler was called

	topicsMu sync.Mutex
	current  subscriptionSet
}

// A subscriptionSet is one session's subscriptions. Its methods are called under topicsMu.
type subscriptionSet interface {
	subscribe(topic string, kind discovery.Type) error
	unsubscribe(topic string)
	close()
}

// NewSubscriber returns a subscriber that is not connected.
func NewSubscriber(config Config, handle func(Message)) *Subscriber {
	sub := &Subscriber{wire: config.Wire, handle: handle, handlers: handlerTable{byTopic: map[string]*Subscription{}}}
	sub.init(config, sub.open)
	return sub
}

// open adds the subscriptions to a new session.
func (sub *Subscriber) open(_ context.Context, s *session) error {
	handle := sub.handle
	s.consumer.Handle = func(topic string, data []byte) { handle(Message{Topic: topic, Data: data, session: s}) }
	var set subscriptionSet
	switch {
	case s.config.Wire == discovery.LegacyWire:
		s.watchDeadline()
		if sub.handleBatch != nil {
			s.collect = s.consumer.SetBatchHandler(sub.handleBatch, s.stats.received.addAll)
		}
		s.joinInbox(nil)
		set = &legacySubscriber{session: s, subscribed: map[string]func(){}}
	case s.config.Multi:
		set = openNativeMultiSubscriber(s, &sub.handlers)
	default:
		s.watchDeadline()
		return openNativeSubscriber(s)
	}

	sub.topicsMu.Lock()
	defer sub.topicsMu.Unlock()
	sub.current = set
	s.atStop(func() { sub.disconnect(set) })
	if !s.config.labelled() {
		return set.subscribe(s.topic, s.config.Type)
	}
	for _, topic := range slices.Sorted(maps.Keys(sub.handlers.byTopic)) {
		if err := set.subscribe(topic, sub.handlers.byTopic[topic].Type); err != nil {
			return status.Wrap("subscribe to", topic, err)
		}
	}
	return nil
}

func (sub *Subscriber) disconnect(set subscriptionSet) {
	sub.topicsMu.Lock()
	defer sub.topicsMu.Unlock()
	if sub.current == set {
		sub.current = nil
	}
	set.close()
}

// AddSubscription adds a subscription, which lasts across Stop and Connect, and reports whether it is
// new. It does nothing if the topic is subscribed already.
func (sub *Subscriber) AddSubscription(topic string, subscription Subscription) (added bool, err error) {
	if err := sub.checkSubscription(topic, subscription.Type); err != nil {
		return false, status.Wrap("subscribe to", topic, err)
	}
	sub.topicsMu.Lock()
	defer sub.topicsMu.Unlock()
	if sub.handlers.byTopic[topic] != nil {
		return false, nil
	}
	sub.handlers.set(topic, &subscription)
	if sub.current != nil {
		// One that is stopping keeps the subscription for its next connection.
		if err := sub.current.subscribe(topic, subscription.Type); err != nil && status.GetCode(err) != status.NotConnected {
			sub.handlers.set(topic, nil)
			return false, status.Wrap("subscribe to", topic, err)
		}
	}
	return true, nil
}

func (sub *Subscriber) checkSubscription(topic string, kind discovery.Type) error {
	if sub.wire == discovery.LegacyWire {
		if topic == "" {
			return nil
		}
		return checkLegacyName(topic)
	}
	_, err := resolveNativeSubscription(sub.Config(), topic, kind)
	return err
}

// Unsubscribe ends a subscription, and discards the messages that waited for it alone.
func (sub *Subscriber) Unsubscribe(topic string) error {
	sub.topicsMu.Lock()
	defer sub.topicsMu.Unlock()
	if sub.handlers.byTopic[topic] == nil {
		return status.Wrap("unsubscribe from", topic, status.Errorf(status.InvalidArgument, "there is no such subscription"))
	}
	if sub.current != nil {
		sub.current.unsubscribe(topic)
	}
	sub.handlers.set(topic, nil)
	return nil
}

// SetBatchHandler makes a subscriber on the legacy wire pass bursts of small messages to handle.
// Both of its handlers then only borrow their payloads. It must be called before Connect.
func (sub *Subscriber) SetBatchHandler(handle func(*receivequeue.ReceiveBatch)) {
	sub.handleBatch = handle
	_ = sub.Set("SetBatchHandler", func(config *Config) { config.Type.Verbatim = false }) // Set logs the error
}
