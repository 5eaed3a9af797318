package participant

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
)

// A Cyclone writer sends its heartbeats to one reader while only that one has not acknowledged, and
// otherwise to all, which all answer. So when many participants join at once, the heartbeats of
// discovery grow with the square of their number and starve the work that would end them. The join
// lock lets the participants of one host and domain join one at a time.

const (
	// concurrentJoinLimit is the number of participants on a host below which heartbeats are cheap.
	// A participant then holds the lock only until it has its ports.
	concurrentJoinLimit = 16
	// maxJoinLockHold bounds how long a participant holds the lock while it discovers the others.
	maxJoinLockHold = 3 * time.Second
	// joinLockTimeout is how long one holder is waited for. After that it is assumed to be stopped.
	joinLockTimeout = maxJoinLockHold + 2*time.Second
)

// acquireJoinLock waits for the domain's join lock. The lock only saves work, so after a timeout or
// an error the caller goes on without it. It is an abstract socket: its scope is the network
// namespace, as that of the domain's ports is, and the kernel releases it when its holder dies.
func acquireJoinLock(domain int) (release func()) {
	address := &net.UnixAddr{Net: "unix", Name: fmt.Sprint("@ddsbus/join/", domain)}
	for deadline := monotime.Now() + joinLockTimeout; monotime.Now() < deadline; {
		listener, err := net.ListenUnix(address.Net, address)
		if err == nil {
			return sync.OnceFunc(func() { _ = listener.Close() })
		}
		if !errors.Is(err, syscall.EADDRINUSE) {
			break
		}
		if waitForRelease(address) {
			deadline = monotime.Now() + joinLockTimeout
		}
	}
	return func() {}
}

// waitForRelease reports whether it saw the lock's holder release it. The holder accepts no
// connection, so the kernel resets those that are pending when it closes the socket.
func waitForRelease(address *net.UnixAddr) bool {
	conn, err := net.DialUnix(address.Net, nil, address)
	if err != nil { // the lock was just released, or its queue is full
		time.Sleep(time.Millisecond)
		return false
	}
	defer conn.Close()
	_ = conn.SetReadDeadline(time.Now().Add(joinLockTimeout)) // fails only on a closed connection
	_, err = conn.Read(make([]byte, 1))
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

func (p *Participant) isCrowded() bool { return len(p.transport.EarlierPorts) >= concurrentJoinLimit }

// LimitHeartbeats keeps a new writer on a crowded host from sending heartbeats to all its readers at each
// join. The writer must have only ddsbus readers: see cyclone.Internals.UnicastHeartbeats.
func (p *Participant) LimitHeartbeats(writer *cyclone.Writer) {
	if p.isCrowded() && p.internals != nil {
		p.internals.UnicastHeartbeats(writer.GUID()) // if it fails, discovery is only slower
	}
}

// releaseWhenJoined calls release once p has stopped loading the others. It does not block.
func (p *Participant) releaseWhenJoined(release func()) {
	if !p.isCrowded() {
		release()
		return
	}
	go func() {
		defer release()
		p.Cache.WaitForDiscovery(p.transport.EarlierPorts, p.transport.ListBoundPorts, 0, maxJoinLockHold)
	}()
}
