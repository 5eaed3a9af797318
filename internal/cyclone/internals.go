package cyclone

// #include "private.h"
import "C"

import (
	"encoding/binary"
	"net"
	"net/netip"
	"unsafe"
)

// SendsFromReceivingSockets reports whether each interface has receiving sockets of its own, which
// also send. Before Cyclone 11.1 it has one socket that only sends.
const SendsFromReceivingSockets = C.BUS_SENDS_FROM_RECEIVING_SOCKETS != 0

// Internals is the private state of a participant's instance. It is valid while the participant is open.
type Internals struct {
	state         *C.struct_ddsi_domaingv
	participant   GUID
	servesFastDDS bool
}

// FindInternals returns nil if the instance does not use UDP over IPv4, or if its state is not laid out
// as the headers say. It creates the topic for a moment, so DDS Security must permit that one.
// It also prepares the instance for the rmw_fastrtps clients that it discovers from then on.
func (p *Participant) FindInternals(topic Topic) *Internals {
	name, typeName := C.CString(topic.Name), C.CString(topic.Type)
	defer C.free(unsafe.Pointer(name))
	defer C.free(unsafe.Pointer(typeName))
	state := C.bus_find_domain_state(p.entity, name, typeName)
	if state == nil {
		return nil
	}
	p.state = state
	return &Internals{state: state, participant: p.GUID(), servesFastDDS: enableFastDDSClients(state)}
}

func toCBytes(bytes []byte) *C.uchar { return (*C.uchar)(unsafe.SliceData(bytes)) }

// UnicastHeartbeats makes a writer that has not written send heartbeats only to the reader that has not
// answered. It reports whether it found the writer. A reader that has already had a heartbeat takes the
// first sequence number for a lost sample.
//
// Cyclone (0.10 to 11.1) does that only for a writer whose sequence number is above 0. Otherwise each new
// reader makes the writer exchange heartbeats with all, and n participants with both cost n³ packets.
func (in *Internals) UnicastHeartbeats(writer GUID) bool {
	return bool(C.bus_skip_first_sequence_number(in.state, toCBytes(writer[:])))
}

// UnicastTypeLookupHeartbeats calls UnicastHeartbeats for the participant's two type lookup writers,
// which usually never write. No setting or call removes them or writes to both.
func (in *Internals) UnicastTypeLookupHeartbeats() bool {
	const requestWriterID, replyWriterID = 0x300c3, 0x301c3 // XTypes 1.3, 7.6.3.3.4
	getGUID := func(id uint32) GUID {
		prefix := in.participant.Prefix()
		return GUID(binary.BigEndian.AppendUint32(prefix[:], id))
	}
	return in.UnicastHeartbeats(getGUID(requestWriterID)) && in.UnicastHeartbeats(getGUID(replyWriterID))
}

// OrderDeletions makes the deletion of a remote reader or writer wait until its discovery is complete,
// in every instance of the process. It reports whether deletions now do. Cyclone 11 needs no change.
func (*Internals) OrderDeletions() bool { return bool(C.bus_order_deletions()) }

// DeleteRemoteEndpoint deletes a discovered reader or writer, as if its participant had. It does nothing on
// Cyclone 11, which does not export the call.
func (in *Internals) DeleteRemoteEndpoint(endpoint GUID) {
	C.bus_delete_remote_endpoint(in.state, toCBytes(endpoint[:]))
}

// UseLoopbackFor drops the other addresses of a remote participant, reader or writer that has a
// loopback one. Cyclone 0.10 sends acknowledgements and retransmissions to any of them, whatever the
// priorities of the interfaces. It does nothing on Cyclone 11, and may be called from a Watcher.
func (in *Internals) UseLoopbackFor(entity GUID) {
	C.bus_use_loopback_for(in.state, toCBytes(entity[:]))
}

// ListInterfaces returns the address of each entry in the instance's table of interfaces.
func (in *Internals) ListInterfaces() (addresses []netip.Addr) {
	var address [4]byte
	for C.bus_get_interface(in.state, C.int(len(addresses)), toCBytes(address[:])) {
		addresses = append(addresses, netip.AddrFrom4(address))
	}
	return addresses
}

// GetDiscoveryGroup returns the multicast address that participants announce themselves on.
func (in *Internals) GetDiscoveryGroup() netip.Addr {
	var address [4]byte
	C.bus_get_discovery_group(in.state, toCBytes(address[:]))
	return netip.AddrFrom4(address)
}

// DuplicateInterface appends a copy of the entry at index, which shares its sockets. It returns false
// if the table is full.
func (in *Internals) DuplicateInterface(index int) bool {
	return bool(C.bus_duplicate_interface(in.state, C.int(index)))
}

// SetInterface gives the entry at index another IPv4 address. Cyclone reads the table when it builds
// the participant's announcement, and when it chooses the addresses of a new peer. It never updates
// the table itself. The caller must rebind the entry's sockets.
func (in *Internals) SetInterface(index int, address netip.Prefix, kernelIndex int) {
	C.bus_set_interface(in.state, C.int(index), toCBytes(address.Addr().AsSlice()), toCBytes(net.CIDRMask(address.Bits(), 32)), C.uint32_t(kernelIndex))
}
