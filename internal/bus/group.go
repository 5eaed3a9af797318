package bus

import (
	"sync"

	"github.com/ddsbus/ddsbus/internal/participant"
	"github.com/ddsbus/ddsbus/internal/receivequeue"
)

// A group is the endpoints that act as one legacy API did. They share a dispatcher, so their
// callbacks run one at a time, and a multiplexer, so their messages keep one order.
type group struct {
	name         string
	dispatcher   *receivequeue.Dispatcher
	members      map[*session]struct{} // guarded by groups
	multiplexers map[*participant.Participant]*sharedMultiplexer
}

var groups = struct {
	sync.Mutex
	named map[string]*group
}{named: map[string]*group{}}

func newGroup(name string) *group {
	return &group{
		name: name, dispatcher: receivequeue.NewDispatcher(),
		members: map[*session]struct{}{}, multiplexers: map[*participant.Participant]*sharedMultiplexer{},
	}
}

func joinGroup(s *session) *group {
	groups.Lock()
	defer groups.Unlock()
	g := s.group
	if name := s.config.Group; name != "" {
		if groups.named[name] == nil {
			groups.named[name] = newGroup(name)
		}
		g = groups.named[name]
	}
	g.members[s] = struct{}{}
	return g
}

// leave must follow the session's last callback. Until then a new member must find the same dispatcher,
// or their callbacks could overlap.
func (g *group) leave(s *session) {
	groups.Lock()
	defer groups.Unlock()
	if delete(g.members, s); len(g.members) == 0 && g.name != "" {
		delete(groups.named, g.name)
	}
}

// groupMembers returns the connected endpoints of a named group.
func groupMembers(name string) []*Endpoint {
	groups.Lock()
	defer groups.Unlock()
	var endpoints []*Endpoint
	if g := groups.named[name]; g != nil {
		for s := range g.members {
			endpoints = append(endpoints, s.Endpoint)
		}
	}
	return endpoints
}

type sharedMultiplexer struct {
	participant.Multiplexer
	userCount int
}

func (g *group) acquireMultiplexer(p *participant.Participant) participant.Multiplexer {
	groups.Lock()
	defer groups.Unlock()
	if g.multiplexers[p] == nil {
		g.multiplexers[p] = &sharedMultiplexer{Multiplexer: p.NewMultiplexer(g.dispatcher)}
	}
	g.multiplexers[p].userCount++
	return g.multiplexers[p].Multiplexer
}

func (g *group) releaseMultiplexer(p *participant.Participant) {
	groups.Lock()
	m := g.multiplexers[p]
	m.userCount--
	isLast := m.userCount == 0
	if isLast {
		delete(g.multiplexers, p)
	}
	groups.Unlock()
	if isLast {
		m.Close()
	}
}
