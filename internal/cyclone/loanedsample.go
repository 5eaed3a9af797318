package cyclone

// #include "glue.h"
import "C"

import "unsafe"

// A LoanedSample is a sample's own memory, in C. A message that is encoded there is written without a
// copy. The zero value is none.
type LoanedSample struct{ c *C.bus_serdata }

// LoanSample returns a loaned sample with room for size bytes, unless w is closing. The caller must release it.
func (w *Writer) LoanSample(size int) (_ LoanedSample, ok bool) {
	// The caller may be a listener, within the very write that Close is waiting for.
	if !w.mu.TryRLock() {
		return LoanedSample{}, false
	}
	defer w.mu.RUnlock()
	if w.closed {
		return LoanedSample{}, false
	}
	if size >= C.BUS_SPARE_SIZE {
		keepSpares()
	}
	return LoanedSample{C.bus_new_serdata(w.sertype, C.SDK_DATA, C.uint32_t(size))}, true
}

// Bytes returns the loaned sample's memory, as an empty slice to append to.
func (l LoanedSample) Bytes() []byte {
	return unsafe.Slice((*byte)(unsafe.Add(unsafe.Pointer(l.c), C.BUS_BYTES_OFFSET)), l.c.capacity)[:0]
}

// Share returns the loaned sample with one more holder, who must release it too.
func (l LoanedSample) Share() LoanedSample {
	C.ddsi_serdata_ref(&l.c.base)
	return l
}

// Release ends one holder's use. It does nothing to the zero LoanedSample.
func (l LoanedSample) Release() {
	if l.c != nil {
		C.ddsi_serdata_unref(&l.c.base)
	}
}
