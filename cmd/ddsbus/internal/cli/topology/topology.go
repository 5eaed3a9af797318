// Package topology arranges a graph's endpoints by topic and by node, and names them for people.
package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/wrapper"
)

// An Endpoint is one endpoint's use of one topic or service.
type Endpoint = wrapper.EndpointInfo

// A Kind says how far an endpoint has migrated.
type Kind string

// The kinds, in the order of a migration.
const (
	Legacy      Kind = "legacy"
	TypedLegacy Kind = "typed on legacy wire"
	Native      Kind = "native"
)

// Kinds lists them all.
var Kinds = []Kind{Legacy, TypedLegacy, Native}

// KindOf returns an endpoint's kind. A foreign endpoint is native.
func KindOf(e *Endpoint) Kind {
	switch {
	case e.Layer == wrapper.LegacyLayer:
		return Legacy
	case e.Wire == wrapper.LegacyWire:
		return TypedLegacy
	}
	return Native
}

// KindsOf returns the kinds that are among the endpoints.
func KindsOf(endpoints []*Endpoint) []Kind {
	return slices.DeleteFunc(slices.Clone(Kinds), func(k Kind) bool {
		return !slices.ContainsFunc(endpoints, func(e *Endpoint) bool { return KindOf(e) == k })
	})
}

// Provides reports whether e is a publisher or a server.
func Provides(e *Endpoint) bool {
	return e.Role == wrapper.RolePublisher || e.Role == wrapper.RoleServer
}

// OfService reports whether e is a server or a client.
func OfService(e *Endpoint) bool { return e.Role == wrapper.RoleServer || e.Role == wrapper.RoleClient }

// ActionInfix joins an action's name to those of its topics and services.
const ActionInfix = "/_action/"

// Hidden reports whether a name is part of an action, or one that ROS 2's tools hide.
func Hidden(name string, ros2 bool) bool {
	return strings.Contains(name, ActionInfix) || ros2 && strings.Contains(name, "/_")
}

// NodeName returns the name of e's node, or one made of its participant's ID if it tells none.
func NodeName(e *Endpoint) string {
	return cmp.Or(e.Node, "dds-"+e.Participant.ID)
}

// Process says where a participant runs: "pid 7", "pid 7 on another host", or which DDS it is.
func Process(p *wrapper.ParticipantInfo) string {
	switch {
	case p.Foreign:
		return cmp.Or(p.Vendor, "another DDS")
	case p.Local:
		return fmt.Sprint("pid ", p.PID)
	}
	return fmt.Sprint("pid ", p.PID, " on another host")
}

// Describe names an endpoint in a sentence: "the publisher in lidar (pid 7)".
func Describe(e *Endpoint) string {
	return fmt.Sprintf("the %s in %s (%s)", quote.Name(string(e.Role)), quote.Name(NodeName(e)), Process(&e.Participant))
}

// TypeOf returns what an endpoint says of its type, or "" if it says nothing.
func TypeOf(e *Endpoint) string {
	name := e.TypeName()
	if action, ok := strings.CutSuffix(name, "_SendGoal"); ok {
		return action
	}
	if name == e.Type.Name && e.Reply.Name != "" {
		name += " -> " + e.Reply.Name
	}
	if e.Type.Codec != "" {
		name += " (" + e.Type.Codec + ")"
	}
	return name
}

// A Channel is a topic or a service, with the endpoints that use it on either wire.
type Channel struct {
	Name      string
	Providers []*Endpoint // publishers or servers
	Users     []*Endpoint // subscribers, with those of its subtrees, or clients
}

// Endpoints returns the providers and then the users.
func (c *Channel) Endpoints() []*Endpoint { return slices.Concat(c.Providers, c.Users) }

// PreferExact returns the endpoints that are no subtrees, or all of them if there are none. A subtree's
// type need not be that of each topic below it.
func PreferExact(endpoints []*Endpoint) []*Endpoint {
	if exact := slices.DeleteFunc(slices.Clone(endpoints), func(e *Endpoint) bool { return e.Subtree }); len(exact) > 0 {
		return exact
	}
	return endpoints
}

// Types returns the different types that the channel's endpoints have, in order.
func (c *Channel) Types() []string {
	types := []string{}
	for _, e := range PreferExact(c.Endpoints()) {
		if name := TypeOf(e); name != "" {
			types = append(types, name)
		}
	}
	slices.Sort(types)
	return slices.Compact(types)
}

func (c *Channel) add(e *Endpoint) {
	if Provides(e) {
		c.Providers = append(c.Providers, e)
	} else {
		c.Users = append(c.Users, e)
	}
}

// A Node is the endpoints of one participant that share a node name.
type Node struct {
	Name        string
	Participant wrapper.ParticipantInfo
	Endpoints   []*Endpoint
}

// A Topology is a graph's endpoints, arranged. Each list is sorted by name.
type Topology struct {
	Topics   []*Channel
	Services []*Channel
	Nodes    []*Node
	// Subtrees are the subscriptions to all topics below a name.
	Subtrees []*Endpoint
	// GatewayRoutes are in no channel, and are not among their nodes' endpoints.
	GatewayRoutes []GatewayRoute
}

// New arranges endpoints.
func New(endpoints []Endpoint) *Topology {
	var t Topology
	topics, services, nodes := map[string]*Channel{}, map[string]*Channel{}, map[[2]string]*Node{}
	file := func(index map[string]*Channel, list *[]*Channel, e *Endpoint) {
		if index[e.Topic] == nil {
			index[e.Topic] = &Channel{Name: e.Topic}
			*list = append(*list, index[e.Topic])
		}
		index[e.Topic].add(e)
	}
	for i := range endpoints {
		e := &endpoints[i]
		key := [2]string{e.Participant.ID, e.Node}
		if nodes[key] == nil {
			nodes[key] = &Node{Name: NodeName(e), Participant: e.Participant}
			t.Nodes = append(t.Nodes, nodes[key])
		}
		if route, ok := parseGatewayRoute(e); ok {
			t.GatewayRoutes = append(t.GatewayRoutes, route)
			continue
		}
		switch {
		case e.Subtree:
			t.Subtrees = append(t.Subtrees, e)
		case OfService(e):
			file(services, &t.Services, e)
		default:
			file(topics, &t.Topics, e)
		}
		nodes[key].Endpoints = append(nodes[key].Endpoints, e)
	}
	for _, topic := range t.Topics {
		t.addSubtrees(topic)
	}
	byName := func(a, b *Channel) int { return cmp.Compare(a.Name, b.Name) }
	slices.SortFunc(t.Topics, byName)
	slices.SortFunc(t.Services, byName)
	slices.SortStableFunc(t.Nodes, func(a, b *Node) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Participant.PID, b.Participant.PID))
	})
	return &t
}

func (t *Topology) addSubtrees(topic *Channel) {
	for _, e := range slices.Backward(t.Subtrees) { // of one endpoint's, the most specific
		if e.Covers(topic.Name) && !slices.ContainsFunc(topic.Users, func(u *Endpoint) bool { return u.ID == e.ID }) {
			topic.add(e)
		}
	}
}

// Topic returns the topic of that name, even if only subtrees cover it.
func (t *Topology) Topic(name string) *Channel {
	topic := Find(t.Topics, name)
	t.addSubtrees(topic)
	return topic
}

// Find returns the channel of that name, which has no endpoints if it is not among them.
func Find(channels []*Channel, name string) *Channel {
	if i := slices.IndexFunc(channels, func(c *Channel) bool { return c.Name == name }); i >= 0 {
		return channels[i]
	}
	return &Channel{Name: name}
}

// Names returns the channels' names.
func Names(channels []*Channel) []string {
	names := make([]string, len(channels))
	for i, c := range channels {
		names[i] = c.Name
	}
	return names
}

// Actions returns the ROS 2 actions, each as its send_goal service under the action's name.
func (t *Topology) Actions() []*Channel {
	var actions []*Channel
	for _, s := range t.Services {
		if name, ok := strings.CutSuffix(s.Name, ActionInfix+"send_goal"); ok {
			actions = append(actions, &Channel{name, s.Providers, s.Users})
		}
	}
	return actions
}
