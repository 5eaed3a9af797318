package bus

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ddsbus/ddsbus/internal/testenv/property"
)

func TestEachCallIsCoveredByOneRecordThatIsNeverLate(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var (
			planner timeoutPlanner
			seq     uint64
			record  timeoutRecord
		)
		for range rapid.IntRange(1, 10).Draw(t, "runCount") {
			timeout := time.Duration(rapid.Int64Range(0, int64(time.Second)).Draw(t, "timeout"))
			step := time.Duration(rapid.Int64Range(-20_000, 20_000).Draw(t, "step"))
			if rapid.Bool().Draw(t, "endRange") {
				planner.endRange()
			}
			for range rapid.IntRange(1, 400).Draw(t, "callCount") {
				timeout += step
				previous := seq
				if seq = planner.planCall(seq, timeout); planner.record.first == seq {
					require.Greater(t, seq, record.last, "records do not overlap")
					record = planner.record
				}
				require.Greater(t, seq, previous)
				require.LessOrEqual(t, seq, record.last)
				require.InDelta(t, timeout-timeoutTolerance/2, record.timeout, float64(timeoutTolerance/2))
			}
		}
	})
}

func TestEqualTimeoutsShareRecordsAndSkipNoNumber(t *testing.T) {
	var planner timeoutPlanner
	recordCount := 0
	for seq := range uint64(10_000) {
		require.Equal(t, seq+1, planner.planCall(seq, time.Second-time.Duration(seq%7)*time.Microsecond))
		if planner.record.first == seq+1 {
			recordCount++
		}
	}
	require.Less(t, recordCount, 100)
}
