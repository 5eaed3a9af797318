package deploy

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// runScript runs shell commands in a new directory, and returns that.
func runScript(t *testing.T, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = t.TempDir()
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return cmd.Dir
}

// buildProgramScript makes a program that needs outer/libouter.so, which needs inner/libinner.so.
const buildProgramScript = `mkdir inner outer
echo 'int inner(void) { return 7; }' | gcc -xc - -shared -fPIC -o inner/libinner.so
echo 'int inner(void); int outer(void) { return inner(); }' |
	gcc -xc - -shared -fPIC -o outer/libouter.so -Linner -linner -Wl,-rpath,'$ORIGIN/../inner'
echo 'int outer(void); int main(void) { return outer() != 7; }' | gcc -xc - -o program -Louter -louter -Wl,-rpath,"$PWD/outer"
`

func TestBundleReplacesRunPaths(t *testing.T) {
	source, bundle := runScript(t, buildProgramScript), t.TempDir()
	summary, err := WriteBundle(bundle, []string{filepath.Join(source, "program")})
	require.NoError(t, err)
	assert.Equal(t, []string{"libinner.so", "libouter.so"}, summary.Libraries)
	require.NoError(t, os.RemoveAll(source))
	program := filepath.Join(bundle, "bin/program")
	assert.NoError(t, exec.Command(program).Run())

	again, err := WriteBundle(bundle, []string{program})
	require.NoError(t, err)
	assert.Equal(t, summary, again)
	assert.NoError(t, exec.Command(program).Run())
}

func TestBundleSearchesInTheLoadersOrder(t *testing.T) {
	source := runScript(t, `mkdir linked environment
echo 'int get(void) { return 1; }' | gcc -xc - -shared -fPIC -o linked/libget.so
echo 'int get(void) { return 2; }' | gcc -xc - -shared -fPIC -o environment/libget.so
echo 'int get(void); int main(void) { return get(); }' >main.c
gcc main.c -o rpath -Llinked -lget -Wl,-rpath,"$PWD/linked",--disable-new-dtags
gcc main.c -o runpath -Llinked -lget -Wl,-rpath,"$PWD/linked",--enable-new-dtags`)
	t.Setenv("LD_LIBRARY_PATH", filepath.Join(source, "environment"))
	for program, expected := range map[string]string{"rpath": "exit status 1", "runpath": "exit status 2"} {
		bundle := t.TempDir()
		_, err := WriteBundle(bundle, []string{filepath.Join(source, program)})
		require.NoError(t, err)
		assert.EqualError(t, exec.Command(filepath.Join(source, program)).Run(), expected, program)
		assert.EqualError(t, exec.Command(filepath.Join(bundle, "bin", program)).Run(), expected, program)
	}
}

func TestBundleRefusesBadPrograms(t *testing.T) {
	t.Chdir(runScript(t, buildProgramScript+"rm inner/libinner.so; echo 'echo this is a script' >script; touch empty"))
	for expected, programs := range map[string][]string{
		"libouter.so needs libinner.so": {"program"},
		"script is not a Linux program": {"script"},
		"empty is not a Linux program":  {"empty"},
		"absent: no such file":          {"absent"},
		"two programs are named true":   {"/bin/true", "/bin/../bin/true"},
	} {
		_, err := WriteBundle("bundle", programs)
		assert.ErrorContains(t, err, expected)
		assert.NoDirExists(t, "bundle")
	}
}

func TestNativeBuildNeedsNoSysroot(t *testing.T) {
	t.Setenv("PATH", "")
	architecture, err := ParseArchitecture(runtime.GOARCH)
	require.NoError(t, err)
	environment, err := PrepareCrossBuild(architecture, nil, io.Discard)
	require.NoError(t, err)
	assert.Equal(t, []string{"GOOS=linux", "GOARCH=" + runtime.GOARCH, "CGO_ENABLED=1"}, environment)
}

func TestCrossBuildNamesWhatIsMissing(t *testing.T) {
	_, err := ParseArchitecture("aarch64")
	assert.ErrorContains(t, err, "use amd64 or arm64")

	foreign := Architecture{name: "other", triplet: "other-linux-gnu"}
	prepare := func(packages ...string) error {
		_, err := PrepareCrossBuild(foreign, packages, io.Discard)
		return err
	}
	t.Setenv("PATH", runScript(t, "touch other-linux-gnu-gcc"))
	assert.ErrorContains(t, prepare(), "apt install crossbuild-essential-other")

	require.NoError(t, os.Chmod(filepath.Join(os.Getenv("PATH"), "other-linux-gnu-gcc"), 0o700))
	t.Setenv("XDG_CACHE_HOME", filepath.Join(t.TempDir(), "with space"))
	assert.ErrorContains(t, prepare(), "set XDG_CACHE_HOME")
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	assert.ErrorContains(t, prepare("--option"), "not the name of a Debian package")
	assert.ErrorContains(t, prepare(), "needs Debian or Ubuntu")
}

func TestUbuntuGetsItsOwnSources(t *testing.T) {
	arm64, err := ParseArchitecture("arm64")
	require.NoError(t, err)
	assert.Contains(t, formatUbuntuSources("ID=ubuntu\nUBUNTU_CODENAME=noble\n", arm64), "/ubuntu-ports noble main universe\n")
	assert.Empty(t, formatUbuntuSources("ID=debian\nVERSION_CODENAME=bookworm\n", arm64))
}

func TestAbsoluteLinksStayInTheSysroot(t *testing.T) {
	sysroot := runScript(t, "mkdir -p lib usr/lib; printf sysroot >lib/libx.so.1; ln -s /lib/libx.so.1 usr/lib/libx.so")
	require.NoError(t, makeLinksRelative(sysroot))
	contents, err := os.ReadFile(filepath.Join(sysroot, "usr/lib/libx.so"))
	require.NoError(t, err)
	assert.Equal(t, "sysroot", string(contents))
}
