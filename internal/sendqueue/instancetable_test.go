package sendqueue

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestInstanceIsReusedOnlyOnceItsSamplesAreObsolete(t *testing.T) {
	var table instanceTable
	assign := func(key uint32, stamp, obsoleteStamp int64) uint32 {
		return table.assignInstance(instanceKey{page: key}, 1, stamp, obsoleteStamp)
	}
	var pages []uint32
	for key := range uint32(retainedInstances) {
		pages = append(pages, assign(key, int64(key)+1, int64(key)))
	}
	const stamp = 2 * retainedInstances
	require.Equal(t, pages[0], assign(0, stamp, 0), "a known key keeps its instance")
	require.NotContains(t, pages, assign(stamp, stamp+1, 1), "the oldest instance, with stamp 2, is still needed")
	require.Equal(t, pages[1], assign(stamp+1, stamp+2, 2))
	require.Equal(t, pages[2], assign(1, stamp+3, 3), "the evicted key takes the next instance")
	require.Len(t, table.byKey, retainedInstances+1)
}

func TestLargeSamplesReuseInstancesSooner(t *testing.T) {
	var table instanceTable
	for key := range uint32(100) {
		table.assignInstance(instanceKey{page: key}, retainedBytes/8, int64(key)+1, int64(key))
	}
	require.Len(t, table.byKey, 9)
}
