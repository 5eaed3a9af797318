package cli

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/wrapper"
)

// A spread sums up some measurements.
type spread struct {
	n                      int
	sum, squares, min, max float64
}

func (s *spread) merge(o spread) {
	if s.n == 0 {
		*s = o
	} else if o.n > 0 {
		*s = spread{s.n + o.n, s.sum + o.sum, s.squares + o.squares, min(s.min, o.min), max(s.max, o.max)}
	}
}

func (s *spread) add(x float64) { s.merge(spread{1, x, x * x, x, x}) }
func (s *spread) mean() float64 { return s.sum / float64(max(s.n, 1)) }

func (s *spread) deviation() float64 {
	return math.Sqrt(max(s.squares/float64(max(s.n, 1))-s.mean()*s.mean(), 0))
}

// traffic is the sizes of some messages in bytes, and the gaps before them in seconds.
type traffic struct{ sizes, gaps spread }

// rate is in messages a second. Going by the gaps makes it exact however few there are.
func (t *traffic) rate() float64 {
	if t.gaps.sum == 0 {
		return 0
	}
	return float64(t.gaps.n) / t.gaps.sum
}

func (t *traffic) bandwidth() float64 { return t.rate() * t.sizes.mean() }

// A meter measures a topic's traffic in periods, which end when it is read.
type meter struct {
	mu      sync.Mutex
	last    time.Time
	current traffic
	periods []traffic // the newest first
}

// countMessage is a payloadHandler. It decodes nothing, so it needs no schema.
func (m *meter) countMessage(data []byte, _ wrapper.MessageInfo) { m.add(time.Now(), len(data)) }

func (m *meter) add(at time.Time, size int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.last.IsZero() {
		m.current.gaps.add(at.Sub(m.last).Seconds())
	}
	m.current.sizes.add(float64(size))
	m.last = at
}

// read ends a period. It returns the traffic of the fewest recent periods that have window
// messages, and how long there has been none, or 0 if this period had some.
func (m *meter) read(now time.Time, window int) (t traffic, silence time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.current.sizes.n > 0 {
		m.periods, m.current = slices.Insert(m.periods, 0, m.current), traffic{}
	} else {
		silence = now.Sub(m.last)
	}
	for i, period := range m.periods {
		t.sizes.merge(period.sizes)
		if t.gaps.merge(period.gaps); t.sizes.n >= window {
			m.periods = m.periods[:i+1]
			break
		}
	}
	return t, silence
}

// overdue reports whether a silence is too long to be one of the traffic's gaps.
func (t *traffic) overdue(silence time.Duration) bool { return silence.Seconds() > 2*t.gaps.mean() }
