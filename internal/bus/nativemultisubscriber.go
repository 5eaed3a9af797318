package bus

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/problem"
)

// A nativeMultiSubscriber has a subscriber for each topic that its subscriptions take. A subtree takes
// the topics below it on which discovery finds a writer of its type, and keeps them until it ends.
type nativeMultiSubscriber struct {
	*session
	topicChildren *children
	handlers      *handlerTable

	mu            sync.Mutex
	subscriptions map[string]*nativeSubscription
	byTopic       map[string]topicSubscriber
	following     bool // a goroutine follows discovery
}

type nativeSubscription struct {
	kind discovery.Type
	// Of a subtree:
	ddsPrefix, ddsType string
	withdraw           func()
}

// A topicSubscriber's Subscriber is nil if the topic could not be subscribed to.
type topicSubscriber struct {
	*Subscriber
	kind *discovery.Type
}

func openNativeMultiSubscriber(s *session, handlers *handlerTable) *nativeMultiSubscriber {
	return &nativeMultiSubscriber{
		session: s, topicChildren: newChildren(s), handlers: handlers,
		subscriptions: map[string]*nativeSubscription{}, byTopic: map[string]topicSubscriber{},
	}
}

// resolveNativeSubscription checks a subscription's name, and returns its DDS names.
func resolveNativeSubscription(config Config, topic string, kind discovery.Type) (*nativeSubscription, error) {
	const leaf = "x" // completes a subtree to a topic's name
	if isSubtree(topic) {
		topic += leaf
	}
	config.Multi, config.Type = false, kind
	names, err := config.resolveNames(topic)
	return &nativeSubscription{
		kind: kind, ddsPrefix: strings.TrimSuffix(names.forward, leaf), ddsType: config.Type.Name, withdraw: func() {},
	}, err
}

func (n *nativeMultiSubscriber) subscribe(topic string, kind discovery.Type) error {
	subscription, err := resolveNativeSubscription(n.config, topic, kind)
	if err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.subscriptions[topic] = subscription
	n.removeStaleTopics()
	if !isSubtree(topic) {
		if err = n.addTopic(topic, subscription); err != nil {
			delete(n.subscriptions, topic)
		}
		return err
	}
	name, _ := GetUserName(subscription.ddsPrefix, false)
	subscription.withdraw = joinFuncs(n.advertiseType(name, kind), n.watchForLegacyPublishers(name))
	if !n.following {
		n.following = true
		go n.followDiscovery(n.participant.Cache.NextChange())
	}
	n.addDiscoveredTopics()
	return nil
}

func (n *nativeMultiSubscriber) unsubscribe(topic string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if subscription := n.subscriptions[topic]; subscription != nil {
		subscription.withdraw()
	}
	delete(n.subscriptions, topic)
	n.removeStaleTopics()
	n.addDiscoveredTopics()
}

func (n *nativeMultiSubscriber) close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, subscription := range n.subscriptions {
		subscription.withdraw()
	}
	clear(n.subscriptions)
}

// addTopic does nothing if the topic has a subscriber.
func (n *nativeMultiSubscriber) addTopic(topic string, subscription *nativeSubscription) error {
	if n.byTopic[topic].Subscriber != nil {
		return nil
	}
	kind := &subscription.kind
	child := NewSubscriber(n.topicChildren.newConfig(*kind, discovery.Type{}), func(m Message) {
		switch current := n.handlers.findCached(&m); {
		case current == nil || n.stopped.Load():
		case current.Type.Matches(kind):
			current.Handle(m)
		default: // the handler has been replaced by one of another type
			m.Unhandled()
		}
	})
	err := n.topicChildren.add(context.Background(), &child.Endpoint, topic)
	if err == nil {
		n.byTopic[topic] = topicSubscriber{child, kind}
	}
	return err
}

// removeStaleTopics stops the subscribers whose topic has no subscription of their type.
func (n *nativeMultiSubscriber) removeStaleTopics() {
	var stale []*Endpoint
	for topic, child := range n.byTopic {
		if subscription, _, found := findMostSpecific(n.subscriptions, topic); !found || !subscription.kind.Matches(child.kind) {
			if delete(n.byTopic, topic); child.Subscriber != nil {
				stale = append(stale, &child.Endpoint)
			}
		}
	}
	if len(stale) > 0 {
		n.topicChildren.remove(stale)
	}
}

func (n *nativeMultiSubscriber) followDiscovery(changed <-chan struct{}) {
	for {
		select {
		case <-changed:
		case <-n.released:
			return
		case <-n.consumer.Idle(): // Connect has failed
			return
		}
		changed = n.participant.Cache.NextChange()
		start := time.Now()
		n.mu.Lock()
		n.addDiscoveredTopics()
		n.mu.Unlock()
		time.Sleep(min(4*time.Since(start), discoveryDebounce)) // so that a flood of discovery takes little CPU
	}
}

// addDiscoveredTopics subscribes to the topics that have a writer for a subtree, and no subscriber yet.
func (n *nativeMultiSubscriber) addDiscoveredTopics() {
	for subtree, subscription := range n.subscriptions {
		if !isSubtree(subtree) {
			continue
		}
		isWriter := func(e *cyclone.Entity) bool {
			return e.Kind == cyclone.KindWriter && e.Type == subscription.ddsType && n.sharesPartition(e)
		}
		for _, ddsTopic := range n.participant.Cache.FindTopics(subscription.ddsPrefix, isWriter) {
			topic := subtree + ddsTopic[len(subscription.ddsPrefix):]
			_, known := n.byTopic[topic]
			if specific, _, _ := findMostSpecific(n.subscriptions, topic); known || specific != subscription {
				continue
			}
			if err := n.addTopic(topic, subscription); err != nil && !n.stopped.Load() {
				n.byTopic[topic] = topicSubscriber{kind: &subscription.kind}
				n.Report(problem.SubtreeTopic, topic, err.Error())
			}
		}
	}
}

// watchForLegacyPublishers reports the topics below a subtree that are on the other wire.
func (n *nativeMultiSubscriber) watchForLegacyPublishers(subtree string) (cancel func()) {
	if subtree == "" { // a subscription to everything is no sign that any one topic was meant
		return func() {}
	}
	return n.participant.Cache.Watch(&discovery.Watcher{Name: subtree, IncludesLonger: true, OnAdvert: func(a *discovery.Advert, present bool) {
		if present && a.Wire == discovery.LegacyWire && strings.HasPrefix(string(a.Topic), subtree) {
			n.checkAdvert(string(a.Topic), false, a)
		}
	}})
}
