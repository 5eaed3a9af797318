package recordingdiff

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmihailenco/msgpack/v5"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/adapters/mcap"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/payload"
	"github.com/ddsbus/ddsbus/internal/gotype"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newRaw returns a message from a publisher of the legacy API, which advertises no type.
func newRaw(data []byte) mcap.Message {
	return mcap.Message{Channel: &mcap.Channel{Topic: "t", Wire: wrapper.LegacyWire, MessageEncoding: "raw"}, Data: data}
}

func newMsgpack(value any) mcap.Message { return newRaw(must(msgpack.Marshal(value))) }
func newJSON(value any) mcap.Message    { return newRaw(must(json.Marshal(value))) }

func newTyped[T any](codec wrapper.Codec, value T) mcap.Message {
	m := newRaw(must(codec.Append(nil, &value)))
	m.Channel.Type = wrapper.MessageType{Codec: codec.Name(), GoType: gotype.Describe(reflect.TypeFor[T]())}
	return m
}

func newNative[T any](value T) mcap.Message {
	codec := must(cdr.For[T]())
	advertised := wrapper.MessageType{Name: codec.Info().Name, Schema: codec.Info().Schema, GoType: gotype.DescribeIfSpecial(reflect.TypeFor[T]())}
	return mcap.Message{Channel: &mcap.Channel{Topic: "t", Wire: wrapper.NativeWire, MessageEncoding: "cdr", Type: advertised}, Data: must(codec.Append(nil, &value))}
}

// newFromIDL returns a message of the type m::T, which declarations define.
func newFromIDL(declarations, values string) mcap.Message {
	schema := mcap.Schema{Name: "m::T", Encoding: "omgidl", Data: "module m { " + declarations + " };"}
	native := must(dynamic.ParseIDL(schema.Name, schema.Data))
	return mcap.Message{
		Channel: &mcap.Channel{Topic: "t", Wire: wrapper.NativeWire, MessageEncoding: "cdr", Schema: schema},
		Data:    must(native.Append(nil, new(must(native.FromJSON([]byte(values)))))),
	}
}

func withoutSchema(m mcap.Message) mcap.Message {
	m.Channel.Type.Schema = ""
	return m
}

func withSuffix(m mcap.Message, suffix string) mcap.Message {
	m.Data = append(m.Data, suffix...)
	return m
}

// describeComparison returns "" for equal messages, and otherwise the differences or the error.
func describeComparison(a, b mcap.Message, ignored ...string) string {
	var patterns []*payload.FieldPattern
	for _, text := range ignored {
		patterns = append(patterns, must(payload.ParseFieldPattern(text)))
	}
	differences, isEqual, err := newComparerCache().compare([2]mcap.Message{a, b}, patterns, 10)
	if err != nil {
		return "error " + err.Error()
	}
	var lines []string
	for _, d := range differences {
		lines = append(lines, fmt.Sprintf("%s: %s != %s", d.Field, d.A, d.B))
	}
	if isEqual != (len(lines) == 0) {
		return "the result and the differences disagree"
	}
	return strings.Join(lines, "; ")
}

type Header struct {
	Seq   uint16    `msgpack:"n" json:"n"`
	Stamp time.Time `msgpack:"t,omitempty" json:"t,omitzero"`
}

type Point struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // the library reads its tag
	X, Y     float32
}

type Status struct {
	Header
	Frame   string `msgpack:"f,omitempty" json:"f,omitempty"`
	Count   int64  `json:",string"`
	Big     uint64
	Ratio   float64
	Path    []Point
	Pixels  []byte
	Digest  [2]byte
	Labels  map[string]string
	Weights map[int32]float32
	Limit   *int32 `msgpack:",omitempty" json:",omitempty"`
	IsReady bool
}

func newStatus() Status {
	return Status{
		Header: Header{7, time.Unix(1000, 5).In(time.FixedZone("", 3600))}, Frame: "map", Count: -3, Big: math.MaxUint64, Ratio: 0.1,
		Path: []Point{{X: 0.1, Y: 2}, {X: 3}}, Pixels: []byte{1, 2, 3}, Digest: [2]byte{8, 9}, Limit: new(int32(0)), IsReady: true,
		Labels: map[string]string{"a": "1", "b": "2", "c": "3"}, Weights: map[int32]float32{-1: 0.3, 2: 1},
	}
}

func TestValuesAreComparedAcrossEncodings(t *testing.T) {
	encoders := map[string]func(Status) mcap.Message{
		"msgpack":    func(s Status) mcap.Message { return newMsgpack(s) },
		"JSON":       func(s Status) mcap.Message { return newJSON(s) },
		"typed JSON": func(s Status) mcap.Message { return newTyped(adapters.JSON(), s) },
		"CDR":        newNative[Status],
	}
	changes := map[string]func(*Status){
		"Header.Seq":   func(s *Status) { s.Seq++ },
		"Header.Stamp": func(s *Status) { s.Stamp = s.Stamp.Add(1) },
		"Frame":        func(s *Status) { s.Frame = "" },
		"Count":        func(s *Status) { s.Count = 3 },
		"Big":          func(s *Status) { s.Big-- },
		"Ratio":        func(s *Status) { s.Ratio = math.Nextafter(s.Ratio, 1) },
		"Path[1].Y":    func(s *Status) { s.Path[1].Y = 1e-30 },
		"Path":         func(s *Status) { s.Path = nil },
		"Pixels[2]":    func(s *Status) { s.Pixels[2] = 0 },
		"Digest[0]":    func(s *Status) { s.Digest[0] = 0 },
		"Labels.":      func(s *Status) { s.Labels = map[string]string{"A": "1", "b": "2", "c": "3"} },
		`Weights["2"]`: func(s *Status) { delete(s.Weights, 2) },
		"Limit":        func(s *Status) { s.Limit = nil },
		"IsReady":      func(s *Status) { s.IsReady = false },
	}
	for name, encode := range encoders {
		for _, status := range []Status{newStatus(), {}, {Path: []Point{}, Pixels: []byte{}, Labels: map[string]string{}}} {
			assert.Empty(t, describeComparison(encode(status), newNative(status)), name)
			assert.Empty(t, describeComparison(newNative(status), encode(status)), name)
		}
		for field, change := range changes {
			changed := newStatus()
			change(&changed)
			assert.True(t, strings.HasPrefix(describeComparison(encode(newStatus()), newNative(changed)), field), "%s, %s", name, field)
			assert.True(t, strings.HasPrefix(describeComparison(newNative(newStatus()), encode(changed)), field), "%s, %s", name, field)
		}
	}
	assert.Empty(t, describeComparison(newMsgpack(newStatus()), encoders["typed JSON"](newStatus())))
}

func TestComparisonRules(t *testing.T) {
	type fields = map[string]any
	type narrow struct{ V float32 }
	type pair struct{ A, B int32 }
	const twist = "enum Mode { SLOW, FAST }; struct T { double linear_speed; Mode mode; string note; };"
	const choice = "union T switch (long) { case 1: long a; case 2: string b; };"
	for name, test := range map[string]struct {
		a, b     mcap.Message
		expected string
	}{
		"NaN":                   {newMsgpack(fields{"V": math.NaN()}), newNative(narrow{float32(math.NaN())}), ""},
		"integer for a float":   {newMsgpack(fields{"V": 2}), newNative(narrow{2}), ""},
		"rounded float":         {newMsgpack(fields{"V": 0.1}), newNative(narrow{0.1}), "V: 0.1 (float64) != 0.1 (float32)"},
		"rounded integer":       {newMsgpack(fields{"V": 1<<53 + 1}), newMsgpack(fields{"V": float64(1 << 53)}), "V: 9007199254740993 != 9007199254740992.0"},
		"sign":                  {newMsgpack([]int64{-1}), newMsgpack([]uint64{math.MaxUint64}), "[0]: -1 != 18446744073709551615"},
		"JSON numerals":         {newRaw([]byte(`[1.0, 1e2, 100000000000000000001]`)), newRaw([]byte(`[1,100,1e20]`)), "[2]: 100000000000000000001 != 1e20"},
		"spelling":              {newMsgpack(fields{"LinearSpeed": 1.5, "Mode": 1}), newFromIDL(twist, `{"linear_speed": 1.5, "mode": "FAST"}`), ""},
		"enumerator":            {newJSON(fields{"LinearSpeed": 0, "Mode": "SLOW"}), newFromIDL(twist, `{"mode": "FAST"}`), `Mode: "SLOW" != "FAST" (1)`},
		"union":                 {newFromIDL(choice, `{"a": 0}`), newFromIDL(choice, `{"b": ""}`), `_d: 1 != 2; a: 0 != absent; b: absent != ""`},
		"removed field":         {newMsgpack(fields{"V": 1, "W": 0}), newNative(narrow{1}), "W: 0 != absent"},
		"added field":           {newMsgpack(fields{"A": 1}), newNative(pair{A: 1}), "B: absent != 0"},
		"array form":            {newMsgpack([]int{1, 2}), newNative(pair{1, 2}), ""},
		"same bytes, reordered": {newNative(pair{1, 2}), newNative(struct{ B, A int32 }{1, 2}), "A: 1 != 2; B: 2 != 1"},
		"renamed key":           {newMsgpack(fields{"a_b": 1}), newMsgpack(fields{"AB": 1}), "a_b: 1 != absent; AB: absent != 1"},
		"key type":              {newMsgpack(map[int]int{1: 1}), newMsgpack(fields{"1": 1}), `["1"]: 1 != absent; ["1"]: absent != 1`},
		"nil and zero":          {newMsgpack([]any{nil, nil, nil}), newMsgpack([]any{0, "", []int{}}), `[0]: null != 0; [1]: null != ""`},
		"text":                  {newRaw([]byte("on")), newRaw([]byte("off")), `: "on" != "off"`},
		"control characters":    {newMsgpack(fields{"\x1b": "\x07"}), newMsgpack(fields{"\x1b": ""}), `["\x1b"]: "\a" != ""`},
		"bytes like a number":   {newRaw([]byte{0xcc, 5}), newRaw([]byte{5}), ": length 2 != length 1; [0]: 204 != 5"},
		"equal invalid bytes":   {newRaw([]byte{0xc1}), newRaw([]byte{0xc1}), ""},
		"binary":                {newRaw([]byte{1, 0, 0, 0, 3, 0, 0, 0}), newTyped(adapters.Binary(binary.LittleEndian), pair{1, 2}), "B: 3 != 2"},
		"untyped little-endian": {newRaw([]byte{1, 0, 0, 0, 0xfe, 0xff, 0xff, 0xff}), newNative(pair{1, -2}), ""},
		"untyped big-endian":    {newRaw([]byte{0, 0, 0, 1, 0, 0, 0, 3}), newNative(pair{1, 2}), "B: 3 != 2"},
		"untyped array": {newRaw([]byte{7, 0, 0, 0xc0, 0x3f}), newNative(struct {
			N [1]uint8
			V [1]float32
		}{[1]uint8{7}, [1]float32{1.5}}), ""},
		"binary and CDR":        {newTyped(adapters.Binary(binary.BigEndian), pair{1, 2}), newNative(pair{1, 2}), ""},
		"padding":               {withSuffix(newNative(struct{ V int8 }{1}), "pad"), newNative(struct{ V int8 }{1}), ""},
		"one schema":            {withoutSchema(newNative(pair{1, 2})), newNative(pair{1, 3}), "B: 2 != 3"},
		"no schema, same bytes": {withoutSchema(newNative(pair{1, 2})), withoutSchema(newNative(pair{1, 2})), ""},
	} {
		assert.Equal(t, test.expected, describeComparison(test.a, test.b), name)
	}
}

func TestUndecodableMessagesAreNeverEqual(t *testing.T) {
	type single struct{ V int32 }
	binaryCodec := adapters.Binary(binary.LittleEndian)
	for expected, messages := range map[string][2]mcap.Message{
		"no definition":              {withoutSchema(newNative(single{1})), withoutSchema(newNative(single{2}))},
		"in A: its publisher":        {newRaw([]byte{0xc1}), newNative(single{1})},
		"in B: the sample has bytes": {newNative(single{1}), withSuffix(newNative(single{1}), "more")},
		"the payload has bytes":      {newTyped(binaryCodec, single{1}), withSuffix(newTyped(binaryCodec, single{1}), "x")},
	} {
		actual := describeComparison(messages[0], messages[1])
		assert.True(t, strings.HasPrefix(actual, "error"), actual)
		assert.Contains(t, actual, expected)
	}
}

func TestIgnoredFields(t *testing.T) {
	changed := newStatus()
	changed.Stamp, changed.Path[0].X = time.Unix(5, 0), 9
	a, b := newMsgpack(newStatus()), newNative(changed)
	assert.Empty(t, describeComparison(a, b, "stamp", "x"))
	assert.Empty(t, describeComparison(a, b, ".header.t", "path.X"))
	assert.Equal(t, "Path[0].X: 0.1 != 9.0", describeComparison(a, b, "Header", ".x", "Header.x"))
	for _, text := range []string{"", "a..b", "path[0].x", "*"} {
		_, err := payload.ParseFieldPattern(text)
		assert.Error(t, err, text)
	}
}

// openRecording writes count messages on each topic. It writes one topic after the other, or in turn.
func openRecording(t *testing.T, topics []string, count int, isInterleaved bool, getData func(topic string, index int) []byte) *mcap.Reader {
	t.Helper()
	path := filepath.Join(t.TempDir(), "run.mcap")
	w := must(mcap.Create(path))
	for i := range len(topics) * count {
		topic, index := topics[i/count], i%count
		if isInterleaved {
			topic, index = topics[i%len(topics)], i/len(topics)
		}
		m := newRaw(getData(topic, index))
		m.Channel.Topic, m.ReceiveTime = topic, time.Unix(1, int64(i))
		require.NoError(t, w.Write(m))
	}
	require.NoError(t, w.Close())
	r := must(mcap.Open(path))
	t.Cleanup(func() { r.Close() })
	return r
}

func TestCompareGivesOneResultForAnyQueueBudget(t *testing.T) {
	defer func(budget int) { queueBudget = budget }(queueBudget)
	getData := func(topic string, index int) []byte { return fmt.Appendf(nil, `{"%s": %d}`, topic, index) }
	a := openRecording(t, []string{"w", "x", "y", "z", "old"}, 100, true, getData)
	b := openRecording(t, []string{"z", "y", "x", "w", "log"}, 100, false, func(topic string, index int) []byte {
		if topic == "y" && index >= 90 {
			index = -1
		}
		return getData(topic, index)
	})
	for _, queueBudget = range []int{64 << 20, 5000, 0} {
		result := Compare([2]*mcap.Reader{a, b}, Options{Excluded: []string{"log"}, MaxDifferenceCount: 1, ReportDamage: func(err error) { t.Error(err) }})
		require.Len(t, result.Topics, 5)
		assert.Equal(t, &TopicResult{Topic: "old", Encodings: [2]string{"raw"}, MessageCounts: [2]uint64{100, 0}}, result.Topics[0])
		assert.Equal(t, &TopicResult{
			Topic: "y", Encodings: [2]string{"raw", "raw"}, MessageCounts: [2]uint64{100, 100}, EqualCount: 90, DifferentCount: 10,
			Differences: []Difference{{91, payload.Difference{Field: "y", A: "90", B: "-1"}}},
		}, result.Topics[3])
		for _, topic := range result.Topics {
			assert.Equal(t, topic.Topic != "old" && topic.Topic != "y", topic.IsEqual(), topic.Topic)
		}
	}
}

func TestCompareBoundsItsQueues(t *testing.T) {
	defer func(budget int) { queueBudget = budget }(queueBudget)
	queueBudget = 100 << 10
	data := make([]byte, 10<<10)
	getData := func(string, int) []byte { return data }
	d := newDiffer([2]*mcap.Reader{
		openRecording(t, []string{"x", "y", "z"}, 100, false, getData), openRecording(t, []string{"z", "y", "x"}, 100, false, getData),
	}, Options{})
	for _, topic := range d.run().Topics {
		assert.EqualValues(t, 100, topic.EqualCount)
	}
	assert.InDelta(t, queueBudget, d.peakQueuedSize, float64(2*len(data)))
}

func FuzzCompare(f *testing.F) {
	f.Add(newMsgpack(newStatus()).Data, newNative(newStatus()).Data)
	f.Add(newJSON(newStatus()).Data, newNative(Status{}).Data)
	cache, legacy, native := newComparerCache(), newRaw(nil).Channel, newNative(Status{}).Channel
	f.Fuzz(func(t *testing.T, legacyData, nativeData []byte) {
		a, b := mcap.Message{Channel: legacy, Data: legacyData}, mcap.Message{Channel: native, Data: nativeData}
		differences, isEqual, err := cache.compare([2]mcap.Message{a, b}, nil, 3)
		_, isReverseEqual, _ := cache.compare([2]mcap.Message{b, a}, nil, 0)
		require.Equal(t, isEqual, isReverseEqual)
		require.Equal(t, isEqual, err == nil && len(differences) == 0)
	})
}

func BenchmarkCompareMsgpackWithCDR(b *testing.B) {
	type Pose struct {
		Seq     int32
		X, Y, Z float64
		Frame   string
	}
	pose := Pose{1000, 0.1, 2, 0.3, "map"}
	cache, pair := newComparerCache(), [2]mcap.Message{newMsgpack(pose), newNative(pose)}
	b.ReportAllocs()
	for b.Loop() {
		if _, isEqual, _ := cache.compare(pair, nil, 1); !isEqual {
			b.Fatal("the messages differ")
		}
	}
}
