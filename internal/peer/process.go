package peer

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// TickInterval is how often Process.Watch calls its tick function.
const TickInterval = 250 * time.Millisecond

// A Process is a peer's operating system process. DDS notices a killed one only when its lease
// expires, and cannot tell a paused one from a partition. The kernel knows both at once.
type Process interface {
	// IsRunning reports whether it is neither stopped nor dead.
	IsRunning() bool
	// IsStopped reports whether it is stopped by a signal or a debugger.
	IsStopped() bool
	// SeesUDPPort reports whether port is bound in its network namespace.
	SeesUDPPort(port int) bool
	// Watch calls onExit when it ends, and until then tick, which may be nil. Both run on another
	// goroutine. It returns nil if the process cannot be watched.
	Watch(onExit, tick func()) (cancel func())
}

// FindProcess returns the process with an id in this PID namespace.
func FindProcess(processID int) Process { return linuxProcess(processID) }

type linuxProcess int

// readState returns the state letter of proc_pid_stat(5), or 0 if the process is not visible.
func (p linuxProcess) readState() byte {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p))
	// The command name comes before the state, and may itself contain parentheses.
	if _, fields, found := bytes.CutLast(stat, []byte(") ")); found && len(fields) > 0 {
		return fields[0]
	}
	return 0
}

func (p linuxProcess) IsRunning() bool { return strings.IndexByte("RSD", p.readState()) >= 0 }
func (p linuxProcess) IsStopped() bool { return strings.IndexByte("Tt", p.readState()) >= 0 }

func (p linuxProcess) SeesUDPPort(port int) bool {
	// A socket that closes during a read can hide another from it, so absence takes three reads.
	for range 3 {
		if table, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/udp", p)); bytes.Contains(table, fmt.Appendf(nil, ":%04X ", port)) {
			return true
		}
	}
	return false
}

func (p linuxProcess) Watch(onExit, tick func()) (cancel func()) {
	fd, err := unix.PidfdOpen(int(p), 0)
	if errors.Is(err, unix.ESRCH) {
		go onExit()
	}
	if err != nil {
		return nil
	}
	_ = unix.SetNonblock(fd, true) // if not, the wait fails and the lease applies
	pidfd := os.NewFile(uintptr(fd), "pidfd")
	go waitForExit(pidfd, onExit, tick)
	return func() { _ = pidfd.Close() }
}

func waitForExit(pidfd *os.File, onExit, tick func()) {
	conn, _ := pidfd.SyscallConn() // fails only for a nil file
	hasExited := func(fd uintptr) bool {
		readyCount, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		return readyCount > 0
	}
	for err := os.ErrDeadlineExceeded; errors.Is(err, os.ErrDeadlineExceeded); {
		if tick != nil {
			tick()
			_ = pidfd.SetReadDeadline(time.Now().Add(TickInterval)) // Read reports a closed file
		}
		if err = conn.Read(hasExited); err == nil {
			onExit()
		}
	}
}
