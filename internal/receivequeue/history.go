package receivequeue

import (
	"bytes"
	"math"
	"slices"

	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A pendingHistory holds the first samples of a durable keep-all writer, until its history has arrived.
//
// Cyclone offers a late reader all that the writer still has, which includes what another reader has yet
// to acknowledge, and it discards those older samples in mid-transfer when that acknowledgement comes.
// So the writer says where the history ends, and only the last Depth up to there are queued. No sample is
// credited meanwhile.
type pendingHistory struct {
	depth    int
	endStamp int64 // of the last sample that is history, or unknownStamp
	samples  []Sample
	size     int // of the samples
}

const (
	unknownStamp = math.MaxInt64
	// maxPendingSize is the size from which a history is queued as it comes, where the backlog bounds it.
	maxPendingSize = qos.DefaultBacklog
)

func (h *pendingHistory) isComplete() bool {
	if len(h.samples) == 0 {
		return h.endStamp == 0
	}
	return h.samples[len(h.samples)-1].Stamp >= h.endStamp
}

func (r *Reader) addToHistory(w *writer, s *Sample) {
	h := w.history
	h.samples = append(h.samples, Sample{Data: bytes.Clone(s.Data), Size: s.Size, Stamp: s.Stamp, Change: s.Change, expiresAt: s.expiresAt})
	h.size += len(s.Data)
	w.uncreditedCost += int64(s.Size) + wire.SampleOverhead
	switch {
	case h.isComplete() || h.size > maxPendingSize:
		r.releaseHistory(w)
	case len(h.samples) == 1 || w.uncreditedCost >= r.table.window/4:
		// This credit has stamp 0. It shows progress, and the writer answers it with the end of the history.
		w.sendCredit()
	}
}

// abandonHistory is called when w's match ends.
func (r *Reader) abandonHistory(w *writer) {
	// A writer that returns offers its history again, and there would be a gap after this part of it.
	if w.history.endStamp == unknownStamp || !w.peer.MayReturn() {
		r.releaseHistory(w)
		r.consumer.dispatcher.dispatch(false)
	}
	w.history = nil
}

func (r *Reader) endHistory(w *writer, stamp int64) {
	if h := w.history; h != nil {
		if h.endStamp = min(h.endStamp, stamp); h.isComplete() {
			r.releaseHistory(w)
			r.consumer.dispatcher.dispatch(false)
		}
	}
}

// releaseHistory queues w's pending samples. If the end of the history is unknown, it omits none.
func (r *Reader) releaseHistory(w *writer) {
	h := w.history
	w.history, r.consumer.dispatcher.arrivedAt = nil, monotime.Now()
	var kept []Sample
	countByKey := map[[16]byte]int{}
	for _, s := range slices.Backward(h.samples) {
		isKeyMissing := r.config.GetKey != nil && s.Size > r.maxSize || s.Change != 0
		if h.endStamp != unknownStamp && s.Stamp <= h.endStamp && !isKeyMissing {
			key, _ := r.hashKey(s.Data)
			if countByKey[key]++; countByKey[key] > h.depth {
				continue
			}
		}
		kept = append(kept, s)
	}
	for _, s := range slices.Backward(kept) {
		r.enqueue(w, &s)
	}
}
