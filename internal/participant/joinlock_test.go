package participant

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

func TestJoinLockHasOneHolder(t *testing.T) {
	domain := testenv.Domain(t)
	var holderCount atomic.Int32
	var joins sync.WaitGroup
	for range 20 {
		joins.Go(func() {
			defer acquireJoinLock(domain)()
			assert.EqualValues(t, 1, holderCount.Add(1))
			time.Sleep(time.Millisecond)
			holderCount.Add(-1)
		})
	}
	joins.Wait()
}

func TestJoinLockOfAStoppedHolderTimesOut(t *testing.T) {
	t.Parallel()
	domain := testenv.Domain(t)
	defer acquireJoinLock(domain)()
	start := time.Now()
	acquireJoinLock(domain)()
	assert.GreaterOrEqual(t, time.Since(start), joinLockTimeout)
}
