package discovery

import (
	"encoding/binary"
	"encoding/json"
	"sync"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// An Advertiser keeps a participant's adverts in the numbered slots of a durable topic. Slot 0 is
// written again after every change, so a reader that has it has all the others.
type Advertiser struct {
	writer peer.Writer

	mu        sync.Mutex // comes before a Cache's locks
	slotCount uint32
	freeSlots []uint32
}

// NewAdvertiser returns an advertiser on a writer of wire.AdvertTopic.
func NewAdvertiser(writer peer.Writer) *Advertiser {
	w := &Advertiser{writer: writer}
	w.write(0, nil)
	return w
}

// Advertise publishes a until withdraw is called. Both reach the local Cache before they return.
func (w *Advertiser) Advertise(a *Advert) (withdraw func()) {
	text, _ := json.Marshal(a) // nothing in an Advert can fail to encode
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.freeSlots) == 0 {
		w.slotCount++
		w.freeSlots = append(w.freeSlots, w.slotCount)
	}
	slot := w.freeSlots[len(w.freeSlots)-1]
	w.freeSlots = w.freeSlots[:len(w.freeSlots)-1]
	w.write(slot, text)
	return sync.OnceFunc(func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.freeSlots = append(w.freeSlots, slot)
		w.write(slot, nil)
	})
}

func (w *Advertiser) write(slot uint32, text []byte) {
	var data []byte
	appendSample := func(slot uint32, text []byte) cyclone.Sample {
		start := len(data)
		data = binary.LittleEndian.AppendUint32(append(data, wire.CDRHeader[:]...), slot)
		data = append(binary.LittleEndian.AppendUint32(data, uint32(len(text))), text...)
		s := cyclone.Sample{Offset: uint32(start), Size: uint32(len(data) - start)}
		binary.BigEndian.PutUint32(s.Key[:], slot)
		return s
	}
	samples := []cyclone.Sample{appendSample(slot, text), appendSample(0, nil)}
	// A keep-last writer always has room, but not for a thread that is inside another domain.
	if writtenCount, _ := w.writer.Write(data, samples); writtenCount == 0 && cyclone.Delivering() {
		var other sync.WaitGroup
		other.Go(func() { _, _ = w.writer.Write(data, samples) })
		other.Wait()
	}
}

// parseAdvertSample returns a nil advert for a slot that is free.
func parseAdvertSample(from *peer.Peer, sample []byte) (slot uint32, _ *Advert, _ error) {
	const headerSize, maxSize = 12, 4 << 20 // it holds a name in base64 and two schemas
	if len(sample) < headerSize || len(sample) > maxSize || uint64(binary.LittleEndian.Uint32(sample[8:])) > uint64(len(sample)-headerSize) {
		return 0, nil, wire.ErrTruncated
	}
	slot, text := binary.LittleEndian.Uint32(sample[4:]), sample[headerSize:][:binary.LittleEndian.Uint32(sample[8:])]
	if slot == 0 || len(text) == 0 {
		return slot, nil, nil
	}
	a := &Advert{Peer: from}
	return slot, a, json.Unmarshal(text, a)
}
