package zmq

/*
#cgo pkg-config: libzmq
#include <errno.h>
#include <stdlib.h>
#include <zmq.h>

enum { batch_frame_count = 1024, batch_byte_count = 1 << 20, max_message_frames = 64 };

typedef struct {
	zmq_msg_t messages[batch_frame_count + max_message_frames];
	struct {
		void *data;
		size_t size;
		int more;
	} frames[batch_frame_count + max_message_frames];
	int frame_count;
} frame_batch;

static void release_frames(frame_batch *batch) {
	while (batch->frame_count > 0) zmq_msg_close(&batch->messages[--batch->frame_count]);
}

// receive_frames fills an empty batch with whole messages. It returns 0 if the batch is full,
// and otherwise the error number that ended it. Frames past max_message_frames overwrite the last.
static int receive_frames(void *socket, frame_batch *batch) {
	for (size_t byte_count = 0; batch->frame_count < batch_frame_count && byte_count < batch_byte_count;) {
		for (int first = batch->frame_count, more = 1; more;) {
			if (batch->frame_count - first < max_message_frames) zmq_msg_init(&batch->messages[batch->frame_count++]);
			int last = batch->frame_count - 1;
			zmq_msg_t *message = &batch->messages[last];
			while (zmq_msg_recv(message, socket, ZMQ_DONTWAIT) < 0) {
				int cause = zmq_errno();
				if (cause == EINTR) continue;
				while (batch->frame_count > first) zmq_msg_close(&batch->messages[--batch->frame_count]);
				return cause;
			}
			batch->frames[last].data = zmq_msg_data(message);
			byte_count += batch->frames[last].size = zmq_msg_size(message);
			more = batch->frames[last].more = zmq_msg_more(message);
		}
	}
	return 0;
}
*/
import "C"

import (
	"unsafe"

	"github.com/pebbe/zmq4"
)

// maxMessageFrames is the frame count from which a message may have been truncated.
const maxMessageFrames = C.max_message_frames

// A batchReceiver receives many messages in one call into C, and does not copy them. Package zmq4 makes
// six calls and three allocations for each frame, which would limit a flood.
type batchReceiver struct {
	batch  *C.frame_batch
	frames [][]byte
	index  int // in batch, of the last frame of the message that is being handled
}

func newBatchReceiver() *batchReceiver {
	batch := (*C.frame_batch)(C.malloc(C.sizeof_frame_batch))
	batch.frame_count = 0
	return &batchReceiver{batch: batch}
}

// receive is like receiveMessages, but handle must not retain the frames.
func (r *batchReceiver) receive(from *socket, handle func(frames [][]byte)) (more bool, _ error) {
	errno := C.receive_frames(from.handle, r.batch)
	for i, frame := range r.batch.frames[:r.batch.frame_count] {
		if r.frames = append(r.frames, unsafe.Slice((*byte)(frame.data), frame.size)); frame.more == 0 {
			r.index = i
			handle(r.frames)
			clear(r.frames)
			r.frames = r.frames[:0]
		}
	}
	C.release_frames(r.batch)
	if errno != 0 && errno != C.EAGAIN {
		return false, zmq4.Errno(errno)
	}
	return errno == 0, nil
}

// getSourceDescriptor returns the file descriptor that the message being handled arrived on, or -1.
func (r *batchReceiver) getSourceDescriptor() int {
	return int(C.zmq_msg_get(&r.batch.messages[r.index], C.ZMQ_SRCFD))
}

func (r *batchReceiver) close() { C.free(unsafe.Pointer(r.batch)) }
