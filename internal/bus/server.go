package bus

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/receivequeue"
	"github.com/ddsbus/ddsbus/internal/sendqueue"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wakeup"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// handlerTimeout is how long a stopped server keeps the way open for handlers that are still running.
const handlerTimeout = time.Second

// maxFailureText bounds the text of an error that is sent to a client.
const maxFailureText = 16 << 10

// A Server answers requests on either wire.
type Server struct {
	Endpoint
	handle func(*Request)
}

// NewServer returns a server that is not connected.
func NewServer(config Config, handle func(*Request)) *Server {
	srv := &Server{handle: handle}
	srv.init(config, srv.open)
	return srv
}

// serving is a server's session.
type serving struct {
	*session
	handle     func(*Request)
	ctx        context.Context
	slots      chan struct{} // one value for each concurrent handler that is running
	native     *nativeServer // nil on the legacy wire
	isShutDown atomic.Bool   // replies can no longer be sent

	requestMu sync.Mutex
	callers   map[*receivequeue.Stream][]*caller
	pruneAt   int        // the number of streams at which the closed ones are next forgotten
	refused   []*Request // to be failed once requestMu is released
}

// A caller is a client as a server knows it.
type caller struct {
	server *serving
	// peer is nil for a foreign client, which has no inbox to tell of failures.
	peer          *peer.Peer
	client, inbox uint32
	id            string                   // as getClientID returns it, on the native wire
	timeouts      *timeoutReceiver         // nil unless it is a native client that sends them
	identity      *cyclone.RequestIdentity // nil unless it is on rmw_fastrtps, which has a caller for each request
	started       atomic.Uint64            // the last of its calls that reached the handler
}

// open offers a service.
func (srv *Server) open(_ context.Context, s *session) error {
	ctx, cancel := context.WithCancel(context.Background())
	s.atStop(cancel)
	v := &serving{session: s, handle: srv.handle, ctx: ctx, callers: map[*receivequeue.Stream][]*caller{}}
	s.sender.MaxQueued = 0 // the high-water mark is for requests, whose refusals must not be dropped
	if s.config.Concurrency > 1 {
		v.slots = make(chan struct{}, s.config.Concurrency)
		s.waitForHandlers = v.waitForHandlers
	}
	var withdraw func()
	if s.config.Wire == discovery.NativeWire {
		if err := v.openNative(); err != nil {
			return err
		}
		withdraw = s.advertise(s.topic, v.native.requests.dds.GUID(), v.native.replies.dds.GUID())
	} else {
		s.joinInbox(&receivequeue.Service{HeaderSize: wire.CallHeaderSize + wire.TimeoutHeaderSize, Receive: v.onFrame})
		withdraw = s.advertise(s.topic)
	}
	s.atStop(s.watchForMismatches(s.topic, s.names))
	s.atStop(func() {
		cancel()
		withdraw()
		if v.native != nil {
			v.native.requests.close() // so that new calls wait for the next server
		}
		v.shutDown()
	})
	return nil
}

// shutDown lets running handlers reply, and then tells each client which of its calls never ran.
func (v *serving) shutDown() {
	if !wakeup.WaitTimeout(v.consumer.Idle(), stopGrace) {
		v.flushNative()
		v.multiplexer.Outbox.FlushAtStop()
		v.releaseStop() // a handler may be what called Stop
		wakeup.WaitTimeout(v.consumer.Idle(), handlerTimeout)
	}
	v.isShutDown.Store(true)
	v.flushNative()
	v.requestMu.Lock()
	v.pruneCallers()
	callers := slices.Concat(slices.Collect(maps.Values(v.callers))...)
	v.requestMu.Unlock()
	for _, c := range callers {
		c.send(wire.ReplyHeader{Seq: c.started.Load(), Status: wire.StatusShutdown}, nil, nil)
	}
	if !v.multiplexer.Outbox.FlushAtStop() {
		v.unflushedCount.Add(1)
	}
}

// flushNative sends the replies that are queued on the native wire.
func (v *serving) flushNative() {
	if v.native != nil {
		v.native.flushAtStop()
	}
}

// maxCallersPerStream bounds the clients that share a group, and so a stream, as they come and go.
const maxCallersPerStream = 4096

// getCaller returns a client among a stream's, which it adds if need be. The caller holds requestMu.
func (v *serving) getCaller(stream *receivequeue.Stream, client, inbox uint32) *caller {
	callers := v.callers[stream]
	for _, c := range callers {
		if c.client == client {
			return c
		}
	}
	if len(v.callers) >= v.pruneAt {
		v.pruneCallers()
	}
	c := &caller{server: v, peer: stream.Peer(), client: client, inbox: inbox}
	v.callers[stream] = append(callers[max(len(callers)+1-maxCallersPerStream, 0):], c)
	return c
}

func (v *serving) pruneCallers() {
	maps.DeleteFunc(v.callers, func(stream *receivequeue.Stream, _ []*caller) bool { return stream.IsClosed() })
	v.pruneAt = 2 * len(v.callers)
}

// onFrame takes a request on the legacy wire.
func (v *serving) onFrame(a receivequeue.Arrival) {
	h, headerSize := wire.ParseRequestHeader(a.Data)
	if len(a.Data) < headerSize {
		v.Report(problem.Decode, "", wire.ErrTruncated.Error())
		return
	}
	r := &Request{Data: a.Data[headerSize:], header: wire.NativeHeader{Seq: h.Seq}, expires: a.ExpiresAt}
	if h.HasTimeout {
		r.sentAt = a.Stream.EstimateSendTime(h.SentAt)
		r.setTimeout(h.Timeout)
	}
	v.requestMu.Lock()
	r.caller = v.getCaller(a.Stream, h.Client, h.Inbox)
	err := v.checkReceivedSize(a.Size - headerSize)
	if err == nil {
		v.admit(r)
	}
	if v.unlockRequests(); err != nil {
		_ = r.Fail(err) // only a server that has stopped cannot
	}
}

// admit queues a request, or refuses it if the backlog is full. The caller holds requestMu.
func (v *serving) admit(r *Request) {
	if !v.consumer.Admit((*requestTask)(r), r.Data) {
		v.refused = append(v.refused, r)
	}
}

// unlockRequests releases requestMu, and then fails the refused requests. Sending can deliver more.
func (v *serving) unlockRequests() {
	refused := v.refused
	v.refused = nil
	v.requestMu.Unlock()
	for _, r := range refused {
		v.ReportDrop(problem.Overloaded, 1, "", "")
		_ = r.Fail(status.Errorf(status.Overloaded, "the server's backlog is full"))
	}
}

// send sends a frame to a ddsbus client. The reply to r, unless that is nil, then waits for room.
func (c *caller) send(h wire.ReplyHeader, body []byte, r *Request) {
	if c.peer == nil {
		return
	}
	v := c.server
	h.Server = v.id
	var header [wire.CallHeaderSize]byte
	m := sendqueue.Message{Head: h.Put(&header), Body: body, Sender: &v.sender, Endpoint: c.client, IsFollowed: r != nil && r.isFollowed()}

	v.multiplexer.Outbox.Reply(c.peer, c.inbox, &m, r != nil)
}
