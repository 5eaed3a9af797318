package netconfig

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
)

// Cyclone chooses its interfaces once, and a new instance would lose what its readers and writers
// hold. So an interfaceTable changes them in the running one. To other hosts that is a partition.

var loopbackInterface = netInterface{
	Index: 1, Name: "lo", Flags: net.FlagLoopback,
	address: netip.MustParseAddr(ThisHost), subnet: netip.MustParsePrefix(ThisHost + "/8"),
}

// An interfaceEntry is an entry of Cyclone's table that can hold a network interface. While it holds
// none, it stands for loopback.
type interfaceEntry struct {
	index   int // in Cyclone's table, or -1 for the spare entry until it is first used
	sockets []*socket
	current netInterface
	// isSpare says that Cyclone did not start with the entry, which therefore shares loopback's sockets.
	isSpare bool
}

func (e *interfaceEntry) isActive() bool { return !e.current.isLoopback() }

// An interfaceTable keeps a participant on the interfaces that its transport selects as the host changes.
// Only one goroutine may use it.
type interfaceTable struct {
	sockets   *Sockets
	internals *cyclone.Internals
	entries   []*interfaceEntry
	loopback  int // its index in Cyclone's table, or -1

	// A peer keeps the address that it discovered us at for as long as it hears from us. So after an
	// address was removed, no other is used until silentUntil, when our lease has ended there.
	removed     []netip.Addr
	silentUntil monotime.Time
}

func newInterfaceTable(set *Sockets, internals *cyclone.Internals) *interfaceTable {
	t := &interfaceTable{sockets: set, internals: internals, loopback: -1}
	for index, address := range internals.ListInterfaces() {
		if address.IsLoopback() {
			t.loopback = index
			continue
		}
		in, _ := findInterface(address.String()) // if it has just gone, the first update removes it
		in.address = address
		t.entries = append(t.entries, &interfaceEntry{index: index, sockets: set.findSendingSockets(address), current: in})
	}
	if t.loopback >= 0 {
		t.entries = append(t.entries, &interfaceEntry{index: -1, sockets: set.loopbackSenders, current: loopbackInterface, isSpare: true})
	}
	return t
}

func (t *interfaceTable) listActive() (active []netInterface) {
	for _, e := range t.entries {
		if e.isActive() {
			active = append(active, e.current)
		}
	}
	return active
}

// update compares the table with the host's interfaces. It must be called again at silentUntil.
func (t *interfaceTable) update(hasRemotePeers bool) error {
	up, err := listInterfaces()
	if err != nil {
		return err
	}
	selected, err := t.sockets.transport.reselectInterfaces()
	if err != nil {
		return err
	}
	for _, e := range t.entries {
		// An interface that works is not given up while it may lead to a peer.
		isReplaced := !hasRemotePeers && len(selected) > 0 && !slices.ContainsFunc(selected, e.current.equals)
		if !e.isActive() || slices.ContainsFunc(up, e.current.equals) && !isReplaced {
			continue
		}
		if hasRemotePeers {
			t.removed = append(t.removed, e.current.address)
			t.silentUntil = monotime.Now() + t.sockets.transport.GetLease() + time.Second
		}
		go slog.Warn("ddsbus: no longer using a network interface", "interface", e.current.String())
		err = errors.Join(err, t.assign(e, loopbackInterface))
	}
	if monotime.Now() >= t.silentUntil {
		t.removed = nil
	}
	for _, in := range selected {
		free := slices.IndexFunc(t.entries, func(e *interfaceEntry) bool { return !e.isActive() })
		isUsed := slices.ContainsFunc(t.listActive(), func(other netInterface) bool { return other.Index == in.Index })
		if free >= 0 && !isUsed && (t.removed == nil || slices.Contains(t.removed, in.address)) {
			go slog.Info("ddsbus: now using a network interface", "interface", in.String())
			err = errors.Join(err, t.assign(t.entries[free], in))
		}
	}
	return errors.Join(err, t.bindLoopbackSenders())
}

// assign puts an interface in an entry, or empties it if that is loopback.
func (t *interfaceTable) assign(e *interfaceEntry, in netInterface) error {
	if e.index < 0 {
		if e.index = len(t.internals.ListInterfaces()); !t.internals.DuplicateInterface(t.loopback) {
			e.index = -1
			return fmt.Errorf("%s is more than %d interfaces", in, maxInterfaces)
		}
	}
	e.current = in
	// With only loopback in its table, Cyclone would take the loopback address of a peer on another host
	// for a usable one. So no such packet may arrive then.
	if len(t.listActive()) == 0 {
		if err := t.applyFilters(); err != nil {
			return err
		}
	}
	if err := t.bindSockets(e); err != nil {
		e.current = loopbackInterface
		return err
	}
	t.internals.SetInterface(e.index, in.subnet, in.Index)
	err := t.applyFilters()
	for _, s := range t.sockets.all {
		if e.isActive() && getPortRange(t.sockets.transport.Domain).isMulticast(s.port) {
			err = errors.Join(err, s.joinGroup(t.internals.GetDiscoveryGroup(), in))
		}
	}
	return err
}

func (t *interfaceTable) bindSockets(e *interfaceEntry) error {
	if e.isSpare {
		return t.bindLoopbackSenders()
	}
	address := e.current.address
	if !e.isActive() {
		address = netip.AddrFrom4([4]byte{127, 0, 0, byte(2 + e.index)}) // loopback's own sockets may have the same ports
	}
	return moveSenders(e.sockets, address, e.current)
}

// bindLoopbackSenders lets loopback's sockets reach other hosts only while they have to: for the spare
// entry, or to announce the participant to its peers.
func (t *interfaceTable) bindLoopbackSenders() error {
	if t.loopback < 0 {
		return nil
	}
	set, spare := t.sockets, t.entries[len(t.entries)-1]
	return set.bindLoopbackSenders(spare.isActive() || set.transport.routesFromLoopback() && t.removed == nil && len(t.listActive()) > 0, spare.current)
}

func (t *interfaceTable) applyFilters() (err error) {
	active := t.listActive()
	for _, s := range t.sockets.all {
		if len(active) == 0 || t.sockets.transport.namesInterfaces() {
			err = errors.Join(err, s.attachFilter(active))
		} else {
			s.detachFilter()
		}
	}
	return err
}
