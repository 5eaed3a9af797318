package dynamic_test

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

const someStatus = `{header: {frame_id: 'base: 1'}, odometer: 18446744073709551615, armed: yes,
  wheels: [{speed: .nan, grip: 0.1}, {speed: -.inf}], spares: [{speed: 1e21}], image: [0, 0xff]}`

func TestYAMLIsLaidOutAsROSDoes(t *testing.T) {
	assert.Equal(t, `header:
  stamp:
    sec: 0
    nanosec: 0
  frame_id: 'base: 1'
name: idle
odometer: 18446744073709551615
armed: true
wheels:
- speed: .nan
  grip: 0.1
- speed: -.inf
  grip: 1.0
spares:
- speed: 1.0e+21
  grip: 1.0
samples:
- 1
- 2
image:
- 0
- 255
`, string(fromYAML(t, status, someStatus).AppendYAML(nil)))
}

func TestJSON(t *testing.T) {
	text, err := json.Marshal(fromYAML(t, status, someStatus))
	require.NoError(t, err)
	assert.Equal(t, `{"header":{"stamp":{"sec":0,"nanosec":0},"frame_id":"base: 1"},"name":"idle",`+
		`"odometer":18446744073709551615,"armed":true,"wheels":[{"speed":"NaN","grip":0.1},{"speed":"-Infinity","grip":1}],`+
		`"spares":[{"speed":1e+21,"grip":1}],"samples":[1,2],"image":[0,255]}`, string(text))
	back, err := find(t, status).FromJSON(text)
	require.NoError(t, err)
	assert.Equal(t, string(text), back.String())
	assert.True(t, math.IsNaN(get(t, back, "wheels[0].speed").(float64)))
}

func TestShortYAML(t *testing.T) {
	msg := fromYAML(t, shape, "{name: aéé, labels: {1: a, 2: b, 3: c}, size: {sides: [1, 2]}}")
	assert.Equal(t, "name: a...\ncolor: GREEN\nstyle: 0\nmark: 0\nsize:\n  _d: 2\n  sides:\n  - 1\n  - '...'\nlabels:\n  1: a\n  '...': '...'\n",
		string(msg.AppendShortYAML(nil, 1)))
	assert.Contains(t, string(msg.AppendShortYAML(nil, 2)), "name: a...\n")
}

func TestMarshalYAMLKeepsTheOrder(t *testing.T) {
	text, err := yaml.Marshal(map[string]any{"wheel": find(t, "robot_msgs/Wheel").New()})
	require.NoError(t, err)
	assert.Equal(t, "wheel:\n    speed: 0.0\n    grip: 1.0\n", string(text))
}

func TestYAMLAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string][2]any{
		"":                                     {"name", "idle"},
		"{}":                                   {"samples", []int16{1, 2}},
		"samples: []":                          {"samples", []int16{}},
		"name: 007":                            {"name", "007"},
		"name: true":                           {"name", "true"},
		"odometer: 010":                        {"odometer", uint64(10)},
		"odometer: 0_10":                       {"odometer", uint64(10)},
		"odometer: 1e3":                        {"odometer", uint64(1000)},
		"armed: True":                          {"armed", true},
		"\uFEFFname: a\r\narmed: 1\r\n---\r\n": {"armed", true},
		`{"name":"json"}`:                      {"name", "json"},
		"wheels: [&w {speed: 2}, *w]":          {"wheels[1].speed", 2.0},
		"image: !!binary AQI=":                 {"image", []byte{1, 2}},
	} {
		assert.Equal(t, want[1], get(t, fromYAML(t, status, text), want[0].(string)), text)
	}
	for _, text := range []string{"header: auto", "header: {stamp: now}"} {
		before := time.Now().Unix()
		sec := int64(get(t, fromYAML(t, status, text), "header.stamp.sec").(int32))
		assert.True(t, before <= sec && sec <= time.Now().Unix(), text)
	}
}

func TestYAMLBytesMayBeCharactersAsROSPrintsThem(t *testing.T) {
	typ, err := dynamic.ParseSchema("@topic struct T { sequence<octet> bytes; char letter; uint8 number; map<octet, octet> table; };")
	require.NoError(t, err)
	msg, err := typ.FromYAML([]byte(`{bytes: ['4', 4, a, "\0", é, '~', ' ', 12], letter: '4', number: '4', table: {"4": '4'}}`))
	require.NoError(t, err)
	assert.Equal(t, `{"bytes":[52,4,97,0,233,126,32,12],"letter":52,"number":4,"table":{"4":52}}`, msg.String())
	msg, err = typ.FromYAML([]byte("bytes:\n- '\u0085  '\n- '\n\n  '\n"))
	require.NoError(t, err)
	assert.Equal(t, []byte{0x85, '\n'}, get(t, msg, "bytes"))
	_, err = typ.FromYAML([]byte("bytes: [速]"))
	assert.ErrorIs(t, err, cdr.ErrValue)
}

func TestErrorsNameTheFieldAndTheFix(t *testing.T) {
	for _, c := range []struct {
		typ, text string
		cause     error
		want      string
	}{
		{status, "wheels: [{}, {sped: 1}]", dynamic.ErrNoField, `field wheels[1]: no such field "sped" in robot_msgs::msg::Wheel; it has speed, grip`},
		{status, "{odometer:1}", dynamic.ErrNoField, "put a space after the colon"},
		{status, "odometer:1", cdr.ErrValue, "put a space after the colon"},
		{status, "{odometer：1}", dynamic.ErrNoField, "U+FF1A"},
		{status, "samples: [1，2]", cdr.ErrValue, "U+FF0C"},
		{status, "samples: [1, '...']", cdr.ErrEncoding, "--full-length"},
		{status, "odometer: -1", cdr.ErrValue, `field odometer: invalid value: "-1" is no value of uint64, which holds whole numbers from 0 to 18446744073709551615`},
		{status, "odometer: 18446744073709551616", cdr.ErrValue, "no value of uint64"},
		{status, "samples: [1.5]", cdr.ErrValue, `field samples[0]: invalid value: "1.5" is no value of int16`},
		{status, "samples: 1", cdr.ErrValue, "no value of sequence<int16>"},
		{status, "wheels: [{}]", cdr.ErrBound, "needs exactly 2 elements, not 1"},
		{status, "spares: [{}, {}, {}]", cdr.ErrBound, "holds at most 2 elements"},
		{status, "spares: [{grip: 1e39}]", cdr.ErrValue, "field spares[0].grip"},
		{status, "name: much too long", cdr.ErrBound, "field name"},
		{status, "{armed: 1, armed: 0}", cdr.ErrValue, "given twice"},
		{status, "spares: [{grip: }]", cdr.ErrValue, "null is no value of float"},
		{status, "armed: maybe", cdr.ErrValue, "no value of boolean"},
		{status, "hello", cdr.ErrValue, `"hello" is no value of robot_msgs::msg::Status`},
		{status, "{a: [}", cdr.ErrEncoding, "yaml"},
		{status, "armed: 1\n---\narmed: 0", cdr.ErrEncoding, "second YAML document"},
		{shape, "color: PINK", cdr.ErrValue, "which has BLUE, GREEN, RED"},
		{shape, "style: 4", cdr.ErrValue, "which has BOLD, DASHED"},
		{shape, "size: {radius: 1, formula: x}", cdr.ErrValue, "field size.formula"},
		{shape, "size: {_d: 2, radius: 1}", cdr.ErrValue, "the union selects another"},
		{shape, "labels: {1: a, 01: b}", cdr.ErrValue, "a key is given twice"},
		{shape, "&loop {inner: *loop}", cdr.ErrLimit, "nest more than 1000 deep"},
	} {
		_, err := find(t, c.typ).FromYAML([]byte(c.text))
		assert.ErrorIs(t, err, c.cause, c.text)
		assert.ErrorContains(t, err, c.want, c.text)
	}
	for text, want := range map[string]string{
		"": "unexpected end of JSON", `{"name":1}`: "1 is no value of string<8>", `{} {}`: "after top-level value", `{"armed":tru}`: "JSON at byte 13",
		`{"samples":[1,[]]}`: "field samples[1]", `{"image":"?"}`: "or base64",
	} {
		_, err := find(t, status).FromJSON([]byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestYAMLAliasesCannotMultiply(t *testing.T) {
	tree, err := dynamic.ParseSchema("@topic struct T { sequence<T> all; };")
	require.NoError(t, err)
	text := "all:\n- &n0 {}\n"
	for i := range 60 {
		text += fmt.Sprintf("- &n%d {all: [*n%d, *n%[2]d]}\n", i+1, i)
	}
	_, err = tree.FromYAML([]byte(text))
	assert.ErrorIs(t, err, cdr.ErrLimit)
}

func TestTextStaysText(t *testing.T) {
	typ, err := dynamic.ParseSchema(`@topic struct T { string "a\x1b[2J: \""; };`)
	require.NoError(t, err)
	name := typ.Fields()[0].Name
	for _, s := range []string{
		"", " ", "null", "No", "1.5", "a: b", "- a", "a #b", "it's", `"\`, "line\nbreak\r", "\x1b]0;title\a", "\u009b\u202e\u2028",
		"\x00\x7f", "\U000e0001😀", "not \xff UTF-8", "\uFEFF",
	} {
		msg, err := typ.FromMap(map[string]any{name: s})
		require.NoError(t, err)
		asJSON, asYAML := msg.AppendJSON(nil), msg.AppendYAML(nil)
		assert.False(t, strings.ContainsFunc(string(asJSON)+strings.TrimSuffix(string(asYAML), "\n"), func(r rune) bool { return !unicode.IsPrint(r) }), "%q", s)

		var fields map[string]any
		require.NoError(t, json.Unmarshal(asJSON, &fields))
		assert.Equal(t, map[string]any{name: strings.ToValidUTF8(s, "\uFFFD")}, fields)
		require.NoError(t, yaml.Unmarshal(asYAML, &fields))
		assert.Equal(t, map[string]any{name: s}, fields)
		back, err := typ.FromYAML(asYAML)
		require.NoError(t, err)
		assert.Equal(t, encode(t, msg), encode(t, back))
	}
}
