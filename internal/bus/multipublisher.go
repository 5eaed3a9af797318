package bus

import (
	"context"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wakeup"
)

// PublishTyped is Publish for a Multi publisher on the legacy wire. It calls describe for the type
// to advertise if the topic is new.
func (p *Publisher) PublishTyped(ctx context.Context, topic string, payload []byte, describe func() discovery.Type) error {
	now, err := p.connected()
	if err != nil {
		return status.Wrap("publish with", p.name, err)
	}
	if err = now.config.checkSize(len(payload)); err == nil {
		err = now.legacy.send(ctx, topic, payload, describe)
	}
	return now.published(topic, err)
}

// Advertise announces one of a Multi publisher's topics on the legacy wire ahead of its first message.
func (p *Publisher) Advertise(topic string, kind discovery.Type) error {
	now, err := p.connected()
	if err == nil {
		err = now.legacy.addTopic(topic, func() discovery.Type { return kind })
	}
	return status.Wrap("advertise", topic, err)
}

// WaitForTopicSubscribers returns once a Multi publisher has n subscribers of topic.
func (p *Publisher) WaitForTopicSubscribers(ctx context.Context, topic string, n int) error {
	now, err := p.connected()
	switch {
	case err != nil:
	case now.legacy != nil:
		err = now.waitForSubscriptions(ctx, topic, n)
	default:
		if child := now.wire.(*nativeMultiPublisher).find(topic); child != nil {
			return child.WaitForSubscribers(ctx, n)
		}
		err = errNoTopicType
	}
	return status.Wrap("wait for subscribers of", topic, err)
}

// waitForSubscriptions counts endpoints, each of which may have several subscriptions that take topic.
func (s *session) waitForSubscriptions(ctx context.Context, topic string, n int) error {
	if n <= 0 {
		return nil
	}
	type endpointKey struct {
		peer *peer.Peer
		id   uint32
	}
	counts, reached := map[endpointKey]int{}, make(chan struct{}, 1)
	defer s.participant.Cache.Watch(&discovery.Watcher{Name: topic, OnAdvert: func(a *discovery.Advert, present bool) {
		switch key := (endpointKey{a.Peer, a.Endpoint}); {
		case !a.Covers(topic) || !s.matchesAdvert(a):
		case present:
			if counts[key]++; len(counts) >= n {
				wakeup.Signal(reached)
			}
		case counts[key] > 1:
			counts[key]--
		default:
			delete(counts, key)
		}
	}})()
	return s.waitForSignal(ctx, reached)
}

// waitForSignal returns once signal has a value, ctx ends or the session stops.
func (s *session) waitForSignal(ctx context.Context, signal chan struct{}) error {
	if len(signal) > 0 {
		return nil
	}
	select {
	case <-signal:
		return nil
	case <-s.released:
		return status.NotConnected
	case <-ctx.Done():
		return status.CheckContext(ctx)
	}
}
