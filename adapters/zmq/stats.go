package zmq

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ddsbus/ddsbus/wrapper"
)

// logInterval is the least time between two log records of one problem on one route.
const logInterval = 5 * time.Second

// RouteStats holds one route's counts since the gateway started.
type RouteStats struct {
	// Forwarded counts the messages passed on, or the calls whose replies were.
	Forwarded uint64
	// Dropped counts the messages lost, or the calls that failed.
	Dropped uint64
	// Malformed counts the ZeroMQ messages that did not fit the framing.
	Malformed uint64
	// Peers is how many ZeroMQ sockets are connected now.
	Peers int
}

// A problem is a kind of log record.
type problem struct{ message, fix string }

var (
	problemMalformed = &problem{
		"a gateway route received malformed messages",
		`find the framing with "ddsbus-zmq inspect"; a request or a reply is one frame`,
	}
	problemHandshake = &problem{
		"a gateway route's peer failed the ZeroMQ handshake",
		`socket is the gateway's own end; "ddsbus-zmq inspect" shows the peer's type`,
	}
	problemRefused = &problem{
		"a gateway route dropped messages that it could not pass on",
		"keep messages within the framing and the size limit",
	}
	problemBusQueue = &problem{
		"a gateway route dropped messages on the bus",
		"a subscriber is slower than its publisher, or is cut off; publish less, or speed the subscriber up",
	}
	problemSubscriberStalled = &problem{
		"a gateway route dropped messages for a ZeroMQ subscriber",
		"the subscriber's queue is full; restart it, or speed it up",
	}
	problemSubscriberSkipped = &problem{
		"a gateway route dropped messages for one of its ZeroMQ subscribers, and drops more, uncounted, until that one reads again",
		"restart the subscriber, or speed it up; on a route of its own each drop is counted",
	}
	problemStopped = &problem{
		"a gateway route dropped messages that were still queued when it stopped",
		"stop the publishers before the gateway, or speed the ZeroMQ subscriber up",
	}
	problemCallFailed = &problem{
		"a gateway route dropped calls",
		"check that the server runs, and replies before the deadline",
	}
)

// counters counts a route's traffic and logs its problems.
type counters struct {
	node      *wrapper.Node
	routeName string
	forwarded atomic.Uint64
	peerCount atomic.Int64

	problemMutex sync.Mutex
	problems     map[*problem]*problemCount
	// busEndpoint is the publisher or subscriber whose own drops count as the route's, if any.
	busEndpoint  wrapper.Endpoint
	busDropCount uint64 // of those, how many are in problems
}

type problemCount struct {
	total, logged uint64
	lastCause     error
	logTime       time.Time
}

func (c *counters) getLogger() *slog.Logger { return c.node.Logger() }

// record counts occurrences of p. It logs them at once unless it has logged p recently. cause may be nil.
func (c *counters) record(p *problem, count uint64, cause error) {
	c.problemMutex.Lock()
	defer c.problemMutex.Unlock()
	c.recordLocked(p, count, cause)
}

func (c *counters) recordLocked(p *problem, count uint64, cause error) {
	if c.problems == nil {
		c.problems = map[*problem]*problemCount{}
	}
	entry := c.problems[p]
	if entry == nil {
		entry = &problemCount{}
		c.problems[p] = entry
	}
	entry.total += count
	entry.lastCause = cause
	c.logIfDue(p, entry, logInterval)
}

func (c *counters) logIfDue(p *problem, entry *problemCount, interval time.Duration) {
	if entry.logged == entry.total || time.Since(entry.logTime) < interval {
		return
	}
	attributes := []any{"route", c.routeName, "count", entry.total - entry.logged, "total", entry.total}
	if entry.lastCause != nil {
		attributes = append(attributes, "cause", entry.lastCause.Error())
	}
	c.getLogger().Warn("ddsbus: "+p.message, append(attributes, "fix", p.fix)...)
	entry.logged, entry.logTime = entry.total, time.Now()
}

func (c *counters) collectBusDrops() {
	if c.busEndpoint == nil {
		return
	}
	if total := c.busEndpoint.Stats().Dropped; total > c.busDropCount {
		c.recordLocked(problemBusQueue, total-c.busDropCount, nil)
		c.busDropCount = total
	}
}

// flushLog logs what record has held back, for each problem whose last record is older than interval.
func (c *counters) flushLog(interval time.Duration) {
	c.problemMutex.Lock()
	defer c.problemMutex.Unlock()
	c.collectBusDrops()
	for p, entry := range c.problems {
		c.logIfDue(p, entry, interval)
	}
}

func (c *counters) getStats() RouteStats {
	c.problemMutex.Lock()
	defer c.problemMutex.Unlock()
	c.collectBusDrops()
	stats := RouteStats{Forwarded: c.forwarded.Load(), Peers: int(c.peerCount.Load())}
	for p, entry := range c.problems {
		switch p {
		case problemHandshake:
		case problemMalformed:
			stats.Malformed += entry.total
		default:
			stats.Dropped += entry.total
		}
	}
	return stats
}
