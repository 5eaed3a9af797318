package cyclone

/*
#include "glue.h"

// bus_submessage returns the RTPS submessage that brought the start of a sample, and its length up
// to the payload. A sample from this process has none.
static const unsigned char *bus_submessage(const bus_serdata *sample, uint32_t *size) {
  const bus_fragment *first = sample->fragments;
  if (first == NULL || first->submsg_zoff == 0 || first->submsg_zoff > first->payload_zoff) return NULL;
  *size = first->payload_zoff - first->submsg_zoff;
  return BUS_FRAGMENT_BYTES(first) - *size;
}
*/
import "C"

import (
	"encoding/binary"
	"unsafe"
)

// sequenceNumberOffset is the same in DATA and DATA_FRAG (RTPS 2.5, 9.4.5).
const sequenceNumberOffset = 16

// Related returns the sample that this one answers, if its writer names one in the inline QoS, as
// Fast DDS does. Cyclone skips that parameter, so it is read from the packet.
func (a Arrival) Related() (Identity, bool) {
	related, parameterID := findRelated(a.getSubmessage())
	return related, parameterID != 0
}

// GetRequestIdentity returns false unless the sample is a request of rmw_fastrtps, whose related sample
// identity names a reader in the participant of its writer.
func (a Arrival) GetRequestIdentity(writer GUID) (RequestIdentity, bool) {
	return parseRequestIdentity(a.getSubmessage(), writer)
}

// SequenceNumber returns the sample's number at its writer. It is 0 for a sample from this process, and for
// one that has only a key hash.
func (a Arrival) SequenceNumber() uint64 {
	submessage := a.getSubmessage()
	if len(submessage) < sequenceNumberOffset+8 {
		return 0
	}
	return parseSequenceNumber(binary.NativeEndian, submessage[sequenceNumberOffset:])
}

// getSubmessage returns the DATA or DATA_FRAG submessage up to its payload, or nil. Cyclone has already put
// its fixed fields in this machine's byte order.
func (a Arrival) getSubmessage() []byte {
	var size C.uint32_t
	start := C.bus_submessage(a.c.sample, &size)
	return unsafe.Slice((*byte)(start), size)
}

func parseRequestIdentity(submessage []byte, writer GUID) (RequestIdentity, bool) {
	const keylessReader = 0x04
	related, parameterID := findRelated(submessage)
	reader := related.Writer
	if parameterID == 0 || reader.Prefix() != writer.Prefix() || reader[len(reader)-1] != keylessReader {
		return RequestIdentity{}, false
	}
	return RequestIdentity{reader, parseSequenceNumber(binary.NativeEndian, submessage[sequenceNumberOffset:]), parameterID}, true
}

func parseSequenceNumber(order binary.ByteOrder, b []byte) uint64 {
	return uint64(order.Uint32(b))<<32 | uint64(order.Uint32(b[4:]))
}

// findRelated prefers the standard parameter. parameterID is 0 if the submessage has neither.
func findRelated(submessage []byte) (related Identity, parameterID uint16) {
	const littleEndian, hasInlineQoS = 0x01, 0x02
	if len(submessage) < 8 || submessage[1]&hasInlineQoS == 0 {
		return Identity{}, 0
	}
	order := choose[binary.ByteOrder](submessage[1]&littleEndian != 0, binary.LittleEndian, binary.BigEndian)
	for at := 8 + int(binary.NativeEndian.Uint16(submessage[6:])); at+4 <= len(submessage) && parameterID != pidRelated; {
		id, size, value := order.Uint16(submessage[at:]), int(order.Uint16(submessage[at+2:])), submessage[at+4:]
		if id == pidSentinel || size > len(value) {
			break
		}
		if (id == pidRelated || id == pidFastDDSRelated) && size >= identitySize {
			related, parameterID = Identity{GUID(value), parseSequenceNumber(order, value[16:])}, id
		}
		at += 4 + size
	}
	return related, parameterID
}
