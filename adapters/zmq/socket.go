package zmq

import (
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"syscall"
	"time"
	"unsafe"

	"github.com/pebbe/zmq4"
)

const (
	// maxFrameSize is above the bus's limit, so that most oversized messages are counted. At a
	// larger frame libzmq closes the connection.
	maxFrameSize = 512 << 20
	// closeLinger is how long a closed socket may still send what it has queued.
	closeLinger = time.Second
	// reconnectDelay applies after a protocol error, from which libzmq does not reconnect by itself.
	reconnectDelay = time.Second
	// receiveBatchSize is how many messages a route receives before it handles its other events.
	receiveBatchSize = 1024
)

// A socket is a ZeroMQ socket that tracks its connections. Like the socket that it wraps, it is not
// safe for concurrent use.
type socket struct {
	*zmq4.Socket
	handle     unsafe.Pointer // libzmq's, for calls that bypass zmq4
	address    address
	bound      bool
	monitor    *zmq4.Socket
	descriptor int // ZMQ_FD
	monitorFD  int

	connectionCount int
	handshakeCount  int       // connections that have not completed their handshake
	reconnectTime   time.Time // zero unless libzmq has abandoned the address
}

// A connectionEvent is a change in a socket's peers.
type connectionEvent int

const (
	peerConnected connectionEvent = iota
	peerDisconnected
	handshakeFailed
)

// openSocket binds or connects a new socket, after configure has set its options.
func openSocket(zmqContext *zmq4.Context, kind zmq4.Type, at address, bind bool, configure func(*zmq4.Socket) error) (_ *socket, err error) {
	s := &socket{address: at, bound: bind}
	if s.Socket, s.descriptor, err = newRawSocket(zmqContext, kind, at); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	handle := reflect.ValueOf(s.Socket).Elem().FieldByName("soc") // zmq4 v1.4.0 has no accessor
	if handle.Kind() != reflect.UnsafePointer {
		return nil, errors.New("this version of github.com/pebbe/zmq4 is not supported: Socket has no field soc")
	}
	s.handle = handle.UnsafePointer()
	monitorAddress := "inproc://monitor-" + rand.Text()
	const events = zmq4.EVENT_CONNECTED | zmq4.EVENT_ACCEPTED | zmq4.EVENT_HANDSHAKE_SUCCEEDED | zmq4.EVENT_DISCONNECTED | zmq4.EVENT_CONNECT_RETRIED
	if err := errors.Join(s.SetLinger(closeLinger), configure(s.Socket), s.Monitor(monitorAddress, events)); err != nil {
		return nil, err
	}
	if s.monitor, s.monitorFD, err = newRawSocket(zmqContext, zmq4.PAIR, address{}); err != nil {
		return nil, err
	}
	// A full monitor queue would block libzmq's I/O thread, and with it every route.
	if err := errors.Join(s.monitor.SetRcvhwm(0), s.monitor.Connect(monitorAddress)); err != nil {
		return nil, err
	}
	if !bind {
		return s, s.Connect(at.String())
	}
	if err := at.checkUnused(); err != nil {
		return nil, err
	}
	if err = s.Bind(at.String()); hasErrno(err, syscall.ENODEV) {
		err = fmt.Errorf("%w; bind takes an IP address or an interface of this host, or *", err)
	}
	return s, err
}

// newRawSocket returns a socket that is ready to bind or connect to at, and its ZMQ_FD.
func newRawSocket(zmqContext *zmq4.Context, kind zmq4.Type, at address) (*zmq4.Socket, int, error) {
	raw, err := zmqContext.NewSocket(kind)
	if err != nil {
		return nil, 0, err
	}
	descriptor, err := raw.GetFd()
	// Without keepalives, a socket that only receives never notices that its peer's host has restarted.
	err = errors.Join(err, raw.SetLinger(0), raw.SetIpv6(at.isIPv6()), raw.SetMaxmsgsize(maxFrameSize),
		raw.SetTcpKeepalive(1), raw.SetTcpKeepaliveIdle(5), raw.SetTcpKeepaliveIntvl(1), raw.SetTcpKeepaliveCnt(5))
	if err != nil {
		raw.Close()
		return nil, 0, err
	}
	return raw, descriptor, nil
}

func (s *socket) close() {
	_ = s.Monitor("", 0) // otherwise the I/O thread blocks on an event that nothing can receive
	if s.monitor != nil {
		s.monitor.Close()
	}
	s.Close()
}

func (s *socket) getPeerCount() int { return s.connectionCount - s.handshakeCount }

// processEvents updates the counts of connections, and calls handle after each change.
func (s *socket) processEvents(handle func(connectionEvent)) error {
	for {
		event, _, _, err := s.monitor.RecvEvent(zmq4.DONTWAIT)
		if wouldBlock(err) {
			return s.reconnectIfDue()
		}
		if err != nil {
			return err
		}
		switch s.reconnectTime = (time.Time{}); event {
		case zmq4.EVENT_CONNECTED, zmq4.EVENT_ACCEPTED:
			s.connectionCount++
			s.handshakeCount++
		case zmq4.EVENT_HANDSHAKE_SUCCEEDED:
			s.handshakeCount = max(s.handshakeCount-1, 0)
			handle(peerConnected)
		case zmq4.EVENT_DISCONNECTED:
			// Handshake events do not identify their connection. If this assumption about which
			// one has closed is wrong, the end of the other's handshake corrects the counts.
			change := peerDisconnected
			if s.connectionCount--; s.handshakeCount > 0 {
				s.handshakeCount--
				change = handshakeFailed
			}
			if !s.bound {
				s.reconnectTime = time.Now().Add(reconnectDelay)
			}
			handle(change)
		}
	}
}

func (s *socket) reconnectIfDue() error {
	if s.reconnectTime.IsZero() || time.Now().Before(s.reconnectTime) {
		return nil
	}
	s.reconnectTime = time.Time{}
	_ = s.Disconnect(s.address.String()) // libzmq may have forgotten the address already
	return s.Connect(s.address.String())
}

// receiveMessages calls handle for up to receiveBatchSize messages, and reports whether more may be
// queued. handle may retain each frame, but not the slice.
func receiveMessages(from *zmq4.Socket, handle func(frames [][]byte)) (more bool, _ error) {
	var frames [][]byte
	for range receiveBatchSize {
		frames = frames[:0]
		for hasNextFrame := true; hasNextFrame; {
			frame, err := from.RecvBytes(zmq4.DONTWAIT)
			if wouldBlock(err) {
				return false, nil
			}
			if err == nil {
				hasNextFrame, err = from.GetRcvmore()
			}
			if err != nil {
				return false, err
			}
			frames = append(frames, frame)
		}
		handle(frames)
	}
	return true, nil
}

// sendMessage sends all frames or none, since libzmq checks its high-water mark only at the first.
func sendMessage(to *zmq4.Socket, flags zmq4.Flag, frames ...[]byte) error {
	for i, frame := range frames {
		frameFlags := flags
		if i < len(frames)-1 {
			frameFlags |= zmq4.SNDMORE
		}
		if _, err := to.SendBytes(frame, frameFlags); err != nil {
			return err
		}
	}
	return nil
}

func hasErrno(err error, errno syscall.Errno) bool { return zmq4.AsErrno(err) == zmq4.Errno(errno) }

func wouldBlock(err error) bool { return hasErrno(err, syscall.EAGAIN) }
