package rosmsgs_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/tests/gentest"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/gid16"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/gid24"
)

func TestTime(t *testing.T) {
	for _, moment := range []time.Time{time.Unix(1700000000, 999999999), time.Unix(-2, 5)} {
		assert.Equal(t, moment, rosmsgs.TimeOf(moment).AsTime())
	}
	assert.Zero(t, rosmsgs.TimeOf(time.Time{}))
}

func TestActionMustBeGenerated(t *testing.T) {
	_, err := rosmsgs.Action[struct{}, struct{}, struct{}]{Name: "a/action/B"}.Codecs()
	assert.ErrorContains(t, err, "use the Action that ddsbus gen declares")
}

func TestGraphHasOneNameAndTwoLayouts(t *testing.T) {
	newer, older := new(gid16.ParticipantEntitiesInfo).CDRType(), new(gid24.ParticipantEntitiesInfo).CDRType()
	assert.Equal(t, "rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_", newer.Name)
	assert.Equal(t, newer.Name, older.Name)
	assert.NotEqual(t, newer.Layout, older.Layout)
	assert.Equal(t, "RIHS01_91a0593bacdcc50ea9bdcf849a938b128412cc1ea821245c663bcd26f83c295e", newer.Hash, "Jazzy's")
}

func TestCapturedSamples(t *testing.T) {
	type capture struct {
		Type    string `json:"dds_type"`
		Payload string
		Value   json.RawMessage
	}
	captures := gentest.Records[capture](t, testenv.Corpus(t, "ros2-wire", "wire-samples.jsonl"))
	for _, msg := range []cdr.Message{new(gid24.ParticipantEntitiesInfo), new(rosmsgs.GoalStatusArray)} {
		compared := 0
		for _, c := range captures {
			if c.Type == msg.CDRType().Name {
				require.NoError(t, msg.DecodeCDR(gentest.Hex(t, c.Payload)))
				decoded := gentest.Encode(t, msg)
				require.NoError(t, json.Unmarshal(c.Value, msg))
				assert.Equal(t, gentest.Encode(t, msg), decoded)
				compared++
			}
		}
		assert.Positive(t, compared, msg.CDRType().Name)
	}
}
