package doctor

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/topology"
	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/wrapper"
)

// Settings explains the reach in force. joinErr is why the bus could not be joined with it, if so.
func Settings(r *wrapper.ReachReport, joinErr error) []Finding {
	found := []Finding{
		{Severity: Note, Check: "domain", Subject: withSource(r.Domain), Cause: "programs on other domains cannot be heard"},
		reach(r),
	}
	if wrapper.Code(joinErr) == wrapper.InvalidArgument {
		found = nil // no reach is in force
	}
	if r.Keystore.Value != "" {
		found = append(found, Finding{Severity: Note, Check: "keystore", Subject: withSource(r.Keystore), Cause: "only programs with keys from it can be heard"})
	}
	switch {
	case joinErr != nil && r.CycloneURI.Value != "" && blamesURI(joinErr):
		found = append(found, Finding{
			Fault, "bad CYCLONEDDS_URI", quote.Name(r.CycloneURI.Value), quote.Lines(joinErr.Error()),
			"correct it or unset it: it holds XML, or the names of XML files, separated by commas",
		})
	case joinErr != nil:
		found = append(found, Finding{Fault, "cannot join", "the bus", quote.Lines(joinErr.Error()), "correct that setting; no program with it can connect"})
	case len(r.IgnoredSettings) > 0:
		found = append(found, Finding{
			Note, "CYCLONEDDS_URI", quote.Name(r.CycloneURI.Value), "these settings are ignored: " + quote.Name(strings.Join(r.IgnoredSettings, ", ")),
			"to join a network, set DDSBUS_NETWORK=lan or DDSBUS_PEERS",
		})
	case r.CycloneURI.Value != "":
		found = append(found, Finding{Severity: Note, Check: "CYCLONEDDS_URI", Subject: quote.Name(r.CycloneURI.Value), Cause: "its values replace ddsbus's"})
	}
	if rmw := ros2.GetZenohRMW(); rmw != "" {
		severity := Note // the program in question may not be a ROS 2 node
		if r.ROS {
			severity = Fault
		}
		found = append(found, Finding{severity, "RMW without DDS", quote.Name(rmw), ros2.ZenohCause, ros2.ZenohFix})
	}
	if r.SocketBuffer < r.WantedSocketBuffer {
		found = append(found, Finding{
			Warning, "small socket buffers", "net.core.rmem_max",
			fmt.Sprintf("the kernel grants %d KiB of the %d KiB asked for, which slows large messages", r.SocketBuffer>>10, r.WantedSocketBuffer>>10),
			fmt.Sprintf("sudo sysctl -w net.core.rmem_max=%d, and keep it in /etc/sysctl.d", r.WantedSocketBuffer),
		})
	}
	return found
}

// blamesURI reports whether an error is about CYCLONEDDS_URI. ddsbus checks its own settings before
// Cyclone sees them, so what Cyclone refuses is the user's part.
func blamesURI(err error) bool {
	return wrapper.Code(err) == wrapper.DDSError || strings.Contains(err.Error(), "CYCLONEDDS_URI")
}

func withSource(s wrapper.Setting) string {
	if s.From == "" {
		return quote.Name(s.Value) + " (the default)"
	}
	return quote.Name(s.Value) + " (set by " + strings.Replace(s.From, "WithDomain", "--domain", 1) + ")"
}

func reach(r *wrapper.ReachReport) Finding {
	openUp, addPeers := "set DDSBUS_NETWORK=lan or DDSBUS_PEERS=host,host on both sides", "name them in DDSBUS_PEERS"
	if r.ROS {
		openUp, addPeers = "unset ROS_LOCALHOST_ONLY and ROS_AUTOMATIC_DISCOVERY_RANGE", "name them in ROS_STATIC_PEERS"
	}
	through := ""
	if len(r.Interfaces) > 0 {
		through = " through " + quote.Name(strings.Join(r.Interfaces, ", "))
	}
	as := func(value string, from wrapper.Setting) string {
		return withSource(wrapper.Setting{Value: value, From: from.From})
	}
	f := Finding{Severity: Note, Check: "reach"}
	switch lan := strings.EqualFold(r.Network.Value, "lan"); {
	case r.Network.Value == "isolated":
		f.Subject, f.Cause, f.Fix = as("this process only", r.Network), "no other program can be heard", "to hear them, "+openUp
	case lan && !r.Networked:
		f.Severity, f.Subject = Warning, as("the local network", r.Network)
		f.Cause, f.Fix = "no network interface is in use, so other hosts cannot be heard", "connect one"
	case lan:
		f.Subject = as("the local network"+through, r.Network)
		f.Cause = "hosts that multicast does not reach cannot be heard, nor other hosts' programs that keep to their own host"
		f.Fix = "to hear hosts beyond a router or a VPN, " + addPeers
		if r.Peers.Value != "" {
			f.Subject += ", and " + withSource(r.Peers)
		}
	case r.Peers.Value != "":
		f.Subject = as("this host and "+r.Peers.Value+through, r.Peers)
		f.Cause, f.Fix = "other hosts cannot be heard, unless they name this one", "to hear them, "+addPeers
	case r.Networked:
		f.Subject, f.Cause = as("a network"+through, r.CycloneURI), "only the hosts that it leads to can be heard"
	default:
		f.Subject, f.Cause, f.Fix = as("this host only", r.Network), "programs on other hosts cannot be heard", "to hear them, "+openUp
	}
	return f
}

// Unheard reports the DDS programs of this host that are not among the participants, from the
// kernel's table of UDP sockets as it was before and after discovery.
func Unheard(r *wrapper.ReachReport, participants []wrapper.ParticipantInfo, tableBefore, tableAfter string) (found []Finding) {
	own, _ := strconv.Atoi(r.Domain.Value)
	programs := programsByDomain(tableAfter)
	for domain, count := range programsByDomain(tableBefore) {
		programs[domain] = min(programs[domain], count)
	}
	for _, p := range participants {
		if p.Local || p.Foreign {
			programs[own]--
		}
	}
	variable, other := "DDSBUS_DOMAIN", "add --ros2 to hear ROS 2 programs"
	if r.ROS {
		variable, other = "ROS_DOMAIN_ID", "leave --ros2 out to hear other ddsbus programs"
	}
	for domain, count := range programs {
		f := Finding{Severity: Note, Check: "not heard", Subject: fmt.Sprintf("domain %d", domain)}
		switch {
		case count <= 0:
			continue
		case domain == own:
			f.Severity, f.Cause = Warning, plural(count)+" ports of this domain on this host, and no answer comes"
			f.Fix = "check for a frozen process, or " + other
		default:
			f.Cause, f.Fix = plural(count)+" ports of that domain on this host", fmt.Sprintf("to join it, set %s=%d", variable, domain)
		}
		found = append(found, f)
	}
	return found
}

// Silent reports the ddsbus programs that announce themselves and tell nothing more, as they do when
// DDS Security keeps them out.
func Silent(participants []wrapper.ParticipantInfo) (found []Finding) {
	for _, p := range participants {
		found = append(found, Finding{
			Warning, "not heard", topology.Process(&p), "it announces itself on this domain, and tells none of its endpoints",
			"give both sides keys from one keystore (DDSBUS_KEYSTORE), or neither; otherwise check for a frozen process or a firewall",
		})
	}
	return found
}

func plural(programs int) string {
	if programs == 1 {
		return "a program holds"
	}
	return fmt.Sprint(programs, " programs hold")
}

// programsByDomain counts the sockets on RTPS's well-known ports. A program has the domain's
// multicast port, a pair of unicast ports, or both.
func programsByDomain(udpTable string) (programs [233]int) {
	const base, domainSpan, firstUnicast = 7400, 250, 10
	sockets := map[int]int{}
	for line := range strings.Lines(udpTable) {
		var slot, port int
		var address uint32
		if _, err := fmt.Sscanf(line, "%d: %x:%x", &slot, &address, &port); err == nil {
			sockets[port]++
		}
	}
	for domain := range programs {
		first := base + domainSpan*domain
		for port := first + firstUnicast; port < first+domainSpan; port += 2 {
			programs[domain] += min(sockets[port], sockets[port+1])
		}
		programs[domain] = max(programs[domain], min(sockets[first], sockets[first+1]))
	}
	return programs
}
