package cyclone

// #include "glue.h"
import "C"

import (
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A C thread that has called into Go keeps one of Go's processors when it returns, and the runtime
// then wakes dozens of times to see whether it is still idle. Under dense traffic that costs
// nothing, but for one sample every ten milliseconds it is most of the work. So then the receive
// thread stays out of Go: it wakes a goroutine through the network poller, and waits while that
// calls the listener. In an A/B run of make bench that cut steady/100Hz/cpu/legacy by a quarter, at
// the same latency.
var handover struct {
	sync.Mutex
	readers int
	ready   *os.File // counts the samples to take
	stopped chan struct{}
}

// KeepOnThread has every listener called on Cyclone's own thread, where Delivering is true, until
// the returned function is called.
func KeepOnThread() (release func()) {
	C.bus_pin_deliveries(1)
	return func() { C.bus_pin_deliveries(-1) }
}

// acquireHandover starts the goroutine for the first reader. If it cannot, all calls are direct.
func acquireHandover() {
	handover.Lock()
	defer handover.Unlock()
	if handover.readers++; handover.readers > 1 {
		return
	}
	ready, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return
	}
	done, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		_ = unix.Close(ready)
		return
	}
	handover.ready, handover.stopped = os.NewFile(uintptr(ready), "handover"), make(chan struct{})
	go takeHandovers(handover.ready, done, handover.stopped)
	C.bus_set_handover(C.int(ready), C.int(done))
}

func releaseHandover() {
	handover.Lock()
	defer handover.Unlock()
	if handover.readers--; handover.readers > 0 || handover.ready == nil {
		return
	}
	C.bus_set_handover(-1, -1)
	_ = handover.ready.Close()
	<-handover.stopped
	handover.ready = nil
}

// takeHandovers runs until ready is closed. Its system calls are raw, as they never block and an
// ordinary one would wake the runtime's monitor too.
func takeHandovers(ready *os.File, done int, stopped chan struct{}) {
	defer close(stopped)
	defer func() { _ = unix.Close(done) }()
	conn, _ := ready.SyscallConn() // fails only for a nil file
	var count uint64
	_ = conn.Read(func(fd uintptr) (finished bool) {
		if _, _, errno := unix.RawSyscall(unix.SYS_READ, fd, uintptr(unsafe.Pointer(&count)), 8); errno == 0 {
			slot := C.bus_handover
			goArrival(slot.listener, slot.arrival)
			_, _, _ = unix.RawSyscall(unix.SYS_WRITE, uintptr(done), uintptr(unsafe.Pointer(&count)), 8)
		}
		return false
	})
}
