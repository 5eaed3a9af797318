package bus

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/receivequeue"
)

// A Subscription is the type and the handler of one of a Multi subscriber's topics or subtrees.
type Subscription struct {
	Type   discovery.Type
	Handle func(Message) // nil for the default handler
}

// NewMultiSubscriber returns a subscriber that gives each message to the handler of the most
// specific subscription that takes its topic.
func NewMultiSubscriber(config Config) *Subscriber {
	sub := NewSubscriber(config, nil)
	sub.handle = sub.handlers.dispatch
	return sub
}

// SetDefaultHandler replaces the handler, and the type that it takes, of the subscriptions that have none.
func (sub *Subscriber) SetDefaultHandler(handler Subscription) {
	t := &sub.handlers
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fallback = &handler
	t.version.Add(1)
}

// A handlerTable holds the subscriptions' handlers. It has a lock of its own, because callbacks
// read it while Subscribe waits for discovery.
type handlerTable struct {
	mu       sync.Mutex
	byTopic  map[string]*Subscription // changes under the subscriber's topicsMu too, so either lock is enough to read it
	fallback *Subscription            // of those without a handler
	version  atomic.Uint64            // changes with both
}

// set adds a subscription, or removes the topic's if that is nil.
func (t *handlerTable) set(topic string, subscription *Subscription) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if subscription != nil {
		t.byTopic[topic] = subscription
	} else {
		delete(t.byTopic, topic)
	}
	t.version.Add(1)
}

// findCached returns the subscription that takes m, or nil.
func (t *handlerTable) findCached(m *Message) *Subscription {
	cache := m.session.consumer.GetTopicCache()
	if cache.Version != t.version.Load() {
		t.updateCache(cache, m.Topic)
	}
	subscription, _ := cache.Value.(*Subscription) // version 0 of the table is empty
	return subscription
}

func (t *handlerTable) updateCache(cache *receivequeue.TopicCache, topic string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	subscription, _, _ := findMostSpecific(t.byTopic, topic)
	if subscription != nil && subscription.Handle == nil {
		subscription = t.fallback
	}
	cache.Value, cache.Version = subscription, t.version.Load()
}

// dispatch discards a message whose subscription has just ended, as the queue does.
func (t *handlerTable) dispatch(m Message) {
	if subscription := t.findCached(&m); subscription != nil {
		subscription.Handle(m)
	}
}

// findMostSpecific returns the subscription to topic itself, or else to the longest subtree above it.
func findMostSpecific[V any](subscriptions map[string]V, topic string) (value V, name string, found bool) {
	for name = topic; ; name = name[:strings.LastIndexByte(name[:len(name)-1], '/')+1] {
		if value, found = subscriptions[name]; found || name == "" {
			return value, name, found
		}
	}
}
