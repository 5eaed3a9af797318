package deploy

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
)

// PrepareCrossBuild returns the environment variables with which go, CMake and pkg-config build for
// the architecture. Unless that is this machine's, it first downloads Cyclone DDS and the extra
// Debian packages to a sysroot in the user's cache, and reports that to progress.
func PrepareCrossBuild(architecture Architecture, extraPackages []string, progress io.Writer) ([]string, error) {
	environment := []string{"GOOS=linux", "GOARCH=" + architecture.name, "CGO_ENABLED=1"}
	if architecture.isNative() {
		return environment, nil
	}
	compiler := architecture.triplet + "-gcc"
	if _, err := exec.LookPath(compiler); err != nil {
		return nil, fmt.Errorf("the cross compiler %s is not installed; run: sudo apt install crossbuild-essential-%s", compiler, architecture.name)
	}
	sysroot, err := getSysrootDirectory(architecture)
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(sysroot, " \t\n'\":,") {
		return nil, fmt.Errorf("compiler flags cannot hold the sysroot's path %q; set XDG_CACHE_HOME to one without spaces or punctuation", sysroot)
	}
	if err := populateSysroot(sysroot, architecture, append([]string{"cyclonedds-dev"}, extraPackages...), progress); err != nil {
		return nil, fmt.Errorf("prepare the %s sysroot: %w", architecture.name, err)
	}
	flags := " --sysroot=" + sysroot
	return append(environment,
		"CC="+compiler+flags,
		"CXX="+architecture.triplet+"-g++"+flags,
		"PKG_CONFIG_SYSROOT_DIR="+sysroot,
		"PKG_CONFIG_LIBDIR="+filepath.Join(sysroot, "usr/lib", architecture.triplet, "pkgconfig")+":"+filepath.Join(sysroot, "usr/share/pkgconfig"),
		"PKG_CONFIG_PATH=", // it would name this machine's libraries
		"QEMU_LD_PREFIX="+sysroot,
	), nil
}
