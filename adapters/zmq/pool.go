package zmq

import (
	"fmt"
	"syscall"
	"time"

	"github.com/pebbe/zmq4"

	"github.com/ddsbus/ddsbus/wrapper"
)

const (
	maxCallConnections = 256
	// evictionInterval is how long a full pool may go without a reply before its oldest calls give
	// way to new ones.
	evictionInterval = time.Second
	// The first eviction ends one call, since the server may only be slow. Each further one may end
	// evictionGrowth times as many.
	evictionGrowth = 4
)

var errEvicted = fmt.Errorf("%w: the ZeroMQ server has left %d calls unanswered, and this is among the oldest", wrapper.Overloaded, maxCallConnections)

// A connectionPool gives each call in flight a REQ socket of its own. Many ROUTER servers read
// exactly the three frames that a REQ client produces, so they cannot return a call ID. They may also
// reply in any order, and then only the connection identifies the call.
type connectionPool struct {
	zmqContext    *zmq4.Context
	address       address
	idle          []*callConnection
	busyCount     int
	progressTime  time.Time // of the last request, reply or eviction
	evictionCount int       // of the last eviction; 0 after a reply that was slow, or the last one due
}

type callConnection struct {
	socket     *zmq4.Socket
	descriptor int
	sendTime   time.Time
	justSent   bool // so descriptor is not valid until a receive has returned EAGAIN
}

// send returns EAGAIN if every connection is busy.
func (p *connectionPool) send(request []byte) (c *callConnection, err error) {
	switch last := len(p.idle) - 1; {
	case last >= 0:
		c, p.idle = p.idle[last], p.idle[:last]
	case p.busyCount == maxCallConnections:
		return nil, syscall.EAGAIN
	default:
		c = &callConnection{}
		if c.socket, c.descriptor, err = newRawSocket(p.zmqContext, zmq4.REQ, p.address); err != nil {
			return nil, err
		}
		err = c.socket.Connect(p.address.String())
	}
	if err == nil {
		err = sendMessage(c.socket, zmq4.DONTWAIT, request)
	}
	if err != nil {
		c.socket.Close()
		return nil, err
	}
	p.busyCount++
	p.progressTime = time.Now()
	c.justSent, c.sendTime = true, p.progressTime
	return c, nil
}

// receive returns the frames of the reply, or nil if it has not arrived.
func (c *callConnection) receive() ([][]byte, error) {
	c.justSent = false
	frames, err := c.socket.RecvMessageBytes(zmq4.DONTWAIT)
	if wouldBlock(err) {
		return nil, nil
	}
	return frames, err
}

// release closes a connection that was not answered, so that a late reply reaches no later call.
func (p *connectionPool) release(c *callConnection, answered bool) {
	if p.busyCount--; answered {
		p.idle, p.progressTime = append(p.idle, c), time.Now()
	} else {
		c.socket.Close()
	}
	if answered && (p.busyCount == 0 || p.progressTime.Sub(c.sendTime) >= evictionInterval) {
		p.evictionCount = 0
	}
}

// claimEvictions returns how many of the oldest calls the caller must end for waitingCount new ones.
func (p *connectionPool) claimEvictions(now time.Time, waitingCount int) int {
	if waitingCount == 0 || p.busyCount < maxCallConnections || now.Sub(p.progressTime) < evictionInterval {
		return 0
	}
	p.progressTime = now
	p.evictionCount = min(max(p.evictionCount*evictionGrowth, 1), waitingCount, maxCallConnections)
	return p.evictionCount
}

// close requires that every connection has been released.
func (p *connectionPool) close() {
	for _, c := range p.idle {
		c.socket.Close()
	}
}
