package bus

import (
	"context"
	"sync"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/status"
)

// A nativeMultiPublisher has a publisher for each topic.
type nativeMultiPublisher struct {
	children *children
	byTopic  sync.Map // from a topic to its *topicPublisher

	mu              sync.Mutex // held while a topic is added
	onJoin, onLeave func(topic string)
}

type topicPublisher struct {
	*Publisher
	kind *discovery.Type
}

// GetTopicPublisher returns the publisher of one of a Multi publisher's topics on the native wire. It
// connects one if the topic is new, and kind is then the topic's type until Stop.
func (p *Publisher) GetTopicPublisher(ctx context.Context, topic string, kind *discovery.Type) (*Publisher, error) {
	now, err := p.connected()
	if err != nil {
		return nil, status.Wrap("publish with", p.name, err)
	}
	multi := now.wire.(*nativeMultiPublisher)
	child := multi.find(topic)
	if child == nil {
		child, err = multi.add(ctx, topic, kind)
	}
	if err == nil && child.kind != kind && !child.kind.Matches(kind) {
		err = status.Errorf(status.InvalidArgument, "the topic's type is %s, and the message's type %s has another name or other fields",
			child.kind.Name, kind.Name)
	}
	if err != nil {
		return nil, status.Wrap("publish to", topic, err)
	}
	return child.Publisher, nil
}

func (p *nativeMultiPublisher) find(topic string) *topicPublisher {
	found, _ := p.byTopic.Load(topic)
	child, _ := found.(*topicPublisher)
	return child
}

func (p *nativeMultiPublisher) add(ctx context.Context, topic string, kind *discovery.Type) (*topicPublisher, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if child := p.find(topic); child != nil {
		return child, nil
	}
	child := &topicPublisher{NewPublisher(p.children.newConfig(*kind, discovery.Type{})), kind}
	child.OnSubscribe(p.onJoin)
	child.OnUnsubscribe(p.onLeave)
	if err := p.children.add(ctx, &child.Endpoint, topic); err != nil {
		return nil, err
	}
	p.byTopic.Store(topic, child)
	return child, nil
}

// forEach calls do with each topic's publisher, up to the first error.
func (p *nativeMultiPublisher) forEach(do func(*Publisher) error) error {
	for _, child := range p.byTopic.Range {
		if err := do(child.(*topicPublisher).Publisher); err != nil {
			return err
		}
	}
	return nil
}

var errNoTopicType = status.Errorf(status.InvalidArgument, "the topic has no type yet: call Advertise or PubMsg first")

func (p *nativeMultiPublisher) publish(context.Context, string, []byte, [16]byte) error {
	return errNoTopicType
}

func (p *nativeMultiPublisher) waitForSubscribers(context.Context, int) error { return errNoTopicType }
func (p *nativeMultiPublisher) assertLiveliness() error {
	return p.forEach((*Publisher).AssertLiveliness)
}

func (p *nativeMultiPublisher) flush(ctx context.Context) error {
	return p.forEach(func(child *Publisher) error { return child.Flush(ctx) })
}

func (p *nativeMultiPublisher) watchSubscribers(joining bool, notify func(topic string)) (cancel func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	set, callback := (*Publisher).OnUnsubscribe, &p.onLeave
	if joining {
		set, callback = (*Publisher).OnSubscribe, &p.onJoin
	}
	*callback = notify
	for _, child := range p.byTopic.Range {
		set(child.(*topicPublisher).Publisher, notify)
	}
	return func() {} // the watch ends with the writers
}
