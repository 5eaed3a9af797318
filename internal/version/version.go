// Package version describes the running build, for the commands' --version flag.
package version

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by "make dist", through the linker's -X flag.
var release string

// String returns the version, toolchain and platform, such as "v1.2.0 (go1.27.1 linux/amd64)".
// A command prints it after its own name.
func String() string {
	return fmt.Sprintf("%s (%s %s/%s)", number(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func number() string {
	if release != "" {
		return release
	}
	// The go command records the module's version, or derives one from the checkout's commit.
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
