package textformat_test

import (
	"math"
	"math/big"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/textformat"
)

func TestParseInteger(t *testing.T) {
	for text, expected := range map[string]int64{
		"010": 10, "-010": -10, "+09": 9, "0_10": 10, "1_000": 1000, "0x1F": 31, "0o17": 15, "0b11": 3, "-00": 0,
		"-9223372036854775808": math.MinInt64,
	} {
		bits, isNegative, err := textformat.ParseInteger(text)
		require.NoError(t, err, text)
		assert.Equal(t, expected, int64(bits), text)
		assert.Equal(t, expected < 0, isNegative, text)
	}
	for text, expected := range map[string]error{
		"": strconv.ErrSyntax, "-+1": strconv.ErrSyntax, "0_": strconv.ErrSyntax, "1.0": strconv.ErrSyntax,
		"18446744073709551616": strconv.ErrRange, "-9223372036854775809": strconv.ErrRange,
	} {
		_, _, err := textformat.ParseInteger(text)
		assert.ErrorIs(t, err, expected, text)
	}
}

func FuzzParseIntegerIsDecimal(f *testing.F) {
	for _, seed := range []string{"007", "-0", "+18446744073709551615", "-9223372036854775809", "0x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		bits, isNegative, err := textformat.ParseInteger(text)
		expected, isDecimal := new(big.Int).SetString(text, 10)
		switch {
		case !isDecimal:
		case !expected.IsInt64() && !expected.IsUint64():
			require.ErrorIs(t, err, strconv.ErrRange)
		case isNegative:
			require.Equal(t, expected.String(), strconv.FormatInt(int64(bits), 10))
		default:
			require.NoError(t, err)
			require.Equal(t, expected.String(), strconv.FormatUint(bits, 10))
		}
	})
}
