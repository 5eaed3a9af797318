package cyclone

// #include "glue.h"
import "C"

import (
	"slices"
	"strings"
	"time"
	"unsafe"
)

// native returns the QoS as Cyclone's, for the caller to delete.
func (q *QoS) native(writer bool) *C.dds_qos_t {
	qos := C.dds_create_qos()
	// A write never blocks: a full writer says so, and the caller chooses where to wait.
	C.dds_qset_reliability(qos, choose[C.dds_reliability_kind_t](q.Reliable, C.DDS_RELIABILITY_RELIABLE, C.DDS_RELIABILITY_BEST_EFFORT), 0)
	C.dds_qset_durability(qos, choose[C.dds_durability_kind_t](q.Durable, C.DDS_DURABILITY_TRANSIENT_LOCAL, C.DDS_DURABILITY_VOLATILE))
	depth := C.int32_t(max(q.Depth, 1))
	C.dds_qset_history(qos, choose[C.dds_history_kind_t](q.KeepAll, C.DDS_HISTORY_KEEP_ALL, C.DDS_HISTORY_KEEP_LAST), depth)
	C.dds_qset_deadline(qos, duration(q.Deadline))
	C.dds_qset_liveliness(qos, choose[C.dds_liveliness_kind_t](q.Manual, C.DDS_LIVELINESS_MANUAL_BY_TOPIC, C.DDS_LIVELINESS_AUTOMATIC), duration(q.Lease))
	setUserData(qos, q.UserData)
	if q.Partition != "" {
		name := C.CString(q.Partition)
		defer C.free(unsafe.Pointer(name))
		C.dds_qset_partition1(qos, name)
	}
	C.dds_qset_ownership(qos, choose[C.dds_ownership_kind_t](q.Exclusive, C.DDS_OWNERSHIP_EXCLUSIVE, C.DDS_OWNERSHIP_SHARED))
	formats := []C.dds_data_representation_id_t{C.DDS_DATA_REPRESENTATION_XCDR1, C.DDS_DATA_REPRESENTATION_XCDR2}
	if writer || q.Representation != AnyRepresentation {
		formats = choose(q.Representation == XCDR2, formats[1:], formats[:1])
	}
	if !writer {
		C.dds_qset_time_based_filter(qos, C.dds_duration_t(q.MinSeparation))
	} else {
		C.dds_qset_ownership_strength(qos, C.int32_t(q.Strength))
		// Otherwise a Cyclone reader takes an unregistration, or the writer's end, for a disposal.
		C.dds_qset_writer_data_lifecycle(qos, false)
		C.dds_qset_lifespan(qos, duration(q.Lifespan))
		// Late joiners get the durability service's history, not the writer's.
		const unlimited = C.DDS_LENGTH_UNLIMITED
		C.dds_qset_durability_service(qos, 0, C.DDS_HISTORY_KEEP_LAST, depth, unlimited, unlimited, unlimited)
	}
	C.dds_qset_data_representation(qos, C.uint32_t(len(formats)), &formats[0])
	return qos
}

// qosOf reads a discovered endpoint's QoS.
func qosOf(qos *C.dds_qos_t, isWriter bool) QoS {
	var got struct {
		reliability               C.dds_reliability_kind_t
		durability                C.dds_durability_kind_t
		history                   C.dds_history_kind_t
		liveliness                C.dds_liveliness_kind_t
		ownership                 C.dds_ownership_kind_t
		depth, strength           C.int32_t
		deadline, lifespan, lease C.dds_duration_t
		minSeparation             C.dds_duration_t
	}
	C.dds_qget_reliability(qos, &got.reliability, nil)
	C.dds_qget_durability(qos, &got.durability)
	C.dds_qget_history(qos, &got.history, &got.depth)
	C.dds_qget_deadline(qos, &got.deadline)
	C.dds_qget_lifespan(qos, &got.lifespan)
	C.dds_qget_liveliness(qos, &got.liveliness, &got.lease)
	C.dds_qget_ownership(qos, &got.ownership)
	C.dds_qget_ownership_strength(qos, &got.strength)
	C.dds_qget_time_based_filter(qos, &got.minSeparation)
	return QoS{
		Reliable:  got.reliability == C.DDS_RELIABILITY_RELIABLE,
		Durable:   got.durability != C.DDS_DURABILITY_VOLATILE,
		KeepAll:   got.history == C.DDS_HISTORY_KEEP_ALL,
		Depth:     int(got.depth),
		Deadline:  finite(got.deadline),
		Lifespan:  finite(got.lifespan),
		Lease:     finite(got.lease),
		Manual:    got.liveliness != C.DDS_LIVELINESS_AUTOMATIC,
		Partition: partitionOf(qos),
		UserData:  userDataOf(qos),

		Representation: getRepresentation(qos, isWriter),
		Exclusive:      got.ownership == C.DDS_OWNERSHIP_EXCLUSIVE,
		Strength:       int32(got.strength),
		MinSeparation:  time.Duration(got.minSeparation),
	}
}

func getRepresentation(qos *C.dds_qos_t, isWriter bool) Representation {
	var count C.uint32_t
	var list *C.dds_data_representation_id_t
	C.dds_qget_data_representation(qos, &count, &list)
	defer C.dds_free(unsafe.Pointer(list))
	ids := unsafe.Slice(list, count)
	if isWriter { // it writes the first
		ids = ids[:min(len(ids), 1)]
	}
	if !slices.Contains(ids, C.DDS_DATA_REPRESENTATION_XCDR2) {
		return XCDR1
	}
	return choose(slices.Contains(ids, C.DDS_DATA_REPRESENTATION_XCDR1), AnyRepresentation, XCDR2)
}

func choose[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func duration(d time.Duration) C.dds_duration_t {
	return choose(d == 0, C.DDS_INFINITY, C.dds_duration_t(d))
}

func finite(d C.dds_duration_t) time.Duration {
	return choose(d == C.DDS_INFINITY, 0, time.Duration(d))
}

func setUserData(qos *C.dds_qos_t, data string) {
	if data != "" {
		C.dds_qset_userdata(qos, unsafe.Pointer(unsafe.StringData(data)), C.size_t(len(data)))
	}
}

func userDataOf(qos *C.dds_qos_t) string {
	var data unsafe.Pointer
	var size C.size_t
	C.dds_qget_userdata(qos, &data, &size)
	defer C.dds_free(data)
	return C.GoStringN((*C.char)(data), C.int(size))
}

func partitionOf(qos *C.dds_qos_t) string {
	var count C.uint32_t
	var list **C.char
	C.dds_qget_partition(qos, &count, &list)
	defer C.dds_free(unsafe.Pointer(list))
	var names []string
	for _, name := range unsafe.Slice(list, count) {
		names = append(names, C.GoString(name))
		C.dds_free(unsafe.Pointer(name))
	}
	return strings.Join(names, ",")
}

// policyName names the policy that Cyclone found incompatible.
func policyName(id C.uint32_t) string {
	switch id {
	case C.DDS_RELIABILITY_QOS_POLICY_ID:
		return "reliability"
	case C.DDS_DURABILITY_QOS_POLICY_ID:
		return "durability"
	case C.DDS_DEADLINE_QOS_POLICY_ID:
		return "deadline"
	case C.DDS_LIVELINESS_QOS_POLICY_ID:
		return "liveliness"
	case C.DDS_OWNERSHIP_QOS_POLICY_ID:
		return PolicyOwnership
	case C.DDS_DESTINATIONORDER_QOS_POLICY_ID:
		return "destination order"
	case C.DDS_LATENCYBUDGET_QOS_POLICY_ID:
		return "latency budget"
	case C.DDS_PRESENTATION_QOS_POLICY_ID:
		return "presentation"
	case C.DDS_PARTITION_QOS_POLICY_ID:
		return "partition"
	case C.DDS_DATA_REPRESENTATION_QOS_POLICY_ID:
		return PolicyRepresentation
	default:
		return "type consistency"
	}
}
