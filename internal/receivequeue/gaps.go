package receivequeue

import (
	"math"

	"github.com/ddsbus/ddsbus/internal/problem"
)

// countGap reports the samples that w wrote between its last one and s. That is only for a writer without
// flow control, since one with it reports its losses: a best-effort writer, or one of another library.
func (r *Reader) countGap(w *writer, s *Sample) {
	previous := w.sequenceNumber
	w.sequenceNumber = s.sequenceNumber
	switch {
	case previous == 0 || s.sequenceNumber <= previous+1 || w.peer != nil || w.verdict != Accepted:
	case w.entity.QoS.Reliable != r.config.QoS.Reliable: // a monitor has a reliable reader for it too
	case r.config.QoS.Durable && s.Stamp < r.consumer.createdAt.UnixNano(): // a keyed history has gaps
	default:
		r.consumer.config.Owner.ReportDrop(problem.Gap, int(min(s.sequenceNumber-previous-1, math.MaxInt32)), "", "")
	}
}
