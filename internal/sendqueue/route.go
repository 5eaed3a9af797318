package sendqueue

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ddsbus/ddsbus/internal/collection"
	"github.com/ddsbus/ddsbus/internal/discovery"
)

// maxRoutes is how many topics a publisher remembers, besides those with history that has not expired.
const maxRoutes = 4096

// A route is where one topic's messages go.
type route struct {
	topic      string
	generation uint64 // of the cache that targets came from, plus one
	targets    []target
	history    collection.Queue[durableMessage]
	next       *route // the one that was used after it the last time
}

// A target is a subscribing endpoint. If it is disconnected, its stream is closed.
type target struct {
	endpoint   uint32
	advert     *discovery.Advert
	stream     *packetStream
	isLossless bool
	// numbers are the stream's totals for the newest messages of the history. It is nil unless both
	// ends are durable.
	numbers *collection.Queue[uint64]
}

// send queues a message for the target, or only counts it if that is disconnected.
func (t *target) send(m *Message) {
	if t.stream.isClosed {
		t.stream.total++
	} else {
		m.Endpoint, m.isLossless = t.endpoint, t.isLossless
		t.stream.enqueue(m)
	}
	if t.numbers != nil {
		if *t.numbers.Push() = t.stream.total; t.numbers.Len() > m.Sender.Depth {
			t.numbers.Pop()
		}
	}
}

// findFullTarget returns a target that a sender has to wait for, or nil.
func (r *route) findFullTarget() *target {
	for i := range r.targets {
		if t := &r.targets[i]; t.stream.isFull(t.isLossless) {
			return t
		}
	}
	return nil
}

func (r *route) countSubscribers() (count int) {
	for _, t := range r.targets {
		if !t.advert.Peer.IsLost() {
			count++
		}
	}
	return count
}

// getRoute returns the topic's route, which it adds if there is none.
func (p *Publisher) getRoute(topic string) *route {
	if p.routes[topic] == nil {
		if len(p.routes) >= max(p.pruneAt, maxRoutes) {
			maps.DeleteFunc(p.routes, func(_ string, r *route) bool {
				r.next = nil
				return r.history.Len() == 0 || r.history.At(r.history.Len()-1).isOlderThan(p.qos.Lifespan)
			})
			p.lastRoute, p.pruneAt = nil, 2*len(p.routes)
		}
		p.routes[topic] = &route{topic: topic}
	}
	return p.routes[topic]
}

// switchRoute returns the topic's route, or nil. Programs tend to go through their topics in the same
// order each time, and a prediction costs less than the map.
func (p *Publisher) switchRoute(topic string) *route {
	if p.lastRoute == nil {
		p.lastRoute = p.routes[topic]
		return p.lastRoute
	}
	r := p.lastRoute.next
	if r == nil || r.topic != topic {
		if r = p.routes[topic]; r == nil {
			return nil
		}
		p.lastRoute.next = r
	}
	p.lastRoute = r
	return r
}

// refresh brings a route, which may be nil, up to date. A durable publisher refreshes them all, so
// that a new subscriber gets the history of its topics in the order it was published.
func (p *Publisher) refresh(r *route) {
	generation := p.cache.Generation() + 1
	var replays []replay
	if p.qos.IsDurable() && p.generation != generation {
		p.generation = generation
		for _, other := range p.routes {
			replays = p.updateTargets(other, generation, replays)
		}
	} else if r != nil {
		replays = p.updateTargets(r, generation, nil)
	}
	slices.SortStableFunc(replays, func(a, b replay) int { return cmp.Compare(a.serial, b.serial) })
	for _, m := range replays {
		m.to.send(m.newMessage())
		m.to.stream.retry()
	}
}

// updateTargets appends to replays the history for the route's new targets.
func (p *Publisher) updateTargets(r *route, generation uint64, replays []replay) []replay {
	previous := r.targets
	r.generation, r.targets = generation, nil // a new slice, as a sender may be ranging over the old
	for _, a := range p.cache.FindSubscriptions(r.topic, p.accept) {
		isLossless := a.QoS.IsLossless() && p.qos.IsLossless()
		t := target{endpoint: a.Endpoint, advert: a, stream: p.outbox.getSubscriberStream(a, isLossless), isLossless: isLossless}
		isSame := func(other target) bool { return other.stream == t.stream && other.endpoint == t.endpoint }
		if slices.ContainsFunc(r.targets, isSame) {
			continue
		}
		if i := slices.IndexFunc(previous, isSame); i >= 0 {
			t.numbers = previous[i].numbers
		} else if a.QoS.IsDurable() && p.qos.IsDurable() {
			t.numbers = new(collection.Queue[uint64])
			for i := range r.history.Len() {
				if m := p.newReplay(r, i, t); !m.isExpired() {
					replays = append(replays, m)
				}
			}
		}
		r.targets = append(r.targets, t)
	}
	return replays
}
