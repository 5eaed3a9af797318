package zmq

import (
	"cmp"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/pebbe/zmq4"
)

// defaultHandshakeTimeout is libzmq's default for ZMQ_HANDSHAKE_IVL, which a STREAM socket ignores.
const defaultHandshakeTimeout = 30 * time.Second

// A balancer distributes the calls of a req route that binds among the servers that connect. A DEALER
// socket would give a server that never answers an equal share, and a ROUTER socket refuses REP peers.
// So the route's socket is a STREAM socket, which passes on the bytes of each connection.
type balancer struct {
	*runningRoute
	handleReply      func(frames [][]byte)
	handleDisconnect func(*serverConnection)
	handshakeTimeout time.Duration

	connections map[string]*serverConnection // by routing ID
	servers     []*serverConnection          // those that have completed the handshake
	handshaking []*serverConnection          // the others, oldest first
}

type serverConnection struct {
	dealerConnection
	routingID         []byte
	handshakeDeadline time.Time
	inFlightCount     int
	expiredCount      int // calls that have ended unanswered since its last reply
	lastCallID        uint64
}

// getLoad orders servers. One that has let a call expire gets one call at a time, and only when the
// others have more in flight than it has let expire.
func (s *serverConnection) getLoad() int {
	load := s.inFlightCount + s.expiredCount
	if s.inFlightCount > 0 && s.expiredCount > 0 {
		load += maxPendingBytes / callOverhead // more calls than a route can have
	}
	return load
}

// send gives a call to the least loaded server, and to equal ones in turn. It returns EAGAIN if
// none has room.
func (b *balancer) send(callID uint64, frames ...[]byte) (*serverConnection, error) {
	slices.SortFunc(b.servers, func(x, y *serverConnection) int {
		return cmp.Or(cmp.Compare(x.getLoad(), y.getLoad()), cmp.Compare(x.lastCallID, y.lastCallID))
	})
	stream := encodeMessage(frames...)
	for _, server := range b.servers {
		if b.write(server, stream) == nil {
			server.inFlightCount++
			server.lastCallID = callID
			return server, nil
		}
	}
	return nil, syscall.EAGAIN
}

// release ends one of a server's calls.
func (s *serverConnection) release(answered bool) {
	if s.inFlightCount--; !answered {
		s.expiredCount++
	}
}

// write closes the connection if data is empty.
func (b *balancer) write(to *serverConnection, data []byte) error {
	return sendMessage(b.socket.Socket, zmq4.DONTWAIT, to.routingID, data)
}

// handleInput takes a message of the STREAM socket. Empty data begins or ends a connection.
func (b *balancer) handleInput(frames [][]byte) {
	routingID, data := frames[0], frames[1]
	connection := b.connections[string(routingID)]
	switch {
	case connection == nil:
		// The write fails if the connection has been closed already.
		if connection = (&serverConnection{routingID: routingID}); len(data) == 0 && b.write(connection, encodeHandshake()) == nil {
			connection.handshakeDeadline = time.Now().Add(b.handshakeTimeout)
			b.connections[string(routingID)], b.handshaking = connection, append(b.handshaking, connection)
		}
	case len(data) == 0:
		b.remove(connection, nil)
	default:
		b.parse(connection, data)
	}
}

func (b *balancer) parse(connection *serverConnection, data []byte) {
	wasReady := connection.isReady
	response, err := connection.parse(data, func(frames [][]byte) {
		connection.expiredCount = 0
		b.handleReply(frames)
	})
	if connection.isReady && !wasReady {
		b.servers, b.handshaking = append(b.servers, connection), deleteConnection(b.handshaking, connection)
		b.setPeerCount(len(b.servers))
	}
	if err != nil {
		b.disconnect(connection, err)
	} else if len(response) > 0 {
		_ = b.write(connection, response) // it fails only if the peer has disconnected, or has stopped reading
	}
}

// expireHandshakes closes each connection whose handshakeDeadline has passed.
func (b *balancer) expireHandshakes() {
	for len(b.handshaking) > 0 && !time.Now().Before(b.handshaking[0].handshakeDeadline) {
		b.disconnect(b.handshaking[0], fmt.Errorf("timeout after %v: %w", b.handshakeTimeout, errIncompleteHandshake))
	}
}

// getPollTimeout returns the time until the next handshakeDeadline, or noTimeout if there is none.
func (b *balancer) getPollTimeout() time.Duration {
	if len(b.handshaking) == 0 {
		return noTimeout
	}
	return max(time.Until(b.handshaking[0].handshakeDeadline), 0)
}

func (b *balancer) disconnect(connection *serverConnection, cause error) {
	_ = b.write(connection, nil) // it fails only if the peer has disconnected, or has stopped reading
	b.remove(connection, cause)
}

// remove forgets a connection. cause is nil if the peer has closed it.
func (b *balancer) remove(connection *serverConnection, cause error) {
	delete(b.connections, string(connection.routingID))
	if !connection.isReady {
		b.handshaking = deleteConnection(b.handshaking, connection)
		b.record(problemHandshake, 1, cause)
		return
	}
	if cause != nil {
		b.record(problemMalformed, 1, cause)
	}
	b.servers = deleteConnection(b.servers, connection)
	b.setPeerCount(len(b.servers))
	b.handleDisconnect(connection)
}

func deleteConnection(connections []*serverConnection, connection *serverConnection) []*serverConnection {
	return slices.DeleteFunc(connections, func(other *serverConnection) bool { return other == connection })
}
