package dynamic_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper/dynamic"
)

func TestMain(m *testing.M) { testenv.Main(m, nil) }

const (
	status = "robot_msgs/msg/Status"
	shape  = "shapes::Shape"
)

func find(tb testing.TB, name string) *dynamic.Type {
	tb.Helper()
	t, err := dynamic.FindType(name, "testdata")
	require.NoError(tb, err)
	return t
}

func fromYAML(tb testing.TB, name, text string) dynamic.Message {
	tb.Helper()
	msg, err := find(tb, name).FromYAML([]byte(text))
	require.NoError(tb, err, text)
	return msg
}

func get(tb testing.TB, msg dynamic.Message, path string) any {
	tb.Helper()
	v, err := msg.Get(path)
	require.NoError(tb, err, path)
	return v
}

func encode(t require.TestingT, msg dynamic.Message) []byte {
	sample, err := msg.Type().Append(nil, &msg)
	require.NoError(t, err)
	return sample
}

func decode(t require.TestingT, typ *dynamic.Type, sample []byte) (msg dynamic.Message) {
	require.NoError(t, typ.Decode(sample, &msg))
	return msg
}
