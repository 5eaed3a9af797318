package ros2

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/examples/typed/ros2/msgs"
	"github.com/ddsbus/ddsbus/internal/ros2"
	"github.com/ddsbus/ddsbus/internal/testenv"
	"github.com/ddsbus/ddsbus/wrapper/action"
)

// A recording holds what Humble's programs sent each other.
type recording []sample

type sample struct {
	RMW     string
	Topic   string `json:"dds_topic"`
	Type    string `json:"dds_type"`
	Payload hexBytes
}

type hexBytes []byte

func (b *hexBytes) UnmarshalText(text []byte) (err error) {
	*b, err = hex.AppendDecode(nil, text)
	return err
}

const rmwCyclone, rmwFastDDS = "rmw_cyclonedds_cpp", "rmw_fastrtps_cpp"

func eachRecording(t *testing.T, test func(*testing.T, recording)) {
	t.Parallel()
	run := func(t *testing.T, path string) {
		file, err := os.Open(path)
		require.NoError(t, err)
		defer file.Close()
		var r recording
		for lines := json.NewDecoder(file); lines.More(); {
			var s sample
			require.NoError(t, lines.Decode(&s))
			r = append(r, s)
		}
		test(t, r)
	}
	t.Run("own", func(t *testing.T) { run(t, "testdata/humble.jsonl") })
	t.Run("corpus", func(t *testing.T) { run(t, testenv.Corpus(t, "ros2-wire", "wire-samples.jsonl")) })
}

// on returns a DDS topic's samples under rmw_cyclonedds.
func (r recording) on(t *testing.T, topic string) (samples []sample) {
	t.Helper()
	for _, s := range r {
		if s.RMW == rmwCyclone && s.Topic == topic {
			samples = append(samples, s)
		}
	}
	require.NotEmpty(t, samples, topic)
	return samples
}

func TestRecordedRosters(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		r.on(t, ros2.RosterTopic)
		for _, s := range r {
			if s.Topic != ros2.RosterTopic {
				continue
			}
			assert.Equal(t, s.Type, ros2.RosterType().Name)
			roster, form, err := ros2.DecodeRoster(s.Payload)
			require.NoError(t, err)
			assert.Equal(t, ros2.LongGIDs, form)
			for i, n := range roster.Nodes {
				sorted := ros2.RosterNode{Namespace: n.Namespace, Name: n.Name}
				for _, guid := range append(n.Readers, n.Writers...) {
					sorted.Add(guid)
				}
				roster.Nodes[i] = sorted
			}
			again, err := roster.Encode(form)
			require.NoError(t, err)
			if assert.Len(t, again, len(s.Payload)); s.RMW == rmwCyclone { // Fast-CDR's padding is garbage
				assert.Equal(t, []byte(s.Payload), again)
			}
		}
	})
}

func TestRecordedTopic(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		n, s := privateNode(t, "relay"), r.on(t, "rt/chatter")[0]
		heard, said := subscribe[msgs.String](t, n, "chatter"), subscribe[[]byte](t, n, "rt/again", asDDS(s.Type)...)
		require.NoError(t, publish[[]byte](t, n, s.Topic, asDDS(s.Type)...).PubMsg(s.Payload))
		require.NoError(t, publish[msgs.String](t, n, "/again").PubMsg(testenv.Receive(t, heard)))
		assert.Equal(t, []byte(s.Payload), testenv.Receive(t, said))
	})
}

func TestRecordedCalls(t *testing.T) {
	eachRecording(t, func(t *testing.T, r recording) {
		n := privateNode(t, "server")
		serveSums(t, n, "add_two_ints")
		_, err := action.NewServer(n, "fibonacci", msgs.Fibonacci_Action, fibonacci)
		require.NoError(t, err)
		replay := func(service string) (want, got []byte) {
			request, reply := r.on(t, "rq/"+service+"Request")[0], r.on(t, "rr/"+service+"Reply")[0]
			replies := subscribe[[]byte](t, n, reply.Topic, asDDS(reply.Type)...)
			require.NoError(t, publish[[]byte](t, n, request.Topic, asDDS(request.Type)...).PubMsg(request.Payload))
			return reply.Payload, testenv.Receive(t, replies)
		}

		want, got := replay("add_two_ints")
		assert.Equal(t, want, got)

		first := r.on(t, "rt/fibonacci/_action/feedback")[0]
		feedback := subscribe[[]byte](t, n, first.Topic, asDDS(first.Type)...)
		want, got = replay("fibonacci/_action/send_goal")
		const stamp = 8
		require.Len(t, got, len(want))
		assert.Equal(t, want[:len(want)-stamp], got[:len(want)-stamp])
		assert.Equal(t, []byte(first.Payload), testenv.Receive(t, feedback))
		want, got = replay("fibonacci/_action/get_result")
		assert.Equal(t, want, got)
	})
}
