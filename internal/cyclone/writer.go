package cyclone

// #include "glue.h"
import "C"

import (
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// A Writer is a DDS writer. It is safe for concurrent use.
type Writer struct {
	endpoint
	hasManualLiveliness bool
	hasWritten          atomic.Bool // since WaitForAcks last sent a heartbeat
	// Cyclone 0.10 leaks a sample whose write races the writer's deletion.
	mu     sync.RWMutex
	closed bool
}

// SharedPage is a bit of Sample.Page. With it the page alone names the history, whatever the key.
const SharedPage = C.BUS_SHARED_PAGE

// Sample crosses to C as it is, so a difference in size must not compile.
var _ [unsafe.Sizeof(Sample{})]byte = [C.sizeof_bus_sample]byte{}

// NewWriter creates a writer.
func (n *Node) NewWriter(topic Topic, qos QoS, listener Listener) (*Writer, error) {
	e, err := n.newEndpoint(topic, qos, listener, true)
	if err != nil {
		return nil, err
	}
	return &Writer{endpoint: e, hasManualLiveliness: qos.Manual}, nil
}

// Write sends the samples, in as few packets as they fit, padding each with zeros to a multiple of
// four bytes. It copies them, but for a LoanedSample, which must not change afterwards.
//
// It never blocks. It returns how many it wrote, which is fewer than all when a keep-all writer is
// full of unacknowledged samples, or when the caller is inside a listener of another Domain. The
// rest may be tried again after WaitForAcks, from another goroutine.
func (w *Writer) Write(bytes []byte, samples []Sample) (int, error) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	if w.closed {
		return 0, ErrClosed
	}
	if len(bytes) >= C.BUS_SPARE_SIZE {
		keepSpares()
	}
	written := C.bus_write(w.entity, w.sertype, (*C.uchar)(unsafe.SliceData(bytes)),
		(*C.bus_sample)(unsafe.Pointer(unsafe.SliceData(samples))), C.int32_t(len(samples)))
	if written > 0 && !w.hasWritten.Load() {
		w.hasWritten.Store(true)
	}
	return max(int(written), 0), check("write", written)
}

// WaitForAcks reports whether every reliable reader acknowledged, within the timeout, what has
// been written.
//
// Cyclone ignores a retransmit request that arrives before the sending thread has returned from the
// kernel, as a new reader's often does on a busy host. The reader repeats it only after a heartbeat. So
// if the acknowledgements are late, this sends one early, by asserting liveliness where that has no other effect.
// It does so once after a write, since more would take CPU time from a crowded host.
func (w *Writer) WaitForAcks(timeout time.Duration) bool {
	const heartbeatDelay = 2 * time.Millisecond
	waitFor := func(d time.Duration) bool {
		return C.dds_wait_for_acks(w.entity, C.dds_duration_t(d)) != C.DDS_RETCODE_TIMEOUT
	}
	if timeout <= heartbeatDelay || w.hasManualLiveliness || !w.hasWritten.Swap(false) {
		return waitFor(timeout)
	}
	if waitFor(heartbeatDelay) {
		return true
	}
	_ = w.AssertLiveliness() // it fails only for a closed writer, whose wait ends at once
	return waitFor(timeout - heartbeatDelay)
}

// AssertLiveliness renews the writer's lease without writing.
func (w *Writer) AssertLiveliness() error {
	return check("assert liveliness", C.dds_assert_liveliness(w.entity))
}

// Close deletes the writer, once its listener's calls have returned.
func (w *Writer) Close() {
	w.mu.Lock()
	w.closed = true
	w.mu.Unlock()
	w.close()
}
