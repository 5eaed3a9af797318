package wrapper

import (
	"github.com/ddsbus/ddsbus/internal/bus"
	"github.com/ddsbus/ddsbus/internal/discovery"
)

// Stats counts what an endpoint has done, over all its connections. Every field but Backlog only grows.
type Stats struct {
	// Sent counts the messages, requests or replies that were accepted for sending.
	Sent uint64 `json:"sent"`
	// Received counts those that were decoded and passed to a handler or a caller.
	Received uint64 `json:"received"`
	// Dropped counts those lost to a full backlog, their lifespan, the size limit, a mismatched
	// layout, or a gap in the connection.
	Dropped uint64 `json:"dropped"`
	// BytesSent is the total payload size of what Sent counts.
	BytesSent uint64 `json:"bytes_sent"`
	// BytesReceived is the total payload size of what Received counts.
	BytesReceived uint64 `json:"bytes_received"`
	// DecodeErrors counts the payloads that could not be decoded.
	DecodeErrors uint64 `json:"decode_errors"`
	// Mismatches counts the peers whose QoS, type, layout, codec or wire does not fit, and duplicate servers.
	Mismatches uint64 `json:"mismatches"`
	// DeadlinesMissed counts the periods of QoS.Deadline that had no message.
	DeadlinesMissed uint64 `json:"deadlines_missed"`
	// DiscoveryTimeouts counts the participants that a publisher's Connect gave up waiting for. Their
	// subscribers miss what is published until they are discovered.
	DiscoveryTimeouts uint64 `json:"discovery_timeouts"`
	// Panics counts the callbacks that panicked.
	Panics uint64 `json:"panics"`
	// FailedCalls counts a client's calls that ended in an error, or a server's error replies.
	FailedCalls uint64 `json:"failed_calls"`
	// Backlog is the number of bytes now queued for the handler, with the overhead of each message,
	// topic and key.
	Backlog uint64 `json:"backlog"`
}

// Status is an endpoint's identity, state and counts at one moment.
type Status struct {
	// Name is the endpoint's name, as its Name method returns it.
	Name string `json:"name"`
	// Role is what the endpoint does.
	Role Role `json:"type"`
	// Address is what Connect was given, or "" while the endpoint is not connected.
	Address string `json:"address"`
	// Connected reports whether Connect has succeeded since the last Stop.
	Connected bool `json:"connected"`
	// Stats has the endpoint's counts.
	Stats
}

func convertStatus(s bus.Status) Status {
	return Status{Name: s.Name, Role: Role(s.Role), Address: s.Address, Connected: s.Connected, Stats: Stats(s.Stats)}
}

// String returns the status as a JSON object, the one that the legacy API's GetMonitoringInfo returns.
func (s Status) String() string {
	return bus.Status{
		Name: s.Name, Role: discovery.Role(s.Role), Address: s.Address, Connected: s.Connected, Stats: bus.Stats(s.Stats),
	}.String()
}

// EndpointStats is the counts of one connected endpoint, and what identifies it.
type EndpointStats struct {
	// ID is a number that no other connection in this process has.
	ID uint32
	// Node is the name of the endpoint's node.
	Node string
	// Name is the endpoint's own name.
	Name string
	// Topic is what Connect was given. For a legacy or Multi publisher or subscriber that is a label.
	Topic string
	// Role is what the endpoint does.
	Role Role
	// Wire is the wire that it is on.
	Wire Wire
	// Layer is the API that made it.
	Layer Layer
	// Stats has the endpoint's counts.
	Stats
}

// AllStats returns the counts of every connected endpoint in this process, of all nodes and of the
// legacy API too, in the order they connected. Package metrics gives them to Prometheus.
func AllStats() []EndpointStats {
	return convertSlice(bus.AllStats(), func(e bus.EndpointStats) EndpointStats {
		return EndpointStats{
			ID: e.ID, Node: e.Node, Name: e.Name, Topic: e.Topic,
			Role: Role(e.Role), Wire: Wire(e.Wire), Layer: Layer(e.Layer), Stats: Stats(e.Stats),
		}
	})
}
