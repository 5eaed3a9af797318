package bus

import (
	"cmp"
	"slices"
	"time"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/sendqueue"
	"github.com/ddsbus/ddsbus/internal/status"
	"github.com/ddsbus/ddsbus/internal/wire"
)

var errServerStopped = status.Errorf(status.NotConnected, "the server stopped before it replied")

// A legacyClient sends each request to one server's inbox. It prefers the newest server, since one
// that was killed on another host is advertised until its lease runs out.
type legacyClient struct {
	*calling
	servers []*discovery.Advert // the preferred one is last
}

func (k *calling) openLegacy() error {
	l := &legacyClient{calling: k}
	k.wire = l
	k.atStop(k.advertise(k.topic))
	k.atStop(k.participant.Cache.Watch(&discovery.Watcher{Name: k.topic, OnAdvert: l.onAdvert}))
	return nil
}

func (l *legacyClient) onAdvert(a *discovery.Advert, present bool) {
	if string(a.Topic) != l.topic || !l.matchesAdvert(a) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !present {
		l.servers = slices.DeleteFunc(l.servers, func(other *discovery.Advert) bool { return other == a })
		if len(l.sent) > 0 {
			l.abandonSoon(a)
		}
		return
	}
	at := len(l.servers)
	if at > 0 && l.servers[at-1].Since > a.Since {
		at--
	}
	l.servers = slices.Insert(l.servers, at, a)
	l.serverFound()
}

// abandonSoon fails the calls to a server that has gone, once its last replies and its shutdown notice
// have had time to come. They cannot go to another, since they may have run.
func (l *legacyClient) abandonSoon(server *discovery.Advert) {
	wait := lastReplyTimeout
	if !server.Peer.IsLost() {
		wait += handlerTimeout + sendqueue.StopTimeout
	}
	l.failCallsAfter(wait, errServerStopped, func(c *call) bool { return c.server == server })
}

func (l *legacyClient) available() bool { return len(l.servers) > 0 }

func (l *legacyClient) nextSeq(*call) uint64 { return l.seq + 1 }

func (l *legacyClient) post(c *call, sentAt time.Time) sendqueue.Pending {
	c.server = l.servers[len(l.servers)-1]
	h := wire.RequestHeader{
		Client: l.id, Inbox: l.multiplexer.ID, Seq: c.seq,
		HasTimeout: c.server.Deadlines, SentAt: sentAt.UnixNano(), Timeout: c.timeout,
	}
	var header [wire.CallHeaderSize + wire.TimeoutHeaderSize]byte
	return l.multiplexer.Outbox.Post(c.server.Peer, c.server.Inbox, &sendqueue.Message{
		Head: h.Put(&header), Body: c.request, Sender: &l.sender, Endpoint: c.server.Endpoint,
	})
}

func (l *legacyClient) flushAtStop() { l.multiplexer.Outbox.FlushAtStop() }

// missed puts a server that did not reply behind the others.
func (l *legacyClient) missed(c *call) {
	if i := slices.Index(l.servers, c.server); i > 0 {
		l.servers = slices.Insert(slices.Delete(l.servers, i, i+1), 0, c.server)
	}
}

// onServerShutdown moves the calls that never ran to another server, and fails the rest.
func (l *legacyClient) onServerShutdown(from *peer.Peer, h wire.ReplyHeader) {
	stopped := func(a *discovery.Advert) bool { return a.Peer == from && a.Endpoint == h.Server }
	l.servers = slices.DeleteFunc(l.servers, stopped)
	var unrun []*call
	for _, c := range l.sent {
		switch {
		case !stopped(c.server):
		case c.seq > h.Seq && l.available():
			unrun = append(unrun, c)
		default:
			l.end(c, nil, errServerStopped, false)
		}
	}
	slices.SortFunc(unrun, func(a, b *call) int { return cmp.Compare(a.seq, b.seq) })
	l.repost(unrun)
}
