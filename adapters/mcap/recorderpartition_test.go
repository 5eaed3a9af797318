package mcap_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/wrapper"
)

func TestRecorderTakesPublishersWhosePartitionIsAPattern(t *testing.T) {
	f := newRecordFixture(t)
	f.startRecorder([]string{"t"})
	f.publishCounters(f.newPublisher[Counter]("t", wrapper.WithPartition("arm?/*")), 1)
	f.publishCounters(f.newPublisher[Counter]("t", wrapper.WithPartition("arm?/*"), onLegacyWire), 2)
	assert.Equal(t, map[string][]int32{"t native": {1}, "t legacy": {2}}, groupCounters(t, f.finishRecording(2)))
}
