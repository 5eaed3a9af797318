package testenv

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

var cppInstallation struct {
	sync.Once
	err error
}

// InstallCpp runs "make install-cpp", once for the whole test binary, and returns the prefix.
func InstallCpp(t testing.TB) string {
	t.Helper()
	require.NotEmpty(t, buildDir, "TestMain must call testenv.Main")
	prefix, root := filepath.Join(buildDir, "cpp-prefix"), Root(t)
	cppInstallation.Do(func() {
		// -o keeps make from installing system packages.
		cmd := exec.Command("make", "-C", root, "-o", "deps-cpp", "install-cpp", "PREFIX="+prefix, "DESTDIR=")
		if out, err := cmd.CombinedOutput(); err != nil {
			cppInstallation.err = fmt.Errorf("%v: %w\n%s", cmd, err, out)
		}
	})
	require.NoError(t, cppInstallation.err)
	return prefix
}

// BuildWithDatacenter is [BuildC] for a C++ program on the installed legacy API. Warnings are errors.
func BuildWithDatacenter(t testing.TB, source string, args ...string) string {
	t.Helper()
	library := PkgConfig(t, filepath.Join(InstallCpp(t), "lib/pkgconfig/datacenter.pc"))
	return BuildC(t, source, slices.Concat([]string{"-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Werror"}, args, library)...)
}
