package gotype_test

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/gotype"
)

type base struct{ Seq uint32 }

type message struct {
	base
	hidden  int
	Stamp   time.Time `json:"t"`
	Samples map[string][]*[2]float32
	Next    *message
}

func TestRebuiltTypeEncodesAsTheOriginal(t *testing.T) {
	described, err := gotype.Parse(gotype.Describe(reflect.TypeFor[*message]()))
	require.NoError(t, err)
	built, err := described.Build(gotype.Tagged)
	require.NoError(t, err)
	data, err := json.Marshal(described.NewSample(built))
	require.NoError(t, err)

	expected, err := json.Marshal(message{
		base: base{1}, hidden: 1, Stamp: time.Unix(1, 0).UTC(), Samples: map[string][]*[2]float32{"": {{1, 0}}},
	})
	require.NoError(t, err)
	assert.Equal(t, string(expected), string(data))
}

func TestOnlySpecialTypesAreDescribedOnTheNativeWire(t *testing.T) {
	assert.Empty(t, gotype.DescribeIfSpecial(reflect.TypeFor[base]()))
	assert.NotEmpty(t, gotype.DescribeIfSpecial(reflect.TypeFor[message]()))
}

func TestBuildRefusesInvalidDescriptions(t *testing.T) {
	for text, cause := range map[string]string{
		`{"kind":"slice"}`:                                                  "lacks an element type",
		`{"kind":"tuple","elem":{"kind":"bool"}}`:                           `unknown kind "tuple"`,
		`{"kind":"array","len":1000000000,"elem":{"kind":"int64"}}`:         "more than",
		`{"kind":"struct","fields":[{"name":"a b","type":{"kind":"int"}}]}`: "cannot be rebuilt",
	} {
		described, err := gotype.Parse(text)
		require.NoError(t, err)
		_, err = described.Build(gotype.Tagged)
		assert.ErrorContains(t, err, cause)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(gotype.Describe(reflect.TypeFor[message]()))
	f.Add(`{"kind":"map","key":{"kind":"opaque"},"elem":{"kind":"array","len":2,"elem":{"kind":"json.Number"}}}`)
	f.Add(`{"kind":"struct","fields":[{"name":"_msgpack","type":{"kind":"struct"}},{"name":"_","type":{"kind":"int"}}]}`)
	f.Fuzz(func(_ *testing.T, text string) {
		described, err := gotype.Parse(text)
		if err != nil {
			return
		}
		_, _ = described.IsSpecial(gotype.JSON), described.CheckMarshalers(gotype.Msgpack)
		for _, variant := range []gotype.Variant{gotype.Tagged, gotype.MapForm, gotype.Untagged} {
			if built, err := described.Build(variant); err == nil {
				described.NewSample(built)
			}
		}
	})
}
