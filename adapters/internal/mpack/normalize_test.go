package mpack

import (
	"encoding/hex"
	"math"
	"math/big"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmihailenco/msgpack/v5"
)

func TestIntegersDecodeExactlyOrFail(t *testing.T) {
	values := []any{int64(math.MinInt64), uint64(math.MaxUint64)}
	for _, shift := range []int{0, 7, 8, 15, 16, 31, 32, 63} {
		power := uint64(1) << shift
		values = append(values, power-1, power, -int64(power-1)-1, -int64(power-1))
		if shift < 63 {
			values = append(values, -int64(power)-1)
		}
	}
	for _, zero := range []any{0, int8(0), level(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0), uint64(0)} {
		integerType := reflect.TypeOf(zero)
		for _, value := range values {
			expected, converted := toBigInt(reflect.ValueOf(value)), toBigInt(reflect.ValueOf(value).Convert(integerType))
			// The first has a plan, and the others go through the library.
			bare, err := msgpack.Marshal(value)
			require.NoError(t, err)
			asValue, asKey := append([]byte{0x81, 0xa0}, bare...), append(append([]byte{0x81}, bare...), 0xa0)
			for data, target := range map[string]reflect.Type{
				string(bare): integerType, string(asValue): reflect.MapOf(reflect.TypeFor[string](), reflect.PointerTo(integerType)),
				string(asKey): reflect.MapOf(integerType, reflect.TypeFor[string]()),
			} {
				actual := reflect.New(target)
				if err := Decode([]byte(data), actual.Interface(), MapForm); expected.Cmp(converted) != 0 {
					require.EqualError(t, err, "msgpack: "+expected.String()+" overflows "+integerType.String())
					require.Zero(t, actual.Elem().Interface())
				} else if require.NoError(t, err, "%v into %v", value, target); target == integerType {
					require.Zero(t, expected.Cmp(toBigInt(actual.Elem())))
				}
			}
		}
	}
}

func toBigInt(v reflect.Value) *big.Int {
	if v.CanInt() {
		return big.NewInt(v.Int())
	}
	return new(big.Int).SetUint64(v.Uint())
}

type (
	Two      struct{ A, B int8 }
	Listed   struct{ List []int }
	Position struct {
		At   Two
		Size int
	}
	Derived struct {
		Two
		C int
	}
	Node struct {
		Value float32
		Next  *Node
	}
	hidden = struct {
		header
		C int
	}
	twice = struct {
		Derived
		D int
	}
	listed = struct {
		Listed
		C int
	}
	positioned = struct {
		Position
		C int
	}
	// scaled is registered, and travels as ten times its value.
	scaled int8
)

func TestNormalizedPayloads(t *testing.T) {
	msgpack.Register(scaled(0),
		func(e *msgpack.Encoder, v reflect.Value) error { return e.EncodeInt(10 * v.Int()) },
		func(d *msgpack.Decoder, v reflect.Value) error {
			n, err := d.DecodeInt64()
			v.SetInt(n / 10)
			return err
		})
	const fieldCount = "number of fields in array-encoded struct has changed"
	for _, test := range []struct {
		payload  string
		form     Form
		expected any
		err      string
	}{
		{"91cd012c", MapForm, struct{ V uint8 }{}, "300 overflows uint8 in field V"},
		{"81a176ff", MapForm, struct {
			V uint32 `msgpack:"v"`
		}{}, "-1 overflows uint32 in field v"},
		{"81a141cd012c", MapForm, Derived{}, "300 overflows int8 in field A"},
		{"91cd012c", MapForm, struct{ V scaled }{30}, ""},
		{"91cf8ac7230489e80000", MapForm, struct{ V float64 }{1e19}, ""},
		{"81a0cf8ac7230489e80000", MapForm, map[string]float64{"": 1e19}, ""},
		{"92cf8ac7230489e8000092cb400c000000000000c0", MapForm, Node{1e19, &Node{Value: 3.5}}, ""},
		{"91cb400c000000000000", MapForm, struct{ V float32 }{3.5}, ""},
		{"91cb7ff0000000000000", MapForm, struct{ V float32 }{float32(math.Inf(1))}, ""},
		{"91cb7e37e43c8800759c", MapForm, struct{ V float32 }{}, "1e+300 overflows float32"},

		{"93010203", MapForm, Two{}, fieldCount},
		{"9401020304", MapForm, Derived{}, fieldCount},
		{"9192" + "0102", MapForm, Derived{}, fieldCount},
		{"930102" + "81a091cd012c", ArrayForm, Two{1, 2}, ""},
		{"9101", ArrayForm, Two{A: 1}, ""},
		{"90", ArrayForm, Derived{}, ""},
		{"92" + "9101" + "93020304", ArrayForm, []Two{{A: 1}, {2, 3}}, ""},
		{"9201" + "9102", ArrayForm, Node{1, &Node{Value: 2}}, ""},
		{"920102", ArrayForm, Derived{Two: Two{1, 2}}, ""},

		{"9292010203", MapForm, Derived{Two{1, 2}, 3}, ""},
		{"9292010203", MapForm, hidden{header{1, 2}, 3}, ""},
		{"93" + "93010209" + "0309", ArrayForm, Derived{Two{1, 2}, 3}, ""},
		{"92" + "9292010203" + "04", MapForm, twice{Derived{Two{1, 2}, 3}, 4}, ""},
		{"9401020304", MapForm, twice{Derived{Two{1, 2}, 3}, 4}, ""},
		// The first field of these is an array too.
		{"92" + "91920102" + "03", MapForm, listed{Listed{[]int{1, 2}}, 3}, ""},
		{"92" + "9190" + "03", MapForm, listed{Listed{[]int{}}, 3}, ""},
		{"92" + "920102" + "03", MapForm, listed{Listed{[]int{1, 2}}, 3}, ""},
		{"92" + "9292010203" + "04", ArrayForm, positioned{Position{Two{1, 2}, 3}, 4}, ""},
		{"92" + "920102" + "03", ArrayForm, positioned{Position: Position{Two{1, 2}, 3}}, ""},
	} {
		data, err := hex.DecodeString(test.payload)
		require.NoError(t, err)
		actual := reflect.New(reflect.TypeOf(test.expected))
		if err = Decode(data, actual.Interface(), test.form); test.err != "" {
			assert.ErrorContains(t, err, test.err, test.payload)
		} else {
			assert.NoError(t, err, test.payload)
		}
		assert.Equal(t, test.expected, actual.Elem().Interface(), test.payload)
	}
}
