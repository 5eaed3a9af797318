package limits

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

// roles is filled by each test file.
var roles = testenv.Roles{}

func TestMain(m *testing.M) { testenv.Main(m, roles) }

// requireValue panics on an error, which ends a child process and fails its test.
func requireValue[T any](value T, err error) T {
	requireSuccess(err)
	return value
}

func requireSuccess(err error) {
	if err != nil {
		panic(err)
	}
}

// readStatusField returns a number from /proc/PID/status. Sizes are in KiB.
func readStatusField(pid int, field string) (value int) {
	_, rest, _ := strings.Cut(string(requireValue(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))), field+":")
	requireValue(fmt.Sscan(rest, &value))
	return value
}

// readResidentMiB returns the resident size of this process after a garbage collection.
func readResidentMiB() int {
	runtime.GC() // the first of two collections empties sync.Pool
	debug.FreeOSMemory()
	return readStatusField(os.Getpid(), "VmRSS") >> 10
}
