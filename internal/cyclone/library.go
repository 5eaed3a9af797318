package cyclone

// #include "glue.h"
import "C"

import (
	"bytes"
	"fmt"
	"regexp"
	"sync"
	"unsafe"
)

// checkLibrary returns an error if the library that was loaded lays its structures out otherwise than
// the headers that this program was compiled with. Minor versions do, under one soname.
var checkLibrary = sync.OnceValue(func() error {
	path := C.GoString(C.bus_describe_library().path)
	if path == "" {
		return nil // linked statically
	}
	loaded := getLoadedVersion()
	if loaded != "" && !isSameMinorVersion(loaded, Version) {
		return fmt.Errorf("this program was built for Cyclone DDS %s, and %s is version %s; rebuild it after go clean -cache",
			Version, path, loaded)
	}
	if !C.bus_serdata_fits() {
		return fmt.Errorf("this program was built for Cyclone DDS %s without shared memory, and %s is version %s with it; "+
			"rebuild it after go clean -cache", Version, path, loaded)
	}
	return nil
})

// getLoadedVersion returns the version of the library that is running, or "" if that is unknown.
var getLoadedVersion = sync.OnceValue(func() string {
	library := C.bus_describe_library()
	if C.GoString(library.path) == "" {
		return Version // linked statically
	}
	return findVersion(unsafe.Slice((*byte)(unsafe.Pointer(library.constants)), library.constants_size))
})

var versionPattern = regexp.MustCompile(`^(\d+\.\d+)\.\d+$`)

// findVersion returns the string constant that has the form of a version, or "" if there is none.
// Cyclone has no call that returns its version, and its file may have been renamed.
func findVersion(constants []byte) string {
	for len(constants) > 0 {
		dot := bytes.IndexByte(constants, '.')
		if dot < 0 {
			break
		}
		text, rest, _ := bytes.Cut(constants[bytes.LastIndexByte(constants[:dot], 0)+1:], []byte{0})
		if versionPattern.Match(text) {
			return string(text)
		}
		constants = rest
	}
	return ""
}

func isSameMinorVersion(a, b string) bool {
	return versionPattern.ReplaceAllString(a, "$1") == versionPattern.ReplaceAllString(b, "$1")
}
