package install_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/testenv"
)

// checkExchange runs the example subscriber and publisher, and returns the files of the shared
// libraries that the subscriber had loaded.
func checkExchange(t *testing.T, startSubscriber, startPublisher func() *testenv.Process) (libraries []string) {
	t.Helper()
	subscriber := startSubscriber()
	subscriber.Expect("listening")
	mappings, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", subscriber.Pid()))
	require.NoError(t, err)
	assert.Equal(t, []string{"sent 5 readings"}, startPublisher().Finish())
	assert.Len(t, subscriber.Finish(), 5)
	return regexp.MustCompile(`(?m)/.*\.so[.\w]*$`).FindAllString(string(mappings), -1)
}

func TestBundleUsesOnlyItsOwnLibraries(t *testing.T) {
	ddsbus := testenv.BuildGo(t, module+"/cmd/ddsbus")
	user := shell{t, testenv.NewBus(t), t.TempDir()}
	cppSubscriber := testenv.BuildWithDatacenter(t, testenv.Root(t, "examples/cpp/subscriber.cpp"))
	goSubscriber, publisher := testenv.BuildGo(t, module+"/examples/legacy/subscriber"), testenv.BuildGo(t, module+"/examples/legacy/publisher")
	bus, expectedLibrary := user.bus, "libddsc.so"
	if cyclone.HasSecurity {
		user.run(ddsbus, "keys", "keys")
		bus, expectedLibrary = bus.WithEnv("DDSBUS_KEYSTORE="+filepath.Join(user.dir, "keys")), "libdds_security_crypto.so"
	}

	for _, subscriber := range []string{goSubscriber, cppSubscriber} {
		assert.Regexp(t, `^bundled \d+ libraries in bundle, which needs Linux on \w+ with glibc 2\.\d+ or later$`,
			user.run(ddsbus, "bundle", "-o", "bundle", subscriber, publisher))
		moved := filepath.Join(t.TempDir(), "moved bundle")
		require.NoError(t, os.Rename(filepath.Join(user.dir, "bundle"), moved))
		libraries := checkExchange(t,
			func() *testenv.Process { return bus.Exec(filepath.Join(moved, "bin/subscriber")) },
			func() *testenv.Process { return bus.Exec(filepath.Join(moved, "bin/publisher")) })
		assert.Contains(t, fmt.Sprint(libraries), filepath.Join(moved, "lib", expectedLibrary))
		for _, library := range libraries {
			if filepath.Dir(library) != filepath.Join(moved, "lib") {
				assert.Regexp(t, `/(ld-linux.*|lib(c|m|resolv)\.so\.\d)$`, library, "only glibc comes from the system")
			}
		}
	}
}

// TestArm64 downloads arm64's packages, and runs what it builds under qemu with no Cyclone but the bundle's.
func TestArm64(t *testing.T) {
	if os.Getenv("DDSBUS_TEST_ARM64") == "" {
		t.Skip(`run it with "make test-arm64"`)
	}
	ddsbus, directory := testenv.BuildGo(t, module+"/cmd/ddsbus"), t.TempDir()
	user := shell{t, testenv.NewBus(t), testenv.Root(t)}
	emulated := user.bus.Under("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")
	inDirectory := func(path string) string { return filepath.Join(directory, path) }

	user.run(ddsbus, "cross", "go", "build", "-o", inDirectory("publisher"), "./examples/legacy/publisher")
	user.run(ddsbus, "cross", "make", "-o", "deps-cpp", "install-cpp", "PREFIX="+inDirectory("prefix"))
	user.run(ddsbus, "cross", "cmake", "-S", "examples/cpp", "-B", inDirectory("build"), "-DCMAKE_PREFIX_PATH="+inDirectory("prefix"))
	user.run("cmake", "--build", inDirectory("build"), "--target", "subscriber")
	assert.Contains(t, user.run(ddsbus, "bundle", "-o", inDirectory("bundle"), inDirectory("publisher"), inDirectory("build/subscriber")), "arm64")
	require.NoError(t, os.RemoveAll(inDirectory("prefix")))

	startEmulated := func(name string) func() *testenv.Process {
		return func() *testenv.Process { return emulated.Exec(inDirectory("bundle/bin/" + name)) }
	}
	startNative := func(name string) func() *testenv.Process {
		return func() *testenv.Process { return user.bus.Exec(testenv.BuildGo(t, module+"/examples/legacy/"+name)) }
	}
	checkExchange(t, startNative("subscriber"), startEmulated("publisher"))
	checkExchange(t, startEmulated("subscriber"), startNative("publisher"))

	user.run("make", "-o", "deps-dist", "-o", "deps-cross", "dist", "ARCH=arm64", "DIST="+directory, "VERSION=v1.2.3")
	user.run("tar", "-C", directory, "-xzf", inDirectory("ddsbus-v1.2.3-linux-arm64.tar.gz"))
	release := shell{t, emulated, inDirectory("ddsbus-v1.2.3-linux-arm64")}
	assert.Contains(t, release.run("bin/migrate-lint", "--version"), "v1.2.3")
	release.run("bin/ddsbus", "topic", "list")
	release.run("bin/ddsbus-zmq", "--help")
}
