package action_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkGoal times a goal from its sending to its result, within one process.
func BenchmarkGoal(b *testing.B) {
	for _, reports := range []int32{0, 1000} {
		b.Run(fmt.Sprint(reports, "feedback"), func(b *testing.B) {
			newServer(b, count)
			c := newClient(b)
			for b.Loop() {
				var heard int32
				_, err := c.Do(b.Context(), goal{Order: reports}, func(progress) { heard++ })
				require.NoError(b, err)
				require.Equal(b, reports, heard)
			}
		})
	}
}
