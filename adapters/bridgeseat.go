package adapters

import (
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"time"

	"github.com/ddsbus/ddsbus/wrapper"
)

// hearing is how long a new bridge listens for others that started at the same moment.
const hearing = 100 * time.Millisecond

// A seat is a bridge's place in the queue of those that join the same two names. It is an idle
// endpoint on the legacy wire, whose type name is a ticket. As in Lamport's bakery, a newcomer's
// ticket is above all that it sees, and the lowest leads. So every bridge knows the successor
// before the leader goes.
type seat struct {
	side   *side
	topic  string
	ticket string
	holder wrapper.Endpoint
}

func takeSeat(ctx context.Context, legacy, native *side, idle idler) (*seat, error) {
	s := &seat{side: legacy, topic: fmt.Sprintf("ddsbus/bridge/%s/%s", native.self.DDSTopic, legacy.name)}
	if partition := native.self.QoS.Partition; partition != "" {
		s.topic += "@" + partition
	}
	if err := legacy.refresh(ctx); err != nil {
		return nil, err
	}
	var highest uint64
	for ticket := range s.tickets(*legacy.graph.Load()) {
		var number uint64
		if _, err := fmt.Sscanf(ticket, "%d", &number); err == nil {
			highest = max(highest, number)
		}
	}
	s.ticket = fmt.Sprintf("%020d.%s", highest+1, rand.Text())

	var err error
	if s.holder, err = idle(ctx, legacy.node, s.topic, append(legacy.options(), wrapper.WithTypeName(s.ticket))...); err != nil {
		return nil, err
	}
	select {
	case <-time.After(hearing):
		return s, nil
	case <-ctx.Done():
		s.holder.Stop()
		return nil, getContextError(ctx)
	}
}

func (s *seat) tickets(g wrapper.Graph) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range g.Endpoints {
			e := &g.Endpoints[i]
			if e.Topic == s.topic && e.Relay && e.SharesPartition(&s.side.self) && !yield(e.Type.Name) {
				return
			}
		}
	}
}

func (s *seat) leads(g wrapper.Graph) bool {
	for ticket := range s.tickets(g) {
		if ticket < s.ticket {
			return false
		}
	}
	return true
}
