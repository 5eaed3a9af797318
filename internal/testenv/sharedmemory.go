package testenv

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// ReadSharedSize returns how many bytes of ddsbus's segments of shared memory a process has touched, and
// still maps: those that it sends from, and those that it receives from.
func ReadSharedSize(t testing.TB, processID int) (sentSize, receivedSize int) {
	t.Helper()
	mappings, err := os.ReadFile(fmt.Sprintf("/proc/%d/smaps", processID))
	require.NoError(t, err)
	var size *int
	for line := range strings.Lines(string(mappings)) {
		var residentKiB int
		switch isSegment := strings.Contains(line, "/memfd:ddsbus-segment"); {
		case isSegment && strings.Contains(line, " rw-s "):
			size = &sentSize
		case isSegment:
			size = &receivedSize
		case size != nil && strings.HasPrefix(line, "Rss:"):
			_, err := fmt.Sscanf(line, "Rss: %d kB", &residentKiB)
			require.NoError(t, err)
			*size, size = *size+residentKiB<<10, nil
		}
	}
	return sentSize, receivedSize
}
