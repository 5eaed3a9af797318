package cli

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPace(t *testing.T) {
	for name, c := range map[string]struct {
		stall, want time.Duration
	}{
		"a short stall is made up for": {500 * time.Millisecond, 9990 * time.Millisecond},
		"a long stall brings no burst": {time.Minute, time.Minute + 9983*time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			var last time.Duration
			start, stall := time.Now(), c.stall
			sent, err := pace(t.Context(), 100, 1000, func() error {
				last = time.Since(start)
				time.Sleep(3*time.Millisecond + stall)
				stall = 0
				return nil
			})
			require.NoError(t, err)
			assert.Equal(t, 1000, sent)
			assert.InDelta(t, c.want, last, float64(time.Microsecond), name)
		})
	}
}
