package wire

import (
	"encoding/binary"
	"fmt"
)

// A frame's first byte says which optional fields follow. An absent endpoint or topic is that of
// the packet's previous frame.
const (
	FrameHasEndpoint = 1 << iota
	FrameHasTopic
	FrameIsFragment
	FrameIsShared // the payload is a Descriptor
)

// MaxFrameOverhead bounds a frame's size beyond its topic and payload.
const MaxFrameOverhead = 1 + 5*binary.MaxVarintLen32 + binary.MaxVarintLen64

// A Fragment places a frame's payload within a message that spans packets.
type Fragment struct {
	Serial        uint64 // tells messages apart, so that two broken ones are never joined
	Total, Offset uint64
}

// A FrameWriter appends the frames of one packet.
type FrameWriter struct {
	endpoint uint32
	topic    string
}

// AppendHeader appends a frame but for its payload of the given size. f is nil for a whole message.
func (w *FrameWriter) AppendHeader(to []byte, endpoint uint32, topic string, f *Fragment, size int) []byte {
	flags := len(to)
	to = append(to, 0)
	if endpoint != w.endpoint {
		w.endpoint = endpoint
		to[flags] |= FrameHasEndpoint
		to = binary.AppendUvarint(to, uint64(endpoint))
	}
	if topic != w.topic {
		w.topic = topic
		to[flags] |= FrameHasTopic
		to = append(binary.AppendUvarint(to, uint64(len(topic))), topic...)
	}
	if f != nil {
		to[flags] |= FrameIsFragment
		to = binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(to, f.Serial), f.Total), f.Offset)
	}
	return binary.AppendUvarint(to, uint64(size))
}

// A FrameReader walks the frames of one packet. Its fields describe the current frame.
type FrameReader struct {
	rest     []byte
	Err      error
	Flags    byte
	Endpoint uint32
	Topic    []byte
	Fragment Fragment
	Payload  []byte
}

// NewFrameReader returns a reader of a packet's body.
func NewFrameReader(body []byte) FrameReader { return FrameReader{rest: body} }

// Next reads a frame. It returns false after the last one, or if it has set Err.
func (r *FrameReader) Next() bool {
	if len(r.rest) == 0 {
		return false
	}
	r.Flags, r.rest = r.rest[0], r.rest[1:]
	if r.Flags >= FrameIsShared|FrameIsFragment {
		r.fail(fmt.Errorf("a frame has unknown flags %#x", r.Flags))
	}
	if r.Flags&FrameHasEndpoint != 0 {
		r.Endpoint = uint32(r.readNumber())
	}
	if r.Flags&FrameHasTopic != 0 {
		r.Topic = r.readBytes()
	}
	if r.Flags&FrameIsFragment != 0 {
		r.Fragment = Fragment{Serial: r.readNumber(), Total: r.readNumber(), Offset: r.readNumber()}
	}
	r.Payload = r.readBytes()
	return r.Err == nil
}

// PeekFromPayload returns up to size bytes of the packet, from the start of the current payload.
func (r *FrameReader) PeekFromPayload(size int) []byte {
	return r.Payload[:min(size, len(r.Payload)+len(r.rest))]
}

// Skip passes over frames that ParsePlainFrame has read.
func (r *FrameReader) Skip(size int) { r.rest = r.rest[size:] }

// MayHavePlainFrame reports whether the next frame claims to be plain: a whole message for the same endpoint.
func (r *FrameReader) MayHavePlainFrame() bool { return mayBePlain(r.rest) }

func mayBePlain(frames []byte) bool { return len(frames) > 0 && frames[0]&^FrameHasTopic == 0 }

// ParsePlainFrame reads a plain frame at b[at:]. It returns its topic, if it has one, and where its payload
// starts and ends. For any other, end is 0.
func ParsePlainFrame(b []byte, at int) (topic []byte, start, end int) {
	if !mayBePlain(b[at:]) {
		return nil, 0, 0
	}
	if start, end = findField(b, at+1); b[at] == FrameHasTopic && end != 0 {
		topic = b[start:end]
		start, end = findField(b, end)
	}
	return topic, start, end
}

// findField returns where the bytes lie whose length is at b[at:], or zeros if they run past the end.
func findField(b []byte, at int) (start, end int) {
	size, width := binary.Uvarint(b[at:])
	if start = at + width; width <= 0 || size > uint64(len(b)-start) {
		return 0, 0
	}
	return start, start + int(size)
}

func (r *FrameReader) fail(err error) {
	if r.rest = nil; r.Err == nil {
		r.Err = err
	}
}

func (r *FrameReader) readNumber() uint64 {
	value, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.fail(ErrTruncated)
		return 0
	}
	r.rest = r.rest[size:]
	return value
}

func (r *FrameReader) readBytes() []byte {
	start, end := findField(r.rest, 0)
	if end == 0 {
		r.fail(ErrTruncated)
		return nil
	}
	field := r.rest[start:end]
	r.rest = r.rest[end:]
	return field
}

// Continues reports whether a frame for that endpoint and topic would be plain.
func (w *FrameWriter) Continues(endpoint uint32, topic string) bool {
	return w.endpoint == endpoint && w.topic == topic
}

// AppendPlainFrames appends a frame for each payload, for the endpoint and the topic of the last frame.
func AppendPlainFrames(to []byte, payloads [][]byte) []byte {
	for _, payload := range payloads {
		to = append(binary.AppendUvarint(append(to, 0), uint64(len(payload))), payload...)
	}
	return to
}
