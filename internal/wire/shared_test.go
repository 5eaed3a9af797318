package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSharedFrameIsAsSpecified(t *testing.T) {
	expected := Descriptor{AttachmentID: 3, EntryNumber: 4}
	body := new(FrameWriter).AppendSharedFrame(nil, 5, "a", expected)
	require.Equal(t, []byte("\x0b\x05\x01a\x0c\x03\x00\x00\x00\x04\x00\x00\x00\x00\x00\x00\x00"), body)
	reader := NewFrameReader(body)
	require.True(t, reader.Next())
	actual, err := ParseDescriptor(reader.Payload)
	require.NoError(t, err)
	assert.Equal(t, expected, actual)

	reader = NewFrameReader([]byte{FrameIsShared | FrameIsFragment, 1, 1, 0, 0})
	assert.False(t, reader.Next())
	assert.ErrorContains(t, reader.Err, "unknown flags")
}

func TestProofCoversTheRequestAndTheNetworkNamespace(t *testing.T) {
	request, own := AttachRequest{Inbox: 1}, UserData("host=a;net=1;pid=1;")
	proof := request.ComputeProof(own)
	assert.Equal(t, proof, request.ComputeProof("host=a;net=1;pid=2;"))
	assert.NotEqual(t, proof, request.ComputeProof("host=b;net=1;"))
	assert.NotEqual(t, proof, request.ComputeProof("host=a;net=2;"))
	request.Inbox++
	assert.NotEqual(t, proof, request.ComputeProof(own))
}

func FuzzSharedMemoryFormats(f *testing.F) {
	f.Add([]byte("twelve bytes"))
	f.Add([]byte("an attach request has this many bytes..."))
	f.Fuzz(func(t *testing.T, data []byte) {
		if d, err := ParseDescriptor(data); err == nil {
			require.Equal(t, data, new(FrameWriter).AppendSharedFrame(nil, 0, "", d)[2:])
		}
		if len(data) == AttachRequestSize {
			request := ParseAttachRequest([AttachRequestSize]byte(data))
			require.Equal(t, data, request.Append(nil))
		}
	})
}
