package wrapper

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A Graph is what a node has discovered of the bus at one moment, including the node's own endpoints.
// The caller owns it. Its names come from other programs, so they may hold any bytes.
type Graph struct {
	// Participants are ordered by ID.
	Participants []ParticipantInfo
	// Endpoints are ordered by topic, role and node.
	Endpoints []EndpointInfo

	publishers []publisherRecord // the present ones, and then the last to have left
}

type publisherRecord struct {
	EndpointInfo
	sender uint16 // what its packets have in that field, on the legacy wire
}

func (g *Graph) addPublisher(a *discovery.Advert, e EndpointInfo) {
	if e.Role == RolePublisher {
		e.GUIDs = slices.Clone(e.GUIDs)
		g.publishers = append(g.publishers, publisherRecord{e, uint16(a.Inbox)})
	}
}

// convertSlice returns nil for an empty slice.
func convertSlice[From, To any](from []From, convert func(From) To) []To {
	to := slices.Grow([]To(nil), len(from))
	for _, element := range from {
		to = append(to, convert(element))
	}
	return to
}

// FindPublisher returns the endpoint that sent a message, given the Publisher and the Topic of its
// [MessageInfo]. It returns false if the publisher had not been discovered when the graph was taken,
// or if 256 other publishers have left since it did.
func (g Graph) FindPublisher(id PublisherID, topic string) (EndpointInfo, bool) {
	prefix := cyclone.GUID(id.core).Prefix()
	sender, participantID := binary.BigEndian.Uint16(id.core[len(prefix):]), prefix.String()
	isLegacy := id.core == wire.NewLegacyPublisherID(prefix, sender)
	for _, p := range g.publishers {
		if p.Participant.ID == participantID && (slices.Contains(p.GUIDs, id.String()) ||
			isLegacy && p.Wire == LegacyWire && p.Topic == topic && (sender == 0 || sender == p.sender)) {
			p.GUIDs = slices.Clone(p.GUIDs)
			return p.EndpointInfo, true
		}
	}
	return EndpointInfo{}, false
}

// ParticipantInfo describes a DDS participant: one process's presence on the bus.
type ParticipantInfo struct {
	// ID is its GUID prefix, in hexadecimal.
	ID string
	// Foreign reports whether it is not ddsbus, so that all that is known of it comes from DDS discovery.
	Foreign bool
	// Vendor is "Cyclone DDS", "Fast DDS", "RTI Connext" or "OpenDDS" if its GUID says so, and otherwise "".
	Vendor string
	// PID is its process ID, or 0 if it is foreign.
	PID int
	// Local reports whether it is ddsbus, and on this host.
	Local bool
	// Self reports whether it is the participant of the node that returned the graph.
	Self bool
	// Silent reports whether it is ddsbus and has not advertised all its endpoints, because it is new
	// or frozen, or has other security keys.
	Silent bool
	// UserData is its DDS user_data.
	UserData string
	// SharedMemoryError says why it last failed to set up shared memory, or is "" if it never has.
	SharedMemoryError string `json:",omitempty"`
}

// Graph returns every endpoint within the node's reach. Like a first publisher's Connect, the first
// call waits until the programs that were running before the node have been discovered. The error
// is Timeout or Canceled if ctx ends first, and NotConnected if the node is closed.
func (n *Node) Graph(ctx context.Context) (Graph, error) {
	var graph Graph
	err := n.WatchGraph(ctx, func(g Graph) bool {
		graph = g
		return false
	})
	return graph, err
}

// WatchGraph calls see with what Graph would return, and again after each change, on the caller's
// goroutine. Changes that come close together make one call, and a call may repeat the last graph.
// It returns nil once see returns false, and otherwise an error as Graph does. see may block, and
// create and stop endpoints.
func (n *Node) WatchGraph(ctx context.Context, see func(Graph) bool) error {
	return n.core.WatchDiscovery(ctx, func(cache *discovery.Cache) bool { return see(buildGraph(cache)) })
}

// AsObserver marks a subscriber as part of a tool that watches its topic on both wires.
// It is never a wire mismatch, and it does not hear bridges, so it gets each message once. It does
// not log publishers that offer less reliability or durability, which the tool sees in the graph.
// A publisher that connects to the topic on the native wire waits, for up to half a second, until
// the observer's process has subscribed there too. So a tool that observes the legacy wire, and learns
// native types from WatchGraph, still gets the first message.
func AsObserver() Option {
	return func(s *settings) {
		s.only("AsObserver", discovery.RoleSubscriber)
		s.Relay, s.Observer = true, true
	}
}

// AsLegacyObserver marks a subscriber as part of a tool that watches only the legacy wire. As with
// [AsObserver], it may ask for history without logging the publishers that have none. Unlike with that
// option it hears bridges, and publishers on the native wire do not wait for it.
func AsLegacyObserver() Option {
	return func(s *settings) {
		s.only("AsLegacyObserver", discovery.RoleSubscriber)
		s.Observer = true
	}
}

// AsGateway marks an endpoint on the legacy wire as one end of a gateway to another messaging system.
// Such ends never meet each other, so nothing that enters the bus through a gateway leaves through one.
// Unlike the ends of a bridge, they do meet bridges and observers.
func AsGateway() Option { return func(s *settings) { s.Gateway = true } }
