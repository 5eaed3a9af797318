package cli

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestMeter(t *testing.T) {
	var m meter
	now := time.Now()
	feed := func(messages int, gap time.Duration, size int) {
		for range messages {
			now = now.Add(gap)
			m.add(now, size)
		}
	}
	feed(3, 400*time.Millisecond, 1<<20)
	seen, silence := m.read(now, 10)
	assert.Zero(t, silence)
	assert.InDelta(t, 2.5, seen.rate(), 1e-9)
	assert.InDelta(t, 2.5*(1<<20), seen.bandwidth(), 1e-3)

	feed(2, 100*time.Millisecond, 10)
	seen, _ = m.read(now, 10)
	assert.InDelta(t, 4, seen.rate(), 1e-9)
	assert.InDelta(t, 0.15, seen.gaps.deviation(), 1e-9)
	assert.Equal(t, [2]float64{10, 1 << 20}, [2]float64{seen.sizes.min, seen.sizes.max})

	feed(10, 10*time.Millisecond, 10)
	seen, _ = m.read(now, 10)
	assert.InDelta(t, 100, seen.rate(), 1e-9, "older periods have left the window")

	seen, silence = m.read(now.Add(time.Second), 10)
	assert.True(t, seen.overdue(silence))
}
