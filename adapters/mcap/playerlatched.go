package mcap

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/ddsbus/ddsbus/wrapper"
)

// readLatched returns, in their recorded order, the messages that the transient-local publishers held at
// the start: the last Depth of each instance, unless their lifespan had ended.
func (p *Player) readLatched(ctx context.Context) []Message {
	type instance struct {
		channel *Channel
		keyHash [16]byte
	}
	type entry struct {
		Message
		index int
	}
	before := Selection{End: p.selection.Start}
	for c := range p.publishers {
		if c.QoS.Durability == wrapper.TransientLocal {
			before.Topics = append(before.Topics, c.Topic)
		}
	}
	if p.settings.startOffset == 0 || before.Topics == nil {
		return nil
	}
	histories, index := map[instance][]entry{}, 0
	for m, err := range p.reader.Messages(before) {
		if ctx.Err() != nil {
			return nil
		}
		publisher := p.getPublisher(m, err)
		if publisher == nil {
			continue
		}
		qos, key := &m.Channel.QoS, instance{channel: m.Channel}
		if qos.Durability != wrapper.TransientLocal || qos.Lifespan > 0 && before.End.Sub(m.ReceiveTime) > qos.Lifespan {
			continue
		}
		if publisher.encoding != nil {
			key.keyHash, _ = publisher.encoding.SampleKeyHash(m.Data) // publishing it reports the error
		}
		history := histories[key]
		if len(history) >= qos.Depth {
			history = slices.Delete(history, 0, 1)
		}
		m.Data, index = bytes.Clone(m.Data), index+1
		histories[key] = append(history, entry{m, index})
	}
	entries := slices.Concat(slices.Collect(maps.Values(histories))...)
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.index, b.index) })
	latched := make([]Message, len(entries))
	for i, e := range entries {
		latched[i] = e.Message
	}
	return latched
}
