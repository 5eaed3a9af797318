package golden

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/tests/gentest"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
)

func getXCDR1Appender[T any](t *testing.T) func([]byte, *T) ([]byte, error) {
	t.Helper()
	codec, err := cdr.For[T]()
	require.NoError(t, err)
	appendSample, err := codec.Appender(cdr.Version1)
	require.NoError(t, err)
	return appendSample
}

func encodeXCDR1[T any](t *testing.T, msg T) []byte {
	t.Helper()
	sample, err := getXCDR1Appender[T](t)(nil, &msg)
	require.NoError(t, err)
	return sample
}

func TestAppendableXCDR1CountsItsPadding(t *testing.T) {
	assert.Equal(t, gentest.Hex(t, "00010003 05000000 01000000"), encodeXCDR1(t, Version1{ID: 5, Flag: 1}))
}

func TestXCDR1Parameters(t *testing.T) {
	assert.Equal(t, gentest.Hex(t, "00030000 01400400 03000000 05000600 02000000 61000000 06000800 00000000 0000e03f"+
		"017f0800 204e0000 04000000 00000000 027f0000"),
		encodeXCDR1(t, Settings{ID: 3, Mode: "a", Gain: new(0.5)}))
	assert.Equal(t, gentest.Hex(t, "00010000 05000000 01000000 07000000 03000000"), encodeXCDR1(t, Version2{ID: 5, Flag: 1, Added: 7}))

	var decoded Settings
	large := Settings{ID: 3, Mode: strings.Repeat("x", 1<<16), Gain: new(0.5)}
	require.NoError(t, decoded.DecodeCDR(encodeXCDR1(t, large)))
	assert.Equal(t, large, decoded, "a member that outgrows the short header")
}

func TestXCDR1AllocatesNothing(t *testing.T) {
	appendSample, msg := getXCDR1Appender[Settings](t), Settings{Mode: "a", Gain: new(0.5)}
	buffer := slices.Grow([]byte{}, 256)
	assert.Zero(t, testing.AllocsPerRun(100, func() { _, _ = appendSample(buffer, &msg) }))
}
