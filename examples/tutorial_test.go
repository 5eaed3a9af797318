package examples_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

// TestTutorial builds the two programs of docs/tutorial.md, and expects the output that the page shows.
func TestTutorial(t *testing.T) {
	page, err := os.ReadFile(testenv.Root(t, "docs", "tutorial.md"))
	require.NoError(t, err)
	findBlocks := func(language string) [][]byte {
		var blocks [][]byte
		for _, match := range regexp.MustCompile("(?s)```"+language+"\r?\n(.*?)```").FindAllSubmatch(page, -1) {
			blocks = append(blocks, match[1])
		}
		return blocks
	}
	buildProgram := func(name string, source []byte) string {
		path := filepath.Join(t.TempDir(), name+".go")
		require.NoError(t, os.WriteFile(path, source, 0o600))
		return testenv.BuildGo(t, path)
	}
	sources, outputs := findBlocks("go"), findBlocks("text")
	require.Len(t, sources, 2)
	require.Len(t, outputs, 1)

	bus := testenv.NewBus(t)
	display := bus.Exec(buildProgram("display", sources[0]))
	thermometer := bus.Exec(buildProgram("thermometer", sources[1]))
	assert.Empty(t, thermometer.Finish())
	for line := range strings.Lines(string(outputs[0])) {
		display.Expect(strings.TrimSpace(line))
	}
	display.Signal(syscall.SIGINT)
	assert.Empty(t, display.Finish())
	assert.Empty(t, display.Stderr()+thermometer.Stderr())
}
