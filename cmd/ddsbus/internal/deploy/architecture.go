// Package deploy cross-builds programs that use Cyclone DDS, and bundles them with their shared libraries.
package deploy

import (
	"debug/elf"
	"fmt"
	"runtime"
	"slices"
)

// An Architecture is a kind of Linux machine.
type Architecture struct {
	name    string // as in GOARCH and in Debian's packages
	triplet string // as in the names of cross compilers and of library directories
	machine elf.Machine
}

var architectures = []Architecture{
	{"amd64", "x86_64-linux-gnu", elf.EM_X86_64},
	{"arm64", "aarch64-linux-gnu", elf.EM_AARCH64},
}

// ParseArchitecture returns the architecture that has the name in GOARCH.
func ParseArchitecture(name string) (Architecture, error) {
	index := slices.IndexFunc(architectures, func(a Architecture) bool { return a.name == name })
	if index < 0 {
		return Architecture{}, fmt.Errorf("architecture %q is not supported; use amd64 or arm64", name)
	}
	return architectures[index], nil
}

func findArchitecture(machine elf.Machine) (Architecture, error) {
	index := slices.IndexFunc(architectures, func(a Architecture) bool { return a.machine == machine })
	if index < 0 {
		return Architecture{}, fmt.Errorf("its machine is %v, and only amd64 and arm64 are supported", machine)
	}
	return architectures[index], nil
}

func (a Architecture) isNative() bool { return a.name == runtime.GOARCH }

// listLibraryDirectories returns the directories that the dynamic loader searches by default.
func (a Architecture) listLibraryDirectories() []string {
	return []string{"/lib/" + a.triplet, "/usr/lib/" + a.triplet, "/lib64", "/usr/lib64", "/lib", "/usr/lib"}
}
