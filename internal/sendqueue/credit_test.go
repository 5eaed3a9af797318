package sendqueue

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ddsbus/ddsbus/internal/cyclone"
	"github.com/ddsbus/ddsbus/internal/monotime"
	"github.com/ddsbus/ddsbus/internal/peer"
	"github.com/ddsbus/ddsbus/internal/peer/peertest"
	"github.com/ddsbus/ddsbus/internal/testenv/property"
	"github.com/ddsbus/ddsbus/internal/wire"
)

// The model is Cyclone's keep-last cache: each page holds its newest Depth samples.
func TestNothingIsOverwrittenBeforeItsCredit(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		tracker := &creditTracker{depth: rapid.IntRange(1, 10).Draw(t, "depth"), isDurable: rapid.Bool().Draw(t, "durable")}
		for range rapid.IntRange(1, 3).Draw(t, "receivers") {
			addCreditedReceiver(tracker, wire.MinWindow)
		}
		var stamps []int64
		cache := map[uint32][]int64{}
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				b := newBatch(tracker, rapid.IntRange(1, 60).Draw(t, "count"), rapid.Uint32Range(4, 4000).Draw(t, "size"))
				for _, s := range tracker.admit(b) {
					stamps = append(stamps, s.Stamp)
					if cache[s.Page] = append(cache[s.Page], s.Stamp); len(cache[s.Page]) > tracker.depth {
						for _, r := range tracker.receivers {
							require.LessOrEqual(t, cache[s.Page][0], r.credited.stamp)
						}
						cache[s.Page] = cache[s.Page][1:]
					}
				}
			},
			"credit": func(t *rapid.T) {
				r := rapid.SampledFrom(tracker.receivers).Draw(t, "receiver")
				if int(r.credited.total) == len(stamps) {
					t.Skip()
				}
				n := rapid.IntRange(int(r.credited.total)+1, len(stamps)).Draw(t, "count")
				require.Zero(t, tracker.applyCredit(r, stamps[n-1], uint64(n)))
				require.Equal(t, uint64(n), r.credited.total)
			},
			"": func(t *rapid.T) {
				require.True(t, slices.IsSorted(stamps))
				for _, r := range tracker.receivers {
					require.Less(t, tracker.last.cost-r.credited.cost, int64(wire.MinWindow+4000+wire.SampleOverhead))
				}
				if tracker.isDurable {
					require.LessOrEqual(t, len(cache), 1)
				}
			},
		})
	})
}

func TestSteadyTrafficStaysOnOnePage(t *testing.T) {
	tracker := &creditTracker{depth: 10}
	r := addCreditedReceiver(tracker, wire.MaxWindow)
	for n := range uint64(100) {
		s := tracker.admit(newBatch(tracker, 1, 1<<20))[0]
		require.Zero(t, s.Page)
		tracker.applyCredit(r, s.Stamp, n+1)
	}
}

func TestLaggingReceiverIsKeptForOnlyTheBacklog(t *testing.T) {
	const size = 1<<20 - wire.SampleOverhead
	tracker := &creditTracker{depth: 1, backlog: 8 << 20}
	healthy, frozen := addCreditedReceiver(tracker, wire.MaxWindow), addCreditedReceiver(tracker, wire.MinWindow)
	frozen.isLagging = true
	for n := range uint64(100) {
		tracker.applyCredit(healthy, tracker.admit(newBatch(tracker, 1, size))[0].Stamp, n+1)
	}
	require.LessOrEqual(t, tracker.unkeyed.pageCount, uint32(9))
	require.Equal(t, uint64(92), tracker.applyCredit(frozen, tracker.last.stamp, 8), "the gap is counted")
	require.Zero(t, tracker.applyCredit(frozen, tracker.last.stamp, 8), "and only once")
	require.False(t, frozen.isLagging)
}

func TestNewReceiverMissesOnlyWhatWasSentSinceItJoined(t *testing.T) {
	s, _ := newTopicStream(t, cyclone.QoS{KeepAll: true})
	s.isWriting = true // the test stands in for the writer
	send := func(count int) {
		for range count {
			s.enqueue(&Message{Body: make([]byte, wire.MaxPacketSize)})
		}
	}
	var receivedCount uint64
	take := func(count int, isWritten bool) {
		for range count {
			b := *s.batches.At(0)
			if s.batches.Pop(); isWritten {
				receivedCount++
				s.applyCredit(s.receivers[0], s.admit(b)[0].Stamp, receivedCount)
			} else {
				s.drop(b)
			}
		}
	}
	send(8)
	take(2, false)
	r, _ := s.addReceiver(&peer.Peer{Window: wire.MaxWindow}, 0)
	r.hasCredited = true
	send(3)
	take(1, true)
	take(6, false) // five from before it joined, and one from after
	take(2, true)
	require.EqualValues(t, 1, r.lostCount)
}

func TestQueueOfOthersIsNoLossAheadOfTheFirstMessage(t *testing.T) {
	s, _ := newTopicStream(t, cyclone.QoS{KeepAll: true})
	s.isWriting = true // the test stands in for the writer
	for range 100 {
		s.enqueue(&Message{})
	}
	r, _ := s.addReceiver(&peer.Peer{Window: wire.MaxWindow}, 0)
	for range 10 {
		s.enqueue(&Message{})
	}
	s.admit(*s.batches.At(0))
	require.EqualValues(t, 4, s.applyCredit(r, s.admit(*s.batches.At(1))[4].Stamp, 1))
}

func TestDiscoveredReaderLimitsADurableStream(t *testing.T) {
	for _, c := range []struct {
		writerQoS     cyclone.QoS
		expectedCount int
	}{{cyclone.QoS{Durable: true, Depth: 3}, 3}, {cyclone.QoS{Durable: true, KeepAll: true}, 0}} {
		s, _ := newTopicStream(t, c.writerQoS)
		s.stallTimeout = time.Hour
		write := func() (writtenCount int) {
			for range 10 {
				writtenCount += len(admitMessages(s, 1))
			}
			return writtenCount
		}
		require.Equal(t, 10, write())
		s.ExpectReader(durableReader)
		require.Equal(t, c.expectedCount, write())
		s.matchDeadline = monotime.Now() // it never matched
		require.Equal(t, 10, write())
	}
}

func TestDurableStreamOverwritesNothingForItsOnlyLaggingReader(t *testing.T) {
	s, _ := newTopicStream(t, cyclone.QoS{Durable: true, Depth: 3})
	r := s.addCreditingReader(durableReader, peertest.NewRemote(t, "").Peer)
	first := admitMessages(s, 10)[0].Stamp
	s.applyCredit(r, first, 1)
	require.Len(t, admitMessages(s, 10), 1)
	r.isLagging = true
	require.Empty(t, admitMessages(s, 10))
	s.applyCredit(r, first, 1) // it answers a poll before the retransmissions arrive
	require.Empty(t, admitMessages(s, 10), "Depth samples are uncredited")
	r.isLagging = true
	addCreditedReceiver(&s.creditTracker, wire.MaxWindow).credited = s.last
	require.Len(t, admitMessages(s, 10), 3, "another reader does not wait for it")
}

func TestDurableStreamWaitsForAStalledVolatileReaderOnlyUntilMaxStall(t *testing.T) {
	tracker := &creditTracker{isDurable: true, depth: 3}
	r := addCreditedReceiver(tracker, wire.MaxWindow)
	answerPollAndWrite := func(stamp int64) []cyclone.Sample {
		r.isLagging = true
		tracker.releaseEntries()
		tracker.applyCredit(r, stamp, 1)
		return tracker.admit(newBatch(tracker, 10, 8))
	}
	first := tracker.admit(newBatch(tracker, 10, 8))[0].Stamp
	require.Len(t, answerPollAndWrite(first), 1)
	require.Empty(t, answerPollAndWrite(first))
	r.noProgressSince -= wire.MaxStall
	require.Len(t, answerPollAndWrite(first), 3)
}

func TestHistoryOfLateJoinerHidesNoLoss(t *testing.T) {
	s, _ := newTopicStream(t, cyclone.QoS{KeepAll: true})
	joiner, history := peertest.NewRemote(t, ""), admitMessages(s, 10)
	r, _ := s.addReceiver(joiner.Peer, 0)
	later := admitMessages(s, 5)
	s.handleControl(joiner.Peer, newCredit(history[2].Stamp, 3))
	s.handleControl(joiner.Peer, newCredit(later[4].Stamp, 4))
	assert.EqualValues(t, 4, r.lostCount)
}

func TestExpiredSampleBlocksNeitherTheStreamNorAFlush(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, written := newTopicStream(t, cyclone.QoS{Durable: true, Depth: 1, Lifespan: time.Millisecond})
		reader := peertest.NewRemote(t, "") // which gets no sample
		runLocked(s, func() { s.addReceiver(reader.Peer, 0) })
		require.NoError(t, s.Publish(t.Context(), &Message{}))
		require.NoError(t, s.Publish(t.Context(), &Message{}))
		require.Len(t, written, 1)
		time.Sleep(expiryMargin)
		s.handleControl(reader.Peer, newCredit(0, 0))
		synctest.Wait()
		require.Len(t, written, 2)
		require.NoError(t, s.Flush(t.Context()))
	})
}

func TestSequencedStampsCountSamplesAndFollowTheClock(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		tracker, createdAt := creditTracker{isSequenced: true}, int64(1e18)
		for _, interval := range rapid.SliceOfN(rapid.Int64Range(-1e4, 1e5), 3, 50).Draw(t, "intervals") {
			createdAt += interval
			stamp := tracker.getNextStamp(createdAt)
			require.Greater(t, stamp, createdAt-wire.SequenceModulus)
			require.EqualValues(t, 1, (stamp-tracker.last.stamp)%wire.SequenceModulus)
			tracker.last.stamp = stamp
		}
	})
}
