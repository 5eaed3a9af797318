package main

// #cgo LDFLAGS: -ldl
// #include "glue.h"
// extern char **environ;
import "C"

import (
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// stoppingAtExit is set for the last step of exit.
var stoppingAtExit atomic.Bool

// endCallbacks empties every slot at exit. It destroys nothing, as the process is ending.
func endCallbacks(caller *C.datacenter_api) {
	var interrupted []*api
	for a := range listAPIs {
		for slot := range a.slots {
			if a.slots[slot].Swap(nil) != nil {
				interrupted = append(interrupted, a)
			}
		}
	}
	deadline := time.Now().Add(abandonTimeout)
	for _, a := range interrupted {
		a.waitBriefly(caller, deadline)
	}
}

// stopAtExit sends what is queued, and leaves the bus.
func stopAtExit() {
	stoppingAtExit.Store(true)
	var stopping sync.WaitGroup
	for a := range listAPIs {
		stopping.Go(func() { a.stop(a.legacy.Stop) })
	}
	stopping.Wait()
}

var environmentMutex sync.Mutex

// importEnvironment applies the program's calls of setenv and unsetenv. Go's runtime copies the
// environment once, when the library is loaded, which is before main can set DDSBUS_DOMAIN.
func importEnvironment() {
	environmentMutex.Lock()
	defer environmentMutex.Unlock()
	current := map[string]string{}
	for entry := C.environ; entry != nil && *entry != nil; entry = (**C.char)(unsafe.Add(unsafe.Pointer(entry), unsafe.Sizeof(*entry))) {
		name, value, _ := strings.Cut(C.GoString(*entry), "=")
		if _, repeated := current[name]; !repeated {
			current[name] = value
		}
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if _, present := current[name]; !present {
			_ = os.Unsetenv(name) // never fails on Linux
		}
	}
	for name, value := range current {
		if previous, present := os.LookupEnv(name); !present || previous != value {
			_ = os.Setenv(name, value) // fails only for an empty name, which nothing reads
		}
	}
}
