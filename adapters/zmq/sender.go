package zmq

/*
#include <errno.h>
#include <stdint.h>
#include <zmq.h>

typedef struct {
	uintptr_t data; // cgo allows no pointer here unless each frame is pinned
	size_t size;
	int more;
} outgoing_frame;

typedef struct {
	int message_count, frame_count, error_number;
} send_result;

// send_frames sends messages until one fails. libzmq checks its high-water mark only at a first frame.
static send_result send_frames(void *socket, const outgoing_frame *frames, int max_message_count, int flags) {
	send_result sent = {0};
	for (int i = 0; sent.message_count < max_message_count; i++) {
		while (zmq_send(socket, (const void *)frames[i].data, frames[i].size, flags | (frames[i].more ? ZMQ_SNDMORE : 0)) < 0) {
			if ((sent.error_number = zmq_errno()) != EINTR) return sent;
		}
		sent.error_number = 0;
		if (!frames[i].more) sent.message_count++, sent.frame_count = i + 1;
	}
	return sent;
}
*/
import "C"

import (
	"unsafe"

	"github.com/pebbe/zmq4"
)

// A batchSender sends many messages in one call into C. Package zmq4 makes a call for each frame,
// which would limit a flood.
type batchSender struct {
	frames    [][]byte // keeps the memory of addresses reachable
	addresses []C.outgoing_frame
	next      int // the index of the first unsent frame
}

// add queues a message of at least one frame. It retains each frame, but not the slice.
func (s *batchSender) add(frames [][]byte) {
	for _, frame := range frames {
		s.frames = append(s.frames, frame)
		address := uintptr(unsafe.Pointer(unsafe.SliceData(frame)))
		s.addresses = append(s.addresses, C.outgoing_frame{data: C.uintptr_t(address), size: C.size_t(len(frame)), more: 1})
	}
	s.addresses[len(s.addresses)-1].more = 0
}

// send sends the first count queued messages, or those before the one that fails, which stays queued.
func (s *batchSender) send(to *socket, count int, flags zmq4.Flag) (sentCount int, _ error) {
	sent := C.send_frames(to.handle, &s.addresses[s.next], C.int(count), C.int(flags))
	if s.advance(int(sent.frame_count)); sent.error_number != 0 {
		return int(sent.message_count), zmq4.Errno(sent.error_number)
	}
	return count, nil
}

// discardFirst removes the first queued message.
func (s *batchSender) discardFirst() {
	frameCount := 1
	for s.addresses[s.next+frameCount-1].more != 0 {
		frameCount++
	}
	s.advance(frameCount)
}

func (s *batchSender) advance(frameCount int) {
	if s.next += frameCount; s.next == len(s.frames) {
		clear(s.frames) // or a large payload would stay in memory
		s.frames, s.addresses, s.next = s.frames[:0], s.addresses[:0], 0
	}
}
