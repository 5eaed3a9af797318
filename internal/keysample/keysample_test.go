package keysample_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/gengo/golden"
	"github.com/ddsbus/ddsbus/internal/keysample"
	"github.com/ddsbus/ddsbus/tests/gentest"
	"github.com/ddsbus/ddsbus/tests/idlinterop/constructs"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

func checkEveryForm[T any](t *testing.T) {
	subject := gentest.Of[T](t)
	keys := keysample.New(subject.Schema)
	codec, err := cdr.For[T]()
	require.NoError(t, err)
	for seed := range uint64(20) {
		msg := any(subject.Random(seed)).(*T)
		expected, err := codec.KeyHash(msg)
		require.NoError(t, err)
		key, err := codec.AppendKey(nil, msg)
		require.NoError(t, err)
		for _, form := range []struct{ isXCDR2, isFlat bool }{{false, false}, {false, true}, {true, false}, {true, true}} {
			sample, err := keys.Encode(key, form.isXCDR2, form.isFlat)
			require.NoError(t, err)
			decoded, actual, err := keys.Decode(sample, false)
			require.NoError(t, err)
			require.Equal(t, key, decoded, "seed %d, %+v", seed, form)
			require.Equal(t, expected, actual, "seed %d, %+v", seed, form)
		}
		whole, err := keys.Expand(key)
		require.NoError(t, err)
		actual, err := codec.SampleKeyHash(whole)
		require.NoError(t, err)
		require.Equal(t, expected, actual, "seed %d", seed)
	}
}

func TestEveryFormKeepsTheKey(t *testing.T) {
	for name, check := range map[string]func(*testing.T){
		"many other members":   checkEveryForm[golden.Cart],
		"unions and maps":      checkEveryForm[golden.Route],
		"a union":              checkEveryForm[golden.Command],
		"mutable":              checkEveryForm[golden.Settings],
		"scalars":              checkEveryForm[constructs.Scalars],
		"nested":               checkEveryForm[constructs.Nested],
		"appendable":           checkEveryForm[constructs.Growing],
		"ids in another order": checkEveryForm[constructs.Reordered],
		"a key list":           checkEveryForm[constructs.Listed],
	} {
		t.Run(name, check)
	}
}

func TestFormsOfAnAppendableKey(t *testing.T) {
	keys := keysample.New(gentest.Of[constructs.Track](t).Schema)
	expected := [16]byte{3: 4, 11: 7}
	for _, sample := range []string{
		"00090000 0c000000 04000000 07000000 00000000", // Cyclone 11
		"00090000 04000000 07000000 00000000",          // Cyclone 0.10
		"00000000 00000004 00000000 00000000 00000007", // XCDR1, big-endian
	} {
		_, actual, err := keys.Decode(gentest.Hex(t, sample), false)
		require.NoError(t, err, sample)
		assert.Equal(t, expected, actual, sample)
	}
	_, _, err := keys.Decode(gentest.Hex(t, "00090000 04000000"), false)
	require.ErrorIs(t, err, cdr.ErrTruncated)

	actual, err := keys.HashInXCDR1(expected[:12])
	require.NoError(t, err)
	assert.Equal(t, [16]byte{3: 4, 15: 7}, actual)
}

func FuzzDecode(f *testing.F) {
	codecs := []*keysample.Codec{
		keysample.New(gentest.Of[golden.Route](f).Schema), keysample.New(gentest.Of[constructs.Reordered](f).Schema),
	}
	f.Add(gentest.Hex(f, "00070000 01000000 07000000 ffff0000 ffffff7f"))
	f.Add(gentest.Hex(f, "000b0000 08000000 010000a0 05000000"))
	f.Fuzz(func(t *testing.T, sample []byte) {
		for _, keys := range codecs {
			if key, _, err := keys.Decode(sample, false); err == nil {
				_, err = keys.HashInXCDR1(key)
				assert.NoError(t, err, "a decoded key is valid")
			}
		}
	})
}
