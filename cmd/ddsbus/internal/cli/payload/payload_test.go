package payload_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/payload"
	"github.com/ddsbus/ddsbus/internal/quote"
)

type pose struct {
	Frame  string
	Seq    uint64
	X      float32
	Path   [][]int
	Points []struct{ X, Y float64 }
	Inner  struct{ Tags map[int]bool }
	Blob   []byte
}

func samplePose() pose {
	p := pose{Frame: "map", Seq: math.MaxUint64, X: 0.1, Path: [][]int{{1, -2}, {}}, Blob: []byte{0, 1}}
	p.Points, p.Inner.Tags = []struct{ X, Y float64 }{{1, 2e30}}, map[int]bool{7: true}
	return p
}

const poseYAML = `Frame: map
Seq: 18446744073709551615
X: !f32 0.1
Path:
- - 1
  - -2
- []
Points:
- X: 1.0
  'Y': 2.0e+30
Inner:
  Tags:
    7: true
Blob: !!binary AAE=
`

func packed(t testing.TB, v any) string {
	t.Helper()
	data, err := msgpack.Marshal(v)
	require.NoError(t, err)
	return string(data)
}

func TestGuess(t *testing.T) {
	for name, c := range map[string]struct{ data, yaml, json string }{
		"msgpack": {packed(t, samplePose()), poseYAML, `{"Frame":"map","Seq":18446744073709551615,"X":0.1,"Path":[[1,-2],[]],` +
			`"Points":[{"X":1.0,"Y":2.0e+30}],"Inner":{"Tags":{"7":true}},"Blob":"AAE="}`},
		"time":          {packed(t, time.Unix(1, 5)), "!!timestamp '1970-01-01T00:00:01.000000005Z'\n", `"1970-01-01T00:00:01.000000005Z"`},
		"extension":     {"\xd4\x07\x01", "!ext7 'AQ=='\n", `{"extension":7,"data":"AQ=="}`},
		"not a number":  {packed(t, []float64{math.NaN(), math.Inf(-1)}), "- .nan\n- -.inf\n", `["NaN","-Infinity"]`},
		"json":          {`{"b": 1.50, "a": [null, "\u001b"]}`, "b: 1.50\na:\n- null\n- \"\\x1b\"\n", `{"b":1.50,"a":[null,"\u001b"]}`},
		"text":          {"21 °C\n", "\"21 °C\\n\"\n", `"21 °C\n"`},
		"broken json":   {`{"a": 1`, "'{\"a\": 1'\n", `"{\"a\": 1"`},
		"empty":         {"", "''\n", `""`},
		"binary":        {"\x00\x01\xff", "hex: '0001ff'\n", `{"hex":"0001ff"}`},
		"false length":  {"\xdd\xff\xff\xff\xff", "hex: 'ddffffffff'\n", `{"hex":"ddffffffff"}`},
		"terminal code": {"\x1b[2J", "hex: '1b5b324a'\n", `{"hex":"1b5b324a"}`},
	} {
		v := payload.Guess([]byte(c.data), "")
		assert.Equal(t, c.yaml, string(v.AppendShortYAML(nil, 0)), name)
		assert.Equal(t, c.json, string(v.AppendJSON(nil)), name)
	}
}

func TestTheLikelyFormatDecidesWhatIsAmbiguous(t *testing.T) {
	assert.Equal(t, `"A"`, string(payload.Guess([]byte("A"), "").AppendJSON(nil)))
	assert.Equal(t, `65`, string(payload.Guess([]byte("A"), payload.Msgpack).AppendJSON(nil)))
	assert.Equal(t, `"AB"`, string(payload.Guess([]byte("AB"), payload.Msgpack).AppendJSON(nil)))
}

func TestLongValuesAreShortened(t *testing.T) {
	v := payload.Guess([]byte(packed(t, []any{[]int{1, 2, 3, 4}, "abcdef", []byte{1, 2, 3, 4}})), "")
	assert.Equal(t, "- - 1\n  - 2\n  - 3\n  - '...'\n- abc...\n- !!binary AQID # ... 4 bytes in all\n", string(v.AppendShortYAML(nil, 3)))
}

func TestWhatEchoPrintsCanBePublished(t *testing.T) {
	want := samplePose()
	text := payload.Guess([]byte(packed(t, want)), "").AppendShortYAML(nil, 0)
	for _, saved := range []string{string(text), string(text) + "---\n", "\uFEFF" + strings.ReplaceAll(string(text), "\n", "\r\n")} {
		data, err := payload.Msgpack.Encode(saved)
		require.NoError(t, err)
		var got pose
		require.NoError(t, msgpack.Unmarshal(data, &got))
		assert.Equal(t, want, got)
	}
}

func TestEncode(t *testing.T) {
	for _, c := range []struct {
		format       payload.Format
		values, want string
	}{
		{payload.Msgpack, "", "\x80"},
		{payload.Msgpack, "{b: 1, a: [x]}", "\x82\xa1b\x01\xa1a\x91\xa1x"},
		{payload.JSON, "{b: 1, a: 2024-01-01}", `{"b":1,"a":"2024-01-01"}`},
		{payload.Text, "{not: parsed}", "{not: parsed}"},
		{payload.Hex, "00 fF\n10", "\x00\xff\x10"},
	} {
		got, err := c.format.Encode(c.values)
		require.NoError(t, err, c.values)
		assert.Equal(t, c.want, string(got), c.values)
	}
}

func TestEncodeNamesTheFault(t *testing.T) {
	for values, want := range map[string]string{
		"{x:1}":             `"x:1" has no value: put a space after the colon`,
		"{a: 1":             "did not find expected",
		"[&a 1, *a]":        "alias *a",
		"a: 1\n---\na: 2":   "second YAML document",
		"{a: [.nan]}":       "JSON has no NaN",
		nested("[", "]"):    "deeper than 200",
		nested("{a: ", "}"): "deeper than 200",
	} {
		_, err := payload.JSON.Encode(values)
		assert.ErrorContains(t, err, want)
	}
}

func nested(opener, closer string) string {
	return strings.Repeat(opener, 1000) + strings.Repeat(closer, 1000)
}

func FuzzAnyPayloadStaysText(f *testing.F) {
	for _, seed := range []string{
		packed(f, samplePose()), packed(f, time.Unix(1, 5)), `{"a":[1,{"b":"\u009b"}]}`, "\x81\x91\x01\x02", "\xc9\xff\xff\xff\xff\xff",
		nested("\x91", ""), nested("[", "]"), strings.Repeat("\x81", 100) + strings.Repeat("\xa1\"", 101),
		strings.Repeat("\x91", 200) + "\xd4\x07\x01",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v := payload.Guess(data, "")
		line := v.AppendJSON(nil)
		require.True(t, json.Valid(line), "%s", line)
		require.True(t, quote.Printable(string(line)), "%q", line)
		require.True(t, quote.Printable(strings.ReplaceAll(string(v.AppendShortYAML(nil, 2)), "\n", "")))
	})
}
