package faults

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/qos"
	"github.com/ddsbus/ddsbus/internal/testenv"
)

const smallLimit = 1000

// undecodableNotes are truncated, or claim more than they have, or are in no known encoding.
func undecodableNotes() (samples [][]byte) {
	whole := noteSample("mistaken", 1, 40)
	for size := 4; size < len(whole); size += 4 {
		samples = append(samples, whole[:size])
	}
	return append(samples,
		slices.Concat(cdrHeader, words(math.MaxUint32), whole[8:]),
		slices.Concat(whole[:28], words(math.MaxUint32), whole[32:]),
		slices.Concat(whole[:28], words(math.MaxInt32), whole[32:]),
		slices.Concat([]byte{0, 3, 0, 0}, whole[4:]))
}

func (s *stranger) writeBadSamples(w strangerWriters) {
	for _, sample := range undecodableNotes() {
		s.write(w.notes, sample)
		s.write(w.requests, sample)
		s.write(w.adverts, sample)
		s.write(w.inbox, sample)
	}
	s.write(w.notes, noteSample("mistaken", 1, 20*smallLimit))
	s.write(w.adverts, slices.Concat(cdrHeader, words(1), counted(`{"role":`)))
	for _, writer := range []entityID{w.notes, w.requests, w.inbox, w.adverts} {
		s.writeFirstPart(writer, math.MaxInt32-8)
	}

	// The legacy wire, for each inbox and endpoint that a young process may have.
	const ids, hasEndpoint, hasTopic, isPart = 12, 1, 2, 4
	random := rand.New(rand.NewPCG(1, 1))
	for inbox := range uint32(ids) {
		packet := func(kind byte, body ...byte) {
			s.write(w.inbox, slices.Concat(cdrHeader, []byte{1, kind, 0, 0}, words(1, inbox, 0), counted(string(body))))
		}
		for endpoint := range byte(ids) {
			for _, claim := range []uint64{200 << 20, math.MaxUint64} {
				packet(1, append(binary.AppendUvarint([]byte{hasEndpoint | hasTopic | isPart, endpoint, 1, 'x', 1}, claim), 0, 1, 'x')...)
			}
			packet(1, hasEndpoint, endpoint, 0, 0, 100) // an empty frame, and a truncated one
			packet(byte(1+random.IntN(4)), words(random.Uint32N(8), random.Uint32N(ids), inbox, random.Uint32(), random.Uint32(), random.Uint32(), random.Uint32())...)
		}
	}
}

func TestBadSamples(t *testing.T) {
	t.Parallel()
	bus := testenv.NewBus(t)
	a := startAgent(t, bus, "victim")
	oldSub := a.subscriber(legacy, "notes")
	sub := a.subscriber(native, "notes", func(s *spec) { s.MaxSize = smallLimit })
	server := a.server(native, "notes")
	before := a.do(order{Do: "usage"}).Usage

	stranger := bus.Start("stranger", "127.0.0.1", "127.0.0.1", sub.spec.Topic)
	for sub.report().Stats.Received == 0 { // a note that comes before its writer is known is lost
		stranger.Send("good")
		stranger.Expect("written")
	}
	good := sub.report().Last["stranger"]
	stranger.Send("bad")
	stranger.Expect("written")

	got := sub.await("the bad samples to be counted", func(r report) bool {
		return r.Stats.DecodeErrors >= uint64(len(undecodableNotes())) && r.Stats.Dropped > 0 && r.Last["stranger"] > good
	})
	assert.Equal(t, uint64(len(undecodableNotes())), got.Stats.DecodeErrors)
	assert.Zero(t, got.From["mistaken"])
	server.await("bad requests to be counted", func(r report) bool { return r.Stats.DecodeErrors > 0 })
	oldSub.await("bad frames to be counted", func(r report) bool { return r.Stats.DecodeErrors > 0 && r.Stats.Dropped > 0 })
	a.ExpectLog("cannot decode a message")
	a.ExpectLog("refused a message that is too large")
	a.ExpectLog("cannot decode a peer's sample")

	friend := startAgent(t, bus, "friend")
	for _, s := range []remote{sub, oldSub} {
		friend.publisher(s.spec.Wire, "notes").send(10, 100)
		assert.EqualValues(t, 10, s.awaitNote("friend", 10).From["friend"])
	}
	require.Equal(t, "victim", friend.client(native, "notes").call(100))
	assert.Less(t, a.do(order{Do: "usage"}).Usage.PeakKiB, before.PeakKiB+64<<10)
	friend.Finish()
	a.Finish()
}

func TestOnlyDdsbusAdvertsCount(t *testing.T) {
	t.Parallel()
	on := testenv.NewBus(t)
	a := startAgent(t, on, "listener")
	advertise := func(topic string, as ...string) remote {
		pub, sub := a.publisher(legacy, topic), a.subscriber(native, topic)
		pub.send(1, 0)
		advert, err := json.Marshal(discovery.Advert{
			Role: discovery.RoleSubscriber, Wire: discovery.LegacyWire, Topic: discovery.AnyBytes(pub.spec.Topic), Endpoint: 1, Inbox: 1, QoS: qos.Default(),
		})
		require.NoError(t, err)
		stranger := on.Start("stranger", append([]string{"127.0.0.1", "127.0.0.1", sub.spec.Topic}, as...)...)
		sub.await("the notes that follow the adverts", func(r report) bool {
			stranger.Send("advert", string(advert))
			stranger.Expect("written")
			return r.From["stranger"] >= 3
		})
		return pub
	}
	ignoring := advertise("theirs", "foreign")
	advertise("ours").awaitSubscribers(1)
	assert.Zero(t, ignoring.report().Matched)
}
