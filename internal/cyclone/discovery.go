package cyclone

// #include "private.h"
import "C"

import (
	"runtime/cgo"
	"unsafe"
)

func guidOf(entity C.dds_entity_t) GUID {
	var guid C.dds_guid_t
	C.dds_get_guid(entity, &guid)
	return *(*GUID)(unsafe.Pointer(&guid))
}

// The kinds of entity that discovery reports.
const (
	KindParticipant Kind = C.BUS_PARTICIPANTS
	KindWriter      Kind = C.BUS_WRITERS
	KindReader      Kind = C.BUS_READERS
)

type watch struct {
	kind    Kind
	watcher Watcher
	state   *C.struct_ddsi_domaingv // nil unless FindInternals has found it
}

// Watch reports every entity to w until the participant closes, starting with those already known.
func (p *Participant) Watch(w Watcher) error {
	for _, kind := range []Kind{KindParticipant, KindWriter, KindReader} {
		handle := cgo.NewHandle(watch{kind, w, p.state})
		p.watchers = append(p.watchers, handle)
		if err := check("watch discovery", C.bus_watch(p.entity, C.int(kind), C.uintptr_t(handle))); err != nil {
			return err
		}
	}
	return nil
}

//export goDiscovery
func goDiscovery(handle C.uintptr_t, sample unsafe.Pointer, instance C.uint64_t, alive C.bool) {
	w := cgo.Handle(handle).Value().(watch)
	if !alive {
		w.watcher.Lost(w.kind, Handle(instance))
		return
	}
	// Both kinds of sample start with the GUID.
	entity := &Entity{Kind: w.kind, Handle: Handle(instance), GUID: *(*GUID)(sample)}
	if w.kind == KindParticipant {
		entity.QoS.UserData = userDataOf((*C.dds_builtintopic_participant_t)(sample).qos)
	} else {
		endpoint := (*C.dds_builtintopic_endpoint_t)(sample)
		entity.Topic = C.GoString(endpoint.topic_name)
		entity.Type = C.GoString(endpoint.type_name)
		entity.QoS = qosOf(endpoint.qos, w.kind == KindWriter)
		entity.HasFlatKeys = w.state != nil && entity.GUID.HasKey() && bool(C.bus_runs_cyclone_010(w.state, (*C.uchar)(sample)))
	}
	w.watcher.Found(entity)
}
