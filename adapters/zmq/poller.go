package zmq

import (
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// noTimeout makes a poller wait indefinitely.
const noTimeout = time.Duration(-1)

// A poller blocks one goroutine until a descriptor is readable or another goroutine wakes it.
//
// A socket's ZMQ_FD signals only a change, and any call on the socket may consume that signal. So the
// last call on a socket before wait must be a receive that returned EAGAIN.
type poller struct {
	eventFile *os.File // unlike a descriptor, it is safe to write after Close
	signaled  atomic.Bool
	polled    []unix.PollFd // the event file first
}

func newPoller() (*poller, error) {
	descriptor, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("eventfd", err)
	}
	return &poller{
		eventFile: os.NewFile(uintptr(descriptor), "eventfd"),
		polled:    []unix.PollFd{{Fd: int32(descriptor), Events: unix.POLLIN}},
	}, nil
}

func (p *poller) close() { p.eventFile.Close() }

// wake ends the current or the next wait. Any goroutine may call it.
func (p *poller) wake() {
	if !p.signaled.Swap(true) {
		_, _ = p.eventFile.Write([]byte{1, 0, 0, 0, 0, 0, 0, 0}) // it fails only after close
	}
}

func (p *poller) wait(timeout time.Duration, descriptors ...int) error {
	p.forgetResults()
	for _, descriptor := range descriptors {
		p.polled = append(p.polled, unix.PollFd{Fd: int32(descriptor), Events: unix.POLLIN})
	}
	var limit *unix.Timespec
	if timeout != noTimeout {
		limit = new(unix.NsecToTimespec(timeout.Nanoseconds()))
	}
	p.polled[0].Revents = 0
	if _, err := unix.Ppoll(p.polled, limit, nil); err != nil && !errors.Is(err, unix.EINTR) {
		return os.NewSyscallError("ppoll", err)
	}
	if p.polled[0].Revents == 0 {
		return nil
	}
	_, err := p.eventFile.Read(make([]byte, 8))
	p.signaled.Store(false)
	return err
}

// isReadable reports whether the last wait found descriptor readable, or did not include it.
func (p *poller) isReadable(descriptor int) bool {
	i := slices.IndexFunc(p.polled, func(polled unix.PollFd) bool { return int(polled.Fd) == descriptor })
	return i < 0 || p.polled[i].Revents != 0
}

// forgetResults makes isReadable true for every descriptor until the next wait.
func (p *poller) forgetResults() { p.polled = p.polled[:1] }

// A mailbox passes values from the bus's callbacks to the goroutine that owns a socket.
type mailbox[T any] struct {
	mu     sync.Mutex
	values []T
}

func (m *mailbox[T]) put(value T, owner *poller) {
	m.mu.Lock()
	m.values = append(m.values, value)
	m.mu.Unlock()
	owner.wake()
}

func (m *mailbox[T]) takeAll() (values []T) {
	m.mu.Lock()
	defer m.mu.Unlock()
	values, m.values = m.values, nil
	return values
}
