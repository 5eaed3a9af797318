package wire

import (
	"crypto/sha256"
	"fmt"

	"github.com/ddsbus/ddsbus/internal/cyclone"
)

// This file has what participants of one host exchange to use shared memory.

// MinSharedSize is the size from which a payload goes through shared memory: more than a packet holds.
const MinSharedSize = MaxPacketSize + 1

// A Descriptor stands for a payload in shared memory, in a frame with FrameIsShared.
type Descriptor struct {
	AttachmentID uint32
	EntryNumber  uint64
}

// DescriptorSize is the size of an encoded Descriptor.
const DescriptorSize = 12

// AppendSharedFrame appends a frame whose payload is d.
func (w *FrameWriter) AppendSharedFrame(to []byte, endpoint uint32, topic string, d Descriptor) []byte {
	flags := len(to)
	to = w.AppendHeader(to, endpoint, topic, nil, DescriptorSize)
	to[flags] |= FrameIsShared
	return le.AppendUint64(le.AppendUint32(to, d.AttachmentID), d.EntryNumber)
}

// ParseDescriptor reads the payload of a frame with FrameIsShared.
func ParseDescriptor(b []byte) (Descriptor, error) {
	if len(b) != DescriptorSize {
		return Descriptor{}, fmt.Errorf("a descriptor of shared memory has %d bytes, and %d are expected", len(b), DescriptorSize)
	}
	return Descriptor{AttachmentID: le.Uint32(b), EntryNumber: le.Uint64(b[4:])}, nil
}

// GetAttachAddress returns the abstract Unix socket on which a participant accepts attachments.
func GetAttachAddress(of cyclone.Prefix) string { return "@ddsbus/shm/" + of.String() }

// An AttachRequest opens a connection to that socket.
type AttachRequest struct {
	Sender                      cyclone.Prefix
	Stream, Inbox, AttachmentID uint32
	Nonce                       [16]byte
}

// AttachRequestSize is the size of an encoded AttachRequest.
const AttachRequestSize = 40

// Append appends the request's encoding.
func (r *AttachRequest) Append(to []byte) []byte {
	to = le.AppendUint32(le.AppendUint32(append(to, r.Sender[:]...), r.Stream), r.Inbox)
	return append(le.AppendUint32(to, r.AttachmentID), r.Nonce[:]...)
}

// ParseAttachRequest reads an encoded request.
func ParseAttachRequest(b [AttachRequestSize]byte) AttachRequest {
	return AttachRequest{
		Sender: cyclone.Prefix(b[:]), Stream: le.Uint32(b[12:]), Inbox: le.Uint32(b[16:]), AttachmentID: le.Uint32(b[20:]),
		Nonce: [16]byte(b[24:]),
	}
}

// ComputeProof returns the Count of the controls that confirm r. It covers the host and the network
// namespace in a participant's own user_data, so that r cannot be relayed to another socket of that name.
func (r *AttachRequest) ComputeProof(own UserData) uint64 {
	sum := sha256.Sum256(append(r.Append(nil), own.Get(KeyHost)+";"+own.Get(KeyNetwork)...))
	return le.Uint64(sum[:])
}
