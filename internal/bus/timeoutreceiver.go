package bus

import (
	"maps"
	"sort"
	"time"

	"github.com/ddsbus/ddsbus/internal/collection"
	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/receivequeue"
	"github.com/ddsbus/ddsbus/internal/wire"
)

const (
	// timeoutQueryInterval is how long a request waits for its timeout before the server asks for it.
	timeoutQueryInterval = 50 * time.Millisecond
	// maxTimeoutRecords bounds the records of one client whose requests have not arrived.
	maxTimeoutRecords = 1 << 20
)

type clientKey struct {
	peer     cyclone.Prefix
	endpoint uint32
}

// A timeoutReceiver joins one native client's requests with their timeouts, which may arrive in
// either order. requestMu guards it.
type timeoutReceiver struct {
	server      *nativeServer
	records     collection.Queue[timeoutRecord] // in order
	lastSeq     uint64                          // of the last request
	waiting     collection.Queue[*Request]      // from the first whose timeout is missing, in order
	waitingCost int
	queryTimer  *time.Timer
	departed    bool
}

// getTimeoutReceiver returns nil for a writer that sends no timeouts. The caller holds requestMu.
func (n *nativeServer) getTimeoutReceiver(writer *cyclone.Entity) *timeoutReceiver {
	userData := wire.UserData(writer.QoS.UserData)
	if !userData.IsDDSBus() || userData.Get(wire.KeyDeadlines) == "" {
		return nil
	}
	key := clientKey{writer.GUID.Prefix(), userData.GetNumber(wire.KeyEndpoint)}
	if n.timeouts[key] == nil {
		n.timeouts[key] = &timeoutReceiver{server: n}
	}
	return n.timeouts[key]
}

// onRequestWriter keeps a departed client's timeoutReceiver until its last controls have had time to arrive.
func (n *nativeServer) onRequestWriter(writer *cyclone.Entity, present bool) {
	n.requestMu.Lock()
	defer n.requestMu.Unlock()
	if t := n.getTimeoutReceiver(writer); t != nil {
		if present && t.departed {
			t.dropWaiting() // their timeouts are no longer queried, so they would block every later request
		}
		if t.departed = !present; t.departed {
			time.AfterFunc(lastReplyTimeout, t.removeIfDeparted)
		}
	}
}

func (t *timeoutReceiver) removeIfDeparted() {
	n := t.server
	n.requestMu.Lock()
	defer n.requestMu.Unlock()
	if !t.departed {
		return
	}
	maps.DeleteFunc(n.timeouts, func(_ clientKey, other *timeoutReceiver) bool { return other == t })
	t.dropWaiting()
}

func (t *timeoutReceiver) dropWaiting() {
	if t.waiting.Len() > 0 {
		t.server.ReportDrop(problem.CallExpired, t.waiting.Len(), "", "")
	}
	t.waiting, t.waitingCost = collection.Queue[*Request]{}, 0
}

// addRequest admits r once its timeout, and those of the requests before it, are known.
func (t *timeoutReceiver) addRequest(r *Request) {
	n := t.server
	t.lastSeq = r.header.Seq
	for t.records.Len() > 0 && t.records.At(0).last < t.lastSeq {
		t.records.Pop()
	}
	if t.records.Len() > 0 && t.records.At(0).first <= t.lastSeq {
		r.setTimeout(t.records.At(0).timeout)
	}
	switch {
	case r.deadline != 0 && t.waiting.Len() == 0:
		n.admit(r)
	case t.waitingCost > max(n.config.QoS.Backlog, qos.DefaultBacklog):
		n.refused = append(n.refused, r)
	default:
		*t.waiting.Push() = r
		t.waitingCost += len(r.Data) + receivequeue.MessageOverhead
		if t.waiting.Len() == 1 {
			monotime.ResetTimer(&t.queryTimer, timeoutQueryInterval, t.queryTimeouts)
		}
	}
}

func (t *timeoutReceiver) addRecord(record timeoutRecord) {
	count := t.records.Len()
	if record.last > t.lastSeq && count < maxTimeoutRecords && (count == 0 || record.first > t.records.At(count-1).last) {
		*t.records.Push() = record
	}
	seqAt := func(i int) uint64 { return (*t.waiting.At(i)).header.Seq }
	first := sort.Search(t.waiting.Len(), func(i int) bool { return seqAt(i) >= record.first })
	for i := first; i < t.waiting.Len() && seqAt(i) <= record.last; i++ {
		if r := *t.waiting.At(i); r.deadline == 0 {
			r.setTimeout(record.timeout)
		}
	}
	for t.waiting.Len() > 0 && (*t.waiting.At(0)).deadline != 0 {
		r := *t.waiting.At(0)
		t.waiting.Pop()
		t.waitingCost -= len(r.Data) + receivequeue.MessageOverhead
		t.server.admit(r)
	}
	t.waiting.Shrink()
}

// queryTimeouts asks for timeouts that were lost in a partition, or sent before this server matched.
func (t *timeoutReceiver) queryTimeouts() {
	n := t.server
	n.requestMu.Lock()
	defer n.requestMu.Unlock()
	if t.waiting.Len() == 0 || n.stopped.Load() {
		return
	}
	c := (*t.waiting.At(t.waiting.Len() - 1)).caller
	if c.peer.IsLost() {
		t.departed = true
		time.AfterFunc(lastReplyTimeout, t.removeIfDeparted)
		return
	}
	if c.peer.Connect().CountQueuedControlBytes() == 0 {
		for i := range min(t.waiting.Len(), wire.TimeoutRangeSize) {
			if r := *t.waiting.At(i); r.deadline == 0 {
				c.peer.Post(wire.Control{Kind: wire.ControlTimeoutQuery, Stream: c.client, Inbox: c.inbox, Count: r.header.Seq})
			}
		}
	}
	t.queryTimer.Reset(timeoutQueryInterval)
}

func (n *nativeServer) onTimeoutControl(from *peer.Peer, c wire.Control) {
	record := timeoutRecord{c.Count, c.Count, time.Duration(c.Stamp)}
	if c.Kind == wire.ControlTimeoutRange {
		record.last += wire.TimeoutRangeSize - 1
	}
	n.requestMu.Lock()
	defer n.unlockRequests()
	if t := n.timeouts[clientKey{from.Prefix, c.Stream}]; t != nil && c.Kind != wire.ControlTimeoutQuery {
		t.addRecord(record)
	}
}
