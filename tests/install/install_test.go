// Package install_test follows docs/install.md from outside the checkout. It stays offline: the
// other modules come from the module cache, which "go mod download" fills.
package install_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

const module = "github.com/ddsbus/ddsbus"

func TestMain(m *testing.M) { testenv.Main(m, nil) }

// A shell runs commands in one directory.
type shell struct {
	t   *testing.T
	bus *testenv.Bus
	dir string
}

// run returns the output of a command, which must succeed.
func (s shell) run(program string, args ...string) string {
	s.t.Helper()
	cmd := s.bus.Command(program, args...)
	cmd.Dir = s.dir
	p := testenv.Start(s.t, cmd)
	p.Timeout = 15 * time.Minute // for a build with a cold cache
	p.Finish()
	return strings.TrimSpace(p.Stdout())
}

// newUser returns a shell in an empty directory, with an empty module cache.
func newUser(t *testing.T, env ...string) shell {
	s := shell{t, testenv.NewBus(t), t.TempDir()}
	s.bus = s.bus.WithEnv(
		"GOPROXY=file://"+s.run("go", "env", "GOMODCACHE")+"/cache/download",
		"GOMODCACHE="+t.TempDir(), "GOSUMDB=off", "GOWORK=off",
		"GOFLAGS=-modcacherw -trimpath", // with -trimpath, the build cache serves any module cache
		"GIT_ALLOW_PROTOCOL=file",
	).WithEnv(env...)
	return s
}

// withCheckoutCaches returns a shell that builds with the checkout's module cache and without -trimpath.
// A module that replaces ddsbus with the checkout then reuses the packages that other tests have compiled.
func (s shell) withCheckoutCaches() shell {
	return shell{s.t, testenv.NewBus(s.t).WithEnv("GOPROXY=off", "GOWORK=off"), s.dir}
}

// snapshot returns a new git repository that holds the work tree as it is now. Its dates are fixed, so
// the same tree gets the same module version, which is part of the build cache's keys.
func snapshot(t *testing.T) string {
	repo := t.TempDir()
	git := testenv.Tool(t, "git")
	s := shell{t, testenv.OwnBus(t).WithEnv("GIT_CONFIG_GLOBAL=/dev/null", "GIT_DIR="+repo, "GIT_INDEX_FILE="+repo+"/index"), testenv.Root(t)}
	s.bus = s.bus.WithEnv("GIT_AUTHOR_DATE=2026-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2026-01-01T00:00:00Z")
	s.run(git, "init", "--bare")
	s.run(git, "--work-tree=.", "add", ".")
	s.run(git, "--work-tree=.", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "Snapshot")
	return repo
}

// startProject makes a module of the README's first program.
func (s shell) startProject() {
	readme, err := os.ReadFile(testenv.Root(s.t, "README.md"))
	require.NoError(s.t, err)
	program := regexp.MustCompile("(?s)```go\r?\n(.*?)```").FindSubmatch(readme)
	require.NotNil(s.t, program, "the README has no Go program")
	require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, "main.go"), program[1], 0o600))
	s.run("go", "mod", "init", "example.com/hello")
}

// checkCommands gives each command in bin some real work. The shell's module must have ddsbus,
// and builder compiles it.
func (s shell) checkCommands(builder shell, bin, version string) {
	for _, name := range []string{"ddsbus", "migrate-lint"} {
		assert.Regexp(s.t, "^"+name+" (version )?"+version, s.run(filepath.Join(bin, name), "--version"))
	}
	s.run(filepath.Join(bin, "ddsbus"), "topic", "list")

	legacy := filepath.Join(s.dir, "legacy")
	require.NoError(s.t, os.CopyFS(legacy, os.DirFS(testenv.Root(s.t, "examples/legacy/publisher"))))
	s.run("go", "get", "./legacy", module+"/adapters")
	builder.run(filepath.Join(bin, "migrate-lint"), "-fix", "./legacy")
	assert.NotContains(s.t, s.run("go", "list", "-f", "{{.Imports}}", "./legacy"), "datacenter")
	assert.Equal(s.t, "sent 5 readings", builder.run("go", "run", "./legacy"))
}

func TestFromGitURL(t *testing.T) {
	bin := t.TempDir()
	user := newUser(t, "GOBIN="+bin, "GOPRIVATE=github.com/ddsbus", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+snapshot(t)+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
	user.startProject()
	user.run("go", "get", ".")
	assert.NotEmpty(t, user.run("go", "run", "."))

	user.run("go", "install", module+"/cmd/ddsbus@latest", module+"/cmd/migrate-lint@latest")
	user.checkCommands(user, bin, `v0\.0\.0-\d{14}-`)
}

func TestFromCloneAndArchive(t *testing.T) {
	root, dist := testenv.Root(t), t.TempDir()
	user := newUser(t)
	user.startProject()
	user.run("go", "mod", "edit", "-replace", module+"="+root)
	user.run("go", "get", ".")
	builder := user.withCheckoutCaches()
	assert.NotEmpty(t, builder.run("go", "run", "."))

	// -o keeps make from installing anything.
	maintainer := shell{t, testenv.OwnBus(t), root}
	maintainer.run(testenv.Tool(t, "make"), "-o", "deps-dist", "-o", "deps-cross", "dist", "DIST="+dist, "VERSION=v1.2.3")
	archives, err := filepath.Glob(filepath.Join(dist, "ddsbus-v1.2.3-linux-*.tar.gz"))
	require.NoError(t, err)
	require.Len(t, archives, 1)

	download := shell{t, user.bus, dist}
	download.run("sha256sum", "--check", archives[0]+".sha256")
	download.run("tar", "-xzf", archives[0])
	release := strings.TrimSuffix(archives[0], ".tar.gz")
	assert.FileExists(t, filepath.Join(release, "LICENSE"))
	assert.Contains(t, download.run("ldd", filepath.Join(release, "bin/ddsbus")), release+"/bin/../lib/libddsc.so")
	user.checkCommands(builder, filepath.Join(release, "bin"), `v1\.2\.3 `)
}

// TestDependencyInstaller runs the installer on systems made of a few fake commands.
func TestDependencyInstaller(t *testing.T) {
	const packages = "gcc libc6-dev pkg-config cyclonedds-dev"
	logged := `echo "${0##*/} $*"`
	for name, test := range map[string]struct {
		commands map[string]string
		status   int
		expected string
	}{
		"complete": {map[string]string{"gcc": "", "pkg-config": ""}, 0, `^$`},
		"root": {
			map[string]string{"id": "echo 0", "gcc": "", "pkg-config": "exit 1", "apt-get": logged, "env": logged},
			0, `(?m)^env .* apt-get install .*-recommends cyclonedds-dev$`,
		},
		"user":    {map[string]string{"id": "echo 1000", "apt-get": "", "sudo": logged}, 0, "sudo env .* apt-get install .* " + packages},
		"no sudo": {map[string]string{"id": "echo 1000", "apt-get": ""}, 1, "(?s)sudo is not installed.*" + packages},
		"no apt":  {nil, 1, "(?s)no apt.*" + packages},
	} {
		t.Run(name, func(t *testing.T) {
			path := t.TempDir()
			for command, script := range test.commands {
				require.NoError(t, os.WriteFile(filepath.Join(path, command), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
			}
			cmd := exec.Command(testenv.Root(t, "scripts/install-deps.sh"), "build")
			cmd.Env = []string{"PATH=" + path}
			installer := testenv.Start(t, cmd)
			assert.Equal(t, test.status, installer.Wait())
			assert.Regexp(t, test.expected, installer.Stdout()+installer.Stderr())
		})
	}
}

// TestTroubleshooting checks that each fault gives the message that docs/install.md has for it.
func TestTroubleshooting(t *testing.T) {
	page, err := os.ReadFile(testenv.Root(t, "docs", "install.md"))
	require.NoError(t, err)
	old := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(old, "dds"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(old, "dds", "version.h"), []byte("#define DDS_VERSION_MAJOR 0\n#define DDS_VERSION_MINOR 8\n"), 0o600))
	for message, env := range map[string][]string{
		"ddsbus needs Cyclone DDS 0.10 or later": {"CGO_CPPFLAGS=-I" + old},
		// The flag keeps the build cache from answering.
		"Package CycloneDDS was not found in the pkg-config search path": {"PKG_CONFIG_LIBDIR=" + old, "PKG_CONFIG_PATH=", "CGO_CPPFLAGS=-I" + old},
	} {
		build := testenv.OwnBus(t).WithEnv(env...).Command("go", "build", module+"/wrapper")
		out, err := build.CombinedOutput()
		assert.Error(t, err)
		assert.Contains(t, string(out), message)
		assert.Contains(t, string(page), message)
	}
}

func TestMockBuildsWithoutCgo(t *testing.T) {
	const message = "this program was built without cgo"
	user := shell{t, testenv.OwnBus(t).WithEnv("CGO_ENABLED=0"), testenv.Root(t)}
	assert.Regexp(t, "^the mock got 1 message\nfalse .*"+message, user.run("go", "run", "./tests/install/testdata/mock"))
	page, err := os.ReadFile(testenv.Root(t, "docs", "install.md"))
	require.NoError(t, err)
	assert.Contains(t, string(page), message)
}
