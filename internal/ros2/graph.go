package ros2

import (
	"cmp"
	"encoding/hex"
	"slices"
	"strings"
)

// An Entity is a DDS reader or writer, as discovery reports it.
type Entity struct {
	GUID        GUID
	Writer      bool
	Topic, Type string // in DDS's terms
	Hash        string
}

// A Graph is what a ROS 2 network holds at one moment. Each list is sorted by name. Hidden names,
// with a part that starts with _, are included.
type Graph struct {
	Nodes    []string // full names; two nodes may have the same
	Topics   []Interface
	Services []Interface
	Actions  []Interface
	// Owners gives the node of each DDS reader and writer, by its GUID in hexadecimal.
	Owners map[string]string
}

// An Interface is a topic, service or action, with one type. A name that is used with several
// types has an Interface for each.
type Interface struct {
	Name string // such as "/chatter"
	Type string // such as "std_msgs/msg/String"
	Hash string // of a topic's type, if an endpoint advertises it
	// Providers are the publishers or servers, and Users the subscribers or clients. Each is given
	// by its node's full name, which is empty for an endpoint that no node claims.
	Providers, Users []string
}

// NewGraph joins the participants' rosters with the entities that discovery has found.
func NewGraph(rosters []Roster, entities []Entity) Graph {
	g := Graph{Owners: map[string]string{}}
	for _, r := range rosters {
		for _, n := range r.Nodes {
			name := FullName(n.Namespace, n.Name)
			g.Nodes = append(g.Nodes, name)
			for _, guid := range slices.Concat(n.Readers, n.Writers) {
				g.Owners[hex.EncodeToString(guid[:])] = name
			}
		}
	}
	slices.Sort(g.Nodes)

	topics, services, actions := interfaceSet{}, interfaceSet{}, interfaceSet{}
	for _, e := range entities {
		owner := g.Owners[hex.EncodeToString(e.GUID[:])]
		switch name, channel, _ := NameOf(e.Topic); channel {
		case Messages:
			topic := topics.add(name, TypeOf(e.Type), owner, e.Writer)
			topic.Hash = max(topic.Hash, e.Hash)
		case Requests: // every server and client has one entity here, so replies tell nothing more
			kind := ServiceTypeOf(e.Type)
			services.add(name, kind, owner, !e.Writer)
			if action, ok := strings.CutSuffix(name, ActionInfix+"send_goal"); ok {
				actions.add(action, strings.TrimSuffix(kind, "_SendGoal"), owner, !e.Writer)
			}
		}
	}
	g.Topics, g.Services, g.Actions = topics.sorted(), services.sorted(), actions.sorted()
	return g
}

// An interfaceSet is keyed by name and type.
type interfaceSet map[[2]string]*Interface

func (s interfaceSet) add(name, kind, node string, provides bool) *Interface {
	key := [2]string{name, kind}
	if s[key] == nil {
		s[key] = &Interface{Name: name, Type: kind}
	}
	i := s[key]
	if provides {
		i.Providers = append(i.Providers, node)
	} else {
		i.Users = append(i.Users, node)
	}
	return i
}

func (s interfaceSet) sorted() (list []Interface) {
	for _, i := range s {
		slices.Sort(i.Providers)
		slices.Sort(i.Users)
		list = append(list, *i)
	}
	slices.SortFunc(list, func(a, b Interface) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Type, b.Type)) })
	return list
}
