package receivequeue

import (
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/bufferpool"
	"github.com/ddsbus/ddsbus/internal/monotime"
)

// Handlers own their messages, so a flood is also a flood of allocations. In a program with a small
// heap the collector would then run every few messages. So while a flood lasts, an allocation that is
// never used stays alive, which spaces the collections out. In an A/B run of make bench that raised the
// rate of flood/4KiB/legacy by a third, and of flood/1MiB/legacy by a sixth. A camera counts as a flood too.

const (
	ballastSize = 32 << 20
	// A flood is floodBytes of messages within floodInterval.
	floodBytes    = 8 << 20
	floodInterval = 250 * time.Millisecond
)

var ballast struct {
	sync.Mutex
	bytes []byte
	timer *time.Timer
}

// A floodGauge measures the rate of one dispatcher's messages.
type floodGauge struct {
	byteCount int
	since     monotime.Time
}

func (g *floodGauge) add(byteCount int, now monotime.Time) {
	if g.byteCount += byteCount; g.byteCount < floodBytes {
		return
	}
	if now-g.since < floodInterval {
		keepBallast()
	}
	*g = floodGauge{since: now}
}

func keepBallast() {
	ballast.Lock()
	defer ballast.Unlock()
	if ballast.bytes == nil {
		ballast.bytes = bufferpool.Allocate(ballastSize)
	}
	monotime.ResetTimer(&ballast.timer, 2*floodInterval, func() {
		ballast.Lock()
		defer ballast.Unlock()
		ballast.bytes = nil
	})
}
