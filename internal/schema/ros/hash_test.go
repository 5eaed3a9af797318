package ros_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
)

// The hashes are those that ROS 2 Jazzy's generator gives.
func TestHash(t *testing.T) {
	graph := map[string]string{
		"rmw_dds_common/msg/Gid":              "char[16] data",
		"rmw_dds_common/msg/NodeEntitiesInfo": "string<=256 node_namespace\nstring<=256 node_name\nGid[] reader_gid_seq\nGid[] writer_gid_seq",
	}
	for _, c := range []struct{ pkg, kind, name, text, hash string }{
		{"std_msgs", ros.Msg, "Empty", "", "20b625256f32d5dbc0d04fee44f43c41e51c70d3502f84b4a08e7a9c26a96312"},
		{
			"rmw_dds_common", ros.Msg, "ParticipantEntitiesInfo", "Gid gid\nNodeEntitiesInfo[] node_entities_info_seq",
			"91a0593bacdcc50ea9bdcf849a938b128412cc1ea821245c663bcd26f83c295e",
		},
		{
			"example_interfaces", ros.Srv, "AddTwoInts", "int64 a\nint64 b\n---\nint64 sum",
			"e118de6bf5eeb66a2491b5bda11202e7b68f198d6f67922cf30364858239c81a",
		},
		{
			"example_interfaces", ros.Action, "Fibonacci", "int32 order\n---\nint32[] sequence\n---\nint32[] sequence",
			"9508051da1ea4658de144b09bd0690ff3de52104683d847aed764d2915906f51",
		},
	} {
		decls, err := ros.Parse(ros.Name{Package: c.pkg, Kind: c.kind, Name: c.name}, c.name, c.text, resolver(graph))
		require.NoError(t, err)
		assert.Equal(t, "RIHS01_"+c.hash, ros.Hash(decls[len(decls)-1]), c.name)
	}
	assert.Empty(t, ros.Hash(&schema.Struct{}))
}
