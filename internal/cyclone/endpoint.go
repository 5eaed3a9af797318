package cyclone

// #include "glue.h"
import "C"

import (
	"runtime/cgo"
	"unsafe"
)

// endpoint is what a reader and a writer have in common.
type endpoint struct {
	entity   C.dds_entity_t
	topic    C.dds_entity_t
	sertype  *C.struct_ddsi_sertype
	listener cgo.Handle
}

func (n *Node) newEndpoint(topic Topic, qos QoS, listener Listener, writer bool) (endpoint, error) {
	name, typeName := C.CString(topic.Name), C.CString(topic.Type)
	defer C.free(unsafe.Pointer(name))
	defer C.free(unsafe.Pointer(typeName))
	var e endpoint
	e.topic = C.bus_create_topic(n.participant, name, typeName, C.bool(topic.Keyed), C.uint32_t(topic.KeySize), &e.sertype)
	if err := check("create topic "+topic.Name, e.topic); err != nil {
		return endpoint{}, err
	}

	parent := choose(writer, n.publisher, n.subscriber)
	if qos.Partition != "" {
		parent = n.participant // a partition belongs to the parent, so Cyclone makes one for it
	}
	native := qos.native(writer)
	defer C.dds_delete_qos(native)
	e.listener = cgo.NewHandle(&listener)
	if writer {
		e.entity = C.bus_create_writer(parent, e.topic, native, C.uintptr_t(e.listener))
	} else {
		e.entity = C.bus_create_reader(parent, e.topic, native, C.uintptr_t(e.listener))
	}
	if err := check("create "+choose(writer, "writer", "reader")+" of "+topic.Name, e.entity); err != nil {
		C.dds_delete(e.topic)
		e.listener.Delete()
		return endpoint{}, err
	}
	return e, nil
}

// GUID returns the GUID of the reader or writer.
func (e *endpoint) GUID() GUID { return guidOf(e.entity) }

// deleteSlots limits concurrent deletions. Each blocks an OS thread until Cyclone's garbage
// collector has run, and that polls the state of every thread.
var deleteSlots = make(chan struct{}, 16)

func (e *endpoint) close() {
	deleteSlots <- struct{}{}
	defer func() { <-deleteSlots }()
	C.dds_delete(e.entity)
	C.dds_delete(e.topic)
	e.listener.Delete()
}

func listenerOf(handle C.uintptr_t) *Listener { return cgo.Handle(handle).Value().(*Listener) }

//export goMatch
func goMatch(handle C.uintptr_t, peer C.uint64_t, change C.int32_t) {
	l := listenerOf(handle)
	if call := choose(change > 0, l.Matched, l.Unmatched); call != nil {
		call(Handle(peer))
	}
}

//export goIncompatible
func goIncompatible(handle C.uintptr_t, policy C.uint32_t) {
	// Cyclone 0.10 also reports ends in other partitions, which are meant to stay apart. 11.1 reports
	// ends of another type, which the caller learns of through discovery.
	isQoS := policy != C.DDS_PARTITION_QOS_POLICY_ID && policy != C.DDS_TYPE_CONSISTENCY_ENFORCEMENT_QOS_POLICY_ID
	if call := listenerOf(handle).Incompatible; call != nil && isQoS {
		call(policyName(policy))
	}
}

//export goLiveliness
func goLiveliness(handle C.uintptr_t, alive, notAlive C.uint32_t) {
	if call := listenerOf(handle).Liveliness; call != nil {
		call(int(alive), int(notAlive))
	}
}

//export goWriterNotAlive
func goWriterNotAlive(handle C.uintptr_t, writer C.uint64_t) {
	if call := listenerOf(handle).WriterNotAlive; call != nil {
		call(Handle(writer))
	}
}
