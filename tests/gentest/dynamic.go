//go:build cgo

package gentest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

// AgreesWithDynamic checks that package dynamic, given only the schema that the type advertises,
// describes it alike, and gives the same samples and key hashes for so many random messages.
func (s Subject) AgreesWithDynamic(t *testing.T, messages uint64) {
	info := s.New().CDRType().TypeInfo
	typ, err := dynamic.ParseSchema(info.Schema)
	require.NoError(t, err)
	require.Equal(t, info, typ.Info())
	for seed := range messages {
		sample := Encode(t, s.Random(seed))
		var msg dynamic.Message
		require.NoError(t, typ.Decode(sample, &msg), "seed %d", seed)
		again, err := typ.Append(nil, &msg)
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, sample, again, "seed %d", seed)
		if s.appendOther != nil {
			expected, _ := s.appendOther(s.Random(seed))
			appendOther, err := typ.Appender(s.other)
			require.NoError(t, err)
			actual, _ := appendOther(nil, &msg)
			require.Equal(t, expected, actual, "seed %d, XCDR%d", seed, s.other)
		}
		if info.Keyed {
			want, err := typ.KeyHash(&msg)
			require.NoError(t, err)
			got, err := s.key(sample)
			require.NoError(t, err)
			require.Equal(t, want, got, "seed %d", seed)
		}
	}
}
