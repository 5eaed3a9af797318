package dynamic_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/internal/gengo/golden"
	"github.com/ddsbus/ddsbus/internal/schema"
	"github.com/ddsbus/ddsbus/internal/schema/idl"
	"github.com/ddsbus/ddsbus/internal/schema/schematest"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/tests/gentest"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

func TestRecordedVectors(t *testing.T) {
	definitions, err := dynamic.Load([]string{testenv.Corpus(t, "ros2-interfaces")})
	require.NoError(t, err)
	vectors := gentest.Vectors(t, testenv.Corpus(t, "ros2-wire"))
	require.Len(t, vectors, 64)
	for i, v := range vectors {
		t.Run(fmt.Sprint(i, " ", v.Type), func(t *testing.T) {
			typ, err := definitions.Type(v.Type)
			require.NoError(t, err)
			msg, err := typ.FromJSON(v.Value)
			require.NoError(t, err)
			assert.Equal(t, v.Cyclone, encode(t, msg))
			assert.Equal(t, msg.String(), decode(t, typ, v.Cyclone).String())
			assert.Equal(t, msg.String(), decode(t, typ, v.FastCDR).String())
		})
	}
}

func typeOf[T any](tb testing.TB) *dynamic.Type {
	typ, err := dynamic.TypeOf[T]()
	require.NoError(tb, err)
	return typ
}

func agreesWithGenerated[T any](t *testing.T) {
	typ, subject := typeOf[T](t), gentest.Of[T](t)
	codec, err := cdr.For[T]()
	require.NoError(t, err)
	require.Equal(t, codec.Info(), typ.Info())
	for seed := range uint64(30) {
		generated := subject.Random(seed)
		sample := gentest.Encode(t, generated)
		msg := decode(t, typ, sample)
		require.Equal(t, sample, encode(t, msg))

		wantKey, wantErr := codec.SampleKeyHash(sample)
		key, err := typ.SampleKeyHash(sample)
		require.ErrorIs(t, err, wantErr)
		require.Equal(t, wantKey, key)

		for _, legacy := range [][2]wrapper.Codec{
			{adapters.Msgpack(), typ.Msgpack()}, {adapters.Msgpack(adapters.WithArrayForm()), typ.Msgpack()}, {adapters.JSON(), typ.JSON()},
		} {
			payload, err := legacy[0].Append(nil, generated)
			require.NoError(t, err)
			var back dynamic.Message
			require.NoError(t, legacy[1].Decode(payload, &back), "%q", payload)
			require.Equal(t, sample, encode(t, back))

			payload, err = legacy[1].Append(nil, &msg)
			require.NoError(t, err)
			received := subject.New()
			require.NoError(t, legacy[0].Decode(payload, received), "%q", payload)
			require.Equal(t, sample, gentest.Encode(t, received))
		}
	}
}

func TestMsgpackHasTheBytesOfGeneratedCode(t *testing.T) {
	for seed := range uint64(30) {
		cart := gentest.Of[golden.Cart](t).Random(seed).(*golden.Cart)
		cart.Paint = map[string][]golden.Color{"one entry, as Go maps have no order": {cart.Color}}
		packed, err := adapters.Msgpack().Append(nil, cart)
		require.NoError(t, err)
		require.Equal(t, packed, decode(t, typeOf[golden.Cart](t), gentest.Encode(t, cart)).AppendMsgpack(nil))
	}
}

func TestAgreesWithGeneratedCode(t *testing.T) {
	t.Run("final", agreesWithGenerated[golden.Cart])
	t.Run("union", agreesWithGenerated[golden.Reading])
	t.Run("keyed union", agreesWithGenerated[golden.Command])
	t.Run("union in a key", agreesWithGenerated[golden.Route])
	t.Run("appendable", agreesWithGenerated[golden.Version2])
	t.Run("mutable", agreesWithGenerated[golden.Settings])
	t.Run("recursive", agreesWithGenerated[golden.Tree])
	t.Run("action", agreesWithGenerated[golden.Reach_FeedbackMessage])
}

func TestPackedStructs(t *testing.T) {
	typ, err := dynamic.ParseSchema(`struct P { double x; short a[1][1]; short b; @default(-3) long c; };
		@topic struct S { octet pad; sequence<P> points; };`)
	require.NoError(t, err)
	msg, err := typ.FromJSON([]byte(`{"points": [{"x": 1, "a": [[5]]}]}`))
	require.NoError(t, err)
	require.NoError(t, msg.Set("points[0].b", -1))
	const want = `{"pad":0,"points":[{"x":1,"a":[[5]],"b":-1,"c":-3}]}`
	assert.JSONEq(t, want, msg.String())

	littleEndian := gentest.Hex(t, "00010000 00000000 01000000 000000000000f03f 0500 ffff fdffffff")
	bigEndian := gentest.Hex(t, "00000000 00000000 00000001 3ff0000000000000 0005 ffff fffffffd")
	for _, sample := range [][]byte{littleEndian, bigEndian} {
		assert.Equal(t, encode(t, msg), encode(t, decode(t, typ, sample)))
		assert.ErrorIs(t, typ.Decode(sample[:len(sample)-1], &msg), cdr.ErrTruncated)
	}
}

func TestKeyThatDoublesAtEachLevelIsRefused(t *testing.T) {
	text := "struct S0 { long a; };"
	for i := range 25 {
		text += fmt.Sprintf("struct S%d { sequence<S%d, 2> a, b; };", i+1, i)
	}
	_, err := dynamic.ParseSchema(text + "@topic struct K { @key S25 k; };")
	assert.ErrorContains(t, err, "more than 1024 parts")
}

func TestReadsPlainStructs(t *testing.T) {
	type point struct{ X, Y float32 }
	type Track struct {
		ID     int `cdr:"key"`
		Points [][2]point
		Note   *string
	}
	codec, err := cdr.For[Track]()
	require.NoError(t, err)
	sample, err := codec.Append(nil, &Track{ID: 7, Points: [][2]point{{{1, 2}, {3, 4}}}})
	require.NoError(t, err)
	assert.Equal(t, codec.Info(), typeOf[Track](t).Info())
	assert.Equal(t, `{"ID":7,"Points":[[{"X":1,"Y":2},{"X":3,"Y":4}]]}`, decode(t, typeOf[Track](t), sample).String())
}

func TestTypesEvolve(t *testing.T) {
	older, newer := typeOf[golden.Version1](t), typeOf[golden.Version2](t)
	msg, err := newer.FromYAML([]byte("{id: 1, flag: 2, added: 3, note: x}"))
	require.NoError(t, err)
	msg = decode(t, older, encode(t, msg))
	assert.Equal(t, `{"id":1,"flag":2}`, msg.String())
	assert.Equal(t, `{"id":1,"flag":2,"added":7}`, decode(t, newer, encode(t, msg)).String())

	reordered, err := dynamic.ParseSchema("@topic @mutable struct S { @id(9) double other; @id(1) long id; };")
	require.NoError(t, err)
	msg, err = reordered.FromYAML([]byte("id: 4"))
	require.NoError(t, err)
	assert.Equal(t, `{"id":4,"mode":"auto","limits":[]}`, decode(t, typeOf[golden.Settings](t), encode(t, msg)).String())
}

func TestReadsBigEndian(t *testing.T) {
	typ, err := dynamic.ParseSchema("@topic struct S { short a; sequence<long> b; };")
	require.NoError(t, err)
	assert.Equal(t, `{"a":-2,"b":[258]}`, decode(t, typ, gentest.Hex(t, "00000000 fffe0000 00000001 00000102")).String())
}

func TestASmallSampleCannotAskForMuch(t *testing.T) {
	for definition, sample := range map[string]string{
		"@topic struct S { string all[50000000]; };":                                        "00010000",
		"@topic struct S { octet all[200000000]; };":                                        "00010000",
		"struct E {}; @topic struct S { sequence<E> all; };":                                "00010000 ffffff7f",
		"@appendable struct E { octet a[200000000]; }; @topic struct S { sequence<E> e; };": "00070000 08000000 01000000 00000000",
		"@topic struct S { @external S again; };":                                           "00010000",
	} {
		typ, err := dynamic.ParseSchema(definition)
		require.NoError(t, err)
		assert.ErrorIs(t, typ.Decode(gentest.Hex(t, sample), new(dynamic.Message)), cdr.ErrLimit, definition)
	}
	_, err := find(t, status).FromMsgpack([]byte("\x81\xa7samples\xdd\xff\xff\xff\xff"))
	assert.ErrorIs(t, err, cdr.ErrEncoding)
}

func TestEncodingDoesNotAllocate(t *testing.T) {
	msg := fromYAML(t, status, someStatus)
	buffer := make([]byte, 0, 1024)
	assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = msg.Type().Append(buffer, &msg) }))
	assert.Zero(t, testing.AllocsPerRun(10, func() { msg.AppendJSON(buffer) }))
}

// drawValue returns a value of typ as Message.Set takes it.
func drawValue(t *rapid.T, typ schema.Type, depth int) any {
	length := func() int { return rapid.IntRange(0, max(3-depth/2, 0)).Draw(t, "length") }
	list := func(n int) any {
		elems := make([]any, n)
		for i := range elems {
			elems[i] = drawValue(t, schema.Elem(typ), depth+1)
		}
		return elems
	}
	switch typ := schema.Underlying(typ).(type) {
	case schema.Primitive:
		return schematest.Primitive(t, typ)
	case schema.String:
		return rapid.StringN(0, 4, 16).Draw(t, "text")
	case *schema.Enum:
		return rapid.SampledFrom(typ.Enumerators).Draw(t, "enumerator").Name
	case *schema.Bitmask:
		return rapid.SampledFrom(typ.Flags).Draw(t, "flag").Name
	case schema.Array:
		return list(typ.Len)
	case schema.Sequence:
		return list(length())
	case schema.Map:
		entries := map[any]any{}
		for range length() {
			entries[drawValue(t, typ.Key, depth)] = drawValue(t, typ.Elem, depth+1)
		}
		return entries
	case *schema.Union:
		c := rapid.SampledFrom(typ.Cases).Draw(t, "case")
		return map[string]any{c.Name: drawValue(t, c.Type, depth+1)}
	}
	fields := map[string]any{}
	for _, f := range schema.Underlying(typ).(*schema.Struct).AllFields() {
		if rapid.IntRange(0, 4).Draw(t, "given") > 0 {
			fields[f.Name] = drawValue(t, f.Type, depth+1)
		}
	}
	return fields
}

func TestAnyMessageSurvivesEveryFormat(t *testing.T) {
	schematest.Check(t, func(t *rapid.T) {
		root := schematest.Struct(t)
		typ, err := dynamic.ParseSchema(idl.Describe(root))
		require.NoError(t, err)
		msg, err := typ.FromMap(drawValue(t, root, 0).(map[string]any))
		require.NoError(t, err)
		sample := encode(t, msg)
		require.Equal(t, sample, encode(t, decode(t, typ, sample)))
		require.ErrorIs(t, typ.Decode(sample[:len(sample)-1], new(dynamic.Message)), cdr.ErrTruncated)
		require.True(t, json.Valid(msg.AppendJSON(nil)))

		for payload, parse := range map[string]func([]byte) (dynamic.Message, error){
			string(msg.AppendJSON(nil)): typ.FromJSON, string(msg.AppendYAML(nil)): typ.FromYAML, string(msg.AppendMsgpack(nil)): typ.FromMsgpack,
		} {
			back, err := parse([]byte(payload))
			require.NoError(t, err, payload)
			require.Equal(t, sample, encode(t, back), payload)
		}
	})
}

// FuzzDecode gives any bytes, in every format, to any type.
func FuzzDecode(f *testing.F) {
	for typ, subject := range map[*dynamic.Type]gentest.Subject{
		typeOf[golden.Cart](f): gentest.Of[golden.Cart](f), typeOf[golden.Settings](f): gentest.Of[golden.Settings](f),
		typeOf[golden.Tree](f): gentest.Of[golden.Tree](f), typeOf[golden.Version2](f): gentest.Of[golden.Version2](f),
	} {
		msg := decode(f, typ, gentest.Encode(f, subject.Random(1)))
		for _, data := range [][]byte{encode(f, msg), msg.AppendJSON(nil), msg.AppendYAML(nil), msg.AppendMsgpack(nil)} {
			f.Add(typ.Info().Schema, data)
		}
	}
	f.Fuzz(func(t *testing.T, description string, data []byte) {
		typ, err := dynamic.ParseSchema(description)
		if err != nil {
			return
		}
		fromCDR := func(sample []byte) (msg dynamic.Message, err error) {
			err = typ.Decode(sample, &msg)
			return msg, err
		}
		for _, parse := range []func([]byte) (dynamic.Message, error){fromCDR, typ.FromJSON, typ.FromYAML, typ.FromMsgpack} {
			msg, err := parse(data)
			if err != nil || hasLongArray.MatchString(description) {
				continue
			}
			require.True(t, json.Valid(msg.AppendJSON(nil)))
			_, _ = typ.KeyHash(&msg)
			// Only a type that holds itself through @external has values that cannot be sent.
			if sample, err := typ.Append(nil, &msg); err != nil {
				require.ErrorIs(t, err, cdr.ErrLimit)
			} else {
				require.Equal(t, sample, encode(t, decode(t, typ, sample)))
			}
		}
	})
}

// hasLongArray finds the types whose defaults are too large to spell out in every run.
var hasLongArray = regexp.MustCompile(`\[[^]]{3,}]`)

func TestCountedPaddingIsNoMember(t *testing.T) {
	typ, err := dynamic.ParseSchema(`@topic @appendable struct Newer { octet first; @default(7) octet added; @default(TRUE) boolean flag; };`)
	require.NoError(t, err)
	var msg dynamic.Message
	require.NoError(t, typ.Decode([]byte{0, 1, 0, 3, 1, 0, 0, 0}, &msg))
	assert.JSONEq(t, `{"first": 1, "added": 7, "flag": true}`, string(msg.AppendJSON(nil)))
}
