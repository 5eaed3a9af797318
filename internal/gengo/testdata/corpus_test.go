package scratch

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/scratch/ros/geometry_msgs"
	"github.com/ddsbus/ddsbus/tests/gentest"
)

var recordings = filepath.Join(os.Getenv("DDSBUS_CORPUS"), "ros2-wire")

func byROSName(t *testing.T) map[string]gentest.Subject {
	named := map[string]gentest.Subject{}
	for _, s := range subjects(t) {
		named[s.Schema.(schema.Declaration).Declared().ROSName()] = s
	}
	return named
}

func TestRoundTrip(t *testing.T) {
	for _, s := range subjects(t) {
		t.Run(s.Schema.String(), func(t *testing.T) {
			if size := s.New().SizeCDR(); size > 1<<16 {
				s.RoundTrip(t, 1)
				return
			}
			s.RoundTrip(t, 3)
			s.AgreesWithDynamic(t, 3)
			s.Text(t)
		})
	}
}

func TestVectors(t *testing.T) {
	named, vectors := byROSName(t), gentest.Vectors(t, recordings)
	require.Len(t, vectors, 64)
	for _, v := range vectors {
		msg := named[v.Type].New()
		require.NoError(t, json.Unmarshal(v.Value, msg), v.Type)
		assert.Equal(t, v.Cyclone, gentest.Encode(t, msg), v.Type)

		for _, sample := range [][]byte{v.Cyclone, v.FastCDR} {
			decoded := named[v.Type].New()
			require.NoError(t, decoded.DecodeCDR(sample), v.Type)
			assert.Equal(t, v.Cyclone, gentest.Encode(t, decoded), v.Type)
		}
	}
}

func TestHashes(t *testing.T) {
	named, compared := byROSName(t), 0
	for _, r := range gentest.Records[struct{ Type, Hash string }](t, filepath.Join(recordings, "type-hashes-jazzy.jsonl")) {
		if s, ok := named[r.Type]; ok {
			assert.Equal(t, r.Hash, s.New().CDRType().Hash, r.Type)
			compared++
		}
	}
	assert.Greater(t, compared, 150)
}

func TestNewPoseIsUpright(t *testing.T) {
	assert.Equal(t, geometry_msgs.Quaternion{W: 1}, geometry_msgs.NewPoseStamped().Pose.Orientation)
}
