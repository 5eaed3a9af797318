package load_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/internal/schema/load"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
	"github.com/ddsbus/ddsbus/internal/schema/schematest"
	"github.com/ddsbus/ddsbus/internal/testenv"
)

func TestRecordedTypeHashes(t *testing.T) {
	// These have hashes in the corpus, but no files.
	graph := schematest.Tree(t, map[string]string{
		"rmw_dds_common/msg/Gid.msg":                     "char[16] data",
		"rmw_dds_common/msg/NodeEntitiesInfo.msg":        "string<=256 node_namespace\nstring<=256 node_name\nGid[] reader_gid_seq\nGid[] writer_gid_seq",
		"rmw_dds_common/msg/ParticipantEntitiesInfo.msg": "Gid gid\nNodeEntitiesInfo[] node_entities_info_seq",
	})
	set, err := load.Files([]string{testenv.Corpus(t, "ros2-interfaces"), graph}, load.Options{})
	require.NoError(t, err)
	hashes := map[string]string{}
	for d := range set.All() {
		hashes[d.Declared().ROSName()] = ros.Hash(d)
		if service, ok := d.(*schema.Service); ok {
			event := ros.Event(service)
			hashes[event.ROSName()] = ros.Hash(event)
		}
	}

	recorded, err := os.Open(testenv.Corpus(t, "ros2-wire", "type-hashes-jazzy.jsonl"))
	require.NoError(t, err)
	defer recorded.Close()
	count := 0
	for lines := json.NewDecoder(recorded); lines.More(); count++ {
		var want struct{ Type, Hash string }
		require.NoError(t, lines.Decode(&want))
		assert.Equal(t, want.Hash, hashes[want.Type], want.Type)
	}
	assert.Equal(t, 243, count)
}

func TestCorpusSurvivesItsDescription(t *testing.T) {
	folders, err := filepath.Glob(testenv.Corpus(t, "omg-idl", "*"))
	require.NoError(t, err)
	for _, folder := range append(folders, testenv.Corpus(t, "ros2-interfaces")) {
		set, err := load.Files([]string{folder}, load.Options{})
		require.NoError(t, err)
		for d := range set.All() {
			if s, ok := d.(*schema.Struct); ok {
				text := idl.Describe(s)
				rebuilt, err := idl.ParseDescription(text)
				require.NoError(t, err, text)
				assert.Equal(t, text, idl.Describe(rebuilt))
				assert.Equal(t, s.DDSName(), rebuilt.(*schema.Struct).DDSName())
				assert.Equal(t, ros.Hash(s), ros.Hash(rebuilt.(*schema.Struct)))
			}
		}
	}
}
