package testenv

import (
	"os/exec"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// selfWithoutRace returns the path of this test binary, built without the race detector.
func selfWithoutRace(t testing.TB) string {
	t.Helper()
	if !raceEnabled() {
		return executable(t)
	}
	return build(t, "plain.test", []string{"go", "test", "-c"}, []string{"-race=false", "-vet=off", "-buildvcs=false"})
}

// WithoutRace moves a top-level test out of the race detector, which adds allocations of its own.
// Like [Isolate], it may run the test again in a new process, and returns true only where the test
// should go on.
func WithoutRace(t *testing.T) bool {
	t.Helper()
	if !raceEnabled() {
		return true
	}
	out, err := exec.Command(selfWithoutRace(t), "-test.v", "-test.timeout=5m", "-test.run=^"+t.Name()+"$").CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Contains(t, string(out), "--- PASS: "+t.Name())
	return false
}
