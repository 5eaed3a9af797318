package faults

import (
	"encoding/json"
	"fmt"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/testenv"
)

// runWithoutStop publishes args[1] notes through the spec in args[0], and exits without Stop.
func runWithoutStop(args []string) error {
	var publisherSpec spec
	if err := json.Unmarshal([]byte(args[0]), &publisherSpec); err != nil {
		return err
	}
	noteCount, err := strconv.ParseUint(args[1], 10, 64)
	if err != nil {
		return err
	}
	publisher, err := connect(publisherSpec, nil)
	for index := uint64(0); index < noteCount && err == nil; index++ {
		err = publisher.publish(Note{From: publisherSpec.Label, Seq: index + 1, Body: bodyOf(100)})
	}
	return err
}

func TestMessagesArriveWithoutStop(t *testing.T) {
	t.Parallel()
	variants := map[string][]option{
		"default": nil, "keepall": {keepAll}, "durable": {durable}, "durable_keepall": {durable, keepAll}, "subtree": {subtree},
	}
	for _, w := range wires {
		t.Run(string(w), func(t *testing.T) {
			t.Parallel()
			// The race detector would slow the exit, and so hide a loss.
			processes := testenv.NewBus(t).WithoutRace()
			listeners := []*agent{startAgent(t, processes, "first"), startAgent(t, processes, "second")}
			for topic, options := range variants {
				subscribers := []remote{listeners[0].subscriber(w, topic, options...), listeners[1].subscriber(w, topic, options...)}
				expected := from{}
				for _, noteCount := range []uint64{1, 16} {
					publisherSpec := listeners[0].connectOrder(discovery.RolePublisher, w, topic, options...).Spec
					publisherSpec.Label = fmt.Sprint("publisher", noteCount)
					encoded, err := json.Marshal(publisherSpec)
					require.NoError(t, err)
					processes.Start("without-stop", string(encoded), fmt.Sprint(noteCount)).Finish()
					expected[publisherSpec.Label] = noteCount
				}
				for _, subscriber := range subscribers {
					subscriber.expect(expected)
				}
			}
		})
	}
}

// longLease makes a test fail if anything in it waits for a lease.
const longLease = "CYCLONEDDS_URI=<Discovery><LeaseDuration>300s</LeaseDuration></Discovery>"

func TestKilledSubscriberDoesNotBlockKeepAll(t *testing.T) {
	t.Parallel()
	for _, w := range wires {
		t.Run(string(w), func(t *testing.T) {
			t.Parallel()
			processes := testenv.NewBus(t).WithEnv(longLease)
			survivor := startAgent(t, processes, "survivor").subscriber(w, "feed", keepAll)
			victim := startAgent(t, processes, "victim").subscriber(w, "feed", keepAll)
			publisher := startAgent(t, processes, "publisher").publisher(w, "feed", keepAll)
			publisher.awaitSubscribers(2)
			victim.Signal(syscall.SIGSTOP) // so that it dies with unacknowledged samples
			publisher.send(3, 100)
			victim.Kill()

			publisher.send(100, 100_000) // several times what Cyclone's writer holds
			survivor.expect(from{"publisher": 103})
			assert.Zero(t, survivor.report().Stats.Dropped)
		})
	}
}
