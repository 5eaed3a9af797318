package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	buildDir string   // made and removed by Main
	builds   sync.Map // from a command line to the function that runs it once
)

// BuildGo builds a main package, once for the whole test binary, and returns the program's path.
// The package is an import path, or a path relative to the test's directory.
func BuildGo(t testing.TB, pkg string, flags ...string) string {
	t.Helper()
	return build(t, filepath.Base(pkg), []string{"go", "build"}, slices.Concat([]string{"-buildvcs=false"}, flags, []string{pkg}))
}

// BuildC compiles and links a program, once for the whole test binary, and returns its path.
// The arguments are the compiler's: sources first, then flags such as those from [PkgConfig].
// A source that ends in .cpp selects the C++ compiler.
func BuildC(t testing.TB, source string, args ...string) string {
	t.Helper()
	compiler, ext := "gcc", filepath.Ext(source)
	if ext == ".cpp" {
		compiler = "g++"
	}
	return build(t, strings.TrimSuffix(filepath.Base(source), ext), []string{compiler}, append([]string{source}, args...))
}

func build(t testing.TB, name string, tool, args []string) string {
	t.Helper()
	require.NotEmpty(t, buildDir, "TestMain must call testenv.Main")
	once, _ := builds.LoadOrStore(fmt.Sprintf("%q %q", tool, args), sync.OnceValues(func() (string, error) {
		dir, err := os.MkdirTemp(buildDir, "")
		if err != nil {
			return "", err
		}
		program := filepath.Join(dir, name)
		cmd := exec.Command(tool[0], slices.Concat(tool[1:], []string{"-o", program}, args)...)
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%v: %w\n%s", cmd, err, out)
		}
		return program, nil
	}))
	program, err := once.(func() (string, error))()
	require.NoError(t, err)
	return program
}

// PkgConfig returns the compiler and linker flags for a library, such as "CycloneDDS".
func PkgConfig(t testing.TB, library string) []string {
	t.Helper()
	out, err := exec.Command("pkg-config", "--cflags", "--libs", library).CombinedOutput()
	require.NoError(t, err, "pkg-config: %s", out)
	return strings.Fields(string(out))
}

// BuildFastDDS is BuildC for a C++ program that uses Fast DDS 2. It skips the test if that is not installed.
func BuildFastDDS(t testing.TB, source string) string {
	t.Helper()
	probe := exec.Command(Tool(t, "g++"), "-x", "c++", "-M", "-")
	probe.Stdin = strings.NewReader("#include <fastrtps/config.h>\n")
	if probe.Run() != nil {
		t.Skip("Fast DDS 2 is not installed")
	}
	return BuildC(t, source, "-std=c++17", "-pthread", "-lfastrtps", "-lfastcdr")
}
