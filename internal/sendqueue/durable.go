package sendqueue

import (
	"cmp"
	"slices"
	"time"

	"github.com/ddsbus/ddsbus/internal/monotime"
)

// This file keeps a durable legacy publisher's last messages, for subscribers that are new or were partitioned.

type durableMessage struct {
	payload     []byte
	serial      uint64
	publishedAt monotime.Time
}

// isOlderThan is false for a lifespan of 0, which is no limit.
func (m *durableMessage) isOlderThan(lifespan time.Duration) bool {
	return lifespan != 0 && monotime.Now()-m.publishedAt >= lifespan
}

func (p *Publisher) addToHistory(r *route, payload []byte) {
	var reused []byte
	if r.history.Len() == p.qos.Depth {
		if oldest := r.history.At(0).payload; cap(oldest) <= 2*len(payload) {
			reused = oldest[:0]
		}
		r.history.Pop()
	}
	p.serial++
	*r.history.Push() = durableMessage{append(reused, payload...), p.serial, monotime.Now()}
}

// A replay is a durable message that a subscriber lacks.
type replay struct {
	durableMessage
	sender *Sender
	topic  string
	to     target
	number *uint64 // among the target's numbers, if it has been sent before
}

func (p *Publisher) newReplay(r *route, index int, to target) replay {
	return replay{durableMessage: *r.history.At(index), sender: p.sender, topic: r.topic, to: to}
}

func (m *replay) isExpired() bool {
	return m.isOlderThan(m.sender.Lifespan) || m.isOlderThan(m.to.advert.QoS.Lifespan)
}

func (m *replay) newMessage() *Message {
	return &Message{Body: m.payload, Sender: m.sender, Endpoint: m.to.endpoint, topic: m.topic, isLossless: m.to.isLossless}
}

// findMissedHistory returns, in order, the durable messages that s counted after the first receivedTotal,
// and no longer has in its queue.
func (s *packetStream) findMissedHistory(receivedTotal uint64) (replays []replay) {
	for _, p := range s.outbox.durablePublishers {
		for _, r := range p.routes {
			for _, t := range r.targets {
				for i := 0; t.stream == s && t.numbers != nil && i < t.numbers.Len(); i++ {
					m := p.newReplay(r, r.history.Len()-t.numbers.Len()+i, t)
					if m.number = t.numbers.At(i); !m.isExpired() && *m.number > receivedTotal && *m.number <= s.resumeTotal {
						replays = append(replays, m)
					}
				}
			}
		}
	}
	slices.SortFunc(replays, func(a, b replay) int { return cmp.Compare(*a.number, *b.number) })
	return replays
}
