package faults

import (
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ddsbus/ddsbus/internal/testenv"
)

// inContainer returns a bus whose processes each have a PID namespace of their own, so that peers do
// not see them die.
func inContainer(t *testing.T, processes *testenv.Bus) *testenv.Bus {
	t.Helper()
	command := []string{"unshare", "--user", "--map-root-user", "--pid", "--fork", "--kill-child"}
	if out, err := exec.Command(command[0], append(command[1:], "true")...).CombinedOutput(); err != nil {
		t.Skipf("PID namespaces are not available here: %v %s", err, out)
	}
	return processes.Under(command...)
}

// waitForHeapBelow fails the test unless the agent's live heap falls below limitMiB.
func (a *agent) waitForHeapBelow(limitMiB int) {
	a.t.Helper()
	heapMiB := limitMiB
	for deadline := time.Now().Add(patience); heapMiB >= limitMiB && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		heapMiB = a.do(order{Do: "usage"}).Usage.HeapKiB >> 10
	}
	assert.Less(a.t, heapMiB, limitMiB, "live heap of %s, in MiB", a.label)
}

func TestCrashingPublisherLeavesBoundedMemory(t *testing.T) {
	t.Parallel()
	for name, limitMiB := range map[string]int{"exit is seen": 8, "container": 32 + 8} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			processes := testenv.NewBus(t).WithoutRace().WithEnv(pauseLeaseSetting)
			listener := startAgent(t, processes, "listener")
			if name == "container" {
				processes = inContainer(t, processes)
			}
			subscriber := listener.subscriber(legacy, "frames")
			for run := range 8 {
				publisher := startAgent(t, processes, string(rune('a'+run))).publisher(legacy, "frames")
				publisher.stream(12_000_000, 0)
				subscriber.awaitNote(publisher.label, 1)
				publisher.Kill() // it is nearly always within a message
			}
			listener.waitForHeapBelow(limitMiB)
		})
	}
}

func TestCrashingSubscriberLeavesBoundedMemory(t *testing.T) {
	t.Parallel()
	const runCount = 5
	processes := testenv.NewBus(t).WithoutRace().WithEnv(longLease)
	containers := inContainer(t, processes)
	publisher := startAgent(t, processes, "talker").publisher(legacy, "frames")
	for run := range runCount {
		subscriber := startAgent(t, containers, "listener").subscriber(legacy, "frames")
		publisher.awaitSubscribers(run + 1)
		publisher.send(1, 10)
		subscriber.awaitNote("talker", 1)
		subscriber.Kill()
	}
	survivor := startAgent(t, processes, "survivor").subscriber(legacy, "frames", keepAll)
	publisher.awaitSubscribers(runCount + 1)
	publisher.send(60, 1<<20) // within the backlog of each
	publisher.waitForHeapBelow(128)
	assert.Positive(t, publisher.report().Stats.Dropped)
	survivor.expect(from{"talker": 60})
}
