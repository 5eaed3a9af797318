package doctor

import (
	"fmt"
	"slices"
	"time"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/internal/layout"
	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/wire"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

// A pair is a publisher and a subscriber, or a server and a client, of one channel.
type pair struct {
	channel        *topology.Channel
	provider, user *topology.Endpoint
}

// apart returns the setting by which the two are meant not to meet, or "".
func (p pair) apart() string {
	ours, theirs := p.user.Host.Port, p.provider.Host.Port
	switch {
	case p.provider.Gateway && p.user.Gateway:
		return "is a gateway's too, and gateways do not meet"
	case !p.user.SharesPartition(p.provider):
		return fmt.Sprintf("is in partition %q, not %q", p.provider.QoS.Partition, p.user.QoS.Partition)
	case ours != 0 && theirs != 0 && ours != theirs:
		return fmt.Sprintf("gave SetHost the port %d, not %d", theirs, ours)
	}
	return ""
}

// contrast makes a finding that says what each of the two does.
func (p pair) contrast(severity Severity, check, provider, user, fix string) []Finding {
	cause := fmt.Sprintf("%s %s, and %s %s", topology.Describe(p.provider), provider, topology.Describe(p.user), user)
	return []Finding{{severity, check, quote.Name(p.channel.Name), cause, fix}}
}

// mismatches returns all that keeps the two from working together.
func (p pair) mismatches() []Finding {
	switch {
	case p.provider.Relay && p.user.Relay:
		return nil
	case p.provider.Wire != p.user.Wire:
		return p.wire()
	case p.user.Subtree && p.user.Wire == wrapper.NativeWire && p.user.Type.Name != p.provider.Type.Name:
		return p.contrast(Warning, "type mismatch", "has the type "+quote.Name(p.provider.Type.Name),
			"takes only "+quote.Name(p.user.Type.Name)+" from "+quote.Name(p.user.Topic+"*"),
			"if it should get this topic too, subscribe to the topic with its type")
	case p.user.Wire == wrapper.LegacyWire:
		return slices.Concat(p.codec(p.provider.Type, p.user.Type), p.codec(p.provider.Reply, p.user.Reply), p.history())
	}
	return slices.Concat(p.types(p.provider.Type, p.user.Type), p.types(p.provider.Reply, p.user.Reply), p.qos(), p.header())
}

func (p pair) wire() []Finding {
	covered := slices.ContainsFunc(p.channel.Providers, func(e *topology.Endpoint) bool {
		return e.Participant.ID == p.provider.Participant.ID && e.Wire == p.user.Wire
	})
	bridged := slices.ContainsFunc(p.channel.Endpoints(), func(e *topology.Endpoint) bool { return e.Relay })
	if covered || bridged || p.user.Subtree && !p.isMissedBySubtree() {
		return nil
	}
	on := func(e *topology.Endpoint) string { return "is on the " + quote.Name(string(e.Wire)) + " wire" }
	user := on(p.user)
	if p.user.Subtree {
		user += ", so its subscription to " + quote.Name(p.user.Topic+"*") + " misses this topic"
	}
	return p.contrast(Fault, "wire mismatch", on(p.provider), user,
		`put both on one wire (WithCodec selects the legacy one), or join the wires with "ddsbus bridge"`)
}

// isMissedBySubtree reports whether the process of a subtree on the other wire was meant to get the
// topic, and does not. ROS 2's topics never were on the legacy wire.
func (p pair) isMissedBySubtree() bool {
	return !p.provider.ROS2 && !slices.ContainsFunc(p.channel.Users, func(e *topology.Endpoint) bool {
		return e.Participant.ID == p.user.Participant.ID && e.Wire == p.provider.Wire && e.Subtree
	})
}

func (p pair) codec(provided, used wrapper.MessageType) []Finding {
	decodes := func(codec string) bool { return codec != "" && codec != "raw" }
	if !decodes(provided.Codec) || !decodes(used.Codec) || provided.Codec == used.Codec {
		return nil
	}
	return p.contrast(Fault, "codec mismatch", "uses "+quote.Name(provided.Codec), "uses "+quote.Name(used.Codec),
		"pass the same codec to WithCodec on both ends")
}

func (p pair) history() []Finding {
	if topology.OfService(p.user) || p.user.Relay || p.user.QoS.Durability <= p.provider.QoS.Durability {
		return nil
	}
	return p.contrast(Warning, "QoS mismatch", "is volatile", "is durable, so it gets only new messages",
		"call SetDurability on the publisher too")
}

// hasKeylessTwin reports whether a keyed ROS 2 endpoint also matches peers that ignore keys.
func hasKeylessTwin(e *topology.Endpoint) bool {
	return e.Type.Keyed && !topology.OfService(e) && len(e.GUIDs) > 1
}

func (p pair) types(provided, used wrapper.MessageType) []Finding {
	const rebuild = "build both ends from the same definition"
	has := func(t wrapper.MessageType) string { return "has the type " + quote.Name(t.Name) }
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	switch {
	case provided.Name != used.Name:
		return p.contrast(Fault, "type mismatch", has(provided), has(used),
			"use one type on both ends, or give them one name with WithTypeName")
	case provided.Keyed != used.Keyed && !hasKeylessTwin(p.provider) && !hasKeylessTwin(p.user):
		key := map[bool]string{true: " with a key", false: " without a key"}
		return p.contrast(Fault, "type mismatch", has(provided)+key[provided.Keyed], has(used)+key[used.Keyed], rebuild)
	case differ(provided.Layout, used.Layout):
		a, b := firstDifference(provided, used)
		return p.contrast(Fault, "layout mismatch", has(provided)+" with "+a, "has it with "+b, rebuild)
	case differ(provided.Hash, used.Hash) && (provided.Layout == "" || used.Layout == ""):
		return p.contrast(Fault, "layout mismatch", has(provided)+" with the hash "+quote.Name(provided.Hash),
			"has it with "+quote.Name(used.Hash), rebuild)
	}
	if field := findMovedField(provided.Schema, used.Schema); field != "" {
		return p.contrast(Fault, "layout mismatch", has(provided)+" with the field "+quote.Name(field),
			"has that field at another position", rebuild)
	}
	return nil
}

// findMovedField returns a field that two schemas have at different positions, or "".
func findMovedField(a, b string) string {
	if len(a)+len(b) > maxComparedSchemaBytes || a == b {
		return ""
	}
	return layout.FindMovedField(a, b)
}

// maxComparedSchemaBytes bounds the parsing of schemas, which come from the network.
const maxComparedSchemaBytes = 512 << 10

// firstDifference describes, for each of two types, the first field in which they differ.
func firstDifference(a, b wrapper.MessageType) (inA, inB string) {
	x, y := fieldsOf(a.Schema), fieldsOf(b.Schema)
	for i := 0; x != nil && y != nil && i < min(len(x), len(y)); i++ {
		if x[i].kind != y[i].kind {
			return x[i].text, y[i].text
		}
	}
	return "the layout " + quote.Name(a.Layout), "the layout " + quote.Name(b.Layout)
}

type field struct{ kind, text string }

// maxFields bounds fieldsOf, as a type may hold itself.
const maxFields = 1000

// fieldsOf flattens a schema. The list ends with an entry that stands for there being no more.
func fieldsOf(schema string) (fields []field) {
	root, err := dynamic.ParseSchema(schema)
	if err != nil {
		return nil
	}
	visits := 0
	var add func(t *dynamic.Type, prefix string)
	add = func(t *dynamic.Type, prefix string) {
		for _, f := range t.Fields() {
			if visits++; visits > maxFields {
				return
			}
			if f.Message != nil {
				add(f.Message, prefix+f.Name+".")
			} else {
				fields = append(fields, field{f.Type, fmt.Sprintf("the field %q", f.Type+" "+prefix+f.Name)})
			}
		}
	}
	add(root, "")
	return append(fields, field{text: "no such field"})
}

// qos applies DDS's rule that a publisher must offer at least what a subscriber asks for.
func (p pair) qos() (found []Finding) {
	if topology.OfService(p.user) {
		return nil
	}
	offered, asked := p.provider.QoS, p.user.QoS
	check := func(short bool, offers, asks, fix string) {
		if short {
			found = append(found, p.contrast(Fault, "QoS mismatch", offers, "asks for "+asks, fix)...)
		}
	}
	check(offered.Reliability == wrapper.BestEffort && asked.Reliability == wrapper.Reliable,
		"is best-effort", "reliable delivery", "make the publisher reliable, or call SetReliability(false) on the subscriber")
	check(offered.Durability < asked.Durability,
		"is volatile", "durability", "call SetDurability on the publisher too, or not on the subscriber")
	check(longer(offered.Deadline, asked.Deadline), "has "+limit("deadline", offered.Deadline), limit("deadline", asked.Deadline),
		"give the publisher a deadline that is no longer than the subscriber's")
	check(longer(offered.Liveliness.Lease, asked.Liveliness.Lease),
		"has "+limit("liveliness lease", offered.Liveliness.Lease), limit("liveliness lease", asked.Liveliness.Lease),
		"give the publisher a lease that is no longer than the subscriber's")
	check(!offered.Liveliness.Manual && asked.Liveliness.Manual,
		"has automatic liveliness", "manual liveliness", "give both ends the same WithLiveliness")
	check(offered.Ownership.Exclusive != asked.Ownership.Exclusive, "has "+describeOwnership(offered), describeOwnership(asked),
		"use WithExclusiveOwnership on both ends or on neither")
	check(asked.Representation != wrapper.AutoRepresentation && asked.Representation != offered.Representation,
		"writes "+offered.Representation.String(), asked.Representation.String(),
		"give both ends one data representation, which in ddsbus is WithRepresentation")
	return found
}

func describeOwnership(qos wrapper.QoS) string {
	if qos.Ownership.Exclusive {
		return "exclusive ownership"
	}
	return "shared ownership"
}

// longer compares limits of which zero is none.
func longer(a, b time.Duration) bool { return b != 0 && (a == 0 || a > b) }

func limit(name string, d time.Duration) string {
	if d == 0 {
		return "no " + name
	}
	return fmt.Sprintf("a %s of %v", name, d)
}

const (
	checkROSService = "ROS 2 service"
	useCyclone      = "run the Fast DDS program with RMW_IMPLEMENTATION=rmw_cyclonedds_cpp"
	upgradeServer   = "build the server with this release of ddsbus and a version of Cyclone DDS that docs/ros2.md lists, or " + useCyclone
)

func onFastDDS(e *topology.Endpoint) bool {
	return e.ROS2 && topology.OfService(e) && e.Participant.Vendor == "Fast DDS"
}

// answersFastDDS reports whether e is a ddsbus server that answers clients on rmw_fastrtps too.
func answersFastDDS(e *topology.Endpoint) bool {
	return wire.UserData(e.UserData).Get(wire.KeyHeaderless) != ""
}

// header reports ROS 2 services between the two RMWs, which put a request's id in different places.
// A ddsbus client speaks to both.
func (p pair) header() []Finding {
	if onFastDDS(p.provider) == onFastDDS(p.user) || !p.user.Participant.Foreign || answersFastDDS(p.provider) {
		return nil
	}
	if !p.provider.Participant.Foreign {
		return p.contrast(Fault, checkROSService, "cannot answer rmw_fastrtps", "uses that, so calls fail though the service is listed", upgradeServer)
	}
	way := map[bool]string{true: "matches replies as rmw_fastrtps does", false: "matches replies as rmw_cyclonedds does"}
	return p.contrast(Fault, checkROSService, way[onFastDDS(p.provider)], way[onFastDDS(p.user)]+", so calls fail though the service is listed", useCyclone)
}
