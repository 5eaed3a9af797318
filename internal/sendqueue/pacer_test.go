package sendqueue

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// newFloodedStream returns a stream in a flood, with its monitor held, and two messages lingering.
func newFloodedStream(t *testing.T) (s *TopicStream, written countingWriter, send func()) {
	s, written = newTopicStream(t, cyclone.QoS{Depth: 1})
	send = func() {
		if s.enqueue(&Message{Body: []byte("four")}); s.isIdle() {
			s.startWriting(false)
		}
	}
	s.monitor.Lock()
	s.monitor.isFlooding = true
	send()
	send()
	require.Empty(t, written)
	return s, written, send
}

func TestEndOfAFloodIsWrittenByTheTimer(t *testing.T) {
	s, written, _ := newFloodedStream(t)
	s.monitor.Unlock()
	assert.Equal(t, 2, testenv.Receive(t, written))
	runLocked(s, func() { assert.False(t, s.monitor.isFlooding, "so the next message does not wait") })
}

func TestCallDoesNotWaitForAFlood(t *testing.T) {
	s, written, send := newFloodedStream(t)
	defer s.monitor.Unlock()
	s.sender.IsUrgent = true
	send()
	require.Len(t, written, 1)
	assert.Equal(t, 3, <-written)
}

func TestBatchThatFillsTheQueueDoesNotWaitForMore(t *testing.T) {
	s, written, send := newFloodedStream(t)
	defer s.monitor.Unlock()
	s.lingerTimer.Stop()
	for range maxQueuedBytes / (len("four") + wire.SampleOverhead) {
		send()
	}
	require.True(t, s.isFull(false))
	s.throttle()
	require.Len(t, written, 1)
}

func TestSenderDoesNotWriteWhatAccumulatedInAStall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := newTopicStream(t, cyclone.QoS{Depth: 1})
		for range 20 {
			s.enqueue(&Message{Body: make([]byte, wire.MaxPacketSize)})
		}
		written, hasRoom := make(countingWriter), make(chan struct{})
		s.writer, s.excessQueuedBytes = written, s.queuedBytes-maxQueuedBytes
		go func() {
			defer close(hasRoom)
			runLocked(s, s.throttle)
		}()
		synctest.Wait()
		runLocked(s, s.retry)
		<-written
		<-hasRoom
		for range 19 {
			<-written
		}
	})
}
