package wrapper_test

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper"
)

// A recordChannel gets each record of a text handler.
type recordChannel chan string

func (c recordChannel) Write(record []byte) (int, error) {
	c <- string(record)
	return len(record), nil
}

func newLoggerOption() (wrapper.NodeOption, recordChannel) {
	records := make(recordChannel, 16)
	return wrapper.WithLogger(slog.New(slog.NewTextHandler(records, nil))), records
}

func TestWithLoggerGetsTheRecordsOfItsNodeOnly(t *testing.T) {
	r := newRig(t)
	withLogger, records := newLoggerOption()
	node, err := wrapper.NewNode("logged", wrapper.WithRos2Args([]string{"program", "--ros-args", "-p", "rate:=1"}), withLogger)
	require.NoError(t, err)
	defer node.Close()
	assert.Contains(t, testenv.Receive(t, records), "ROS 2 arguments have no effect")

	pub := r.publisher()
	pub.SetKeepAll() // the other node's record
	_, err = wrapper.NewSubscriber[Count](node, "counts", nil)
	require.NoError(t, err)
	r.publish(pub, 0, 0)
	assert.Contains(t, testenv.Receive(t, records), "there is no handler")
}

func TestWithLoggerConfiguresTheDefaultNode(t *testing.T) {
	withLogger, records := newLoggerOption()
	require.NoError(t, wrapper.Configure(withLogger))
	defer func() { assert.NoError(t, wrapper.Configure(wrapper.WithLogger(nil))) }()
	pub := wrapper.CreatePublisher[Count]("publisher")
	defer pub.Release()
	require.NoError(t, pub.Connect("counts"))
	pub.SetKeepAll()
	assert.Contains(t, testenv.Receive(t, records), "a setting is ignored")
}

func TestWithLoggerGetsTheWarningsOfJoining(t *testing.T) {
	t.Setenv("CYCLONEDDS_URI", "<General><MulticastTimeToLive>5</MulticastTimeToLive></General>")
	log, logger := testenv.NewLog(t)
	node, err := wrapper.NewNode("logged", wrapper.WithDomain(testenv.Domain(t)), wrapper.WithLogger(logger))
	require.NoError(t, err)
	defer node.Close()
	log.Expect("some settings in CYCLONEDDS_URI are ignored")
}
