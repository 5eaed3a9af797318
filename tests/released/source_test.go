package released

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

// overlayReleasedSource returns a flag that makes go build take the released commit's Go files in
// paths, and every other package from the working tree. It also returns where those files are.
func overlayReleasedSource(t *testing.T, paths ...string) (flag, directory string) {
	t.Helper()
	root, directory, replacements := testenv.Root(t), extractReleasedFiles(t, paths...), map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(directory), ".", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") {
			replacements[filepath.Join(root, path)] = filepath.Join(directory, path)
			current, _ := filepath.Glob(filepath.Join(root, filepath.Dir(path), "*.go")) // the pattern is valid
			for _, file := range current {
				if _, isReplaced := replacements[file]; !isReplaced {
					replacements[file] = "" // removes the file, unless the release has it too
				}
			}
		}
		return err
	}))
	overlay, err := json.Marshal(map[string]any{"Replace": replacements})
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "overlay.json")
	require.NoError(t, os.WriteFile(file, overlay, 0o666))
	return "-overlay=" + file, directory
}

func TestReleasedExamplesRunOnTheCurrentLibrary(t *testing.T) {
	overlay, source := overlayReleasedSource(t, "examples/legacy", "examples/typed")
	programs := t.TempDir()
	for _, group := range []string{"legacy", "typed", "typed/ros2"} {
		mains, err := filepath.Glob(filepath.Join(source, "examples", group, "*", "main.go"))
		require.NoError(t, err)
		arguments := []string{"build", "-buildvcs=false", overlay, "-o", filepath.Join(programs, group) + "/"}
		for _, main := range mains {
			arguments = append(arguments, "."+strings.TrimPrefix(filepath.Dir(main), source))
		}
		runCommand(t, testenv.Root(t), "go", arguments...)
	}
	startExample := func(bus *testenv.Bus, name string) *testenv.Process { return bus.Exec(filepath.Join(programs, name)) }

	for layer, replies := range map[string][]string{
		"legacy": {"2 + 3 = 5", "request 7: 42"},
		"typed":  {"17 / 5 = 3, remainder 2", "1 / 0 was refused"},
	} {
		t.Run(layer, func(t *testing.T) {
			bus := testenv.NewBus(t)
			subscriber, server := startExample(bus, layer+"/subscriber"), startExample(bus, layer+"/server")
			subscriber.Expect("listening")
			server.Expect("serving")
			assert.Equal(t, []string{"sent 5 readings"}, startExample(bus, layer+"/publisher").Finish())
			assert.Equal(t, []string{
				"reading 1: 20.5 °C", "reading 2: 21.0 °C", "reading 3: 21.5 °C", "reading 4: 22.0 °C", "reading 5: 22.5 °C",
			}, subscriber.Finish())
			assert.Equal(t, replies, startExample(bus, layer+"/client").Finish())
			server.Signal(syscall.SIGINT)
			server.Finish()
		})
	}
	t.Run("robot", func(t *testing.T) {
		expected, err := os.ReadFile(filepath.Join(source, "examples/legacy/robot/testdata/output.txt"))
		require.NoError(t, err)
		robot := startExample(testenv.NewBus(t), "legacy/robot")
		robot.Finish()
		assert.Equal(t, string(expected), robot.Stdout())
	})
	t.Run("ros2", func(t *testing.T) {
		bus := testenv.NewBus(t)
		bus = bus.WithEnv("ROS_LOCALHOST_ONLY=1", "ROS_DOMAIN_ID="+strconv.Itoa(bus.Domain))
		var running []*testenv.Process
		for _, name := range []string{"listener", "talker", "server", "actionserver"} {
			running = append(running, startExample(bus, "typed/ros2/"+name))
		}
		running[0].SkipTo(`heard: "Hello from Go: `)
		assert.Equal(t, []string{"2 + 3 = 5"}, startExample(bus, "typed/ros2/client").Finish())
		assert.Contains(t, startExample(bus, "typed/ros2/actionclient").Finish(), "result: [0 1 1 2 3]")
		for _, process := range running {
			process.Signal(syscall.SIGINT)
			process.Finish()
		}
	})
}

func TestReleasedGeneratedCodeRunsOnTheCurrentLibrary(t *testing.T) {
	overlay, _ := overlayReleasedSource(t, "internal/gengo/golden", "tests/idlinterop/constructs")
	program := testenv.BuildGo(t, "./testdata/generated", overlay)
	assert.Equal(t, []string{"ok"}, testenv.NewBus(t).Exec(program).Finish())
}
