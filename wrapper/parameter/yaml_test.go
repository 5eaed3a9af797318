package parameter

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ddsbus/ddsbus/internal/quote"
	"github.com/ddsbus/ddsbus/internal/rosparam"
	"github.com/ddsbus/ddsbus/internal/testenv/property"
)

func TestParseValue(t *testing.T) {
	for text, expected := range map[string]any{
		"yes": true, "Off": false, "tRUE": "tRUE", "'true'": "true", "!!str 5": "5", "null": "null", `""`: "",
		"-7": int64(-7), "+7": int64(7), "010": int64(8), "0x1F": int64(31), "08": 8.0, "1_000": "1_000", "0b1": "0b1", "0o7": "0o7",
		"1e3": 1000.0, "5.": 5.0, "-.inf": math.Inf(-1), "0x1.8": 1.5, "9223372036854775808": 9223372036854775808.0, "1e999": "1e999",
		"1.2.3": "1.2.3", "/dev/tty USB": "/dev/tty USB", "2027-01-10": "2027-01-10",
		"[y, n]": []bool{true, false}, "[1, 2.5]": []float64{1, 2.5}, "[a, '1']": []string{"a", "1"}, "!!python/tuple [1]": []int64{1},
		"!!binary AAE=": []byte{0, 1}, "- !!binary |\n  AA==\n- !!binary |\n  AQ==": []byte{0, 1},
	} {
		value, err := ParseValue(text, NotSet)
		assert.NoError(t, err, text)
		assert.Equal(t, expected, value, text)
	}
	for text, expected := range map[string]string{"12": "12", "a #b": "a #b", "": "", "'a'": "a"} {
		value, err := ParseValue(text, String)
		assert.NoError(t, err, text)
		assert.Equal(t, expected, value, text)
	}
	value, err := ParseValue("[x, y, 010, 'a, b']", StringArray)
	assert.NoError(t, err)
	assert.Equal(t, []string{"x", "y", "010", "a, b"}, value)
	_, err = ParseValue("[a, [b]]", StringArray)
	assert.ErrorContains(t, err, "element 1: a value must be a scalar")
	_, err = ParseValue("2.5", Integer)
	assert.ErrorContains(t, err, "is double, not integer")
	_, err = ParseValue("9007199254740993", Double)
	assert.ErrorContains(t, err, "is integer, not double")
}

func checkRoundTrip(t require.TestingT, values map[string]any) {
	text := string(formatFile("/robot/y", values))
	require.Equal(t, quote.Lines(text), text)
	sections, err := parseFile("dump.yaml", text)
	require.NoError(t, err, text)
	require.Len(t, sections, 1)
	require.True(t, sections[0].Nodes.Matches("/robot/y"))
	require.Len(t, sections[0].Values, len(values))
	for _, override := range sections[0].Values {
		expected := values[override.Name]
		actual := override.Value
		if FormatValue(expected) == "[]" {
			actual = rosparam.ConvertParsedValue(actual, uint8(TypeOf(expected)))
		}
		require.Equal(t, fmt.Sprintf("%T %[1]v", expected), fmt.Sprintf("%T %[1]v", actual), text) // as text, for NaN
	}
}

func TestDumpLoadsWithTheSameTypes(t *testing.T) {
	checkRoundTrip(t, map[string]any{})
	checkRoundTrip(t, map[string]any{"a": int64(1), "a.b": 1.0, "ros__parameters": "", "<<": []byte{}, strings.Repeat("k", 2000): true})
	texts := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"1", "1e3", "y", "on", "null", "a, b", "a: b", "a #b", " a", "[a]", "nan", "Infinity", "!!str"}))
	doubles := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{1, 1e21, 1e-7, math.NaN(), math.Inf(1), math.Copysign(0, -1)}))
	values := rapid.OneOf(
		rapid.Bool().AsAny(), rapid.Int64().AsAny(), doubles.AsAny(), texts.AsAny(), rapid.SliceOf(rapid.Byte()).AsAny(),
		rapid.SliceOf(rapid.Bool()).AsAny(), rapid.SliceOf(rapid.Int64()).AsAny(), rapid.SliceOf(doubles).AsAny(), rapid.SliceOf(texts).AsAny())
	names := texts.Filter(func(name string) bool { return name != "" })
	property.Check(t, func(t *rapid.T) { checkRoundTrip(t, rapid.MapOf(names, values).Draw(t, "values")) })
}

func FuzzParseFile(f *testing.F) {
	f.Add("/**/a:\n  b: {ros__parameters: {x: {y: [1, 2.5], z: !!binary AA==}, s: 'q', t: &a on}}\n---\n")
	f.Add("[0x1p2, -.inf]")
	f.Fuzz(func(t *testing.T, text string) {
		if value, err := ParseValue(text, NotSet); err == nil {
			checkRoundTrip(t, map[string]any{"x": value})
		}
		sections, _ := parseFile("fuzz.yaml", text)
		for _, section := range sections {
			section.Nodes.Matches("/a/b")
			for _, override := range section.Values {
				checkRoundTrip(t, map[string]any{override.Name: override.Value})
			}
		}
	})
}
