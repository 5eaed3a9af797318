// Package wire encodes what ddsbus programs send each other: packets, frames, controls, call headers and
// user_data. docs/wire.md specifies them. It has no lock and no goroutine.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"
)

// Version is the wire version.
const Version = 1

// CDRHeader opens every sample that the core writes itself: plain CDR, little-endian.
var CDRHeader = [4]byte{0, 1, 0, 0}

var le = binary.LittleEndian

// A PacketKind says what a packet's body is.
type PacketKind uint8

// The kinds of packet.
const (
	PacketMessages PacketKind = iota + 1
	PacketLossless            // messages that both ends would rather wait for than drop
	PacketControls
	PacketResendStart // one native sample or legacy packet, again; it may follow a gap
	PacketResent      // the same, for the samples after that
)

// A Packet is one sample of an inbox topic.
type Packet struct {
	Kind     PacketKind
	Sender   uint16 // the low bits of the sending outbox's id, or 0; of a resent native sample, its cyclone.Change
	Stream   uint32 // the sending stream
	Inbox    uint32 // the receiving inbox
	Lifespan time.Duration
	Body     []byte
}

const (
	// PacketHeaderSize includes the encapsulation header.
	PacketHeaderSize = 24
	// MaxPacketSize lets a packet, with the RTPS headers around it, travel in one UDP datagram on loopback.
	MaxPacketSize = 64000
)

// AppendHeader starts a packet in an empty slice. SealPacket completes it.
func (p *Packet) AppendHeader(to []byte) []byte {
	to = append(to, CDRHeader[:]...)
	to = le.AppendUint16(append(to, Version, byte(p.Kind)), p.Sender)
	to = le.AppendUint32(to, p.Stream)
	to = le.AppendUint32(to, p.Inbox)
	to = le.AppendUint32(to, uint32(min(math.Ceil(float64(p.Lifespan)/float64(time.Millisecond)), math.MaxUint32)))
	return le.AppendUint32(to, 0)
}

// SealPacket writes the length of the body into the header.
func SealPacket(sample []byte) {
	le.PutUint32(sample[PacketHeaderSize-4:], uint32(len(sample)-PacketHeaderSize))
}

// ErrTruncated is returned for a sample that is shorter than it claims.
var ErrTruncated = errors.New("a length runs past the end of the sample")

// ParsePacket returns a packet whose Body lies in sample.
func ParsePacket(sample []byte) (Packet, error) {
	if len(sample) < PacketHeaderSize {
		return Packet{}, ErrTruncated
	}
	if sample[0] != CDRHeader[0] || sample[1] != CDRHeader[1] {
		return Packet{}, errors.New("the sample is not little-endian CDR")
	}
	if sample[4] != Version {
		return Packet{}, fmt.Errorf("the sample has wire version %d, and this program has %d", sample[4], Version)
	}
	body, size := sample[PacketHeaderSize:], le.Uint32(sample[20:])
	if uint64(size) > uint64(len(body)) {
		return Packet{}, ErrTruncated
	}
	return Packet{
		Kind:     PacketKind(sample[5]),
		Sender:   le.Uint16(sample[6:]),
		Stream:   le.Uint32(sample[8:]),
		Inbox:    le.Uint32(sample[12:]),
		Lifespan: time.Duration(le.Uint32(sample[16:])) * time.Millisecond,
		Body:     body[:size],
	}, nil
}
