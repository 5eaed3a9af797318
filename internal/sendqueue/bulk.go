package sendqueue

import (
	"context"
	"encoding/binary"

	"github.com/ddsbus/ddsbus/internal/wire"
)

// PublishBatch sends payloads in order, even if there is no room for them. With an error it returns those
// that it has not sent.
func (p *Publisher) PublishBatch(topic string, payloads [][]byte) (unsent [][]byte, _ error) {
	p.outbox.monitor.Lock()
	defer p.outbox.monitor.Unlock()
	for len(payloads) > 0 {
		r, err := p.waitForRoute(context.Background(), topic, false)
		if err != nil {
			return payloads, err
		}
		p.send(r, payloads[0], nil)
		payloads = payloads[1+p.extendBatches(r, payloads[1:]):]
	}
	return nil, nil
}

// extendBatches is send for as many payloads as would only be appended to the newest batch of each
// target, and returns their count. The first message of each batch has scheduled its write.
func (p *Publisher) extendBatches(r *route, payloads [][]byte) (count int) {
	const plainFrameOverhead = 1 + binary.MaxVarintLen16
	if p.qos.IsDurable() || p.outbox.monitor.quota.messageCount > 0 {
		return 0
	}
	room := wire.MaxPacketSize
	for i := range r.targets {
		room = min(room, r.targets[i].getAppendableSize(p.sender, r.topic))
	}
	for _, payload := range payloads {
		if room -= plainFrameOverhead + len(payload); room < 0 {
			break
		}
		count, p.sentCount, p.sentBytes = count+1, p.sentCount+1, p.sentBytes+uint64(len(payload))
	}
	for i := 0; count > 0 && i < len(r.targets); i++ {
		s := r.targets[i].stream
		b := s.getNewestBatch()
		frames := wire.AppendPlainFrames(b.bytes, payloads[:count])
		s.countBytes(b, len(frames)-len(b.bytes))
		s.total, s.queuedCount = s.total+uint64(count), s.queuedCount+count
		b.bytes, b.total, b.messageCount = frames, s.total, b.messageCount+count
	}
	return count
}

// getAppendableSize returns the free bytes of the target's newest batch, or 0 unless that is open and
// ends with a frame for the same endpoint and topic. It is too few for a message that would be urgent.
func (t *target) getAppendableSize(sender *Sender, topic string) int {
	s := t.stream
	b := s.getNewestBatch()
	if b == nil || s.isClosed || s.isBlocked || b.isSealed || b.isLossless != t.isLossless || b.sender != sender || !b.frames.Continues(t.endpoint, topic) {
		return 0
	}
	return min(s.batchSize-len(b.bytes), s.batchSize/4)
}
