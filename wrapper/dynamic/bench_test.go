package dynamic_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

type (
	header struct {
		Stamp   struct{ Sec, Nanosec int32 }
		FrameID string
	}
	vector struct{ X, Y, Z float64 }
	imu    struct {
		Header                header
		Orientation           struct{ X, Y, Z, W float64 }
		OrientationCovariance [9]float64
		Rate                  vector
		RateCovariance        [9]float64
		Force                 vector
		ForceCovariance       [9]float64
	}
	cloud struct {
		Header header
		Data   []byte
	}
	path struct{ Points []vector }
)

func BenchmarkIMU(b *testing.B) {
	benchmark(b, imu{Header: header{FrameID: "imu_link"}, Rate: vector{0.1, 0.2, 0.3}, Force: vector{0.01, 0.02, 9.81}})
}

func BenchmarkCloud(b *testing.B) { benchmark(b, cloud{Data: make([]byte, 1<<20)}) }

func BenchmarkPath(b *testing.B) { benchmark(b, path{make([]vector, 1000)}) }

// benchmark times each conversion of a message, beside those of the same plain struct.
func benchmark[T any](b *testing.B, plain T) {
	codec, err := cdr.For[T]()
	require.NoError(b, err)
	sample, err := codec.Append(nil, &plain)
	require.NoError(b, err)
	typ := typeOf[T](b)
	msg := decode(b, typ, sample)
	packed, text := msg.AppendMsgpack(nil), msg.AppendJSON(nil)
	var buffer []byte
	for _, step := range []struct {
		name string
		run  func()
	}{
		{"plain-encode", func() { buffer, err = codec.Append(buffer[:0], &plain) }},
		{"plain-decode", func() { err = codec.Decode(sample, new(T)) }},
		{"encode", func() { buffer, err = typ.Append(buffer[:0], &msg) }},
		{"decode", func() { err = typ.Decode(sample, new(dynamic.Message)) }},
		{"to-msgpack", func() { buffer = msg.AppendMsgpack(buffer[:0]) }},
		{"from-msgpack", func() { _, err = typ.FromMsgpack(packed) }},
		{"to-json", func() { buffer = msg.AppendJSON(buffer[:0]) }},
		{"from-json", func() { _, err = typ.FromJSON(text) }},
		{"to-yaml", func() { buffer = msg.AppendYAML(buffer[:0]) }},
	} {
		b.Run(step.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				step.run()
			}
			require.NoError(b, err)
		})
	}
}
