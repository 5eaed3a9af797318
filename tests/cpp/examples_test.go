// Package cpp_test tests the legacy API in C++ as its users have it: from an installed prefix.
package cpp_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, nil) }

func runCommand(t *testing.T, program string, args ...string) {
	t.Helper()
	out, err := exec.Command(program, args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

// TestExamples builds a copy of examples/cpp on a prefix that has been moved, and runs each program
// against its counterpart in Go.
func TestExamples(t *testing.T) {
	t.Parallel()
	source, prefix, build := t.TempDir(), filepath.Join(t.TempDir(), "moved prefix"), t.TempDir()
	require.NoError(t, os.CopyFS(source, os.DirFS(testenv.Root(t, "examples/cpp"))))
	runCommand(t, "cp", "-a", testenv.InstallCpp(t), prefix)
	runCommand(t, "cmake", "-S", source, "-B", build, "-DCMAKE_PREFIX_PATH="+prefix, "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror")
	runCommand(t, "cmake", "--build", build)

	inCpp := func(name string) string { return filepath.Join(build, name) }
	inGo := func(name string) string { return testenv.BuildGo(t, "../../examples/legacy/"+name) }
	for name, languages := range map[string]struct{ sender, receiver func(string) string }{
		"from C++": {inCpp, inGo}, "to C++": {inGo, inCpp},
	} {
		t.Run(name, func(t *testing.T) {
			bus := testenv.NewBus(t)
			subscriber := bus.Exec(languages.receiver("subscriber"))
			subscriber.Expect("listening")
			publisher := bus.Exec(languages.sender("publisher"))
			assert.Equal(t, []string{"sent 5 readings"}, publisher.Finish())
			assert.Equal(t, []string{
				"reading 1: 20.5 °C", "reading 2: 21.0 °C", "reading 3: 21.5 °C", "reading 4: 22.0 °C", "reading 5: 22.5 °C",
			}, subscriber.Finish())

			server := bus.Exec(languages.receiver("server"))
			server.Expect("serving")
			client := bus.Exec(languages.sender("client"))
			assert.Equal(t, []string{"2 + 3 = 5", "request 7: 42"}, client.Finish())
			server.Signal(syscall.SIGINT)
			server.Finish()
			assert.Empty(t, publisher.Stderr()+subscriber.Stderr()+server.Stderr()+client.Stderr())
		})
	}
}

func TestProgramInTheManual(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(testenv.Root(t, "docs/cpp.md"))
	require.NoError(t, err)
	program := regexp.MustCompile("(?s)```cpp\r?\n(.*?)```").FindSubmatch(page)
	require.NotNil(t, program, "docs/cpp.md has no program")
	source := filepath.Join(t.TempDir(), "manual.cpp")
	require.NoError(t, os.WriteFile(source, program[1], 0o600))
	assert.Equal(t, []string{"room/greeting: hello"}, testenv.NewBus(t).Exec(testenv.BuildWithDatacenter(t, source)).Finish())
}
