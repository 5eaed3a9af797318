package cyclone

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
)

// dataSubmessage has a key hash and then a related identity, under the given parameter id.
func dataSubmessage(order binary.AppendByteOrder, flags byte, id uint16) []byte {
	b := binary.NativeEndian.AppendUint16([]byte{0x15, flags, 0, 0, 0, 0}, 16)
	b = append(b, make([]byte, 16)...)
	b = append(order.AppendUint16(order.AppendUint16(b, 0x70), 16), make([]byte, 16)...)
	b = append(order.AppendUint16(order.AppendUint16(b, id), 24), "0123456789abcdef"...)
	return order.AppendUint32(order.AppendUint32(b, 1), 2)
}

func TestRelatedIdentity(t *testing.T) {
	expected := Identity{GUID([]byte("0123456789abcdef")), 1<<32 | 2}
	for id, whole := range map[uint16][]byte{
		pidFastDDSRelated: dataSubmessage(binary.LittleEndian, 3, pidFastDDSRelated),
		pidRelated:        dataSubmessage(binary.BigEndian, 2, pidRelated),
	} {
		related, parameterID := findRelated(whole)
		assert.Equal(t, id, parameterID)
		assert.Equal(t, expected, related)
		for size := range whole {
			_, parameterID := findRelated(whole[:size])
			assert.Zero(t, parameterID, "cut to %d bytes", size)
		}
	}
	for _, other := range [][]byte{dataSubmessage(binary.LittleEndian, 1, 0x800f), dataSubmessage(binary.LittleEndian, 3, 0x8010)} {
		_, parameterID := findRelated(other)
		assert.Zero(t, parameterID)
	}
}

var (
	requestWriter = GUID([]byte("participant1\x00\x00\x01\x03"))
	replyReader   = GUID([]byte("participant1\x00\x00\x02\x04"))
)

// buildRequest returns a little-endian DATA submessage, number 1<<32|7, that names reader in each parameter.
func buildRequest(reader GUID, parameterIDs ...uint16) []byte {
	native, order := binary.NativeEndian, binary.LittleEndian
	b := append(native.AppendUint16([]byte{0x15, 3, 0, 0, 0, 0}, 16), make([]byte, 8)...)
	b = native.AppendUint32(native.AppendUint32(b, 1), 7)
	for _, id := range parameterIDs {
		b = order.AppendUint64(append(order.AppendUint16(order.AppendUint16(b, id), identitySize), reader[:]...), 0)
	}
	return order.AppendUint32(b, pidSentinel)
}

func TestRequestIdentityHasTheParameterThatTheClientReads(t *testing.T) {
	for _, c := range []struct {
		sent     []uint16
		expected uint16
	}{
		{[]uint16{pidFastDDSRelated}, pidFastDDSRelated},
		{[]uint16{pidRelated, pidFastDDSRelated}, pidRelated},
		{[]uint16{pidFastDDSRelated, pidRelated}, pidRelated},
	} {
		identity, ok := parseRequestIdentity(buildRequest(replyReader, c.sent...), requestWriter)
		assert.True(t, ok)
		assert.Equal(t, RequestIdentity{replyReader, 1<<32 | 7, c.expected}, identity)
		assert.Len(t, identity.AppendInlineQoS(nil), InlineQoSSize)
	}
}

func TestRequestIdentityMustNameAReaderOfTheSameParticipant(t *testing.T) {
	otherReader := GUID([]byte("participant2\x00\x00\x02\x04"))
	for _, submessage := range [][]byte{nil, buildRequest(replyReader), buildRequest(requestWriter, pidRelated), buildRequest(otherReader, pidRelated)} {
		_, ok := parseRequestIdentity(submessage, requestWriter)
		assert.False(t, ok)
	}
}

func FuzzParseRequestIdentity(f *testing.F) {
	f.Add(buildRequest(replyReader, pidFastDDSRelated, pidRelated))
	f.Fuzz(func(t *testing.T, submessage []byte) {
		if identity, ok := parseRequestIdentity(submessage, requestWriter); ok {
			assert.Equal(t, requestWriter.Prefix(), identity.Reader.Prefix())
		}
	})
}
