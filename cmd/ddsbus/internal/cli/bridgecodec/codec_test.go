package bridgecodec_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/adapters"
	"github.com/ddsbus/ddsbus/cmd/ddsbus/internal/cli/bridgecodec"
	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/internal/gotype"
	"github.com/ddsbus/ddsbus/wrapper"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

var libraries = []wrapper.Codec{adapters.Msgpack(), adapters.JSON()}

func newPeer[T any](wire wrapper.Wire, codec string) bridgecodec.Peer {
	t := reflect.TypeFor[T]()
	return bridgecodec.Peer{
		Description: "the reader", Wire: wire, Reads: true,
		Type: wrapper.MessageType{Name: t.Name(), Codec: codec, GoType: gotype.Describe(t)},
	}
}

func getNativeType[T any](t *testing.T) (*cdr.Codec[T], *dynamic.Type) {
	t.Helper()
	encoding, err := cdr.For[T]()
	require.NoError(t, err)
	native, err := dynamic.ParseSchema(encoding.Info().Schema)
	require.NoError(t, err)
	return encoding, native
}

// checkConversion checks both directions against the library, whichever wire advertises the type.
func checkConversion[T any](t *testing.T, msg T) {
	t.Helper()
	encoding, native := getNativeType[T](t)
	sample, err := encoding.Append(nil, &msg)
	require.NoError(t, err)
	var message dynamic.Message
	require.NoError(t, native.Decode(sample, &message))

	for _, library := range libraries {
		expected, err := library.Append(nil, &msg)
		require.NoError(t, err)
		var sent T // what the legacy wire's programs get from each other
		require.NoError(t, library.Decode(expected, &sent))
		expectedSample, err := encoding.Append(nil, &sent)
		require.NoError(t, err)

		for _, wire := range []wrapper.Wire{wrapper.NativeWire, wrapper.LegacyWire} {
			codec := bridgecodec.New(native, library.Name())
			require.NoError(t, codec.Adapt([]bridgecodec.Peer{newPeer[T](wire, library.Name())}))
			require.NoError(t, codec.Adapt(nil))

			data, err := codec.Append(nil, &message)
			require.NoError(t, err)
			var received T
			require.NoError(t, library.Decode(data, &received))
			receivedSample, err := encoding.Append(nil, &received) // CDR does not tell nil from empty
			require.NoError(t, err)
			assert.Equal(t, expectedSample, receivedSample, "%s from the %s wire", library.Name(), wire)
			assert.Equal(t, expected[0], data[0], "a map or an array")

			var decoded dynamic.Message
			require.NoError(t, codec.Decode(expected, &decoded))
			decodedSample, err := native.Append(nil, &decoded)
			require.NoError(t, err)
			assert.Equal(t, expectedSample, decodedSample, "%s from the %s wire", library.Name(), wire)
		}
	}
}

type renamed struct {
	Speed float64 `json:"v,string"        msgpack:"v"`
	Stop  bool    `json:"estop,omitempty" msgpack:"estop,omitempty"`
}

type swapped struct {
	Left  int32 `json:"Right" msgpack:"Right"`
	Right int32 `json:"Left"  msgpack:"Left"`
}

type header struct{ Seq uint32 }

type Frame struct{ ID string }

type embedding struct {
	header
	*Frame
	Speed float32
}

type notInlined struct {
	header `json:"h" msgpack:",noinline"`
	Speed  float32
}

type shadowing struct {
	Seq uint32
	header
}

type arrayForm struct {
	_msgpack struct{} `msgpack:",as_array"` //nolint:unused // the library reads the tag
	Speed    float64
	Cache    map[string]any `cdr:"-"`
	Stop     bool
}

type omitting struct {
	Secret string `json:"-" msgpack:"-"`
	Stop   bool
}

type nesting struct {
	Stamp   time.Time
	List    []renamed
	ByName  map[string]renamed
	Maybe   *renamed
	Bytes   []byte
	Quartet [4]byte
}

type tree struct {
	Value    int32
	Children []tree
}

type holdingGenerated struct {
	Goal msgs.Fibonacci_Goal
	Stop bool
}

func TestCodecConvertsAsTheLibraryDoes(t *testing.T) {
	stop := renamed{0.5, true}
	checkConversion(t, stop)
	checkConversion(t, renamed{})
	checkConversion(t, swapped{1, 2})
	checkConversion(t, embedding{header{1}, &Frame{"base"}, 0.5})
	checkConversion(t, notInlined{header{1}, 0.5})
	checkConversion(t, shadowing{1, header{2}})
	checkConversion(t, arrayForm{Speed: 0.5, Stop: true})
	checkConversion(t, omitting{"text", true})
	checkConversion(t, nesting{time.Unix(5, 6).UTC(), []renamed{stop}, map[string]renamed{"a": stop}, &stop, []byte{1}, [4]byte{2}})
	checkConversion(t, tree{1, []tree{{2, []tree{{Value: 3}}}}})
	checkConversion(t, msgs.Fibonacci_Goal{Order: 3})
	checkConversion(t, holdingGenerated{msgs.Fibonacci_Goal{Order: 3}, true})
}

type untagged struct {
	Speed float64
	Stop  bool
}

type reordered struct {
	Right int32 `json:"r" msgpack:"r"`
	Left  int32 `json:"l" msgpack:"l"`
}

type mode int32

func (mode) MarshalText() ([]byte, error) { return []byte("idle"), nil }

type marshaling struct{ Modes []mode }

type taggedTree struct {
	Value    int32 `json:"v" msgpack:"v"`
	Children []taggedTree
}

func checkRefusal[Native any](t *testing.T, cause string, newPeers func(codec string) []bridgecodec.Peer) {
	t.Helper()
	_, native := getNativeType[Native](t)
	for _, library := range libraries {
		codec := bridgecodec.New(native, library.Name())
		err := codec.Adapt(newPeers(library.Name()))
		require.ErrorContains(t, err, cause)
		_, appendErr := codec.Append(nil, new(native.New()))
		assert.Equal(t, []error{err, err, err}, []error{appendErr, codec.Decode(nil, new(dynamic.Message)), codec.Adapt(nil)})
	}
}

func newPeers[T any](wire wrapper.Wire) func(string) []bridgecodec.Peer {
	return func(codec string) []bridgecodec.Peer { return []bridgecodec.Peer{newPeer[T](wire, codec)} }
}

func TestCodecRefusesWhatItCannotConvert(t *testing.T) {
	checkRefusal[swapped](t, `"r"`, newPeers[reordered](wrapper.LegacyWire))
	checkRefusal[marshaling](t, `"message.Modes" has its own methods`, newPeers[marshaling](wrapper.NativeWire))
	checkRefusal[taggedTree](t, `"v"`, newPeers[taggedTree](wrapper.NativeWire))
	checkRefusal[untagged](t, `"Speed"`, func(codec string) []bridgecodec.Peer {
		return []bridgecodec.Peer{newPeer[renamed](wrapper.LegacyWire, codec), newPeer[untagged](wrapper.LegacyWire, codec)}
	})
}

func TestCodecRefusesAMessageWithAnUnknownField(t *testing.T) {
	_, native := getNativeType[renamed](t)
	for _, library := range libraries {
		codec := bridgecodec.New(native, library.Name())
		require.NoError(t, codec.Adapt(newPeers[renamed](wrapper.NativeWire)("")))
		data, err := library.Append(nil, &untagged{0.5, true})
		require.NoError(t, err)
		assert.ErrorContains(t, codec.Decode(data, new(dynamic.Message)), `unknown field "Speed"`)
	}
}

func TestCodecAcceptsAReaderOfSomeFields(t *testing.T) {
	type stopOnly struct {
		Stop bool `json:"estop" msgpack:"estop"`
	}
	_, native := getNativeType[renamed](t)
	for _, library := range libraries {
		peers := []bridgecodec.Peer{newPeer[stopOnly](wrapper.LegacyWire, library.Name()), newPeer[renamed](wrapper.NativeWire, "")}
		assert.NoError(t, bridgecodec.New(native, library.Name()).Adapt(peers))
	}
}
