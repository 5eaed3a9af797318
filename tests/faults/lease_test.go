package faults

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/ddsbus/ddsbus/internal/discovery"
	"github.com/ddsbus/ddsbus/internal/testenv"
)

// Subscribers resume with discovery data in their sockets, just as the leases of its senders expire.
// Signalling one that has crashed fails the test.
func TestLeaseExpiryDuringDiscoveryCrashesNothing(t *testing.T) {
	if !fullForm {
		t.Skip("the race takes about a hundred rounds to occur, so only the long form runs them")
	}
	t.Parallel()
	const leaseSetting = "CYCLONEDDS_URI=<Discovery><LeaseDuration>600ms</LeaseDuration><SPDPInterval>100ms</SPDPInterval></Discovery>"
	c := &chaosEpoch{t: t, random: rand.New(rand.NewPCG(1, 0)), processes: testenv.NewBus(t).WithEnv(leaseSetting)}
	for range 4 {
		c.startWorker(discovery.RoleSubscriber)
	}
	subscribers := c.findLiveWorkers(discovery.RoleSubscriber)
	c.startWorker(discovery.RolePublisher)
	c.startWorker(discovery.RolePublisher)
	for range 150 {
		c.startWorker(discovery.RoleClient)
		client := c.workers[len(c.workers)-1]
		for _, w := range subscribers {
			c.setPaused(w, true)
		}
		time.Sleep(time.Duration(500+c.random.IntN(300)) * time.Millisecond) // either side of the expiry
		c.sendCommand(client, "stop")
		for _, w := range subscribers {
			c.setPaused(w, false)
		}
		time.Sleep(time.Duration(c.random.IntN(400)) * time.Millisecond)
	}
}
