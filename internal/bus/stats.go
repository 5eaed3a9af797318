package bus

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ddsbus/ddsbus/internal/discovery"
)

// Stats counts what an endpoint has done since it was made, over all its connections.
type Stats struct {
	// Sent counts messages, requests or replies that were accepted for sending.
	Sent uint64 `json:"sent"`
	// Received counts those that were decoded and handed over.
	Received uint64 `json:"received"`
	// Dropped counts those that were lost: to a full backlog, their lifespan, the size limit, a
	// mismatched layout, or a gap in the connection.
	Dropped       uint64 `json:"dropped"`
	BytesSent     uint64 `json:"bytes_sent"`
	BytesReceived uint64 `json:"bytes_received"`
	DecodeErrors  uint64 `json:"decode_errors"`
	// Mismatches counts peers whose QoS, type, layout, codec or wire does not fit, and duplicate
	// servers.
	Mismatches      uint64 `json:"mismatches"`
	DeadlinesMissed uint64 `json:"deadlines_missed"`
	// DiscoveryTimeouts counts participants that a publisher's Connect gave up waiting for. Their
	// subscribers miss what is published until they are discovered.
	DiscoveryTimeouts uint64 `json:"discovery_timeouts"`
	// Panics counts callbacks that panicked.
	Panics uint64 `json:"panics"`
	// FailedCalls counts a client's calls that ended in an error, or a server's error replies.
	FailedCalls uint64 `json:"failed_calls"`
	// Backlog is the bytes now held for the handler, with the overhead of each message, topic and key.
	Backlog uint64 `json:"backlog"`
}

type counters struct {
	sent, received                       trafficCounter
	dropped, decodeErrors, mismatches    atomic.Uint64
	deadlinesMissed, panics, failedCalls atomic.Uint64
	discoveryTimeouts                    atomic.Uint64
}

// Stats returns the endpoint's counts.
func (e *Endpoint) Stats() Stats {
	c, s := &e.stats, e.session.Load()
	if s != nil {
		s.collect()
	}
	stats := Stats{
		Dropped: c.dropped.Load(), DecodeErrors: c.decodeErrors.Load(), Mismatches: c.mismatches.Load(),
		DeadlinesMissed: c.deadlinesMissed.Load(), Panics: c.panics.Load(), FailedCalls: c.failedCalls.Load(),
		DiscoveryTimeouts: c.discoveryTimeouts.Load(),
	}
	stats.Sent, stats.BytesSent = c.sent.read()
	stats.Received, stats.BytesReceived = c.received.read()
	if s != nil {
		stats.Backlog = e.children.Load().sumBacklogs() + uint64(s.consumer.GetBacklogBytes())
	}
	return stats
}

// EndpointStats is one connected endpoint's counts, with what tells it from the others.
type EndpointStats struct {
	ID    uint32
	Node  string
	Name  string
	Topic string
	Role  discovery.Role
	Wire  discovery.Wire
	Layer discovery.Layer
	Stats
}

// liveSessions holds the sessions of all nodes as keys, for AllStats.
var liveSessions sync.Map

// AllStats returns the counts of this process's connected endpoints, in the order they connected.
func AllStats() []EndpointStats {
	var all []EndpointStats
	for key := range liveSessions.Range {
		if s := key.(*session); s.Endpoint.session.Load() == s && !s.config.Builtin {
			c := &s.config
			all = append(all, EndpointStats{s.id, c.NodeName, c.Name, s.topic, c.Role, c.Wire, c.Layer, s.Stats()})
		}
	}
	slices.SortFunc(all, func(a, b EndpointStats) int { return cmp.Compare(a.ID, b.ID) })
	return all
}
