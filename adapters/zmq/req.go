package zmq

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pebbe/zmq4"

	"github.com/ddsbus/ddsbus/wrapper"
)

const (
	// maxPendingBytes bounds a route's unanswered calls, where each counts callOverhead extra.
	maxPendingBytes = 256 << 20
	callOverhead    = 1 << 10
	// fallbackTimeout applies to a caller that does not send its deadline.
	fallbackTimeout = 5 * time.Minute
	// expiryInterval is how often expired calls are removed.
	expiryInterval = 50 * time.Millisecond
	// lastReplyDelay is how long a reply may arrive after its server's disconnection was reported.
	lastReplyDelay = 50 * time.Millisecond
	queryTimeout   = 2 * time.Second
)

var (
	errServerGone      = fmt.Errorf("%w: the ZeroMQ server disconnected", wrapper.NotConnected)
	errGatewayStopped  = fmt.Errorf("%w: the gateway stopped", wrapper.NotConnected)
	errDeadline        = fmt.Errorf("%w: the ZeroMQ server did not reply", wrapper.Timeout)
	errTooManyCalls    = fmt.Errorf("%w: the gateway has %d bytes of calls pending", wrapper.Overloaded, maxPendingBytes)
	errMissingEnvelope = errors.New("a reply lacks the frames that preceded its request's empty delimiter")
)

// A call is a request from the bus that has not been answered.
type call struct {
	request   []byte // nil once sent
	size      int64  // its share of maxPendingBytes
	deadline  time.Time
	responder *wrapper.Responder[wrapper.Payload]
	// connection is nil unless the call is in flight through a connectionPool.
	connection *callConnection
	// server is nil unless the call is in flight through a balancer.
	server *serverConnection
}

// A reqForwarder offers a service on the bus while a ZeroMQ server is connected. It sends requests
// through its DEALER socket, each with a call ID in the envelope, which a REP socket returns unseen.
// A ROUTER server sees the envelope, so it gets its requests through a connectionPool instead.
// A route that binds sends the same frames as the DEALER socket, but through a balancer.
type reqForwarder struct {
	*runningRoute
	server   *wrapper.Server[wrapper.Payload, wrapper.Payload] // nil unless the service is offered
	pool     *connectionPool                                   // nil unless the server is a ROUTER
	balancer *balancer                                         // nil unless the route binds

	incoming     mailbox[*call]
	pendingBytes atomic.Int64
	unsent       []*call
	inFlight     map[uint64]*call
	lastID       uint64
	expiryTime   time.Time // when expired calls were last removed
}

func (f *reqForwarder) open(context.Context) error { return f.openRequestSocket() }

func (f *reqForwarder) openRequestSocket() error {
	discardAtClose := func(s *zmq4.Socket) error { return s.SetLinger(0) }
	if f.Bind == "" {
		return f.openSocket(zmq4.DEALER, discardAtClose)
	}
	f.balancer = &balancer{
		runningRoute: f.runningRoute, handleReply: f.handleEnvelope, handleDisconnect: f.handleDisconnect,
		handshakeTimeout: defaultHandshakeTimeout, connections: map[string]*serverConnection{},
	}
	return f.openSocket(zmq4.STREAM, discardAtClose)
}

// handleDisconnect fails the calls of one of the balancer's servers.
func (f *reqForwarder) handleDisconnect(server *serverConnection) {
	for id, c := range f.inFlight {
		if c.server == server {
			f.finishCall(f.takeInFlight(id, false), nil, errServerGone)
		}
	}
	if len(f.balancer.servers) == 0 {
		f.withdrawService(errServerGone)
	}
}

// handleServerLoss fails the calls in flight. The DEALER socket would keep their requests for the
// next server, so it is replaced. ZMQ_IMMEDIATE would discard them too, but also the unread replies.
func (f *reqForwarder) handleServerLoss() error {
	if err := f.receiveLastReplies(); err != nil {
		return err
	}
	f.withdrawService(errServerGone)
	f.socket.close()
	f.setPeerCount(0)
	return f.openRequestSocket()
}

func (f *reqForwarder) close() { f.withdrawService(errGatewayStopped) }

func (f *reqForwarder) step(ctx context.Context) error {
	lostAllPeers, err := f.processServerEvents()
	if err != nil {
		return err
	}
	if lostAllPeers {
		return f.handleServerLoss()
	}
	if f.server == nil && f.peerCount.Load() > 0 {
		if err := f.offerService(ctx); err != nil {
			return err
		}
	}

	f.unsent = append(f.unsent, f.incoming.takeAll()...)
	f.expireCalls()
	if f.balancer != nil {
		f.balancer.expireHandshakes()
	}
	f.sendRequests()
	inFlightCount, peerCount := len(f.inFlight), f.peerCount.Load()
	more, err := f.receiveReplies()
	if err != nil {
		return err
	}
	timeout, descriptors := noTimeout, []int{f.socket.descriptor}
	switch {
	case more, f.peerCount.Load() > peerCount, len(f.unsent) > 0 && len(f.inFlight) < inFlightCount: // a reply has made room
		timeout = 0
	case len(f.unsent)+len(f.inFlight) > 0, f.server == nil && f.peerCount.Load() > 0:
		timeout = expiryInterval
	case f.balancer != nil:
		timeout = f.balancer.getPollTimeout()
	}
	if f.pool != nil {
		for _, c := range f.inFlight {
			descriptors = append(descriptors, c.connection.descriptor)
		}
	}
	return f.wait(timeout, descriptors...)
}

// processServerEvents is processEvents, except that a balancer tracks its servers itself.
func (f *reqForwarder) processServerEvents() (lostAllPeers bool, _ error) {
	if f.balancer == nil {
		return f.processEvents()
	}
	if !f.poller.isReadable(f.socket.monitorFD) {
		return false, nil
	}
	return false, f.socket.processEvents(func(connectionEvent) {})
}

// offerService leaves f.server nil if the server's socket type is not known yet.
func (f *reqForwarder) offerService(ctx context.Context) (err error) {
	if f.Connect != "" {
		ctx, cancel := context.WithTimeout(ctx, queryTimeout)
		defer cancel()
		peerType, err := querySocketType(ctx, f.address)
		if err != nil {
			f.record(problemHandshake, 1, err)
			return nil
		}
		if peerType == "ROUTER" {
			f.pool = &connectionPool{zmqContext: f.gateway.zmqContext, address: f.address}
		}
	}
	f.server, err = wrapper.NewServer(f.gateway.node, f.Service, f.acceptRequest, newBusOptions()...)
	return err
}

func (f *reqForwarder) withdrawService(cause error) {
	if f.server == nil {
		return
	}
	for id := range f.inFlight {
		f.finishCall(f.takeInFlight(id, false), nil, cause)
	}
	f.server.Stop()
	<-f.server.Done()
	for _, c := range append(f.unsent, f.incoming.takeAll()...) {
		f.finishCall(c, nil, cause)
	}
	if f.pool != nil {
		f.pool.close()
	}
	f.server, f.pool, f.unsent = nil, nil, nil
}

// acceptRequest is the handler on the bus.
func (f *reqForwarder) acceptRequest(ctx context.Context, request wrapper.Payload) (none wrapper.Payload, _ error) {
	c := &call{request: toBytes(request), size: int64(request.Len()) + callOverhead}
	if total := f.pendingBytes.Add(c.size); total > maxPendingBytes && total > c.size {
		f.pendingBytes.Add(-c.size)
		f.record(problemCallFailed, 1, errTooManyCalls)
		return none, errTooManyCalls
	}
	var hasDeadline bool
	if c.deadline, hasDeadline = ctx.Deadline(); !hasDeadline {
		c.deadline = time.Now().Add(fallbackTimeout)
	}
	c.responder = wrapper.DeferReply[wrapper.Payload](ctx)
	f.incoming.put(c, f.poller)
	return none, wrapper.ErrNoReply
}

func (f *reqForwarder) finishCall(c *call, reply []byte, err error) {
	f.pendingBytes.Add(-c.size)
	if err != nil {
		_ = c.responder.Fail(err) // if the server has stopped, that has failed the call already
	} else {
		err = c.responder.Reply(toPayload(reply))
	}
	if err != nil {
		f.record(problemCallFailed, 1, err)
	} else {
		f.forwarded.Add(1)
	}
}

// takeInFlight removes a call, and frees its connection.
func (f *reqForwarder) takeInFlight(id uint64, answered bool) *call {
	c := f.inFlight[id]
	delete(f.inFlight, id)
	if c != nil && c.connection != nil {
		f.pool.release(c.connection, answered)
	}
	if c != nil && c.server != nil {
		c.server.release(answered)
	}
	return c
}

func (f *reqForwarder) expireCalls() {
	now := time.Now()
	if now.Sub(f.expiryTime) < expiryInterval {
		return
	}
	f.expiryTime = now
	for id, c := range f.inFlight {
		if now.After(c.deadline) {
			f.finishCall(f.takeInFlight(id, false), nil, errDeadline)
		}
	}
	f.unsent = slices.DeleteFunc(f.unsent, func(c *call) bool {
		expired := now.After(c.deadline)
		if expired {
			f.finishCall(c, nil, errDeadline)
		}
		return expired
	})
	if f.pool == nil {
		return
	}
	if count := f.pool.claimEvictions(now, len(f.unsent)); count > 0 {
		for _, id := range slices.Sorted(maps.Keys(f.inFlight))[:count] {
			f.finishCall(f.takeInFlight(id, false), nil, errEvicted)
		}
	}
}

// sendRequests sends calls in order, until one has to wait for room.
func (f *reqForwarder) sendRequests() {
	for len(f.unsent) > 0 {
		c, id := f.unsent[0], f.lastID+1
		var err error
		switch {
		case time.Now().After(c.deadline):
			err = errDeadline
		case f.pool != nil:
			c.connection, err = f.pool.send(c.request)
		case f.balancer != nil:
			c.server, err = f.balancer.send(id, binary.BigEndian.AppendUint64(nil, id), nil, c.request)
		default:
			err = sendMessage(f.socket.Socket, zmq4.DONTWAIT, binary.BigEndian.AppendUint64(nil, id), nil, c.request)
		}
		if wouldBlock(err) {
			return
		}
		f.unsent[0], f.unsent = nil, f.unsent[1:]
		if err != nil {
			f.finishCall(c, nil, err)
			continue
		}
		c.request, f.inFlight[id], f.lastID = nil, c, id
	}
}

func (f *reqForwarder) receiveReplies() (more bool, _ error) {
	if f.pool != nil {
		for id, c := range f.inFlight {
			var reply [][]byte
			if c.connection.justSent || f.poller.isReadable(c.connection.descriptor) {
				var err error
				if reply, err = c.connection.receive(); err != nil {
					return false, err
				}
			}
			if reply != nil {
				f.handleReply(id, reply)
			}
		}
	}
	if f.balancer != nil {
		return receiveMessages(f.socket.Socket, f.balancer.handleInput)
	}
	return receiveMessages(f.socket.Socket, f.handleEnvelope)
}

// handleEnvelope takes a reply that starts with its call ID.
func (f *reqForwarder) handleEnvelope(frames [][]byte) {
	if len(frames) < 2 || len(frames[0]) != 8 || len(frames[1]) != 0 || f.pool != nil {
		f.record(problemMalformed, 1, errMissingEnvelope)
		return
	}
	f.handleReply(binary.BigEndian.Uint64(frames[0]), frames[2:])
}

// receiveLastReplies is for a server that replies and exits at once.
func (f *reqForwarder) receiveLastReplies() error {
	if len(f.inFlight) > 0 {
		time.Sleep(lastReplyDelay)
	}
	f.poller.forgetResults()
	for {
		if more, err := f.receiveReplies(); !more {
			return err
		}
	}
}

func (f *reqForwarder) handleReply(id uint64, body [][]byte) {
	switch c := f.takeInFlight(id, true); {
	case c == nil: // the call has expired, and was counted then
	case len(body) == 1:
		f.finishCall(c, body[0], nil)
	default:
		err := fmt.Errorf("%w: the ZeroMQ server's reply has %d frames", wrapper.DecodeError, len(body))
		f.record(problemMalformed, 1, err)
		f.finishCall(c, nil, err)
	}
}
