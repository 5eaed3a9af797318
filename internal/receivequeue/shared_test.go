package receivequeue

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/internal/problem"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// A causeLog is an Owner that records the causes of problems.
type causeLog struct {
	dropCounter
	causes []string
}

func (l *causeLog) Report(_ problem.Kind, _, cause string) { l.causes = append(l.causes, cause) }

func TestBadDescriptorIsReportedAndNotCredited(t *testing.T) {
	in, log := newTestInbox(t, 10, 1<<20), new(causeLog)
	in.members[1].config.Owner = log
	var frames wire.FrameWriter
	body := frames.AppendSharedFrame(nil, 1, "a", wire.Descriptor{AttachmentID: 7, EntryNumber: 1})
	body = append(body, wire.FrameIsShared, 1, 0)
	body = append(frames.AppendHeader(body, 1, "a", nil, 1), '.')
	in.receive(t, []wire.Packet{{Kind: wire.PacketMessages, Stream: 1, Inbox: 2, Body: body}})
	runQueue(in.dispatcher)

	assert.Equal(t, []string{"shared memory has no attachment 7", "a descriptor of shared memory has 1 bytes, and 12 are expected"}, log.causes)
	assert.Equal(t, []message{{1, "a", "."}}, in.handled)
	assert.EqualValues(t, 1, in.getOnlyStream().count)
}
