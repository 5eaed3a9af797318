package participant

import (
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/netconfig"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/wakeup"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// This file tells peers where the participant runs, and follows changes of that host.

// getHostUserData returns what says which participants share a clock, network interfaces and process ids.
var getHostUserData = sync.OnceValue(func() wire.UserData {
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	readNamespace := func(kind string) string {
		link, _ := os.Readlink("/proc/self/ns/" + kind)
		return strings.Trim(link, kind+":[]")
	}
	return wire.UserData("").With(wire.KeyHost, strings.TrimSpace(string(bootID))).With(wire.KeyNetwork, readNamespace("net")).
		WithNumber(wire.KeyPID, int64(os.Getpid())).With(wire.KeyPIDNamespace, readNamespace("pid"))
})

func (p *Participant) formatUserData() wire.UserData {
	userData := wire.UserData(p.Scope.UserData)
	if !p.IsPlain {
		userData += wire.NewUserData().With(wire.KeyResend, "1") + getSharedMemoryUserData()
	}
	userData = userData.WithNumber(wire.KeyPort, int64(p.sockets.DiscoveryPort)).WithNumber(wire.KeyWindow, p.sockets.Window)
	return (userData + getHostUserData()).With(wire.KeyAddresses, p.sockets.GetAddresses())
}

// HasAddress reports whether address belongs to one of a peer's interfaces, other than loopback.
func (p *Participant) HasAddress(of *peer.Peer, address string) bool {
	addresses := of.UserData.Get(wire.KeyAddresses)
	if of.IsSelf() {
		addresses = p.sockets.GetAddresses()
	}
	return slices.Contains(strings.Split(addresses, ","), address)
}

// announce changes the user data, which makes Cyclone send the participant's announcement.
func (p *Participant) announce() {
	const minInterval = 500 * time.Millisecond
	if last, now := p.announcedAt.Load(), int64(monotime.Now()); now-last > int64(minInterval) && p.announcedAt.CompareAndSwap(last, now) {
		p.sendAnnouncement()
	}
}

func (p *Participant) sendAnnouncement() {
	_ = p.DDS.SetUserData(string(p.formatUserData().WithNumber(wire.KeyAnnouncement, int64(monotime.Now())))) // the periodic one will do
}

// routeThroughLoopback has Cyclone send to every address through loopback. It would otherwise ignore a
// program of this host that announces only an interface's address. The instance is muted until now, since
// Cyclone would also have ignored that program's answer to the first announcement.
func (p *Participant) routeThroughLoopback() {
	const loopbackKernelIndex = 1
	if p.internals != nil {
		if addresses := p.internals.ListInterfaces(); len(addresses) == 1 && addresses[0].IsLoopback() {
			p.internals.SetInterface(0, netip.PrefixFrom(addresses[0], 0), loopbackKernelIndex)
		}
	}
	p.domain.SetMuted(false)
	p.sendAnnouncement()
}

func (p *Participant) watchDiscoveryAndHost() error {
	var watcher cyclone.Watcher = p.Cache
	internals := p.DDS.FindInternals(p.getProbeTopic())
	if p.internals = internals; internals != nil {
		internals.UnicastTypeLookupHeartbeats() // if it fails, discovery is only slower
		internals.OrderDeletions()              // it fails only if Cyclone is linked statically or binds its own calls
		if p.transport.MayUseNetwork() {
			watcher = loopbackWatcher{p.Cache, internals}
		}
	}
	if p.transport.MeetsLocalInterfaces() {
		p.routeThroughLoopback()
	}
	if err := p.DDS.Watch(watcher); err != nil {
		return err
	}
	p.local.Go(p.watchClock)
	if p.transport.MayUseNetwork() {
		p.local.Go(func() {
			for !wakeup.WaitTimeout(p.Self.Lost(), netconfig.AnnounceInterval) {
				p.DDS.AssertLiveliness()
			}
		})
	}
	if internals != nil && p.transport.FollowsInterfaces() {
		hasRemotePeers := func() bool {
			return slices.ContainsFunc(p.Cache.ListPeers(), func(other *peer.Peer) bool { return !other.SameHost })
		}
		announce := func() error { return p.DDS.SetUserData(string(p.formatUserData())) }
		p.local.Go(func() { p.sockets.FollowInterfaces(internals, hasRemotePeers, announce, p.Self.Lost()) })
	}
	return nil
}

// A loopbackWatcher also keeps the traffic to peers of this host on loopback, where no change of an
// interface affects it.
type loopbackWatcher struct {
	*discovery.Cache
	internals *cyclone.Internals
}

// Found implements cyclone.Watcher.
func (w loopbackWatcher) Found(e *cyclone.Entity) {
	w.Cache.Found(e)
	if p := w.GetPeer(e.GUID.Prefix()); p != nil && p.SameHost {
		w.internals.UseLoopbackFor(e.GUID)
	}
}

// getProbeTopic returns a topic that the participant is permitted to create and to write.
func (p *Participant) getProbeTopic() cyclone.Topic {
	if p.IsPlain {
		return cyclone.Topic{Name: ros2.RosterTopic, Type: ros2.RosterType().Name}
	}
	return cyclone.Topic{Name: "ddsbus/probe", Type: "ddsbus::Probe"}
}

// watchClock wakes Cyclone's threads after the wall clock has stepped back.
//
// In Cyclone 0.10 the threads that send heartbeats and expire leases sleep until a time of the wall
// clock, so they would oversleep by the size of the step. Deleting a reliable writer wakes both, and
// they then compute their timeouts again.
func (p *Participant) watchClock() {
	const checkInterval, minStep = time.Second, 100 * time.Millisecond // a smaller step only delays timers by that much, once
	readOffset := func() time.Duration { return cyclone.ReadWallClock() - monotime.Now() }
	for previous := readOffset(); !wakeup.WaitTimeout(p.Self.Lost(), checkInterval); {
		current := readOffset()
		if previous-current > minStep {
			writer, err := p.Node.NewWriter(p.getProbeTopic(), wire.InboxQoS, cyclone.Listener{})
			if err != nil {
				continue // the step is seen again at the next check
			}
			writer.Close()
		}
		previous = current
	}
}
