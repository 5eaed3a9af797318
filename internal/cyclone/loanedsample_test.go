package cyclone

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A callback that publishes may be inside the very write that Close is waiting for.
func TestLoanSampleDoesNotWaitForClose(t *testing.T) {
	var w Writer
	w.mu.Lock()
	defer w.mu.Unlock()
	require.Eventually(t, func() bool {
		_, ok := w.LoanSample(1)
		return !ok
	}, 10*time.Second, time.Millisecond)
}
