package bus

import (
	"fmt"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/receivequeue"
	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/sendqueue"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A nativeClient writes a service's request topic, and picks its own replies from the reply topic.
type nativeClient struct {
	*calling
	guid      uint64
	requests  nativeWriter
	stripper  headerStripper
	solicitor *heartbeatSolicitor
	replies   nativeReader
	// servers holds what has been matched of each server, by serviceid. The client's lock guards it.
	servers         map[string]*serverEnds
	usable          int
	hasMixedServers bool // some read requests with a header, and some without

	timeoutTargets map[cyclone.Handle]timeoutTarget // by request reader
	planner        timeoutPlanner
}

type serverEnds struct {
	readers, writers int
	prefix           cyclone.Prefix
	endpoint         uint32 // of a ddsbus server
	stopped          bool
	headerless       bool
	isSoliciting     bool // it is headerless, and the reply reader is not yet ready for it
}

func (e *serverEnds) usable() bool {
	return e.readers > 0 && e.writers > 0 && !e.stopped && !e.isSoliciting
}

func (k *calling) openNative() error {
	guid, id := wire.NewRandomID()
	n := &nativeClient{calling: k, guid: guid, servers: map[string]*serverEnds{}, timeoutTargets: map[cyclone.Handle]timeoutTarget{}}
	k.wire, k.onTimeoutQuery = n, n.answerTimeoutQuery
	n.requests.nativeEnd, n.replies.nativeEnd = k.newServiceEnds(wire.KeyClient, id)
	n.requests.matched, n.replies.matched = n.onServer, n.onServer
	n.solicitor = newHeartbeatSolicitor(k.attachment.dds, &n.replies.nativeEnd)
	k.atStop(n.solicitor.stop)
	if err := n.replies.open(k.session, &receivequeue.Service{HeaderSize: wire.CallHeaderSize, Receive: n.onReply}); err != nil {
		return err
	}
	n.requests.qos.KeepAll, n.requests.qos.Lifespan = true, k.config.QoS.Lifespan // unlike in ROS 2
	if err := n.requests.open(k.session, wire.StallTimeout); err != nil {
		return err
	}
	if _, _, isROS := ros2.NameOf(k.names.forward); isROS {
		n.stripper.install(&n.requests)
	}
	k.atStop(k.advertise(k.topic, n.requests.dds.GUID(), n.replies.dds.GUID()))
	return nil
}

func (n *nativeClient) onServer(e *cyclone.Entity, present bool) {
	userData, bare := wire.UserData(e.QoS.UserData), headerless(e)
	id := userData.Get(wire.KeyService)
	if bare {
		id = e.GUID.Prefix().String()
	}
	var target timeoutTarget
	if present && e.Kind == cyclone.KindReader && userData.IsDDSBus() && userData.Get(wire.KeyDeadlines) != "" {
		target.peer = n.participant.Cache.GetPeer(e.GUID.Prefix())
		target.inbox = userData.GetNumber(wire.KeyInbox)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if delete(n.timeoutTargets, e.Handle); target.peer != nil && target.peer.IsDDSBus {
		n.timeoutTargets[e.Handle] = target
		n.planner.endRange()
	}
	ends := n.servers[id]
	if ends == nil {
		ends = &serverEnds{prefix: e.GUID.Prefix(), endpoint: userData.GetNumber(wire.KeyEndpoint), headerless: bare, isSoliciting: bare}
		n.servers[id] = ends
	}
	change := 1
	if !present {
		change = -1
	}
	n.update(ends, func() {
		if e.Kind == cyclone.KindReader {
			ends.readers += change
		} else {
			ends.writers += change
		}
	})
	switch {
	case ends.readers == 0 && ends.writers == 0:
		delete(n.servers, id)
		n.giveUpSoon()
	case present && ends.isSoliciting && ends.readers > 0 && ends.writers > 0:
		// This also gives it time to discover the reply reader, for which it does not wait.
		n.solicitor.solicit(func() {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.update(ends, func() { ends.isSoliciting = false })
		})
	}
}

// update changes what is known of a server, and acts on the result.
func (n *nativeClient) update(ends *serverEnds, change func()) {
	was := ends.usable()
	change()
	var with, without bool
	for _, s := range n.servers {
		with = with || s.readers > 0 && !s.headerless
		without = without || s.readers > 0 && s.headerless
	}
	n.stripper.on.Store(without)
	n.hasMixedServers = with && without

	switch is := ends.usable(); {
	case was && !is:
		n.usable--
	case is && !was:
		if n.usable++; n.usable > 1 {
			n.reportMismatch(problem.DuplicateServers, "", fmt.Sprintf("there are %d", n.usable))
		}
		n.serverFound()
	}
}

// lastReplyTimeout is how long after a server has been unmatched its replies may still come.
const lastReplyTimeout = 500 * time.Millisecond

var errServerGone = status.Errorf(status.NotConnected, "the server has gone")

// giveUpSoon fails the calls in flight if their last server has gone without a shutdown notice. A call
// with a distant deadline, such as for an action's result, would otherwise wait for nothing.
func (n *nativeClient) giveUpSoon() {
	if last := n.seq; len(n.servers) == 0 && len(n.sent) > 0 {
		n.failCallsAfter(lastReplyTimeout, errServerGone, func(c *call) bool { return c.seq <= last })
	}
}

func (n *nativeClient) available() bool { return n.usable > 0 }

func (n *nativeClient) post(c *call, sentAt time.Time) sendqueue.Pending {
	if n.hasMixedServers {
		n.end(c, nil, errMixedServers, false)
		return sendqueue.Pending{}
	}
	request, _, err := n.requests.wstrings.encode(c.request)
	if err != nil {
		n.end(c, nil, err, false)
		return sendqueue.Pending{}
	}
	var prefix [wire.NativePrefixSize]byte
	head, body := wire.NativeHeader{GUID: n.guid, Seq: c.seq}.Wrap(&prefix, request)
	return n.postWithTimeout(c, &sendqueue.Message{Head: head, Body: body}, sentAt)
}

var errMixedServers = status.Errorf(status.Incompatible,
	"the service has a server on rmw_fastrtps and another that is not, and one would misread the request: stop one of them")

func (n *nativeClient) missed(*call) {}

// onServerShutdown fails the calls in flight, unless another server has them too.
func (n *nativeClient) onServerShutdown(from *peer.Peer, h wire.ReplyHeader) {
	for _, ends := range n.servers {
		if ends.usable() && ends.prefix == from.Prefix && ends.endpoint == h.Server {
			ends.stopped = true
			n.usable--
		}
	}
	if n.usable > 0 {
		return
	}
	for _, c := range n.sent {
		n.end(c, nil, errServerStopped, false)
	}
}

// callOf returns the number of the call that a reply answers, or 0 if it answers none of ours, and
// how much of it is header.
func (n *nativeClient) callOf(a *receivequeue.Arrival) (seq uint64, headerSize int) {
	if headerless(a.Writer) {
		request, ok := a.Sample.Related()
		if !ok {
			n.Report(problem.Decode, "", "a reply has neither a header nor a related sample identity")
		}
		return n.stripper.callOf(request), 0
	}
	header, ok := wire.ParseNativeHeader(a.Data)
	if !ok {
		n.Report(problem.Decode, "", fmt.Sprintf("a reply of %d bytes has no room for its header", len(a.Data)))
	}
	if !ok || header.GUID != n.guid {
		return 0, 0
	}
	return header.Seq, wire.CallHeaderSize
}

func (n *nativeClient) onReply(a receivequeue.Arrival) {
	switch seq, headerSize := n.callOf(&a); {
	case seq == 0:
	case a.IsOversized():
		n.answer(seq, nil, n.checkReceivedSize(a.Size-headerSize))
	default:
		n.answer(seq, n.decodeCallWStrings(&n.config.ReplyType, wire.Unwrap(a.Data, headerSize), a.Writer), nil)
	}
}
