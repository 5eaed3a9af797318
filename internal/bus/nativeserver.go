package bus

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/netconfig"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/receivequeue"
	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/sendqueue"
	"github.com/ddsbus/ddsbus/internal/wakeup"
	"github.com/ddsbus/ddsbus/internal/wire"
)

const (
	// replyStallTimeout is shorter than a publisher's, since all clients share the reply writer.
	replyStallTimeout = 20 * time.Millisecond
	// parkTime is how long a reply waits for its client's reader to be discovered.
	parkTime = 10 * time.Second
)

// A nativeServer reads a service's request topic and writes its reply topic.
type nativeServer struct {
	*serving
	requests nativeReader
	replies  nativeWriter
	timeouts map[clientKey]*timeoutReceiver // guarded by requestMu

	replyMu sync.Mutex
	clients map[string]int // matched reply readers, by getClientID
	// parked replies are for clients whose request came before the discovery of their reply reader.
	// Written then, they would never reach it.
	parked     []parkedReply
	parkedSize int
	unparked   chan struct{}
}

type parkedReply struct {
	client string
	sample []byte
	change cyclone.Change
	at     monotime.Time
}

func (v *serving) openNative() error {
	n := &nativeServer{
		serving: v, clients: map[string]int{}, unparked: make(chan struct{}, 1), timeouts: map[clientKey]*timeoutReceiver{},
	}
	v.native = n
	v.joinInbox(&receivequeue.Service{Receive: func(receivequeue.Arrival) {}, ReceiveControl: n.onTimeoutControl}) // only for controls
	_, id := wire.NewRandomID()
	n.requests.nativeEnd, n.replies.nativeEnd = v.newServiceEnds(wire.KeyService, id)
	if _, _, isROS := ros2.NameOf(v.names.forward); isROS && v.participant.CheckFastDDSClients() == nil {
		n.requests.extra = n.requests.extra.With(wire.KeyHeaderless, "1") // for the doctor
	}
	n.requests.matched, n.replies.matched = n.onRequestWriter, n.onClient
	if err := n.replies.open(v.session, replyStallTimeout); err != nil {
		return err
	}

	if err := n.requests.open(v.session, &receivequeue.Service{HeaderSize: wire.CallHeaderSize, Receive: n.onRequest}); err != nil {
		return err
	}
	v.atStop(v.participant.Cache.Watch(&discovery.Watcher{Name: v.names.forward, OnEntity: func(e *cyclone.Entity) {
		theirs := wire.UserData(e.QoS.UserData)
		switch other := theirs.Get(wire.KeyService); {
		case v.stopped.Load(): // a successor is no duplicate
		case !qos.MatchPartitions(e.QoS.Partition, v.config.QoS.Partition) || v.config.Host.IsSet() || netconfig.ParseHost(theirs).IsSet():
		case e.Kind == cyclone.KindReader && (other != "" && other != id || headerless(e)):
			v.reportMismatch(problem.DuplicateServers, "", "the other server is "+e.GUID.String())
		case headerless(e):
			if err := v.participant.CheckFastDDSClients(); err != nil {
				v.reportMismatch(problem.HeaderlessClient, "", fmt.Sprintf("the client is %v: %v", e.GUID, err))
			}
		}
	}}))
	return nil
}

// parseRequest returns nil for a sample that cannot be answered. The caller holds requestMu.
func (n *nativeServer) parseRequest(a *receivequeue.Arrival) *Request {
	callers := n.callers[a.Stream]
	if len(callers) == 0 && headerless(a.Writer) {
		return n.parseHeaderlessRequest(a)
	}
	header, ok := wire.ParseNativeHeader(a.Data)
	if !ok {
		n.Report(problem.Decode, "", fmt.Sprintf("a request of %d bytes has no room for its header", len(a.Data)))
		return nil
	}
	if len(callers) == 0 {
		userData := wire.UserData(a.Writer.QoS.UserData)
		c := n.getCaller(a.Stream, userData.GetNumber(wire.KeyEndpoint), userData.GetNumber(wire.KeyInbox))
		if c.id, callers = userData.Get(wire.KeyClient), []*caller{c}; c.peer != nil {
			c.timeouts = n.getTimeoutReceiver(a.Writer)
		}
	}
	// A ddsbus client omits the header for a server on rmw_fastrtps. What it has queued by the time
	// it finds this one too arrives here without.
	if c := callers[0]; c.peer != nil && c.id != "" && !header.IsFrom(c.id) {
		n.ReportDrop(problem.DuplicateServers, 1, "", "")
		return nil
	}
	return &Request{
		Data: wire.Unwrap(a.Data, wire.CallHeaderSize), caller: callers[0], header: header,
		expires: a.ExpiresAt, sentAt: a.Stream.EstimateSendTime(a.Stamp),
	}
}

func (n *nativeServer) onRequest(a receivequeue.Arrival) {
	n.requestMu.Lock()
	r := n.parseRequest(&a)
	size, isOversized := a.Size-wire.CallHeaderSize, a.IsOversized()
	if r != nil && r.caller.identity != nil { // the reader's limit allows for a header
		size, isOversized = a.Size, isOversized || n.config.checkSize(a.Size-sendqueue.MaxPadding) != nil
	}
	if r != nil && !isOversized {
		n.decodeRequestWStrings(r, a.Writer)
	}
	switch {
	case r == nil || isOversized:
	case r.caller.timeouts != nil:
		r.caller.timeouts.addRequest(r)
	default:
		n.admit(r)
	}
	if n.unlockRequests(); r != nil && isOversized {
		_ = r.Fail(n.checkReceivedSize(size)) // only a server that has stopped cannot
	}
}

func (n *nativeServer) reply(r *Request, sample []byte) {
	var m sendqueue.Message
	if identity := r.caller.identity; identity != nil {
		m.Head, m.Body, m.Change = sample, identity.AppendInlineQoS(make([]byte, 0, cyclone.InlineQoSSize)), cyclone.HasInlineQoS
	} else {
		var prefix [wire.NativePrefixSize]byte
		m.Head, m.Body = r.header.Wrap(&prefix, sample)
	}
	n.replyMu.Lock()
	if client := r.caller.id; client != "" && n.clients[client] == 0 {
		n.park(client, slices.Concat(m.Head, m.Body), m.Change)
		n.replyMu.Unlock()
		return
	}
	n.replyMu.Unlock()
	m.IsFollowed = r.isFollowed()
	n.replies.stream.Reply(&m)
}

func (n *nativeServer) park(client string, sample []byte, change cyclone.Change) {
	for len(n.parked) > 0 && (n.parkedSize > qos.DefaultBacklog || monotime.Now()-n.parked[0].at > parkTime) {
		n.parkedSize -= len(n.parked[0].sample) + receivequeue.MessageOverhead
		n.parked[0] = parkedReply{}
		n.parked = n.parked[1:]
		n.ReportDrop(problem.StalledReceiver, 1, "", "")
	}
	n.parked = append(n.parked, parkedReply{client, sample, change, monotime.Now()})
	n.parkedSize += len(sample) + receivequeue.MessageOverhead
}

func (n *nativeServer) onClient(reader *cyclone.Entity, present bool) {
	client := getClientID(reader)
	n.replyMu.Lock()
	defer n.replyMu.Unlock()
	if !present {
		if n.clients[client]--; n.clients[client] == 0 {
			delete(n.clients, client)
		}
		return
	}
	n.clients[client]++
	n.parked = slices.DeleteFunc(n.parked, func(p parkedReply) bool {
		if p.client == client {
			n.parkedSize -= len(p.sample) + receivequeue.MessageOverhead
			pending, _ := n.replies.stream.Post(&sendqueue.Message{Body: p.sample, Change: p.change}, time.Now())
			go pending.Send(false)
		}
		return p.client == client
	})
	wakeup.Signal(n.unparked)
}

func (n *nativeServer) flushAtStop() {
	// A reply that has only just been parked is about to go out.
	fresh := func() bool {
		n.replyMu.Lock()
		defer n.replyMu.Unlock()
		return len(n.parked) > 0 && monotime.Now()-n.parked[len(n.parked)-1].at < handlerTimeout
	}
	for fresh() {
		wakeup.WaitTimeout(n.unparked, stopGrace)
	}
	n.replies.flushAtStop()
}
