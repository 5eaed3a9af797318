package zmq

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/ddsbus/ddsbus/wrapper"
)

// announcementPrefix starts the topic of an announcement. docs/wire.md specifies the rest.
const announcementPrefix = "ddsbus/gateway/"

// An announcement shows a route to tools and to other gateways. It is an idle publisher, whose topic
// holds the route and whose type name holds its state and the other fields.
type announcement struct {
	// rank is lower in an older gateway.
	rank string
	// peerID is equal in routes whose sockets have the same type and lead to the same peer.
	peerID string
	route  string // as Route.String writes it
}

func newRank() string { return fmt.Sprintf("%020d.%s", time.Now().UnixNano(), rand.Text()) }

// computePeerID includes the kernel and the namespaces, because one address means different peers on
// two robots or in two containers.
func (r *runningRoute) computePeerID() string {
	bootID, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil || r.Bind != "" {
		return rand.Text()
	}
	namespaceLink := "/proc/self/ns/net"
	if r.address.isFile() {
		namespaceLink = "/proc/self/ns/mnt"
	}
	namespace, _ := os.Readlink(namespaceLink) // it is missing in a kernel without namespaces
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendln(bootID, namespace, r.Socket, r.address.canonicalize())))
}

// announce creates the route's announcement, or replaces it if the route's state has changed.
func (r *runningRoute) announce(ctx context.Context) error {
	var state string
	switch {
	case r.peerCount.Load() == 0:
		state = "disconnected"
	case len(r.topics) > 0 && len(r.topics.without(r.busState.Load().standby)) == 0:
		state = "standby"
	default:
		state = "connected"
	}
	if state == r.announcedState {
		return nil
	}
	typeName := wrapper.WithTypeName(state + " " + r.gateway.rank + " " + r.peerID)
	announcer, err := wrapper.NewPublisherContext[[]byte](ctx, r.gateway.node, announcementPrefix+r.String(), newBusOptions(typeName)...)
	if err != nil {
		return err
	}
	r.withdrawAnnouncement() // only now, so that a standby gateway sees no gap
	r.announcer, r.announcedState = announcer, state
	return nil
}

func (r *runningRoute) withdrawAnnouncement() {
	if r.announcer != nil {
		r.announcer.Stop()
	}
}

func parseAnnouncements(graph wrapper.Graph) (announcements []announcement) {
	for i := range graph.Endpoints {
		e := &graph.Endpoints[i]
		if route, ok := strings.CutPrefix(e.Topic, announcementPrefix); ok && e.Gateway {
			if fields := strings.Fields(e.Type.Name); len(fields) >= 3 {
				announcements = append(announcements, announcement{fields[1], fields[2], route})
			}
		}
	}
	return announcements
}

// findStandbyTopics returns the route's topics that an older gateway exchanges with the same peer.
func (r *runningRoute) findStandbyTopics(announcements []announcement) topicSet {
	var carried topicSet
	for _, other := range announcements {
		if other.peerID != r.peerID || other.rank >= r.gateway.rank {
			continue
		}
		if routes, err := ParseRoutes("", []byte("routes: ["+other.route+"]")); err == nil {
			carried = append(carried, routes[0].Topics...)
		}
	}
	return r.topics.intersect(carried)
}
