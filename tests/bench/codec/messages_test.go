package codec

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/tests/bench/codec/msgs"
	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/rosmsgs"
)

type plainHeader struct {
	Sec     int32
	Nanosec uint32
	FrameID string
}

type plainVector struct{ X, Y, Z float64 }

type plainImu struct {
	Header                       plainHeader
	Orientation                  struct{ X, Y, Z, W float64 }
	OrientationCovariance        [9]float64
	AngularVelocity              plainVector
	AngularVelocityCovariance    [9]float64
	LinearAcceleration           plainVector
	LinearAccelerationCovariance [9]float64
}

type plainCloud struct {
	Header        plainHeader
	Height, Width uint32
	Fields        []struct {
		Name     string
		Offset   uint32
		Datatype uint8
		Count    uint32
	}
	IsBigendian        bool
	PointStep, RowStep uint32
	Data               []byte
	IsDense            bool
}

var header = msgs.Header{Stamp: rosmsgs.Time{Sec: 1700000000, Nanosec: 5}, FrameID: "imu_link"}

func imuSample(tb testing.TB) []byte {
	imu := msgs.NewImu()
	imu.Header = header
	imu.AngularVelocity = msgs.Vector3{X: 0.01, Y: -0.02, Z: 0.3}
	imu.LinearAcceleration.Z = 9.81
	imu.LinearAccelerationCovariance = [9]float64{0: 0.04, 4: 0.04, 8: 0.04}
	sample, err := imu.AppendCDR(nil)
	require.NoError(tb, err)
	return sample
}

func cloudSample(tb testing.TB) []byte {
	const points, pointSize = 1 << 16, 16
	cloud := msgs.Cloud{Header: header, Height: 1, Width: points, PointStep: pointSize, RowStep: points * pointSize}
	for i, name := range []string{"x", "y", "z", "intensity"} {
		cloud.Fields = append(cloud.Fields, msgs.Channel{Name: name, Offset: uint32(4 * i), Datatype: 7, Count: 1})
	}
	for i := range points * pointSize {
		cloud.Data = append(cloud.Data, byte(i))
	}
	sample, err := cloud.AppendCDR(nil)
	require.NoError(tb, err)
	return sample
}

// A subject runs a codec as an endpoint does: through cdr.Codec, encoding into a buffer that is
// used again, and decoding into a zero message.
type subject[T any] struct {
	codec  *cdr.Codec[T]
	msg    T
	sample []byte
	buffer []byte
}

func newSubject[T any](tb testing.TB, sample []byte) *subject[T] {
	codec, err := cdr.For[T]()
	require.NoError(tb, err)
	s := &subject[T]{codec: codec, sample: sample}
	require.NoError(tb, codec.Decode(sample, &s.msg))
	s.encode(1)
	require.Equal(tb, sample, s.buffer)
	require.Zero(tb, testing.AllocsPerRun(10, func() { s.encode(1) }), "allocations to encode")
	return s
}

func (s *subject[T]) encode(times int) {
	for range times {
		s.buffer, _ = s.codec.Append(s.buffer[:0], &s.msg)
	}
}

func (s *subject[T]) decode(times int) {
	for range times {
		s.msg = *new(T)
		_ = s.codec.Decode(s.sample, &s.msg)
	}
}

func TestRivalsDoTheSameWork(t *testing.T) {
	sample := imuSample(t)
	newSubject[msgs.Imu](t, sample)
	newSubject[plainImu](t, sample)
	newSubject[msgs.Cloud](t, cloudSample(t))
	newSubject[plainCloud](t, cloudSample(t))

	buffer := make([]byte, 2*len(sample))
	assert.Equal(t, len(sample), fastDecodeImu(sample, 1))
	assert.Equal(t, sample, buffer[:fastEncodeImu(buffer, 1)])
}
