package ros2

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/wrapper/rosmsgs/gid16"
)

var someRosters = []Roster{
	{Participant: GUID{1}},
	{Participant: GUID{1}, Nodes: []RosterNode{{Namespace: "/", Name: "bare"}}},
	{Participant: GUID{1}, Nodes: []RosterNode{{"/a", "b", []GUID{{2}, {3}}, []GUID{{4}}}, {"/", "c", nil, []GUID{{5}}}}},
}

func TestFormIsToldFromTheSample(t *testing.T) {
	for _, want := range someRosters {
		for _, form := range []Form{LongGIDs, ShortGIDs} {
			sample, err := want.Encode(form)
			require.NoError(t, err)
			got, gotForm, err := DecodeRoster(sample)
			require.NoError(t, err)
			assert.Equal(t, want, got)
			assert.Equal(t, form, gotForm)
		}
	}
}

func TestLongFormIsHarmlessToNewerReaders(t *testing.T) {
	sample, err := someRosters[2].Encode(LongGIDs)
	require.NoError(t, err)
	var seen gid16.ParticipantEntitiesInfo
	require.NoError(t, seen.DecodeCDR(sample))
	assert.Empty(t, seen.NodeEntitiesInfoSeq)
}

func FuzzDecodeRoster(f *testing.F) {
	for _, form := range []Form{LongGIDs, ShortGIDs} {
		sample, err := someRosters[2].Encode(form)
		require.NoError(f, err)
		f.Add(sample)
		f.Add(sample[:len(sample)/2])
	}
	f.Fuzz(func(t *testing.T, sample []byte) {
		if roster, form, err := DecodeRoster(sample); err == nil {
			again, err := roster.Encode(form)
			require.NoError(t, err)
			same, _, err := DecodeRoster(again)
			require.NoError(t, err)
			require.Equal(t, roster, same)
		}
	})
}
