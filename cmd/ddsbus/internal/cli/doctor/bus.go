package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/suggest"
	"github.com/ddsbus/ddsbus/wrapper"
)

// Bus examines the endpoints that are on a bus.
func Bus(t *topology.Topology) (found []Finding) {
	for _, channels := range [][]*topology.Channel{t.Topics, t.Services} {
		provided := topology.Names(slices.DeleteFunc(slices.Clone(channels), func(c *topology.Channel) bool { return len(c.Providers) == 0 }))
		for _, c := range channels {
			found = append(found, slices.Concat(mismatches(c), unserved(c, provided), unheard(c), duplicates(c))...)
		}
	}
	for _, e := range t.Subtrees {
		if !e.Gateway && !slices.ContainsFunc(t.Topics, func(c *topology.Channel) bool { return len(c.Providers) > 0 && e.Covers(c.Name) }) {
			found = append(found, Finding{Warning, "no publisher", quote.Name(e.Topic + "*"), topology.Describe(e) + " has no topic below it", startPublisher})
		}
	}
	return slices.Concat(found, fastDDSNodes(t), examineGateways(t))
}

// mismatches reports each kind of mismatch once, however many pairs have it.
func mismatches(c *topology.Channel) []Finding {
	var found []Finding
	var repeats []int
	for _, provider := range c.Providers {
		for _, user := range c.Users {
			p := pair{c, provider, user}
			if p.apart() != "" {
				continue
			}
			for _, f := range slices.CompactFunc(p.mismatches(), sameKind) {
				if i := slices.IndexFunc(found, func(g Finding) bool { return sameKind(f, g) }); i >= 0 {
					repeats[i]++
				} else {
					found, repeats = append(found, f), append(repeats, 0)
				}
			}
		}
	}
	for i, n := range repeats {
		if n > 0 {
			found[i].Cause += fmt.Sprintf(" (%d pairs in all)", n+1)
		}
	}
	return found
}

func sameKind(a, b Finding) bool { return a.Check == b.Check && a.Fix == b.Fix }

const startPublisher = "start the publisher, and check its reach and domain; a legacy API shows a topic once it has published to it"

// unserved reports the first subscriber or client that no publisher or server is there for.
func unserved(c *topology.Channel, provided []string) []Finding {
	for _, user := range c.Users {
		meets := func(provider *topology.Endpoint) bool { return pair{c, provider, user}.apart() == "" }
		if user.Subtree || user.Relay || user.Gateway && !topology.OfService(user) || isPlumbing(user) || slices.ContainsFunc(c.Providers, meets) {
			continue
		}
		f := Finding{Warning, "no publisher", quote.Name(c.Name), topology.Describe(user) + " hears nobody", startPublisher}
		if topology.OfService(user) {
			f = Finding{Fault, "no server", f.Subject, topology.Describe(user) + " has nobody to call", "start the server, and check its reach and domain"}
		}
		longer := slices.IndexFunc(provided, func(name string) bool { return strings.HasPrefix(name, c.Name) })
		meant, isTypo := suggest.Closest(c.Name, provided)
		switch {
		case len(c.Providers) > 0:
			f.Cause += ", as " + topology.Describe(c.Providers[0]) + " " + pair{c, c.Providers[0], user}.apart()
			if f.Fix = "give both ends the same"; user.Gateway && c.Providers[0].Gateway {
				f.Fix = "connect the ZeroMQ client to the ZeroMQ server directly, or start a server on the bus"
			}
		case longer >= 0 && user.Layer == wrapper.LegacyLayer && !topology.OfService(user):
			f.Cause += fmt.Sprintf(", though ZeroMQ would have given it %q by prefix", provided[longer])
			f.Fix = `subscribe to the whole topic, or end the subscription with "/" to get all topics below it`
		case isTypo:
			f.Fix = fmt.Sprintf("did you mean %q? If not, %s", meant, f.Fix)
		}
		return []Finding{f}
	}
	return nil
}

func unheard(c *topology.Channel) []Finding {
	if len(c.Users) > 0 || topology.OfService(c.Providers[0]) || c.Providers[0].Relay || c.Providers[0].Gateway || isPlumbing(c.Providers[0]) {
		return nil
	}
	return []Finding{{
		Warning, "no subscriber", quote.Name(c.Name), "nobody hears " + topology.Describe(c.Providers[0]),
		"if somebody should, start the subscriber, and check its topic, reach and domain",
	}}
}

// isPlumbing reports whether e is one that ROS 2 makes unasked, and that often has no other end.
// An action is reported once, by its send_goal service.
func isPlumbing(e *topology.Endpoint) bool {
	return e.DDSTopic == "rt/rosout" || e.DDSTopic == "rt/parameter_events" ||
		topology.Hidden(e.Topic, e.ROS2) && !strings.HasSuffix(e.Topic, topology.ActionInfix+"send_goal")
}

// isNodeService reports whether e belongs to a service that ROS 2 nodes offer unasked.
func isNodeService(e *topology.Endpoint) bool {
	return e.ROS2 && (strings.HasPrefix(e.Type.Name, "rcl_interfaces::srv::") || strings.HasPrefix(e.Type.Name, "type_description_interfaces::srv::"))
}

// reportDuplicateNodes reports two ROS 2 nodes of one name once, by their set_parameters service.
func reportDuplicateNodes(p pair) []Finding {
	if !strings.HasSuffix(p.provider.DDSTopic, "/set_parametersRequest") {
		return nil
	}
	return p.contrast(Warning, "duplicate nodes", "serves it", "does too, so setting a parameter changes both nodes", "rename one, as with --ros-args -r __node:=NAME")
}

func duplicates(c *topology.Channel) []Finding {
	for i, first := range c.Providers {
		for _, second := range c.Providers[:i] {
			p := pair{c, first, second}
			if !topology.OfService(first) || first.Wire != second.Wire || first.Relay || second.Relay || p.apart() != "" {
				continue
			}
			if isNodeService(first) {
				return reportDuplicateNodes(p)
			}
			severity, effect := Fault, "each of them runs every request"
			if first.Wire == wrapper.LegacyWire {
				severity, effect = Warning, "only one of them gets each request"
			}
			return p.contrast(severity, "duplicate servers", "serves it", "does too, so "+effect, "stop all but one, or give them different names")
		}
	}
	return nil
}

// fastDDSNodes warns of a node that could not call a ddsbus server, before it has tried.
func fastDDSNodes(t *topology.Topology) []Finding {
	ours := slices.IndexFunc(t.Services, func(c *topology.Channel) bool {
		return slices.ContainsFunc(c.Providers, func(e *topology.Endpoint) bool { return e.ROS2 && !e.Participant.Foreign && !answersFastDDS(e) })
	})
	theirs := slices.IndexFunc(t.Nodes, func(n *topology.Node) bool { return slices.ContainsFunc(n.Endpoints, onFastDDS) })
	if ours < 0 || theirs < 0 {
		return nil
	}
	return []Finding{{
		Warning, checkROSService, quote.Name(t.Nodes[theirs].Name),
		fmt.Sprintf("nodes on Fast DDS, as this one is, cannot call the services and actions of some ddsbus programs, such as %q", t.Services[ours].Name),
		upgradeServer,
	}}
}
