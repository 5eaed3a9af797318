// Package cyclone is the cgo binding to Eclipse Cyclone DDS. It moves serialized bytes, and no C
// type leaves it.
//
// Callbacks run on Cyclone's threads, or within the call that caused them. They must not block,
// and must not create or close anything in this package.
package cyclone

/*
#cgo pkg-config: CycloneDDS
#include "glue.h"

dds_entity_t bus_create_domain(dds_domainid_t id, const char *config);
*/
import "C"

import (
	"math"
	"runtime/cgo"
	"sync"
	"time"
	"unsafe"
)

// Version is the version of Cyclone DDS that this program was compiled against.
const Version = C.DDS_VERSION

// KeepPeer is what a Peer element needs so that Cyclone never gives up on a silent host.
const KeepPeer = C.BUS_KEEP_PEER

// ReadWallClock returns the time since 1970 on the clock that Cyclone's timed waits use.
func ReadWallClock() time.Duration { return time.Duration(C.dds_time()) }

// A Domain is one instance of Cyclone, with its own configuration, sockets and threads.
type Domain struct {
	entity C.dds_entity_t
	id     uint32
}

// lastSecureID is the highest id that DDS Security's documents can name. Cyclone checks them against
// an instance's own id, whatever its external one.
const lastSecureID = 230

// freeID returns the wanted id if it can, and otherwise a stand-in. The caller holds the domains lock.
func freeID(wanted uint32) uint32 {
	if wanted <= lastSecureID && !domains.used[wanted] {
		return wanted
	}
	for id := uint32(lastSecureID); id > 0; id-- {
		if !domains.used[id] {
			return id
		}
	}
	id := uint32(lastSecureID)
	for domains.used[id] {
		id++
	}
	return id
}

var domains = struct {
	sync.Mutex
	init sync.Once
	used map[uint32]bool
}{used: map[uint32]bool{}}

// NewDomain starts an instance of Cyclone. The config is a comma-separated list of XML fragments
// and file names, as in CYCLONEDDS_URI. An instance may get a stand-in for its id, so the
// config must give the id as Discovery/ExternalDomainId too.
func NewDomain(id uint32, config string) (*Domain, error) {
	domains.Lock()
	defer domains.Unlock()
	if err := checkLibrary(); err != nil {
		return nil, err
	}
	domains.init.Do(func() { C.bus_init() })
	if err := checkDescriptors(); err != nil {
		return nil, err
	}
	id = freeID(id)
	// Fast DDS finds the instance of a key sample only by the hash in its inline QoS.
	config = "<Internal><GenerateKeyhash>true</GenerateKeyhash></Internal>," + config
	if C.BUS_BATCHING_CONFIG != "" {
		config = C.BUS_BATCHING_CONFIG + "," + config
	}
	text := C.CString(config)
	defer C.free(unsafe.Pointer(text))
	entity, err := diagnosed("create domain", func() C.dds_entity_t {
		return C.bus_create_domain(C.dds_domainid_t(id), text)
	})
	if err != nil {
		return nil, err
	}
	domains.used[id] = true
	return &Domain{entity: entity, id: id}, nil
}

// Close stops the instance. Its participants must have been closed.
func (d *Domain) Close() {
	C.dds_delete(d.entity)
	domains.Lock()
	defer domains.Unlock()
	delete(domains.used, d.id)
}

// SetMuted makes the instance discard each packet that it would send, or send them again.
func (d *Domain) SetMuted(isMuted bool) {
	C.dds_domain_set_deafmute(d.entity, false, C.bool(isMuted), math.MaxInt64) // it fails only for a closed instance
}

// IsVersion010 reports whether the library is Cyclone DDS 0.10.
const IsVersion010 = C.DDS_VERSION_MAJOR == 0

// A Participant is a DDS domain participant.
type Participant struct {
	entity   C.dds_entity_t
	watchers []cgo.Handle
	state    *C.struct_ddsi_domaingv
}

// NewParticipant joins the domain. The properties configure DDS Security, and may be nil.
func (d *Domain) NewParticipant(userData string, properties map[string]string) (*Participant, error) {
	qos := C.dds_create_qos()
	defer C.dds_delete_qos(qos)
	setUserData(qos, userData)
	for name, value := range properties {
		cName, cValue := C.CString(name), C.CString(value)
		C.dds_qset_prop(qos, cName, cValue)
		C.free(unsafe.Pointer(cName))
		C.free(unsafe.Pointer(cValue))
	}
	domains.Lock()
	defer domains.Unlock()
	entity, err := diagnosed("create participant", func() C.dds_entity_t {
		return C.dds_create_participant(C.dds_domainid_t(d.id), qos, nil)
	})
	if err != nil {
		return nil, err
	}
	return &Participant{entity: entity}, nil
}

// GUID returns the participant's GUID.
func (p *Participant) GUID() GUID { return guidOf(p.entity) }

// SetUserData replaces the participant's user_data. If that changes it, the participant is announced again.
func (p *Participant) SetUserData(userData string) error {
	qos := C.dds_create_qos()
	defer C.dds_delete_qos(qos)
	setUserData(qos, userData)
	return check("set user_data", C.dds_set_qos(p.entity, qos))
}

// AssertLiveliness renews the participant's lease with every participant that it knows.
func (p *Participant) AssertLiveliness() { C.dds_assert_liveliness(p.entity) }

// Close leaves the domain. The participant's readers and writers must have been closed.
func (p *Participant) Close() {
	C.dds_delete(p.entity)
	for _, h := range p.watchers {
		h.Delete()
	}
}

// A Node is a DDS Publisher and a DDS Subscriber, the parents of writers and readers.
type Node struct {
	participant, publisher, subscriber C.dds_entity_t
}

// NewNode returns a node in the default partition.
func (p *Participant) NewNode() (*Node, error) {
	n := &Node{
		participant: p.entity,
		publisher:   C.dds_create_publisher(p.entity, nil, nil),
		subscriber:  C.dds_create_subscriber(p.entity, nil, nil),
	}
	if err := check("create node", min(n.publisher, n.subscriber)); err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

// Close deletes the node. Its readers and writers must have been closed.
func (n *Node) Close() {
	C.dds_delete(n.publisher)
	C.dds_delete(n.subscriber)
}
