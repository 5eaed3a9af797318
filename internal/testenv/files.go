package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Corpus returns a path below DDSBUS_CORPUS, a directory of other projects' interface files and
// recorded samples. It skips the test if the variable is unset.
func Corpus(t testing.TB, elem ...string) string {
	t.Helper()
	dir := os.Getenv("DDSBUS_CORPUS")
	if dir == "" {
		t.Skip("DDSBUS_CORPUS is not set")
	}
	require.DirExists(t, dir, "DDSBUS_CORPUS")
	return filepath.Join(dir, filepath.Join(elem...))
}

// Root returns a path below the root of the ddsbus module.
func Root(t testing.TB, elem ...string) string {
	t.Helper()
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/ddsbus/ddsbus").Output()
	require.NoError(t, err)
	return filepath.Join(strings.TrimSpace(string(out)), filepath.Join(elem...))
}

// Tool returns the path of an installed program. It skips the test if there is none.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("%s is not installed", name)
	}
	return path
}
