package sendqueue

import (
	"time"

	"github.com/ddsbus/ddsbus/internal/monotime"
)

// This file decides which goroutine writes a queued message, and when.
//
// A single message is written at once by its sender, as are those of writethrough.go. In a burst a
// goroutine writes, and whatever is sent meanwhile forms the next batch. In a flood even that costs
// too much in waking threads, so the sender writes each batch as it fills, and a timer writes the
// last. The replies to requests that are queued together wait for each other in the same way.

const (
	// Messages that follow a write more closely than burstGap are a burst.
	burstGap = 4 * time.Microsecond
	// A burst is a flood while it packs floodBytes within floodInterval, with no pause of floodGap.
	floodBytes    = 2 << 20
	floodInterval = 16 * time.Millisecond
	floodGap      = 500 * time.Microsecond
	// lingerTime is how long a batch waits for messages that are expected.
	lingerTime = time.Millisecond
)

// A pacer tells single messages, bursts and floods apart, for the streams that share a monitor.
type pacer struct {
	wroteAt       monotime.Time
	burstLength   int
	isFlooding    bool
	packedBytes   int // since intervalStart
	intervalStart monotime.Time
	quota         writeThroughQuota
}

// isBursting is called once for each message that finds a stream idle. It reports whether to leave
// the writing to a goroutine.
func (p *pacer) isBursting() bool {
	switch gap := monotime.Now() - p.wroteAt; {
	case gap < burstGap:
		p.burstLength++
	case gap < floodGap || p.isFlooding && gap < lingerTime:
		p.burstLength = 0
	default:
		p.endBurst()
		p.quota.refill(gap)
	}
	return p.burstLength >= 2 && !p.isFlooding
}

func (p *pacer) endBurst() {
	*p = pacer{wroteAt: p.wroteAt, intervalStart: monotime.Now(), quota: p.quota}
}

// countPacked counts a batch of several messages that could have waited.
func (p *pacer) countPacked(size int) {
	now := monotime.Now()
	if p.packedBytes += size; p.packedBytes >= floodBytes || now-p.intervalStart > floodInterval {
		p.isFlooding, p.packedBytes, p.intervalStart = now-p.intervalStart <= floodInterval, 0, now
	}
}

// linger reports whether all that is queued is a batch that is about to get more, and then sets its timer.
func (s *stream) linger() bool {
	b := *s.batches.At(0)
	expectsMore := b.isFollowed || s.monitor.isFlooding && !b.isUrgent
	if s.isLingering = expectsMore && !b.isSealed && !s.isBlocked && s.queuedBytes < maxQueuedBytes; !s.isLingering {
		return false
	}
	if s.lingerTimer == nil { // ResetTimer would allocate the method value each time
		s.lingerTimer = time.AfterFunc(lingerTime, s.onLingerTimeout)
	} else {
		s.lingerTimer.Reset(lingerTime)
	}
	return true
}

func (s *stream) onLingerTimeout() {
	s.monitor.Lock()
	defer s.monitor.Unlock()
	if s.isLingering {
		s.monitor.endBurst()
		s.stopLingering()
	}
}

// stopLingering has what is queued written without waiting for more.
func (s *stream) stopLingering() {
	if b := s.getNewestBatch(); b != nil {
		b.isUrgent, b.isFollowed, s.isLingering = true, false, false
		s.retry()
	}
}
