package rostype

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/load"
	"github.com/ddsbus/ddsbus/internal/schema/ros"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

func loadType(t testing.TB, definition string) *Type {
	t.Helper()
	set, err := load.Texts(map[string]string{"p/msg/M.msg": definition, "p/msg/Inner.msg": "wstring text\nuint8 flag", "p/msg/Empty.msg": ""})
	require.NoError(t, err)
	return New(load.Lookup(set, "p/msg/M", ros.Msg).(schema.Type), "")
}

const mixedDefinition = "wstring first\nfloat64 number\nInner[] list\nEmpty empty\nint64[] none\nstring name\nint16[2] pair"

// encodeMixed writes a value of mixedDefinition. IDL's wstring has the form of CompactUnits.
func encodeMixed(t testing.TB, form WStringForm, first string, others ...string) []byte {
	var e cdr.Encoder
	e.Start(nil, cdr.XCDR1)
	writeText := map[WStringForm]func(string, int){WideUnits: e.ROSWString, CompactUnits: e.WString}[form]
	writeText(first, 0)
	e.Float64(1.5)
	e.Length(len(others), 0)
	for _, text := range others {
		writeText(text, 0)
		e.Uint8(7)
	}
	e.Uint8(0)
	e.Length(0, 0)
	e.String("name", 0)
	e.Int16(1)
	e.Int16(2)
	sample, err := e.Finish()
	require.NoError(t, err)
	return sample
}

func TestWStringsConvertBothWays(t *testing.T) {
	kind, texts := loadType(t, mixedDefinition), []string{"", "a", "ab", "Grüße 😀"}
	for _, first := range texts {
		for count := range texts {
			wide, compact := encodeMixed(t, WideUnits, first, texts[:count]...), encodeMixed(t, CompactUnits, first, texts[:count]...)
			converted, isDifferent, err := kind.ToCompactUnits(wide)
			require.NoError(t, err)
			assert.Equal(t, compact[headerSize:], converted[headerSize:])
			assert.Equal(t, !bytes.Equal(wide, compact), isDifferent)
			assert.Equal(t, wide, kind.ToWideUnits(wide, WideUnits))
			assert.Equal(t, wide, kind.ToWideUnits(compact, CompactUnits))
			assert.Equal(t, wide, kind.ToWideUnits(converted, WideUnits), "by its marker")
			assert.Equal(t, wide, kind.ToWideUnits(compact, WideUnits), "by its length")
		}
	}
}

func TestAmbiguousSampleFollowsItsSender(t *testing.T) {
	kind := loadType(t, "wstring text\nuint32[] numbers")
	// Either "a" and [1, 0], or "a\x02" and [0].
	sample := []byte{0, 1, 0, 0, 2, 0, 0, 0, 'a', 0, 0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0}
	assert.Equal(t, sample, kind.ToWideUnits(sample, WideUnits))
	expected := slices.Concat([]byte{0, 1, 0, 0, 1}, sample[5:])
	assert.Equal(t, expected, kind.ToWideUnits(sample, CompactUnits))
	sample[markerIndex] = compactMarker
	assert.Equal(t, expected, kind.ToWideUnits(sample, WideUnits))
}

func TestBigEndianAndInvalidSamples(t *testing.T) {
	kind := loadType(t, "wstring text")
	assert.Equal(t, []byte{0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0x20, 0xac}, kind.ToWideUnits([]byte{0, 0, 0, 0, 0, 0, 0, 2, 0x20, 0xac}, CompactUnits))
	assert.Len(t, kind.ToWideUnits([]byte{0, 1, 0, 0, 3, 0, 0, 0, 'a', 0, 'b', 0}, CompactUnits), headerSize, "an odd length")
	_, _, err := kind.ToCompactUnits([]byte{0, 1, 0, 0, 9, 0, 0, 0})
	assert.Error(t, err)
	assert.False(t, loadType(t, "string text").HasWStrings())
}

func FuzzWStringConversion(f *testing.F) {
	kind := loadType(f, mixedDefinition)
	f.Add(encodeMixed(f, WideUnits, "ab", "", "😀"))
	f.Add(encodeMixed(f, CompactUnits, "abc", "d"))
	f.Fuzz(func(t *testing.T, sample []byte) {
		wide := kind.ToWideUnits(sample, CompactUnits)
		require.LessOrEqual(t, len(wide), 8*len(sample))
		if compact, isDifferent, err := kind.ToCompactUnits(wide); err == nil && isDifferent {
			again, _, err := kind.ToCompactUnits(kind.ToWideUnits(compact, WideUnits))
			require.NoError(t, err)
			assert.Equal(t, compact, again)
		}
	})
}
