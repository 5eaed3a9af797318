package adapters_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vmihailenco/msgpack/v5"
	"pgregory.net/rapid"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/wrapper"
)

var marshallingCodecs = []struct {
	wrapper.Codec
	marshal   func(any) ([]byte, error)
	unmarshal func([]byte, any) error
}{
	{adapters.Msgpack(), msgpack.Marshal, msgpack.Unmarshal},
	{adapters.JSON(), json.Marshal, json.Unmarshal},
}

// sameAsLibrary checks each codec against the calls that a legacy program makes.
func sameAsLibrary[T any](t require.TestingT, msg T) {
	for _, c := range marshallingCodecs {
		require.NoError(t, c.Check(reflect.TypeFor[T]()))
		want, wantErr := c.marshal(msg)
		got, err := c.Append([]byte("head"), &msg)
		require.Equal(t, wantErr, err, "%s of %T", c.Name(), msg)
		require.Equal(t, "head"+string(want), string(got), "%s of %T", c.Name(), msg)
		if err != nil {
			continue
		}

		var expected, actual T
		require.Equal(t, c.unmarshal(want, &expected), c.Decode(got[4:], &actual))
		clear(got)
		require.Equal(t, expected, actual)
	}
}

func TestCodecsMatchTheirLibraries(t *testing.T) {
	type reading struct {
		Sensor string `json:"sensor" msgpack:"sensor"`
		Values []float64
		Raw    []byte `json:",omitempty" msgpack:",omitempty"`
		Limit  *int32
	}
	rapid.Check(t, func(t *rapid.T) {
		sameAsLibrary(t, rapid.Make[reading]().Draw(t, "value"))
		sameAsLibrary(t, rapid.Make[*reading]().Draw(t, "pointer"))
		sameAsLibrary(t, rapid.Make[[]reading]().Draw(t, "slice"))
		sameAsLibrary[any](t, rapid.Make[reading]().Draw(t, "interface"))
		sameAsLibrary(t, rapid.MapOfN(rapid.String(), rapid.Int(), 0, 1).Draw(t, "map"))
	})
	sameAsLibrary[any](t, nil)
	sameAsLibrary(t, "<html>")
	sameAsLibrary(t, struct{ Done chan int }{})
}

// A shout has methods on its pointer only, and wrongly keeps the bytes that it is given.
type shout struct{ Text []byte }

func (s *shout) MarshalText() ([]byte, error) { return append([]byte("!"), s.Text...), nil }

func (s *shout) UnmarshalText(text []byte) error {
	s.Text = text
	return nil
}

func TestPointerMethodsApplyOnlyWhereMarshalAppliesThem(t *testing.T) {
	type holder struct{ Inner shout }
	hey := shout{[]byte("hey")}
	sameAsLibrary(t, hey)
	sameAsLibrary(t, &hey)
	sameAsLibrary(t, holder{hey})
	sameAsLibrary(t, &holder{hey})
	sameAsLibrary(t, []shout{hey})
	sameAsLibrary(t, [1]shout{hey})
	sameAsLibrary(t, (*shout)(nil))
}

func TestMsgpackArrayForm(t *testing.T) {
	type scan struct {
		ID     int
		Ranges []float32
	}
	data, err := adapters.Msgpack(adapters.WithArrayForm()).Append(nil, &scan{ID: 7})
	require.NoError(t, err)
	assert.Equal(t, []byte{0x92, 7, 0x90}, data)

	var got scan
	require.NoError(t, adapters.Msgpack().Decode([]byte{0x92, 7, 0x91, 2}, &got))
	assert.Equal(t, scan{7, []float32{2}}, got)
}

func TestRaw(t *testing.T) {
	type frame []byte
	raw := adapters.Raw()
	assert.Implements(t, (*interface{ Verbatim() })(nil), raw)
	rapid.Check(t, func(t *rapid.T) {
		payload := string(rapid.SliceOf(rapid.Byte()).Draw(t, "payload"))
		for _, msg := range []any{&payload, new([]byte(payload)), new(frame(payload))} {
			data, err := raw.Append([]byte("head"), msg)
			require.NoError(t, err)
			require.Equal(t, "head"+payload, string(data))

			got := reflect.New(reflect.TypeOf(msg).Elem()).Interface()
			require.NoError(t, raw.Decode(data[4:], got))
			clear(data)
			require.Equal(t, msg, got)
		}
	})
}

func TestCheckNamesTheType(t *testing.T) {
	assert.EqualError(t, adapters.Raw().Check(reflect.TypeFor[[]int]()), "raw carries string and []byte, not []int")
	assert.EqualError(t, adapters.JSON().Check(reflect.TypeFor[func()]()), "json cannot carry func()")
	assert.EqualError(t, adapters.Msgpack().Check(reflect.TypeFor[*chan int]()), "msgpack cannot carry chan int")
}
