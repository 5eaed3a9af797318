package mcap

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestScheduleCatchesUpOnlyWithinMaxLag(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		origin := time.Now()
		s := &schedule{rate: 1, origin: origin, logger: slog.New(slog.NewTextHandler(&log, nil))}
		time.Sleep(maxLag)
		require.NoError(t, s.waitUntil(t.Context(), 0))
		assert.Equal(t, origin, s.origin)

		for range 2 {
			time.Sleep(time.Minute)
			require.NoError(t, s.waitUntil(t.Context(), time.Second))
			assert.Equal(t, -time.Second, time.Until(s.origin))
		}
		assert.Equal(t, 1, strings.Count(log.String(), "fell behind"))
	})
}

func TestScheduleDoesNotOverflow(t *testing.T) {
	s := &schedule{rate: minRate, start: time.Unix(0, 0), origin: time.Now()}
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	assert.ErrorIs(t, s.waitUntil(ctx, s.getDelay(time.Unix(1<<34, 0))), context.DeadlineExceeded)
}

func TestPrefetchReadsAheadWithinItsBounds(t *testing.T) {
	for size, expectedCount := range map[int]int64{1: maxPrefetchCount, maxPrefetchSize / 4: 4} {
		synctest.Test(t, func(t *testing.T) {
			var readCount atomic.Int64
			data := make([]byte, size)
			endless := func(yield func(Message, error) bool) {
				for data[0] = 0; yield(Message{Data: data}, nil); data[0]++ {
					readCount.Add(1)
				}
			}
			var consumedCount int64
			for m, err := range prefetch(t.Context(), endless) {
				require.NoError(t, err)
				synctest.Wait()
				require.Equal(t, byte(consumedCount), m.Data[0], "each message has its own memory")
				if aheadCount := readCount.Load() - consumedCount; aheadCount < expectedCount/2 || aheadCount > expectedCount+1 {
					require.Fail(t, "out of bounds", "%d messages of %d bytes are queued", aheadCount, size)
				}
				if consumedCount++; consumedCount > expectedCount {
					break
				}
			}
		})
	}
}
