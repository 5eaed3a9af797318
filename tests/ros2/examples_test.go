package ros2

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

func TestExamples(t *testing.T) {
	t.Parallel()
	bus := testenv.NewBus(t)
	bus = bus.WithEnv("ROS_LOCALHOST_ONLY=1", "ROS_DOMAIN_ID="+strconv.Itoa(bus.Domain))
	start := func(name string) *testenv.Process {
		return bus.Exec(testenv.BuildGo(t, "../../examples/typed/ros2/"+name))
	}
	lasting := []*testenv.Process{start("listener"), start("talker"), start("server"), start("actionserver")}
	lasting[0].SkipTo(`heard: "Hello from Go: `)
	assert.Equal(t, []string{"2 + 3 = 5"}, start("client").Finish())
	assert.Equal(t, []string{"so far: [0 1 1]", "so far: [0 1 1 2]", "so far: [0 1 1 2 3]", "result: [0 1 1 2 3]"}, start("actionclient").Finish())
	for _, p := range lasting {
		p.Signal(syscall.SIGINT)
		p.Finish()
		assert.Empty(t, p.Stderr())
	}
}

func TestExampleTypesAreUpToDate(t *testing.T) {
	t.Parallel()
	const examples = "../../examples/typed/ros2/"
	fresh := t.TempDir()
	testenv.NewBus(t).Exec(testenv.BuildGo(t, "../../cmd/ddsbus"), "gen", "--flat", "--import-path", "example.com/msgs",
		"-o", filepath.Join(fresh, "msgs"), examples+"interfaces").Finish()
	files, err := filepath.Glob(filepath.Join(fresh, "msgs", "*_*.go"))
	require.NoError(t, err)
	require.Len(t, files, 3)
	for _, file := range files {
		want, err := os.ReadFile(file)
		require.NoError(t, err)
		got, err := os.ReadFile(examples + "msgs/" + filepath.Base(file))
		require.NoError(t, err)
		assert.Equal(t, string(want), string(got), "run go generate in %smsgs", examples)
	}
}
