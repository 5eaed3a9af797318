package adapters_test

import (
	"encoding/hex"
	"math"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/internal/testenv"
)

func TestMsgpackInteroperatesWithMsgpackCxx(t *testing.T) {
	t.Parallel()
	type Two struct{ A, B int }
	type Three struct{ A, B, C int }
	type Flattened struct {
		Two
		C int
	}
	type Derived struct {
		Two `msgpack:",noinline"`
		C   int
	}
	type Reading struct {
		Valid    bool
		Offset   int8
		Sequence uint64
		Gain     float32
		Range    float64
		Frame    string
		Data     []byte
		Position [2]float64
		Points   []Two
		Limits   map[string]float32
		Level    *int
	}
	reading := Reading{true, -128, math.MaxUint64, 2, 1e19, "lidar", []byte{0, 255}, [2]float64{-3, 0.5}, []Two{{1, 2}}, map[string]float32{"max": 1e19}, new(7)}
	plain, arrayForm := adapters.Msgpack(), adapters.Msgpack(adapters.WithArrayForm())

	peer := testenv.Start(t, exec.Command(testenv.BuildC(t, "testdata/msgpack_peer.cpp", "-std=c++17")))
	packed := map[string][]byte{}
	for packed["empty-reading"] == nil {
		name, text, _ := strings.Cut(peer.Line(), " ")
		var err error
		packed[name], err = hex.DecodeString(text)
		require.NoError(t, err)
	}

	assert.EqualError(t, plain.Decode(packed["int-300"], new(struct{ V uint8 })), "msgpack: 300 overflows uint8 in field V")
	assert.EqualError(t, plain.Decode(packed["int-negative"], new(struct{ V uint32 })), "msgpack: -1 overflows uint32 in field V")
	assert.ErrorContains(t, plain.Decode(packed["three"], new(Two)), "number of fields")
	for _, test := range []struct {
		name          string
		expected      any
		arrayFormOnly bool
	}{
		{"double-1e19", struct{ V float64 }{1e19}, false},
		{"double-3.5", struct{ V float32 }{3.5}, false},
		{"derived", Flattened{Two{1, 2}, 3}, false},
		{"derived", Derived{Two{1, 2}, 3}, false},
		{"reading", reading, false},
		{"three", Two{1, 2}, true},
		{"two", Three{1, 2, 0}, true},
	} {
		actual := reflect.New(reflect.TypeOf(test.expected))
		require.NoError(t, arrayForm.Decode(packed[test.name], actual.Interface()), test.name)
		assert.Equal(t, test.expected, actual.Elem().Interface(), test.name)
		if actual.Elem().SetZero(); !test.arrayFormOnly {
			require.NoError(t, plain.Decode(packed[test.name], actual.Interface()), test.name)
			assert.Equal(t, test.expected, actual.Elem().Interface(), test.name)
		}
	}

	// C++ unpacks each of these to the value that it had packed under that name.
	for _, test := range []struct {
		name    string
		message any
	}{
		{"reading", &reading}, {"empty-reading", &Reading{}}, {"derived", &Derived{Two{1, 2}, 3}},
		{"three", &Flattened{Two{1, 2}, 3}}, {"two", &Three{1, 2, 3}},
	} {
		payload, err := arrayForm.Append(nil, test.message)
		require.NoError(t, err)
		peer.Send(test.name, hex.EncodeToString(payload))
		peer.Expect(hex.EncodeToString(packed[test.name]))
	}
	peer.Finish()
}
