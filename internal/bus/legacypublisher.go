package bus

import (
	"context"
	"errors"
	"sync"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/sendqueue"
	"github.com/ddsbus/ddsbus/internal/status"
)

// A publisher may have an unbounded number of topics, so it advertises only this many.
const maxAdvertisedTopics = 1024

// A legacyPublisher is a publisher's session on the legacy wire.
type legacyPublisher struct {
	*session
	queue *sendqueue.Publisher

	mu         sync.Mutex        // a leaf
	advertised map[string]func() // each topic's function to withdraw it; nil once closed
}

func openLegacyPublisher(s *session) *legacyPublisher {
	p := &legacyPublisher{
		session: s, queue: s.multiplexer.Outbox.NewPublisher(&s.sender, s.config.QoS, s.matchesAdvert), advertised: map[string]func(){},
	}
	s.collect = func() { s.stats.sent.addAll(p.queue.TakeSentCounts()) }
	s.atStop(p.close)
	watched := ""
	if !s.config.labelled() {
		watched = s.topic
		_ = p.addTopic(s.topic, nil) // Connect has checked the name
	}
	// Others find their subscribers when they next publish. These must act at once: to open the
	// connection ahead of the first message, or to send their history.
	if watched != "" || s.config.QoS.IsDurable() {
		s.atStop(s.participant.Cache.Watch(&discovery.Watcher{Name: watched, OnAdvert: func(a *discovery.Advert, _ bool) {
			if s.matchesAdvert(a) {
				p.queue.Refresh(watched)
			}
		}}))
	}
	return p
}

// addTopic lets the queue take a topic, and tells tools and subscribers that the publisher uses it. It
// calls describe, unless that is nil, for the topic's type.
func (p *legacyPublisher) addTopic(topic string, describe func() discovery.Type) error {
	if err := checkLegacyName(topic); err != nil {
		return err
	}
	p.queue.AddTopic(topic)
	isNew := func() bool {
		return p.advertised != nil && p.advertised[topic] == nil && len(p.advertised) < maxAdvertisedTopics
	}
	p.mu.Lock()
	needsAdvert := isNew()
	p.mu.Unlock()
	if !needsAdvert {
		return nil
	}
	kind := p.config.Type
	if describe != nil {
		kind = describe()
	}
	withdraw := joinFuncs(p.watchForMismatches(topic, plainNames(discovery.RolePublisher, topic)), p.advertiseType(topic, kind))
	p.mu.Lock()
	if needsAdvert = isNew(); needsAdvert {
		p.advertised[topic] = withdraw
	}
	p.mu.Unlock()
	if !needsAdvert {
		withdraw()
	}
	return nil
}

func (p *legacyPublisher) close() {
	p.collect()
	p.reportFlush(p.multiplexer.Outbox.FlushAtStop())
	p.queue.Close()
	p.mu.Lock()
	advertised := p.advertised
	p.advertised = nil
	p.mu.Unlock()
	for _, withdraw := range advertised {
		withdraw()
	}
}

func (p *legacyPublisher) publish(ctx context.Context, topic string, payload []byte, _ [16]byte) error {
	return p.send(ctx, topic, payload, nil)
}

// send passes describe to addTopic if the topic is new.
func (p *legacyPublisher) send(ctx context.Context, topic string, payload []byte, describe func() discovery.Type) error {
	for {
		if err := p.queue.Publish(ctx, topic, payload); !errors.Is(err, sendqueue.ErrUnknownTopic) {
			return err
		}
		if err := p.addTopic(topic, describe); err != nil {
			return err
		}
	}
}

// HasRoom reports whether a publisher on the legacy wire would accept a message on any topic at once.
func (p *Publisher) HasRoom() bool {
	now, err := p.connected()
	return err == nil && now.multiplexer.Outbox.HasRoom()
}

// PublishBatch publishes payloads in order on the legacy wire, even if there is no room for them. It serves
// a caller that reports success before it publishes, as the C++ API does in a burst. That caller checks
// their sizes, and collects a bounded batch only while HasRoom is true.
func (p *Publisher) PublishBatch(topic string, payloads [][]byte) error {
	now, err := p.connected()
	if err != nil {
		return status.Wrap("publish with", p.name, err)
	}
	for err == nil && len(payloads) > 0 {
		if payloads, err = now.legacy.queue.PublishBatch(topic, payloads); errors.Is(err, sendqueue.ErrUnknownTopic) {
			err = now.legacy.addTopic(topic, nil)
		}
	}
	return now.published(topic, err)
}

func (p *legacyPublisher) waitForSubscribers(ctx context.Context, n int) error {
	return p.queue.WaitForSubscribers(ctx, p.topic, n)
}

func (p *legacyPublisher) flush(ctx context.Context) error {
	return p.multiplexer.Outbox.Flush(ctx, &p.sender)
}

func (p *legacyPublisher) watchSubscribers(joining bool, notify func(topic string)) (cancel func()) {
	w, all := &discovery.Watcher{Name: p.topic}, p.config.labelled() || p.config.AllSubscriptions
	if all {
		w = &discovery.Watcher{IncludesLonger: true}
	}
	w.OnAdvert = func(a *discovery.Advert, isPresent bool) {
		switch {
		case isPresent != joining || !p.matchesAdvert(a):
		case all:
			notify(string(a.Topic))
		case a.Covers(p.topic):
			notify(p.topic)
		}
	}
	return p.participant.Cache.Watch(w)
}

func (p *legacyPublisher) assertLiveliness() error { return nil }
