package bus

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/internal/bufferpool"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/receivequeue"
	"github.com/ddsbus/ddsbus/internal/sendqueue"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wakeup"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// maxPending bounds the memory of a client's calls that have not ended.
const maxPending = 256 << 20

// With this many calls pending, an asynchronous one is taken as part of a burst.
const burstOfCalls = 16

// A Client makes calls on either wire.
type Client struct {
	Endpoint
	current atomic.Pointer[calling]
}

// NewClient returns a client that is not connected.
func NewClient(config Config) *Client {
	c := &Client{}
	c.init(config, c.open)
	return c
}

// calling is a client's session.
type calling struct {
	*session
	spinner wakeup.Spinner

	onTimeoutQuery func(*peer.Peer, wire.Control) // on the native wire

	mu      sync.Mutex
	wire    clientWire
	seq     uint64
	sent    map[uint64]*call
	unsent  []*call // waiting for a server, and some that have ended since
	pending pendingCalls
	arena   bufferpool.Arena // of requests
	cost    int
	timer   *time.Timer
	timerAt monotime.Time // zero unless the timer is set
	closed  bool
	found   chan struct{} // closed when a server appears; nil while nobody waits
	drained chan struct{} // nil until Shutdown, and closed once no call is pending

	// unansweredAtClose says that Stop ended calls whose requests may still be on their way.
	unansweredAtClose bool
}

// A clientWire is a wire's way of sending requests. Its methods are called under the client's lock.
type clientWire interface {
	// available reports whether there is a server.
	available() bool
	// nextSeq returns the number for a call that is about to be posted.
	nextSeq(c *call) uint64
	// post queues a request. The result is sent once the lock is released.
	post(c *call, sentAt time.Time) sendqueue.Pending
	// missed notes that a call got no answer.
	missed(c *call)
	// onServerShutdown deals with the calls that a server left behind when it stopped.
	onServerShutdown(from *peer.Peer, h wire.ReplyHeader)
	// flushAtStop sends the requests that are queued. It alone is called without the lock.
	flushAtStop()
}

// A call is a request that has not yet been given its outcome.
type call struct {
	request  []byte
	seq      uint64
	server   *discovery.Advert // on the legacy wire
	deadline monotime.Time
	index    int // among the pending calls, and -1 once it has ended
	sorted   bool

	startDeadline monotime.Time // the deadline that the server is told
	timeout       time.Duration // from when the request was sent until then

	reply  []byte
	err    error
	wake   chan struct{}       // of a synchronous call
	done   func([]byte, error) // of an asynchronous one
	unhook func() bool         // from its context
}

func (c *call) Run() { c.done(c.reply, c.err) }

// open prepares for calls to a service, which need not be there yet.
func (cl *Client) open(_ context.Context, s *session) error {
	k := &calling{session: s, sent: map[uint64]*call{}}
	s.sender.Backlog, s.sender.MaxQueued = maxPending, 0
	s.drainOutgoing = k.drainCalls
	open := k.openLegacy
	if s.config.Wire == discovery.NativeWire {
		open = k.openNative
	}
	if err := open(); err != nil {
		return err
	}
	s.joinInbox(&receivequeue.Service{HeaderSize: wire.CallHeaderSize, Receive: k.onFrame, ReceiveControl: k.onTimeoutQuery})
	s.atStop(s.watchForMismatches(s.topic, s.names))
	s.atStop(func() {
		cl.current.CompareAndSwap(k, nil)
		k.close()
		k.wire.flushAtStop()
	})
	cl.current.Store(k)
	return nil
}

func (k *calling) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.closed, k.unansweredAtClose = true, len(k.sent) > 0
	monotime.StopTimer(k.timer)
	for k.pending.len() > 0 {
		k.end(k.pending.earliest(), nil, status.Errorf(status.NotConnected, "the client was stopped"), false)
	}
	k.serverFound()
}

// Call sends a request and waits for the reply, which the caller owns. A timeout above zero
// applies along with ctx's deadline. With neither, CallTimeout does.
func (cl *Client) Call(ctx context.Context, timeout time.Duration, request []byte) ([]byte, error) {
	c := &call{request: request, wake: make(chan struct{}, 1)}
	k, err := cl.begin(ctx, timeout, c)
	if err != nil {
		return nil, err
	}
	start := k.spinner.Spin(c.wake)
	select {
	case <-c.wake:
	case <-ctx.Done():
		k.abandon(ctx, c)
		<-c.wake
	}
	k.spinner.RecordWait(start)
	return c.reply, c.err
}

// Go copies and sends a request. Unless it returns an error, done is called exactly once, in its
// turn among the client's callbacks.
func (cl *Client) Go(ctx context.Context, request []byte, done func(reply []byte, err error)) error {
	_, err := cl.begin(ctx, 0, &call{request: request, done: done})
	return err
}

func (cl *Client) begin(ctx context.Context, timeout time.Duration, c *call) (*calling, error) {
	k := cl.current.Load()
	if k == nil || k.stopped.Load() {
		return nil, status.Wrap("call with", cl.name, status.NotConnected)
	}
	start := monotime.Now() // read first, so that a delay cannot put the server's deadline later than that of ctx
	if deadline, ok := ctx.Deadline(); ok && (timeout <= 0 || time.Until(deadline) < timeout) {
		timeout = time.Until(deadline)
	} else if timeout <= 0 {
		timeout = qos.CallTimeout
	}
	c.deadline = monotime.Now() + min(timeout, monotime.MaxTimeout)
	c.startDeadline = start + min(timeout, monotime.MaxTimeout)
	if c.done != nil {
		if deadline, ok := ctx.Value(startDeadlineKey{}).(time.Time); ok {
			c.startDeadline = min(c.startDeadline, start+min(time.Until(deadline), monotime.MaxTimeout))
		}
	}
	err := k.config.checkSize(len(c.request))
	if ctx.Err() != nil {
		err = status.CheckContext(ctx)
	}
	var request sendqueue.Pending
	var pending int
	if err == nil {
		request, pending, err = k.add(ctx, c)
	}
	request.Send(c.done != nil && pending >= burstOfCalls)
	return k, status.Wrap("call", k.topic, err)
}

func (c *call) cost() int { return len(c.request) + 4*receivequeue.MessageOverhead }

// add also returns how many calls were pending.
func (k *calling) add(ctx context.Context, c *call) (_ sendqueue.Pending, pending int, _ error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	// The high-water mark bounds calls that wait for a server, as it bounded a socket's queue.
	pending = k.pending.len()
	waiting := k.config.MaxQueued > 0 && !k.wire.available() && pending >= k.config.MaxQueued+k.config.QoS.Depth
	if waiting || pending > 0 && k.cost+c.cost() > maxPending {
		return sendqueue.Pending{}, pending, status.Errorf(status.Overloaded, "%d calls are pending already", pending)
	}
	if k.closed || k.drained != nil || c.done != nil && !k.consumer.Enter() {
		return sendqueue.Pending{}, pending, status.NotConnected
	}
	if c.done != nil {
		c.request = k.arena.Clone(c.request)
	}
	k.cost += c.cost()
	k.pending.add(c)
	k.wakeBy(c.deadline)
	if c.done != nil && ctx.Done() != nil {
		c.unhook = context.AfterFunc(ctx, func() { k.abandon(ctx, c) })
	}
	k.stats.sent.add(len(c.request))
	return k.post(c), pending, nil
}

// post numbers a call and queues it, or keeps it until there is a server.
func (k *calling) post(c *call) sendqueue.Pending {
	if !k.wire.available() {
		if len(k.unsent) > 2*k.pending.len() {
			k.unsent = slices.DeleteFunc(k.unsent, (*call).ended)
		}
		c.seq, k.unsent = 0, append(k.unsent, c)
		return sendqueue.Pending{}
	}
	sentAt := time.Now()
	c.timeout = c.startDeadline - monotime.FromTime(sentAt)
	k.seq = k.wire.nextSeq(c)
	c.seq = k.seq
	k.sent[c.seq] = c
	return k.wire.post(c, sentAt)
}

func (c *call) ended() bool { return c.index < 0 }

// repost sends calls that have not gone to any server that could run them.
func (k *calling) repost(calls []*call) {
	var last sendqueue.Pending
	for _, c := range calls {
		if !c.ended() {
			delete(k.sent, c.seq)
			last = cmp.Or(k.post(c), last)
		}
	}
	if last != (sendqueue.Pending{}) {
		go last.Send(false)
	}
}

// serverFound sends the calls that were waiting for a server.
func (k *calling) serverFound() {
	waiting := k.unsent
	k.unsent = nil
	k.repost(waiting)
	if k.found != nil {
		close(k.found)
		k.found = nil
	}
}

// WaitForServer returns once there is a server to call.
func (cl *Client) WaitForServer(ctx context.Context) error {
	for k := cl.current.Load(); k != nil && !k.stopped.Load(); {
		k.mu.Lock()
		if k.found == nil {
			k.found = make(chan struct{})
		}
		available, closed, found := k.wire.available(), k.closed, k.found
		k.mu.Unlock()
		if closed {
			break
		}
		if available {
			return nil
		}
		if err := wakeup.WaitContext(ctx, found); err != nil {
			return status.Wrap("wait for a server of", k.topic, err)
		}
	}
	return status.Wrap("wait for a server with", cl.name, status.NotConnected)
}

// end gives a call its outcome, unless it has one. The caller holds mu. On the receive thread the
// callback is left in the queue, to be dispatched with the rest of the sample.
func (k *calling) end(c *call, reply []byte, err error, onReceiveThread bool) {
	if c.ended() {
		return
	}
	k.pending.remove(c)
	delete(k.sent, c.seq)
	k.cost -= c.cost()
	c.request, c.reply, c.err = nil, reply, status.Wrap("call", k.topic, err)
	if err != nil {
		k.stats.failedCalls.Add(1)
	} else {
		k.stats.received.add(len(reply))
	}
	if c.unhook != nil {
		c.unhook()
	}
	if c.done == nil {
		wakeup.Signal(c.wake)
	} else {
		k.consumer.PostCompletion(c, onReceiveThread)
	}
	if k.drained != nil && k.pending.len() == 0 {
		close(k.drained)
	}
}

// failCallsAfter waits for delay in the background, and then ends with err the sent calls that match.
func (k *calling) failCallsAfter(delay time.Duration, err error, matches func(*call) bool) {
	time.AfterFunc(delay, func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		for _, c := range k.sent {
			if matches(c) {
				k.end(c, nil, err, false)
			}
		}
	})
}

// answer ends the call with that number, if it is still waiting. Only a receivequeue.Service calls it.
func (k *calling) answer(seq uint64, reply []byte, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if c := k.sent[seq]; c != nil {
		k.end(c, reply, err, true)
	}
}

// onFrame takes a reply on the legacy wire, or a failure on either.
func (k *calling) onFrame(a receivequeue.Arrival) {
	if len(a.Data) < wire.CallHeaderSize {
		k.Report(problem.Decode, "", wire.ErrTruncated.Error())
		return
	}
	switch h, body := wire.ParseReplyHeader(a.Data), a.Data[wire.CallHeaderSize:]; {
	case h.Status == status.Success || a.IsOversized():
		err := k.checkReceivedSize(a.Size - wire.CallHeaderSize)
		if err != nil {
			body = nil
		}
		k.answer(h.Seq, body, err)
	case h.Status == wire.StatusShutdown:
		k.mu.Lock()
		defer k.mu.Unlock()
		k.wire.onServerShutdown(a.Stream.Peer(), h)
	default:
		k.answer(h.Seq, nil, &remoteError{code: h.Status, text: string(body)})
	}
}

// Undecodable counts and logs a reply that its caller could not decode.
func (cl *Client) Undecodable(err error) {
	if k := cl.current.Load(); k != nil {
		k.Report(problem.Decode, "", err.Error())
	}
}

// A remoteError is a failure that a server reported.
type remoteError struct {
	code status.Code
	text string
}

func (e *remoteError) Error() string { return e.text }

func (e *remoteError) Unwrap() error { return e.code }
