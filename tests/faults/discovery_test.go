package faults

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

// The subscriber's Cyclone keeps each killed publisher as a peer until its lease ends.
func TestFirstMessageArrivesUnderProcessChurn(t *testing.T) {
	t.Parallel()
	for _, w := range wires {
		on := testenv.NewBus(t).WithoutRace()
		sub, expected := startAgent(t, on, "subscriber").subscriber(w, "churn"), from{}
		for i := range scaled(50, 300) {
			pub := startAgent(t, on, fmt.Sprint("publisher", i)).publisher(w, "churn")
			pub.send(3, 64)
			assert.Zero(t, pub.do(order{Do: "release", ID: pub.id}).Stats.DiscoveryTimeouts)
			pub.Kill()
			expected[pub.label] = 3
		}
		sub.expect(expected)
	}
}

func TestDiscoveryTimeoutIsLoggedAndCounted(t *testing.T) {
	t.Parallel()
	on := testenv.NewBus(t)
	sub := startAgent(t, on, "subscriber").subscriber(native, "stopped")
	sub.Signal(syscall.SIGSTOP)

	publisher := startAgent(t, on, "publisher")
	first := publisher.publisher(native, "stopped")
	assert.EqualValues(t, 1, first.report().Stats.DiscoveryTimeouts)
	publisher.ExpectLog("discovery timed out")
	assert.Zero(t, publisher.publisher(native, "other").report().Stats.DiscoveryTimeouts, "only the first publisher waits")

	sub.Signal(syscall.SIGCONT)
	first.awaitSubscribers(1)
	first.send(1, 64)
	sub.expect(from{"publisher": 1})
}
