package wire

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"time"

	"github.com/ddsbus/ddsbus/internal/status"
)

// This file has what requests and replies carry besides their payload.

// CallHeaderSize is the size of each of the headers here, without a request's timeout.
const CallHeaderSize = 16

// A RequestHeader opens a request on the legacy wire.
type RequestHeader struct {
	Client, Inbox uint32
	Seq           uint64
	// A request to a server that advertises deadlines also has these.
	HasTimeout bool
	SentAt     int64 // in Unix nanoseconds
	Timeout    time.Duration
}

// TimeoutHeaderSize is what a timeout adds to a request's header.
const (
	TimeoutHeaderSize = 16
	seqHasTimeout     = 1 << 63
)

// Put encodes h in to, and returns the part that it used.
func (h RequestHeader) Put(to *[CallHeaderSize + TimeoutHeaderSize]byte) []byte {
	b := le.AppendUint32(le.AppendUint32(to[:0], h.Client), h.Inbox)
	if !h.HasTimeout {
		return le.AppendUint64(b, h.Seq)
	}
	return le.AppendUint64(le.AppendUint64(le.AppendUint64(b, h.Seq|seqHasTimeout), uint64(h.SentAt)), uint64(h.Timeout))
}

// ParseRequestHeader reads the start of b. If the header is incomplete, size exceeds the length of b.
func ParseRequestHeader(b []byte) (h RequestHeader, size int) {
	if len(b) < CallHeaderSize {
		return h, CallHeaderSize
	}
	seq := le.Uint64(b[8:])
	h = RequestHeader{Client: le.Uint32(b), Inbox: le.Uint32(b[4:]), Seq: seq &^ seqHasTimeout}
	if seq&seqHasTimeout == 0 {
		return h, CallHeaderSize
	}
	if size = CallHeaderSize + TimeoutHeaderSize; len(b) >= size {
		h.HasTimeout, h.SentAt, h.Timeout = true, int64(le.Uint64(b[16:])), time.Duration(le.Uint64(b[24:]))
	}
	return h, size
}

// A ReplyHeader opens a reply on the legacy wire, and a failure on either wire.
type ReplyHeader struct {
	Seq    uint64
	Status status.Code // a failure's text follows
	Server uint32
}

// StatusShutdown says that the server has stopped, and started no call after seq.
const StatusShutdown status.Code = -1 << 31

// Put encodes h in to.
func (h ReplyHeader) Put(to *[CallHeaderSize]byte) []byte {
	return le.AppendUint32(le.AppendUint32(le.AppendUint64(to[:0], h.Seq), uint32(h.Status)), h.Server)
}

// ParseReplyHeader reads b, which has at least CallHeaderSize bytes.
func ParseReplyHeader(b []byte) ReplyHeader {
	return ReplyHeader{Seq: le.Uint64(b), Status: status.Code(int32(le.Uint32(b[8:]))), Server: le.Uint32(b[12:])}
}

// A NativeHeader follows the encapsulation header of a native request, and its reply repeats it.
type NativeHeader struct{ GUID, Seq uint64 }

// NativePrefixSize is the size of both headers of a native request or reply.
const NativePrefixSize = len(CDRHeader) + CallHeaderSize

// Wrap returns the start of a sample with the header put in, and the rest of it.
func (h NativeHeader) Wrap(to *[NativePrefixSize]byte, sample []byte) (head, body []byte) {
	copy(to[:], sample[:len(CDRHeader)])
	order := getByteOrder(sample)
	order.PutUint64(to[4:], h.GUID)
	order.PutUint64(to[12:], h.Seq)
	return to[:], sample[len(CDRHeader):]
}

// ParseNativeHeader returns false for a sample that is too short.
func ParseNativeHeader(sample []byte) (h NativeHeader, ok bool) {
	if len(sample) < NativePrefixSize {
		return h, false
	}
	order := getByteOrder(sample)
	return NativeHeader{GUID: order.Uint64(sample[4:]), Seq: order.Uint64(sample[12:])}, true
}

func getByteOrder(sample []byte) binary.ByteOrder {
	if sample[1]&1 == 0 {
		return binary.BigEndian
	}
	return le
}

// Unwrap returns a copy of a sample without the header, which follows the encapsulation header.
func Unwrap(sample []byte, headerSize int) []byte {
	own := append([]byte(nil), sample[headerSize:]...)
	copy(own, sample[:min(len(CDRHeader), len(sample))])
	return own
}

// NewRandomID names a client or a server on the native wire.
func NewRandomID() (number uint64, text string) {
	var id [8]byte
	_, _ = rand.Read(id[:]) // cannot fail
	return le.Uint64(id[:]), hex.EncodeToString(id[:])
}

// IsFrom reports whether h is the header of the ddsbus client with that id, which NewRandomID made.
func (h NativeHeader) IsFrom(id string) bool {
	var number [8]byte
	var text [16]byte
	le.PutUint64(number[:], h.GUID)
	hex.Encode(text[:], number[:])
	return string(text[:]) == id
}
