package receivequeue

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/peer/peertest"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// TestLateReaderQueuesTheLastDepthOfEachKey has a Depth of 2. An event is a sample, which is its key and
// its stamp; "#" and the stamp of a ControlHistory; "unmatch"; or "lose", which unmatches a lost writer.
func TestLateReaderQueuesTheLastDepthOfEachKey(t *testing.T) {
	for name, test := range map[string]struct{ events, expected string }{
		"control first":        {"#6 a1 b2 a3 a4 b5 a6 a7", "b2 a4 b5 a6 a7"},
		"control last":         {"a1 a2 a3 a4 a5 a6 #3", "a2 a3 a4 a5 a6"},
		"gap before history":   {"a1 #5 a4 a5", "a4 a5"},
		"no history":           {"#0 a1 a2 a3", "a1 a2 a3"},
		"expired history":      {"#3 a4", "a4"},
		"repeated control":     {"#2 #2 a1 a2 #2 a3", "a1 a2 a3"},
		"incomplete history":   {"#3 a1 a2", ""},
		"unmatch, end unknown": {"a1 a2 a3 unmatch", "a1 a2 a3"},
		"unmatch, incomplete":  {"#5 a1 a2 a3 unmatch", "a2 a3"},
		"lost, end unknown":    {"a1 a2 a3 lose", "a1 a2 a3"},
		"lost, incomplete":     {"#5 a1 a2 a3 lose", ""},
	} {
		t.Run(name, func(t *testing.T) {
			table, sender, c := NewTable(nil, wire.MaxWindow), peertest.NewRemote(t, wire.NewUserData()), newConsumer(newStalledDispatcher(), 10, 1<<20)
			var handled []string
			c.Handle = func(_ string, data []byte) { handled = append(handled, string(data)) }
			ddsQoS := cyclone.QoS{Reliable: true, Durable: true, KeepAll: true}
			r := table.NewReader(c, ReaderConfig{QoS: ddsQoS, GetKey: func(sample []byte) ([16]byte, error) { return [16]byte{sample[0]}, nil }})
			ddsQoS.UserData = string(wire.NewUserData().WithNumber(wire.KeyID, 1).WithNumber(wire.KeyHistory, 2))
			r.AddWriter(&cyclone.Entity{Handle: 1, QoS: ddsQoS}, sender.Peer, Accepted)

			for event := range strings.FieldsSeq(test.events) {
				switch stamp := int64(event[1] - '0'); {
				case event == "lose":
					sender.MarkLost()
					fallthrough
				case event == "unmatch":
					r.RemoveWriter(1)
				case event[0] == '#':
					table.HandleControl(sender.Peer, wire.Control{Kind: wire.ControlHistory, Stream: 1, Inbox: r.ID(), Stamp: stamp})
				default:
					r.Deliver(&Sample{Writer: 1, Stamp: stamp, Size: len(event), Data: []byte(event)})
				}
			}
			runQueue(c.dispatcher)
			assert.Equal(t, test.expected, strings.Join(handled, " "))
		})
	}
}
