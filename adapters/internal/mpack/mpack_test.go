package mpack

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmihailenco/msgpack/v5"
	"pgregory.net/rapid"
)

type vector struct{ X, Y, Z float64 }

type header struct {
	Seq   uint32
	Stamp int64 `msgpack:"stamp"`
}

type imu struct {
	header
	Orientation             [4]float64
	Velocity, Acceleration  vector
	Covariance, Covariance2 [9]float64
}

type level int16

type pair struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // read through reflection
	A, B     int
}

// everything has each feature that a plan supports.
type everything struct {
	header
	Bool     bool
	Int      int
	Uint     uint
	I8       int8
	U8       uint8
	U16      uint16
	I32      int32
	U64      uint64
	Level    level
	F32      float32
	Text     string `msgpack:"a_name_that_is_longer_than_31_bytes"`
	Bytes    []byte
	ID       [4]byte
	Words    []string
	Path     []vector
	Grid     [][]int32
	Next     *vector
	Pair     pair
	At       time.Time
	Until    *time.Time
	Took     time.Duration
	Nothing  struct{}
	Ignored  int       `msgpack:"-"`
	OptFloat float64   `msgpack:",omitempty"`
	OptText  string    `msgpack:"t,omitempty"`
	OptList  []int     `msgpack:",omitempty"`
	OptPtr   *int      `msgpack:",omitempty"`
	OptTime  time.Time `msgpack:",omitempty"`
}

// loose needs the library.
type loose struct {
	At    time.Time
	Tags  map[string]any
	Keyed map[any]int
	Kids  []loose
	Err   error
	Raw   msgpack.RawMessage
}

// draw fills v with an arbitrary value.
func draw(t *rapid.T, v reflect.Value) {
	if v.Type() == reflect.TypeFor[time.Time]() {
		sec := rapid.SampledFrom([]int64{0, 1<<32 - 1, 1 << 32, 1<<34 - 1, 1 << 34, -1, time.Time{}.Unix()}).Draw(t, "sec")
		v.Set(reflect.ValueOf(time.Unix(sec, rapid.Int64Range(0, 999_999_999).Draw(t, "nsec"))))
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for f, value := range v.Fields() {
			if f.IsExported() || f.Anonymous {
				draw(t, value)
			}
		}
	case reflect.Pointer:
		if rapid.Bool().Draw(t, "set") {
			v.Set(reflect.New(v.Type().Elem()))
			draw(t, v.Elem())
		}
	case reflect.Slice:
		if n := rapid.SampledFrom([]int{-1, 0, 1, 2, 16}).Draw(t, "len"); n >= 0 {
			v.Set(reflect.MakeSlice(v.Type(), n, n))
		}
		fallthrough
	case reflect.Array:
		for i := range min(v.Len(), 3) {
			draw(t, v.Index(i))
		}
	case reflect.String:
		v.SetString(rapid.String().Draw(t, "string"))
	case reflect.Bool:
		v.SetBool(rapid.Bool().Draw(t, "bool"))
	case reflect.Float32, reflect.Float64:
		v.SetFloat(rapid.OneOf(rapid.Float64(), rapid.Just(math.Copysign(0, -1))).Draw(t, "float"))
	default:
		v.Set(reflect.ValueOf(rapid.Int64().Draw(t, "int")).Convert(v.Type()))
	}
}

// drawType returns an arbitrary type of plain data.
func drawType(t *rapid.T, depth int) reflect.Type {
	choice := 0
	if depth > 0 {
		choice = rapid.IntRange(0, 5).Draw(t, "shape")
	}
	switch choice {
	case 0:
		return reflect.TypeOf(rapid.SampledFrom([]any{
			false, 0, uint(0), int8(0), uint8(0), level(0), uint16(0), int32(0), uint32(0), int64(0),
			uint64(0), float32(0), 0.0, "", time.Time{}, pair{}, imu{},
		}).Draw(t, "leaf"))
	case 1:
		return reflect.PointerTo(drawType(t, depth-1))
	case 2:
		return reflect.SliceOf(drawType(t, depth-1))
	case 3:
		return reflect.ArrayOf(rapid.IntRange(0, 3).Draw(t, "length"), drawType(t, depth-1))
	}
	fields := make([]reflect.StructField, rapid.IntRange(0, 4).Draw(t, "fields"))
	for i := range fields {
		tag := rapid.SampledFrom([]string{"", "-", ",omitempty", "name" + strconv.Itoa(i)}).Draw(t, "tag")
		fields[i] = reflect.StructField{Name: "F" + strconv.Itoa(i), Type: drawType(t, depth-1), Tag: reflect.StructTag(`msgpack:"` + tag + `"`)}
	}
	return reflect.StructOf(fields)
}

// agree checks that both directions give the library's result for the value that msg points to.
func agree(t require.TestingT, msg any) {
	v := reflect.ValueOf(msg).Elem()
	want, err := msgpack.Marshal(v.Interface())
	require.NoError(t, err)
	got, err := Append([]byte("prefix"), msg, MapForm)
	require.NoError(t, err)
	require.Equal(t, append([]byte("prefix"), want...), got)

	wantArray, err := libraryAppend(nil, v, ArrayForm)
	require.NoError(t, err)
	got, err = Append(nil, msg, ArrayForm)
	require.NoError(t, err)
	require.Equal(t, wantArray, got)

	for _, data := range [][]byte{want, wantArray} {
		expected, actual := reflect.New(v.Type()).Interface(), reflect.New(v.Type()).Interface()
		require.NoError(t, msgpack.Unmarshal(data, expected))
		if p := describe(reflect.TypeOf(msg)).plan; p != nil {
			_, ok := p.decode(data, reflect.New(v.Type()).UnsafePointer())
			require.True(t, ok, "the plan reads what it writes")
		}
		normalized, err := normalize(data, describe(reflect.TypeOf(msg)).getLayout(), ArrayForm)
		require.NoError(t, err)
		fromNormalized := reflect.New(v.Type()).Interface()
		require.NoError(t, msgpack.Unmarshal(normalized, fromNormalized))
		require.Equal(t, expected, fromNormalized)
		require.NoError(t, Decode(data, actual, MapForm))
		clear(data)
		require.Equal(t, expected, actual)
	}
}

func TestPlansAgreeWithLibrary(t *testing.T) {
	for _, msg := range []any{new(everything), new(*everything), new([]imu)} {
		require.NotNil(t, describe(reflect.TypeOf(msg)).plan, "%T", msg)
		rapid.Check(t, func(t *rapid.T) {
			v := reflect.New(reflect.TypeOf(msg).Elem())
			draw(t, v.Elem())
			agree(t, v.Interface())
		})
	}
}

func TestArbitraryTypesAgreeWithLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		v := reflect.New(drawType(t, 3))
		draw(t, v.Elem())
		agree(t, v.Interface())
	})
}

func TestWidthBoundaries(t *testing.T) {
	for _, n := range []int{15, 16, 31, 32, 255, 256, 65535, 65536} {
		agree(t, &everything{Text: string(make([]byte, n)), Bytes: make([]byte, n), Words: make([]string, n)})
	}
	for shift := range 63 {
		for _, n := range []int{1<<shift - 1, 1 << shift, -(1 << shift), -(1 << shift) - 1} {
			agree(t, &everything{Int: n, Uint: uint(n)})
		}
	}
}

func TestSignallingNaN(t *testing.T) {
	nan := math.Float32frombits(0x7f800001)
	for _, msg := range []any{&nan, &[]float32{nan}} {
		want, err := msgpack.Marshal(reflect.ValueOf(msg).Elem().Interface())
		require.NoError(t, err)
		got, err := Append(nil, msg, MapForm)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

type celsius float64

func TestRareFeaturesGoToLibrary(t *testing.T) {
	msgpack.Register(celsius(0),
		func(e *msgpack.Encoder, v reflect.Value) error { return e.EncodeFloat64(v.Float() + 273) },
		func(d *msgpack.Decoder, v reflect.Value) error {
			kelvin, err := d.DecodeFloat64()
			v.SetFloat(kelvin - 273)
			return err
		})
	type Inner struct{ X int }
	type shadowed struct {
		X int
		Inner
	}
	type interned struct {
		Word string `msgpack:",intern"`
	}
	words := make([]interned, 600)
	for i := range words {
		words[i].Word = fmt.Sprint("word", i%300)
	}
	for _, msg := range []any{
		&struct{ Readings []*celsius }{[]*celsius{new(celsius(20))}},
		&struct{ *Inner }{&Inner{1}},
		&shadowed{1, Inner{2}},
		&words,
		&loose{At: time.Unix(1, 0x21000000), Tags: map[string]any{"a": "b"}, Raw: []byte{1}},
	} {
		assert.Nil(t, describe(reflect.TypeOf(msg)).plan, "%T", msg)
		agree(t, msg)
	}
}

func TestArrayFormHasNoNilCollections(t *testing.T) {
	type inner struct{ List []int }
	msg := struct {
		inner
		Bytes []byte
		Map   map[string]int
		Kids  []inner
		Next  *inner
		None  *inner
	}{Kids: []inner{{}}, Next: &inner{}}
	got, err := Append(nil, &msg, ArrayForm)
	require.NoError(t, err)
	assert.Equal(t, []byte{0x96, 0x90, 0xc4, 0, 0x80, 0x91, 0x91, 0x90, 0x91, 0x90, 0xc0}, got)
	assert.Nil(t, msg.Kids[0].List, "the message is left alone")
	assert.Nil(t, msg.Next.List, "the message is left alone")
}

func TestOtherVersionsOfAStruct(t *testing.T) {
	data, err := msgpack.Marshal(struct {
		Z     float32
		Extra []string
		X     int
	}{3, []string{"new"}, 1})
	require.NoError(t, err)
	var got vector
	require.NoError(t, Decode(data, &got, MapForm))
	assert.Equal(t, vector{X: 1, Z: 3}, got)
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestBadPayloadsAreRefusedCheaply(t *testing.T) {
	type tree map[string]tree
	for name, test := range map[string]struct {
		data []byte
		msg  any
		want string
	}{
		"empty":            {nil, new(imu), "EOF"},
		"huge array":       {[]byte{0xdd, 0xff, 0xff, 0xff, 0xff}, new([]imu), "EOF"},
		"huge map":         {[]byte{0xdf, 0xff, 0xff, 0xff, 0xff}, new(any), "EOF"},
		"huge bytes":       {[]byte{0xc6, 0xff, 0xff, 0xff, 0xff}, new([]byte), "EOF"},
		"nested promises":  {bytes.Repeat([]byte{0xdc, 0x03, 0xe8}, 900), new(any), "EOF"},
		"cut extension":    {[]byte{0xc7, 9, 1, 0xdf, 0x01, 0xff, 0xff, 0xff}, new(map[string]any), "malformed"},
		"map in extension": {[]byte{0xc7, 5, 1, 0xdf, 0x01, 0xff, 0xff, 0xff}, new(map[string]any), "malformed"},
		"empty extension":  {[]byte{0x82, 0xa0, 0xc7, 0, 1, 0x80, 0x80}, new(tree), "malformed"},
		"deep":             {append(bytes.Repeat([]byte{0x91}, 1<<20), 0), new(any), "deeper than 1000"},
		"unhashable key":   {[]byte{0x81, 0x90, 1}, new(map[any]int), "unhashable"},
		"wrong type":       {[]byte{0xa1, 'x'}, new(imu), "unexpected code"},
	} {
		t.Run(name, func(t *testing.T) {
			var err error
			assert.Less(t, allocatedBy(func() { err = Decode(test.data, test.msg, MapForm) }), uint64(1<<20))
			assert.ErrorContains(t, err, test.want)
		})
	}
	assert.NoError(t, Decode(append(bytes.Repeat([]byte{0x91}, maxDepth), 0), new(any), MapForm))
}

func failsAsLibrary[T any](t *testing.T, data []byte) {
	t.Helper()
	var want, got T
	wantErr := msgpack.Unmarshal(data, &want)
	require.Equal(t, fmt.Sprint(wantErr), fmt.Sprint(Decode(data, &got, MapForm)), "%q", data)
	require.Equal(t, want, got, "%q", data)
}

func TestDamagedPayloadsFailAsInLibrary(t *testing.T) {
	var full everything
	describe(reflect.TypeOf(&full)).plan.fillSample(reflect.ValueOf(&full).Elem())
	for _, form := range []Form{MapForm, ArrayForm} {
		data, err := Append(nil, &full, form)
		require.NoError(t, err)
		for i := range data {
			failsAsLibrary[everything](t, data[:i])
			failsAsLibrary[any](t, data[:i])
			failsAsLibrary[everything](t, append(data[:i:i], 0xc1))
		}
	}
	for _, text := range []string{`{"X":1}`, "\xc1", "\xdb\xff\xff\xff\xff", "\x82\xa1X\x01\xa1Y\xdd\xff\xff\xff\xff"} {
		failsAsLibrary[vector](t, []byte(text))
	}
	failsAsLibrary[string](t, []byte("\xdb\x00\x10\x00\x00"))
	failsAsLibrary[string](t, []byte("\xdb\x00\x10\x00\x00abc"))
}

func TestFixedSizeMessagesDoNotAllocate(t *testing.T) {
	in, out, buf := new(imu), new(imu), make([]byte, 0, 1024)
	var err error
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		if buf, err = Append(buf[:0], in, MapForm); err == nil {
			err = Decode(buf, out, MapForm)
		}
	}))
	assert.NoError(t, err)
}

func FuzzDecode(f *testing.F) {
	var full everything
	describe(reflect.TypeOf(&full)).plan.fillSample(reflect.ValueOf(&full).Elem())
	for _, msg := range []any{&full, new(everything), &loose{Tags: map[string]any{"a": []any{1}}, Kids: []loose{{}}}} {
		for _, form := range []Form{MapForm, ArrayForm} {
			data, err := Append(nil, msg, form)
			require.NoError(f, err)
			f.Add(data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var got, want everything
		var err error
		allocated := allocatedBy(func() {
			err = Decode(data, &got, MapForm)
			_ = Decode(data, new(loose), MapForm)
			_ = Decode(data, new(loose), ArrayForm)
			_ = Decode(data, new(everything), ArrayForm)
		})
		require.Less(t, allocated, uint64(1<<20+1000*len(data)))
		if err != nil {
			return
		}
		normalized, err := normalize(slices.Clone(data), describe(reflect.TypeOf(&want)).getLayout(), MapForm)
		require.NoError(t, err)
		require.NoError(t, msgpack.Unmarshal(normalized, &want))
		// Encodings are compared because a NaN equals nothing.
		gotBytes, _ := Append(nil, &got, MapForm)
		wantBytes, err := msgpack.Marshal(want)
		require.NoError(t, err)
		require.Equal(t, wantBytes, gotBytes)
	})
}

func BenchmarkRoundTrip(b *testing.B) {
	b.Run("plan", func(b *testing.B) { benchmarkRoundTrip(b, imu{}) })
	b.Run("guard", func(b *testing.B) {
		benchmarkRoundTrip(b, struct {
			imu
			Tags map[string]string
		}{})
	})
}

func benchmarkRoundTrip[T any](b *testing.B, msg T) {
	b.Run("mpack", func(b *testing.B) {
		var buf []byte
		var out T
		b.ReportAllocs()
		for b.Loop() {
			buf, _ = Append(buf[:0], &msg, MapForm)
			out = *new(T)
			require.NoError(b, Decode(buf, &out, MapForm))
		}
	})
	b.Run("library", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			buf, _ := msgpack.Marshal(msg)
			require.NoError(b, msgpack.Unmarshal(buf, new(T)))
		}
	})
}
