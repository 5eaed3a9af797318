package dynamic_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/wrapper/cdr"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

func TestGetAndSet(t *testing.T) {
	for _, c := range []struct {
		typ, path string
		set, want any
	}{
		{status, "header.stamp.sec", -3, int32(-3)},
		{status, "odometer", uint64(math.MaxUint64), uint64(math.MaxUint64)},
		{status, "armed", new(true), true},
		{status, "wheels[1].grip", 2, float32(2)},
		{status, "samples", []int{-1, 5}, []int16{-1, 5}},
		{status, "samples", nil, []int16{}},
		{status, "samples[1]", -9.0, int16(-9)},
		{status, "image", []byte{1, 2}, []byte{1, 2}},
		{shape, "color", 2, "BLUE"},
		{shape, "style", "BOLD | DASHED", uint8(3)},
		{shape, "mark", "x", byte('x')},
		{shape, "size.sides[1]", 4, int32(4)},
		{shape, "inner.inner.name", "deep", "deep"},
		{shape, "inner", nil, nil},
		{shape, "size.radius", nil, nil},
		{shape, "labels", map[int]string{-1: "a", 2: "b"}, map[any]any{int32(-1): "a", int32(2): "b"}},
	} {
		msg := find(t, c.typ).New()
		require.NoError(t, msg.Set(c.path, c.set), c.path)
		assert.Equal(t, c.want, get(t, msg, c.path), c.path)
		assert.Equal(t, c.want, get(t, decode(t, msg.Type(), encode(t, msg)), c.path), c.path)
	}
}

func TestMessagesShareNothingThatChanges(t *testing.T) {
	first, image := find(t, status).New(), []byte{1}
	require.NoError(t, first.Set("image", image))
	before := first.String()

	second := first
	require.NoError(t, second.Set("wheels[0].speed", 3))
	require.NoError(t, second.Set("samples[0]", 3))
	image[0], get(t, first, "image").([]byte)[0] = 8, 9
	assert.Error(t, first.Set("spares", []map[string]any{{"speed": 1}, {"speed": "fast"}}))
	assert.Equal(t, before, first.String())

	sample := encode(t, fromYAML(t, status, "{name: abc, image: [7]}"))
	decoded := decode(t, first.Type(), sample)
	clear(sample)
	assert.Equal(t, "abc", get(t, decoded, "name"))
	assert.Equal(t, []byte{7}, get(t, decoded, "image"))
}

func TestAUnionHoldsOneCase(t *testing.T) {
	size := find(t, "shapes::Size").New()
	for _, c := range []struct {
		path  string
		value any
		want  string
	}{
		{"radius", 1.5, `{"_d":1,"radius":1.5}`},
		{"_d", 3, `{"_d":3}`},
		{"sides", []int{1, 2}, `{"_d":3,"sides":[1,2]}`},
		{"formula", "x", `{"_d":0,"formula":"x"}`},
	} {
		require.NoError(t, size.Set(c.path, c.value))
		assert.Equal(t, c.want, size.String())
	}
	assert.Nil(t, get(t, size, "radius"))
}

func TestTypedGet(t *testing.T) {
	msg := fromYAML(t, status, "spares: [{speed: 2}]")
	wheel, err := dynamic.Get[dynamic.Message](msg, "spares[0]")
	require.NoError(t, err)
	assert.Equal(t, "robot_msgs/msg/Wheel", wheel.Type().Name())
	_, err = dynamic.Get[int](wheel, "speed")
	assert.EqualError(t, err, "field speed: wrong type: it is a float64, not a int")
}

func TestBadPaths(t *testing.T) {
	msg := find(t, status).New()
	for path, want := range map[string]string{
		"header.frame": `field header: no such field "frame" in std_msgs::msg::Header; it has stamp, frame_id`,
		"wheels[2]":    "field wheels: no such field: the index is 2, and the length is 2",
		"armed[0]":     "boolean cannot be indexed",
		"armed.x":      "it has no fields",
		"wheels[":      "is not a path",
		"":             "is not a path",
	} {
		_, err := msg.Get(path)
		assert.ErrorIs(t, err, dynamic.ErrNoField)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, msg.Set(path, 1), want)
	}
	assert.ErrorIs(t, msg.Set("header", msg), dynamic.ErrWrongType)
	assert.ErrorIs(t, msg.Set("armed", struct{}{}), cdr.ErrValue)
}

func TestTheZeroMessage(t *testing.T) {
	var zero dynamic.Message
	assert.Equal(t, "{}", zero.String())
	assert.ErrorIs(t, zero.Set("a", 1), dynamic.ErrNoField)
	typ := find(t, status)
	sample, err := typ.Append(nil, &zero)
	require.NoError(t, err)
	assert.Equal(t, encode(t, typ.New()), sample)
}
