package cdr_test

import (
	"bytes"
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/tests/gentest"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
)

func codecFor[T any](tb testing.TB) *cdr.Codec[T] {
	tb.Helper()
	codec, err := cdr.For[T]()
	require.NoError(tb, err)
	return codec
}

func encode[T any](tb testing.TB, msg T) []byte {
	tb.Helper()
	sample, err := codecFor[T](tb).Append(nil, &msg)
	require.NoError(tb, err)
	return sample
}

func roundTrip[T any](t *testing.T, msg T) (back T) {
	t.Helper()
	require.NoError(t, codecFor[T](t).Decode(encode(t, msg), &back))
	return back
}

func encodeError[T any](t *testing.T, msg T) error {
	_, err := codecFor[T](t).Append(nil, &msg)
	return err
}

func decodeError[T any](t *testing.T, sample []byte) error {
	return codecFor[T](t).Decode(sample, new(T))
}

func planError[T any]() error {
	_, err := cdr.For[T]()
	return err
}

type vector struct{ X, Y, Z float64 }

type mode uint16

type everything struct {
	vector
	ID       int `cdr:"key"`
	Count    uint
	Mode     mode
	Name     string `cdr:"bound=8"`
	When     time.Time
	Timeout  time.Duration
	Stamp    rosmsgs.Time
	Gain     *float32
	Path     []vector
	Labels   map[string][]bool
	ByFlag   map[bool]*vector
	Children []*everything
	Nothing  struct{}
}

var full = everything{
	vector: vector{1, 2, 3}, ID: -4, Count: 5, Mode: 6, Name: "seven", When: time.Unix(1e10, 8), Timeout: time.Hour,
	Stamp: rosmsgs.Time{Sec: 9}, Gain: new(float32(0)), Path: []vector{{X: 10}},
	Labels: map[string][]bool{"a": {true}, "b": nil, "c": {false}}, ByFlag: map[bool]*vector{true: {X: 1}, false: {Y: 2}},
	Children: []*everything{{Name: "child"}},
}

func TestEveryKindOfField(t *testing.T) {
	assert.Equal(t, full, roundTrip(t, full))
	assert.Equal(t, &full, roundTrip(t, &full))
	assert.Equal(t, everything{}, roundTrip(t, everything{}))
	assert.Equal(t, &rosmsgs.Time{Sec: 1}, roundTrip(t, &rosmsgs.Time{Sec: 1}))
	for range 10 {
		assert.Equal(t, encode(t, full), encode(t, &full), "maps are written in order")
	}
	assert.Equal(t, gentest.Hex(t, "00010000 00"), encode(t, struct{}{}))
}

func FuzzPlain(f *testing.F) {
	f.Add(encode(f, full))
	f.Add(encode(f, everything{}))
	f.Add(append([]byte{0, 0, 0, 0}, make([]byte, 200)...))
	codec := codecFor[everything](f)
	f.Fuzz(func(t *testing.T, sample []byte) {
		var msg everything
		if codec.Decode(sample, &msg) == nil {
			require.Equal(t, encode(t, msg), encode(t, roundTrip(t, msg)))
		}
	})
}

func TestFieldsLeftOut(t *testing.T) {
	type guarded struct {
		Before int32
		hidden int32
		Done   chan bool `cdr:"-"`
		After  int32
	}
	assert.Equal(t, guarded{Before: 1, After: 3}, roundTrip(t, guarded{1, 2, make(chan bool), 3}))
}

type keyedByChild struct {
	Child struct{ Parent *keyedByChild } `cdr:"key"`
}

func TestUnsupportedTypesNameTheField(t *testing.T) {
	type inner struct{ Done chan bool }
	type loop []loop
	type node struct{ Next *node }
	type pointer *vector
	for want, err := range map[string]error{
		"field In.Done: CDR cannot carry the type: chan bool has no CDR form": planError[struct{ In []inner }](),
		"field Child: ":                  planError[keyedByChild](),
		"field Any: ":                    planError[struct{ Any any }](),
		"field Z: ":                      planError[struct{ Z complex128 }](),
		"field None: ":                   planError[struct{ None [0]int }](),
		"field Ints: ":                   planError[struct{ Ints []*int }](),
		"must be integers, booleans":     planError[struct{ M map[float64]int }](),
		"netip.Addr has no exported":     planError[struct{ Host netip.Addr }](),
		"field Mutex: ":                  planError[struct{ sync.Mutex }](),
		"contains itself with no struct": planError[struct{ L loop }](),
		"string: CDR cannot carry":       planError[string](),
		"a message must be a struct":     planError[**vector](),
		"cannot be a named pointer type": planError[pointer](),
		`the cdr tag has "bound=0"`: planError[struct {
			S string `cdr:"bound=0"`
		}](),
		"int cannot have a bound": planError[struct {
			N int `cdr:"bound=3"`
		}](),
		"field N: CDR cannot carry the type: a key cannot be optional": planError[struct {
			N *int `cdr:"key"`
		}](),
		"a key cannot be recursive": planError[struct {
			N node `cdr:"key"`
		}](),
		"field T: CDR cannot carry the type: a time cannot be": planError[struct {
			T time.Time `cdr:"key"`
		}](),
	} {
		assert.ErrorIs(t, err, cdr.ErrUnsupported, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestFaultsNameTheField(t *testing.T) {
	err := encodeError(t, everything{Children: []*everything{{}, {Name: "much too long"}}})
	assert.EqualError(t, err, "field Children[1].Name: bound exceeded: the length is 13, and at most 8 is allowed")
	var field *cdr.FieldError
	require.ErrorAs(t, err, &field)
	assert.Equal(t, "Children[1].Name", field.Path)

	assert.EqualError(t, encodeError(t, everything{Children: []*everything{nil}}), "field Children[0]: invalid value: an element cannot be nil")
	assert.ErrorIs(t, encodeError[*vector](t, nil), cdr.ErrValue)
	assert.EqualError(t, decodeError[everything](t, encode(t, full)[:18]),
		"field vector.Y: sample is too short: 8 bytes are needed at offset 12, and 6 remain")

	type short struct {
		S []int16 `cdr:"bound=1"`
	}
	assert.ErrorIs(t, encodeError(t, short{[]int16{1, 2}}), cdr.ErrBound)
	assert.ErrorIs(t, decodeError[short](t, encode(t, struct{ S []int16 }{[]int16{1, 2}})), cdr.ErrBound)
}

func TestCyclesAreRefused(t *testing.T) {
	type ring struct{ Next *ring }
	var r ring
	r.Next = &r
	assert.ErrorIs(t, encodeError(t, r), cdr.ErrLimit)
	assert.ErrorIs(t, decodeError[ring](t, append([]byte{0, 7, 0, 0}, bytes.Repeat([]byte{1}, 1<<20)...)), cdr.ErrLimit)
}

func TestMemoryFollowsTheSample(t *testing.T) {
	type tree struct{ Children []tree }
	type ballast struct {
		Flag  bool
		Cache [1 << 20]byte `cdr:"-"`
	}
	huge := gentest.Hex(t, "00010000 ffffff7f 00000000")
	const size = 64 << 10
	// Each level claims nearly all the bytes that follow it.
	greedy := []byte{0, 1, 0, 0}
	for len(greedy) < size {
		greedy = binary.LittleEndian.AppendUint32(greedy, uint32(size-len(greedy))/4-1)
	}
	flags := encode(t, struct{ Flags []bool }{make([]bool, 1000)})

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	assert.ErrorIs(t, decodeError[struct{ S string }](t, huge), cdr.ErrTruncated)
	assert.ErrorIs(t, decodeError[struct{ S []float64 }](t, huge), cdr.ErrTruncated)
	assert.ErrorIs(t, decodeError[struct{ S []struct{} }](t, huge), cdr.ErrTruncated)
	assert.ErrorIs(t, decodeError[struct{ M map[int]int }](t, huge), cdr.ErrTruncated)
	assert.ErrorIs(t, decodeError[tree](t, greedy), cdr.ErrTruncated)
	assert.ErrorIs(t, decodeError[struct{ B []ballast }](t, flags), cdr.ErrLimit)
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(32*size))
}

func TestFixedSizeMessagesDoNotAllocate(t *testing.T) {
	type state struct {
		OK    bool
		Pose  [2]vector
		Flags [3]bool
		When  time.Time
	}
	codec, msg := codecFor[state](t), new(state)
	sample := encode(t, *msg)
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		sample, _ = codec.Append(sample[:0], msg)
		_ = codec.Decode(sample, msg)
	}))
}

func TestSimilarStringsStayApart(t *testing.T) {
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			var msg struct{ Names []string }
			for i := range 2000 {
				msg.Names = append(msg.Names, fmt.Sprintf("a%04d_joint", i%500))
			}
			assert.Equal(t, msg, roundTrip(t, msg))
		})
	}
	wg.Wait()
}

func TestInfo(t *testing.T) {
	info := codecFor[*everything](t).Info()
	assert.Equal(t, "everything", info.Name)
	assert.True(t, info.Keyed)
	assert.True(t, info.XCDR2)
	assert.Empty(t, info.Hash)

	type stamp struct {
		Seconds int32
		Nanos   uint32
	}
	generated := codecFor[rosmsgs.Time](t).Info()
	assert.Equal(t, "builtin_interfaces::msg::dds_::Time_", generated.Name)
	assert.Equal(t, generated.Layout, codecFor[stamp](t).Info().Layout)
	assert.NotEqual(t, generated.Layout, codecFor[struct{ A, B int32 }](t).Info().Layout)
}

func keyHash[T any](t *testing.T, msg T) [16]byte {
	codec := codecFor[T](t)
	hash, err := codec.KeyHash(&msg)
	require.NoError(t, err)
	fromSample, err := codec.SampleKeyHash(encode(t, msg))
	require.NoError(t, err)
	assert.Equal(t, hash, fromSample)
	return hash
}

func TestKeyHash(t *testing.T) {
	type xcdr1 struct {
		A    int8 `cdr:"key"`
		Rest string
		B    int64 `cdr:"key"`
	}
	assert.Equal(t, [16]byte{0: 0xff, 11: 2}, keyHash(t, xcdr1{-1, "ignored", 2}), "a key is aligned as XCDR2 for every type")

	type xcdr2 struct {
		A    bool `cdr:"key"`
		Rest *string
		B    float64 `cdr:"key"`
	}
	assert.Equal(t, [16]byte{0: 1, 4: 0x3f, 5: 0xf0}, keyHash(t, xcdr2{true, nil, 1}))

	type pair struct{ X, Y uint16 }
	type long struct {
		Name  string `cdr:"key"`
		Pairs []pair `cdr:"key"`
	}
	want := md5.Sum(gentest.Hex(t, "00000002 6100 0000 00000001 0001 0002"))
	assert.Equal(t, want, keyHash(t, long{"a", []pair{{1, 2}}}), "a key that could be long is always hashed")

	_, err := codecFor[vector](t).KeyHash(&vector{})
	assert.ErrorIs(t, err, cdr.ErrNoKey)
}

func TestWideStrings(t *testing.T) {
	const text = "a\ufffd😀"
	var e cdr.Encoder
	e.Start(nil, cdr.XCDR1)
	e.WString(text, 4)
	e.ROSWString(text, 4)
	sample, err := e.Finish()
	require.NoError(t, err)
	assert.Equal(t, gentest.Hex(t, "00010000 08000000 6100 fdff 3dd8 00de  04000000 61000000 fdff0000 3dd80000 00de0000"), sample)

	for sample, want := range map[string]error{
		"00000000 00000008 0061 fffd d83d de00":      nil,
		"00010000 03000000 610062":                   cdr.ErrValue,
		"00010000 02000000 3dd8":                     cdr.ErrValue,
		"00010000 04000000 3dd8 6100":                cdr.ErrValue,
		"00010000 0a000000 6100 6100 6100 6100 6100": cdr.ErrBound,
		"00010000 04000000 6100":                     cdr.ErrTruncated,
	} {
		var d cdr.Decoder
		require.True(t, d.Start(gentest.Hex(t, sample), cdr.XCDR1))
		got := d.WString(4)
		assert.ErrorIs(t, d.Err(), want, sample)
		if want == nil {
			assert.Equal(t, text, got)
		}
	}
}

func TestLongDouble(t *testing.T) {
	assert.Equal(t, cdr.LongDouble{13: 0x80, 14: 0xff, 15: 0xbf}, cdr.LongDoubleOf(-1.5))
	for _, v := range []float64{0, math.Copysign(0, -1), math.Pi, math.MaxFloat64, math.SmallestNonzeroFloat64, math.Inf(-1)} {
		assert.Equal(t, math.Float64bits(v), math.Float64bits(cdr.LongDoubleOf(v).Float64()), "%v", v)
	}
	assert.True(t, math.IsNaN(cdr.LongDoubleOf(math.NaN()).Float64()))

	key := cdr.NewKeyEncoder(cdr.XCDR1)
	key.LongDouble(cdr.LongDoubleOf(-1.5))
	assert.Equal(t, [16]byte{0xbf, 0xff, 0x80}, key.Sum(true))

	var d cdr.Decoder
	d.Start(gentest.Hex(t, "00000000 bfff8000 00000000 00000000 00000000"), cdr.XCDR1)
	assert.Equal(t, -1.5, d.LongDouble().Float64())
}

func TestAsRefusesSwappedFields(t *testing.T) {
	info := codecFor[struct{ X, Y float64 }](t).Info()
	_, err := codecFor[struct{ Y, X float64 }](t).As(info)
	require.ErrorContains(t, err, "the field Y at another position")
	_, err = codecFor[struct{ U, Y float64 }](t).As(info)
	require.NoError(t, err)
}
