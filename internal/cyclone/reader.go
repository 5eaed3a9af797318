package cyclone

/*
#cgo nocallback bus_gather
#cgo noescape bus_gather
#cgo nocallback bus_delivering
#include "glue.h"
*/
import "C"

import "unsafe"

// A Reader is a DDS reader. It keeps nothing: each sample goes to its listener as it arrives.
type Reader struct{ endpoint }

// NewReader creates a reader.
func (n *Node) NewReader(topic Topic, qos QoS, listener Listener) (*Reader, error) {
	e, err := n.newEndpoint(topic, qos, listener, false)
	if err != nil {
		return nil, err
	}
	acquireHandover()
	return &Reader{e}, nil
}

// Close deletes the reader, once its listener's calls have returned.
func (r *Reader) Close() {
	r.close()
	releaseHandover()
}

// An Arrival is a received sample. It is valid only during the listener's call.
type Arrival struct{ c *C.bus_arrival }

// Writer identifies the sample's writer.
func (a Arrival) Writer() Handle { return Handle(a.c.writer) }

// Stamp is the sample's source timestamp, in Unix nanoseconds.
func (a Arrival) Stamp() int64 { return int64(a.c.stamp) }

// Change is what the sample does to its instance, besides writing it.
func (a Arrival) Change() Change { return Change(a.c.change) }

// Size is the sample's length in bytes, with its encapsulation header and padding.
func (a Arrival) Size() int { return int(a.c.size) }

// Bytes returns the sample where it lies, or false if it came in several fragments.
func (a Arrival) Bytes() ([]byte, bool) {
	if a.c.bytes == nil {
		return nil, false
	}
	return unsafe.Slice((*byte)(a.c.bytes), a.c.size), true
}

// CopyTo copies as much of the sample as fits to the start of dst.
func (a Arrival) CopyTo(dst []byte) {
	dst = dst[:min(len(dst), a.Size())]
	if whole, ok := a.Bytes(); ok {
		copy(dst, whole)
		return
	}
	C.bus_gather(a.c.sample, (*C.uchar)(unsafe.SliceData(dst)), C.uint32_t(len(dst)))
}

// Delivering reports whether the caller is inside a listener's Sample call, on Cyclone's thread.
func Delivering() bool { return bool(C.bus_delivering()) }

//export goArrival
func goArrival(handle C.uintptr_t, arrival *C.bus_arrival) {
	if l := listenerOf(handle); l.TakesKeys || Change(arrival.change)&KeyOnly == 0 {
		l.Sample(Arrival{arrival})
	}
}
