package receivequeue

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/peer/peertest"
	"github.com/ddsbus/ddsbus/internal/wire"
)

func TestReaderCountsGapsThatNoSenderReports(t *testing.T) {
	reliable, durable := cyclone.QoS{Reliable: true}, cyclone.QoS{Reliable: true, Durable: true}
	flowControlled := cyclone.QoS{Reliable: true, UserData: string(wire.NewUserData().WithNumber(wire.KeyID, 1))}
	for name, test := range map[string]struct {
		reader, writer cyclone.QoS
		history, live  []uint64 // sequence numbers
		expectedCount  int
	}{
		"best-effort":              {live: []uint64{7, 8, 12, 13, 15}, expectedCount: 4},
		"foreign":                  {reader: reliable, writer: reliable, live: []uint64{7, 10}, expectedCount: 2},
		"unknown number":           {live: []uint64{7, 0, 9, 10}},
		"keyed history":            {reader: durable, writer: durable, history: []uint64{2, 9}, live: []uint64{10, 12}, expectedCount: 1},
		"writer with flow control": {reader: reliable, writer: flowControlled, live: []uint64{7, 10}},
		"weaker reader":            {writer: reliable, live: []uint64{7, 10}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newConsumer(newStalledDispatcher(), 10, 1<<20)
			r := NewTable(nil, wire.MaxWindow).NewReader(c, ReaderConfig{QoS: test.reader, CountsGaps: true})
			r.AddWriter(&cyclone.Entity{Handle: 1, QoS: test.writer}, peertest.NewRemote(t, wire.NewUserData()).Peer, Accepted)
			deliver := func(numbers []uint64, start time.Time) {
				for i, number := range numbers {
					r.Deliver(&Sample{Writer: 1, Stamp: start.UnixNano() + int64(i), sequenceNumber: number})
				}
			}
			deliver(test.history, c.createdAt.Add(-time.Hour))
			deliver(test.live, c.createdAt)
			assert.Equal(t, test.expectedCount, getDroppedCount(c))
		})
	}
}
