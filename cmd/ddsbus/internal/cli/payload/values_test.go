package payload_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/payload"
)

var valuesAsJSON = map[string]string{
	"{id: 010, n: -08, x: 0x10, f: 01.5, e: 1e3}":    `{"id":10,"n":-8,"x":16,"f":1.5,"e":1000.0}`,
	"{on: True, 'no': 'off', s: !!str 010, none: ~}": `{"on":true,"no":"off","s":"010","none":null}`,
	"host: robot:80\nurl: [http://a/b, a::b]":        `{"host":"robot:80","url":["http://a/b","a::b"]}`,
	"{version: 1.2.3, at: 12:30, ip: 10.0.0.1}":      `{"version":"1.2.3","at":"12:30","ip":"10.0.0.1"}`,
	"{text: 你好，世界, note: 注意：低电量, quoted: '1，2'}":     `{"text":"你好，世界","note":"注意：低电量","quoted":"1，2"}`,
	"hello world":                    `"hello world"`,
	"123456789012345678901234567890": "123456789012345678901234567890",
}

func TestValuesKeepTheirMeaning(t *testing.T) {
	for values, expected := range valuesAsJSON {
		actual, err := payload.JSON.Encode(values)
		require.NoError(t, err, values)
		assert.Equal(t, expected, string(actual))
	}
}

var typos = map[string]string{
	"gear:2":                  `line 1: "gear:2" would be sent as a string: put a space after the colon`,
	"pose:\n  x:1":            `line 2: "x:1" would be sent as a string`,
	"[x:1]":                   "put a space after the colon",
	"{x: 1 y:2}":              "a comma between fields",
	"{x:1 y: 2}":              "put a space after the colon",
	"gear=2":                  `write "name: value"`,
	"{gear 2}":                `"gear 2" has no value`,
	"{x: 1,5}":                `"5" has no value`,
	"x: 1,5":                  "write a number as 1.5",
	"x: 1,\ny: 2":             "write a number as 1.5",
	"x: [1 2 3]":              "a list as [1, 5]",
	"{gear：2}":                `'：' (U+FF1A) is not the ASCII ':'`,
	"档位：2":                    "U+FF1A",
	"{x: 1，y: 2}":             "U+FF0C",
	"x: [1，2]":                "U+FF0C",
	"｛x: 1｝":                  "U+FF5B",
	"x: ２":                    "U+FF12",
	"x: −1":                   "U+2212",
	"x:\u00a01":               "U+00A0",
	"name: “a”":               "U+201C",
	"// saved\n{\"x\": 1}":    "remove the line that begins with //",
	"a:\n\tx: 1":              "indent with spaces",
	"armed: yes":              `"yes" is ambiguous without a type`,
	"x: NaN":                  "is ambiguous",
	"{x: 1, x: 2}":            `"x" is given twice`,
	"{{x: 1}}":                "remove the extra brackets",
	"x: 18446744073709551616": "does not fit in 64 bits",
	"x: !f64 1":               `unknown tag "!f64"`,
	"x: !f32 1e39":            "is not a value of !f32",
	"x: \xcb\xd9":             "not UTF-8",
}

func TestTyposAreNotSent(t *testing.T) {
	for values, expected := range typos {
		_, err := payload.Msgpack.Encode(values)
		assert.ErrorContains(t, err, expected, values)
	}
}

func TestEchoedMsgpackIsPublishedAsTheSameBytes(t *testing.T) {
	for _, value := range []any{
		[]any{float32(0.1), 0.1, -3, uint64(math.MaxUint64)}, time.Unix(1e9, 5), time.Unix(1e12, 0), float32(math.Inf(-1)), nil, []byte{}, "nan", "Infinity", "off", "010", "a:1", "",
		[]string{"a", "..."}, strings.Repeat("x", 128) + "...", map[string]float64{"on": 1},
	} {
		requireRepublished(t, []byte(packed(t, value)), true)
	}
	requireRepublished(t, []byte("\x92\xd4\x07\x01\xc7\x00\xfb"), true) // extensions
}

// requireRepublished publishes what echo prints for data, and expects echo to print the same again.
func requireRepublished(t *testing.T, data []byte, expectsSameBytes bool) {
	t.Helper()
	echoed := string(payload.Guess(data, payload.Msgpack).AppendShortYAML(nil, 0))
	published, err := payload.Msgpack.Encode(echoed + "---\n")
	require.NoError(t, err, echoed)
	require.Equal(t, echoed, string(payload.Guess(published, payload.Msgpack).AppendShortYAML(nil, 0)))
	if expectsSameBytes {
		require.Equal(t, data, published, echoed)
	}
}

func TestSplitInput(t *testing.T) {
	for _, c := range []struct {
		format   payload.Format
		input    string
		expected []string
	}{
		{payload.Text, "ready\r\n---\r\n\"a\\n\"\r\n---\r\n!!binary /w==\r\n---\r\n", []string{"ready", "a\n", "\xff"}},
		{payload.Text, "\uFEFFready\r\n", []string{"\uFEFFready\r\n"}},
		{payload.Text, "two\nlines\n---\n", []string{"two\nlines\n---\n"}},
		{payload.Text, "a: 1\n---\n", []string{"a: 1\n---\n"}},
		{payload.Hex, "hex: '00ff'\n---\nhex: ''\n---\n", []string{"00ff", ""}},
		{payload.Hex, `{"hex":"01"}` + "\n" + `{"hex":"02"}`, []string{"01", "02"}},
		{payload.Hex, "\uFEFF11\n22\n", []string{"11\n22\n"}},
	} {
		actual, err := c.format.SplitInput(c.input)
		require.NoError(t, err)
		assert.Equal(t, c.expected, actual)
	}
	_, err := payload.Hex.SplitInput("hex: '00' # ... 2 bytes in all\n---\n")
	assert.ErrorContains(t, err, "--full-length")
}

// FuzzValues checks that echo prints any values, and any string, in a form that can be published.
func FuzzValues(f *testing.F) {
	for _, seeds := range []map[string]string{valuesAsJSON, typos} {
		for values := range seeds {
			f.Add(values)
		}
	}
	f.Fuzz(func(t *testing.T, values string) {
		requireRepublished(t, []byte(packed(t, values)), false)
		data, err := payload.Msgpack.Encode(values)
		if err != nil {
			return
		}
		// Keys that are spelled differently, such as 1 and 01, are printed alike.
		if _, err := payload.Msgpack.Encode(string(payload.Guess(data, payload.Msgpack).AppendShortYAML(nil, 0))); err != nil {
			require.ErrorContains(t, err, "is given twice")
		}
	})
}
