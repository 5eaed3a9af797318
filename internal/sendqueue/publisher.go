package sendqueue

import (
	"context"
	"errors"
	"slices"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/shm"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A Publisher sends each message on the legacy wire to the subscribers of its topic.
type Publisher struct {
	outbox *Outbox
	cache  *discovery.Cache
	sender *Sender
	qos    qos.QoS
	accept func(*discovery.Advert) bool
	pool   *shm.Pool

	// The outbox's monitor guards these.
	routes     map[string]*route
	lastRoute  *route
	pruneAt    int    // the number of routes at which they are next pruned
	generation uint64 // of the cache plus one, when a durable publisher last refreshed all its routes
	serial     uint64 // of the last durable message

	sentCount, sentBytes uint64
}

// NewPublisher returns a publisher to the subscribers whose adverts satisfy accept.
func (o *Outbox) NewPublisher(sender *Sender, offered qos.QoS, accept func(*discovery.Advert) bool) *Publisher {
	p := &Publisher{outbox: o, cache: o.table.cache, sender: sender, qos: offered, accept: accept, routes: map[string]*route{}}
	p.pool = shm.NewPool(o.table.transport)
	if offered.IsDurable() {
		o.monitor.Lock()
		defer o.monitor.Unlock()
		o.durablePublishers = append(o.durablePublishers, p)
	}
	return p
}

// Close frees the publisher's history, and its shared memory once that has been sent.
func (p *Publisher) Close() {
	o := p.outbox
	o.monitor.Lock()
	defer o.monitor.Unlock()
	p.routes, p.lastRoute = map[string]*route{}, nil
	p.pool.Close()
	o.durablePublishers = slices.DeleteFunc(o.durablePublishers, func(other *Publisher) bool { return other == p })
}

// TakeSentCounts returns what has been published since the last call. Counting is free under the monitor.
func (p *Publisher) TakeSentCounts() (messageCount, byteCount uint64) {
	p.outbox.monitor.Lock()
	defer p.outbox.monitor.Unlock()
	messageCount, byteCount, p.sentCount, p.sentBytes = p.sentCount, p.sentBytes, 0, 0
	return messageCount, byteCount
}

// ErrUnknownTopic is returned by Publish for a topic that has not been added, or has been forgotten since.
var ErrUnknownTopic = errors.New("the topic has not been added")

// AddTopic lets Publish take a topic.
func (p *Publisher) AddTopic(topic string) {
	p.outbox.monitor.Lock()
	defer p.outbox.monitor.Unlock()
	p.getRoute(topic)
}

// Refresh acts on a change of subscriptions ahead of the next message: it opens the streams for topic,
// if that has been added, and sends a durable publisher's history to new subscribers.
func (p *Publisher) Refresh(topic string) {
	p.outbox.monitor.Lock()
	defer p.outbox.monitor.Unlock()
	p.refresh(p.routes[topic])
	p.outbox.monitor.notify()
}

// WaitForSubscribers returns once topic has count subscribers, ctx ends or the sender stops. The caller
// must have Refresh called for each change.
func (p *Publisher) WaitForSubscribers(ctx context.Context, topic string, count int) error {
	return p.outbox.monitor.waitUntil(ctx, p.sender, func() bool {
		r := p.getRoute(topic)
		p.refresh(r)
		return r.countSubscribers() >= count
	})
}

// Publish sends payload to the topic's subscribers. It first waits until all have room.
func (p *Publisher) Publish(ctx context.Context, topic string, payload []byte) error {
	return p.PublishFrom(ctx, topic, payload, nil)
}

// PublishFrom is Publish for a payload that lies in a block from Allocate, unless that is nil.
func (p *Publisher) PublishFrom(ctx context.Context, topic string, payload []byte, block *shm.Block) error {
	if len(payload) >= minAwaitedSize && block == nil {
		p.waitForAttachments(ctx, topic)
	}
	monitor := p.outbox.monitor
	monitor.Lock()
	r, err := p.waitForRoute(ctx, topic, true)
	if err == nil {
		p.send(r, payload, block)
	}
	monitor.Unlock()
	return err
}

// waitForRoute returns the topic's route, up to date. With needsRoom it waits until all its targets have room.
func (p *Publisher) waitForRoute(ctx context.Context, topic string, needsRoom bool) (*route, error) {
	var deadline monotime.Time
	for !p.sender.IsStopped.Load() {
		r := p.lastRoute
		if r == nil || r.topic != topic {
			if r = p.switchRoute(topic); r == nil {
				return nil, ErrUnknownTopic
			}
		}
		if r.generation != p.cache.Generation()+1 {
			p.refresh(r)
		}
		full := r.findFullTarget()
		if full == nil || !needsRoom {
			return r, nil
		}
		if shouldRetry, err := full.stream.waitForRoom(ctx, full.isLossless, &deadline); !shouldRetry {
			return r, err
		}
	}
	return nil, status.NotConnected
}

func (p *Publisher) send(r *route, payload []byte, block *shm.Block) {
	p.sentCount++
	p.sentBytes += uint64(len(payload))
	if p.qos.IsDurable() {
		p.addToHistory(r, payload)
	}
	var m Message // a literal would be built elsewhere and copied, which is measurably slower
	m.Body, m.Sender, m.topic, m.isBorrowed = payload, p.sender, r.topic, len(payload) > wire.MaxPacketSize
	if len(payload) >= wire.MinSharedSize {
		m.Block = block
		defer p.moveToBlock(r, &m).Release()
	}
	monitor, targets, hasIdle, isFasterThanTransport := p.outbox.monitor, r.targets, false, false
	for i := range targets {
		t := &targets[i]
		isFasterThanTransport = isFasterThanTransport || m.isBorrowed && t.stream.isBusy()
		t.send(&m)
		hasIdle = hasIdle || t.stream.isIdle()
	}
	if hasIdle {
		isBurst := monitor.isBursting() && monitor.quota.messageCount == 0 && !m.isBorrowed
		for i := range targets {
			if s := targets[i].stream; s.isIdle() {
				s.startWriting(isBurst)
			}
		}
	}
	if m.isBorrowed {
		for _, t := range targets {
			t.stream.returnBorrowed(isFasterThanTransport)
		}
	}
	if monitor.quota.messageCount > 0 && len(targets) > 0 {
		if waitForWrite, waitForHandshake := monitor.quota.consume(len(payload)); waitForWrite {
			for _, t := range targets {
				t.stream.writeThrough(waitForHandshake)
			}
		}
	}
}
