package wire

import (
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

type frame struct {
	endpoint       uint32
	topic, payload string
}

func parseFrames(sample []byte) (frames []frame, _ error) {
	packet, err := ParsePacket(sample)
	if err != nil {
		return nil, err
	}
	reader := NewFrameReader(packet.Body)
	for reader.Next() {
		frames = append(frames, frame{reader.Endpoint, string(reader.Topic), string(reader.Payload)})
	}
	return frames, reader.Err
}

// specifiedPacket is the example in docs/wire.md. Programs of every release must agree on it.
var specifiedPacket, _ = hex.DecodeString(strings.Join(strings.Fields(`
	00010000 01 01 0000 07000000 09000000 dc050000 11000000
	03 05 01 61 02 6869
	00 00
	02 03 622f63 02 00ff`), ""))

func TestPacketIsAsSpecified(t *testing.T) {
	expected := []frame{{5, "a", "hi"}, {5, "a", ""}, {5, "b/c", "\x00\xff"}}
	var writer FrameWriter
	sample := (&Packet{Kind: PacketMessages, Stream: 7, Inbox: 9, Lifespan: 1500 * time.Millisecond}).AppendHeader(nil)
	for _, f := range expected {
		sample = append(writer.AppendHeader(sample, f.endpoint, f.topic, nil, len(f.payload)), f.payload...)
	}
	SealPacket(sample)
	require.Equal(t, specifiedPacket, sample)

	frames, err := parseFrames(append(sample, 0, 0, 0)) // as padded by DDS
	require.NoError(t, err)
	require.Equal(t, expected, frames)
}

func TestAnotherWireVersionIsNamed(t *testing.T) {
	sample := (&Packet{Kind: PacketMessages}).AppendHeader(nil)
	sample[4] = 2
	_, err := ParsePacket(sample)
	require.ErrorContains(t, err, "wire version 2")
}

func FuzzRequestHeader(f *testing.F) {
	var buffer [CallHeaderSize + TimeoutHeaderSize]byte
	f.Add(RequestHeader{Client: 1, Inbox: 2, Seq: 3, HasTimeout: true, SentAt: 4, Timeout: 5}.Put(&buffer))
	f.Fuzz(func(t *testing.T, data []byte) {
		if header, size := ParseRequestHeader(data); size <= len(data) {
			require.Equal(t, data[:size], header.Put(new([CallHeaderSize + TimeoutHeaderSize]byte)))
		}
	})
}
