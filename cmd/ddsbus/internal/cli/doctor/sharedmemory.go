package doctor

import (
	"slices"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/wire"
	"github.com/ddsbus/ddsbus/wrapper"
)

const checkSharedMemory = "no shared memory"

// SharedMemory reports the programs of this host, and the native topics between them, whose large messages
// are copied through DDS.
func SharedMemory(participants []wrapper.ParticipantInfo, t *topology.Topology) (found []Finding) {
	var own wire.UserData
	if i := slices.IndexFunc(participants, func(p wrapper.ParticipantInfo) bool { return p.Self }); i >= 0 {
		own = wire.UserData(participants[i].UserData)
	}
	for _, p := range participants {
		f := Finding{Severity: Note, Check: checkSharedMemory, Subject: topology.Process(&p)}
		switch theirs := wire.UserData(p.UserData); {
		case !p.Local:
			continue
		case p.SharedMemoryError != "":
			f.Severity, f.Cause = Warning, quote.Lines(p.SharedMemoryError)
			f.Fix = "lift that limit, or its large messages are slower"
		case theirs.Get(wire.KeySharedMemory) == "":
			f.Cause, f.Fix = "it runs an earlier release of ddsbus", "to speed up its large messages, rebuild it"
		case theirs.Get(wire.KeyNetwork) != own.Get(wire.KeyNetwork):
			f.Cause, f.Fix = "it is in another network namespace", "to speed up its large messages, run it in this one"
		default:
			continue
		}
		found = append(found, f)
	}
	for _, c := range t.Topics {
		if cause := findUnsharedCause(c); cause != "" {
			found = append(found, Finding{Severity: Note, Check: checkSharedMemory, Subject: quote.Name(c.Name), Cause: cause})
		}
	}
	return found
}

// findUnsharedCause says what keeps a topic's native publisher and subscriber on this host from using shared
// memory, or returns "".
func findUnsharedCause(c *topology.Channel) string {
	isLocal := func(e *topology.Endpoint) bool {
		return e.Wire == wrapper.NativeWire && e.Participant.Local && !isPlumbing(e)
	}
	for _, publisher := range c.Providers {
		meets := func(e *topology.Endpoint) bool {
			return e.Wire == wrapper.NativeWire && pair{c, publisher, e}.apart() == ""
		}
		subscribers := slices.DeleteFunc(slices.Clone(c.Users), func(e *topology.Endpoint) bool { return !meets(e) })
		if !isLocal(publisher) || !slices.ContainsFunc(subscribers, isLocal) {
			continue
		}
		const effect = ", so each large message is copied to every subscriber"
		switch other := slices.IndexFunc(subscribers, func(e *topology.Endpoint) bool { return !e.Participant.Local }); {
		case publisher.QoS.Durability == wrapper.TransientLocal:
			return topology.Describe(publisher) + " is durable" + effect
		case publisher.QoS.Liveliness.Manual:
			return topology.Describe(publisher) + " has manual liveliness" + effect
		case other >= 0:
			return topology.Describe(subscribers[other]) + " is on another host, or is not ddsbus" + effect
		}
	}
	return ""
}
